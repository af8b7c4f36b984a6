"""A parameter of every kind. The best are a gain of 0.01, a window of 7 and the mode "=leak"."""

from math import log10
from pathlib import Path

import numpy as np

from trialtree import (
    Box,
    Categorical,
    Fixed,
    Integer,
    Minimize,
    Objective,
    Problem,
    Real,
    Skill,
    Target,
    Task,
    TaskSettings,
    node,
    port,
)

WASTE = {"none": 2, "clamp": 1, "=leak": 0}


class Mix(Skill):
    """Measure the level and the waste."""

    INPUT_PORTS = {"recipe": port(np.ndarray, "from Propose")}

    def run(self):
        gain, window, mode, height = self.get_input("recipe")
        waste = WASTE[mode] + abs(len(range(window)) - 7) * height
        self.trial.measurements |= {"level": log10(gain), "waste": waste}
        self.trial.success = waste == 0 and abs(log10(gain) + 2) < 0.3


class Aim(Objective):
    level: Target = Target(value=-2)
    waste: Minimize = Minimize()


class Settings(TaskSettings):
    objective: Aim = Aim()


def problem(settings, rig, rng):
    space = Box.between(
        gain=Real(1e-4, 10, log=True),
        window=Integer(1, 10),
        mode=Categorical(list(WASTE)),
        height=Fixed(0.5),
    )
    start = {"gain": 3, "window": 2, "mode": "none"}
    measured = ("level", "waste")
    return Problem(space, start=start, measurements=measured, objective=settings.objective)


task = Task(
    name="mixer",
    summary="Find a recipe.",
    folder=Path(__file__).parent,
    roles={},
    settings=Settings,
    problem=problem,
    learners={"optuna": {}},
    trials=12,
    provides={"Mix": Mix},
    tree=node(
        "Sequence",
        node("Propose", parameters="{recipe}"),
        node("Mix", recipe="{recipe}"),
        node("Score", objective="{objective}"),
        node("Update"),
    ),
)
