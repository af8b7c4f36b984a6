"""How the program reports its own errors."""

import sys
import traceback

from trialtree.core.errors import InputError, TrialtreeError

EXIT_FAILURE = 1
EXIT_BAD_INPUT = 2


def report_error(error: TrialtreeError) -> int:
    """Print an error without a traceback, unless a bug caused it, and return the exit status."""
    if error.__cause__ and not isinstance(error.__cause__, TrialtreeError | OSError):
        traceback.print_exception(error.__cause__)  # A bug in a skill or a driver.
    for line in [*str(error).splitlines(), *getattr(error, "__notes__", [])]:
        print(f"error: {line}", file=sys.stderr)
    return EXIT_BAD_INPUT if isinstance(error, InputError) else EXIT_FAILURE
