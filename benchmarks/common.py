"""What the benchmarks share."""

import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import TypeVar

T = TypeVar("T")
EXAMPLES = Path(__file__).resolve().parent.parent / "examples"
SEEDS = range(20)
"""Defaults were tuned on seeds from 1000 up, never on these."""


def over_seeds(job: Callable[[int], T], seeds: Iterable[int] = SEEDS) -> list[T]:
    """Run a job for each seed, on every core. Nothing that is timed goes through here."""
    with ProcessPoolExecutor() as pool:
        return list(pool.map(partial(in_scratch, job), seeds))


def in_scratch(job: Callable[..., T], *arguments: object) -> T:
    with TemporaryDirectory() as folder, chdir(folder):
        return job(*arguments)


def main(*parts: Callable[[], None]) -> None:
    """Run the parts named on the command line, or all."""
    named = {part.__name__: part for part in parts}
    if unknown := set(sys.argv[1:]) - named.keys():
        sys.exit(f"no part {', '.join(unknown)}. Valid: {', '.join(named)}")
    for name in sys.argv[1:] or named:
        print(f"{name}: {named[name].__doc__}", flush=True)
        began = perf_counter()
        in_scratch(named[name])
        print(f"  (took {perf_counter() - began:.0f} s)", flush=True)
