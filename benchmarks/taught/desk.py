"""The tidy-up's nine things, taught by clicks on renders: python -m benchmarks.taught.desk

The desk keeps its colours, as a real one does. Its layout and its light change.
"""

from collections.abc import Iterator
from itertools import count, islice
from unittest.mock import patch

import numpy as np

from benchmarks.common import ROOT
from benchmarks.taught.data import Photograph
from benchmarks.taught.objects import score, teach
from trialtree.launcher.workbench.rig import open_built_rig
from trialtree.perception.desk.desk_file import spoken
from trialtree.perception.desk.view import WIDTH
from trialtree.sims.desk.appearance import Appearance
from trialtree.trees.procedures import photograph

MIN_PIXELS = 100


def one_appearance(desk):
    """Within this context, the simulated desk has the same colours in every trial."""
    colours = Appearance.of_desk(desk, np.random.default_rng(0))
    return patch.object(Appearance, "of_desk", return_value=colours)


def photographs() -> Iterator[Photograph]:
    """Untidy and tidy desks in turn."""
    with (
        open_built_rig(ROOT / "trees/tidy_up/eval.toml") as built,
        one_appearance(desk := built.world.calibration.desk),
    ):
        world = built.world
        for trial in count(1):
            built.begin_trial(seed=0, trial=trial)
            episode = world.episodes[0]
            role, layout = ("camera", episode.layout) if trial % 2 else ("goal", episode.goal)
            picture = photograph(built.rig, role)
            truth = world.renderer.mask(layout.transforms(), world.true_camera(world.flange, WIDTH))
            masks = {spoken(part): truth == n for n, part in enumerate(desk.parts, 1) if n in truth}
            plain = {name: mask for name, mask in masks.items() if mask.sum() >= MIN_PIXELS}
            yield Photograph(picture, plain, frozenset(masks.keys() - plain.keys()))


if __name__ == "__main__":
    desks = photographs()
    score("Desks", teach(islice(desks, 5)), islice(desks, 12))
