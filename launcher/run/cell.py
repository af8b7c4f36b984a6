"""A run's rig from its connection to its stop: consent, and carrying on with nobody there."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any, Self

from trialtree.core.errors import DeviceError, LinkError, TreeError
from trialtree.drivers.command import Command
from trialtree.drivers.operator import ENTER, Operator
from trialtree.drivers.safety.stopping import Shutdown
from trialtree.launcher.config.rigs import BuiltRig
from trialtree.launcher.run.notices import Standing
from trialtree.launcher.run.stopping_rules import LOST, StoppingRules
from trialtree.launcher.storage.store import Record

UNATTENDED_WARNING = (
    "UNATTENDED RUN: the robot will move, trial after trial and after a lost link, without asking "
    "again. Clear the cell and close its guard."
)
log = logging.getLogger("trialtree")


class _OutOfTime(BaseException):
    """A time limit passed while nobody came. It is no error, so no skill may catch it."""


class Cell:
    """Keeps a rig ready to move during a `with` block, at whose end every device is stopped.

    On an attended rig, any fault ends the run. On an unattended one, a fault stops and disconnects
    every device, and costs the trial. A lost link is then reconnected. Any other fault waits for a
    person, as does whatever a driver's `prepare` asks for, so no protective stop is cleared here.

    Args:
        built: The rig.
        halt: Halts the tree. It is called before each disconnection.
        standing: Is told when a person is needed.
        rules: Their time limits also end a wait for a person.
    """

    def __init__(
        self, built: BuiltRig, halt: Callable[[], None], standing: Standing, rules: StoppingRules
    ) -> None:
        self._rig, self._person, self._unattended = built.rig, built.person, built.unattended
        self._halt, self._standing, self._rules = halt, standing, rules
        self._connection = ExitStack()
        self._shutdown: Shutdown | None = None
        """None while the rig is not connected."""
        self._started = self._consented = False
        self._fault: BaseException | None = None
        self._only_link_lost = False
        self._reconnections = self._lost_in_a_row = 0
        self._question: Command | None = None
        self._unanswered = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        self._connection.__exit__(*error)
        if self._fault and error[0] is None:  # It came in the last pass.
            if not self._only_link_lost:
                raise self._fault
            log.warning("%s.", _with_notes(self._fault))

    def get_ready(self) -> bool:
        """Connect, prepare and ask, as far as is needed before a pass. False if time ran out."""
        if not self._started:
            self._start()
        while not self._rules.out_of_time():
            try:
                if self._fault:
                    self._wait_out(self._fault)
            except _OutOfTime:
                break
            with self.surviving_faults():
                self._restart()
                self._question = None
                return True
        return False

    @contextmanager
    def surviving_faults(
        self, then: Callable[[str], None] = lambda message: None
    ) -> Iterator[None]:
        """On an unattended rig, let a device's fault end the block but not the run.

        Args:
            then: Called with the fault's message, once every device has been stopped.
        """
        try:
            yield
        except _OutOfTime as error:
            self._disconnect(error)
            self._consented = False
            then("nobody came before the time limit")
        except (DeviceError, TreeError) as error:
            fault = error if isinstance(error, DeviceError) else error.__cause__
            if not (self._unattended and isinstance(fault, DeviceError)):
                raise
            stopped = self._disconnect(error)
            self._fault, self._only_link_lost = error, stopped and isinstance(fault, LinkError)
            if self._question:  # Somebody may have come into the cell.
                self._consented = False
            then(str(error))

    def count(self, records: Sequence[Record]) -> None:
        """Take in the trials of a pass."""
        if not self._fault:
            self._reconnections = 0
        lost = all(record.trial.status in LOST for record in records)
        self._lost_in_a_row = self._lost_in_a_row + len(records) if lost else 0

    def _start(self) -> None:
        self._connect()
        if self._unattended:
            self._rig.prepare(UNATTENDED_WARNING)
            for device in self._rig.devices.values() if self._person else ():
                if isinstance(device, Operator):
                    self._listen_to(device)
            self._rig.on_poll.append(self._while_waiting)
        else:
            self._rig.prepare()
        self._started = self._consented = True

    def _restart(self) -> None:
        rig, settings = self._rig, self._unattended
        if self._shutdown is None:
            self._connect()
            for role, device in rig.devices.items():
                if getattr(device, "moving", False):
                    raise DeviceError(f"the {role}: it is still moving")
            rig.prepare(UNATTENDED_WARNING, consented=self._consented)
            self._consented = True
        if settings and self._person and self._lost_in_a_row >= settings.max_lost_in_a_row:
            request = f"{self._lost_in_a_row} trials in a row were lost. {UNATTENDED_WARNING}"
            rig.finish(self._person.choose(request, {ENTER: "go on"}))
            self._lost_in_a_row = 0

    def _wait_out(self, fault: BaseException) -> None:
        """Wait before reconnecting. Only the operator is connected, so Stop and signals work."""
        settings, person = self._unattended, self._person
        assert settings
        self._fault = None
        resting = replace(self._rig, devices={"operator": person} if person else {})
        if self._only_link_lost and self._reconnections < settings.reconnections:
            seconds = settings.reconnect_seconds * 2**self._reconnections
            self._reconnections += 1
            log.warning("%s. Reconnecting in %g s.", _with_notes(fault), seconds)
            with resting.connected():
                resting.sleep(seconds)
        elif person is None:
            raise fault
        else:
            request = f"A person is needed: {_with_notes(fault)}. Put it right, and stand clear."
            with resting.connected():
                resting.finish(person.choose(request, {ENTER: "reconnect"}))
            self._consented, self._reconnections, self._lost_in_a_row = False, 0, 0

    def _connect(self) -> None:
        self._shutdown = self._connection.enter_context(self._rig.connected())
        self._connection.callback(self._halt)

    def _disconnect(self, error: BaseException) -> bool:
        """Returns whether every device that could still be reached has stopped."""
        shutdown, self._shutdown = self._shutdown, None
        self._connection.__exit__(type(error), error, error.__traceback__)
        if signal := self._rig.supervisor.signal:  # It came while the fault was being handled.
            raise signal
        return shutdown is None or shutdown.only_links_failed

    def _listen_to(self, operator: Operator) -> None:
        """Every question passes through `choose`, whichever skill or driver asks it."""
        choose = operator.choose

        def heard(question: str, choices: Mapping[str, str]) -> Command:
            self._question = command = choose(question, choices)
            if command.pending:
                self._unanswered = question
                self._standing.wait_for(question)
            return command

        operator.choose = heard  # type: ignore[method-assign]

    def _while_waiting(self) -> None:
        if self._unanswered and not (self._question and self._question.pending):
            self._unanswered = ""
            self._standing.wait_for(None)
        if (self._unanswered or self._shutdown is None) and self._rules.out_of_time():
            raise _OutOfTime


def _with_notes(fault: BaseException) -> str:
    return "; ".join([str(fault), *getattr(fault, "__notes__", [])])
