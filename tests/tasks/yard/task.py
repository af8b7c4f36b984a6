"""Grasp a ball, then toss it. How far it flies depends on where it sits in the hand."""

from pathlib import Path

import numpy as np

from trialtree import (
    Box,
    Config,
    Failure,
    Objective,
    Problem,
    SimulatedDevice,
    Skill,
    Subtask,
    Target,
    Task,
    TaskSettings,
    TrialStatus,
    Verdict,
    World,
    port,
    timer,
)


class Yard(World):
    def begin_trial(self, rng):
        self.rng, self.distance = rng, 0.0

    def referee(self):
        return [Verdict(None, {"distance": self.distance})]


class Hand(SimulatedDevice):
    told = []
    """What all hands were told, as (hand, command, number)."""
    offset = 0.0

    def begin_trial(self, rng):
        super().begin_trial(rng)
        self.offset = 0.0

    def grasp(self, width):
        self.offset = width - 0.3 + self.world.rng.normal(0, 0.02)
        return self._move("grasp", width)

    def throw(self, speed):
        self.world.distance = self.distance = 2 * speed + 2 * self.offset
        return self._move("throw", speed)

    def _move(self, command, number):
        self.told.append((self, command, number))
        cancelled = lambda: self.told.append((self, "cancel", None))  # noqa: E731
        return timer(self.clock, self.clock.now() + 1, on_cancel=cancelled)

    def stop(self):
        pass


class Squeeze(Skill):
    ROLES = {"hand": Hand}
    INPUT_PORTS = {"width": port(np.ndarray, ""), "slips": port(float, "", 0.0)}
    OUTPUT_PORTS = {"seat": port(np.ndarray, "the ball's offset")}

    def run(self):
        hand = self.device("hand", Hand)
        yield hand.grasp(self.get_input("width")[0])
        if self.context.rng.random() < self.get_input("slips"):
            raise Failure("it slipped", TrialStatus.UNOBSERVED)
        self.trial.measurements["offset"] = hand.offset
        self.trial.success = abs(hand.offset) < 0.1
        self.set_output("seat", np.array([hand.offset]))


class IsHeld(Skill):
    INPUT_PORTS = {"seat": port(np.ndarray, "")}

    def run(self):
        if abs(self.get_input("seat")[0]) >= 0.1:
            raise Failure("it is not held", TrialStatus.UNOBSERVED)


class Fling(Skill):
    """Its success is a distance near the trial's goal, or else near 1."""

    ROLES = {"hand": Hand}
    INPUT_PORTS = {"speed": port(np.ndarray, "")}

    def run(self):
        hand, trial = self.device("hand", Hand), self.trial
        yield hand.throw(self.get_input("speed")[0])
        trial.measurements["distance"] = hand.distance * self.context.rig.calibration.scale
        trial.success = abs(trial.measurements["distance"] - trial.parameters.get("goal", 1)) < 0.1


class Calibration(Config):
    scale: float = 1


GRASP, TOSS = Objective.of(offset=Target(value=0)), Objective.of(distance=Target(value=1))


class Settings(TaskSettings):
    gently: type(GRASP) = GRASP
    far: type(TOSS) = TOSS


def grasp(settings, rig, rng):
    return Problem(Box.between(width=(0, 1)), measurements=("offset",), objective=settings.gently)


def toss(settings, rig, rng):
    return Problem(
        Box.between(speed=(0, 2)),
        context=Box.between(offset=(-0.1, 0.1)),
        measurements=("distance",),
        objective=settings.far,
    )


task = Task(
    name="yard",
    summary="Grasp, then toss.",
    folder=Path(__file__).parent,
    roles={"hand": Hand},
    subtasks={"grasp": Subtask(grasp, "cma-es"), "toss": Subtask(toss)},
    trials=12,
    eval_trials=10,
    settings=Settings,
    calibration=Calibration,
    provides={"yard": Yard, "hand": Hand} | {c.__name__: c for c in (Squeeze, IsHeld, Fling)},
)
