import pytest
from py_trees.blackboard import Blackboard
from py_trees.ports import get_ports_registry

from tests.support import write_tree
from trialtree.core.clock import VirtualClock
from trialtree.core.config import Config
from trialtree.core.errors import TreeError
from trialtree.core.registry import Registry
from trialtree.drivers.command import Command
from trialtree.drivers.rig import Rig
from trialtree.skills.context import Context
from trialtree.skills.skill import Failure, Skill, port
from trialtree.trees.engine.reader import read_tree
from trialtree.trees.engine.tree import Tree


class WriteOnce(Skill):
    OUTPUT_PORTS = {"value": port(int, "")}
    written = False

    def run(self):
        if not self.written:
            self.set_output("value", 7)
        self.written = True


class Read(Skill):
    INPUT_PORTS = {"value": port(int, "")}

    def run(self):
        self.context.recorder.append(self.get_input("value", default=-1))


class Nap(Skill):
    INPUT_PORTS = {"seconds": port(float, "")}

    def run(self):
        yield self.sleep(self.get_input("seconds"))


class Await(Skill):
    def run(self):
        yield Command(on_cancel=lambda: self.context.recorder.append("cancelled"))


class Refused(Skill):
    def run(self):
        command = Command()
        command.fail("drive alarm")
        yield command


class Fail(Skill):
    def run(self):
        raise Failure("no")


class Crash(Skill):
    def run(self):
        raise KeyError("bug")


SKILLS = {cls.__name__: cls for cls in (WriteOnce, Read, Nap, Await, Refused, Fail, Crash)}


class Log(list):
    """Stands in for the recorder."""

    trials = ()


def build(body, log, clock=None):
    context = Context(Rig({}, clock or VirtualClock(), Config()), None, log, True)
    return Tree(read_tree(write_tree(body)), Registry("skill", SKILLS), context, {"setting": 3})


def test_a_value_from_the_last_trial_is_gone_but_settings_and_literals_stay():
    reads = '<Read value="{x}"/><Read value="{setting}"/><Read value="5"/>'
    with build(
        f'<Sequence>{reads}<WriteOnce value="{{x}}"/>{reads}</Sequence>', log := Log()
    ) as tree:
        tree.run_trial()
        tree.run_trial()
    assert log == [-1, 3, 5, 7, 3, 5, -1, 3, 5, -1, 3, 5]


def test_two_trees_share_no_keys_and_leave_nothing_behind():
    with (
        build('<WriteOnce value="{x}"/>', Log()) as one,
        build('<Read value="{x}"/>', log := Log()) as two,
    ):
        one.run_trial()
        two.run_trial()
    assert log == [-1]
    assert Blackboard.storage == Blackboard.metadata == Blackboard.clients == {}
    assert not get_ports_registry()


def test_a_timeout_follows_the_rigs_clock_and_cancels_the_command():
    clock = VirtualClock()
    with build('<Timeout duration="3600"><Await/></Timeout>', log := Log(), clock) as tree:
        with pytest.raises(TreeError, match="Await took over 3600 s"):
            tree.run_trial()
        assert log == ["cancelled"]
    assert clock.now() == 3600


def test_a_retry_does_not_jump_the_clock_to_a_distant_timeout():
    clock = VirtualClock()
    retry = '<Retry num_failures="3"><Sequence><Nap seconds="1"/><Fail/></Sequence></Retry>'
    with (
        build(f'<Timeout duration="99">{retry}</Timeout>', Log(), clock) as tree,
        pytest.raises(TreeError, match="Fail: no"),
    ):
        tree.run_trial()
    assert clock.now() == pytest.approx(3, abs=0.01)


def test_an_exception_on_the_first_tick_names_its_node_and_halts_the_others():
    body = '<Parallel policy="success_on_all"><Await/>\n<Crash/></Parallel>'
    with (
        pytest.raises(TreeError, match=r"tree\.xml:3: Parallel/Crash: KeyError"),
        build(body, log := Log()) as tree,
    ):
        tree.run_trial()
    assert log == ["cancelled"]


def test_a_failed_command_fails_its_skill_and_the_tree_can_recover():
    with build('<Selector><Refused/><Read value="1"/></Selector>', log := Log()) as tree:
        assert tree.run_trial() is None
    assert tree.journal.notes[0]["message"] == "drive alarm"
    assert log == [1]


def test_a_simulated_wait_that_cannot_end_is_an_error_and_no_hang():
    with build("<Await/>", Log()) as tree, pytest.raises(TreeError, match="never happen"):
        tree.run_trial()
