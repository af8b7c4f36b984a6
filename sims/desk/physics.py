"""A desk with forces: its things as the objects of a scene."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from lxml import etree

from trialtree.core.constants import GRAVITY
from trialtree.core.film import Colour, Film
from trialtree.core.geometry import Pose
from trialtree.core.spaces import Array
from trialtree.perception.desk.primitives import Primitive
from trialtree.perception.desk.things import Drawer, Fixture, HingedLid, Loose, Part
from trialtree.sims.bullet import Bullet
from trialtree.sims.desk.layout import Layout
from trialtree.sims.scene import layout as scene_layout
from trialtree.sims.scene import shapes
from trialtree.sims.scene.film import scene_film
from trialtree.sims.scene.objects import HINGE_LEVER, SceneObject
from trialtree.sims.scene.settings import Bench, ObjectSettings, RefereeSettings, SceneSettings
from trialtree.sims.scene.simulation import Simulation
from trialtree.sims.scene.world import SceneWorld

DENSITY = 500
"""Of every part, in kg/m³. So the paper's tumbler has 0.18 kg, and its laptop's lid 0.2 kg."""
MIN_MASS = 0.01
DRAWER_FRICTION = 3.0
"""The newtons that move a drawer."""
HINGE_FRICTION = 1.5
"""A hinge's friction torque, as a multiple of that of its lid's weight when it is level."""
MAX_HINGE_ANGLE = math.radians(140)
MAX_DECAL_THICKNESS = 0.0015
"""A primitive that is thinner than this many metres, such as a keyboard, is only drawn."""
MAX_LEAN = math.radians(30)
"""A cylinder that leans further has fallen over."""
JOINT = "opening"


class DeskScene(SceneWorld):
    """The scene of one desk. Its physics is built when an arm first needs it.

    Args:
        max_force: The largest force on an arm that the referee allows, in N.
    """

    def __init__(self, max_force: float) -> None:
        super().__init__(SceneSettings(error=0, referee=RefereeSettings(max_force=max_force)), 1)
        self._furniture_studio = Bullet()
        self.cleanup.callback(self._furniture_studio.disconnect)
        self.start: Layout | None = None
        """Where the things are when the physics begins. Without it, the bench is bare."""

    def begin_trial(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self.__dict__.pop("_built", None)
        self._restart_time()

    @property
    def has_begun(self) -> bool:
        """Whether anything has been moved in this trial."""
        return "_built" in self.__dict__

    @property
    def simulation(self) -> Simulation:
        self._built.advance(self.time)
        return self._built

    def layout_now(self) -> Layout:
        """Where the things are. A loose part's height is that of its lowest point."""
        assert self.start
        layout = self.start.copy()
        for name, body in self.simulation.objects.items():
            if body.free:
                layout.poses[name] = _resting_pose(body)
            elif body.joints:
                layout.openings[layout.desk.owners[name].name] = max(body.joint(JOINT), 0)
        return layout

    def transforms(self) -> dict[str, Array]:
        """Each part's 4×4 pose, by name."""
        loose = {name: body.pose for name, body in self.simulation.objects.items() if body.free}
        return self.layout_now().transforms() | loose

    def coloured_film(self, colours: Mapping[str, Sequence[Colour]]) -> Film:
        """Return its film so far, with a colour for each link of each object."""
        return scene_film(self.simulation, self._origin, colours)

    def fallen(self) -> list[str]:
        """The names of the upright objects that have been knocked over."""
        assert self.start
        bodies = self.simulation.objects
        return [
            thing.name
            for thing in self.start.desk.of_kind(Loose)
            if thing.diameter
            and thing.body in bodies
            and bodies[thing.body].pose[2, 2] < math.cos(MAX_LEAN)
        ]

    @cached_property
    def _built(self) -> Simulation:
        if (start := self.start) is None:
            return Simulation(self._bullet, self.layout, self.assemblies, self._rng)
        # A new folder each time, since PyBullet remembers what a path held when it first read it.
        with TemporaryDirectory(dir=self._folder) as folder:
            objects = {name: _scene_object(start, name, Path(folder)) for name in start.poses}
            bench = Bench(height=start.desk.surface)
            settings = self.settings.model_copy(update={"objects": objects, "bench": bench})
            self._furniture_studio.resetSimulation()
            layout = scene_layout.Layout(settings, self._furniture_studio, Path(folder))
            return Simulation(self._bullet, layout, self.assemblies, self._rng)


