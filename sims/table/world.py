"""Where each end of the table is, and what the partner makes of it."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeInt

from trialtree.core.config import Config, Share
from trialtree.core.seeding import stream
from trialtree.core.spaces import Array
from trialtree.core.trial import Verdict
from trialtree.drivers.tasks.table import Tilt
from trialtree.perception.faces.emotions import EMOTIONS, Emotion, Reaction
from trialtree.sims.bullet import Bullet
from trialtree.sims.table.portrait import Person, Sitting, act_out
from trialtree.sims.table.stage import HANDS_APART, Room, Stage
from trialtree.sims.world import World

STEP, JITTER = math.radians(8), math.radians(2.5)
PROMPT_DELAYS, LATE_DELAYS = (0.2, 1.2), (4, 6)


class TableSettings(Config):
    wrong: Share = 0.05
    """The share of reactions that belong to another outcome."""
    absent: Share = 0.05
    late: Share = 0.05
    """The share that come over 4 s after the move. Until then the face is at rest."""
    partner: NonNegativeInt | None = None
    """One person's number. Without it, each trial has a stranger."""
    frame_rate: Annotated[float, Field(ge=1, le=100)] = 15


class TableWorld(World):
    """The partner keeps their end where they were asked to, and reacts to each move."""

    Settings = TableSettings
    settings: TableSettings
    has_partner = False
    drop: Callable[[], float] = staticmethod(lambda: 0.0)
    """The robot's, which its driver gives."""

    def __init__(self, settings: Config, lanes: int, calibration: Config | None = None) -> None:
        super().__init__(settings, lanes, calibration)
        self.on_move: Callable[[], None] = lambda: None

    @cached_property
    def stage(self) -> Stage:
        self.cleanup.callback((bullet := Bullet()).disconnect)
        return Stage(bullet)

    @property
    def tilt(self) -> float:
        return 0.0 if self.asked is None else math.atan((self._raised + self.drop()) / HANDS_APART)

    @property
    def steps_off(self) -> int:
        return round(self.tilt / STEP)

    def lacks(self) -> str | None:
        return None if self.has_partner else "partner"

    def begin_trial(self, rng: np.random.Generator) -> None:
        self.rng, self.room, self.sitting = rng, Room.draw(rng), Sitting.draw(rng)
        number = self.settings.partner
        self.person = Person.draw(rng if number is None else stream(number, 0, "partner"))
        self.asked: Tilt | None = None
        self._moved = False
        self._faces: list[tuple[float, Array | None]] = []
        self.show(EMOTIONS[rng.integers(len(EMOTIONS))], -math.inf)  # Left from the last trial.

    def hold(self, tilt: Tilt) -> None:
        angle = tilt * STEP + self.rng.uniform(-JITTER, JITTER)
        self.asked, self._moved = tilt, False
        self._raised = HANDS_APART * math.tan(angle) - self.drop()

    def moved(self, now: float) -> None:
        """The robot has come to rest."""
        if self.asked is None:
            return
        self._moved, settings, rng, off = True, self.settings, self.rng, abs(self.steps_off)
        reaction = Reaction.DISPLEASED if off > max(Tilt) else Reaction.UNMOVED
        reaction = reaction if off else Reaction.PLEASED
        luck, delays = rng.random(), PROMPT_DELAYS
        if luck < settings.wrong:
            reaction = [other for other in Reaction if other is not reaction][rng.integers(2)]
        elif luck < settings.wrong + settings.absent:
            self._faces.append((now, None))
            delays = math.inf, math.inf
        elif luck < settings.wrong + settings.absent + settings.late:
            delays = LATE_DELAYS
        if math.isfinite(delays[0]):
            self.show(Emotion.NEUTRAL, now)
            fitting = [emotion for emotion in EMOTIONS if emotion.reaction is reaction]
            self.show(fitting[rng.integers(len(fitting))], now + rng.uniform(*delays))
        self.on_move()

    def show(self, emotion: Emotion, since: float) -> None:
        self._faces.append((since, act_out(emotion, self.rng)))

    def face(self, time: float) -> Array | None:
        """Its valence and arousal, or None while the partner is out of sight."""
        return next(face for since, face in reversed(self._faces) if since <= time)

    def referee(self) -> list[Verdict]:
        return [Verdict(self._moved and not self.steps_off, {"tilt": math.degrees(self.tilt)})]
