"""Scripts and conditions in a tree, with the meaning that they have in BehaviorTree.CPP 4."""

import re

import pytest

import trialtree
from tests.support import LEVER, events, write_tree
from tests.trees.engine.test_groot import NO, A, B, play
from tests.trees.engine.test_tree import Log
from trialtree.core.clock import VirtualClock
from trialtree.core.config import Config
from trialtree.core.errors import InputError, TreeError
from trialtree.drivers.rig import Rig
from trialtree.launcher.catalogue import Catalogue
from trialtree.skills.context import Context
from trialtree.trees.engine.reader import read_tree
from trialtree.trees.engine.tree import Tree

SKIP = '<Do say="skipped" _skipIf="true"/>'


def say(code):
    return f'<Script code="word := {code}"/><Do say="{{word}}"/>'


def status_of(body):
    """S, F or, if it was skipped, nothing."""
    watched = """<SubTree ID="Sub" _onSuccess="s = 'S'" _onFailure="s = 'F'"/>"""
    steps = f"""<Script code="s := '-'"/><ForceSuccess>{watched}</ForceSuccess><Do say="{{s}}"/>"""
    done = play(f"<Sequence>{steps}</Sequence>", f'<BehaviorTree ID="Sub">{body}</BehaviorTree>')
    return done[0]


@pytest.mark.parametrize(
    ("body", "done"),
    [
        (f"<Sequence>{SKIP}{A}{SKIP}</Sequence>", "a S"),
        (f"<Sequence>{SKIP}{SKIP}</Sequence>", "-"),
        (f"<ReactiveSequence>{SKIP}{A}</ReactiveSequence>", "a S"),
        (f"<Fallback>{SKIP}{NO}{SKIP}</Fallback>", "no F"),
        (f"<Fallback>{SKIP}{A}</Fallback>", "a S"),
        (f"<ReactiveFallback>{SKIP}{SKIP}</ReactiveFallback>", "-"),
        (f"<Parallel>{SKIP}{A}</Parallel>", "a S"),
        (f"<Parallel>{SKIP}{SKIP}</Parallel>", "S"),
        (f'<Parallel success_count="1">{SKIP}{SKIP}</Parallel>', "-"),
        (f'<Parallel success_count="1">{SKIP}{B}</Parallel>', "b S"),
        (f'<Parallel success_count="2">{SKIP}{A}</Parallel>', "a F"),
        *((f"<{tag}>{SKIP}</{tag}>", "-") for tag in ("Inverter", "ForceSuccess", "ForceFailure")),
        (f'<Repeat num_cycles="3">{SKIP}</Repeat>', "-"),
        (f'<RetryUntilSuccessful num_attempts="3">{SKIP}</RetryUntilSuccessful>', "-"),
        (f'<Timeout msec="10"><Delay delay_msec="5">{SKIP}</Delay></Timeout>', "-"),
        ('<Do say="a" _skipIf="true" _successIf="true" _failureIf="true"/>', "F"),
        ('<Do say="a" _skipIf="true" _successIf="true" _failureIf="false"/>', "S"),
        ('<Do say="a" _while="false"/>', "-"),
        (f'<Precondition if="@setting == 3">{A}</Precondition>', "a S"),
        (f'<Precondition if="false">{A}</Precondition>', "F"),
        (f'<Precondition if="false" else="SKIPPED">{A}</Precondition>', "-"),
        ('<ScriptCondition code="1 &lt; @setting &lt; 2"/>', "F"),
        ('<!-- <a b=" --><ScriptCondition code="a := 1; a<2 &&a; a &amp;&amp; a&#60;2"/>', "S"),
        ('<Script code="false"/>', "S"),
    ],
)
def test_how_each_node_ends(body, done):
    assert status_of(body) == done


LOG = (
    """_onSuccess="log += 's'" _onFailure="log += 'f'" _onHalted="log += 'h'" _post="log += 'p'" """
)
STOP = '<Sequence><Sleep msec="500"/><Script code="go = false"/><Sleep msec="100"/></Sequence>'


@pytest.mark.parametrize(
    ("body", "done", "seconds"),
    [
        (f'<Do say="a" takes="1" {LOG}/>', "a >sp", 1),
        (f'<Do say="a" ok="false" {LOG}/>', "a >fp", 0),
        (f'<Do say="a" _failureIf="go" {LOG}/>', ">fp", 0),
        (f'<Do say="a" _skipIf="go" {LOG}/>', ">", 0),
        (f'<Timeout msec="500"><Do say="a" takes="1" {LOG}/></Timeout>', ">h", 0.5),
        (f'<Timeout msec="500"><Sequence {LOG}>{A}</Sequence></Timeout>', ">h", 0.5),
        (f'<Delay delay_msec="100" {LOG}>{SKIP}</Delay>', ">", 0.1),
        # Only _while is tried again while a node runs.
        (f'<Parallel><Do say="a" takes="9" _while="go" {LOG}/>{STOP}</Parallel>', ">h", 0.6),
        (f'<Parallel><Do say="a" takes="9" _skipIf="!go" {LOG}/>{STOP}</Parallel>', "a >sp", 9),
        (f'<Parallel><Do say="a" takes="1" _skipIf="go"/>{STOP}</Parallel>', "a >", 1.5),
        ('<Repeat num_cycles="2"><Do say="a" _skipIf="!go" _post="go = 0"/></Repeat>', "a >", 0),
    ],
)
def test_when_each_condition_runs(body, done, seconds):
    steps = f"""<Script code="go := true; log := '>'"/><ForceSuccess>{body}</ForceSuccess>"""
    assert play(f'<Sequence>{steps}<Do say="{{log}}"/></Sequence>') == (done, True, seconds)