def _scene_object(layout: Layout, name: str, folder: Path) -> ObjectSettings:
    """The scene's object for a part, together with any that is jointed to it."""
    thing, part, pose = layout.desk.owners[name], layout.desk.parts[name], layout.poses[name]
    fixed = isinstance(thing, Fixture) and name == thing.body
    placed = ObjectSettings(
        parts=_shapes(part),
        mass=_mass(part),
        position=(pose.x, pose.y, pose.z),
        rpy_deg=(0, 0, math.degrees(pose.yaw)),
        fixed=fixed,
    )
    if not isinstance(thing, Drawer | HingedLid):
        return placed
    path = folder / f"part{layout.desk.labels[name]}.urdf"
    path.write_bytes(_jointed_urdf(thing))
    friction = DRAWER_FRICTION
    if isinstance(thing, HingedLid):
        weight = GRAVITY * _mass(thing.parts[1])
        friction = HINGE_FRICTION * weight * thing.depth / 2 / HINGE_LEVER
    joint = {"joints": {JOINT: layout.openings[thing.name]}, "joint_friction": friction}
    return placed.model_copy(update={"parts": (), "mass": None, "urdf": path, **joint})


def _shapes(part: Part) -> tuple[shapes.Part, ...]:
    def shape(primitive: Primitive) -> shapes.Part:
        x, y, z = (2 * primitive.half_extents).tolist()
        position = primitive.centre.tolist()
        if primitive.cylinder:
            return shapes.Part(shape="cylinder", radius=x / 2, height=z, position=position)
        return shapes.Part(shape="box", size=(x, y, z), position=position)

    solid = [each for each in part.primitives if 2 * each.half_extents[2] > MAX_DECAL_THICKNESS]
    return tuple(map(shape, solid))


def _solids(part: Part) -> list[shapes.Solid]:
    return shapes.solids_of(_shapes(part), shapes.COLOURS["grey"])


def _mass(part: Part) -> float:
    return max(DENSITY * sum(solid.weight for solid in _solids(part)), MIN_MASS)


def _jointed_urdf(thing: Drawer | HingedLid) -> bytes:
    robot = etree.Element("robot", name="furniture")
    for name, part in zip(("body", "moving"), thing.parts, strict=True):
        shapes.add_link(robot, name, _solids(part), _mass(part))
    if isinstance(thing, Drawer):
        kind, axis, limit = "prismatic", "1 0 0", thing.travel
    else:
        kind, axis, limit = "revolute", "0 -1 0", MAX_HINGE_ANGLE
    joint = etree.SubElement(robot, "joint", name=JOINT, type=kind)
    etree.SubElement(joint, "parent", link="body")
    etree.SubElement(joint, "child", link="moving")
    etree.SubElement(joint, "axis", xyz=axis)
    etree.SubElement(joint, "limit", lower="0", upper=repr(limit), effort="100", velocity="1")
    shapes.add_origin(joint, thing.moving_transform(Pose(0, 0), 0))
    return bytes(etree.tostring(robot))


def _resting_pose(body: SceneObject) -> Pose:
    """Under its centre of mass, at its lowest point, facing along its own x."""
    pose = body.pose
    x, y, _ = body.centre.tolist()
    lowest = float(pose[2, 3]) - body.reach(-pose[2, :3])
    return Pose(x, y, lowest, math.atan2(pose[1, 0], pose[0, 0]))
