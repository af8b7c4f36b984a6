"""The unit motions that a desk's things call for. They are the planner's actions."""

from dataclasses import dataclass
from enum import Enum, auto

from trialtree.perception.desk.things import Storage, Thing

SPARE_MOTIONS = 2
"""How many motions a desk may take beyond the minimum."""


class Verb(Enum):
    """What a unit motion does to its thing."""

    OPEN = auto()
    """Pull a drawer out."""
    CLOSE = auto()
    """Push a drawer or a hinged lid shut."""
    COVER = auto()
    """Put its loose lid on it."""
    PLACE = auto()
    """Carry it to where the goal shows it on the mat."""
    STOW = auto()
    """Carry it into a container or a drawer."""


@dataclass(frozen=True)
class UnitMotion:
    """One whole manipulation, such as closing a drawer. Its number is its index in the desk's."""

    name: str
    """As reports and messages show it, such as "pen in tray"."""
    verb: Verb
    thing: Thing
    into: Storage | None = None
    """Where `Verb.STOW` puts the thing."""
