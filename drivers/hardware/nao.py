"""The NAO V6 and its two cameras, through qi."""

import math
import time
from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager, suppress
from threading import Event
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from trialtree.core.clock import Clock
from trialtree.core.config import Config
from trialtree.core.errors import DeviceError, LimitError, import_extra
from trialtree.drivers.command import Command
from trialtree.drivers.hardware.cameras.streaming import (
    BadFrameError,
    Grab,
    StreamingCamera,
    StreamSettings,
)
from trialtree.drivers.polled import PolledDevice, RecoverableError, Work
from trialtree.drivers.tasks.humanoid import Humanoid, HumanoidSettings, drop_at, leg_pitches

LEGS = [f"{side}{joint}Pitch" for side in "LR" for joint in ("Hip", "Knee", "Ankle")]
ARM_JOINTS = ("ShoulderPitch", "ShoulderRoll", "ElbowYaw", "ElbowRoll", "WristYaw")
ARMS = [f"{side}{joint}" for side in "LR" for joint in ARM_JOINTS]
HEAD = ["HeadPitch", "HeadYaw"]
JOINTS = LEGS + ARMS + HEAD
CALL_SECONDS, WAKING_SECONDS = 3.0, 30.0
SETTLING_SECONDS = 1.0
"""How long the joints may lag behind a motion that has ended."""
WATCH_PERIOD, KILL_PERIOD = 0.2, 0.02
CAMERAS = {"top": 0, "bottom": 1}
RESOLUTIONS = {160: 0, 320: 1, 640: 2, 1280: 3}
BGR = 13


class Address(Config):
    """Where a NAO is on the network."""

    address: Annotated[str, Field(pattern=r"^tcp://.+:\d+$")]
    """Such as tcp://nao.local:9559. No default, so that no other robot is moved by mistake."""


class NaoSettings(HumanoidSettings, Address):
    """A real NAO's address, holding pose and tolerance."""

    left_arm_deg: tuple[float, float, float, float, float] = (45, 5, -90, -45, -90)
    """The holding pose, which the right arm mirrors. Unconfirmed: fit it to your table."""
    head_pitch_deg: float = -9.7
    """In the holding pose. Negative is raised, and this aims the bottom camera as simulated."""
    tolerance_deg: Annotated[float, Field(gt=0, le=30)] = 5
    """How far from its goal a joint may rest. Unconfirmed: a heavy table may need more."""


class NaoCameraSettings(StreamSettings, Address):
    """Which of a NAO's cameras to stream, and how."""

    camera: Literal["top", "bottom"]
    width: Literal[160, 320, 640, 1280] = 320
    """Pictures come uncompressed: two cameras at 640 and 15 fps need 221 Mbit/s."""
    fps: Annotated[int, Field(ge=1, le=30)] = 15
    """Unconfirmed for the V6. At a width of 1280, a network carries about 5."""


class Session:
    """A qi session with one robot, in which every call has a timeout."""

    def __init__(self, address: str) -> None:
        self._qi, self._address = import_extra("qi", "nao"), address
        self._session: Any = None
        self._services: dict[str, Any] = {}

    def open(self) -> None:
        """Connect. Raises DeviceError if the robot does not answer."""
        self._session = self._qi.Session()
        with self.errors(". Is the robot on, and is that its address?"):
            self._session.connect(self._address, _async=True).value(_ms(CALL_SECONDS))

    def close(self) -> None:
        """Disconnect. It may be called twice."""
        if self._session is not None:
            self._session.close()
        self._session, self._services = None, {}

    def check(self) -> None:
        """Raise DeviceError if the connection is gone."""
        if self._session is None or not self._session.isConnected():
            raise DeviceError(f"{self._address}: the link was lost")

    def start(self, method: str, *arguments: object) -> Any:
        """Begin "Service.method", and return its future. qi takes no numpy values."""
        service, name = method.split(".")
        with self.errors():
            if service not in self._services:
                found = self._session.service(service, _async=True)
                self._services[service] = found.value(_ms(CALL_SECONDS))
            return getattr(self._services[service], name)(*arguments, _async=True)

    def call(self, method: str, *arguments: object, seconds: float = CALL_SECONDS) -> Any:
        """Call "Service.method", block for at most `seconds`, and return its value."""
        future = self.start(method, *arguments)
        with self.errors(f" (in {method})"):
            return future.value(_ms(seconds))

    def result(self, future: Any, seconds: float = CALL_SECONDS) -> Generator[None, None, Any]:
        """For a driver's Work: yield until a call that was started ends, and return its value."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and not future.isFinished():
            yield
        if not future.isFinished():
            raise DeviceError(f"{self._address}: the robot did not answer in {seconds:g} s")
        with self.errors():
            return future.value()

    @contextmanager
    def errors(self, advice: str = "") -> Iterator[None]:
        """Turn qi's errors within the block into a DeviceError that ends with `advice`."""
        try:
            yield
        except RuntimeError as error:
            raise DeviceError(f"{self._address}: {str(error).strip()}{advice}") from None


