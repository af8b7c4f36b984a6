"""What was learned, as a function and as an ONNX model."""

import json
import shutil
import sys
import tomllib
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

import trialtree
from tests.launcher.test_format_1 import RUNS, stored_runs  # noqa: F401
from tests.support import CORRIDOR, LEVER, ROOT, cli, slow, write_tree
from trialtree import Box, Problem
from trialtree.core.errors import InputError, LimitError
from trialtree.core.spaces import Choice, Masks
from trialtree.launcher.config.task_folders import load_task
from trialtree.launcher.policy.onnx_export import _model
from trialtree.launcher.storage.run_folder import RunFolder
from trialtree.learners.graph import Exportable, Symbol
from trialtree.learners.learner import Appraiser
from trialtree.learners.rl.rainbow.learner import Rainbow

PENDULUM = {"rig.world.id": "Pendulum-v1", "rig.world.most_steps": 5}


def observations(policy, count):
    """Some of them far outside the usual range."""
    rng, space = np.random.default_rng(0), policy.problem.observations
    if isinstance(space, Box):
        return space.denormalise(rng.normal(0, 1, (count, len(space))) ** 3)
    if isinstance(space, Masks):
        shown = rng.random((count, *space.shape)) < rng.random((count, 1, 1, 1)) ** 8
        return shown * rng.integers(space.classes, size=(count, space.shape[0], 1, 1))
    return (rng.random((count, *space.shape)) * rng.uniform(0, 256, (count, 1, 1, 3))).astype(int)


def shake(run):
    """Move a tiny run's weights far from their start, so that its actions vary."""
    rng = np.random.default_rng(0)
    with RunFolder.write(Path(run)) as folder:
        done, state = folder.load_checkpoint()
        for name, array in state.items():
            if name == "best":
                state[name] = rng.normal(0, 3, array.shape)
            elif "weight" in name and array.ndim and not name.startswith("replay"):
                spread = 0.1 if array.ndim == 1 else 2 * array.std()
                state[name] = array + rng.normal(0, spread, array.shape).astype(array.dtype)
        folder.save_checkpoint(done, state)


def assert_same_values(learner, given):
    options = Box.between(**dict.fromkeys(learner.problem.space.options, (0, 1)))
    model = _model(onnx, learner.graph(Symbol()), replace(learner.problem, space=options))
    session = onnxruntime.InferenceSession(model.SerializeToString())
    values, eliminated = learner.appraise(given.astype(np.uint8))
    expected = values if eliminated is None else values - eliminated
    [scores] = session.run(["action"], {"observation": given})
    assert abs(scores - expected).max() < 0.01 * expected.std(axis=0).max()


def assert_same_in_onnx(run):
    shake(run)
    policy = trialtree.load_policy(run)
    session = onnxruntime.InferenceSession(trialtree.export_onnx(run, "policy.onnx"))
    given = observations(policy, 60).astype(np.float32)
    [actions], expected = session.run(["action"], {"observation": given}), policy(given)
    if isinstance(policy.learner, Appraiser):  # A young network may always choose the same.
        assert_same_values(policy.learner, given)
    else:
        assert len(np.unique(expected)) > 1
    space = policy.problem.space
    if expected.ndim == 1:
        assert actions.tolist() == expected.tolist()
    else:
        assert (abs(actions - expected) <= 1e-4 * (space.high - space.low)).all()
        assert ((space.low <= actions) & (actions <= space.high)).all()


@pytest.mark.parametrize("name", [slow(name) if "tidy-up" in name else name for name in RUNS])
def test_every_released_learner_s_run_loads_and_exports_if_it_is_a_network(stored_runs, name):  # noqa: F811
    run = shutil.copytree(stored_runs / name, "run")
    if name.endswith("random"):
        with pytest.raises(InputError, match="learned nothing, since it chose at random"):
            trialtree.load_policy(run)
        return
    policy = trialtree.load_policy(run)
    problem = policy.problem
    if problem.observations is None:
        chosen = policy(**problem.context.label(problem.context.middle))
        assert list(chosen) == list(problem.space.names)
        assert problem.allows(problem.space.point(chosen))
    else:
        given = observations(policy, 2)
        assert np.allclose(policy(given[1]), policy(given)[1], atol=1e-4)
    if isinstance(policy.learner, Exportable):
        assert_same_in_onnx(run)
    else:
        with pytest.raises(InputError, match="does not act by a network"):
            trialtree.export_onnx(run, "policy.onnx")
        assert not Path("policy.onnx").exists()


