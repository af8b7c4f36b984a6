"""What every learner must do, whether it is built in or a user's own.

The learner is played on made-up outcomes, so nothing moves. `trialtree check TASK --learner NAME
--contract` runs these checks, and so can pytest:

    @pytest.mark.parametrize("check", checks_for(MyLearner), ids=str)
    def test_the_contract(check):
        check()
"""

import traceback
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import safetensors.numpy

from trialtree.core.config import Config
from trialtree.core.errors import InputError
from trialtree.core.seeding import stream
from trialtree.core.threads import thread_limit
from trialtree.learners.learner import Actor, Learner, Proposer, State, teach
from trialtree.learners.problem import Problem
from trialtree.learners.random import Random
from trialtree.learners.toys import Bowl, ContractError, Cues, Played, Toy, toys_for

EVALUATIONS = range(10**6, 10**6 + 12)
"""The numbers of the trials by which a learner is judged."""
MAX_REGRET_SHARE = 0.25
"""Of the regret of random decisions, or of its own before it learned, whichever is less."""


@dataclass(frozen=True)
class Subject:
    """A learner's class with its settings, and the toy that it is played on."""

    kind: type[Learner]
    settings: Config
    toy: Toy
    trials: int

    def new(self, seed: int = 0) -> Learner:
        """A learner that has learned nothing."""
        return self.kind(self.toy.problem, self.settings, stream(seed, 0, "learner"))

    def trained(self) -> Learner:
        """A learner after its first `trials` trials."""
        self.play(learner := self.new(), range(1, self.trials + 1))
        return learner

    def restored(self, learner: Learner) -> Learner:
        """A new learner with another seed, which was given this one's checkpoint."""
        (copy := self.new(seed=1)).restore(_checkpoint(learner))
        return copy

    def play(
        self, learner: Learner, numbers: Iterable[int], explore: bool = True, lost: bool = False
    ) -> list[Played]:
        """Play the trials of these numbers, each seeded by its number as in a run."""
        played = []
        for number in numbers:
            learner.begin_trial(stream(0, number, "learner"))
            played.append(self.toy.play(learner, number, stream(0, number, "toy"), explore, lost))
        return played

    def expect_alike(self, one: Learner, other: Learner, otherwise: str) -> None:
        """Play both on, and require the same decisions and then the same state."""
        later = range(1000, 1000 + self.trials)
        for numbers, explore in ((EVALUATIONS[:1], False), (later, True), (EVALUATIONS[:1], False)):
            ours = [played.decisions for played in self.play(one, numbers, explore)]
            theirs = [played.decisions for played in self.play(other, numbers, explore)]
            _expect(np.array_equal(ours, theirs), f"{otherwise}: its decisions differ")
        _expect_same_state(_checkpoint(one), _checkpoint(other), otherwise)


Clause = Callable[[Subject], None]


@dataclass(frozen=True)
class Check:
    """One clause on one problem. Calling it raises ContractError if the learner breaks it."""

    clause: Clause
    subject: Subject

    def __call__(self) -> None:
        with thread_limit(1):  # As in a run.
            self.clause(self.subject)

    def __str__(self) -> str:
        return f"on {self.subject.toy.name}, it {self.clause.__name__.replace('_', ' ')}"


def decides_only_what_is_allowed(subject: Subject) -> None:
    """Before and after learning. An actor may exceed its bounds, since `Act` clips to them."""
    subject.play(subject.new(), EVALUATIONS[:1], explore=False)
    subject.play(subject.trained(), EVALUATIONS[:2], explore=False)


def draws_only_from_its_own_generator(subject: Subject) -> None:
    """One seed gives one result."""
    advice = "two learners with one seed differ, so draw only from self.rng"
    subject.expect_alike(subject.trained(), subject.trained(), advice)


def carries_on_exactly_from_a_checkpoint(subject: Subject) -> None:
    """From before its first trial, and from later."""
    for learner in (subject.new(), subject.trained()):
        copy = subject.restored(learner)
        _expect_same_state(_checkpoint(learner), _checkpoint(copy), "restore() loses something")
        subject.expect_alike(learner, copy, "state() or restore() leaves something out")


def learns_nothing_in_an_evaluation(subject: Subject) -> None:
    """Deciding without `explore` changes neither its state nor what it does afterwards."""
    learner = subject.trained()
    before = _checkpoint(learner)
    subject.play(learner, EVALUATIONS[:2], explore=False)
    _expect_same_state(before, _checkpoint(learner), "an evaluation changed its state")
    subject.expect_alike(learner, subject.trained(), "an evaluation changed it")


def carries_on_after_lost_trials(subject: Subject) -> None:
    """A proposer tries something else in the end, and either kind can be resumed among them."""
    learner, count = subject.new(), subject.trials
    lost = subject.play(learner, range(1, count + 1), lost=True)
    if isinstance(subject.toy, Bowl):
        tried = np.unique([played.decisions[0] for played in lost], axis=0)
        _expect(len(tried) > 1, f"it proposed one point {count} times. Write update_lost()")
    subject.play(learner, range(count + 1, 2 * count))
    subject.play(learner, [2 * count], lost=True)
    advice = "it keeps something of a lost trial that state() leaves out"
    subject.expect_alike(learner, subject.restored(learner), advice)


