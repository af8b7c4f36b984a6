"""Pose estimation: an object's known shape is moved until its silhouette fits the mask."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from trialtree.core.frame import Image
from trialtree.core.geometry import Pose
from trialtree.core.spaces import Array
from trialtree.perception.blobs import NotSeenError
from trialtree.perception.desk.desk_file import Desk, spoken
from trialtree.perception.desk.primitives import Primitive
from trialtree.perception.desk.things import Container, Drawer, Loose, Thing
from trialtree.perception.desk.view import View

MIN_IOU = 0.55
"""The intersection over union of silhouette and blob below which an object is not recognised."""
MIN_CAPPED_IOU = 0.8
"""The same, for taking an object's lid to be at the height of its rim."""
SUPERSAMPLING = 4
"""Silhouettes are drawn this many times finer than the mask."""
SUBPIXEL_BITS = 4
WINDOW_MARGIN = 16
"""The pixels around a blob that are compared too."""
INITIAL_YAWS = 12
"""How many yaws are tried, over half a turn, before the search."""
INITIAL_STEP = 0.008
"""Of the compass search, in metres."""
STEP_SIZES = 5
"""How many sizes of step it takes, each half of the last."""
YAW_PER_METRE = 20
"""The radians of a step in yaw, for each metre of a step in position."""
OPENING_STEP = 0.002
"""The resolution of the drawer's opening, in metres."""
BOX_PATCH_RADIUS = 2
"""The pixels around the box's middle that are checked for its class."""


class _Fit(NamedTuple):
    iou: float
    pose: Pose


