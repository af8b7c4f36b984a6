from pathlib import Path

import pytest

import trialtree
from tests.support import CORRIDOR, write_tree
from trialtree.core.errors import InputError
from trialtree.trees.engine.reader import read_tree

WATCH = '<WatchFlip view="{calibration}" released_at='


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("<Grasps/>", "did you mean 'Grasp'"),
        ('<Grasp iten="cup"/>', "did you mean 'item'"),
        ("<Swing/>", "input 'swing' is missing"),
        ('<Score objective="{objectve}"/>', "nothing writes .* did you mean 'objective'"),
        ('<Score objective="{calibration}"/>', "needs a Objective, but .* holds a BottleView"),
        (WATCH + '"abc"/>', "'abc' is neither a float"),
        (WATCH + '"nan"/>', "'nan' is neither a float"),
        ('<Grasp item="{a b}"/>', "neither a str"),
        ('<Propose parameters="throw"/>', "needs a key in braces"),
        ('<Propose parameters="{objective}"/>', "would overwrite the setting"),
        ("<Update><Update/></Update>", "takes no children"),
        ("<Parallel><Update/></Parallel>", "policy: is required"),
        ('<Parallel policy="success_on_al"><Update/></Parallel>', "should be 'success_on_all' or"),
        ('<Parallel policy="success_on_selected"><Update/></Parallel>', "policy: should be"),
        ('<Parallel policy="success_on_one" success_count="1"><Update/></Parallel>', "not both"),
        ('<Repeat num_success="two"><Update/></Repeat>', "valid integer"),
        ('<EternalGuard condition="x"><Update/></EternalGuard>', "unknown node 'EternalGuard'"),
        ("<Success/>", "unknown node 'Success'"),
        (
            '<Sequence><Release at="{t}"/><Grasp item="{t}"/></Sequence>',
            "str, but {t} holds a float",
        ),
        ('<Parallel success_count="1"><MoveJoints/><Grasp/></Parallel>', "command the arm at once"),
        ('<Sequence memory="1"><Update/></Sequence>', "memory: should be 'true' or 'false'"),
        ('<Repeat num_success="0"><Update/></Repeat>', "greater than 0"),
        ('<Timeout duration="5s"><Update/></Timeout>', "valid number"),
        ("<Inverter><Update/><Update/></Inverter>", "exactly one child"),
        ("<Sequence/>", "at least one child"),
        ('<SubTree ID="Main"/>', "includes itself"),
        ('<SubTree ID="Mian"/>', "did you mean 'Main'"),
        ('<Act observations="{x}" actions="{x}"/>', "kind Actor, which LocalModel is not"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_line(body, message):
    with pytest.raises(InputError, match=rf"tree\.xml:2: .*{message}"):
        trialtree.check("bottle-flip", tree=write_tree(body))


def test_all_mistakes_come_at_once():
    with pytest.raises(InputError, match=r"(?s)xml:3: .*Swing.*xml:4: .*Nod"):
        trialtree.check("bottle-flip", tree=write_tree("<Sequence>\n<Swing/>\n<Nod/></Sequence>"))


def test_mistakes_in_settings_rig_subtrees_and_nodes_come_together():
    tree = write_tree('<Sequence>\n<SubTree ID="Main"/>\n<ReadNet/></Sequence>')
    with pytest.raises(InputError) as caught:
        trialtree.check("bottle-flip", tree=tree, settings={"start": 1, "rig.arm.driver": "sim-am"})
    for words in (
        "'starts'",
        "'sim-arm'",
        "includes itself",
        "role 'goal'",
        "'released_at' is miss",
    ):
        assert words in str(caught.value)


def test_parallel_branches_may_read_the_actuator_that_one_of_them_commands():
    plan = '<Sequence><Propose parameters="{t}"/><PlanSwing throw="{t}"/></Sequence>'
    tree = write_tree(f'<Parallel policy="success_on_all"><MoveJoints/>{plan}</Parallel>')
    assert trialtree.check("bottle-flip", learner="random", tree=tree).tag == "Parallel"


def test_a_role_that_the_rig_lacks_is_found():
    with pytest.raises(InputError, match="Gripper in the role 'gripper'"):
        trialtree.check(CORRIDOR, tree=write_tree("<Release/>"))


def test_a_subtree_keeps_its_keys_to_itself():
    body = """<Sequence><Propose parameters="{throw}"/><SubTree ID="Throw" throw="{throw}"/>
              <Swing swing="{swing}"/></Sequence>"""
    with pytest.raises(InputError, match=r"xml:3: .*nothing writes .*'swing'"):
        trialtree.check("bottle-flip", tree=write_tree(body, extra='<include path="throw.xml"/>'))


def test_paths_are_unique_and_free_of_chance():
    tree = read_tree(write_tree('<Sequence name="S"><Update/><Update/></Sequence>'))
    assert [node.path for node in tree.walk()] == ["S", "S/Update", "S/Update[2]"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_tree_saved_on_windows_reads_the_same(encoding):
    path = write_tree('<Sequence name="던지기">\n<Update/></Sequence>')
    clean = read_tree(path)
    path.write_text(path.read_text(), encoding=encoding, newline="\r\n")
    assert read_tree(path) == clean


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not valid XML"),
        ("<root>\n<a></root>", "not valid XML.*line 2"),
        ('<!DOCTYPE root [<!ENTITY a "b">]><root>&a;</root>', "DOCTYPE"),
        ('<root><include path="thro.xml"/></root>', "did you mean 'throw.xml'"),
        ('<root><include path="bad.xml"/></root>', "neither holds nor includes"),
        (" " * 2**21, "larger than the limit"),
    ],
    ids=range(6),
)
def test_a_broken_file_gets_its_cause(text, message):
    Path("bad.xml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_tree(Path("bad.xml"))


def test_subtrees_that_multiply_are_refused():
    level = '<BehaviorTree ID="T{}"><Sequence>{}</Sequence></BehaviorTree>'
    levels = "".join(level.format(n, f'<SubTree ID="T{n + 1}"/>' * 9) for n in range(20))
    path = write_tree('<SubTree ID="T0"/>', extra=levels + level.format(20, "<Update/>"))
    path.write_text(path.read_text().replace("<root>", '<root main_tree_to_execute="Main">'))
    with pytest.raises(InputError, match="at most 10000 nodes"):
        read_tree(path)
