import tomllib

import numpy as np
import pytest

import trialtree
from tests.support import ROOT, events
from trialtree.core.errors import InputError
from trialtree.drivers.tasks.bicycle import BicycleSettings
from trialtree.launcher.report import write_report
from trialtree.launcher.storage.export import rows
from trialtree.sims.bicycle.environment import BicycleEnvironment
from trialtree.sims.bicycle.world import BicycleWorld, FieldSettings
from trialtree.skills.stepping import Observe
from trialtree.skills.tasks.bicycle.ride import RideSettings


def example(name):
    return ROOT / f"examples/bicycle-{name}.toml"


@pytest.fixture(scope="module")
def rider(tmp_path_factory):
    return trialtree.run("bicycle", out=tmp_path_factory.mktemp("rider")).run


@pytest.mark.slow
def test_the_default_reaches_the_goal_from_any_heading_and_reports_it(rider):
    table = list(rows(trialtree.evaluate(rider, trials=256).run))
    assert np.mean([row["true_success"] for row in table]) >= 0.99
    assert all(row["success"] == row["true_success"] and row["steps"] <= 800 for row in table)
    page = write_report([rider], "page.html").read_text()
    assert all(words in page for words in ("Paths", "its speed", "From above and from behind"))


@pytest.mark.slow
@pytest.mark.parametrize(
    "world",
    [
        {"start": [-300, 7], "waypoints": [[-310, -5]]},
        {"random_waypoints": 3},
        tomllib.loads(example("waypoints").read_text())["rig"]["world"],
    ],
)
def test_what_it_learned_takes_it_anywhere(rider, world):
    settings = {"rig.world": world, "rig.lanes": 64}
    assert trialtree.evaluate(rider, trials=64, settings=settings).success_rate >= 0.95


@pytest.mark.slow
@pytest.mark.parametrize(("name", "trials"), [("rough", 4096), ("pedals", 7680)])
def test_it_learns_the_harder_rides(name, trials):
    run = trialtree.run("bicycle", config=example(name), trials=trials).run
    assert trialtree.evaluate(run, trials=256).success_rate >= 0.95


@pytest.mark.slow
def test_it_rides_the_whipple_bicycle_to_its_goal_and_round_a_figure_of_eight():
    run = trialtree.run("bicycle", preset="whipple", trials=5120).run
    assert trialtree.evaluate(run, trials=512).success_rate >= 0.97
    eight = tomllib.loads(example("path").read_text())["rig"]["world"] | {"max_path_error": 1}
    laps = trialtree.evaluate(run, trials=32, settings={"rig.world": eight, "rig.lanes": 32})
    table = list(rows(laps.run))
    assert np.mean([row["success"] == row["true_success"] for row in table]) > 0.9
    # It never rode a path while it learned.
    assert np.mean([row["true_success"] for row in table]) >= 0.75
    assert np.median([row["true_path_error"] for row in table]) < 0.9


def test_a_fall_and_the_time_limit_each_end_a_ride():
    settings = {"riding.most_steps": 40, "riding.most_lean_deg": 20}
    table = list(
        rows(trialtree.run("bicycle", learner="random", trials=256, settings=settings).run)
    )
    guarded, late = (
        [row for row in table if (row["reward"] < -5) is fell] for fell in (True, False)
    )
    assert {row["steps"] for row in late} == {40}
    assert min(row["steps"] for row in guarded) < 40
    assert not any(row["true_fell"] or row["success"] for row in table)


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"settings": {"rig.lanes": 8, "learner.population": 16}},
        {"preset": "paper", "settings": {"learner.warm_up": 100, "learner.actor": [16]}},
        {"learner": "naf", "settings": {"learner.warm_up": 100, "learner.hidden": [16]}},
        {"learner": "ppo", "settings": {"rig.lanes": 8, "learner.rollout": 512}},
    ],
)
def test_a_resumed_run_gives_the_same_rows(options):
    whole, broken = (trialtree.run("bicycle", trials=n, **options).run for n in (40, 24))
    trialtree.resume(broken, trials=40)
    assert list(rows(broken)) == list(rows(whole))


@pytest.mark.slow
def test_every_pass_keeps_all_its_events(rider):
    table = list(rows(rider))
    for first in range(1025, 4096, 512):
        longest = max(table[first - 1 :][:512], key=lambda row: row["steps"])
        for row in (longest, table[first - 1]):
            assert events(rider, row["trial"]).count(("Drive", "SUCCESS")) == row["steps"]


def test_a_learner_of_another_kind_is_refused():
    for task, learner in (("bicycle", "rainbow"), ("tidy-up", "ddpg"), ("bicycle", "local-model")):
        with pytest.raises(InputError, match="needs"):
            trialtree.check(task, learner=learner)


@pytest.mark.parametrize(
    ("ending", "riding", "world"),
    [
        ("fall", {"most_lean_deg": 10}, {}),
        ("fall", {"reward": "paper"}, {"gusts": 20, "sensor_noise": 1}),
        ("time limit", {"most_steps": 12}, {"random_waypoints": 2}),
        ("goal", {"arrive_within": 0.9}, {"waypoints": [[50, 50.5], [50.5, 50]], "speed": 1}),
    ],
)
def test_gymnasiums_environment_agrees_with_the_tree_at_every_step(
    ending, riding, world, monkeypatch
):
    steps, observe, begin_trial = [], Observe.run, BicycleWorld.begin_trial

    def record(skill):
        steps.append([skill.get_input(port) for port in ("observations", "actions", "result")])
        observe(skill)

    monkeypatch.setattr(Observe, "run", record)
    monkeypatch.setattr(
        BicycleWorld, "begin_trial", lambda self, rng: begin_trial(self, np.random.default_rng(1))
    )
    settings = {"riding": riding, "rig.world": world, "rig.lanes": 1, "rig.bicycle.max_pedal": 100}
    [row] = rows(trialtree.run("bicycle", learner="random", trials=1, settings=settings).run)

    bicycle, ride = BicycleSettings(max_pedal=100), RideSettings(**riding)
    environment = BicycleEnvironment(FieldSettings(**world), bicycle, ride)
    scaled = ride.observations(bicycle).normalise
    observation, _ = environment.reset()
    for observations, actions, result in steps:
        assert observation == pytest.approx(scaled(observations)[0], abs=1e-5)
        action = actions[0] / bicycle.controls.high
        observation, reward, terminated, truncated, info = environment.step(action)
        assert observation == pytest.approx(scaled(result.observations)[0], abs=1e-5)
        assert reward == pytest.approx(result.rewards[0])
        assert (terminated, truncated) == (result.terminated[0], result.truncated[0])
    assert info == {"success": row["true_success"]}
    assert ending == ("time limit" if truncated else "goal" if row["success"] else "fall")
