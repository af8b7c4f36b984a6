"""A serial port with a thread of its own, which keeps talking whatever the tree is doing."""

import errno
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Event, Lock, Thread
from typing import Generic, TypeVar

import serial

from trialtree.core.clock import POLL_PERIOD
from trialtree.core.errors import DeviceError, LinkError
from trialtree.drivers.polled import RecoverableError

Request = TypeVar("Request")
Status = TypeVar("Status")

BAUD = 115_200
"""Not a setting: opening a Due at 1200 baud would erase it."""
HEARTBEAT = 0.01
"""Seconds between two status requests while nothing else is sent."""
ADVICE = {
    errno.ENOENT: "there is no such port. Is it plugged in? `trialtree doctor` lists the ports",
    errno.EACCES: "no permission. On Linux, join the group dialout and log in again",
    errno.EBUSY: "the port is busy. Close the other program that has it",
    errno.EAGAIN: "the port is busy. Close the other program that has it",
}


class SerialLink(ABC, Generic[Request, Status]):
    """A serial port with a thread that sends requests in order, and polls between them.

    A subclass writes `_greet` and `_exchange`, using pyserial's port in `self._serial`. Any thread
    may send. The polling is a heartbeat, by which firmware can tell that its host is alive.

    Args:
        port: The device's path, best one in /dev/serial/by-id.
    """

    status: Status
    """The device's latest answer."""

    def __init__(self, port: str) -> None:
        self.port = port
        self._failure: DeviceError | None = LinkError("it is not connected")
        self._requests: SimpleQueue[tuple[Request | None, Event | None, Future[Status]]]
        self._requests = SimpleQueue()
        self._closing, self._close_lock = Event(), Lock()
        self._thread: Thread | None = None

    @abstractmethod
    def _greet(self) -> Status:
        """Make the first exchange, which must not move anything, and return the status."""

    @abstractmethod
    def _exchange(self, request: Request | None) -> Status:
        """Send a request, or with None only poll, and return the status. Any retrying goes here."""

    @property
    def alive(self) -> bool:
        """Whether the link is open and has not failed."""
        return self._failure is None

    def open(self) -> None:
        """Open the port, greet the device and start the thread. Raises DeviceError if it fails."""
        try:
            self._serial = serial.Serial(self.port, BAUD, write_timeout=0.5, exclusive=True)
        except OSError as error:
            raise LinkError(f"{self.port}: {ADVICE.get(error.errno or 0, error)}") from None
        try:
            self.status = self._greet()
        except BaseException as error:
            self._serial.close()
            if isinstance(error, Exception):
                raise self._error(_cause(error)) from None
            raise
        self._failure, self._requests = None, SimpleQueue()
        self._closing.clear()
        self._thread = Thread(target=self._talk, name=self.port, daemon=True)
        self._thread.start()

    def close(self) -> None:
        """End the thread and close the port. It may be called twice."""
        with self._close_lock:  # Devices that share a link may disconnect at the same moment.
            if self._thread:
                self._closing.set()
                self._thread.join()
                self._thread, self._failure = None, LinkError("it is not connected")
                with suppress(OSError):
                    self._serial.close()

    def check(self) -> None:
        """Raise DeviceError, with the cause, unless the link is alive."""
        if self._failure:
            raise self._error(self._failure)

    def send(self, request: Request | None, unless: Event | None = None) -> Future[Status]:
        """Queue a request, and return the future of its answer.

        Args:
            request: What to send, or None to ask only for the status.
            unless: If this is set before the request's turn comes, the request is dropped. So
                nothing of a motion can follow a stop that sets it and then sends a brake.
        """
        answer: Future[Status] = Future()
        self._requests.put((request, unless, answer))
        return answer

    def ask(
        self, request: Request | None, unless: Event | None = None
    ) -> Generator[None, None, Status]:
        """For a driver's Work: `send`, yield until the answer has come, and return it."""
        answer = self.send(request, unless)
        while not answer.done():
            self.check()
            yield
        return answer.result()

    def wait_until(self, done: Callable[[], object], seconds: float, problem: str) -> None:
        """Block the calling thread until `done()`. For a driver's `stop`.

        Raises:
            DeviceError: The link failed, or `seconds` passed, which `problem` describes.
        """
        deadline = time.monotonic() + seconds
        while not done():
            self.check()
            if time.monotonic() > deadline:
                raise DeviceError(f"{self.port}: {problem}")
            time.sleep(POLL_PERIOD)

    def _talk(self) -> None:
        try:
            while not self._closing.is_set():
                try:
                    request, unless, answer = self._requests.get(timeout=HEARTBEAT)
                except Empty:
                    request, unless, answer = None, None, Future()
                if unless and unless.is_set():
                    answer.set_exception(RecoverableError("stopped"))
                    continue
                self.status = self._exchange(request)
                answer.set_result(self.status)
        except Exception as error:  # A vanished port raises several kinds, not all OSError.
            self._failure = _cause(error)

    def _error(self, cause: DeviceError) -> DeviceError:
        kind = LinkError if isinstance(cause, LinkError) else DeviceError
        return kind(f"{self.port}: {cause}")


def _cause(error: Exception) -> DeviceError:
    return error if isinstance(error, DeviceError) else LinkError(f"the link was lost ({error})")