@pytest.mark.parametrize(
    ("task", "learner", "settings"),
    [
        ("gymnasium", "sac", PENDULUM | {"learner.warm_up": 8}),
        ("gymnasium", "sac", {"learner.warm_up": 16, "learner.learning_rate": 1e-9}),
        ("gymnasium", "naf", PENDULUM | {"learner.warm_up": 8, "learner.observation_scale": 3}),
        slow("table-balance", "dqn", {"learner.shrink": 1}),
        slow("table-balance", "dqn", {"learner.shrink": 2}),
        slow("table-balance", "dqn", {"learner.shrink": 3}),
    ],
)
def test_onnxruntime_gives_the_same_actions(task, learner, settings):
    assert_same_in_onnx(trialtree.run(task, learner=learner, trials=2, settings=settings).run)


@pytest.mark.parametrize("on", [True, False])
def test_rainbow_s_graph_has_each_of_its_parts_or_none(on):
    problem = Problem(Choice.of("act", ("a", "b", "c")), observations=Masks((2, 8, 10), 4))
    parts = dict.fromkeys(["distributional", "noisy", "dueling", "elimination"], on)
    learner = Rainbow(problem, Rainbow.Settings(**parts), np.random.default_rng(0))
    assert_same_values(learner, observations(learner, 20).astype(np.float32))


@pytest.mark.slow
def test_the_command_exports_and_overwrites_nothing():
    settings = PENDULUM | {"learner.rollout": 4}
    run = trialtree.run("gymnasium", learner="ppo", trials=1, settings=settings).run
    file = cli("export", run, "--format", "onnx").stdout.strip()
    names = onnxruntime.InferenceSession(file).get_modelmeta().custom_metadata_map
    assert json.loads(names["action"]) == ["action_0"]
    assert "File exists" in cli("export", run, "--format", "onnx").stderr


@pytest.mark.parametrize(
    ("task", "learner"),
    [
        ("ball-throw", "ballistic"),
        slow("ball-throw", "bayes-opt"),
        ("bottle-flip", "cma-es"),
        slow("bottle-flip", "optuna"),
    ],
)
def test_it_decides_as_an_evaluation_does(task, learner):
    run = trialtree.run(task, learner=learner, trials=3).run
    [row] = trialtree.rows(trialtree.evaluate(run, trials=1).run)
    policy = trialtree.load_policy(run, learner=learner)
    context = {name: row[name] for name in policy.problem.context.names}
    assert policy(**context) == {name: row[name] for name in policy.problem.space.names}
    assert policy(**context) == policy(**context)


def test_a_user_s_learner_keeps_to_the_bounds_and_the_task_s_limits():
    run = trialtree.run(CORRIDOR, trials=2).run
    task = load_task(CORRIDOR)
    policy = trialtree.load_policy(run)
    assert policy([0.0]) == policy.learner.lean
    policy.learner.act = lambda observations, explore: np.full((1, 1), 7.0)
    assert policy([0.0]) == [1.0]
    strict = replace(task, problem=lambda *a: replace(task.problem(*a), feasible=lambda _: False))
    with pytest.raises(LimitError, match="not feasible"):
        trialtree.load_policy(run, task=strict)([0.0])


def test_one_of_several_learners_is_chosen_by_name():
    Path("pair").mkdir()
    Path("pair/sim.toml").write_text("")
    declared = [
        f'[learners.{name}]\nlearner = "cma-es"\nparameters.{name}_at = [0, 1]\n'
        f"objective.{name}_got = 0.5\n"
        for name in ("grasp", "toss", "idle")
    ]
    Path("pair/task.toml").write_text('summary = "Two."\n' + "".join(declared))
    steps = [
        f'<Sequence _skipIf="{str(name == "idle").lower()}"><Propose learner="{name}"/>'
        f'<Script code="{name}_got := {name}_at"/><Score learner="{name}"/>'
        f'<Update learner="{name}"/></Sequence>'
        for name in ("grasp", "toss", "idle")
    ]
    write_tree(f"<Sequence>{''.join(steps)}</Sequence>", "pair/tree.xml")
    run = trialtree.run("pair", trials=12).run
    [row] = trialtree.rows(trialtree.evaluate(run, trials=1).run)
    assert trialtree.load_policy(run, learner="toss")() == {"toss_at": row["toss.toss_at"]}
    for name, message in {
        None: "Say learner= one of grasp, toss, idle",
        "tos": "did you mean 'toss'",
        "idle": "idle completed none of 12 trials",
    }.items():
        with pytest.raises(InputError, match=message):
            trialtree.load_policy(run, learner=name)


