"""Laying out the bench and its objects for a trial."""

import math
from collections.abc import Iterator, Mapping
from itertools import combinations
from pathlib import Path
from uuid import uuid4

import numpy as np

from trialtree.core.errors import InputError, unknown
from trialtree.core.geometry import transform
from trialtree.core.seeding import stream
from trialtree.core.spaces import Array
from trialtree.sims.bullet import Bullet, pybullet
from trialtree.sims.scene.figure import Figure
from trialtree.sims.scene.object_files import urdf_of
from trialtree.sims.scene.objects import (
    BENCH,
    FIRST_HOLE,
    FIXED,
    MOVING,
    Hole,
    SceneObject,
    support_at,
)
from trialtree.sims.scene.renderer import Piece
from trialtree.sims.scene.settings import ObjectSettings, SceneSettings, Variation
from trialtree.sims.scene.shapes import Solid

BENCH_THICKNESS = 0.2
FLOOR = -0.75
MAX_DRAWS = 50
"""How often an object's pose is drawn before the scene is refused as too crowded."""
MAX_OVERLAP = 0.0015
CLUTTER_GAP = 0.01
"""Metres between a piece of clutter and anything else."""


class Layout:
    """A scene's bench and objects, with their URDFs read.

    Args:
        settings: The `[world]` table.
        studio: A server in which to keep the figures.
        folder: Where to keep the objects' files.

    Raises:
        InputError: If an object's URDF cannot be used, or lacks a joint that the settings name.
    """

    def __init__(self, settings: SceneSettings, studio: Bullet, folder: Path) -> None:
        self.settings, self._folder = settings, folder
        self._urdfs = {
            name: self._write(thing, f"object{index}.urdf")
            for index, (name, thing) in enumerate(settings.objects.items())
        }
        self._figures = {
            name: Figure(studio, self._urdfs[name], thing.colour)
            for name, thing in settings.objects.items()
            if thing.urdf
        }
        for name, thing in settings.objects.items():
            goal = settings.referee.objects.get(name)
            valid = self._figures[name].joints if thing.urdf else {}
            for joint in [*thing.joints, *thing.vary.joints, *(goal.joints if goal else ())]:
                if joint not in valid:
                    raise InputError(f"rig.world: the {name}: {unknown('joint', joint, valid)}")
            for joint, start in thing.joints.items():
                low, high = valid[joint].low, valid[joint].high
                if not low <= start <= high:
                    problem = f"{joint} cannot start at {start:g}, outside {low:g} to {high:g}"
                    raise InputError(f"rig.world: the {name}: {problem}")
        bench = settings.bench
        self._slab = Solid(
            "box",
            np.array([*bench.size, BENCH_THICKNESS]),
            transform((*bench.centre, bench.height - BENCH_THICKNESS / 2)),
            bench.colour,
        )
        self.bench = Piece.of(self._slab)

    def error_of(self, name: str, dimensions: int) -> Array:
        """Return how far something is from where the file says, (3,), along 2 or all 3 axes."""
        direction = stream(self.settings.error_seed, 0, name).normal(size=3)
        direction[dimensions:] = 0
        return np.asarray(direction * self.settings.error / np.linalg.norm(direction))

    def add_bench(self, bullet: Bullet) -> int:
        """Add the bench and the floor, and return the bench's body."""
        slabs = [
            ((12, 12, 0.5), (0, 0, self.settings.bench.height + FLOOR - 0.5), FIXED),
            (self._slab.size / 2, self._slab.pose[:3, 3], BENCH),
        ]
        for half_size, centre, group in slabs:
            shape = bullet.createCollisionShape(pybullet.GEOM_BOX, halfExtents=half_size)
            body: int = bullet.createMultiBody(0, shape, basePosition=centre)
            bullet.setCollisionFilterGroupMask(body, -1, group, MOVING)
            self._make_like_bench(bullet, body)
        return body

    def add_objects(
        self, bullet: Bullet, arms: Mapping[str, int], rng: np.random.Generator
    ) -> tuple[dict[str, SceneObject], list[Hole]]:
        """Draw this trial's objects, and add them so that nothing loose overlaps anything.

        Args:
            bullet: The physics.
            arms: The arms' bodies, by what to call them.
            rng: Draws all that varies.

        Raises:
            InputError: If an object cannot be placed clear of another.
        """
        for (first, one), (second, other) in combinations(arms.items(), 2):
            if bullet.getClosestPoints(one, other, 0):
                raise InputError(f"rig: {first} overlaps {second} at home. Change a base or a home")
        objects: dict[str, SceneObject] = {}
        holes: list[Hole] = []
        for name, settings in [*self.settings.objects.items(), *self._clutter(rng)]:
            thing = SceneObject(name, settings, self._figures.get(name), rng)
            group = FIRST_HOLE << len(holes)
            if urdf := self._urdfs.get(name):
                thing.spawn(bullet, urdf, group)
            else:  # A new name each time, since PyBullet remembers what a path first held.
                thing.spawn(bullet, urdf := self._write(settings, f"{uuid4()}.urdf"), group)
                Path(urdf).unlink()
            others = {
                f"the {other.name}": other.body
                for other in objects.values()
                if other.body is not None and not other.is_hole and (thing.free or other.free)
            }
            gap = -MAX_OVERLAP if name in self.settings.objects else CLUTTER_GAP
            for _ in range(MAX_DRAWS):
                thing.place(self._draw_pose(thing, objects, rng), 0)
                if not (in_the_way := _first_within(bullet, thing, {**arms, **others}, gap)):
                    break
            else:
                raise InputError(
                    f"rig.world: the {name} overlaps {in_the_way} at the start. Move one of them"
                )
            objects[name] = thing
            if thing.is_hole and thing.body is not None and settings.radius:
                x, y = thing.pose[:2, 3].tolist()
                holes.append(Hole(x, y, settings.radius * thing.scale, group))
                self._make_like_bench(bullet, thing.body)
        for thing in objects.values() if holes else ():
            thing.place(thing.pose, 0, holes)
        for thing in objects.values():
            pose = thing.pose
            height = pose[2, 3] - self.settings.bench.height
            sunk = thing.free and thing.reach(-pose[2, :3]) > height + MAX_OVERLAP
            if sunk and support_at(holes, *pose[:2, 3]) == BENCH:
                advice = "Give only x and y, or the height of its centre"
                raise InputError(f"rig.world: the {thing.name} overlaps the bench. {advice}")
        return objects, holes

    def _write(self, settings: ObjectSettings, name: str) -> str:
        (self._folder / name).write_bytes(urdf_of(settings))
        return str(self._folder / name)

    def _make_like_bench(self, bullet: Bullet, body: int) -> None:
        bench = self.settings.bench
        bullet.changeDynamics(
            body, -1, lateralFriction=bench.friction, restitution=bench.restitution
        )

    def _draw_pose(
        self, thing: SceneObject, earlier: Mapping[str, SceneObject], rng: np.random.Generator
    ) -> Array:
        settings, vary = thing.settings, thing.settings.vary
        *shift, turn = rng.uniform(-1, 1, 4) * (vary.x, vary.y, vary.z, vary.yaw_deg)
        position = np.add((*settings.position, 0)[:3], shift)
        pose = transform(position, np.radians(np.add(settings.rpy_deg, (0, 0, turn))))
        if settings.relative_to:
            pose = earlier[settings.relative_to].pose @ pose
        else:
            pose[:3, 3] += self.error_of(thing.name, 2)
        if thing.is_hole:
            return transform((*pose[:2, 3], self.settings.bench.height))
        if len(settings.position) == 2:
            pose[2, 3] = self.settings.bench.height + thing.reach(-pose[2, :3]) + abs(shift[2])
        return pose

    def _clutter(self, rng: np.random.Generator) -> Iterator[tuple[str, ObjectSettings]]:
        if (clutter := self.settings.clutter) is None:
            return
        low, high = np.array(clutter.region.low[:2]), np.array(clutter.region.high[:2])
        x, y = ((high - low) / 2).tolist()
        for number in range(1, clutter.count + 1):
            size = rng.uniform(min(clutter.size), max(clutter.size), 3).tolist()
            box = {"shape": "box", "size": size}
            cylinder = {"shape": "cylinder", "radius": size[0] / 2, "height": size[2]}
            settings = {
                **(box if rng.random() < 0.5 else cylinder),
                "position": ((low + high) / 2).tolist(),
                "colour": clutter.colours[rng.integers(len(clutter.colours))],
                "mass": min(max(500 * math.prod(size), 0.005), 10),
                "vary": Variation(x=x, y=y, yaw_deg=180),
            }
            yield f"clutter {number}", ObjectSettings.model_validate(settings)


def _first_within(
    bullet: Bullet, thing: SceneObject, others: Mapping[str, int], gap: float
) -> str | None:
    """Return the name of the first of the other bodies that is closer to an object than `gap`."""
    if thing.body is None or thing.is_hole:
        return None
    for name, body in others.items():
        if any(point[8] < gap for point in bullet.getClosestPoints(thing.body, body, max(gap, 0))):
            return name
    return None
