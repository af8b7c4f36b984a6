"""The film of a scene, from the past that its simulation keeps for its cameras."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from trialtree.core.film import (
    POSE_COLUMNS,
    Body,
    Colour,
    Film,
    Joint,
    Model,
    Shape,
    Signals,
    slides,
)
from trialtree.core.geometry import transform
from trialtree.core.spaces import Array
from trialtree.drivers.robots.figure import LINK_COLOURS
from trialtree.sims.scene.assembly import COLOUR, Assembly
from trialtree.sims.scene.figure import Figure
from trialtree.sims.scene.objects import SceneObject
from trialtree.sims.scene.renderer import Piece
from trialtree.sims.scene.simulation import Simulation

PERIOD = 0.025
"""Seconds between two samples, unless that would make more than MAX_SAMPLES."""
MAX_SAMPLES = 4000
HOLE_COLOUR = (0.1, 0.1, 0.1)
_MODELS: WeakKeyDictionary[object, list[Model]] = WeakKeyDictionary()
"""By the assembly or the layout that they show, which lasts for many trials."""


def scene_film(
    simulation: Simulation, began: float, colours: Mapping[str, Sequence[Colour]] | None = None
) -> Film:
    """Return the film of a simulation so far.

    Args:
        simulation: One trial's.
        began: The time of its first tick on the rig's clock.
        colours: For the objects with these names, a colour for each link in place of their own.
    """
    last, layout = simulation.tick, simulation.layout
    stride = max(round(PERIOD / simulation.period), last // MAX_SAMPLES + 1)
    ticks = np.append(np.arange(0, last, stride), last)
    times = began + simulation.period * ticks
    if layout not in _MODELS or layout.settings.clutter:  # Clutter has new shapes in each trial.
        bodies = [Body("bench", _shapes([layout.bench]), scenery=True)]
        for name, thing in simulation.objects.items():
            bodies += _recoloured(_object_bodies(thing), (colours or {}).get(name, ()))
        _MODELS[layout] = [Model("the bench", bodies)]
    models, signals = list(_MODELS[layout]), []
    for role, robot in simulation.robots.items():
        if robot.assembly not in _MODELS:
            _MODELS[robot.assembly] = [_arm_model(role, robot.assembly)]
        models += _MODELS[robot.assembly]
        signals.append(Signals(role, list(robot.assembly.figure.joints), times, robot.past(ticks)))
    for thing in simulation.objects.values():
        signals += _object_signals(thing, ticks, times)
    return Film(models, signals)


def _object_signals(thing: SceneObject, ticks: np.ndarray, times: Array) -> list[Signals]:
    kept, states = thing.track.changes(ticks)
    values = np.array([[*position, *turn, *joints] for position, turn, joints in states])
    turns = values[:, 3:7]
    # A quaternion and its negative are the same rotation, but not when they are interpolated.
    turns[1:] *= np.cumprod(np.where(np.vecdot(turns[1:], turns[:-1]) < 0, -1, 1))[:, None]
    name, times = thing.name, times[kept]
    joints = [f"{joint} joint" for joint in thing.figure.joints] if thing.figure else []
    signals = [
        Signals(name, POSE_COLUMNS[:3], times, values[:, :3], plotted=thing.free),
        Signals(name, POSE_COLUMNS[3:], times, turns, plotted=False),
        Signals(name, ["scale"], times[:1], [[thing.scale]], plotted=False),
    ]
    return [*signals, Signals(name, joints, times, values[:, 7:])] if joints else signals


def _object_bodies(thing: SceneObject) -> list[Body]:
    """Its centre of mass, and then its links at their size in the rig file."""
    name, unscaled = thing.name, np.diag([1 / thing.scale] * 3 + [1])
    joints = [*slides(name), Joint("rotate", name), Joint("resize", f"{name}/scale")]
    centre = Body(f"{name}/centre", joints=joints, trail=thing.free)
    origin = np.linalg.inv(thing.inertial).astype(float)
    origin[:3, 3] /= thing.scale
    if thing.figure:
        base, *links = _links(name, thing.figure, "{} joint")
        return [centre, replace(base, parent=centre.name, origin=origin), *links]
    shapes = _shapes(piece.moved(unscaled) for piece in thing.shapes())
    if thing.is_hole:  # Only its mouth is seen.
        shapes = [Shape.rod((0, 0, 0), (0, 0, 5e-4), thing.settings.radius or 0, HOLE_COLOUR)]
    return [centre, Body(name, shapes, parent=centre.name, origin=origin)]


def _arm_model(role: str, assembly: Assembly) -> Model:
    bodies = _links(role, assembly.figure, "{}")
    for n, body in enumerate(bodies):
        shade = LINK_COLOURS[n % 2]
        shapes = [replace(s, colour=shade) if s.colour == COLOUR else s for s in body.shapes]
        bodies[n] = replace(body, shapes=shapes, trail=n - 1 == assembly.tool_link)
    return Model(role, bodies)


def _links(group: str, figure: Figure, column: str) -> list[Body]:
    """A body for the base, and then one for each link."""
    zeros = [0.0] * len(figure.joints)
    figure.pose(zeros)
    frames = [*map(figure.frame, range(len(figure.infos))), transform()]
    pieces = figure.link_pieces(zeros)
    joints = {}
    for n, (name, joint) in enumerate(figure.joints.items()):
        # The axis is measured, since PyBullet gives it in a frame of its own.
        figure.pose([*zeros[:n], 1.0, *zeros[n + 1 :]])
        moved = np.linalg.inv(frames[joint.index]) @ figure.frame(joint.index)
        axis = moved[:3, 3] if joint.slides else (moved - moved.T)[(2, 0, 1), (1, 2, 0)]
        joints[joint.index] = Joint(
            "slide" if joint.slides else "turn",
            f"{group}/{column.format(name)}",
            (axis / np.linalg.norm(axis)).round(6).tolist(),
        )
    bodies = [Body(f"{group}/-1", _shapes(pieces.get(-1, ())))]
    for link in range(len(figure.infos)):
        parent, inverse = [-1, *figure.chains[link]][-2], np.linalg.inv(frames[link])
        shapes = _shapes(piece.moved(inverse) for piece in pieces.get(link, ()))
        own = [joints[link]] if link in joints else []
        origin = np.linalg.inv(frames[parent]) @ frames[link]
        bodies.append(Body(f"{group}/{link}", shapes, own, f"{group}/{parent}", origin))
    return bodies


def _recoloured(bodies: list[Body], colours: Sequence[Colour]) -> list[Body]:
    centre, *links = bodies
    for n, colour in enumerate(colours[: len(links)]):
        links[n] = replace(links[n], shapes=[replace(s, colour=colour) for s in links[n].shapes])
    return [centre, *links]


def _shapes(pieces: Iterable[Piece]) -> list[Shape]:
    return [Shape(piece.points, piece.colour) for piece in pieces]
