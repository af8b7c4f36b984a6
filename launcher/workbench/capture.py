"""`trialtree capture`: pictures and clips through the rig's own camera."""

import secrets
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path

from trialtree.core.errors import DeviceError, InputError, unknown
from trialtree.core.files import free_path
from trialtree.core.frame import Frame, Image
from trialtree.core.images import write_picture
from trialtree.drivers.camera import Camera
from trialtree.drivers.rig import Rig
from trialtree.drivers.video_file import MAX_DECODED_BYTES, write_video
from trialtree.launcher.workbench.lookup import known_tasks, rig_drivers
from trialtree.launcher.workbench.rig import only, open_built_rig, open_workbench
from trialtree.trees.procedures import photograph

FRAME_GATHERING_SECONDS = 0.05
CAPTURE_STREAMS = 2**41
"""An offset of the trial number, so that no run draws the scenes that were captured."""


def capture(
    rig: Rig, role: str, folder: Path, number: int, every: float, seconds: float | None
) -> Generator[Path, None, None]:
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


@contextmanager
def open_camera(file: Path, task: str | None, role: str) -> Iterator[Callable[[], Image]]:
    """Connect one camera of a rig file, and give the function that takes a picture with it.

    Nothing else is connected. A simulated world shows another scene in each picture.
    """
    with open_built_rig(file, task) as built:
        rig = only(built.rig, {role: Camera})

        def take_picture() -> Image:
            if built.world:  # Not counted from 1, or each sitting would show the same scenes.
                built.begin_trial(seed=0, trial=CAPTURE_STREAMS + secrets.randbits(32))
            return photograph(rig, role)

        with rig.connected():
            yield take_picture


def capture_series(
    name: str, file: Path, task: str | None, folder: Path, number: int, every: float
) -> Generator[Path, None, None]:
    """Save a task's guided series of pictures, and yield each path. This may move the robot.

    Args:
        name: The series, among the `captures` of `task` or else of the registered tasks.
        file: The rig file.
        task: A user's task, which lends its drivers and its series.
        folder: Gets a subfolder for each label.
        number: How many pictures to take of each label.
        every: The seconds to wait before each picture.
    """
    fitting, others = known_tasks(rig_drivers(file, task), task)
    known = {key: each for t in reversed(fitting + others) for key, each in t.captures.items()}
    if name not in known:
        raise InputError(unknown("series", name, known))
    series = known[name]
    with (
        open_built_rig(file, task, calibration=series.calibration) as built,
        open_workbench(built.rig, series.roles) as bench,
    ):
        bench.rig.prepare()
        for trial, (label, taken) in enumerate(product(series.labels, range(number)), 1):
            if built.world:  # Another scene for each picture. A real person has to vary it.
                built.begin_trial(seed=0, trial=trial + CAPTURE_STREAMS)
            if built.world or taken == 0:
                series.arrange(bench, label)
            bench.rig.sleep(every)
            path = free_path(folder / label, series.stem, ".png")
            write_picture(path, bench.photograph(series.camera))
            yield path


def _film(rig: Rig, role: str, seconds: float) -> list[Frame]:
    """Gathered bit by bit, since a camera remembers only its last few seconds."""
    camera, frame_bytes = rig.device(role, Camera), photograph(rig, role).nbytes
    began = rig.clock.now()
    film: list[Frame] = []
    while rig.clock.now() < began + seconds:
        rig.sleep(FRAME_GATHERING_SECONDS)
        film += camera.frames(film[-1].time + 1e-6 if film else began)
        if len(film) * frame_bytes > MAX_DECODED_BYTES:
            raise InputError(f"a clip of {seconds:g} s would be over 1 GiB of frames")
    if not film:
        raise DeviceError(f"the {role} gave no frame in {seconds:g} s")
    return film
