"""Public photographs with true masks, and a simulated user who clicks on them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from trialtree.core.frame import Image
from trialtree.core.images import read_picture
from trialtree.perception.masks import Mask
from trialtree.perception.taught.clicks import Click
from trialtree.perception.taught.lesson import Lesson

LMO_NAMES = {
    1: "ape",
    5: "can",
    6: "cat",
    8: "drill",
    9: "duck",
    10: "eggbox",
    11: "glue",
    12: "punch",
}
MAX_CLICKS = 3
GOOD_IOU = 0.8


@dataclass(frozen=True)
class Photograph:
    picture: Image
    masks: dict[str, Mask]
    """What is in plain view."""
    hidden: frozenset[str] = frozenset()
    """What is there, but too little of it to count as either present or absent."""
    overdrawn: frozenset[str] = frozenset()
    """Masks that take in much of something in front. The simulated user would click on that."""


def iou(first: Mask, second: Mask) -> float:
    return float((first & second).sum() / max((first | second).sum(), 1))


def click_on(lesson: Lesson, number: int, name: str, truth: Mask) -> int:
    """Click in the middle of a thing, and then of the largest error, until its mask is good.

    Returns how many clicks that took.
    """
    index = len(lesson.labels(number).objects)
    clicks, mask = [], np.zeros_like(truth)
    while len(clicks) < MAX_CLICKS and iou(mask, truth) < GOOD_IOU:
        depths = [
            cv2.distanceTransform(np.pad(error, 1).astype(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
            for error in (truth & ~mask, mask & ~truth)
        ]
        extra, y, x = np.unravel_index(np.argmax(depths), (2, *truth.shape))
        clicks.append(Click(float(x), float(y), not extra))
        mask = lesson.mark(number, name, clicks, replace=index if len(clicks) > 1 else None)
    return len(clicks)


class Lmo:
    """LM-O's 200 test photographs, in the order in which they were taken.

    Masks are drawn from the true poses, nearer things over farther ones. A thing of which under
    30% is visible is hidden.
    """

    def __init__(self, folder: Path) -> None:
        self._scene = folder / "test/000002"
        self._poses, self._cameras, self._infos = (
            json.loads((self._scene / f"scene_{part}.json").read_text())
            for part in ("gt", "camera", "gt_info")
        )
        self._keys = sorted(self._cameras, key=int)
        self._keys = [key for key in self._keys if self._file(key).exists()]
        self._meshes = {n: _mesh(folder / f"models_eval/obj_{n:06}.ply") for n in LMO_NAMES}

    def __len__(self) -> int:
        return len(self._keys)

    def __getitem__(self, index: int) -> Photograph:
        key = self._keys[index]
        picture = read_picture(self._file(key))
        labels = np.zeros(picture.shape[:2], np.uint8)
        intrinsics = np.reshape(self._cameras[key]["cam_K"], (3, 3))
        triangles, owners = [], []
        for pose in self._poses[key]:
            vertices, faces = self._meshes[pose["obj_id"]]
            points = vertices @ np.reshape(pose["cam_R_m2c"], (3, 3)).T + pose["cam_t_m2c"]
            triangles.append((points @ intrinsics.T)[faces])
            owners += [pose["obj_id"]] * len(faces)
        corners = np.concatenate(triangles)
        pixels = np.rint(corners[..., :2] / corners[..., 2:]).astype(np.int32)
        for index in np.argsort(-corners[..., 2].mean(axis=1)):
            cv2.fillConvexPoly(labels, pixels[index], owners[index])
        masks, overdrawn = {}, set()
        for pose, info in zip(self._poses[key], self._infos[key], strict=True):
            name, mask = LMO_NAMES[pose["obj_id"]], labels == pose["obj_id"]
            if info["visib_fract"] >= 0.3 and mask.any():
                masks[name] = mask
                if info["px_count_visib"] < 0.6 * mask.sum():
                    overdrawn.add(name)
        return Photograph(
            picture, masks, frozenset(LMO_NAMES.values()) - masks.keys(), frozenset(overdrawn)
        )

    def close_up(self, index: int, name: str) -> tuple[Image, float] | None:
        """A square around where a thing is, and the share of it that is visible."""
        key = self._keys[index]
        for pose, info in zip(self._poses[key], self._infos[key], strict=True):
            left, top, width, height = info["bbox_obj"]
            if (
                LMO_NAMES[pose["obj_id"]] == name
                and 0 <= left < 640 - width
                and 0 <= top < 480 - height
            ):
                side, centre = 2 * max(width, height), (left + width / 2, top + height / 2)
                square = cv2.getRectSubPix(read_picture(self._file(key)), (side, side), centre)
                return square, info["visib_fract"]
        return None

    def _file(self, key: str) -> Path:
        return self._scene / f"rgb/{int(key):06}.png"


def _mesh(file: Path) -> tuple[np.ndarray, np.ndarray]:
    """The vertices and triangles of a binary PLY file that holds nothing else."""
    header, _, body = file.read_bytes().partition(b"end_header\n")
    count = int(header.split(b"element vertex ")[1].split()[0])
    vertices = np.frombuffer(body, "<f4", 3 * count).reshape(-1, 3)
    faces = np.frombuffer(body, [("sides", "u1"), ("corners", "<i4", 3)], offset=12 * count)
    return vertices, faces["corners"]


def coco(folder: Path, names: Sequence[str]) -> list[Photograph]:
    """The photographs of coco128 that have panoptic masks. All things of a kind share one mask."""
    annotations = folder / "panoptic_segmentation/annotations"
    listed = json.loads((annotations / "panoptic_train2017.json").read_text())
    kinds = {kind["id"]: kind["name"] for kind in listed["categories"]}
    photographs = []
    for entry in listed["annotations"]:
        file = Path(entry["file_name"])
        ids = read_picture(annotations / "panoptic_train2017" / file) @ [65536, 256, 1]
        masks = {
            name: np.isin(
                ids, [s["id"] for s in entry["segments_info"] if kinds[s["category_id"]] == name]
            )
            for name in names
        }
        picture = read_picture(folder / "images/train2017" / file.with_suffix(".jpg"))
        plain = {name: mask for name, mask in masks.items() if mask.sum() >= 600}
        hidden = {name for name, mask in masks.items() if mask.any()} - plain.keys()
        photographs.append(Photograph(picture, plain, frozenset(hidden)))
    return photographs


def painted_over(photograph: Photograph, names: Sequence[str]) -> Photograph:
    """The photograph with grey boxes over some things, so that they are absent from it."""
    picture = photograph.picture.copy()
    for name in names:
        left, top, width, height = cv2.boundingRect(photograph.masks[name].astype(np.uint8))
        cv2.rectangle(picture, (left - 6, top - 6, width + 12, height + 12), (110,) * 3, -1)
    return Photograph(picture, {}, frozenset(LMO_NAMES.values()) - set(names))
