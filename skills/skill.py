"""The base of every leaf."""

from abc import abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray
from py_trees.behaviour import Behaviour
from py_trees.common import Status
from py_trees.ports import BehaviourWithPorts, PortInformation

from trialtree.core.arrays import all_finite
from trialtree.core.config import Config
from trialtree.core.errors import TreeError, TrialtreeError, with_role
from trialtree.core.frame import Image
from trialtree.core.sights import Sight
from trialtree.core.trial import Trial, TrialStatus
from trialtree.drivers.camera import Camera, wait_for_picture
from trialtree.drivers.command import Command, timer
from trialtree.drivers.device import Device, blame
from trialtree.learners.learner import Learner
from trialtree.skills.context import Context
from trialtree.skills.ledger import ATTEMPTS, Fact, Stage, Step
from trialtree.skills.wiring import Wired

D = TypeVar("D", bound=Device)
RECHECK_SECONDS = 0.01
"""How often a condition is polled."""
MAX_RESTARTS = 25
# Every tick uses these, and Python 3.11 is slow to look up a member of an enum.
INVALID, RUNNING, SUCCESS = Status.INVALID, Status.RUNNING, Status.SUCCESS
_STORED = Fact.STORED
_ENDED = Command.finished()
"""In place of a command, from a `run` that has returned."""
Steps = Generator[Command, None, None]


def port(kind: Any, description: str, default: Any = None) -> PortInformation:
    """Declare a port, for a skill's `INPUT_PORTS` or `OUTPUT_PORTS`.

    Args:
        kind: The type of its value, such as `float` or `np.ndarray`.
        description: What the catalogue and Groot2 show for it.
        default: An input's value where the tree leaves it out. Without one it is required.
    """
    return PortInformation(kind, description=description, default_value=default)


class Failure(Exception):  # noqa: N818 (it is py_trees' FAILURE, not an error)
    """Raise this in `Skill.run` to fail the node. The tree may recover from it.

    Args:
        message: Why it failed.
        status: If the whole tree fails here, the trial is recorded with this status and the run
            goes on. Without one the run ends.
        device: The role of the device that is at fault, if one is. The message then names it.
    """

    def __init__(
        self, message: str, status: TrialStatus | None = None, device: str | None = None
    ) -> None:
        super().__init__(with_role(device, message))
        self.status, self.device = status, device


def require_finite(*readings: NDArray[Any], device: str | None = None) -> None:
    """Fail, so that the trial is unobserved, if a sensor's readings hold a NaN or an infinity.

    Args:
        readings: Arrays of any shape.
        device: The role that gave them, if it is known.
    """
    for array in readings:
        if array.dtype.kind == "f" and not all_finite(array):
            message = "a sensor gave something that is not a number"
            raise Failure(message, TrialStatus.UNOBSERVED, device)


