"""The bicycle's skills, which apply the rules of `Ride`. Their arrays have a row for each lane."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from trialtree.core.errors import LimitError
from trialtree.drivers.device import Device
from trialtree.drivers.environment import StepResult
from trialtree.drivers.tasks.bicycle import Bicycle
from trialtree.skills.skill import Failure, Skill, Steps, port
from trialtree.skills.tasks.bicycle.ride import REWARD_TERMS, Ride, RideSettings

RIDE_PORT = {"ride": port(Ride, "from SetOff")}
TRACED_LANES = 8
"""How many lanes' rides are recorded for the report."""


class BicycleSkill(Skill):
    """Base of a skill that uses the rig's `bicycle`. A subclass writes `run`."""

    ROLES: ClassVar[Mapping[str, type[Device]]] = {"bicycle": Bicycle}

    @property
    def bicycle(self) -> Bicycle:
        """The device in the role `bicycle`."""
        return self.device("bicycle", Bicycle)


class SetOff(BicycleSkill):
    """Read the bicycle's route, and start tracking progress along it."""

    READS = ("bicycle",)
    INPUT_PORTS = {"settings": port(RideSettings, "its reward and its limits")}
    OUTPUT_PORTS = {"ride": port(Ride, "how far along its route each lane is")}

    def run(self) -> None:
        bicycle, settings = self.bicycle, self.get_input("settings")
        route = bicycle.route()
        ride = Ride(settings, bicycle.settings, route, bicycle.read(), bicycle.path())
        self.set_output("ride", ride)
        self.context.recorder.trace(
            {
                "route": route[:TRACED_LANES],
                "period": bicycle.settings.period,
                "part_names": REWARD_TERMS[settings.reward],
            }
        )
        if ride.path:
            self.context.recorder.trace({"path": ride.path.outline()})


class Sense(BicycleSkill):
    """Observe the lean, the steering angle, and which way the route lies."""

    READS = ("bicycle",)
    INPUT_PORTS = RIDE_PORT
    OUTPUT_PORTS = {"observations": port(np.ndarray, "for Act")}

    def run(self) -> None:
        self.set_output("observations", self.get_input("ride").observations(self.bicycle.read()))


class Drive(BicycleSkill):
    """Apply the handlebar torque, the rider's shift and the pedal force for one period."""

    INPUT_PORTS = {"actions": port(np.ndarray, "from Act")}

    def run(self) -> Steps:
        try:
            yield self.bicycle.drive(self.get_input("actions"))
        except LimitError as error:
            raise Failure(str(error)) from None


class GuardAgainstFalls(BicycleSkill):
    """Park each bicycle that leans too far. The others ride on."""

    INPUT_PORTS = RIDE_PORT
    OUTPUT_PORTS = {"fallen": port(np.ndarray, "for JudgeRide")}

    def run(self) -> None:
        fallen = self.get_input("ride").has_fallen(self.bicycle.read())
        self.bicycle.park(fallen)
        self.set_output("fallen", fallen)


class JudgeRide(BicycleSkill):
    """Reward the step, and park each bicycle that has reached its goal or its time limit."""

    INPUT_PORTS = RIDE_PORT | {"fallen": port(np.ndarray, "from GuardAgainstFalls")}
    OUTPUT_PORTS = {"result": port(StepResult, "for Observe")}

    def run(self) -> None:
        ride: Ride = self.get_input("ride")
        now = self.bicycle.read()
        result, terms = ride.step(now, self.get_input("fallen"))
        self.bicycle.park(result.terminated | result.truncated)
        self.set_output("result", result)
        traced = now.x, now.y, now.heading, now.lean, now.steer, now.speed
        self.context.recorder.trace(
            {"ride": [row[:TRACED_LANES] for row in traced], "parts": terms[:, :TRACED_LANES]}
        )
