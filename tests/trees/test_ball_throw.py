from pathlib import Path

import numpy as np
import pytest

import trialtree
from tests.support import ROOT
from trialtree.core.errors import InputError
from trialtree.launcher.storage.export import rows

CAMERA = ROOT / "examples/ball-camera.toml"
REAL_ARM_IN_A_SIMULATED_WORLD = f"""
extends = "{ROOT}/trees/bottle_flip/sim.toml"
operator.driver = "terminal"
[arm]
driver = "arduino-arm"
port = "none"
steps_per_turn = [6000, 6000, 6000]
home_deg = [0, 90, 0]
"""


@pytest.mark.slow
def test_the_default_learns_from_the_net_alone_and_relearns_in_another_world():
    result = trialtree.run("ball-throw", trials=150)
    table = list(rows(result.run))
    assert "miss" not in table[0]
    assert np.ptp([row["goal_x"] for row in table]) > 0.35
    assert trialtree.evaluate(result.run, trials=100).success_rate >= 0.8
    other = ROOT / "examples/other-ball-world.toml"
    moved = trialtree.run("ball-throw", config=other, from_run=result.run, trials=100)
    assert moved.recent_success_rate >= 0.7


@pytest.mark.slow
def test_with_the_miss_it_needs_only_thirty_throws():
    result = trialtree.run("ball-throw", config=CAMERA, learner="ballistic-miss", trials=30)
    assert trialtree.evaluate(result.run, trials=50).success_rate >= 0.8
    other_ranges = {"rig.goal.x_range": [0.9, 1.0], "most_throw": [30, 70, 30, 190, 350, 500]}
    assert trialtree.evaluate(result.run, trials=50, settings=other_ranges).success_rate >= 0.8


@pytest.mark.slow
def test_the_papers_preset_is_its_network_with_a_million_candidates():
    result = trialtree.run("ball-throw", preset="paper", trials=2)
    assert (result.learner, result.statuses) == ("success-net", {"completed": 2})
    assert '"candidates": 1000000' in (result.run / "run.json").read_text()


@pytest.mark.parametrize(
    ("learner", "status"), [("ballistic", "completed"), ("ballistic-miss", "unobserved")]
)
def test_a_blind_camera_loses_a_throw_only_for_the_learner_that_needs_it(learner, status):
    blind = {"rig.camera.x": 9}
    result = trialtree.run("ball-throw", config=CAMERA, settings=blind, learner=learner, trials=2)
    assert result.statuses == {status: 2}


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        ("ball-throw", {"learner": "ballistic-miss"}, "needs miss, which this rig lacks"),
        ("ball-throw", {"learner": "local-model"}, "ignores this task's context"),
        ("bottle-flip", {"learner": "ballistic"}, "learns from success alone"),
        ("ball-throw", {"settings": {"rig.camera.driver": "sim-ball-camera"}}, "calibration"),
        ("ball-throw", {"settings": {"rig.goal.x_range": [2, 1]}}, "lower end first"),
        ("ball-throw", {"settings": {"least_throw": [40] * 6}}, "leave no shoulder_angle"),
        ("ball-throw", {"settings": {"rig.arm.pace": 0.2}}, "calibrate ramp"),
        ("ball-throw", {"settings": {"rig.world.name": "bottle"}}, "does not work in the world"),
        ("bottle-flip", {"rig": "mixed.toml"}, "needs its own simulated arm"),
    ],
)
def test_what_does_not_fit_is_refused(task, options, message):
    Path("mixed.toml").write_text(REAL_ARM_IN_A_SIMULATED_WORLD)
    with pytest.raises(InputError, match=message):
        trialtree.check(task, **options)