def starts_from_earlier_trials(subject: Subject) -> None:
    """Through `transfer`. A proposer is first taught stored trials, which it did not propose."""
    if isinstance(toy := subject.toy, Bowl):
        earlier = subject.new()
        for number in range(1, subject.trials + 1):
            earlier.begin_trial(rng := stream(0, number, "learner"))
            point, [context] = toy.problem.random_point(rng), toy.problem.context.sample(rng, 1)
            teach(earlier, toy.trial_at(point, context, number, earlier.TAKES)[0])
    else:
        earlier = subject.trained()
    (learner := subject.new()).transfer(_checkpoint(earlier))
    subject.expect_alike(learner, subject.restored(learner), "transfer() keeps something unsaved")


def beats_random_decisions(subject: Subject) -> None:
    """And its own from before it learned, by far, at two evaluations in a row."""

    def regret(learner: Learner) -> float:
        return float(np.mean([p.regret for p in subject.play(learner, EVALUATIONS, explore=False)]))

    toy, learner, done = subject.toy, subject.new(), 0
    floor = min(regret(Random(toy.problem, Config(), stream(0, 0, "random"))), regret(learner))
    regrets = [floor]
    while max(regrets[-2:]) > MAX_REGRET_SHARE * floor:
        _expect(
            done < toy.MAX_TRIALS,
            f"after {done} trials its regret is {regrets[-1]:.3g}, and should stay under "
            f"{MAX_REGRET_SHARE * floor:.3g}",
        )
        due = min(done + max(done // 2, subject.trials), toy.MAX_TRIALS)
        subject.play(learner, range(done + 1, due + 1))
        done = due
        regrets.append(regret(learner))


CLAUSES: list[Clause] = [
    decides_only_what_is_allowed,
    draws_only_from_its_own_generator,
    carries_on_exactly_from_a_checkpoint,
    learns_nothing_in_an_evaluation,
    carries_on_after_lost_trials,
    starts_from_earlier_trials,
]
"""Those that hold on any problem. Whether it learns is checked only on the toys."""


def checks_for(
    kind: type[Learner],
    settings: Config | None = None,
    problem: Problem | None = None,
    lanes: int = 1,
    trials: int = 12,
) -> list[Check]:
    """Every check of the contract for one learner.

    It must learn each toy problem that it does not refuse with an InputError: a plain one, and
    one for each thing that its `TAKES` declares.

    Args:
        kind: The learner's class.
        settings: Its settings, if not its defaults.
        problem: A task's problem, to check all but learning on. Without it, the toys serve.
        lanes: How many lanes an actor has in `problem`.
        trials: How many trials a clause plays at a stretch. Make it cover any warm-up.

    Raises:
        InputError: It refuses every toy, and no problem was given.
    """
    given = kind.Settings() if settings is None else settings
    toys = [Subject(kind, given, toy, trials) for toy in toys_for(kind)]
    subjects = toys = [subject for subject in toys if _accepts(subject)]
    if problem is not None:
        steps = issubclass(kind, Actor) and problem.observations is not None
        if not (steps or issubclass(kind, Proposer)):
            raise InputError(f"{kind.__name__} needs a problem with observations")
        name = "the task's problem"
        toy = Cues(name, problem, lanes) if steps else Bowl(name, problem)
        subjects = [Subject(kind, given, toy, trials)]
    if not subjects:
        raise InputError(f"{kind.__name__} refuses every toy problem, so give it one as problem=")
    checks = [Check(clause, subject) for subject in subjects for clause in CLAUSES]
    return checks + [Check(beats_random_decisions, subject) for subject in toys]


def run_checks(checks: Iterable[Check], say: Callable[[str], None] = print) -> bool:
    """Say a line for each check, and return whether all of them passed."""
    kept = True
    for check in checks:
        try:
            check()
        except Exception as error:
            say(f"FAIL  {check}: {_describe(error)}")
            kept = False
        else:
            say(f"ok    {check}")
    return kept


def _accepts(subject: Subject) -> bool:
    try:
        needs = subject.new().needs()
    except InputError:
        return False
    return set(needs) <= set(subject.toy.problem.measurements)


def _describe(error: Exception) -> str:
    if isinstance(error, ContractError):
        return str(error)
    frames = list(traceback.walk_tb(error.__traceback__))
    own = [entry for entry in frames if isinstance(entry[0].f_locals.get("self"), Learner)]
    frame, line = (own or frames)[-1]
    return f"{frame.f_code.co_filename}:{line}: {type(error).__name__}: {error}"


def _checkpoint(learner: Learner) -> State:
    """Its state, as it comes back from a run's file."""
    state = {name: np.asarray(array, order="C") for name, array in learner.state().items()}
    for name, array in state.items():
        _expect(array.dtype.kind in "biuf", f"its state's {name} is not an array of numbers")
        _expect((array < np.inf).all(), f"its state's {name} holds NaN or infinity")
    return safetensors.numpy.load(safetensors.numpy.save(state))


def _expect_same_state(one: State, other: State, otherwise: str) -> None:
    for name in sorted(one.keys() | other.keys()):
        same = name in one and name in other and np.array_equal(one[name], other[name])
        _expect(same, f"{otherwise}: its state's {name} differs")


def _expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise ContractError(otherwise)
