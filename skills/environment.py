"""Skills of a stepped environment."""

import numpy as np

from trialtree.core.errors import LimitError
from trialtree.drivers.environment import Environment, StepResult
from trialtree.skills.skill import Failure, Skill, Steps, port


class ReadEnvironment(Skill):
    """Take each lane's observation."""

    ROLES = {"environment": Environment}
    READS = ("environment",)
    OUTPUT_PORTS = {"observations": port(np.ndarray, "for Act")}

    def run(self) -> None:
        self.set_output("observations", self.device("environment", Environment).read().observations)


class StepEnvironment(Skill):
    """Take one step in each lane."""

    ROLES = {"environment": Environment}
    INPUT_PORTS = {"actions": port(np.ndarray, "from Act")}
    OUTPUT_PORTS = {"result": port(StepResult, "for Observe")}

    def run(self) -> Steps:
        environment = self.device("environment", Environment)
        try:
            yield environment.step(self.get_input("actions"))
        except LimitError as error:
            raise Failure(str(error)) from None
        self.set_output("result", environment.read())
