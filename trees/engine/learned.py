"""A learned task as one leaf of another tree."""

import math
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from py_trees.common import Status
from py_trees.ports import PortInformation

from trialtree.core.clock import POLL_PERIOD
from trialtree.core.config import Config
from trialtree.core.errors import InputError, TreeError
from trialtree.core.frame import Frame, Image
from trialtree.core.parameters import Categorical, Integer, Parameter, Value
from trialtree.core.registry import Registry
from trialtree.core.sights import Opinion, Sight
from trialtree.core.trial import Decision, Trial, TrialStatus
from trialtree.drivers.command import Command
from trialtree.drivers.device import Device
from trialtree.learners.learner import Learner
from trialtree.learners.team import members_of
from trialtree.skills.context import Context, Recorder
from trialtree.skills.learning import end_pass
from trialtree.skills.ledger import Fact
from trialtree.skills.skill import Failure, Skill, Steps, port
from trialtree.trees.engine.evidence import evidence
from trialtree.trees.engine.node import Node
from trialtree.trees.engine.tree import Tree

MAX_FAILURES_KEPT = 20


@dataclass(frozen=True)
class LearnedTask:
    """A run's tree, with all that it needs to be ticked again on another rig."""

    tree: Node
    skills: Registry[type[Skill]]
    keys: Mapping[str, object]
    """Its settings, as they are on its blackboard."""
    calibration: Config
    learner: Learner
    roles: Mapping[str, type[Device]]
    """The interface that it needs in each of its own roles."""
    commanded: frozenset[str]
    """The roles that it may command."""

    @property
    def context(self) -> dict[str, Parameter]:
        """Each part of its learners' contexts, by name."""
        boxes = (each.problem.context for each in members_of(self.learner).values())
        return {n: kind for box in boxes for n, kind in zip(box.names, box.parameters, strict=True)}

    def require_learned_for(self, name: str, value: Value) -> None:
        """Raise InputError if a part of the context is outside the range that it was learned in."""
        kind = self.context[name]
        low, high = kind.bounds
        try:
            inside = low <= kind.coordinate(value) <= high
        except ValueError:
            inside = False
        if not inside:
            raise InputError(f"{name} is {value}, but the step was learned for {kind}")


class Learned(Skill):
    """Run a trial of what another run has learned. Its context and measurements are ports too.

    It succeeds if that trial is completed, whether or not it is a success.
    """

    INPUT_PORTS = {
        "run": port(str, "that run's folder"),
        "task": port(str, "the folder of that run's task, if it has moved", default=""),
    }
    OUTPUT_PORTS = {
        "success": port(bool, "whether its task judged the trial a success"),
        "reward": port(float, "the trial's reward"),
    }
    TASK: ClassVar[LearnedTask]
    NAME: ClassVar[str]
    """What its decisions are stored under."""
    GIVEN: ClassVar[tuple[str, ...]]
    """The parts of the context that its node wires."""
    JUDGED: ClassVar[bool]
    """Whether its node wires `success`."""

    _nap: Command | None = None
    _inner: Context | None = None

    @property
    def leaf_inside(self) -> Skill | None:
        leaf = self._inner and self._inner.leaf
        return leaf if isinstance(leaf, Skill) else None

    @property
    def waiting_for(self) -> str | None:
        return self.leaf_inside.waiting_for if self.leaf_inside else None

    def update(self) -> Status:
        if self._nap:  # The inner tree is ticked whenever this one is.
            self._nap.finish()
        return super().update()

    def run(self) -> Steps:
        trial, self.failures_inside = Trial(self.trial.number), []
        self._inner = None
        self._inner = context = self._inner_context(trial)
        try:
            keys = {**self.TASK.keys, "unattended": self._keys.get("unattended", False)}
            with Tree(self.TASK.tree, self.TASK.skills, context, keys) as tree:
                failure = yield from self._tick_through(tree)
            if failure and trial.status is None:
                trial.status = failure.status or TrialStatus.UNOBSERVED
                trial.message = str(failure)
            end_pass(context)
        except BaseException as error:
            trial.status = TrialStatus.INTERRUPTED
            if isinstance(error, GeneratorExit):
                trial.status, trial.message = TrialStatus.UNOBSERVED, "it was halted"
            raise
        finally:
            self._record(trial)
        if failure:
            raise Failure(str(failure), failure.status)
        if trial.status is not TrialStatus.COMPLETED:
            raise Failure(trial.message, trial.status)
        if trial.success is None and self.JUDGED:
            raise TreeError(
                "success: nothing in that run's task judges its trials. Read the reward"
            )
        results = {**trial.measurements, "success": trial.success, "reward": trial.reward}
        for name, declared in self.OUTPUT_PORTS.items():
            if results.get(name) is not None:
                self.set_output(name, declared.data_type(results[name]))

    def _inner_context(self, trial: Trial) -> Context:
        outer, task = self.context, self.TASK
        given = {name: self.get_input(name) for name in self.GIVEN}
        try:
            for name, value in given.items():
                task.require_learned_for(name, value)
        except InputError as error:
            trial.status, trial.message = TrialStatus.REFUSED, str(error)
            self._record(trial)
            raise Failure(str(error), TrialStatus.REFUSED) from None
        devices = {role: self.device(role, interface) for role, interface in task.roles.items()}
        rig = replace(outer.rig, devices=devices, calibration=task.calibration, on_leaf=[])
        recorder = _StepRecorder(trial, outer.recorder)
        context = Context(rig, task.learner, recorder, learning=False, given=given)
        context.rng, for_learner = map(np.random.default_rng, outer.rng.integers(2**63, size=2))
        task.learner.begin_trial(for_learner)
        return context

    def _tick_through(self, tree: Tree) -> Generator[Command, None, Failure | None]:
        shown: dict[Skill, list[Callable[[], Sight]]] = {}
        tree.journal.enabled = False
        tree.begin()
        noted: set[Failure] = set()
        while True:
            try:
                with tree.stopping_on_errors():
                    running = tree.tick()
            finally:
                self._note_failures(tree, noted)
            for skill in tree.skills:
                if skill.sights:
                    shown[skill], skill.sights = skill.sights, []
                    self.show(*(partial(self._titled, m) for each in shown.values() for m in each))
            if not running:
                return tree.failure()
            try:
                yield from self._until_next_tick(tree.patience())
            except GeneratorExit:
                tree.stop()
                raise

    def _note_failures(self, tree: Tree, noted: set[Failure]) -> None:
        """Keep the inner tree's new failures for the viewer."""
        for skill in tree.skills:
            if self.failures_inside and skill.status is Status.SUCCESS:  # A retry has mended it.
                self.failures_inside = [f for f in self.failures_inside if f["path"] != skill.path]
            if skill.failure and skill.failure not in noted:
                noted.add(skill.failure)
                if not (found := evidence(skill)).get("routine"):
                    found |= {"path": skill.path, "message": str(skill.failure)}
                    self.failures_inside = [*self.failures_inside[1 - MAX_FAILURES_KEPT :], found]

    def _until_next_tick(self, patience: float) -> Steps:
        """The outer tree waits for an alarm, so set one if the inner tree wants a tick sooner."""
        clock, alarm = self.context.rig.clock, None
        if patience == 0 or (patience < math.inf and clock.is_timing):
            alarm = clock.call_at(clock.now() + (patience or POLL_PERIOD), lambda: None)
        self._nap = Command()
        try:
            yield self._nap
        finally:
            if alarm:
                clock.cancel(alarm)

    def _titled(self, make: Callable[[], Sight]) -> Sight:
        sight = make()
        unnamed = isinstance(sight, Opinion) and sight.title == Opinion.title
        return replace(sight, title=self.NAME if unnamed else f"{self.NAME}: {sight.title}")

    def _record(self, trial: Trial) -> None:
        """Add its trial to the outer one as a decision, followed by those made inside it."""
        if Fact.STORED in self.context.ledger.facts:  # It is tidying up after the trial.
            return
        own = Decision(**vars(replace(trial, decisions=[]).copy()), learner=self.NAME)
        inner = [replace(each, learner=f"{self.NAME}.{each.learner}") for each in trial.decisions]
        self.context.recorder.trials[0].decisions += [own, *inner]


