"""Finding a desk's things in a mask, by the shapes that the desk file gives them."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from trialtree.core.geometry import Pose
from trialtree.core.spaces import Array
from trialtree.perception.blobs import NotSeenError
from trialtree.perception.camera import PinholeCamera
from trialtree.perception.desk.desk_file import Desk, spoken
from trialtree.perception.desk.primitives import Primitive
from trialtree.perception.desk.silhouettes import Silhouette, compass_search
from trialtree.perception.desk.things import Container, Drawer, Fixture, HingedLid, Loose, Thing
from trialtree.perception.desk.view import View
from trialtree.perception.masks import Mask, connected_components

MIN_IOU = 0.55
"""The intersection over union of silhouette and pixels below which a thing is not recognised."""
INITIAL_YAWS = 12
"""How many yaws are tried, over half a turn, before the search."""
INITIAL_OPENINGS = 9
MAX_OVERTRAVEL = 1.2
"""How far a drawer or a hinged lid may seem to be open, as a share of the file's limit."""
MIN_TOUCHING_SHARE = 0.5
"""A lid is on its thing if this share of its pixels is joined to that thing's."""
MAX_LID_OFFSET = 0.75
"""Between the middles of a lid and of what shows of its container, as a share of its width."""


class Located(NamedTuple):
    """Where a drawer's cabinet or a hinged lid's base is, and how far it is open."""

    pose: Pose
    opening: float
    """In metres, or radians for a hinge."""


class _Fit(NamedTuple):
    iou: float
    pose: Pose


