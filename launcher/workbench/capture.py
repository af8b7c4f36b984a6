"""`trialtree capture`: pictures and clips through the rig's own camera."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path

from trialtree.core.errors import DeviceError, InputError
from trialtree.core.files import free_path
from trialtree.core.frame import Frame
from trialtree.core.images import write_picture
from trialtree.drivers.camera import Camera
from trialtree.drivers.operator import Operator
from trialtree.drivers.rig import Rig
from trialtree.drivers.tasks.humanoid import Humanoid
from trialtree.drivers.tasks.table import Tilt
from trialtree.drivers.video_file import MAX_DECODED_BYTES, write_video
from trialtree.launcher.config.rigs import BuiltRig
from trialtree.launcher.workbench.rig import only, photograph
from trialtree.skills.tasks.table_balance import TableCalibration

GATHERING_SECONDS = 0.05
CAPTURE_STREAMS = 2**41
"""So that no run meets the rooms of a rendered folder."""


def capture(
    rig: Rig, role: str, folder: Path, number: int, every: float, seconds: float | None
) -> Iterator[Path]:
    """Save pictures, or clips of so many `seconds`, beside whatever the folder already holds."""
    rig = only(rig, {role: Camera})
    with rig.connected():
        for taken in range(number):
            if taken:
                rig.sleep(every)
            path = free_path(folder, role, ".mp4" if seconds else ".png")
            if seconds:
                film = _film(rig, role, seconds)
                write_video(path, film, zero=film[0].time)
            else:
                write_picture(path, photograph(rig, role))
            yield path


def capture_tilts(built: BuiltRig, folder: Path, number: int, every: float) -> Iterator[Path]:
    """Pictures of the table at each tilt, in a subfolder for each. This moves the robot."""
    rig = only(built.rig, {"robot": Humanoid, "table_camera": Camera, "operator": Operator})
    robot, operator = rig.device("robot", Humanoid), rig.device("operator", Operator)
    assert isinstance(rig.calibration, TableCalibration)
    with rig.connected():
        rig.prepare()
        for trial, (tilt, taken) in enumerate(product(Tilt, range(number)), 1):
            if built.world:  # Another room for each picture. A real partner has to vary it.
                built.begin_trial(seed=0, trial=trial + CAPTURE_STREAMS)
            if built.world or not taken:
                rig.finish(robot.crouch(max(Tilt) * rig.calibration.step))
                rig.finish(robot.hold())
                rig.finish(operator.confirm(tilt.request))
            rig.sleep(every)
            path = free_path(folder / tilt.name.lower(), "table", ".png")
            write_picture(path, photograph(rig, "table_camera"))
            yield path


def _film(rig: Rig, role: str, seconds: float) -> list[Frame]:
    """Gathered bit by bit, since a camera remembers only its last few seconds."""
    camera, frame_bytes = rig.device(role, Camera), photograph(rig, role).nbytes
    began = rig.clock.now()
    film: list[Frame] = []
    while rig.clock.now() < began + seconds:
        rig.sleep(GATHERING_SECONDS)
        film += camera.frames(film[-1].time + 1e-6 if film else began)
        if len(film) * frame_bytes > MAX_DECODED_BYTES:
            raise InputError(f"a clip of {seconds:g} s would be over 1 GiB of frames")
    if not film:
        raise DeviceError(f"the {role} gave no frame in {seconds:g} s")
    return film