class Locator:
    """Finds objects' poses in the robot's base frame, from a view with one lane.

    A pose is that of the middle of the object's underside. Each method raises `NotSeenError` if
    the mask does not show its object, or shows it with another shape than the desk file's.
    """

    def __init__(self, desk: Desk, view: View) -> None:
        self._desk = desk
        self._view = view
        self._shapes = {name: part.primitives for name, part in desk.parts.items()}
        [self._mask] = view.masks

    def loose(self, thing: Loose) -> Pose:
        """A loose object's pose on the desk, with or without its lid on."""
        if not (thing.lid and self._is_capped(thing.body, thing.lid)):
            return self._locate(thing.body, self._desk.surface)
        [lid] = self._shapes[thing.lid]
        raised_lid = replace(lid, centre=lid.centre + np.array([0, 0, thing.height]))
        blob = self._largest_blob(thing.body, thing.lid)
        fit = self._fit([*self._shapes[thing.body], raised_lid], blob, self._desk.surface)
        _require_recognised(fit.iou, thing.body)
        return fit.pose

    def lid(self, thing: Thing) -> Pose:
        """The pose of a thing's loose lid, on the desk or askew on the thing."""
        assert thing.lid
        if isinstance(thing, Container):
            top = thing.lid_seat(thing.pose(self._desk.surface))
            centroid = self._centroid(self._largest_blob(thing.lid), top.z)
            is_on = centroid.distance(top) < thing.depth / 2
        else:
            is_on = self._is_capped(thing.body, thing.lid)
        return self._locate(thing.lid, self._desk.surface + (thing.height if is_on else 0))

    def drawer_opening(self, drawer: Drawer) -> float:
        """How far a drawer is out, in metres."""
        closed, part = drawer.pose(self._desk.surface), drawer.moving_part
        iou = self._scorer(self._shapes[part], self._largest_blob(part))
        candidates = np.arange(0, drawer.travel + 1e-6, OPENING_STEP).tolist()
        opening = max(candidates, key=lambda candidate: iou(closed.moved(candidate)))
        _require_recognised(iou(closed.moved(opening)), part)
        return float(opening)

    def require(self, part: str) -> None:
        """Raise `NotSeenError` unless a part is in the picture."""
        self._largest_blob(part)

    def require_container(self, container: Container, *, lid_off: bool) -> None:
        """Raise `NotSeenError` unless a container is where the desk file has it.

        Args:
            container: Which one.
            lid_off: Whether it must be open. If not, a lid that hides it counts as it.
        """
        desk = self._desk
        top = container.lid_seat(container.pose(desk.surface))
        u, v = np.rint(self._view.camera.project(top.point)).astype(int).tolist()
        rows = slice(max(v - BOX_PATCH_RADIUS, 0), max(v + BOX_PATCH_RADIUS + 1, 0))
        columns = slice(max(u - BOX_PATCH_RADIUS, 0), max(u + BOX_PATCH_RADIUS + 1, 0))
        expected = [container.body, *(thing.body for thing in desk.contents(container))]
        if container.lid and not lid_off:
            expected.append(container.lid)
        if self._shows(*expected)[rows, columns].mean() <= 0.5:
            name = ("open " if lid_off else "") + spoken(container.name)
            raise NotSeenError(f"there is no {name} where the desk file has it")

    def _is_capped(self, body: str, lid: str) -> bool:
        """Whether the lid is on: it then touches the body or hides it, and is at its height."""
        is_lid = self._shows(lid)
        if not is_lid.any():
            return False
        if not self._shows(body).any():
            return True
        if np.sum(self._largest_blob(body, lid) & is_lid) < is_lid.sum() / 2:
            return False
        rim = self._desk.surface + self._desk.owners[body].height
        return self._fit(self._shapes[lid], self._largest_blob(lid), rim).iou > MIN_CAPPED_IOU

    def _shows(self, *parts: str) -> Array:
        return np.isin(self._mask, [self._desk.labels[part] for part in parts])

    def _largest_blob(self, *labels: str) -> Array:
        """The largest connected component of these classes, as a boolean mask."""
        count, components = cv2.connectedComponents(self._shows(*labels).astype(np.uint8))
        if count < 2:  # The first is all the other pixels.
            raise NotSeenError(f"the {spoken(labels[0])} is not in the picture")
        return np.asarray(components == 1 + np.bincount(components.ravel())[1:].argmax())

    def _centroid(self, blob: Array, z: float) -> Pose:
        """The blob's middle, were it flat and at this height."""
        pixels = np.argwhere(blob)[:, ::-1].astype(float)
        x, y = self._view.camera.back_project(pixels, z).mean(axis=0).tolist()
        return Pose(x, y, z)

    def _locate(self, label: str, z: float) -> Pose:
        fit = self._fit(self._shapes[label], self._largest_blob(label), z)
        _require_recognised(fit.iou, label)
        return fit.pose

    def _fit(self, parts: Sequence[Primitive], blob: Array, z: float) -> _Fit:
        """A compass search at height `z`, from the blob's centroid and the best of a few yaws."""
        iou = self._scorer(parts, blob)

        def best_of(poses: Sequence[Pose]) -> _Fit:
            return max((_Fit(iou(pose), pose) for pose in poses), key=lambda fit: fit.iou)

        body = parts[0]
        half_height = float(body.half_extents[2])
        start = self._centroid(blob, z + half_height).moved(up=-half_height)
        yaws = [0.0] if body.cylinder else [math.pi * n / INITIAL_YAWS for n in range(INITIAL_YAWS)]
        best = best_of([start.moved(turn=yaw) for yaw in yaws])
        for step in INITIAL_STEP / 2.0 ** np.arange(STEP_SIZES):
            while True:
                neighbour = best_of(_neighbours(best.pose, step, turning=not body.cylinder))
                if neighbour.iou <= best.iou:
                    break
                best = neighbour
        return best

    def _scorer(self, parts: Sequence[Primitive], blob: Array) -> Callable[[Pose], float]:
        """A function from a pose to the intersection over union of its silhouette with the blob.

        Pixels of other objects do not count, since those may hide this one.
        """
        left, top, width, height = cv2.boundingRect(blob.astype(np.uint8))
        origin = np.maximum([left - WINDOW_MARGIN, top - WINDOW_MARGIN], 0)
        rows = slice(origin[1], top + height + WINDOW_MARGIN)
        columns = slice(origin[0], left + width + WINDOW_MARGIN)
        observed = _supersampled(blob[rows, columns])
        unoccluded = _supersampled((blob | (self._mask == 0))[rows, columns])
        hulls = [part.vertices for part in parts]

        def iou(pose: Pose) -> float:
            silhouette = np.zeros_like(observed)
            rotation = pose.matrix[:3, :3]
            for vertices in hulls:
                pixels = self._view.camera.project(vertices @ rotation.T + pose.point)
                fine = (pixels - origin + 0.5) * SUPERSAMPLING - 0.5
                outline = cv2.convexHull(np.rint(fine * 2**SUBPIXEL_BITS).astype(np.int32))
                cv2.fillConvexPoly(silhouette, outline, 1, shift=SUBPIXEL_BITS)
            silhouette &= unoccluded
            return cv2.countNonZero(silhouette & observed) / cv2.countNonZero(silhouette | observed)

        return iou


def _neighbours(pose: Pose, step: float, *, turning: bool) -> list[Pose]:
    poses = [pose.moved(-step), pose.moved(step), pose.moved(left=-step), pose.moved(left=step)]
    if turning:
        poses += [pose.moved(turn=-YAW_PER_METRE * step), pose.moved(turn=YAW_PER_METRE * step)]
    return poses


def _supersampled(pixels: Array) -> Image:
    return np.kron(pixels, np.ones((SUPERSAMPLING, SUPERSAMPLING))).astype(np.uint8)


def _require_recognised(iou: float, label: str) -> None:
    if iou < MIN_IOU:
        raise NotSeenError(
            f"what looks like the {spoken(label)} has not the shape in the desk file"
        )
