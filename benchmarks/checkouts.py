"""Running this release and another side by side, each from its own checkout."""

import os
import resource
import subprocess
import sys
from pathlib import Path

from benchmarks.common import ROOT

CHECKOUTS = {"this release": ROOT}


def take_checkout_argument() -> None:
    """Move the command line's first argument to CHECKOUTS, if it is a checkout's folder."""
    if sys.argv[1:] and Path(sys.argv[1], "src").is_dir():
        CHECKOUTS["the other"] = Path(sys.argv.pop(1)).resolve()


def run_python(checkout: Path, program: str, *arguments: str) -> str:
    """Run a program on a checkout's code, with compiled bytecode as after an installation."""
    environment = os.environ | {"PYTHONPATH": str(checkout / "src")}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    command = [sys.executable, "-c", program, *arguments]
    return subprocess.run(
        command, env=environment, check=True, capture_output=True, text=True
    ).stdout


def time_command(checkout: Path, line: str) -> float:
    """Run a command, and return its seconds of processor time."""

    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = used()
    run_python(checkout, "from trialtree.launcher.cli import main; main()", *line.split())
    return used() - before
