"""The SO-101's figures: the rehearsal, camera-to-robot calibration and taught motions.

    python -m benchmarks.so101 [rehearsal] [calibration] [recordings]

It needs the extra stand-ins, and the maker's model and the recordings in ../shared/data.
"""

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

SEEDS, TRIALS, WINDOW = range(1, 7), 24, 4


def on_the_makers_model(seed: int, source: Path | None) -> list[bool]:
    """The referee's verdict on each trial of a run through the real driver."""
    with so101_bench.rehearsal() as bench:
        result = trialtree.run(
            so101_bench.TASK,
            rig=so101_bench.RIG,
            settings=bench.settings() | {"recording_mb": 0},
            seed=1000 + seed,  # Other holes than in the scene.
            trials=TRIALS,
            from_run=source,
        )
    return [bool(row["true_success"]) for row in trialtree.rows(result.run)]


def rehearsal() -> None:
    """Putts on the maker's model through the real driver, cold and from 50 trials in `scene`."""
    runs: dict[str, list[list[bool]]] = {"cold": [], "warm": []}
    for seed in SEEDS:
        learned = trialtree.run("putt", seed=seed, settings={"recording_mb": 0})
        for name, source in (("cold", None), ("warm", learned.run)):
            runs[name].append(successes := on_the_makers_model(seed, source))
            print(f"  seed {seed:2}, {name}: {''.join('.o'[s] for s in successes)}", flush=True)
    for name, successes in runs.items():
        rates = np.convolve(np.mean(successes, axis=0), np.ones(WINDOW) / WINDOW, "valid")
        print(f"  {name}, by {WINDOW} trials:", *(f"{rate:.0%}" for rate in rates[::WINDOW]))
        for level in (0.7, 0.85):
            before = next((n for n, rate in enumerate(rates) if rate >= level - 1e-9), None)
            print(f"    trials before {WINDOW} in a row reach {level:.0%} over the seeds: {before}")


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