@pytest.mark.parametrize("learner", ["sac", "ddpg", "ppo", "evolution"])
def test_a_network_that_has_made_no_update_is_only_a_simulated_baseline(learner, caplog):
    settings = PENDULUM | {"rig.lanes": 1}
    run = trialtree.run("gymnasium", learner=learner, trials=1, settings=settings).run
    evaluation = trialtree.evaluate(run, trials=1).run
    assert "it has learned nothing, so this is a baseline" in caplog.text
    for folder in (run, evaluation):
        with pytest.raises(InputError, match="has not made its first update"):
            trialtree.load_policy(folder)


def test_random_choices_are_not_evaluated_on_a_real_rig():
    run = trialtree.run(LEVER, learner="random", trials=2).run
    for use in (lambda: trialtree.evaluate(run), lambda: trialtree.run(LEVER, from_run=run)):
        with pytest.raises(InputError, match="since it chose at random"):
            use()
    assert trialtree.run(LEVER, learner="cma-es", from_run=run, trials=1).trials == 1


def test_no_device_is_touched():
    run = trialtree.run(LEVER, trials=3).run
    Path("lever.log").unlink()
    assert -1 <= trialtree.load_policy(run)()["force"] <= 1
    assert not Path("lever.log").exists()


def test_a_real_rig_s_libraries_and_files_are_not_needed(stored_runs, monkeypatch):  # noqa: F811
    run = Path(shutil.copytree(stored_runs / "table-balance/kernel", "run"))
    given = observations(simulated := trialtree.load_policy(run), 5)
    spec = json.loads((run / "run.json").read_text())
    rig = tomllib.loads((ROOT / "examples/rigs/nao.toml").read_text())
    for role in ("robot", "table_camera", "face"):
        rig[role]["address"] = "tcp://127.0.0.1:9"
    rig["calibration"]["faces"] = "/gone/my-face.npz"
    spec["settings"]["rig"], spec["simulated"] = rig, False
    (run / "run.json").write_text(json.dumps(spec))
    monkeypatch.setitem(sys.modules, "qi", None)
    with pytest.raises(InputError):
        trialtree.evaluate(run)
    assert trialtree.load_policy(run)(given).tolist() == simulated(given).tolist()


def test_mistakes_are_named(stored_runs, caplog):  # noqa: F811
    throw = trialtree.load_policy(stored_runs / "ball-throw/ballistic")
    ride = trialtree.load_policy(stored_runs / "bicycle/evolution")
    look = trialtree.load_policy(stored_runs / "table-balance/kernel")
    seen = ride.problem.observations
    for call, message in [
        (lambda: throw(1.0, 0.2), r"as keywords: policy\(goal_x=\.\.\., goal_z=\.\.\.\)"),
        (lambda: throw(goal_x=1.0), "needs a value for goal_z"),
        (lambda: throw(goal_x=1.0, goalz=0), "did you mean 'goal_z'"),
        (lambda: throw(goal_x=np.nan, goal_z=0), "goal_x: cannot be nan"),
        (lambda: throw(goal_x="far", goal_z=0), "goal_x: 'far' is not a number"),
        (lambda: ride(), "takes one observation"),
        (lambda: ride([1, 2]), rf"the shape \({len(seen)},\), not \(2,\)"),
        (lambda: ride(seen.middle * np.nan), "not a number"),
        (lambda: look(np.full(look.problem.observations.shape, 0.5)), "from 0 to 255"),
        (lambda: trialtree.load_policy("."), "not a run folder"),
        (lambda: trialtree.load_policy(stored_runs / "bicycle/ppo", learner="x"), "Valid: ppo"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
    assert (ride(**seen.label(seen.middle)) == ride(seen.middle)).all()
    assert throw.problem.allows(throw.problem.space.point(throw(goal_x=900, goal_z=0.2)))
    assert "goal_x is 900, but was learned for" in caplog.text