def learned_skill(
    name: str, node: Node, measurements: Sequence[str], task: LearnedTask | None
) -> type[Learned]:
    """Return the class of one node, which has the ports and the roles of its run.

    Args:
        name: What its decisions are stored under.
        node: The leaf.
        measurements: The names of those that the run's trials have.
        task: What it runs. Without one, the class only says what the node writes.
    """
    roles, context = (task.roles, task.context) if task else ({}, {})
    taken = {*Learned.INPUT_PORTS, *Learned.OUTPUT_PORTS, *roles}
    inputs = {
        part: PortInformation(_value_type(kind), required=False, description="of its context")
        for part, kind in context.items()
        if part not in taken
    }
    outputs = {n: port(float, "a measurement") for n in measurements if n not in {*taken, *inputs}}
    attributes = {
        "INPUT_PORTS": Learned.INPUT_PORTS | inputs,
        "OUTPUT_PORTS": Learned.OUTPUT_PORTS | outputs,
        "ROLES": roles,
        "READS": tuple(role for role in roles if task and role not in task.commanded),
        "TASK": task,
        "NAME": name,
        "GIVEN": tuple(part for part in inputs if part in node.attributes),
        "JUDGED": "success" in node.attributes,
        "__module__": __name__,
    }
    return type(Learned.__name__, (Learned,), attributes)


def _value_type(parameter: Parameter) -> type:
    if isinstance(parameter, Categorical):
        return str
    return int if isinstance(parameter, Integer) else float


class _StepRecorder:
    """The `Recorder` of a learned step's trial, which the outer trial stores."""

    interference = ""
    tracing = False

    def __init__(self, trial: Trial, outer: Recorder) -> None:
        self.trials, self._outer = [trial], outer

    def offer_clip(self, frames: Sequence[Frame], zero: float) -> None:
        self._outer.offer_clip(frames, zero)

    def offer_judged(
        self, image: Image, lesson: Path, success: bool | None, number: int | None
    ) -> None:
        pass  # The operator corrects the outer trial, whose success need not be the step's.

    def trace(self, values: Mapping[str, ArrayLike]) -> None:
        pass

    def commit(self) -> list[Trial]:
        self.trials[0].set_final_status()
        return []

    def require_unchanged(self) -> None:
        pass
