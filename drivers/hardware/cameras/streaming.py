"""What real cameras share: a thread that never stops reading, and times that can be trusted.

A driver queues frames, so one that arrives now may be old. Where the camera stamps its frames, the
min delay seen lately ties its clock to ours. Where it does not, a frame is dropped if it comes
in a burst, or soon after a stall. A read that fails is dropped too: a camera has failed only when
it has sent nothing fresh for its `timeout`.
"""

import math
from abc import abstractmethod
from collections import deque
from functools import partial
from threading import Event, Thread
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from trialtree.core.clock import Clock
from trialtree.core.config import Config
from trialtree.core.errors import DeviceError, LinkError
from trialtree.core.frame import Frame, Image
from trialtree.drivers.camera import Camera

WARM_UP_FRAMES = 12
"""More than any queue holds, so the frames after these are not from a queue."""
DELAYS_KEPT = 2000
BURST_PERIODS = 0.2
"""An unstamped frame that follows the last within this many periods came from a queue."""
STALL_PERIODS = 2.5
"""After a gap of this many periods, unstamped frames must warm up again."""
OPENING_SECONDS = 5.0
RETRY_SECONDS = 0.005
RATE_SECONDS, MIN_RATE_FRACTION = 2.0, 0.75
"""The frame rate is measured over this long, and must be this fraction of `fps`."""


class BadFrameError(DeviceError):
    """One read failed. The next may work."""


class Grab(NamedTuple):
    """A frame as the camera gave it."""

    stamp: float | None
    """When it was taken, in seconds on any clock, if the camera says."""
    image: Image
    transfer_seconds: float = 0.0
    """How long it is known to have been on its way."""


class StreamSettings(Config):
    """A real camera's rate and timing."""

    fps: Annotated[float, Field(ge=1, le=1000)] = 30
    latency: Annotated[float, Field(ge=0, le=1)] = 0.03
    """Seconds from exposure until a fresh frame arrives. Unconfirmed: measure your camera's."""
    memory_seconds: Annotated[float, Field(ge=0.1, le=60)] = 4.0
    """How long frames are kept."""
    timeout: Annotated[float, Field(gt=0, le=60)] = 2.0
    """After this long without a fresh frame, the camera has failed."""


class StreamingCamera(Camera):
    """A real camera. A subclass writes `_open`, `_grab` and `_close`."""

    settings: StreamSettings

    def __init__(self, settings: StreamSettings, clock: Clock) -> None:
        super().__init__(settings, clock)
        self._frames: deque[Frame] = deque(maxlen=round(settings.memory_seconds * settings.fps) + 1)
        self._closing = Event()
        self._thread: Thread | None = None
        self._failure: Exception | None = None
        self._bad_frame: BadFrameError | None = None
        """The last failed read since the last frame that came."""
        self._arrivals: deque[float] = deque(maxlen=round(2 * RATE_SECONDS * settings.fps) + 2)

    @abstractmethod
    def _open(self) -> None:
        """Open the camera and start its stream. Raise DeviceError if that fails."""

    @abstractmethod
    def _grab(self) -> Grab | None:
        """Wait for a frame. None if there is none yet.

        Raises:
            BadFrameError: This read failed. Any other error ends the stream.
        """

    @abstractmethod
    def _close(self) -> None:
        """Release the camera. It is also called after `_open` has failed."""

    def connect(self) -> None:
        self._frames.clear()
        self._closing.clear()
        self._arrivals.clear()
        self._failure = self._bad_frame = None
        self._open()
        self._fresh_at = self.clock.now() + OPENING_SECONDS + WARM_UP_FRAMES / self.settings.fps
        self._thread = Thread(target=self._read, name="camera", daemon=True)
        self._thread.start()
        while not self._frames:
            self.poll()
            self.clock.pause()

    def poll(self) -> None:
        if self._failure:
            raise DeviceError(str(self._failure))
        if self.clock.now() - self._fresh_at > self.settings.timeout:
            if bad_frame := self._bad_frame:
                raise LinkError(str(bad_frame))
            raise LinkError(
                f"it sends no fresh frames, and {self._frame_rate():.1f} fps in all. "
                f"Check its cable, and that it can give {self.settings.fps:g} fps"
            )

    def self_test(self) -> str:
        """Measure the frame rate, since a camera may agree to one that it does not keep."""
        until = self.clock.now() + RATE_SECONDS
        while self.clock.now() < until:
            self.poll()
            self.clock.pause()
        if (rate := self._frame_rate()) < MIN_RATE_FRACTION * self.settings.fps:
            raise DeviceError(
                f"it sends {rate:.1f} fps, not {self.settings.fps:g}. Dim light lengthens the "
                "exposure, and a shared USB hub or a slow network holds frames up"
            )
        return f"{rate:.1f} fps"

    def frames(self, since: float) -> list[Frame]:
        return [frame for frame in self._frames.copy() if frame.time >= since]

    def disconnect(self) -> None:
        self._closing.set()
        if self._thread:
            self._thread.join(self.settings.timeout)  # The thread closes it, if it ever wakes.
        else:
            self._close()
        self._thread = None

    def _frame_rate(self) -> float:
        """The rate of the frames that came in the last RATE_SECONDS, fresh or not."""
        since = self.clock.now() - RATE_SECONDS
        times = [time for time in self._arrivals.copy() if time >= since]
        if len(times) < 2:
            return len(times) / RATE_SECONDS
        # A silence before the first frame or after the last counts too.
        span = max(times[-1] - times[0], RATE_SECONDS - 2 * float(np.median(np.diff(times))))
        return (len(times) - 1) / span

    def _next_grab(self) -> Grab | None:
        try:
            return self._grab()
        except BadFrameError as error:
            self._bad_frame = error
            self._closing.wait(RETRY_SECONDS)  # An unplugged camera fails at once.
            return None

    def _read(self) -> None:
        delays: deque[float] = deque(maxlen=DELAYS_KEPT)
        count, last_stamp, arrived = 0, -math.inf, self.clock.now()
        try:
            while not self._closing.is_set():
                if (grab := self._next_grab()) is None or grab.stamp == last_stamp:
                    continue
                stamp, before, arrived = grab.stamp, arrived, self.clock.now()
                self._arrivals.append(arrived)
                self._bad_frame = None
                periods, count = (arrived - before) * self.settings.fps, count + 1
                time = arrived - grab.transfer_seconds
                if stamp is None:
                    count = count if periods < STALL_PERIODS else 0
                else:
                    if stamp < last_stamp:  # Its clock was set back.
                        delays.clear()
                        count = 0
                    delays.append(time - stamp)
                    time, last_stamp = stamp + min(delays), stamp
                time -= self.settings.latency
                queued = stamp is None and periods < BURST_PERIODS
                in_order = not self._frames or time > self._frames[-1].time
                if count > WARM_UP_FRAMES and in_order and not queued:
                    self._fresh_at = arrived
                    self._frames.append(Frame(time, partial(np.asarray, grab.image)))
        except Exception as error:
            self._failure = error
        finally:
            self._close()