@pytest.mark.parametrize(
    ("call", "inner", "done"),
    [
        ('x="{x}"', '<Script code="x += 1"/>', "x2"),
        ("", '<Script code="x := 7"/>', "x1"),
        ("", '<Script code="@x := 7"/>', "x7"),
        ('_autoremap="true"', '<Script code="x = 7"/>', "x7"),
        ('n="-2" to="{x}"', '<Script code="to = 1 - n"/>', "x3"),
        ('n="4"', '<Script code="n -= 1; @x = n"/>', "x3"),
        ('grip="soft"', """<Script code="@x = grip == 'soft' ? 5 : 6"/>""", "x5"),
        ('y="{x}"', '<SetBlackboard output_key="y" value="42"/>', "x42"),
        ("", '<SetBlackboard output_key="@x" value="{@setting}"/>', "x3"),
        ('test="true"', '<Script code="@x = 9" _skipIf="test"/>', "x1"),
    ],
)
def test_a_subtree_s_scripts_have_its_keys(call, inner, done):
    steps = f"""<Script code="x := 1"/><SubTree ID="Sub" {call}/>{say("'x' .. x")}"""
    assert (
        play(f"<Sequence>{steps}</Sequence>", f'<BehaviorTree ID="Sub">{inner}</BehaviorTree>')[0]
        == done
    )


def test_a_script_s_value_takes_the_type_of_the_port_that_reads_it():
    steps = """<Script code="n := 4 / 2; ok := n > 1"/><SetBlackboard output_key="t" value="1.5"/>
        <Repeat num_cycles="{n}"><Do say="a" takes="{t}" ok="{ok}"/></Repeat>"""
    assert play(f"<Sequence>{steps}</Sequence>") == ("a a", True, 3)
    with pytest.raises(TreeError, match=r"Spin: its speed needs a int, not 0\.5"):
        play('<Sequence><Script code="v := 1 / 2"/><Spin speed="{v}"/></Sequence>')


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('<Script code="a := "/>', "Script: code: expected a value"),
        ("<Script/>", "the input 'code' is missing"),
        ('<Script code="a = 1"/>', "Only := creates a key"),
        ('<Script code="setting := 1"/>', "would overwrite the setting 'setting'"),
        ('<Do say="a" _skipIf="seting"/>', "_skipIf: nothing writes .*did you mean 'setting'"),
        ('<Do say="a" _skipif="true"/>', "did you mean '_skipIf'"),
        ('<Do say="a" _post="sqrt(1, 2)"/>', "_post: sqrt takes one argument"),
        ('<SetBlackboard value="1" output_key="a b"/>', "not the name of a key"),
        ('<Sequence><Script code="a := 1"/><Do say="{a}"/></Sequence>', "holds a number"),
        (f'<Precondition if="true" else="NO">{A}</Precondition>', "else: "),
    ],
)
def test_a_mistake_is_found_at_load(body, message):
    with pytest.raises(InputError, match=rf"groot.xml:3: .*{message}"):
        play(body)


class OnlyOnce(trialtree.Skill):
    done = False

    def run(self):
        if self.done:
            raise trialtree.Failure("not again")
        self.done = True


def lever(body):
    return write_tree(f'<Sequence><Propose parameters="{{f}}"/>\n{body}</Sequence>')


def test_no_script_s_key_outlives_its_trial():
    steps = """<OnlyOnce _onSuccess="seen := 1"/>"""
    body = f'<Sequence><ForceSuccess>{steps}</ForceSuccess><Script code="seen += 1"/></Sequence>'
    context = Context(Rig({}, VirtualClock(), Config()), None, Log(), True)
    skills = Catalogue.of({"OnlyOnce": OnlyOnce}).skills
    with Tree(read_tree(write_tree(body)), skills, context, {}) as tree:
        tree.run_trial()
        with pytest.raises(TreeError, match=r"xml:2: .*'seen' has not been written in this trial"):
            tree.run_trial()


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('<Script code="f := 1"/><Update/>', "would overwrite the proposal"),
        # The decision reaches the lever through a script and a mix.
        (
            '<Script code="g := f[0]"/><Repeat num_cycles="2"><Pull force="{g};1"/></Repeat>',
            "a second time",
        ),
        # Only if the first Update is skipped does the Fallback go on.
        ('<Fallback><GiveUp _skipIf="false"/><Update/></Fallback><Update/>', "after Update"),
        ('<GiveUp _skipIf="true"/><Update/><Update/>', "after Update"),
        ('<GiveUp _successIf="true"/><Update/><Update/>', "after Update"),
        (
            '<Inverter><AlwaysSuccess _failureIf="true"/></Inverter><Update/><Update/>',
            "after Update",
        ),
        (
            '<Precondition if="1" else="SKIPPED"><GiveUp/></Precondition><Update/><Update/>',
            "after Update",
        ),
    ],
)
def test_the_order_is_checked_through_scripts_and_skips(body, message):
    with pytest.raises(InputError, match=re.escape(message)):
        trialtree.check(LEVER, tree=lever(body))


def test_a_skipped_motion_teaches_nothing_and_is_recorded_as_skipped():
    tree = lever('<Pull force="{f}" _skipIf="true"/><Reward value="1"/><Update/>')
    result = trialtree.run(LEVER, tree=tree, trials=1)
    assert result.statuses == {"unobserved": 1}
    assert ("Pull", "SKIPPED") in events(result.run)
