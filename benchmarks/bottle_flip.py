"""The bottle flip's speed: python -m benchmarks.bottle_flip"""

import subprocess
import sys
from pathlib import Path
from statistics import median
from time import perf_counter

from benchmarks.common import main, time_default_runs


def _seconds(*arguments: str) -> float:
    began = perf_counter()
    command = Path(sys.executable).with_name("trialtree")
    subprocess.run([command, *arguments], check=True, capture_output=True)
    return perf_counter() - began


def speed() -> None:
    """wall time, one process at a time"""
    time_default_runs("bottle-flip", count=10)
    print(f"  --help: {median(_seconds('--help') for _ in range(9)):.2f} s")
    print(f"  the whole command, with imports and report: {_seconds('run', 'bottle-flip'):.1f} s")


if __name__ == "__main__":
    main(speed)