class Locator:
    """Finds things' poses in the bench frame, from a view with one lane.

    Heights are the desk file's. Each method raises `NotSeenError` if the mask does not show its
    thing, or shows it with another shape than the file's.
    """

    def __init__(self, desk: Desk, view: View) -> None:
        self._desk, self._camera = desk, view.camera
        [self._mask] = view.masks

    def loose(self, thing: Loose) -> Pose:
        """The pose of a loose object on the desk, with or without its lid on."""
        primitives, names = self._desk.parts[thing.body].primitives, [thing.body]
        if thing.lid and self._is_covered(thing):
            [lid] = self._desk.parts[thing.lid].primitives
            raised = replace(lid, centre=lid.centre + np.array([0, 0, thing.height]))
            primitives, names = [*primitives, raised], [*names, thing.lid]
        fit = self._fit(primitives, self._largest_blob(*names), self._desk.surface)
        return _recognised(fit, thing.body)

    def lid(self, thing: Thing) -> Pose:
        """The pose of a thing's loose lid, on the desk or askew on the thing."""
        assert thing.lid
        z = self._desk.surface + (thing.height if self._is_covered(thing) else 0)
        fit = self._fit(self._desk.parts[thing.lid].primitives, self._largest_blob(thing.lid), z)
        return _recognised(fit, thing.lid)

    def container(self, thing: Container, *, lid_off: bool) -> Pose:
        """The pose of a container, which faces about as the file has it.

        Args:
            thing: The container.
            lid_off: Whether it must be open. If not, a lid that hides it counts as the container.
        """
        start = thing.pose(self._desk.surface)
        if thing.lid and self._is_covered(thing):
            if lid_off:
                raise NotSeenError(f"the lid is on the {spoken(thing.name)}")
            if not self._pixels(thing.body).any():
                return replace(self.lid(thing), z=start.z)
        body = self._silhouette(thing.body)
        starts = [start, self._shifted_onto(body, start)]
        pose = _refined(body, max(starts, key=lambda each: body.score(each.matrix)), thing.width)
        return _recognised(_Fit(body.iou(pose.matrix), pose), thing.body)

    def jointed(self, thing: Drawer | HingedLid) -> Located:
        """Find a drawer or a hinged lid, which faces about as the file has it."""
        body, moving = (
            self._silhouette(thing.body, hidden=True),
            self._silhouette(thing.moving_part),
        )
        terms = [(moving, True), (body, False)]
        if isinstance(thing, Drawer):  # Nothing of the drawer shows through its cabinet's top.
            top = self._desk.parts[thing.body].primitives[:1]
            terms.append((moving.covered_by(top), False))
            limit, lever, slides = thing.travel, 1.0, 1.0
        else:
            limit, lever, slides = math.radians(thing.widest_deg), thing.depth, 0.0
        filed = thing.pose(self._desk.surface)

        def locate(state: Array) -> Located:
            ahead, left, turn, opening = state.tolist()
            opening = min(max(opening - slides * ahead, 0), MAX_OVERTRAVEL * limit)
            return Located(filed.moved(ahead, left, turn=turn), opening)

        def score(state: Array) -> float:
            pose, opening = locate(state)
            transforms = pose.matrix, thing.moving_transform(pose, opening)
            return sum(silhouette.score(transforms[moves]) for silhouette, moves in terms)

        starts = []
        for opening in np.linspace(0, limit, INITIAL_OPENINGS):
            transform = thing.moving_transform(filed, opening)
            shift = moving.shift_onto_pixels(transform) if opening else np.zeros(2)
            ahead, left, _, _ = filed.offset(Pose(filed.x + shift[0], filed.y + shift[1]))
            starts += [(0, 0, 0, opening), (ahead, left, 0, opening + slides * ahead)]
        steps = np.diag([1, 1, 2 / thing.width, 1 / lever])
        both = np.array([[1, 0, 0, slides]])
        found = locate(
            compass_search(score, max(np.array(starts), key=score), np.vstack([steps, both]))
        )
        iou = moving.iou(thing.moving_transform(*found))
        _recognised(_Fit(iou, found.pose), thing.moving_part)
        return found

    def shows(self, part: str) -> bool:
        """Whether any of a part is in the picture."""
        return bool(self._pixels(part).any())

    def _is_covered(self, thing: Thing) -> bool:
        """Whether its lid is on it, and not on the desk."""
        assert thing.lid
        is_lid = self._pixels(thing.lid)
        if not is_lid.any():
            return False
        if not self._pixels(thing.body).any():
            return True
        joined = self._largest_blob(thing.body, thing.lid) & is_lid
        if joined.sum() < MIN_TOUCHING_SHARE * is_lid.sum():
            return False
        # Seen at a slant, a lid on the desk may touch its thing too. But it is then further away.
        lid = Silhouette.of(self._desk.parts[thing.lid].primitives, is_lid, *self._scene)
        rim = self._desk.surface + thing.height
        centre = lid.centroid(rim)
        body = self._silhouette(thing.body)
        if isinstance(thing, Fixture):
            offset = centre.distance(body.centroid(rim))
            return offset < MAX_LID_OFFSET * min(thing.width, thing.depth)
        mostly_hidden = self._pixels(thing.body).sum() < is_lid.sum() / 2
        below = replace(centre, z=self._desk.surface)
        return bool(mostly_hidden or body.iou(below.matrix) > MIN_IOU / 2)

    @property
    def _scene(self) -> tuple[Mask, PinholeCamera]:
        return self._mask == 0, self._camera

    def _pixels(self, *parts: str) -> Mask:
        return np.isin(self._mask, [self._desk.labels[part] for part in parts])

    def _largest_blob(self, *parts: str) -> Mask:
        """The largest connected component of these parts' classes, as a boolean mask."""
        labels, areas = connected_components(self._pixels(*parts))
        if not areas.any():
            raise NotSeenError(f"the {spoken(parts[0])} is not in the picture")
        return np.asarray(labels == areas.argmax())

    def _silhouette(self, part: str, *, hidden: bool = False) -> Silhouette:
        """A part against all its pixels. Unless it may be `hidden`, there must be some."""
        if not ((pixels := self._pixels(part)).any() or hidden):
            raise NotSeenError(f"the {spoken(part)} is not in the picture")
        return Silhouette.of(self._desk.parts[part].primitives, pixels, *self._scene)

    def _shifted_onto(self, silhouette: Silhouette, pose: Pose) -> Pose:
        x, y = silhouette.shift_onto_pixels(pose.matrix).tolist()
        return replace(pose, x=pose.x + x, y=pose.y + y)

    def _fit(self, primitives: list[Primitive], blob: Mask, z: float) -> _Fit:
        """A search at height `z`, from the blob's centroid and the best of a few yaws."""
        silhouette, body = Silhouette.of(primitives, blob, *self._scene), primitives[0]
        start = replace(silhouette.centroid(z + body.centre[2]), z=z)
        yaws = np.arange(1 if body.cylinder else INITIAL_YAWS) * math.pi / INITIAL_YAWS
        starts = [start.moved(turn=yaw) for yaw in yaws.tolist()]
        best = max(starts, key=lambda each: silhouette.score(each.matrix))
        pose = _refined(silhouette, best, None if body.cylinder else 2 * body.half_extents[0])
        return _Fit(silhouette.iou(pose.matrix), pose)


def _refined(silhouette: Silhouette, start: Pose, length: float | None) -> Pose:
    """The best pose near `start`. Without the `length` of what turns, the yaw is kept."""

    def pose(state: Array) -> Pose:
        ahead, left, turn = state.tolist()
        return start.moved(ahead, left, turn=turn)

    steps = np.diag([1, 1, 2 / length]) if length else np.eye(3)[:2]
    return pose(compass_search(lambda s: silhouette.score(pose(s).matrix), np.zeros(3), steps))


def _recognised(fit: _Fit, part: str) -> Pose:
    if fit.iou < MIN_IOU:
        raise NotSeenError(f"what looks like the {spoken(part)} has not the shape in the desk file")
    return fit.pose
