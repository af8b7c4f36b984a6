"""Two devices that count as real and log what they are told, and ways for a run to get stuck."""

import ctypes
import time
from pathlib import Path

import numpy as np

from trialtree.core.config import Config
from trialtree.core.spaces import Box
from trialtree.drivers.command import Command
from trialtree.drivers.device import Device
from trialtree.drivers.operator import Operator
from trialtree.learners.problem import Problem
from trialtree.skills.skill import Skill, port
from trialtree.trees.task import Task

UNTIL_GO = b"""exec >/dev/null 2>&1; cat; echo 0 stuck >> wheels.log
while [ ! -e go ] && kill -0 $PPID; do sleep 0.05; done"""
"""Its `cat` ends only once the caller is inside `pclose`."""


def note(words):
    with Path("wheels.log").open("a") as log:
        print(time.monotonic(), words, file=log)


def block(how):
    """Until the file `go` exists. No signal handler can run during a native one."""
    if how == "native":
        libc = ctypes.CDLL(None)
        libc.popen.restype = ctypes.c_void_p
        libc.pclose(ctypes.c_void_p(libc.popen(UNTIL_GO, b"w")))
    else:
        note("stuck")
    while not Path("go").exists():
        time.sleep(0.02)


class WheelSettings(Config):
    name: str
    hangs_in: str = ""
    how: str = "native"


class Wheel(Device):
    Settings = WheelSettings
    spun = False

    def call(self, method):
        if method == self.settings.hangs_in:
            block(self.settings.how)
        note(f"{self.settings.name} {method}")

    def spin(self):
        self.call("spin")
        self.spun = True
        return Command(on_cancel=lambda: self.call("cancel"))

    def poll(self):
        if self.spun and self.settings.hangs_in == "poll":
            self.call("poll")

    def stop(self):
        self.call("stop")

    def disconnect(self):
        self.call("disconnect")


class Person(Operator):
    def choose(self, question, choices):
        return Command.finished(next(iter(choices)))


class SpinA(Skill):
    ROLES = {"a": Wheel}

    def run(self):
        yield self.device("a", Wheel).spin()


class SpinB(Skill):
    ROLES = {"b": Wheel}

    def run(self):
        yield self.device("b", Wheel).spin()


class Score(Skill):
    INPUT_PORTS = {"x": port(np.ndarray, "the proposal")}

    def run(self):
        self.trial.reward = float(self.get_input("x")[0])


class Think(Skill):
    INPUT_PORTS = {"how": port(str, "native or python", default="native")}

    def run(self):
        block(self.get_input("how"))


task = Task(
    name="wheels",
    summary="Spin until stopped.",
    folder=Path(__file__).parent,
    roles={"a": Wheel, "b": Wheel},
    problem=lambda settings, rig, rng: Problem(Box(("x",), -np.ones(1), np.ones(1))),
    learners={"random": {}},
    trials=1,
    provides={"wheel": Wheel, "person": Person}
    | {skill.__name__: skill for skill in (SpinA, SpinB, Score, Think)},
)
