"""The simulated SO-101 against recordings of a real one: python -m benchmarks.so101_servo [PART]...

The recordings are from isaac-sim2real/sage (Apache-2.0): scripted motions at 50 Hz.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.optimize import least_squares

from benchmarks.common import ROOT, main
from trialtree.core.spaces import Array
from trialtree.sims.bullet import Bullet
from trialtree.sims.scene.assembly import Assembly, SceneArmSettings
from trialtree.sims.scene.robot import Robot
from trialtree.sims.scene.servo import SERVOS

RECORDINGS = ROOT.parent / "shared/data/so101-recordings"
FITTED, HELD_OUT = ("prbs_excitation", "random_waypoints"), ("chirp_sweep", "pick_place")
START = {"delay": 0.035, "lag": 0.07, "flex": 0.18, "dead_band": 0.003, "gear_friction": 0.5}
PERIOD = 0.008


def errors(recording: str, every: int = 1, **servo: float) -> Array:
    """Replay a recording's commands, and return simulated minus real angles in degrees, (n, 5)."""
    rows = np.loadtxt(RECORDINGS / f"{recording}.csv", delimiter=",", skiprows=1)
    times, commanded, measured = rows[:, 0], rows[:, 1:6], rows[:, 7:12]
    settings = SceneArmSettings(model="so101", home=commanded[0].tolist(), bench=-1, servo=servo)
    bullet = Bullet.with_gravity()
    with TemporaryDirectory() as folder:
        robot = Robot(
            Assembly(settings, None, bullet, Path(folder, "a.urdf"), PERIOD), bullet, PERIOD
        )
    robot.command(
        0, lambda at: np.column_stack([np.interp(at, times, j) for j in commanded.T]), times[-1]
    )
    ticks = np.rint(times[::every] / PERIOD).astype(int)
    simulated = np.array([robot.positions(tick)[robot.assembly.driven] for tick in ticks])
    bullet.disconnect()
    return np.degrees(simulated - measured[::every])


def rms(recording: str, **servo: float) -> Array:
    return np.sqrt(np.mean(errors(recording, **servo) ** 2, axis=0))


def fit() -> None:
    """the servo's five numbers, by least squares on two recordings"""

    def residuals(values: Array) -> Array:
        servo = dict(zip(START, values.tolist(), strict=True))
        each = [errors(name, every=3, **servo).ravel() for name in FITTED]
        return np.concatenate([error / np.sqrt(len(error)) for error in each])

    start = np.array(list(START.values()))
    found = least_squares(
        residuals, start, bounds=(0, 1), x_scale=start, diff_step=0.02, max_nfev=8
    )
    print(f"  {dict(zip(START, found.x.round(4).tolist(), strict=True))}")


def test() -> None:
    """rms error in degrees of pan, lift, elbow, wrist flex and wrist roll"""
    print(f"  {SERVOS['so101']}")
    ideal = {"delay": 0, "lag": 0, "sag": 0, "dead_band": 0, "gear_friction": 0}
    for name in (*FITTED, *HELD_OUT):
        use = "fitted" if name in FITTED else "held out"
        print(f"  {name} ({use}): {rms(name).round(2)}")
        print(f"    with ideal joints: {rms(name, **ideal).round(2)}")


if __name__ == "__main__":
    main(fit, test)
