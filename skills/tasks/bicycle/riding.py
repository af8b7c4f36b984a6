"""The bicycle's skills. Their arrays have a row for each lane."""

from collections.abc import Mapping
from functools import partial
from typing import ClassVar

import numpy as np

from trialtree.core.errors import LimitError
from trialtree.core.sights import Mark, Scene
from trialtree.drivers.device import Device
from trialtree.drivers.environment import StepResult
from trialtree.drivers.tasks.bicycle import Bicycle, Readings
from trialtree.skills.skill import Failure, Skill, Steps, port
from trialtree.skills.tasks.bicycle.ride import REWARD_PARTS, Ride, RideSettings

RIDE = {"ride": port(Ride, "from SetOff")}
TRACED_LANES = 8
WHEELBASE = 1.5
"""As the viewer draws it."""


class BicycleSkill(Skill):
    ROLES: ClassVar[Mapping[str, type[Device]]] = {"bicycle": Bicycle}

    @property
    def bicycle(self) -> Bicycle:
        return self.device("bicycle", Bicycle)


class SetOff(BicycleSkill):
    """Take the bicycle's route, and begin to follow it."""

    READS = ("bicycle",)
    INPUT_PORTS = {"settings": port(RideSettings, "its reward and its limits")}
    OUTPUT_PORTS = {"ride": port(Ride, "how far along its route each lane is")}

    def run(self) -> None:
        bicycle, settings = self.bicycle, self.get_input("settings")
        route = bicycle.route()
        self.set_output("ride", Ride(settings, bicycle.settings, route, bicycle.read()))
        self.context.recorder.trace(
            {
                "route": route[:TRACED_LANES],
                "period": bicycle.settings.period,
                "part_names": REWARD_PARTS[settings.reward],
            }
        )


class Sense(BicycleSkill):
    """Read the lean, the steering, and how far the heading is from the next waypoint."""

    READS = ("bicycle",)
    INPUT_PORTS = RIDE
    OUTPUT_PORTS = {"observations": port(np.ndarray, "for Act")}

    def run(self) -> None:
        self.set_output("observations", self.get_input("ride").observations(self.bicycle.read()))


class Drive(BicycleSkill):
    """Work the handlebar, the rider's shift and the pedals for one period."""

    INPUT_PORTS = {"actions": port(np.ndarray, "from Act")}

    def run(self) -> Steps:
        try:
            yield self.bicycle.drive(self.get_input("actions"))
        except LimitError as error:
            raise Failure(str(error)) from None


class GuardAgainstFalls(BicycleSkill):
    """Park each bicycle that leans too far. The others ride on."""

    INPUT_PORTS = RIDE
    OUTPUT_PORTS = {"fallen": port(np.ndarray, "for JudgeRide")}

    def run(self) -> None:
        bicycle = self.bicycle
        bicycle.park(fallen := self.get_input("ride").has_fallen(bicycle.read()))
        self.set_output("fallen", fallen)


class JudgeRide(BicycleSkill):
    """Reward the step, and park each bicycle that has reached its goal or its time limit."""

    INPUT_PORTS = RIDE | {"fallen": port(np.ndarray, "from GuardAgainstFalls")}
    OUTPUT_PORTS = {"result": port(StepResult, "for Observe")}

    def run(self) -> None:
        bicycle, few = self.bicycle, slice(TRACED_LANES)
        now = bicycle.read()
        result, parts = self.get_input("ride").judge(now, self.get_input("fallen"))
        bicycle.park(result.terminated | result.truncated)
        self.set_output("result", result)
        self.show(partial(_from_above, self.get_input("ride"), now))
        shown = now.x, now.y, now.heading, now.lean, now.steer, now.speed
        self.context.recorder.trace({"ride": [row[few] for row in shown], "parts": parts[:, few]})


def _from_above(ride: Ride, now: Readings) -> Scene:
    rear = np.column_stack([now.x, now.y])[:, None]
    front = rear + WHEELBASE * np.column_stack([-np.sin(now.heading), np.cos(now.heading)])[:, None]
    marks = [
        Mark(rear, "trail", "its track", 1),
        Mark(ride.route, "dots", "its route", 2),
        Mark(np.hstack([rear, front]), "line", "the bicycle"),
    ]
    return Scene("From above", marks=marks)
