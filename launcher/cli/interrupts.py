"""Ending a command by Ctrl-C or another signal."""

import math
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Event
from types import FrameType

from trialtree.drivers.safety.signals import ENDINGS
from trialtree.drivers.safety.supervisor import last_words

STOPPING_SECONDS = 3.0


@contextmanager
def signals_interrupt(before_exit: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Make every polite way of ending the process unwind it, as Ctrl-C does.

    If it is too stuck to unwind once a real rig has stopped, call `before_exit` and end it.
    """
    last = -math.inf

    def interrupt(number: int, frame: FrameType | None) -> None:
        nonlocal last
        name = signal.Signals(number).name
        if name == "SIGHUP":  # The terminal is gone, and writing to it would raise.
            nowhere = os.open(os.devnull, os.O_WRONLY)
            os.dup2(nowhere, 1)
            os.dup2(nowhere, 2)
        # An impatient second signal must not cut short the stopping of the devices.
        if time.monotonic() - last > STOPPING_SECONDS:
            last = time.monotonic()
            raise KeyboardInterrupt(name)

    endings = [number for number in signal.Signals if number.name in ENDINGS]
    for number in endings:
        if number.name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN:  # As by nohup.
            signal.signal(number, interrupt)
    outer = last_words.set(before_exit)
    try:
        yield
    except KeyboardInterrupt:
        for number in endings:  # Python drops its handlers as it exits, which would lose the 130.
            signal.signal(number, signal.SIG_IGN)
        raise
    finally:
        last_words.reset(outer)


def serve_until_interrupted() -> None:
    """Keep the process, and so its viewer, alive until Ctrl-C."""
    print("The page stays open until Ctrl-C.", file=sys.stderr, flush=True)
    with suppress(KeyboardInterrupt), signals_interrupt():
        Event().wait()
