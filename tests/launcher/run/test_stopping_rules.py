"""Ending a run early, an evaluation's interval, and how runs stand."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import trialtree
from tests.support import cli
from trialtree import Box, Failure, Problem, Skill, Task, TrialStatus, node
from trialtree.core.errors import InputError, TreeError
from trialtree.launcher.run.confidence import RateTest, wilson_interval
from trialtree.launcher.sweep.comparison import Comparison


def scripted(outcome):
    """A task whose trial n has the reward `outcome(n)`. Above 0 is a success, and None is lost."""

    class Outcome(Skill):
        def run(self):
            if (reward := outcome(self.trial.number)) is None:
                raise Failure("nothing was seen", TrialStatus.UNOBSERVED)
            self.trial.reward, self.trial.success = reward, reward > 0

    Path("sim.toml").write_text("")
    return Task(
        name="scripted",
        summary="Follow a script.",
        folder=Path.cwd(),
        roles={},
        problem=lambda *_: Problem(Box.between(x=(0, 1))),
        learners={"random": {}},
        trials=150,
        provides={"Outcome": Outcome},
        tree=node("Sequence", node("Propose", parameters="{x}"), node("Outcome"), node("Update")),
    )


def stops_at(outcomes, rate, confidence):
    test = RateTest(rate, confidence)
    for number, success in enumerate(outcomes.tolist(), 1):
        test.add(success)
        if test.shown:
            return number
    return None


def test_a_learner_that_climbs_to_the_rate_and_no_higher_seldom_stops():
    chances = np.minimum(np.linspace(0.3, 4, 300), 0.7)
    runs = np.random.default_rng(0).random((150, 300)) < chances
    assert np.mean([stops_at(run, 0.7, 0.8) is not None for run in runs]) < 0.2
    # A fixed test of the last 30 trials, looked at as often, nearly always would.
    windows = np.lib.stride_tricks.sliding_window_view(runs, 30, axis=1).sum(axis=2)
    assert (windows > stats.binom.ppf(0.8, 30, 0.7)).any(axis=1).mean() > 0.8


def test_the_test_is_the_mixture_of_likelihood_ratios_that_it_says():
    outcomes = np.random.default_rng(1).random(120) < np.linspace(0.2, 1.4, 120)

    def mixture(seen):
        total = 100 / (100 + len(seen))
        for start in range(len(seen)):
            n, k = len(seen) - start, seen[start:].sum()
            ratios = stats.binom.pmf(k, n, [0.72, 0.84, 0.96]) / stats.binom.pmf(k, n, 0.6)
            total += ratios.mean() * 100 / ((100 + start) * (101 + start))
        return total

    stop = stops_at(outcomes, 0.6, 0.95)
    assert mixture(outcomes[: stop - 1]) < 20 <= mixture(outcomes[:stop])


def test_early_failures_do_not_hold_up_a_learner_that_has_improved():
    task, settings = scripted(lambda n: float(n > 60)), {"stop_when.success_rate": 0.7}
    result = trialtree.run(task, settings=settings)
    assert (result.stopped_by, 70 < result.trials < 95) == ("success_rate", True)
    assert "above 70%, with 95% confidence" in trialtree.write_report([result.run]).read_text()
    part = trialtree.run(task, settings=settings, trials=70)
    assert trialtree.resume(part.run, trials=150, task=task).trials == result.trials
    assert trialtree.resume(part.run, task=task).trials == result.trials
    further = trialtree.resume(part.run, task=task, settings={"stop_when.success_rate": 0})
    assert (further.trials, further.stopped_by) == (150, None)


@pytest.mark.parametrize(
    ("rule", "outcome", "first", "second"),
    [
        ("lost_trials", lambda n: None if n % 4 == 0 else 1.0, 20, 40),
        ("trials_without_progress", lambda n: min(n, 10) - 99.0, 34, 39),
        ("trials_without_progress", lambda n: None, 5, 10),
    ],
)
def test_a_count_ends_the_run_and_starts_anew_on_resume(rule, outcome, first, second):
    task = scripted(outcome)
    result = trialtree.run(task, settings={f"stop_when.{rule}": 5})
    assert (result.trials, result.stopped_by) == (first, rule)
    assert trialtree.resume(result.run, task=task).trials == second


@pytest.mark.parametrize(("rule", "trials"), [("hours", 4), ("hours_without_progress", 24)])
def test_time_ends_the_run(monkeypatch, rule, trials):
    made = []
    monkeypatch.setattr("trialtree.launcher.run.stopping_rules.monotonic", lambda: 1800 * len(made))
    task = scripted(lambda n: made.append(n) or 1.0)
    result = trialtree.run(task, settings={f"stop_when.{rule}": 2})
    assert (result.trials, result.stopped_by) == (trials, rule)


def test_a_budget_of_steps_ends_each_run_of_a_sweep_and_holds_on_resume():
    settings = {"stop_when.steps": 600, "rig.lanes": 2}
    trialtree.sweep("bicycle", learner="random", seeds="0-3", settings=settings, out="s", workers=1)
    runs, lengths = sorted(Path("s").glob("runs/*/*/run")), []
    for run in runs:
        steps = [row["steps"] for row in trialtree.rows(run)]
        assert sum(steps[:-2]) < 600 <= sum(steps)
        lengths.append(len(steps))
    [curve] = Comparison(Path("s")).curves("rewards").values()
    assert curve.trials[-1] == min(lengths) < max(lengths)
    again = trialtree.resume(runs[0])
    assert (again.trials, again.stopped_by) == (lengths[0], "steps")
    assert trialtree.resume(runs[0], settings={"stop_when.steps": 900}).trials > lengths[0]


def test_a_budget_of_steps_says_when_a_task_has_none(caplog):
    assert trialtree.run(scripted(float), settings={"stop_when.steps": 1}, trials=3).trials == 3
    assert caplog.text.count("no steps for stop_when.steps") == 1


def test_a_sweep_takes_no_other_rule():
    with pytest.raises(InputError, match="stop_when: a sweep compares runs of one length"):
        trialtree.sweep("bottle-flip", seeds=2, settings={"stop_when.hours": 1})


@pytest.mark.parametrize(("successes", "trials"), [(0, 1), (0, 30), (17, 20), (100, 100)])
def test_the_interval_is_wilson_s(successes, trials):
    expected = stats.binomtest(successes, trials).proportion_ci(method="wilson")
    assert wilson_interval(successes, trials) == pytest.approx(tuple(expected))


def test_an_evaluation_has_an_interval_and_never_stops_by_its_results():
    task = scripted(lambda n: float(n % 10 > 0))
    learned = trialtree.run(task, settings={"stop_when.success_rate": 0.3})
    result = trialtree.evaluate(learned.run, task=task, trials=50)
    assert (learned.success_interval, result.success_interval) == (None, wilson_interval(45, 50))
    assert "90%; 95% interval 78.6% to 95.7%" in trialtree.write_report([result.run]).read_text()


def test_a_run_that_has_learned_nothing_is_refused():
    task = scripted(lambda n: 1.0 if n == 2 else None)
    run = trialtree.run(task, learner="cma-es", trials=3).run
    assert trialtree.load_policy(run, task=task)
    trialtree.void(run, 2, task=task)
    for use in (
        lambda: trialtree.load_policy(run, task=task),
        lambda: trialtree.evaluate(run, task=task),
        lambda: trialtree.run(task, from_run=run),
    ):
        with pytest.raises(InputError, match="learned nothing, since it completed none of 3"):
            use()
    assert len(trialtree.list_runs()) == 1


def test_runs_says_how_each_stands():
    def interrupt(number):
        raise KeyboardInterrupt

    seen = []
    task = scripted(lambda n: float(n > 1))
    look = lambda _: seen.append(trialtree.list_runs()[0].state)  # noqa: E731
    trialtree.run(task, trials=3, out="runs/finished", on_progress=look)
    assert set(seen) == {"running"}
    with pytest.raises(TreeError):
        trialtree.run(scripted(lambda n: int("\x1b[2J")), out="runs/old/failed")
    with pytest.raises(KeyboardInterrupt):
        trialtree.run(scripted(interrupt), out="runs/stopped")
    shutil.copytree("runs/stopped", "runs/killed", ignore=shutil.ignore_patterns("ending.json"))
    for file in ("run.json", "trials.sqlite", "learner.safetensors"):
        Path(shutil.copytree("runs/finished", f"runs/{file}"), file).write_text("{ cut")

    listed = {
        run["run"].removeprefix("runs/"): run for run in json.loads(cli("runs", "--json").stdout)
    }
    assert {name: run["state"] for name, run in listed.items()} == {
        "finished": "finished",
        "old/failed": "failed",
        "stopped": "stopped",
        "killed": "stopped",
        **dict.fromkeys(["run.json", "trials.sqlite", "learner.safetensors"], "damaged"),
    }
    assert (listed["finished"]["trials"], listed["finished"]["successes"]) == (3, 2)
    assert "invalid literal" in listed["old/failed"]["reason"]
    assert len(cli("runs", "runs").stdout.splitlines()) == 1 + len(listed)
    assert cli("runs", "nowhere").returncode == 2
