"""The success judge on real pictures: python -m benchmarks.taught.success LMO THROWS

LMO is `data/bop/lmo` of https://github.com/yufu-wang/6D_Pose, and THROWS is `videos` of
https://github.com/Muftawu/basketball_shot_predictor. Each judge learns from 10 successes and 10
failures, and is tested on pictures that were all taken later.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from benchmarks.taught.data import LMO_NAMES, Lmo
from trialtree.core.frame import Image
from trialtree.drivers.video_file import read_video
from trialtree.perception.colour import Colour, to_hsv
from trialtree.perception.taught.judge import WHOLE, Region, SuccessJudge

Labelled = list[tuple[Image, bool]]
Criterion = tuple[str, Region, Labelled, Labelled]
"""Its name, its region, the earlier pictures and the later ones."""
MAX_TESTS = 20
"""Of each kind."""


def spread(pictures: Labelled, count: int) -> Labelled:
    """At most so many of each kind, evenly spaced in time."""
    kinds = [[each for each in pictures if each[1] == kind] for kind in (True, False)]
    return [
        kind[index]
        for kind in kinds
        for index in np.linspace(0, len(kind) - 1, min(count, len(kind))).astype(int)
    ]


def lmo_criteria(folder: Path) -> Iterator[Criterion]:
    """The camera moves, so each picture is a square around a thing. The first half teaches."""
    lmo = Lmo(folder)
    halves = [
        {
            name: [*filter(None, (lmo.close_up(i, name) for i in half))]
            for name in LMO_NAMES.values()
        }
        for half in (range(100), range(100, 200))
    ]
    for name in LMO_NAMES.values():
        right_thing = [
            [(square, each == name) for each in half for square, seen in half[each] if seen > 0.7]
            for half in halves
        ]
        yield f"right thing: {name}", WHOLE, *right_thing
        uncovered = [
            [(square, seen > 0.9) for square, seen in half[name] if not 0.6 < seen <= 0.9]
            for half in halves
        ]
        if all(len(spread(half, 10)) == 20 for half in uncovered):
            yield f"uncovered: {name}", WHOLE, *uncovered


def throw_criteria(folder: Path) -> Iterator[Criterion]:
    """A fixed camera, with the ball always in its picture. The first three clips teach."""
    left, top, right, bottom = 200, 400, 700, 900
    clips = []
    for number in range(1, 8):
        clips.append([])
        for frame in read_video(folder / f"vid ({number}).mp4"):
            picture = frame.image()
            ball = Colour(hue_deg=22, tolerance_deg=10, min_saturation=0.75).mask(to_hsv(picture))
            moments = cv2.moments(cv2.erode(ball, np.ones((13, 13))), binaryImage=True)
            if moments["m00"]:
                x, y = moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]
                clips[-1].append((picture, x, y))
    region = (left / 1300, top / 1080, right / 1300, bottom / 1080)

    def labelled(success, failure):
        return [
            [
                (p, success(x, y))
                for clip in part
                for p, x, y in clip
                if success(x, y) or failure(x, y)
            ]
            for part in (clips[:3], clips[3:])
        ]

    def within(x, y, margin):
        return bool(left - margin < x < right + margin and top - margin < y < bottom + margin)

    def near_hoop(x, y, radius):
        return bool(np.hypot(x - 385, y - 594) < radius)

    yield (
        "ball: in the region",
        region,
        *labelled(lambda x, y: within(x, y, -20), lambda x, y: not within(x, y, 20)),
    )
    yield (
        "ball: at the hoop, not elsewhere in the region",
        region,
        *labelled(
            lambda x, y: near_hoop(x, y, 110),
            lambda x, y: within(x, y, 0) and not near_hoop(x, y, 170),
        ),
    )


def measure(name: str, region: Region, earlier: Labelled, later: Labelled) -> tuple[float, ...]:
    judge = SuccessJudge(region)
    for picture, success in spread(earlier, 10):
        judge.add(picture, success)
    pictures, truth = zip(*spread(later, MAX_TESTS), strict=True)
    judgements, truth = [judge.judge(picture) for picture in pictures], np.array(truth)
    right = np.array([each.probability > 0.5 for each in judgements]) == truth
    sure = np.array([each.success is not None for each in judgements])
    row = (right[truth].mean() + right[~truth].mean()) / 2, (~sure).mean(), (sure & ~right).mean()
    print(
        f"  {name}, {truth.sum()} + {(~truth).sum()} pictures: balanced accuracy {row[0]:.2f}, "
        f"unsure {row[1]:.0%}, sure and wrong {row[2]:.0%}",
        flush=True,
    )
    return row


def main(lmo: Path, throws: Path) -> None:
    groups = {}
    for criterion in (*lmo_criteria(lmo), *throw_criteria(throws)):
        groups.setdefault(criterion[0].partition(":")[0], []).append(measure(*criterion))
    groups["all"] = [row for rows in groups.values() for row in rows]
    for name, rows in groups.items():
        balanced, unsure, wrong = np.mean(rows, axis=0)
        print(f"{name} ({len(rows)}): {balanced:.3f}, unsure {unsure:.1%}, wrong {wrong:.1%}")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
