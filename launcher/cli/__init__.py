"""The command line. Each command imports what it needs, so that --help is quick."""

import atexit
import gc
import sys
import traceback

import typer

from trialtree.core.errors import InputError, TrialtreeError
from trialtree.launcher.cli import (
    authoring,
    labelling,
    results,
    running,
    sweep,
    task_commands,
    workbench,
)
from trialtree.launcher.cli.options import APP_STYLE

EXIT_FAILURE = 1
EXIT_BAD_INPUT = 2
OBJECTS_BETWEEN_COLLECTIONS = 10_000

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
    try:
        app()
    except TrialtreeError as error:
        _explain(error)
        sys.exit(EXIT_BAD_INPUT if isinstance(error, InputError) else EXIT_FAILURE)


def _explain(error: TrialtreeError) -> None:
    if error.__cause__ and not isinstance(error.__cause__, TrialtreeError | OSError):
        traceback.print_exception(error.__cause__)  # A bug in a skill or a driver.
    for line in [*str(error).splitlines(), *getattr(error, "__notes__", [])]:
        print(f"error: {line}", file=sys.stderr)
