"""The table balance's world: the height of each end of the table, and the partner's reactions."""

import math
from collections.abc import Callable
from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeInt

from trialtree.core.config import Config, Fraction
from trialtree.core.film import Film, Snapshots
from trialtree.core.seeding import stream
from trialtree.core.spaces import Array
from trialtree.core.trial import Verdict
from trialtree.drivers.tasks.table import Tilt
from trialtree.perception.faces.emotions import EMOTIONS, Emotion, Reaction
from trialtree.sims.table.film import table_film
from trialtree.sims.table.portrait import Person, Sitting, act_out
from trialtree.sims.table.room import HANDS_APART, Room
from trialtree.sims.world import Ranges, World

TILT_STEP = math.radians(8)
MAX_TILT_ERROR = math.radians(2.5)
"""How far the partner may miss the tilt that they were asked for."""
PROMPT_DELAYS = (0.2, 1.2)
"""The min and max time from a move to the partner's reaction, in seconds."""
LATE_DELAYS = (4, 6)
"""The same for a late reaction."""


class TableSettings(Config):
    """How much the scene varies, who the simulated partner is, and how unreliable."""

    variation: Fraction = 1.0
    """How much the table, the grip and the camera differ between trials. The room always does."""
    contrary: bool = False
    """Whether the partner is pleased by every miss, and displeased by a level table."""
    wrong: Fraction = 0.05
    """The probability that the partner shows the reaction to another outcome."""
    absent: Fraction = 0.05
    """The probability that the partner is out of sight after a move."""
    late: Fraction = 0.05
    """The probability that the face stays neutral for over 4 s after a move, before it reacts."""
    partner: NonNegativeInt | None = None
    """The seed of one person's face. Without it, each trial has a stranger."""
    frame_rate: Annotated[float, Field(ge=1, le=100)] = 15
    """Of both cameras, in frames a second."""


class TableWorld(World):
    """A table between a NAO and a partner, who holds it as asked and reacts to each move."""

    Settings = TableSettings
    settings: TableSettings
    has_partner = False
    drop: Callable[[], float] = staticmethod(lambda: 0.0)
    """Returns the depth of the robot's crouch, in metres. The robot's driver sets it."""

    def __init__(self, settings: Config, lanes: int, calibration: Config | None = None) -> None:
        super().__init__(settings, lanes, calibration)
        self.on_move: Callable[[], None] = lambda: None

    @property
    def tilt(self) -> float:
        """The table's pitch, in radians, positive where the partner's end is higher."""
        if not self._holding:
            return 0.0
        return math.atan((self._partner_height + self.drop()) / HANDS_APART)

    @property
    def steps_off(self) -> int:
        """The tilt, rounded to whole steps of 8°."""
        return round(self.tilt / TILT_STEP)

    def lacks(self) -> str | None:
        return None if self.has_partner else "partner"

    def begin_trial(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self.room = Room.draw(rng, self.settings.variation)
        self.sitting = Sitting.draw(rng)
        number = self.settings.partner
        self.person = Person.draw(rng if number is None else stream(number, 0, "partner"))
        self._holding = False
        self._robot_has_moved = False
        self._expressions: list[tuple[float, Array | None]] = []
        # As if it were left from the last trial, which must not count as feedback.
        self.show(EMOTIONS[rng.integers(len(EMOTIONS))], since=-math.inf)

    def hold(self, tilt: Tilt) -> None:
        """Have the partner move their end until the table has about this tilt."""
        angle = tilt * TILT_STEP + self.rng.uniform(-MAX_TILT_ERROR, MAX_TILT_ERROR)
        self._partner_height = HANDS_APART * math.tan(angle) - self.drop()
        self._holding = True
        self._robot_has_moved = False

    def moved(self, now: float) -> None:
        """Have the partner react to a move of the robot's that ended at the time `now`."""
        if not self._holding:
            return
        self._robot_has_moved = True
        settings, reaction = self.settings, self._intended_reaction()
        chance = self.rng.random()
        if chance < settings.wrong:
            others = [other for other in Reaction if other is not reaction]
            self._react(others[self.rng.integers(len(others))], now, PROMPT_DELAYS)
        elif chance < settings.wrong + settings.absent:
            self._expressions.append((now, None))
        elif chance < settings.wrong + settings.absent + settings.late:
            self._react(reaction, now, LATE_DELAYS)
        else:
            self._react(reaction, now, PROMPT_DELAYS)
        self.on_move()

    def show(self, emotion: Emotion, since: float) -> None:
        """Have the partner show `emotion` from the time `since` on."""
        self._expressions.append((since, act_out(emotion, self.rng)))

    def face(self, time: float) -> Array | None:
        """The partner's valence and arousal at `time`, or None if they are out of sight."""
        return next(point for since, point in reversed(self._expressions) if since <= time)

    def referee(self) -> list[Verdict]:
        success = self._robot_has_moved and self.steps_off == 0
        return [Verdict(success, {"tilt": math.degrees(self.tilt)})]

    def success_ranges(self) -> Ranges:
        half = math.degrees(TILT_STEP) / 2
        return {"tilt": (-half, half)}

    def film_snapshot(self) -> tuple[float, float]:
        return self.drop(), self.tilt

    def make_film(self, snapshots: Snapshots) -> Film:
        return table_film(snapshots)

    def _intended_reaction(self) -> Reaction:
        if self.settings.contrary:
            return Reaction.DISPLEASED if self.steps_off == 0 else Reaction.PLEASED
        if self.steps_off == 0:
            return Reaction.PLEASED
        return Reaction.UNMOVED if abs(self.steps_off) <= max(Tilt) else Reaction.DISPLEASED

    def _react(self, reaction: Reaction, now: float, delays: tuple[float, float]) -> None:
        """Show a neutral face, and after a random delay one of the reaction's emotions."""
        self.show(Emotion.NEUTRAL, now)
        emotions = [emotion for emotion in EMOTIONS if emotion.reaction is reaction]
        self.show(emotions[self.rng.integers(len(emotions))], now + self.rng.uniform(*delays))
