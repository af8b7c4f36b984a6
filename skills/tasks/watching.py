"""The base of the skills that wait for a throw to land."""

from numpy.typing import ArrayLike

from trialtree.core.frame import Frame
from trialtree.core.sights import Mark, Scene
from trialtree.drivers.camera import Camera
from trialtree.drivers.command import Command
from trialtree.skills.skill import Skill, port

CLIP_BEFORE_RELEASE = 0.2
"""How many seconds before the release a recorded clip begins."""


class WatchThrow(Skill):
    """A skill that waits for a thrown object to come to rest. A subclass writes `run`."""

    INPUT_PORTS = {
        "released_at": port(float, "when the gripper let go"),
        "seconds": port(float, "how long after that everything is at rest", default=2.0),
    }

    def wait_out_flight(self) -> Command:
        """Return a command that finishes `seconds` after the release."""
        end = self.get_input("released_at") + self.get_input("seconds")
        return self.sleep(end - self.context.rig.clock.now())

    def show_flight(self, frames: list[Frame], caption: str, pixels: ArrayLike = ()) -> None:
        """Show the last frame in the viewer, with the tracked pixels, (n, 2), as dots on it."""
        if frames:
            self.show(lambda: Scene("Camera", frames[-1].image(), [Mark(pixels, "dots")], caption))

    def flight_frames(self) -> list[Frame]:
        """Return the camera's frames since the release, and offer them to the recorder."""
        released_at = self.get_input("released_at")
        clip = self.device("camera", Camera).frames(since=released_at - CLIP_BEFORE_RELEASE)
        self.context.recorder.offer_clip(clip, zero=released_at)
        return [frame for frame in clip if frame.time >= released_at]
