"""One desk from untidy to tidy, and unit motions that take effect on it at once."""

import math
from collections.abc import Iterable
from typing import Annotated

import numpy as np
from pydantic import Field

from trialtree.core.config import Config, Fraction
from trialtree.core.geometry import Pose
from trialtree.core.trial import Verdict
from trialtree.drivers.tasks.desk import Supervision
from trialtree.perception.desk.desk_file import Desk
from trialtree.perception.desk.motions import UnitMotion, Verb
from trialtree.perception.desk.things import Drawer, Loose
from trialtree.sims.desk.chores import Chores, Tolerances
from trialtree.sims.desk.sampling import sample_drawer_opening, sample_layouts

MAX_TILT = math.radians(4)
"""Of a lid that lands crooked."""
PLACEMENT_NOISE = 0.003
"""The standard deviation, in metres along x and y, of where an instant motion puts an object."""


class DeskSettings(Config):
    """The settings of the world `desk`."""

    tolerances: Tolerances = Tolerances()
    crooked_rate: Fraction = 0.3
    """The probability that a lid lands crooked."""
    crooked_spread: Fraction = 0.3
    """The standard deviation of a crooked lid's x, y and yaw, as a share of their tolerances."""
    camera_error: Annotated[float, Field(ge=0, le=0.1)] = 0.0005
    """The standard deviation of the camera's position from its calibration, in metres per axis."""


class DeskEpisode:
    """One lane's desk for one trial. It begins untidy, and can be tidied.

    Args:
        desk: The desk file.
        settings: The world's.
        rng: For the desk that is dealt, and for how its things land.
        rearranged: Whether its furniture is anywhere, and not where the file has it.

    Attributes:
        layout: Where everything is now.
        goal: Where everything belongs.
        min_motions: The fewest unit motions that could have tidied it from the start.
        motions: The unit motions so far, wasted ones included.
        collision: The harm that the arm has done, such as too much force, in words, or None.
    """

    def __init__(
        self,
        desk: Desk,
        settings: DeskSettings,
        rng: np.random.Generator,
        *,
        rearranged: bool = False,
    ) -> None:
        self._settings = settings
        self._rng = rng
        self.motions = 0
        self.collision: str | None = None
        self.min_motions = math.inf
        while not 0 < self.min_motions < math.inf:
            self.layout, self.goal = sample_layouts(desk, rng, rearranged=rearranged)
            self.min_motions = self.chores.min_motions

    @property
    def chores(self) -> Chores:
        """What is still to be done."""
        return Chores.of(self.layout, self.goal, self._settings.tolerances)

    def verdict(self) -> Verdict:
        """A success if the desk is tidy after few enough motions, with no collision."""
        tidy = self.chores.tidy
        max_motions = self.min_motions + self._settings.tolerances.spare_motions
        return Verdict(
            tidy and self.motions <= max_motions and not self.collision,
            {
                "tidy": float(tidy),
                "motions": self.motions,
                "fewest": self.min_motions,
                "collided": float(bool(self.collision)),
            },
        )

    def perform(self, motion: UnitMotion) -> None:
        """Make a motion take effect. An impossible one changes nothing, and still counts."""
        self.motions += 1
        if not self.chores.allows(motion):
            return
        layout = self.layout
        thing = layout.desk.things[motion.thing.name]
        match motion.verb, thing:
            case Verb.OPEN, Drawer():
                layout.slide(thing, sample_drawer_opening(thing, self._rng))
            case Verb.CLOSE, Drawer():
                layout.slide(thing, 0.0)
            case Verb.CLOSE, _:
                layout.openings[thing.name] = 0.0
            case Verb.COVER, _ if thing.lid:
                self.drop(thing.lid, layout.poses[thing.body])
            case Verb.PLACE, _:
                self._drop_near(thing.body, self.goal.poses[thing.body])
            case Verb.STOW, Loose() if motion.into:
                self._drop_near(thing.body, layout.slot(thing, motion.into))

    def drop(self, part: str, pose: Pose) -> None:
        """Let a loose part fall straight down from a pose. A lid may land crooked."""
        seat = self.layout.seat_below(part, pose)
        z = seat.z if seat else self.layout.desk.surface
        self.layout.move(part, pose.moved(up=z - pose.z))
        if seat and part == seat.owner.lid and self._rng.random() < self._settings.crooked_rate:
            self._knock_crooked(part)

    def _drop_near(self, part: str, pose: Pose) -> None:
        self.drop(part, pose.moved(*self._rng.normal(0, PLACEMENT_NOISE, 2).tolist()))

    def _knock_crooked(self, lid: str) -> None:
        tolerances = self._settings.tolerances
        slip = tolerances.of_lid(self.layout.desk.owners[lid])
        turn = math.radians(tolerances.container_lid_deg)
        deviations = np.multiply(self._settings.crooked_spread, [slip, slip, 0, turn])
        offset = self._rng.normal(0, deviations).tolist()
        self.layout.move(lid, self.layout.poses[lid].moved(*offset))
        self.layout.tilts[lid] = self._rng.uniform(0, MAX_TILT)


def supervise(episodes: Iterable[DeskEpisode]) -> Supervision:
    """The ground truth for training, with a row for each of these desks."""
    chores = [episode.chores for episode in episodes]
    return Supervision(
        tidy=np.array([each.tidy for each in chores]),
        unnecessary=np.array([each.unnecessary for each in chores]),
    )
