"""`trialtree capture`: pictures and clips through the rig's own camera."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path

from trialtree.core.errors import DeviceError, InputError
from trialtree.core.frame import Frame
from trialtree.core.pictures import write_picture
from trialtree.drivers.camera import Camera
from trialtree.drivers.rig import Rig
from trialtree.drivers.video_file import MAX_DECODED_BYTES, write_video
from trialtree.launcher.workbench.rig import only, photograph

GATHERING_SECONDS = 0.05


def capture(
    rig: Rig, role: str, folder: Path, number: int, every: float, seconds: float | None
) -> Iterator[Path]:
    """Save pictures, or clips of so many `seconds`, beside whatever the folder already holds."""
    rig = only(rig, {role: Camera})
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot be made: {error.strerror}") from None
    names = (folder / f"{role}-{n:04}.{'mp4' if seconds else 'png'}" for n in count(1))
    with rig.connected():
        for taken in range(number):
            if taken:
                rig.sleep(every)
            path = next(name for name in names if not name.exists())
            if seconds:
                film = _film(rig, role, seconds)
                write_video(path, film, zero=film[0].time)
            else:
                write_picture(path, photograph(rig, role))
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
