"""Watching a bottle land."""

from trialtree.core.trial import TrialStatus
from trialtree.drivers.camera import Camera
from trialtree.perception.bottle_finder import BottleView
from trialtree.perception.flip import NotSeenError, measure_flip
from trialtree.skills.skill import Failure, Skill, Steps, port

MEASUREMENTS = ("landing_angle", "spin", "horizontal_speed")
CLIP_BEFORE_RELEASE = 0.2
CLIP_AFTER_TOUCHDOWN = 0.4


class WatchFlip(Skill):
    """Film the bottle until it is at rest, and measure its landing."""

    ROLES = {"camera": Camera}
    INPUT_PORTS = {
        "released_at": port(float, "when the bottle left the gripper"),
        "view": port(BottleView, "how the camera sees the table and the bottle"),
        "seconds": port(float, "how long to film after the release", default=2.0),
    }

    def run(self) -> Steps:
        camera, released_at = self.device("camera", Camera), self.get_input("released_at")
        yield self.sleep(released_at + self.get_input("seconds") - self.context.rig.clock.now())
        film = camera.frames(since=released_at - CLIP_BEFORE_RELEASE)
        flight = [frame for frame in film if frame.time >= released_at]
        try:
            flip = measure_flip(flight, self.get_input("view"))
        except NotSeenError as error:
            raise Failure(str(error), TrialStatus.UNOBSERVED) from error
        self.trial.success = flip.success
        self.trial.measurements |= {name: getattr(flip, name) for name in MEASUREMENTS}
        end = flip.touchdown + CLIP_AFTER_TOUCHDOWN
        self.context.recorder.offer_clip([frame for frame in film if frame.time < end])
