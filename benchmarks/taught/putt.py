"""Putting with a ball and a hole that clicks taught: python -m benchmarks.taught.putt [SEED...]

The bench is cluttered with things of their two colours. A simulated user clicks once on each, in
three pictures. The colour finder runs on the same bench, and on a bare one.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import trialtree
from benchmarks.common import ROOT
from trialtree.launcher.workbench.capture import CAPTURE_STREAMS
from trialtree.launcher.workbench.rig import open_built_rig
from trialtree.perception.bench import BenchCalibration
from trialtree.trees.procedures import photograph

TRIALS = 30
BARE = (ROOT / "trees/putt/sim.toml").read_text()
CLUTTER = """
[world.clutter]
count = 6
region = { low = [0.1, -0.1], high = [0.15, 0.26] }
colours = ["orange", "blue", "white"]
"""


def teach(rig: Path, folder: Path) -> None:
    lesson = trialtree.Lesson.create(folder)
    with open_built_rig(rig, calibration=BenchCalibration) as built, built.rig.connected():
        camera = built.rig.calibration.cameras["camera"].pinhole()
        for scene in range(3):
            built.begin_trial(seed=0, trial=CAPTURE_STREAMS + scene)
            number = lesson.add_picture(photograph(built.rig))
            for name in ("ball", "hole"):
                centre = built.world.simulation.objects[name].pose[:3, 3]
                lesson.mark(number, name, camera.project(centre[None]))


def main(folder: Path, seeds: list[int]) -> None:
    rigs = {name: folder / f"{name}.toml" for name in ("bare", "cluttered", "taught")}
    rigs["bare"].write_text(BARE)
    rigs["cluttered"].write_text(BARE + CLUTTER)
    taught = f'taught = "{folder / "lesson"}"'
    rigs["taught"].write_text(
        BARE.replace("colour.hue_deg = 30", taught).replace("colour.hue_deg = 225", taught)
        + CLUTTER
    )
    if not (folder / "lesson").exists():
        teach(rigs["cluttered"], folder / "lesson")
    for seed in seeds:
        for name in reversed(rigs):
            out = folder / f"{name}-{seed}"
            result = trialtree.run("putt", rig=rigs[name], trials=TRIALS, seed=seed, out=out)
            rows = list(trialtree.rows(result.run))
            holed = "".join(".x"[bool(row["true_success"])] for row in rows)
            lost = sum(row["status"] != "completed" for row in rows)
            print(
                f"  seed {seed}, {name:9} {holed} {holed.count('x')} holed, {lost} lost", flush=True
            )


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch), [*map(int, sys.argv[1:])] or [0])
