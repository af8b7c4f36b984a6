"""Stopping and disconnecting a rig's devices, so that one that fails or hangs delays no other."""

from collections.abc import Iterable, Mapping

from trialtree.core.errors import DeviceError, LinkError, TrialtreeError
from trialtree.drivers.command import Command
from trialtree.drivers.device import Device
from trialtree.drivers.safety.calls import Call, roles_inside, wait_for

CANCEL_HEAD_START = 0.04
"""Seconds for which the stops wait for the cancels."""
STOP_SECONDS, DISCONNECT_SECONDS = 5.0, 2.0


class Shutdown:
    """The cancels, stops and disconnections that end one use of a rig, and what went wrong.

    Args:
        devices: Those whose `connect` has been called, by role. It may still grow.
        threaded: Whether each call gets a thread and a deadline, as real devices need.
    """

    def __init__(self, devices: Mapping[str, Device], threaded: bool) -> None:
        self._devices, self._threaded = devices, threaded
        self._cancels: list[Call] = []
        self._stops: dict[str, Call] = {}
        self._disconnections: dict[str, Call] = {}
        self._due: set[str] = set()

    def cancel(self, commands: Iterable[Command]) -> None:
        """Cancel commands side by side, and give the quick ones time to return."""
        self._cancels += [Call(command.cancel, STOP_SECONDS) for command in commands]
        wait_for(lambda: all(call.returned for call in self._cancels), CANCEL_HEAD_START)

    def stop(self) -> None:
        """Stop every device. One that is still stopping is stopped again by a later `advance`."""
        self._due = set(self._devices)
        self.advance()

    def advance(self) -> bool:
        """Begin the stops that are due. Returns whether all have returned or run out of time."""
        for role, device in reversed(list(self._devices.items())):
            if role in self._due and (role not in self._stops or self._stops[role].returned):
                self._due.remove(role)
                self._stops[role] = Call(device.stop, STOP_SECONDS if self._threaded else None)
                if isinstance(interrupt := self._stops[role].error, KeyboardInterrupt):
                    self._due.add(role)  # Ctrl-C must not cut short the stop itself.
                    self.advance()
                    raise interrupt
        return all(call.settled for call in [*self._cancels, *self._stops.values()])

    def disconnect(self) -> None:
        """Close each link in turn, since two devices may share one."""
        seconds = DISCONNECT_SECONDS if self._threaded else None
        for role, device in reversed(list(self._devices.items())):
            self._disconnections[role] = Call(device.disconnect, seconds).wait()

    @property
    def only_links_failed(self) -> bool:
        """Whether every call has returned, and none failed except for a lost link."""
        calls = [*self._cancels, *self._stops.values(), *self._disconnections.values()]
        return all(call.returned and isinstance(call.error, LinkError | None) for call in calls)

    def problems(self) -> list[str]:
        """A line for each device that may still be moving, or whose link is still open."""
        unstopped = {
            role: f"it hung when its command was cancelled ({call.problem})"
            for call in self._cancels
            if not call.returned
            for role in roles_inside(call.thread, self._devices)
        }
        unstopped |= {role: call.problem for role, call in self._stops.items() if call.problem}
        return [may_be_moving(role, why) for role, why in unstopped.items()] + [
            f"the {role} did not disconnect: {call.problem}"
            for role, call in self._disconnections.items()
            if call.problem and role not in unstopped
        ]

    def report(self, ending: BaseException | None) -> None:
        """Raise the problems as a DeviceError, or add them to the error that ended the run."""
        problems = self.problems()
        if isinstance(ending, TrialtreeError):  # They must not hide why the run ended.
            for problem in problems:
                ending.add_note(problem)
        elif problems:
            calls = [*self._stops.values(), *self._disconnections.values()]
            cause = next((call.error for call in calls if call.error), None)
            raise DeviceError("\n".join(problems)) from cause


def may_be_moving(role: str, why: str) -> str:
    """The warning for a device that could not be stopped."""
    return f"the {role} did not stop, and may still be moving: {why}"
