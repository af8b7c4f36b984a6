"""Small skills for recovery branches, and BehaviorTree.CPP's own leaves."""

import math

from trialtree.core.errors import TreeError
from trialtree.core.trial import TrialStatus
from trialtree.drivers.command import timer
from trialtree.drivers.operator import Operator
from trialtree.skills.skill import Failure, Skill, Steps, port


class AlwaysSuccess(Skill):
    """Succeed at once."""

    def run(self) -> None:
        pass


class AlwaysFailure(Skill):
    """Fail at once."""

    def run(self) -> None:
        raise Failure("it always fails")


class Sleep(Skill):
    """Wait, on the rig's clock."""

    INPUT_PORTS = {"msec": port(int, "milliseconds")}

    def run(self) -> Steps:
        yield self.sleep(self.get_input("msec") / 1000)


class KeepRate(Skill):
    """Wait for the next beat of a steady rate, so that the loop around it does not drift."""

    INPUT_PORTS = {"hz": port(float, "beats a second, on the rig's clock")}

    def run(self) -> Steps:
        if not 0 < (hz := self.get_input("hz")) < math.inf:
            raise TreeError(f"its hz must be above 0, not {hz:g}")
        clock = self.context.rig.clock
        yield timer(clock, clock.next_beat(1 / hz))


class Confirm(Skill):
    """Ask the operator to do something, and wait until it is done."""

    ROLES = {"operator": Operator}
    INPUT_PORTS = {"request": port(str, "what to ask for")}

    def run(self) -> Steps:
        yield self.device("operator", Operator).confirm(self.get_input("request"))


class Ask(Skill):
    """Ask the operator a question, such as whether a trial worked. It succeeds on either answer."""

    ROLES = {"operator": Operator}
    INPUT_PORTS = {"question": port(str, "what to ask")}
    OUTPUT_PORTS = {"yes": port(bool, "whether the answer was yes")}

    def run(self) -> Steps:
        operator = self.device("operator", Operator)
        yield (answer := operator.choose(self.get_input("question"), {"y": "yes", "n": "no"}))
        self.set_output("yes", answer.result == "y")


class PutBack(Skill):
    """Ask the operator to put an object back where it starts, and wait until it is done."""

    ROLES = {"operator": Operator}
    INPUT_PORTS = {"object": port(str, "its name")}

    def run(self) -> Steps:
        yield self.device("operator", Operator).put_back(self.get_input("object"))


class GiveUp(Skill):
    """Fail so that the trial is unobserved, with the last failure as its cause. The run goes on."""

    def run(self) -> None:
        raise Failure(self.context.last_failure or "the tree gave up", TrialStatus.UNOBSERVED)
