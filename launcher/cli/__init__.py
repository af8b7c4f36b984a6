"""The command line. Each command imports what it needs, so that --help is quick."""

import atexit
import gc
import os
import sys

import typer

from trialtree.core.errors import TrialtreeError
from trialtree.launcher.cli import (
    authoring,
    labelling,
    results,
    running,
    sweep,
    task_commands,
    workbench,
)
from trialtree.launcher.cli.errors import report_error
from trialtree.launcher.cli.options import APP_STYLE

OBJECTS_BETWEEN_COLLECTIONS = 10_000
BLAS_SPIN = "18"
"""An idle OpenBLAS thread spins for 2 to this power of cycles before it sleeps. By default it is
a tenth of a second, on every core, each time that NumPy, SciPy or OpenCV loads its copy."""

app = typer.Typer(
    help="Robots learn by trial and error, and a behaviour tree runs every trial.", **APP_STYLE
)
for _module in (running, results, authoring, sweep, workbench, labelling, task_commands):
    app.add_typer(_module.app)


def main() -> None:
    """Run the program `trialtree`. Its own errors are printed without a traceback."""
    # The collector would keep searching all that imports make, and once more at the exit.
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", BLAS_SPIN)
    try:
        app()
    except TrialtreeError as error:
        sys.exit(report_error(error))
