"""The ball tracker on real footage: python -m benchmarks.real_throws FOLDER

FOLDER is `videos` of https://github.com/Muftawu/basketball_shot_predictor, which has no licence and
so is not included. Its seven clips show a toy basketball thrown at a hoop, from the side.
"""

import sys
from pathlib import Path

import numpy as np

from trialtree.drivers.video_file import read_video
from trialtree.perception.throwing.ball import BallView, measure_miss

# Model-labelled from the pictures. No size is published, so the scale is from the ball's fall.
VIEW = BallView(
    size_px=(1300, 1080),
    focal_px=1500,
    centre_px=(649.5, 539.5),
    table_marks_px=((1200, 1060), (400, 1060)),
    marks_apart=1.12,
    ball_colour={"hue_deg": 22, "tolerance_deg": 14},
    ball_radius=0.031,
    basket_width=0.18,
)
RIM_PX = (385, 594)
FIRST_FRAMES = (9, 24, 12, 11, 19, 8, 30)
"""For each clip, the first that shows the whole ball."""


def main(folder: Path) -> None:
    goal, differences = VIEW.to_plane(np.array([RIM_PX], float))[0], []
    for number, first in enumerate(FIRST_FRAMES, 1):
        frames = read_video(folder / f"vid ({number}).mp4")
        uncut, cut = (100 * measure_miss(clip, VIEW, goal) for clip in (frames, frames[first:]))
        differences.append(abs(uncut - cut))
        print(f"  clip {number}: {uncut:+.1f} cm uncut, {cut:+.1f} cm cut")
    print(f"  all {len(differences)} measured, at worst {max(differences):.2f} cm apart")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
