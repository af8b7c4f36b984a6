"""Limiting the threads of numerical libraries. More of them can change the rounding."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import cv2
from threadpoolctl import ThreadpoolController


def thread_variables(threads: int) -> dict[str, str]:
    """The environment variables that give a library so many threads when it is loaded."""
    return {f"{library}_NUM_THREADS": str(threads) for library in ("OMP", "OPENBLAS", "MKL")}


@contextmanager
def thread_limit(threads: int) -> Iterator[None]:
    """Limit BLAS, OpenMP and OpenCV to so many threads during a block.

    That includes a library that is first imported in the block, as SciPy's BLAS and torch often
    are. Afterwards it gets as many threads as the others have again.
    """
    with ExitStack() as stack:
        loaded = ThreadpoolController()
        stack.callback(_release_newcomers, loaded)
        stack.enter_context(loaded.limit(limits=threads))
        stack.callback(cv2.setNumThreads, cv2.getNumThreads())
        cv2.setNumThreads(threads)
        for name, value in thread_variables(threads).items():
            if name in os.environ:
                stack.callback(os.environ.update, {name: os.environ[name]})
            else:
                stack.callback(os.environ.pop, name, None)
            os.environ[name] = value
        yield


def _release_newcomers(loaded: ThreadpoolController) -> None:
    earlier = {library["filepath"]: library["num_threads"] for library in loaded.info()}
    for library in ThreadpoolController().lib_controllers:
        if library.filepath not in earlier:
            library.set_num_threads(max(earlier.values(), default=os.cpu_count()))