class Skill(Wired, BehaviourWithPorts, register=False):
    """Base of every leaf of a tree. A subclass declares its ports and roles, and writes `run`.

    In `run`, `self.get_input(name)` reads a port, and `self.context` gives the rig, the learner
    and `rng`, the random generator of this trial.
    """

    INPUT_PORTS = {}
    """Its inputs by name, each from `port`."""
    OUTPUT_PORTS = {}
    """Its outputs by name, each from `port`."""
    ONE_OF: ClassVar[tuple[tuple[str, ...], ...]] = ()
    """Groups of optional inputs, of each of which a node must give exactly one."""
    ROLES: ClassVar[Mapping[str, type[Device]]] = {}
    """The interface that it needs in each role. An attribute can rewire one: arm="left"."""
    READS: ClassVar[tuple[str, ...]] = ()
    """The roles that it only reads. It counts as commanding all its others that can move."""
    LEARNER: ClassVar[type] = Learner
    """The interface that the run's learner must have."""
    CALIBRATION: ClassVar[type[Config]] = Config
    """What the task's calibration must be, or extend."""
    STAGE: ClassVar[Stage | None] = None
    """Its part in a trial, for a skill that asks or teaches the learner."""
    NEEDS_DECISION: ClassVar[bool] = True
    """False for a skill of the stage OBSERVE that does nothing while there is nothing to teach."""
    REPEATABLE: ClassVar[bool] = False
    """True if it only goes to a place, so that two nodes of it may get the same decision."""
    IMPLIED: ClassVar[Mapping[str, Mapping[str, str]]] = {}
    """For a class made for one tree: by a node's path, the attributes it need not spell out."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        # py_trees' registry is global, so two tasks' skills of one name would clash there.
        super().__init_subclass__(register=False, **kwargs)

    def __init__(self, name: str, context: Context, **kwargs: Any) -> None:
        super().__init__(name, **kwargs)
        self.context = context
        self.location = self.path = name
        self.step: Step | None = None
        self.roles: Mapping[str, str] = {}
        self.failure: Failure | None = None
        self.failures_inside: list[dict[str, Any]] = []
        self.sights: list[Callable[[], Sight]] = []
        self._steps: Steps | None = None
        self._awaited: Command | None = None

    @classmethod
    def commands(cls, role: str, driver: type[Device]) -> bool:
        """Whether this skill can move a driver of this class in this role."""
        return driver.moves and role not in cls.READS

    @classmethod
    def mistakes(cls, attributes: Mapping[str, str], calibration: Any) -> Iterable[str]:
        """Return what `check` should say of one node, beyond its ports' names and types.

        Args:
            attributes: The node's, each a literal or a key in braces, with its roles written out.
            calibration: The rig's, or None if that has mistakes of its own.
        """
        for names in cls.ONE_OF:
            if sum(name in attributes for name in names) != 1:
                yield f"needs exactly one of {' and '.join(names)}"

    def role(self, own: str) -> str:
        """Return the rig's name for one of its `ROLES`, which the tree may have rewired."""
        return self.roles.get(own, own)

    @abstractmethod
    def run(self) -> Steps | None:
        """Do the work, and yield each command to wait for it. Returning is success.

        A command that fails, fails the skill. Halting the skill cancels the command it awaits.
        """

    @property
    def trial(self) -> Trial:
        """The trial under way, for a skill that works on one lane.

        Between a named learner's Propose and its Update, it is that learner's own trial.
        """
        if opened := self.context.ledger.open:
            return next(reversed(opened.values())).decision
        trials = self.context.recorder.trials
        if len(trials) != 1:
            raise TreeError(f"this skill needs a rig with one lane, not {len(trials)}")
        return trials[0]

    @property
    def waiting_for(self) -> str | None:
        """The role of the device whose command it awaits, until that has succeeded."""
        awaited = self._awaited
        return awaited.role if awaited and (awaited.pending or awaited.error) else None

    @property
    def leaf_inside(self) -> "Skill | None":
        """For a skill that runs a tree of its own, the leaf that is at work there."""
        return None

    def lanes_going(self) -> NDArray[np.intp]:
        """The indices of the lanes whose trials have not ended."""
        trials = self.context.recorder.trials
        return np.array([n for n, trial in enumerate(trials) if trial.status is None], np.intp)

    def count(self, name: str) -> float:
        """Add one to a measurement of the trial, and return it."""
        self.trial.measurements[name] = self.trial.measurements.get(name, 0) + 1
        return self.trial.measurements[name]

    def device(self, role: str, interface: Callable[..., D]) -> D:
        """The device in one of its `ROLES`. Taking an actuator halts any skill that has it."""
        wired, holders = self.roles.get(role, role), self.context.holders
        device = self.context.rig.device(wired, interface)
        if holders.get(wired) is not self and self.commands(role, device.__class__):
            if role not in self.ROLES:
                raise TreeError(f"it must declare the role {role!r} in its ROLES")
            # py_trees halts a pre-empted skill only after the new one has given its command.
            if wired in holders and holders[wired].status is RUNNING:
                holders[wired].stop(INVALID)
            holders[wired] = self
        return device

    def sleep(self, seconds: float) -> Command:
        """A command that finishes after `seconds` on the rig's clock. Yield it to wait."""
        clock = self.context.rig.clock
        return timer(clock, clock.now() + seconds)

    def while_(self, busy: Callable[[], bool]) -> Steps:
        """Wait for as long as `busy()` is true. Use it with `yield from`."""
        while busy():
            yield self.sleep(RECHECK_SECONDS)

    def photograph(self, camera: Camera, after: float = 0) -> Generator[Command, None, Image]:
        """Wait for a picture taken at least `after` seconds from now. Use it with `yield from`.

        Returns:
            Its BGR pixels, shape (rows, columns, 3).
        """
        return wait_for_picture(camera, self.context.rig.clock, after)

    def show(self, *makers: Callable[[], Sight]) -> None:
        """Offer the viewer functions that each return a `Scene`. They must change nothing.

        They are called soon or never, so an unwatched run need not pay for drawing.
        """
        self.sights = list(makers)

    def set_output(self, name: str, value: object) -> None:
        """Write one of its `OUTPUT_PORTS`."""
        self._set_output(name, value.item() if isinstance(value, np.generic) else value)

    def tick(self) -> Iterator[Behaviour]:
        # This and `stop` are py_trees' own without their debug messages, which are formatted even
        # when they are off, and take longer than most skills.
        if self.status is not RUNNING:
            self.initialise()
        if (status := self.update()) is not RUNNING:
            self.stop(status)
        self.status = status
        yield self

    def stop(self, new_status: Status) -> None:
        self.terminate(new_status)
        self.status = new_status

    def initialise(self) -> None:
        self.failure = None
        self.feedback_message = ""
        self.reset_all_output_ports()
        for hook in self.context.rig.on_leaf:
            hook(self.path)

    def update(self) -> Status:
        self.context.leaf = self
        try:
            if self._advance():
                return RUNNING
            status = SUCCESS
        except Failure as failure:
            self.failure, status = failure, Status.FAILURE
            self.feedback_message = self.context.last_failure = str(failure)
        except Exception as error:
            blame(error)
            why = error if isinstance(error, TrialtreeError) else repr(error)
            # An inner tree's error keeps its first cause, by which a device's fault is told apart.
            cause = error.__cause__ if isinstance(error, TreeError) else None
            raise TreeError(f"{self.location}: {why}") from cause or error
        self.context.leaf = None
        return status

    def terminate(self, new_status: Status) -> None:
        # py_trees also calls this on leaves that never started or have already ended.
        if not (steps := self._steps):
            return
        awaited, self._awaited, self._steps = self._awaited, None, None
        if awaited:
            awaited.cancel()
        steps.close()
        restarts = self.context.ledger.restarts
        restarts[self.path] = restarts[self.path] + 1 if new_status is INVALID else 0

    def _advance(self) -> bool:
        """Run on until it waits for a command or has succeeded. Return whether it waits."""
        ledger, step = self.context.ledger, self.step
        steps, awaited = self._steps, self._awaited
        uncounted = False
        if steps is None:
            if step:
                ledger.begin(step)
                uncounted = step.executes
            if ledger.restarts.get(self.path, 0) >= MAX_RESTARTS:
                self._refuse_to_thrash()
            self._steps = steps = self.run()
        while steps:
            if awaited and awaited.pending:
                return True
            if awaited and awaited.error is not None:
                raise Failure(awaited.error, device=awaited.role)
            if (awaited := next(steps, _ENDED)) is _ENDED:
                break
            self._awaited = awaited
            if uncounted:
                uncounted = False
                self._count_try()
        if uncounted:
            self._count_try()
        if _STORED in ledger.facts:
            self.context.recorder.require_unchanged()
        if step:
            ledger.end(step)
        return False

    def _refuse_to_thrash(self) -> None:
        """Raise TreeError if it commands an actuator under a reactive node."""
        node = self.parent
        while node and getattr(node, "memory", True):
            node = node.parent
        if node is not None and self in self.context.holders.values():
            raise TreeError(
                f"a reactive node has restarted it {MAX_RESTARTS} times in a row. That node's "
                "earlier children must be conditions, which do not wait"
            )

    def _count_try(self) -> None:
        """It has given its first command, or has succeeded without waiting for any."""
        assert self.step
        if (count := self.context.ledger.count_try(self.step)) > 1:
            for lane in self.lanes_going():
                measurements = self.context.recorder.trials[lane].measurements
                measurements[ATTEMPTS] = max(measurements.get(ATTEMPTS, 0), count)
