"""The commands that only look at a task must not wait for libraries that they do not use."""

import subprocess
import sys

import pytest

SLOW_TO_IMPORT = {"torch", "matplotlib", "cma", "optuna", "transformers", "scipy.stats"}
PROGRAM = """
import sys
from trialtree.launcher.cli import app
from trialtree.launcher.catalogue import TASKS

def loaded(*arguments):
    app(arguments, standalone_mode=False)
    print("loaded by", " ".join(arguments), ":", *sys.modules)

for kind in ("learners", "tasks", "skills", "drivers", "worlds"):
    loaded("list", kind)
for command in ("show", "check"):
    for task in TASKS:
        loaded(command, task)
"""


@pytest.mark.slow
def test_list_show_and_check_import_no_slow_library():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    lines = [line.split(" : ") for line in done.stdout.splitlines() if line.startswith("loaded by")]
    assert len(lines) > 20
    for command, modules in lines:
        assert not SLOW_TO_IMPORT.intersection(modules.split()), command
        if "learners" in command:
            assert not {"scipy.linalg", "scipy.special"}.intersection(modules.split())
