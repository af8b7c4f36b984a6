"""A task whose devices count as real, and write all that they are told to a log."""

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


class LeverSettings(Config):
    log: str
    hang_on_pull: int = 0
    raise_on_pull: int = 0
    nan_on_pull: int = 0
    stop_fails: bool = False
    stop_awaits: str = "."
    """A file, which its stop waits for."""


class Lever(Device):
    Settings = LeverSettings
    pulls = 0

    def note(self, word):
        with Path(self.settings.log).open("a") as log:
            print(word, file=log)

    def connect(self):
        self.note("connect")

    def pull(self):
        self.pulls += 1
        command = Command(on_cancel=lambda: self.note("cancel"))
        if self.pulls == self.settings.raise_on_pull:
            raise ZeroDivisionError("a bug")
        if self.pulls == self.settings.hang_on_pull:
            self.note("hang")
        else:
            command.finish()
        return command

    def stop(self):
        self.note("stop")
        while not Path(self.settings.stop_awaits).exists():
            time.sleep(0.01)
        if self.settings.stop_fails:
            raise OSError("cable out")

    def disconnect(self):
        self.note("disconnect")


class Keys(Config):
    keys: str = ""
    """For one trial after another, where a space is Enter. After these, the usual answer."""


class Person(Operator):
    Settings = Keys

    def connect(self):
        self.keys = iter(self.settings.keys)

    def choose(self, question, choices):
        key = next(self.keys, " ") if question.startswith("Trial") else " "
        return Command.finished(next(iter(choices)) if key == " " else key)


class Pull(Skill):
    ROLES = {"lever": Lever}
    INPUT_PORTS = {"force": port(np.ndarray, "how hard")}

    def run(self):
        lever = self.device("lever", Lever)
        yield lever.pull()
        miss = self.get_input("force")[0] - 0.5
        self.trial.reward = np.nan if lever.pulls == lever.settings.nan_on_pull else -(miss**2)
        self.trial.success = abs(miss) < 0.2


task = Task(
    name="lever",
    summary="Pull just hard enough.",
    folder=Path(__file__).parent,
    roles={"lever": Lever, "spare": Lever},
    problem=lambda settings, rig, rng: Problem(Box(("force",), -np.ones(1), np.ones(1))),
    learners={"finite-difference": {"learner": {"probes": 2}}},
    trials=8,
    provides={"lever": Lever, "Pull": Pull, "person": Person},
)
