"""Watching a bottle land."""

from trialtree.core.trial import TrialStatus
from trialtree.drivers.camera import Camera
from trialtree.perception.blobs import NotSeenError
from trialtree.perception.bottle_finder import BottleView
from trialtree.perception.flip import measure_flip
from trialtree.skills.skill import Failure, Steps, port
from trialtree.skills.watching import Watch

MEASUREMENTS = ("landing_angle", "spin", "horizontal_speed")


class WatchFlip(Watch):
    """Film the bottle until it is at rest, and measure its landing."""

    ROLES = {"camera": Camera}
    INPUT_PORTS = Watch.INPUT_PORTS | {
        "view": port(BottleView, "how the camera sees the table and the bottle")
    }

    def run(self) -> Steps:
        yield self.flight_over()
        try:
            flip = measure_flip(self.flight(), self.get_input("view"))
        except NotSeenError as error:
            raise Failure(str(error), TrialStatus.UNOBSERVED) from error
        self.trial.success = flip.success
        self.trial.measurements |= {name: getattr(flip, name) for name in MEASUREMENTS}
