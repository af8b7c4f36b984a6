"""Runs that get stuck while a device moves. The tests check them, and a benchmark times them."""

import os
import signal
import time
from contextlib import contextmanager
from pathlib import Path

from tests.support import ROOT, started, wait_until, write_tree

WHEELS = ROOT / "tests/tasks/wheels"
THINK = "<SpinA/><Think/>"


def tree_of(branches):
    body = f'<Parallel policy="success_on_all">{branches}</Parallel><Score x="{{x}}"/>'
    return write_tree(f'<Sequence><Propose parameters="{{x}}"/>{body}<Update/></Sequence>')


def timed_log():
    path = Path("wheels.log")
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return [(float(line.split()[0]), line.partition(" ")[2]) for line in lines]


def log():
    return [words for _, words in timed_log()]


def logged(words):
    """Wait for an entry, and return its time."""
    wait_until(lambda: words in log())
    return next(when for when, entry in timed_log() if entry == words)


def unstick():
    Path("go").touch()


@contextmanager
def spinning(*options):
    """The command line, once a wheel spins. In a group of its own, Ctrl-Z could suspend it."""
    with started("run", WHEELS, "--out", "run", "--json", *options, process_group=0) as process:
        try:
            logged("a spin")
            yield process
        finally:
            unstick()


def seconds_to_stop(process, ending=signal.SIGTERM):
    """From a signal to the healthy wheel's stop."""
    sent = time.monotonic()
    os.kill(process.pid, ending)
    return logged("a stop") - sent
