import os
import re
import shlex
from contextlib import contextmanager
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import trialtree
from tests.support import installed_cli
from trialtree.core.errors import InputError
from trialtree.launcher.config.plan import new_plan

UNIT = spaces.Box(-1, 1, (1,))


class Probe(gymnasium.Env):
    """Keeps the actions that it is given, and pays −1 a step."""

    def __init__(self, actions=UNIT, observations=UNIT, infos=()):
        self.action_space, self.observation_space, self.infos = actions, observations, infos

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.given = []
        return self.observation_space.sample(), {}

    def step(self, action):
        self.given.append(action)
        info = dict(enumerate(self.infos, 1)).get(len(self.given), {})
        return self.observation_space.sample(), -1.0, False, False, info


@pytest.fixture
def probe(monkeypatch):
    def register(reward_threshold=None, **options):
        spec = gymnasium.envs.registration.EnvSpec(
            "Probe-v0", Probe, reward_threshold, max_episode_steps=4, kwargs=options
        )
        spec.disable_env_checker = True
        monkeypatch.setitem(gymnasium.registry, spec.id, spec)
        return {"rig.world.id": spec.id}

    return register


@contextmanager
def stepped(settings, actions):
    with new_plan("gymnasium", learner="random", settings=settings).set_up() as setup:
        setup.built.begin_trial(0, 1)
        for action in actions:
            setup.built.rig.devices["environment"].step(np.array([[action]], float))
        yield setup.built.world


def given(settings, actions):
    with stepped(settings, actions) as world:
        return [np.asarray(action).item() for action in world.copies[0].unwrapped.given]


def successes(settings):
    run = trialtree.run("gymnasium", learner="random", trials=2, settings=settings).run
    return {(row["success"], row["true_success"]) for row in trialtree.rows(run)}


@pytest.mark.parametrize(
    ("space", "asked", "taken"),
    [
        (spaces.Box(-1, 1, (1,), np.int64), [-0.9, -0.2, 0.6, 7], [-1, 0, 1, 1]),
        (spaces.Box(0, 255, (1,), np.uint8), [0.4, 254.6, -3], [0, 255, 0]),
        (spaces.Box(0, 1, (1,), np.bool_), [0.1, 0.9], [False, True]),
        (spaces.Box(0, 5e6, (1,)), [0.25, 4e6], [0.25, 4e6]),
    ],
)
def test_an_action_becomes_the_nearest_member_of_its_space(probe, space, asked, taken):
    assert given(probe(actions=space), asked) == taken


@pytest.mark.parametrize(
    ("space", "taken"),
    [
        (spaces.Box(-np.inf, np.inf, (1,)), [-20.5, 12, 20.5]),
        (spaces.Box(0, np.inf, (1,)), [0, 12, 20.5]),
        (spaces.Box(np.finfo(np.float32).min, 3, (1,)), [-20.5, 3, 3]),
        (spaces.Box(-np.inf, np.inf, (1,), np.int64), [-20, 12, 20]),
        (spaces.Box(-np.inf, np.inf, (1,), np.int32), [-20, 12, 20]),
    ],
)
def test_unbounded_actions_need_a_limit_and_keep_to_it(probe, space, taken):
    settings = probe(actions=space)
    with pytest.raises(InputError, match=r"actions are unbounded.*rig\.world\.action_limit"):
        trialtree.check("gymnasium", settings=settings)
    assert given(settings | {"rig.world.action_limit": 20.5}, [-99, 12, 99]) == taken


@pytest.mark.parametrize(
    ("options", "blamed", "innocent"),
    [
        ({"observations": spaces.Sequence(UNIT)}, "observations", "actions"),
        ({"observations": spaces.Dict(a=spaces.Graph(UNIT, None))}, "observations", "actions"),
        ({"actions": spaces.MultiDiscrete([2, 2])}, "actions", "observations"),
    ],
)
def test_the_space_that_is_not_supported_gets_the_blame(probe, options, blamed, innocent):
    with pytest.raises(InputError, match=blamed) as raised:
        trialtree.check("gymnasium", settings=probe(**options))
    assert innocent not in str(raised.value)


@pytest.mark.parametrize("name", ["MountainCar-v0", "Acrobot-v1", "CartPole-v1"])
def test_a_threshold_does_not_judge_episodes_of_another_length(name):
    settings = {"rig.world.id": name, "rig.world.most_steps": 50}
    assert successes(settings) == {(None, None)}
    assert successes(settings | {"rig.world.success_return": -50}) == {(True, True)}


def test_a_threshold_judges_only_whole_episodes_of_its_own_length(probe):
    assert successes(probe(reward_threshold=-4) | {"rig.world.most_steps": 4}) == {(True, True)}
    settings = probe(reward_threshold=-3)
    assert successes(settings) == {(False, False)}
    with stepped(settings, [0]) as world:
        assert world.referee()[0].success is False


def test_a_success_is_unknown_until_something_defines_it(probe):
    assert successes(probe()) == {(None, None)}
    settings = probe(infos=[{"is_success": False}, {"is_success": np.float32(1)}])
    assert successes(settings) == {(True, True)}
    assert successes(settings | {"rig.world.success_return": 0}) == {(False, False)}


def test_the_advice_for_an_environment_in_the_working_folder_works(monkeypatch):
    for folder in ("my envs", "elsewhere"):
        Path(folder).mkdir()
    Path("my envs/my_env.py").write_text(
        "import gymnasium\n"
        "gymnasium.register('Mine-v0', 'gymnasium.envs.classic_control:CartPoleEnv')\n"
    )
    settings = {"rig.world.id": "my_env:Mine-v0"}
    with pytest.raises(InputError, match="name its folder in PYTHONPATH"):
        trialtree.check("gymnasium", learner="random", settings=settings)
    monkeypatch.chdir("my envs")
    with pytest.raises(InputError, match="from another folder") as raised:
        trialtree.check("gymnasium", learner="random", settings=settings)
    [folder] = shlex.split(re.search("PYTHONPATH=(.*) before", str(raised.value))[1])
    monkeypatch.chdir("../elsewhere")
    monkeypatch.setenv("PYTHONPATH", folder, prepend=os.pathsep)
    done = installed_cli(
        "check", "gymnasium", "--learner", "random", "--set", "rig.world.id=my_env:Mine-v0"
    )
    assert done.returncode == 0, done.stderr
