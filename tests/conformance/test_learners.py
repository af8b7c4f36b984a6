"""The learners' contract, for every learner in the catalogue, and for some that break it."""

from pathlib import Path

import numpy as np
import pytest

from tests.support import BALL_CAMERA, cli, slow
from trialtree.core.errors import InputError
from trialtree.core.spaces import Box
from trialtree.launcher.catalogue import LEARNERS
from trialtree.launcher.config.plan import new_plan
from trialtree.launcher.template import new_task
from trialtree.learners import contract
from trialtree.learners.contract import beats_random_decisions, checks_for, run_checks
from trialtree.learners.learner import Actor, Proposer, Takes
from trialtree.learners.problem import Problem
from trialtree.learners.random import Random

VALIDATING = {"exploring_trials": 4}
OFF_POLICY = VALIDATING | {"warm_up": 256, "capacity": 9000, "target_rate": 0.05, "discount": 0.5}
SMALL = {
    "ballistic": {"guesses": 64, "moves": 2},
    "ballistic-miss": {"guesses": 64, "moves": 2},
    "success-net": {"candidates": 300, "hidden": (16, 16, 16), "steps": 2},
    "rainbow": {"channels": (4, 8), "hidden": 16, "warm_up": 32, "capacity": 2000},
    "dqn": {"epsilon_steps": 100, "capacity": 400, "batch": 8, "discount": 0.5},
    "sac": {"hidden": (32,), "batch": 32, "updates": 0.1, "warm_up": 32},
    "evolution": {"population": 64},
    "ddpg": OFF_POLICY | {"actor": (32, 32), "critic": (32, 32)},
    "naf": OFF_POLICY | {"hidden": (32, 32)},
    "ppo": VALIDATING | {"hidden": (32,), "rollout": 400, "batch": 100},
}
"""Settings that make a learner quick, and take it past its warm-up in a few trials."""
OWN_TASKS = {"ballistic": "ball-throw", "ballistic-miss": "ball-throw"}
"""For those that can take no toy, since they hold a model of one task."""
LONG = {"bayes-opt", "ballistic", "ballistic-miss", "optuna", "rainbow"}
TRIALS = {"bayes-opt": 4, "rainbow": 4, "dqn": 3, "kernel": 4, "success-net": 6} | dict.fromkeys(
    OWN_TASKS, 6
)


def checks_of(name):
    kind, problem = LEARNERS[name], None
    if name in OWN_TASKS:
        with new_plan(OWN_TASKS[name], name, config=BALL_CAMERA).set_up() as setup:
            problem = setup.learner.problem
    settings = kind.Settings(**SMALL.get(name, {}))
    return checks_for(kind, settings, problem, trials=TRIALS.get(name, 14))


def assert_kept(checks):
    lines = []
    assert run_checks(checks, lines.append), "\n".join(lines)
    assert lines


def on_the_first_toy(checks):
    return [check for check in checks if check.subject.toy is checks[0].subject.toy]


@pytest.mark.parametrize("name", [slow(name) if name in LONG else name for name in LEARNERS])
def test_it_keeps_the_contract_on_its_plainest_problem(name):
    assert_kept(c for c in on_the_first_toy(checks_of(name)) if c.clause in contract.CLAUSES)


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in LEARNERS if name not in ("random", *OWN_TASKS)])
def test_it_learns_and_keeps_the_contract_with_all_that_it_takes(name):
    plain = on_the_first_toy(checks := checks_of(name))
    assert_kept(c for c in checks if c not in plain or c.clause is beats_random_decisions)


class Climber(Proposer):
    """It keeps the contract, and each subclass breaks it in one way."""

    def __init__(self, problem, settings, rng):
        super().__init__(problem, settings, rng)
        self.best, self.score = problem.origin.copy(), -np.inf

    def propose(self, context, explore):
        return self.problem.near(self.best + explore * self.step(), self.rng)

    def step(self):
        return self.rng.normal(0, self.problem.unit)

    def update(self, trial):
        if trial.reward > self.score:
            self.best, self.score = self.problem.space.point(trial.parameters), trial.reward

    def state(self):
        return {"best": self.best, "score": np.array(self.score)}

    def restore(self, state):
        self.best, self.score = state["best"], float(state["score"])


class Unbounded(Climber):
    def propose(self, context, explore):
        return self.best + 20 * explore * self.step()


class Infeasible(Climber):
    def propose(self, context, explore):
        return self.problem.space.high


class Unseeded(Climber):
    shared = np.random.default_rng(0)

    def step(self):
        return self.shared.normal(0, self.problem.unit)


class Forgetful(Climber):
    def restore(self, state):
        self.best = state["best"]


