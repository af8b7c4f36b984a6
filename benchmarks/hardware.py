"""The drivers' and the firmware's figures: python -m benchmarks.hardware [PART]...

They run in real time against the tests' stand-ins, and need the tools that .ci/run installs.
"""

from pathlib import Path

import numpy as np

from benchmarks.common import main
from tests.drivers.hardware.board import Board, build
from tests.drivers.hardware.firmware_trials import kill_host, noisy_commands
from tests.drivers.hardware.rigs import flip_through
from trialtree.launcher.storage.export import rows
from trialtree.trees.throwing import NAMES


def learning() -> None:
    """the bottle flip through the serial drivers and the firmware's logic"""
    result = flip_through(build("native", Path.cwd()), trials=40)
    print(
        f"  first success at throw {result.first_success}; {result.successes} of 40 stand, "
        f"and {result.recent_success_rate:.0%} of the last 20"
    )


def release() -> None:
    """the same behind the bootloader under simavr: the release against what was commanded"""
    program = build("simavr", Path.cwd())
    table = [
        row for seed in range(3) for row in rows(flip_through(program, trials=4, seed=seed).run)
    ]
    asked = np.array([[row[name] for name in NAMES] for row in table])
    errors = np.abs([[row[f"true_{name}"] for name in NAMES] for row in table] - asked)
    print(
        f"  {len(table)} throws: at worst {errors[:, :3].max():.3f}° and "
        f"{errors[:, 3:].max():.2f}°/s; relative, at worst {(errors / np.abs(asked)).max():.2%}"
    )


def killed_host() -> None:
    """under simavr, from a killed host's last frame to the last pulse"""
    program = build("simavr", Path.cwd())[:-1]
    for swinging in (True, False):
        seconds = []
        for degrees in np.linspace(1, 160 if swinging else 40, 9):
            with Board(program) as board:
                seconds.append(kill_host(board, swinging, degrees))
        motion = "a full-speed swing" if swinging else "a slow move"
        print(f"  9 kills in {motion}: at most {1000 * max(seconds):.0f} ms")


def noisy_line() -> None:
    """under simavr, 1,000 motions with 1% of bytes changed or lost, both ways"""
    with Board(build("simavr", Path.cwd())[:-1]) as board:
        wrong, doubled, halted = noisy_commands(board, 1000)
    print(f"  {wrong} wrong, {doubled} doubled, {halted} halted")


if __name__ == "__main__":
    main(learning, release, killed_host, noisy_line)
