"""A rig file's [unattended] table."""

from typing import Annotated, Self

from pydantic import Field, PositiveInt, model_validator

from trialtree.core.config import Config


class UnattendedSettings(Config):
    """The declaration that a cell may run with nobody there. It takes both of its promises."""

    guarded: bool | None = None
    """Nobody can come within the robot's reach while it has power."""
    resets_itself: bool | None = None
    """The tree puts everything back between trials."""
    reconnections: Annotated[int, Field(ge=0, le=10)] = 5
    """How often in a row a lost link is reconnected before a person is called."""
    reconnect_seconds: Annotated[float, Field(ge=0, le=600)] = 1.0
    """The wait before the first reconnection. It doubles with each that fails."""
    max_lost_in_a_row: PositiveInt = 10
    """After so many lost trials in a row, a person is called."""

    @property
    def declared(self) -> bool:
        """Whether both promises are made."""
        return bool(self.guarded and self.resets_itself)

    @model_validator(mode="after")
    def _both_are_answered(self) -> Self:
        if (self.guarded is None) != (self.resets_itself is None):
            raise ValueError("needs both guarded and resets_itself, each true or false")
        return self