class Secretive(Climber):
    spread = 1.0

    def step(self):
        return self.spread * super().step()

    def update(self, trial):
        super().update(trial)
        self.spread *= 0.99


class Pickled(Climber):
    def state(self):
        return super().state() | {"history": np.array([{}])}


class Restless(Climber):
    def propose(self, context, explore):
        self.best = super().propose(context, explore=True) if not explore else self.best
        return super().propose(context, explore)


class Stubborn(Climber):
    def propose(self, context, explore):
        return super().propose(context, explore and self.score > -np.inf)


class Possessive(Climber):
    def propose(self, context, explore):
        self.last = super().propose(context, explore)
        return self.last

    def update(self, trial):
        if trial.reward > self.score:
            self.best, self.score = self.last, trial.reward


class Descender(Climber):
    def update(self, trial):
        if -trial.reward > self.score:
            self.best, self.score = self.problem.space.point(trial.parameters), -trial.reward


class Blind(Climber):
    TAKES = Takes.REWARD | Takes.CONTEXT


class Reckless(Climber):
    TAKES = Takes.REWARD | Takes.CONSTRAINTS


class Fractional(Climber):
    TAKES = Takes.REWARD | Takes.INTEGERS

    def propose(self, context, explore):
        point = super().propose(context, explore)
        return point + self.problem.space.integer * 0.1


class Idle(Actor):
    def act(self, observations, explore):
        return np.zeros((len(observations), len(self.problem.space)))

    def observe(self, transitions):
        pass

    state, restore = Random.state, Random.restore


class SingleLane(Idle):
    def act(self, observations, explore):
        return super().act(observations[:1], explore)


class Diverged(Idle):
    def act(self, observations, explore):
        return super().act(observations, explore) * np.nan


class Hoarder(Idle):
    """It counts the steps of an episode, and does not start again after one that was lost."""

    steps = 0

    def act(self, observations, explore):
        return super().act(observations, explore) + self.steps

    def observe(self, transitions):
        self.steps = 0 if transitions.truncated.any() else self.steps + 1


def test_a_users_learner_that_declares_nothing_keeps_it():
    assert_kept(checks_for(Climber))


@pytest.mark.parametrize(
    ("kind", "promise", "why"),
    [
        (Unbounded, "decides only what is allowed", "does not allow"),
        (Infeasible, "decides only what is allowed", "does not allow"),
        (Unseeded, "draws only from its own generator", "self.rng"),
        (Forgetful, "carries on exactly from a checkpoint", "score differs"),
        (Secretive, "carries on exactly from a checkpoint", "decisions differ"),
        (Pickled, "carries on exactly from a checkpoint", "history is not an array of numbers"),
        (Restless, "learns nothing in an evaluation", "best differs"),
        (Stubborn, "carries on after lost trials", "update_lost"),
        (Possessive, "starts from earlier trials", "test_learners.py:"),
        slow(Descender, "on a bowl, it beats random", "regret"),
        (Random, "on a bowl, it beats random", "regret"),
        (Blind, "with a context, it beats random", "regret"),
        (Reckless, "with a constraint, it beats random", "regret"),
        (Fractional, "with an integer, it decides only", "does not allow"),
        (Idle, "beats random", "regret"),
        (SingleLane, "decides only what is allowed", "shape (1, 2), not (32, 2)"),
        (Diverged, "decides only what is allowed", "not a number"),
        (Hoarder, "carries on after lost trials", "lost trial"),
    ],
)
def test_a_broken_learner_fails_the_clause_that_it_breaks(kind, promise, why):
    [check], lines = [check for check in checks_for(kind) if promise in str(check)][:1], []
    assert not run_checks([check], lines.append)
    assert lines[0].startswith(f"FAIL  {check}")
    assert why in lines[0]


def test_a_learner_that_takes_no_toy_needs_a_problem():
    with pytest.raises(InputError, match="refuses every toy"):
        checks_for(LEARNERS["ballistic"])
    with pytest.raises(InputError, match="needs a problem with observations"):
        checks_for(Idle, problem=Problem(Box.between(x=(0, 1))))


def test_the_command_checks_a_tasks_own_learner():
    new_task(Path("puck"))
    with Path("puck/task.py").open("a") as file:
        file.write(f"from {__name__} import Climber, Secretive\n")
        file.write("task.provides.update(climber=Climber, secretive=Secretive)\n")
    kept, broken = (
        cli("check", "puck", "--learner", name, "--contract") for name in ("climber", "secretive")
    )
    assert (kept.returncode, kept.stdout.count("\nok ")) == (0, len(contract.CLAUSES) + 1)
    assert broken.returncode == 1
    assert "FAIL  on the task's problem, it carries on exactly from a checkpoint" in broken.stdout