class Nao(PolledDevice, Humanoid):
    """A NAO V6 that crouches and holds a table, through qi (the extra `nao`)."""

    Settings = NaoSettings
    settings: NaoSettings

    def __init__(self, settings: NaoSettings, clock: Clock) -> None:
        super().__init__(settings, clock)
        self._session = Session(settings.address)
        self._motion = Command.finished()
        self._watch: Work = iter(())
        self._interpolation: Any = None
        """The future of the latest motion's call."""
        self._halted = Event()
        self._awake = False

    @property
    def drop(self) -> float:
        [knee] = self._session.call("ALMotion.getAngles", ["LKneePitch"], True)
        return drop_at(knee)

    @property
    def moving(self) -> bool:
        return self._motion.pending or self._interpolating()

    def connect(self) -> None:
        self._session.open()
        # From the robot, because the published limits are those of an older model.
        call = self._session.call
        self._limits = {joint: call("ALMotion.getLimits", joint)[0][:2] for joint in JOINTS}

    def prepare(self) -> Iterator[str]:
        yield "It will stop its own movements and stand up. Give it room, and be ready to catch it."
        call = self._session.call
        if call("ALAutonomousLife.getState") != "disabled":
            call("ALAutonomousLife.setState", "disabled", seconds=WAKING_SECONDS)
        self._awake = True
        call("ALMotion.wakeUp", seconds=WAKING_SECONDS)
        call("ALMotion.setBreathEnabled", "Body", False)
        call("ALMotion.setIdlePostureEnabled", "Body", False)
        self._watch = self._watch_for_a_fall()

    def stop(self) -> None:
        """It stays stiff where it is. Resting would make it sit down, table and all."""
        self._halted.set()
        self._motion.fail("stopped")
        if not self._awake:
            return
        # Cancelling the future would not stop it. And one kill may overtake the motion itself.
        deadline = time.monotonic() + CALL_SECONDS
        while True:
            self._session.call("ALMotion.killTasksUsingResources", JOINTS)
            if not self._interpolating():
                return
            if time.monotonic() > deadline:
                raise DeviceError(f"{self.settings.address}: the robot's motion did not end")
            time.sleep(KILL_PERIOD)

    def disconnect(self) -> None:
        self._watch = iter(())
        self._awake, self._interpolation = False, None
        self._session.close()

    def _check(self) -> None:
        self._session.check()
        next(self._watch, None)

    def _crouch(self, drop: float) -> Command:
        return self._move(dict(zip(LEGS, leg_pitches(float(drop)) * 2, strict=True)))

    def _hold(self) -> Command:
        pitch, *rest = map(math.radians, self.settings.left_arm_deg)
        angles = [pitch, *rest, pitch, *(-angle for angle in rest)]
        head = [math.radians(self.settings.head_pitch_deg), 0.0]
        return self._move(dict(zip(ARMS + HEAD, angles + head, strict=True)))

    def _move(self, pose: Mapping[str, float]) -> Command:
        for joint, angle in pose.items():
            low, high = self._limits[joint]
            if not low <= angle <= high:
                raise LimitError(
                    f"{joint} would reach {angle:.3f}, outside {low:.3f} to {high:.3f}"
                )
        self._halted = halted = Event()
        self._motion = self._begin(self._reach(pose, halted), on_cancel=self.stop)
        return self._motion

    def _reach(self, pose: Mapping[str, float], halted: Event) -> Work:
        seconds = self.settings.move_seconds
        arguments = list(pose), list(pose.values()), [seconds] * len(pose), True
        self._interpolation = self._session.start("ALMotion.angleInterpolation", *arguments)
        if halted.is_set():  # Another thread's stop came while the motion was being sent.
            self.stop()
            raise RecoverableError("stopped")
        yield from self._session.result(self._interpolation, seconds + CALL_SECONDS)
        if halted.is_set():
            raise RecoverableError("stopped")
        yield from self._confirm_arrival(pose)

    def _confirm_arrival(self, pose: Mapping[str, float]) -> Work:
        """The call ends on time whether or not the joints followed."""
        deadline = self.clock.now() + SETTLING_SECONDS
        while True:
            measured = yield from self._ask("ALMotion.getAngles", list(pose), True)
            yield from self._require_awake()
            errors = np.degrees(np.abs(np.subtract(measured, list(pose.values()))))
            if errors.max() <= self.settings.tolerance_deg:
                return
            if self.clock.now() > deadline:
                raise DeviceError(
                    f"{self.settings.address}: {list(pose)[errors.argmax()]} rests "
                    f"{errors.max():.0f}° from its goal. Is it blocked, overloaded or too hot?"
                )

    def _watch_for_a_fall(self) -> Work:
        while True:
            yield from self._require_awake()
            yield from self._sleep(WATCH_PERIOD)

    def _require_awake(self) -> Work:
        if not (yield from self._ask("ALMotion.robotIsWakeUp")):
            raise DeviceError(
                f"{self.settings.address}: its motors are off, as after a fall or overheating"
            )

    def _interpolating(self) -> bool:
        return self._interpolation is not None and not self._interpolation.isFinished()

    def _ask(self, method: str, *arguments: object) -> Generator[None, None, Any]:
        return self._session.result(self._session.start(method, *arguments))


