import json
import os
import subprocess
import sys

import pytest

from trialtree.core.threads import thread_variables

# In a new interpreter, so that SciPy and torch are first imported in the middle of the run.
PROGRAM = """
import json, os, threadpoolctl, trialtree

def counts():
    return sorted({library["num_threads"] for library in threadpoolctl.threadpool_info()})

def during(progress):
    if progress.done:
        import scipy.linalg, torch
        print(json.dumps([counts(), torch.get_num_threads()]))

trialtree.run("bottle-flip", trials=1, on_progress=during)
print(json.dumps([counts(), os.environ["OPENBLAS_NUM_THREADS"]]))
"""


@pytest.mark.slow
def test_libraries_that_a_run_imports_late_keep_to_its_threads_and_are_then_released():
    environment = os.environ | thread_variables(2)
    command = [sys.executable, "-c", PROGRAM]
    printed = subprocess.run(command, env=environment, capture_output=True, check=True).stdout
    during, after = map(json.loads, printed.splitlines())
    assert during == [[1], 1]
    assert after == [[min(2, len(os.sched_getaffinity(0)))], "2"]
