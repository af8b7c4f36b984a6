"""The skill that measures a bottle's landing."""

from trialtree.core.trial import TrialStatus
from trialtree.drivers.camera import Camera
from trialtree.perception.blobs import NotSeenError
from trialtree.perception.bottle_finder import BottleView
from trialtree.perception.flip import measure_flip
from trialtree.skills.skill import Failure, Steps, port
from trialtree.skills.tasks.watching import WatchThrow

MEASUREMENTS = ("landing_angle", "spin", "horizontal_speed")


class WatchFlip(WatchThrow):
    """Film the bottle until it is at rest, and measure its landing."""

    ROLES = {"camera": Camera}
    INPUT_PORTS = WatchThrow.INPUT_PORTS | {
        "view": port(BottleView, "how the camera sees the table and the bottle")
    }

    def run(self) -> Steps:
        yield self.wait_out_flight()
        frames = self.flight_frames()
        try:
            flip = measure_flip(frames, self.get_input("view"))
        except NotSeenError as error:
            self.show_flight(frames, str(error))
            raise Failure(str(error), TrialStatus.UNOBSERVED) from error
        ending = "stands" if flip.upright else "fell"
        caption = (
            f"it landed at {flip.landing_angle:.0f}°, turning {flip.spin:.0f}°/s, and {ending}"
        )
        self.show_flight(frames, caption, flip.pixels)
        self.trial.success = flip.success
        self.trial.measurements |= {name: getattr(flip, name) for name in MEASUREMENTS}
