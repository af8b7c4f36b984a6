"""The putt: its world's difficulty, its recoveries, and that it is learned on any arm."""

import pytest

import trialtree
from benchmarks.putt import holed, play, survey
from tests.skills.test_arm import ARMS
from trialtree.learners.episodic.bayes_opt.learner import BayesOpt
from trialtree.sims.scene.world import SceneWorld

CALIBRATED = ["so101", "ur5e", "panda"]


@pytest.fixture
def asked(monkeypatch):
    """What the operator is asked to put back."""
    items = []
    monkeypatch.setattr(SceneWorld, "put_back", lambda _, item: items.append(item))
    return items


@pytest.mark.slow
def test_random_putts_seldom_succeed_and_the_best_nearly_always():
    random, best = [], []
    for seed, arm in enumerate(CALIBRATED):
        random += play(arm, "random", 25, seed)
        best += (putts := play(arm, "expert", 35, seed, {"learner.fit": survey(arm, 14)}))
        assert holed(putts) >= 0.85
    assert holed(random) <= 0.1
    assert 0.9 <= holed(best) < 1
    wrong = [row for row in random + best if bool(row["success"]) != row["true_success"]]
    assert len(wrong) <= 5


@pytest.mark.slow
def test_it_is_learned():
    assert holed(play("so101", "bayes-opt", 40, 0)[20:]) >= 0.8


@pytest.mark.parametrize("arm", ARMS)
def test_the_arm_fetches_the_ball_from_among_the_holes(arm, asked):
    stray = {"rig.world.objects.ball.position": [-0.01, 0.14]}
    [row] = play(arm, "bayes-opt", 1, 0, stray)
    assert (row["status"], asked) == ("completed", [])
    assert row["true_ball_y"] - row["roll_y"] == pytest.approx(-0.05, abs=0.01)  # The tee's.


@pytest.mark.parametrize("position", [[0.1, 0.3], [1, 1]], ids=["out of reach", "out of sight"])
def test_the_operator_is_asked_for_a_ball_that_the_arm_cannot_fetch(position, asked):
    [row] = play("so101", "bayes-opt", 1, 0, {"rig.world.objects.ball.position": position})
    assert asked == ["ball"]
    assert row["status"] == "unobserved"  # This operator leaves it where it is.


@pytest.mark.slow
def test_a_stroke_that_the_arm_refuses_is_a_lost_trial_from_which_the_learner_backs_off(
    monkeypatch,
):
    lost, update_lost = [], BayesOpt.update_lost
    monkeypatch.setattr(
        BayesOpt, "update_lost", lambda self, trial: (lost.append(trial), update_lost(self, trial))
    )
    too_fast = {"parameters.speed.range": [0.1, 0.7], "parameters.speed.start": 0.6}
    rows = list(trialtree.rows(trialtree.run("putt", trials=15, settings=too_fast).run))
    assert rows[0]["status"] == "refused"
    assert rows[0]["true_ball_y"] == pytest.approx(-0.05, abs=0.008)
    assert lost[0].parameters["speed"] == 0.6
    assert [row["status"] for row in rows[-3:]] == ["completed"] * 3
