"""Running the command line in another process, without waiting seconds for its imports."""

import multiprocessing
import os
import sys
from pathlib import Path
from subprocess import CompletedProcess
from tempfile import TemporaryDirectory

from trialtree.launcher.cli import main

PROCESSES = multiprocessing.get_context("forkserver")
"""Each is forked from a server that has imported the heavy libraries, and has run nothing."""
PROCESSES.set_forkserver_preload(
    [
        "pytest",
        "trialtree.launcher.api",
        "trialtree.launcher.cli.terminal",
        "trialtree.launcher.report.page",
        "trialtree.trees.bottle_flip",
        "scipy.interpolate",
        "scipy.ndimage",
        "scipy.stats",
        "torch",
    ]
)


def cli(*arguments):
    """Run `trialtree` with these arguments and no input, as `subprocess.run` would."""
    command = ["trialtree", *map(str, arguments)]
    with TemporaryDirectory() as folder:
        out, errors = Path(folder, "out"), Path(folder, "errors")
        process = PROCESSES.Process(target=_main, args=(command, dict(os.environ), out, errors))
        process.start()
        try:
            process.join()
        finally:
            process.kill()
        return CompletedProcess(command, process.exitcode, out.read_text(), errors.read_text())


def _main(command, environment, out, errors):
    sys.argv = command
    os.environ.clear()
    os.environ.update(environment)
    for stream, path in ((sys.stdout, out), (sys.stderr, errors)):
        with path.open("w") as file:
            os.dup2(file.fileno(), stream.fileno())
    main()
