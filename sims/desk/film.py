"""The film of a desk whose unit motions take effect at once."""

import numpy as np

from trialtree.core.clock import POLL_PERIOD
from trialtree.core.film import (
    Body,
    Colour,
    Film,
    Joint,
    Model,
    Shape,
    Signals,
    Snapshots,
    X,
    slides,
)
from trialtree.core.geometry import Pose
from trialtree.perception.desk.desk_file import Desk
from trialtree.perception.desk.things import Drawer, HingedLid
from trialtree.perception.desk.view import PALETTE
from trialtree.sims.desk.layout import Layout

COLUMNS = ("x", "y", "z", "yaw", "opening")
ABSENT = (np.nan,) * len(COLUMNS)
MAT = (0.85, 0.84, 0.8)


class DeskFilm:
    """Takes snapshots of the layouts of a desk file's things, and makes films of them.

    Attributes:
        colours: Those of the masks, for each thing's parts, by the name of the first.
    """

    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self.colours: dict[str, list[Colour]] = {}
        self._things: dict[str, str] = {}
        """The name of each part that has a pose of its own, with that of its thing."""
        bodies = [
            Body("desk", [Shape.box((3, 3, 0.02), (0, 0, desk.surface - 0.01), MAT)], scenery=True)
        ]
        for name, thing in desk.owners.items():
            if isinstance(thing, Drawer | HingedLid) and name == thing.moving_part:
                signal = f"{thing.body}/opening"
                drawn = isinstance(thing, Drawer)
                joint = Joint("slide", signal, X) if drawn else Joint("turn", signal, (0, -1, 0))
                origin = thing.moving_transform(Pose(0, 0), 0)
                bodies.append(Body(name, self._shapes(name), [joint], thing.body, origin))
                self.colours[thing.body].append(self._colour(name))
            else:
                joints = [*slides(name), Joint("turn", f"{name}/yaw")]
                bodies.append(Body(name, self._shapes(name), joints))
                self._things[name], self.colours[name] = thing.name, [self._colour(name)]
        self._model = Model("desk", bodies)

    def snapshot(self, layout: Layout) -> list[float]:
        """Return the COLUMNS of each part that has a pose of its own, one after another."""
        numbers: list[float] = []
        for part, thing in self._things.items():
            pose, opening = layout.poses.get(part), layout.openings.get(thing, 0)
            numbers += (pose.x, pose.y, pose.z, pose.yaw, opening) if pose else ABSENT
        return numbers

    def film(self, snapshots: Snapshots) -> Film:
        """Return the film of snapshots that each have a row for each lane."""
        parts = np.split(snapshots.values.mT, len(self._things), axis=1)
        # A motion takes no time. Its effect is shown after its tick, as the camera sees it.
        times = np.append(snapshots.times[0], snapshots.times[1:] + POLL_PERIOD / 2)
        signals = [
            Signals(name, COLUMNS, times, values, held=True)
            for name, values in zip(self._things, parts, strict=True)
        ]
        return Film([self._model], signals)

    def _shapes(self, part: str) -> list[Shape]:
        colour = np.array(self._colour(part))
        primitives = self._desk.parts[part].primitives
        return [Shape(p.vertices, (colour * (0.6 if p.dark else 1)).tolist()) for p in primitives]

    def _colour(self, part: str) -> Colour:
        return list((PALETTE[self._desk.labels[part]] / 255).tolist())
