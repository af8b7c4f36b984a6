"""An animation of one ride, from above and from behind.

Points are complex numbers, x + iy, so that a rotation is a product. A moving point is an array
with a value for each frame.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from xml.etree.ElementTree import Element, tostring

import numpy as np
from numpy.typing import NDArray

from trialtree.core.spaces import Array

PANEL = 360
"""The side of each of the two square panels, in pixels."""
MAX_FRAMES = 200
LAST_FRAME_SECONDS = 1
MAP_MARGIN = 5  # m
Points = NDArray[np.complexfloating]
DARK, LIGHT_BLUE, RED, GREY = "#1f2937", "#93c5fd", "#dc2626", "#d1d5db"


@dataclass(frozen=True, eq=False)
class Track:
    """One lane's recorded ride. Its readings have shape (steps,), and the units of `Readings`."""

    period: float
    """The duration of a step, in seconds."""
    route: Array
    """The waypoints, of shape (waypoints, 2), in metres."""
    x: Array
    y: Array
    heading: Array
    lean: Array
    steer: Array
    speed: Array


def animate_ride(track: Track) -> bytes:
    """A looping SVG that plays in real time, and pauses on the last step."""
    stride = math.ceil(len(track.x) / MAX_FRAMES)
    steps = np.arange(len(track.x) - 1, -1, -stride)[::-1]
    frame_seconds = track.period * stride
    steps = np.append(steps, [steps[-1]] * math.ceil(LAST_FRAME_SECONDS / frame_seconds))
    svg = Element(
        "svg",
        {"stroke-linecap": "round", "stroke-linejoin": "round"},
        xmlns="http://www.w3.org/2000/svg",
        width=str(2 * PANEL),
        viewBox=f"0 {-PANEL} {2 * PANEL} {PANEL}",
        fill="none",
    )
    svg.extend([*_from_above(track, steps), *_from_behind(track.lean[steps], track.steer[steps])])
    for animation in svg.iter("animate"):
        animation.attrib.update(
            {"dur": f"{frame_seconds * (len(steps) - 1):.3f}s", "repeatCount": "indefinite"}
        )
    return tostring(svg)


def _from_above(track: Track, steps: NDArray[np.intp]) -> Iterator[Element]:
    path = track.x + 1j * track.y
    route = track.route @ (1, 1j)
    points = np.append(path, route)
    low = complex(points.real.min(), points.imag.min())
    high = complex(points.real.max(), points.imag.max())
    metre = PANEL / (max((high - low).real, (high - low).imag) + MAP_MARGIN)  # In pixels.
    path, route = ((p - (low + high) / 2) * metre + PANEL * (0.5 + 0.5j) for p in (path, route))

    for waypoint in route:
        place = {"cx": f"{waypoint.real:.1f}", "cy": f"{-waypoint.imag:.1f}", "r": f"{metre:.1f}"}
        yield Element("circle", place | _stroke(RED, width=2))
    # The trail is one dash, which grows with the distance ridden.
    ridden = np.abs(np.diff(path, prepend=path[0])).cumsum()
    dashes = [f"{length:.1f} {ridden[-1] + 1:.1f}" for length in ridden[steps]]
    yield _animated(_line(path, LIGHT_BLUE, width=2), "stroke-dasharray", dashes)
    forward = metre * 1j * np.exp(1j * track.heading[steps])
    front_hub = path[steps] + 1.1 * forward
    front_radius = 0.35 * forward * np.exp(1j * track.steer[steps])
    yield _moving_line(path[steps] - 0.35 * forward, front_hub, DARK, width=3)
    yield _moving_line(front_hub - front_radius, front_hub + front_radius, RED, width=3)


def _from_behind(lean: Array, steer: Array) -> Iterator[Element]:
    contact = np.full(len(lean), PANEL * (1.5 + 0.12j))
    metre = 0.4 * PANEL
    up = metre * 1j * np.exp(1j * lean)  # A positive lean goes with a left turn, so to the left.
    ground = contact[0] + PANEL * np.array([-0.35, 0.35])
    yield _line(ground, GREY, width=2)
    yield _moving_line(contact, contact + 0.68 * up, DARK, width=7)  # The wheel.
    yield _moving_line(contact, contact + 1.6 * up, DARK, width=2)  # The rider.
    stem = contact + 1.05 * up
    half_handlebar = 0.3j * up * np.cos(steer)
    yield _moving_line(stem - half_handlebar, stem + half_handlebar, RED, width=4)
    head = contact + 1.7 * up
    yield _moving_line(head, head, DARK, width=round(0.22 * metre))  # Its round caps make a disc.


def _moving_line(start: Points, end: Points, colour: str, width: int) -> Element:
    frames = np.column_stack([start, end])
    return _animated(_line(frames[-1], colour, width), "points", map(_points, frames))


def _line(points: Points, colour: str, width: int) -> Element:
    return Element("polyline", _stroke(colour, width), points=_points(points))


def _animated(shape: Element, attribute: str, frames: Iterable[str]) -> Element:
    shape.append(Element("animate", attributeName=attribute, values=";".join(frames)))
    return shape


def _stroke(colour: str, width: int) -> dict[str, str]:
    return {"stroke": colour, "stroke-width": str(width)}


def _points(points: Points) -> str:
    """SVG's coordinates, whose y points down, of points whose y points up."""
    return " ".join(f"{point.real:.1f},{-point.imag:.1f}" for point in points.tolist())
