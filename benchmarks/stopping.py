"""How soon a stuck real run stops its healthy devices: python -m benchmarks.stopping [PART]..."""

import signal
from collections.abc import Callable
from contextlib import chdir
from tempfile import TemporaryDirectory

from benchmarks.common import main
from tests.wheels import THINK, logged, seconds_to_stop, spinning, tree_of

REPEATS = 3


def _worst(name: str, measure: Callable[[], float]) -> None:
    seconds = []
    for _ in range(REPEATS):
        with TemporaryDirectory() as folder, chdir(folder):
            seconds.append(measure())
    print(f"  {name}, {REPEATS} runs: at most {1000 * max(seconds):.0f} ms", flush=True)


def _after_signal(ending: signal.Signals, when: str, *options: object) -> float:
    with spinning(*options) as process:
        logged(when)
        return float(seconds_to_stop(process, ending))


def _after_timeout(branches: str, *options: object) -> float:
    with spinning("--tree", tree_of(branches), *options):
        return float(logged("a stop") - logged("a spin") - 0.5)


def signals() -> None:
    """from a signal to the healthy device's stop"""
    term, hangs = signal.SIGTERM, "--set=rig.b.hangs_in="
    _worst("Ctrl-Z", lambda: _after_signal(signal.SIGTSTP, "b spin"))
    _worst("a hung cancel", lambda: _after_signal(term, "b spin", f"{hangs}cancel"))
    _worst("a hung stop", lambda: _after_signal(term, "b spin", f"{hangs}stop"))
    _worst("a hung poll", lambda: _after_signal(term, "stuck", f"{hangs}poll"))
    _worst("a native call", lambda: _after_signal(term, "stuck", "--tree", tree_of(THINK)))


def timeouts() -> None:
    """from the end of a Timeout to the healthy device's stop"""
    beside = '<Timeout msec="500"><SpinA/></Timeout><Think/>'
    other = '<SpinA/><Timeout msec="500"><SpinB/></Timeout>'
    _worst("a native call", lambda: _after_timeout(beside))
    _worst("a hung cancel", lambda: _after_timeout(other, "--set=rig.b.hangs_in=cancel"))


if __name__ == "__main__":
    main(signals, timeouts)
