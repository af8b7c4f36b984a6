"""What the benchmarks share. Comparisons over seeds are not here: they are in experiments/."""

import sys
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np

ROOT = Path(__file__).resolve().parent.parent


def main(*parts: Callable[[], None]) -> None:
    """Run the parts named on the command line, or all, each in a scratch folder."""
    named = {part.__name__: part for part in parts}
    if unknown := set(sys.argv[1:]) - named.keys():
        sys.exit(f"no part {', '.join(unknown)}. Valid: {', '.join(named)}")
    for name in sys.argv[1:] or named:
        print(f"{name}: {named[name].__doc__}", flush=True)
        began = perf_counter()
        with TemporaryDirectory() as folder, chdir(folder):
            named[name]()
        print(f"  (took {perf_counter() - began:.0f} s)", flush=True)


def register_fetch() -> None:
    """Register Gymnasium-Robotics' environments, and make them work under MuJoCo 4."""
    from gymnasium_robotics.utils import mujoco_utils

    # Its own accessors fail an assertion about joint types under MuJoCo 4.
    mujoco_utils.get_joint_qpos = lambda _, data, name: data.joint(name).qpos.copy()
    mujoco_utils.get_joint_qvel = lambda _, data, name: data.joint(name).qvel.copy()
    mujoco_utils.set_joint_qpos = lambda _, data, name, to: np.copyto(data.joint(name).qpos, to)
