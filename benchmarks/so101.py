"""The SO-101's figures: the rehearsal, camera-to-robot calibration and taught motions.

    python -m benchmarks.so101 [rehearsal] [calibration] [recordings]

It needs the extra stand-ins, and the maker's model and the recordings in ../shared/data.
"""

import os
import tomllib
from pathlib import Path

import numpy as np

import trialtree
from benchmarks.common import ROOT, main
from tests.drivers.hardware import so101_bench
from tests.launcher.workbench import test_camera_to_robot as scenes
from trialtree.drivers.robots.demonstration import fit_spline
from trialtree.drivers.robots.model import load_model
from trialtree.launcher.workbench.calibrate import calibrate, write_into
from trialtree.launcher.workbench.teach.recording import load_recording
from trialtree.perception.bench import CameraCalibration

SEEDS = [int(seed) for seed in os.environ.get("SEEDS", "0 1 2 3 4 5 6 7 8 9").split()]
WINDOW, NEEDED = 20, 17
MAX_TRIALS = 70


def trials_to_85_percent(successes: list[bool]) -> int | None:
    """How many trials came before the first 20 in a row of which 17 succeeded."""
    counts = np.convolve(successes, np.ones(WINDOW), "valid") if len(successes) >= WINDOW else []
    return next((before for before, count in enumerate(counts) if count >= NEEDED), None)


def on_the_makers_model(seed: int, source: Path | None) -> list[bool]:
    """The referee's verdict on each trial of a run through the real driver, until it is at 85%."""
    with so101_bench.rehearsal() as bench:
        run = trialtree.run(
            so101_bench.TASK,
            rig=so101_bench.RIG,
            settings=bench.settings() | {"recording_mb": 0},
            seed=1000 + seed,  # Other holes than in the scene.
            trials=WINDOW,
            from_run=source,
        ).run
        while True:
            successes = [bool(row["true_success"]) for row in trialtree.rows(run)]
            if len(successes) >= MAX_TRIALS or trials_to_85_percent(successes) is not None:
                return successes
            lacking = NEEDED - sum(successes[-WINDOW:])
            total = min(len(successes) + lacking, MAX_TRIALS)
            trialtree.resume(run, trials=total, task=so101_bench.TASK)


def rehearsal() -> None:
    """Trials before 17 of 20 putts drop on the maker's model, cold and from 50 in `scene`."""
    counts: dict[str, list[int]] = {"cold": [], "warm": []}
    for seed in SEEDS:
        learned = trialtree.run("putt", seed=seed, settings={"recording_mb": 0})
        for name, source in (("cold", None), ("warm", learned.run)):
            successes = on_the_makers_model(seed, source)
            needed = trials_to_85_percent(successes)
            counts[name].append(MAX_TRIALS - WINDOW + 1 if needed is None else needed)
            marks = "".join(".o"[success] for success in successes)
            print(f"  seed {seed}, {name}: {needed}  {marks}", flush=True)
    for name, each in counts.items():
        print(f"  {name}: median {np.median(each):g}, mean {np.mean(each):.1f}, of {sorted(each)}")


def calibration() -> None:
    """The worst error in locating a ball, within 10 cm of the bench's middle (3 on a wrist)."""
    file, zeros = Path("rig.toml"), np.radians([0, 3, -4, 2, 0])
    with so101_bench.rehearsal(zeros=zeros) as bench:
        file.write_text(so101_bench.RIG.read_text())
        write_into(file, {key[4:]: value for key, value in bench.robot.settings().items()})
        calibrate("camera-to-robot", file, task=str(so101_bench.TASK))
    rig = tomllib.loads(file.read_text())
    camera = CameraCalibration(**rig["calibration"]["cameras"]["camera"]).pinhole()
    miss = scenes.worst_miss(so101_bench.CAMERA.pinhole(), camera, (0, 0.03), 0.1)
    left = np.degrees(np.abs(list(rig["arm"]["zero_offsets"].values()) - zeros[1:4]).max())
    print(f"  the maker's model, fixed: {1000 * miss:.1f} mm, and its zeros within {left:.1f}°")
    for model in ("so101", "ur5e", "panda"):
        for name, pose in (("fixed", scenes.FIXED), ("on the wrist", scenes.ON_TOOL)):
            miss = scenes.miss_after_calibrating(model, "camera", pose)
            print(f"  {model} in a scene, {name}: {1000 * miss:.1f} mm", flush=True)


def recordings() -> None:
    """Fits of up to 8 via points to each 4 s of a real SO-101's motions, by the worst joint."""
    for file in sorted((ROOT.parent / "shared/data/so101-recordings").glob("*.csv")):
        whole = load_recording(file, load_model("so101").joint_names)
        parts = [whole.between(start, start + 4) for start in np.arange(0, whole.times[-1] - 4, 4)]
        moving = [part for part in parts if np.ptp(part.angles, axis=0).max() > 0.1]
        fits = [fit_spline(part.trimmed(), np.radians(1.5), 8) for part in moving]
        errors = np.degrees([fit.errors.max() for fit in fits])
        print(
            f"  {file.stem}: {len(fits)} parts, {np.median([len(fit.via) for fit in fits]):g} "
            f"points, median {np.median(errors):.1f}° rms, worst {errors.max():.1f}°"
        )


if __name__ == "__main__":
    main(rehearsal, calibration, recordings)
