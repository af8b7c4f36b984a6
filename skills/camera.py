"""What the skills that wait out a throw share."""

from numpy.typing import ArrayLike

from trialtree.core.frame import Frame
from trialtree.core.sights import Mark, Scene
from trialtree.drivers.camera import Camera
from trialtree.drivers.command import Command
from trialtree.skills.skill import Skill, port

CLIP_BEFORE_RELEASE = 0.2


class WatchThrow(Skill):
    INPUT_PORTS = {
        "released_at": port(float, "when the gripper let go"),
        "seconds": port(float, "how long after that everything is at rest", default=2.0),
    }

    def wait_out_flight(self) -> Command:
        end = self.get_input("released_at") + self.get_input("seconds")
        return self.sleep(end - self.context.rig.clock.now())

    def show_flight(self, frames: list[Frame], caption: str, pixels: ArrayLike = ()) -> None:
        """The last frame, with the track on it."""
        if frames:
            self.show(lambda: Scene("Camera", frames[-1].image(), [Mark(pixels, "dots")], caption))

    def flight_frames(self) -> list[Frame]:
        """The frames since the release. They go to the recorder too, even if they show nothing."""
        released_at = self.get_input("released_at")
        film = self.device("camera", Camera).frames(since=released_at - CLIP_BEFORE_RELEASE)
        self.context.recorder.offer_clip(film, zero=released_at)
        return [frame for frame in film if frame.time >= released_at]
