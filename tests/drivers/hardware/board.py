"""Building the firmware, running it behind a pty, and reading what its pins did."""

import shutil
import subprocess
from pathlib import Path

import numpy as np

from tests.support import ROOT, require, wait_until

SKETCH = ROOT / "drivers/hardware/arduino/firmware/trialtree_board"
BENCHES = Path(__file__).parent / "boards"
BOOTLOADER = (
    "/usr/share/arduino/hardware/arduino/avr/bootloaders/stk500v2/stk500boot_v2_mega2560.hex"
)
STEP, VALVE, FINGERS, MOTORS, HEARD, MARK = range(6)
STEPS_PER_DEGREE = np.array([32000, 16000, 6000]) / 360
HOME_DEG = np.array([0.0, 90, 0])


def build(kind, folder):
    """The program of the bench "native" or "simavr", and what follows its two arguments.

    For simavr those are the sketch, and last the Mega's bootloader.
    """
    require(shutil.which("g++"), "g++")
    bench = folder / kind
    compile_bench = ["g++", "-O2", "-Wall", "-Werror", BENCHES / f"{kind}.cpp", "-o", bench]
    if kind == "native":
        subprocess.run([*compile_bench, f"-I{SKETCH}", "-lutil"], check=True)
        return [str(bench)]
    tools = shutil.which("arduino-builder") and Path("/usr/include/simavr").is_dir()
    require(tools, "Debian's arduino-builder, arduino-core-avr, libsimavr-dev and libelf-dev")
    libraries = ["-isystem/usr/include/simavr", "-lsimavr", "-lelf", "-lutil"]
    subprocess.run([*compile_bench, *libraries], check=True)
    (out := folder / "sketch").mkdir()
    builder = [
        *("arduino-builder", "-compile", "-fqbn", "arduino:avr:mega:cpu=atmega2560"),
        *("-hardware", "/usr/share/arduino/hardware", "-hardware", "/usr/share/arduino-builder"),
        *("-tools", "/usr/bin", "-build-path", out),
        # Debian's core does not compile without this.
        *("-prefs", "compiler.cpp.extra_flags=-DDECIMAL_DIG=__DECIMAL_DIG__"),
        SKETCH / "trialtree_board.ino",
    ]
    subprocess.run(builder, check=True, stdout=subprocess.DEVNULL)
    return [str(bench), str(out / "trialtree_board.ino.elf"), BOOTLOADER]


class Board:
    def __init__(self, program, port="board"):
        self.port = str(Path(port).absolute())
        Path(self.port).unlink(missing_ok=True)
        log = Path(f"{port}.log")
        command = [program[0], self.port, log, *program[1:]]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
        wait_until(Path(self.port).exists)
        self._log, self._partial, self._events = log.open(), "", np.empty((0, 5))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.unplug()
        self._log.close()

    def unplug(self):
        self._process.stdin.close()
        self._process.wait()

    def tell(self, *orders):
        """Change what is wired to the board. It has happened when this returns."""
        self._process.stdin.write("".join(f"{order}\n" for order in orders).encode())
        self.run_for(0)

    def run_for(self, seconds):
        """Let this much of the board's own time pass, whether or not a host speaks."""
        marks = len(self.events(MARK))
        self._process.stdin.write(f"mark {seconds}\n".encode())
        self._process.stdin.flush()
        wait_until(lambda: len(self.events(MARK)) > marks)

    def events(self, kind):
        """Rows of two values, the board's time and the wall clock's."""
        whole, _, self._partial = (self._partial + self._log.read()).rpartition("\n")
        if whole:
            self._events = np.vstack([self._events, np.array(whole.split(), float).reshape(-1, 5)])
        return self._events[self._events[:, 0] == kind, 1:]

    def tracks(self):
        """For each axis, the times of its pulses and the steps that it had made at each.

        A pulse comes as the ideal motion passes half way between two steps.
        """
        steps = self.events(STEP)
        pulses = (steps[steps[:, 0] == axis] for axis in range(3))
        return [(rows[:, 2], np.cumsum(rows[:, 1]) - rows[:, 1] / 2) for rows in pulses]

    def steps(self):
        pulses = self.events(STEP)
        return np.bincount(pulses[:, 0].astype(int), pulses[:, 1], minlength=3)


def angles_at(tracks, time):
    steps = [np.interp(time, *track, left=0) if len(track[0]) else 0 for track in tracks]
    return HOME_DEG + steps / STEPS_PER_DEGREE


def throw_at(tracks, time):
    """Angles and speeds in degrees at a release, from the pulses of the follow-through."""
    speeds = (angles_at(tracks, time + 0.025) - angles_at(tracks, time + 0.002)) / 0.023
    return np.append(angles_at(tracks, time), speeds)
