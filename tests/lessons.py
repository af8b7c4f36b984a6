"""Drawn benches for lessons, and quick stand-ins for the pretrained models."""

import cv2
import numpy as np

from trialtree.perception.taught import features, finder, judge, lesson

RED, BLUE, GREEN = (30, 30, 210), (210, 60, 30), (40, 180, 40)


def drawn(*discs, seed=0, size=(320, 240)):
    """A noisy grey picture with discs, each (colour, x, y)."""
    picture = np.full((*size[::-1], 3), 150, np.uint8)
    for colour, x, y in discs:
        cv2.circle(picture, (x, y), size[0] // 20, colour, -1)
    noise = np.random.default_rng(seed).integers(0, 8, picture.shape, np.uint8)
    return picture + noise


def centre(mask):
    return np.argwhere(mask).mean(axis=0)[::-1]


def flood_masks(picture):
    """In place of SAM: a click takes in, or leaves out, the patch of its colour."""

    def mask_of(clicks):
        mask = np.zeros(picture.shape[:2], bool)
        for x, y, inside in clicks:
            alike = np.abs(picture.astype(int) - picture[int(y), int(x)]).max(axis=2) < 30
            _, parts = cv2.connectedComponents(alike.astype(np.uint8))
            mask[parts == parts[int(y), int(x)]] = inside
        return mask

    return mask_of


def use_stand_ins(monkeypatch):
    monkeypatch.setattr(lesson, "SamMasks", flood_masks)
    monkeypatch.setattr(finder, "dinov2", features.colour_features)
    monkeypatch.setattr(judge, "dinov2", features.colour_features)
    monkeypatch.setattr(finder, "MIN_PATCHES", 300)
    monkeypatch.setattr(judge, "PATCHES", 16)


def two_discs(folder="lesson", names=("red", "blue")):
    """A lesson of two pictures."""
    taught = lesson.Lesson.create(folder)
    for seed, places in enumerate([((60, 60), (200, 150)), ((250, 70), (90, 180))]):
        number = taught.add_picture(drawn((RED, *places[0]), (BLUE, *places[1]), seed=seed))
        for name, place in zip(names, places, strict=True):
            taught.mark(number, name, [place])
    return taught
