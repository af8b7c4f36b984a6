"""What tests in several folders use."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from tests.processes import cli as cli
from trialtree.core.seeding import stream
from trialtree.drivers.command import timer
from trialtree.drivers.robots.swing import plan_swing
from trialtree.launcher.config.plan import new_plan
from trialtree.launcher.storage.recording import Recording
from trialtree.launcher.storage.run_folder import RunFolder

ROOT = Path(__file__).parent.parent
CORRIDOR = ROOT / "tests/tasks/corridor"
LEVER = ROOT / "tests/tasks/lever"
BALL_CAMERA = ROOT / "examples/ball-camera.toml"
COMMAND = Path(sys.executable).with_name("trialtree")
STANDING_THROW = np.array([10.0, 70, 15, 20, -40, 735])
SCORING_THROW = np.array([23.4, 51.5, -13.1, 124, 215, 223])
"""At the middle goal."""


def installed_cli(*arguments):
    """As `cli`, but through the installed command, from its first import to its exit."""
    return subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, text=True, input="")


@contextmanager
def started(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    with subprocess.Popen([COMMAND, *map(str, arguments)], **options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)


def slow(*values):
    """One case of a parametrised test, which only `make test-all` runs."""
    return pytest.param(*values, marks=pytest.mark.slow)


def require(present, what):
    """Skip a test on a machine that lacks its tools. In CI, which installs them, fail it."""
    if not present:
        (pytest.fail if os.environ.get("TRIALTREE_NO_SKIPS") else pytest.skip)(f"needs {what}")


def require_vision():
    require(find_spec("transformers"), "the extra vision")


def write_tree(body, name="tree.xml", extra=""):
    """A tree file whose body begins on line 2."""
    path = Path(name)
    path.write_text(f'<root><BehaviorTree ID="Main">\n{body}\n</BehaviorTree>{extra}</root>')
    return path


class Bench:
    """A task's simulated rig, worked by hand instead of by a tree."""

    def __init__(self, setup):
        self.setup, self.rig, self.world = setup, setup.built.rig, setup.built.world
        self.problem = setup.learner.problem
        self.clock, self.arm = self.rig.clock, self.rig.devices["arm"]
        self.gripper = self.rig.devices["gripper"]
        self.trials = 0

    def finish(self, command):
        self.rig.finish(command)

    def load(self):
        self.trials += 1
        self.world.begin_trial(stream(0, self.trials, "world"))
        self.rig.begin_trial(0, self.trials)
        self.finish(self.rig.devices["operator"].load("bottle"))
        self.finish(self.gripper.close())

    def swing(self, throw):
        return plan_swing(self.arm, *np.radians(throw).reshape(2, 3))

    def throw(self, throw, goal=None):
        self.load()
        if goal is not None:
            self.finish(self.rig.devices["goal"].move_to(np.array(goal)))
        self.finish(self.arm.follow(self.swing(throw)))
        self.finish(self.gripper.confirm_open())
        return self.world.referee()[0]

    def wait_out_flight(self):
        self.finish(timer(self.clock, self.world.released_at + 2))

    def film(self):
        self.wait_out_flight()
        return self.rig.devices["camera"].frames(since=self.world.released_at)


@contextmanager
def bench(task="bottle-flip", config=None, settings=None):
    settings = {"rig.gripper.miss_rate": 0} | (settings or {})
    plan = new_plan(task, config=config, settings=settings)
    with plan.set_up() as setup, setup.built.rig.connected():
        yield Bench(setup)


def events(run, trial=1):
    """Each as its node's label and its status."""
    with RunFolder.read(Path(run)) as folder, Recording.read(Path(run)) as recording:
        nodes, recorded = list(folder.spec.tree.walk()), recording.pass_of(trial)
    names = ("INVALID", "RUNNING", "SUCCESS", "FAILURE", "SKIPPED")
    return [(nodes[e["node"]].label, names[e["status"]]) for e in recorded.events]
