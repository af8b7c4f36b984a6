"""What real cameras share: a thread that never stops reading, and times that can be trusted.

A driver queues frames, so one that arrives now may be old. Where the camera stamps its frames, the
least delay seen lately ties its clock to ours. Where it does not, a frame is dropped if it comes
in a hurry, or soon after a stall.
"""

import math
from abc import abstractmethod
from collections import deque
from functools import partial
from threading import Event, Thread
from typing import Annotated

import numpy as np
from pydantic import Field

from trialtree.core.clock import Clock
from trialtree.core.config import Config
from trialtree.core.errors import DeviceError
from trialtree.core.frame import Frame, Image
from trialtree.drivers.camera import Camera

WARM_UP_FRAMES = 12
"""More than any queue holds, so the frames after these are not from a queue."""
DELAYS_KEPT = 2000
HURRIED_PERIODS, STALL_PERIODS = 0.2, 2.5
OPENING_SECONDS = 5.0


class StreamSettings(Config):
    fps: Annotated[float, Field(ge=1, le=1000)] = 30
    latency: Annotated[float, Field(ge=0, le=1)] = 0.03
    """From exposure until a fresh frame arrives. Unconfirmed: measure it for your camera."""
    memory_seconds: Annotated[float, Field(ge=0.1, le=60)] = 4.0
    timeout: Annotated[float, Field(gt=0, le=60)] = 2.0
    """After this long without a fresh frame, the camera has failed."""


class StreamingCamera(Camera):
    settings: StreamSettings

    def __init__(self, settings: StreamSettings, clock: Clock) -> None:
        super().__init__(settings, clock)
        self._frames: deque[Frame] = deque(maxlen=round(settings.memory_seconds * settings.fps) + 1)
        self._closing = Event()
        self._thread: Thread | None = None
        self._failure: Exception | None = None

    @abstractmethod
    def _open(self) -> None: ...

    @abstractmethod
    def _grab(self) -> tuple[float | None, Image] | None:
        """Wait for a frame. Gives its stamp, in seconds on any clock, and its pixels."""

    @abstractmethod
    def _close(self) -> None: ...

    def connect(self) -> None:
        self._frames.clear()
        self._closing.clear()
        self._failure = None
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
            raise DeviceError("it sends no fresh frames. Check its cable, and that fps is right")

    def frames(self, since: float) -> list[Frame]:
        return [frame for frame in self._frames.copy() if frame.time >= since]

    def disconnect(self) -> None:
        self._closing.set()
        if self._thread:
            self._thread.join(self.settings.timeout)  # The thread closes it, if it ever wakes.
        else:
            self._close()
        self._thread = None

    def _read(self) -> None:
        delays: deque[float] = deque(maxlen=DELAYS_KEPT)
        count, last_stamp, arrived = 0, -math.inf, self.clock.now()
        try:
            while not self._closing.is_set():
                if (grabbed := self._grab()) is None or grabbed[0] == last_stamp:
                    continue
                (stamp, image), before, arrived = grabbed, arrived, self.clock.now()
                periods, count, time = (arrived - before) * self.settings.fps, count + 1, arrived
                if stamp is None:
                    count *= periods < STALL_PERIODS
                else:
                    if stamp < last_stamp:  # Its clock was set back.
                        delays.clear()
                        count = 0
                    delays.append(arrived - stamp)
                    time, last_stamp = stamp + min(delays), stamp
                time -= self.settings.latency
                queued = stamp is None and periods < HURRIED_PERIODS
                in_order = not self._frames or time > self._frames[-1].time
                if count > WARM_UP_FRAMES and in_order and not queued:
                    self._fresh_at = arrived
                    self._frames.append(Frame(time, partial(np.asarray, image)))
        except Exception as error:
            self._failure = error
        finally:
            self._close()
