"""Roles that a tree rewires, such as <Spin motor="left"/>."""

import pytest

from tests.support import cli
from tests.trees.engine.test_groot import Before, Motor, Spin, saved
from tests.trees.engine.test_tree import Log
from trialtree.core.clock import VirtualClock
from trialtree.core.config import Config
from trialtree.core.errors import InputError
from trialtree.drivers.rig import Rig
from trialtree.launcher.catalogue import Catalogue
from trialtree.skills.context import Context
from trialtree.trees.engine.checker import Checker
from trialtree.trees.engine.reader import read_tree
from trialtree.trees.engine.tree import Tree

SUBTREES = """
<BehaviorTree ID="Plain"><Spin speed="1"/></BehaviorTree>
<BehaviorTree ID="Named"><Spin speed="2" motor="{which}"/></BehaviorTree>
<BehaviorTree ID="Outer"><Sequence><SubTree ID="Plain"/><Spin speed="3" motor="{motor}"/>
<Spin speed="4" motor="right"/></Sequence></BehaviorTree>"""


class Logged(Motor):
    def spin(self, speed):
        self.commands.append(f"{self.role}{speed}")
        return super().spin(speed)


def commands(body):
    """What each motor was told, and the speed that each skill found at its end."""
    clock, log, given = VirtualClock(), Log(), []
    motors = {role: Logged(Config(), clock) for role in ("motor", "left", "right")}
    for role, motor in motors.items():
        motor.role, motor.commands = role, given
    skills = Catalogue.of({"Spin": Spin, "Before": Before}).skills
    file = saved(body, SUBTREES)
    file.write_text(file.read_text().replace("<root ", '<root main_tree_to_execute="Main" '))
    source = read_tree(file)
    Checker(skills, dict.fromkeys(motors, Motor), None, {}).check(source)
    with Tree(source, skills, Context(Rig(motors, clock, Config()), None, log, True), {}) as tree:
        tree.run_trial()
    return " ".join(given), log


URGENT = (
    '<Sequence><Inverter><Before time="1"/></Inverter><Spin speed="2" motor="left"/></Sequence>'
)


@pytest.mark.parametrize(
    ("body", "given", "speeds"),
    [
        ('<Spin speed="1" motor=""/>', "motor1", [1]),
        (
            '<Parallel><Spin speed="1" motor="left"/><Spin speed="2"/></Parallel>',
            "left1 motor2",
            [1, 2],
        ),
        ('<SubTree ID="Plain" motor="left"/>', "left1", [1]),
        ('<SubTree ID="Named" which="right"/>', "right2", [2]),
        ('<SubTree ID="Outer" motor="left"/>', "left1 left3 right4", [1, 3, 4]),
        # Taking an actuator halts its holder first, whose stop would cancel the new command.
        (
            f'<ReactiveFallback>{URGENT}<Spin speed="1" motor="left"/></ReactiveFallback>',
            "left1 left2",
            [2],
        ),
    ],
)
def test_a_skill_commands_the_role_that_it_is_given(body, given, speeds):
    assert commands(body) == (given, speeds)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (
            '<Spin speed="1" motor="lft"/>',
            "role 'lft', which the rig lacks; it has one in .*'left'",
        ),
        ('<Spin speed="1" moter="left"/>', "did you mean 'motor'"),
        ('<SubTree ID="Plain" moter="left"/>', "unknown key of Plain 'moter'"),
        ('<SubTree ID="Plain" motor="{key}"/>', "unknown key of Plain 'motor'"),
        ('<SubTree ID="Named"/>', "motor: needs the name of a role"),
        (
            '<Parallel><SubTree ID="Plain" motor="left"/><Spin speed="2" motor="left"/></Parallel>',
            "could command the left at once",
        ),
    ],
)
def test_a_role_is_checked(body, message):
    with pytest.raises(InputError, match=message):
        commands(body)


def test_groot_offers_a_role_as_a_port():
    assert (
        '<input_port name="operator" type="role">'
        in cli("list", "skills", "--format", "groot").stdout
    )
