"""What a task asks of the person at the rig: calibration procedures and guided captures."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

from trialtree.core.config import Config
from trialtree.core.frame import Image
from trialtree.drivers.camera import FRAME_POLL_SECONDS, Camera, wait_for_picture
from trialtree.drivers.device import Device
from trialtree.drivers.operator import Operator, OperatorRequest
from trialtree.drivers.rig import Rig

RigValues = Mapping[str, Any]
"""New values for a rig file, by dotted key, such as {"calibration.height": 0.74}."""


def photograph(rig: Rig, role: str = "camera") -> Image:
    """`Skill.photograph` outside a tree: block until the camera has a new picture."""
    # Some time must pass, or two calls to a simulated camera would get the same frame.
    waits = wait_for_picture(rig.device(role, Camera), rig.clock, FRAME_POLL_SECONDS)
    try:
        while True:
            rig.finish(next(waits))
    except StopIteration as finished:
        return cast(Image, finished.value)


@dataclass(frozen=True)
class Workbench:
    """A connected rig and the person at it, as a `Procedure` or a `Capture` is given them.

    No tree runs here, so wait for a device's command with `rig.finish(command)`.
    """

    rig: Rig
    """Only the devices that were asked for."""
    operator: Operator
    size: float = 0.0
    """The length in metres that the person measured with a ruler: `--size`, or its default."""
    keep: Path | None = None
    """The folder, from `--keep`, in which to store pictures. None means that none may be stored."""
    simulated: frozenset[str] = frozenset()
    """The roles whose devices are simulated."""

    def confirm(self, request: str) -> None:
        """Ask the person to do something, and wait until it is done."""
        self.rig.finish(self.operator.confirm(request))

    def ask_for(self, request: OperatorRequest) -> None:
        """Like `confirm`, for a request that a simulated person acts out."""
        self.rig.finish(self.operator.ask_for(request))

    def choose(self, question: str, choices: Mapping[str, str]) -> str:
        """Offer the person a meaning for each key, the usual one first. Return the key pressed."""
        return str(self.rig.finish(self.operator.choose(question, choices)))

    def agrees(self, question: str) -> bool:
        """Ask the person a question, and return whether the answer is yes."""
        return self.choose(question, {"y": "yes", "n": "no"}) == "y"

    def photograph(self, role: str = "camera") -> Image:
        """Return a BGR picture, of shape (height, width, 3), that is taken after this call."""
        return photograph(self.rig, role)


@dataclass(frozen=True)
class NewFile:
    """A procedure's result that is a file, such as a model.

    If the person agrees, it is saved beside the rig file under a free name, and its key gets the
    path.
    """

    name: str
    """Such as "face.safetensors". A number is added to the stem."""
    save: Callable[[Path], None]

    def __str__(self) -> str:
        return f"a new {self.name}"


@dataclass(frozen=True)
class Procedure:
    """A guided measurement, which `trialtree calibrate NAME` runs.

    The command connects the devices, calls `measure`, shows the values, and writes them into the
    rig file if the person agrees. However it ends, the devices are stopped.
    """

    measure: Callable[[Workbench], RigValues]
    """Returns new values for the rig file, by dotted key. A value may be a `NewFile`."""
    roles: Mapping[str, type[Device]]
    """The devices that it uses, besides the operator. No other is connected."""
    moves: bool = field(default=True, kw_only=True)
    """Whether it commands motion. If so, the devices are prepared and the person is warned."""
    size: float = field(default=0.0, kw_only=True)
    """The default of `--size`, in metres."""
    settings: Mapping[str, Any] = field(default_factory=dict, kw_only=True)
    """Settings that hold while it runs, by dotted key, such as {"rig.arm.pace": 1}."""
    calibration: type[Config] | None = field(default=None, kw_only=True)
    """The model of `rig.calibration`, if it needs the rest of the calibration to be finished."""
    picture_size_key: str | None = field(default=None, kw_only=True)
    """For results in pixels: the key that records the picture size of the role "camera".

    Results at another size than the recorded one are refused.
    """


@dataclass(frozen=True)
class Capture:
    """A guided series of labelled pictures, which `trialtree capture --series NAME` takes.

    The devices are prepared first, since arranging a scene may move the robot. Each label's
    pictures go into a subfolder of that name.
    """

    arrange: Callable[[Workbench, str], None]
    """Sets the scene up for a label. A simulated world is reset and arranged for each picture."""
    labels: Sequence[str]
    roles: Mapping[str, type[Device]]
    """The devices that it uses, besides the operator."""
    camera: str = field(default="camera", kw_only=True)
    """The role, among `roles`, that takes the pictures."""
    stem: str = field(default="picture", kw_only=True)
    """The start of each file's name."""
    calibration: type[Config] | None = field(default=None, kw_only=True)
    """The model of `rig.calibration`, if `arrange` reads that."""