class NaoCamera(StreamingCamera):
    """The top or the bottom camera of a NAO V6, through qi (the extra `nao`)."""

    Settings = NaoCameraSettings
    settings: NaoCameraSettings

    def __init__(self, settings: NaoCameraSettings, clock: Clock) -> None:
        super().__init__(settings, clock)
        self._session = Session(settings.address)
        self._handle = ""
        self._asked_at = -math.inf

    def _open(self) -> None:
        settings = self.settings
        self._session.open()
        kind = CAMERAS[settings.camera], RESOLUTIONS[settings.width], BGR, settings.fps
        self._handle = self._session.call("ALVideoDevice.subscribeCamera", "trialtree", *kind)
        if not self._handle:
            raise DeviceError(
                f"{settings.address}: it refused the camera. Restart NAOqi to free it"
            )

    def _grab(self) -> Grab | None:
        self._closing.wait(max(self._asked_at + 0.5 / self.settings.fps - self.clock.now(), 0))
        self._session.check()
        self._asked_at = self.clock.now()
        try:
            picture = self._session.call("ALVideoDevice.getImageRemote", self._handle)
        except DeviceError as error:
            raise BadFrameError(str(error)) from None
        if not picture:
            return None
        width, height, layers, _, seconds, microseconds, pixels = picture[:7]
        if not pixels or len(pixels) != width * height * 3 or layers != 3:
            raise BadFrameError(f"{self.settings.address}: its pictures come garbled or cut short")
        image = np.frombuffer(pixels, np.uint8).reshape(height, width, 3)
        # The robot sends the picture that it had when the call came.
        return Grab(seconds + microseconds / 1e6, image, self.clock.now() - self._asked_at)

    def _close(self) -> None:
        if self._handle:  # A name can be subscribed only six times.
            with suppress(DeviceError):
                self._session.call("ALVideoDevice.unsubscribe", self._handle)
        self._handle = ""
        self._session.close()


def _ms(seconds: float) -> int:
    return round(1000 * seconds)
