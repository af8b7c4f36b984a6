"""The NAO V6 and its two cameras, through qi."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from trialtree.core.clock import Clock
from trialtree.core.config import Config
from trialtree.core.errors import DeviceError, LimitError, import_extra
from trialtree.core.frame import Image
from trialtree.drivers.command import Command
from trialtree.drivers.humanoid import Humanoid, HumanoidSettings, drop_at, leg_pitches
from trialtree.drivers.polled import PolledDevice, Work
from trialtree.drivers.streaming import StreamingCamera, StreamSettings

LEGS = [f"{side}{joint}Pitch" for side in "LR" for joint in ("Hip", "Knee", "Ankle")]
ARM_JOINTS = ("ShoulderPitch", "ShoulderRoll", "ElbowYaw", "ElbowRoll", "WristYaw")
ARMS = [f"{side}{joint}" for side in "LR" for joint in ARM_JOINTS]
CALL_SECONDS, WAKING_SECONDS = 3.0, 30.0
CAMERAS = {"top": 0, "bottom": 1}
RESOLUTIONS = {160: 0, 320: 1, 640: 2, 1280: 3}
BGR = 13


class Address(Config):
    address: Annotated[str, Field(pattern=r"^tcp://.+:\d+$")]
    """Such as tcp://nao.local:9559. No default, so that no other robot is moved by mistake."""


class NaoSettings(HumanoidSettings, Address):
    left_arm_deg: tuple[float, float, float, float, float] = (45, 5, -90, -45, -90)
    """The holding pose, which the right arm mirrors. Unconfirmed: fit it to your table."""


class NaoCameraSettings(StreamSettings, Address):
    camera: Literal["top", "bottom"]
    width: Literal[160, 320, 640, 1280] = 640
    fps: Annotated[int, Field(ge=1, le=30)] = 15
    """Unconfirmed for the V6. At a width of 1280, a network carries about 5."""


class Session:
    """Calls to one robot, none of which can hang."""

    def __init__(self, address: str) -> None:
        self._qi, self._address = import_extra("qi", "nao"), address
        self._session: Any = None
        self._services: dict[str, Any] = {}

    def open(self) -> None:
        self._session = self._qi.Session()
        with self.errors(". Is the robot on, and is that its address?"):
            self._session.connect(self._address, _async=True).value(_ms(CALL_SECONDS))

    def close(self) -> None:
        if self._session is not None:
            self._session.close()
        self._session, self._services = None, {}

    def check(self) -> None:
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
        future = self.start(method, *arguments)
        with self.errors(f" (in {method})"):
            return future.value(_ms(seconds))

    @contextmanager
    def errors(self, advice: str = "") -> Iterator[None]:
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
        self._awake = False

    @property
    def drop(self) -> float:
        [knee] = self._session.call("ALMotion.getAngles", ["LKneePitch"], True)
        return drop_at(knee)

    @property
    def moving(self) -> bool:
        return self._motion.pending

    def connect(self) -> None:
        self._session.open()
        # From the robot, because the published limits are those of an older model.
        call = self._session.call
        self._limits = {joint: call("ALMotion.getLimits", joint)[0][:2] for joint in LEGS + ARMS}

    def prepare(self) -> Iterator[str]:
        yield "It will stop its own movements and stand up. Give it room, and be ready to catch it."
        call = self._session.call
        if call("ALAutonomousLife.getState") != "disabled":
            call("ALAutonomousLife.setState", "disabled", seconds=WAKING_SECONDS)
        self._awake = True
        call("ALMotion.wakeUp", seconds=WAKING_SECONDS)
        call("ALMotion.setBreathEnabled", "Body", False)
        call("ALMotion.setIdlePostureEnabled", "Body", False)

    def stop(self) -> None:
        """It stays stiff where it is. Resting would make it sit down, table and all."""
        self._motion.cancel()
        while self._motion.pending:
            self.poll()
            self.clock.pause()
        if self._awake:  # Ctrl-C can come between starting a motion and noting it.
            self._session.call("ALMotion.killTasksUsingResources", LEGS + ARMS)

    def disconnect(self) -> None:
        self._awake = False
        self._session.close()

    def _check(self) -> None:
        self._session.check()

    def _crouch(self, drop: float) -> Command:
        return self._move(dict(zip(LEGS, leg_pitches(float(drop)) * 2, strict=True)))

    def _hold(self) -> Command:
        pitch, *rest = map(math.radians, self.settings.left_arm_deg)
        angles = [pitch, *rest, pitch, *(-angle for angle in rest)]
        return self._move(dict(zip(ARMS, angles, strict=True)))

    def _move(self, pose: Mapping[str, float]) -> Command:
        for joint, angle in pose.items():
            low, high = self._limits[joint]
            if not low <= angle <= high:
                raise LimitError(
                    f"{joint} would reach {angle:.3f}, outside {low:.3f} to {high:.3f}"
                )
        self._check()
        seconds = self.settings.move_seconds
        arguments = list(pose), list(pose.values()), [seconds] * len(pose), True
        future = self._session.start("ALMotion.angleInterpolation", *arguments)

        def halt() -> None:
            self._motion = self._begin(self._kill(future, list(pose)))

        self._motion = self._begin(self._await(future, seconds + CALL_SECONDS), on_cancel=halt)
        return self._motion

    def _await(self, future: Any, seconds: float) -> Work:
        yield from self._until(future.isFinished, seconds, "the robot's motion did not end")
        with self._session.errors():
            future.value()

    def _kill(self, future: Any, joints: list[str]) -> Work:
        """Cancelling the future would not stop it. And one kill may overtake the motion itself."""
        deadline = self.clock.now() + CALL_SECONDS
        while not future.isFinished():
            if self.clock.now() > deadline:
                raise DeviceError("the robot's motion did not end")
            kill = self._session.start("ALMotion.killTasksUsingResources", joints)
            yield from self._await(kill, CALL_SECONDS)
            yield from self._sleep(0.02)


class NaoCamera(StreamingCamera):
    """The top or the bottom camera of a NAO V6, through qi (the extra `nao`)."""

    Settings = NaoCameraSettings
    settings: NaoCameraSettings

    def __init__(self, settings: NaoCameraSettings, clock: Clock) -> None:
        super().__init__(settings, clock)
        self._session = Session(settings.address)
        self._handle = ""

    def _open(self) -> None:
        settings = self.settings
        self._session.open()
        kind = CAMERAS[settings.camera], RESOLUTIONS[settings.width], BGR, settings.fps
        self._handle = self._session.call("ALVideoDevice.subscribeCamera", "trialtree", *kind)
        if not self._handle:
            raise DeviceError(
                f"{settings.address}: it refused the camera. Restart NAOqi to free it"
            )

    def _grab(self) -> tuple[float | None, Image] | None:
        self._closing.wait(0.5 / self.settings.fps)
        if (picture := self._session.call("ALVideoDevice.getImageRemote", self._handle)) is None:
            return None
        width, height, layers, _, seconds, microseconds, pixels = picture[:7]
        if len(pixels) != width * height * 3 or layers != 3:
            raise DeviceError(f"{self.settings.address}: a picture came garbled or cut short")
        return seconds + microseconds / 1e6, np.frombuffer(pixels, np.uint8).reshape(height, -1, 3)

    def _close(self) -> None:
        if self._handle:  # A name can be subscribed only six times.
            with suppress(DeviceError):
                self._session.call("ALVideoDevice.unsubscribe", self._handle)
        self._handle = ""
        self._session.close()


def _ms(seconds: float) -> int:
    return round(1000 * seconds)
