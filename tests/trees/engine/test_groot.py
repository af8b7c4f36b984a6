"""BehaviorTree.CPP's nodes, with the meaning that its source gives them."""

from pathlib import Path

import pytest
from py_trees.common import Status

import trialtree
from tests.support import LEVER, cli
from tests.trees.engine.test_tree import SKILLS, Log
from trialtree.core.clock import VirtualClock
from trialtree.core.config import Config
from trialtree.core.errors import InputError, TreeError
from trialtree.drivers.command import timer
from trialtree.drivers.device import Device
from trialtree.drivers.rig import Rig
from trialtree.launcher.catalogue import Catalogue
from trialtree.skills.context import Context
from trialtree.skills.skill import Failure, Skill, port
from trialtree.trees.engine.checker import Checker
from trialtree.trees.engine.reader import read_tree
from trialtree.trees.engine.tree import Tree


class Do(Skill):
    INPUT_PORTS = {"say": port(str, ""), "takes": port(float, "", 0.0), "ok": port(bool, "", True)}

    def run(self):
        if self.get_input("takes"):
            yield self.sleep(self.get_input("takes"))
        self.context.recorder.append(self.get_input("say"))
        if not self.get_input("ok"):
            raise Failure("no")


class Before(Skill):
    INPUT_PORTS = {"time": port(float, "")}

    def run(self):
        if self.context.rig.clock.now() >= self.get_input("time"):
            raise Failure("too late")


class Motor(Device):
    """Naive: cancelling any of its commands stops it, whichever came last."""

    speed = 0

    def spin(self, speed):
        self.speed = speed
        return timer(self.clock, self.clock.now() + 5, on_cancel=self.stop)

    def stop(self):
        self.speed = 0


class Spin(Skill):
    ROLES = {"motor": Motor}
    INPUT_PORTS = {"speed": port(int, "")}

    def run(self):
        yield (motor := self.device("motor", Motor)).spin(self.get_input("speed"))
        self.context.recorder.append(motor.speed)


def saved(body, more=""):
    Path("groot.xml").write_text(
        f'<?xml version="1.0" encoding="UTF-8"?>\n<root BTCPP_format="4">\n'
        f'<BehaviorTree ID="Main" _description="mine">{body}</BehaviorTree>{more}\n'
        '<BehaviorTree ID="Untitled"/>'
        '<TreeNodesModel><Action ID="Do" editable="true"><input_port name="say"/></Action>'
        '<SubTree ID="Sub"><input_port name="word" default="usual"/></SubTree>'
        "</TreeNodesModel></root>"
    )
    return Path("groot.xml")


def play(body, more=""):
    """What was done, whether the root succeeded, and when it ended."""
    skills = Catalogue.of(SKILLS | {"Do": Do, "Before": Before, "Spin": Spin}).skills
    source, clock, log = read_tree(saved(body, more)), VirtualClock(), Log()
    Checker(skills, {"motor": Motor}, None, {"setting": int}).check(source)
    context = Context(Rig({"motor": Motor(Config(), clock)}, clock, Config()), None, log, True)
    with Tree(source, skills, context, {"setting": 3}) as tree:
        try:
            succeeded = tree.run_trial() is None
        except TreeError:
            if next(iter(tree.nodes)).status is not Status.FAILURE:  # An error is no failure.
                raise
            succeeded = False
    return " ".join(map(str, log)), succeeded, round(clock.now(), 1)


A, B, C = (f'<Do say="{name}" takes="{n + 1}"/>' for n, name in enumerate("abc"))
NO, SLOW_NO = '<Do say="no" ok="false" takes=""/>', '<Do say="no" ok="false" takes="1.5"/>'


@pytest.mark.parametrize(
    ("body", "ending"),
    [
        (f"<Fallback>{NO}{A}{B}</Fallback>", ("no a", True, 1)),
        (f'<Sequence><Before time="1"/>{C}</Sequence>', ("c", True, 3)),
        (f'<ReactiveSequence><Before time="1"/>{C}</ReactiveSequence>', ("", False, 1)),
        (
            f'<ReactiveFallback><Inverter><Before time="2"/></Inverter>{C}</ReactiveFallback>',
            ("", True, 2),
        ),
        (
            f'<RetryUntilSuccessful num_attempts="2">{NO}</RetryUntilSuccessful>',
            ("no no", False, 0),
        ),
        (f'<RetryUntilSuccessful num_attempts="0">{A}</RetryUntilSuccessful>', ("", False, 0)),
        (
            '<RetryUntilSuccessful num_attempts="-1"><Inverter><Before time="2"/></Inverter>'
            "</RetryUntilSuccessful>",
            ("", True, 2),
        ),
        (f'<Repeat num_cycles="{{setting}}">{A}</Repeat>', ("a a a", True, 3)),
        (f'<Repeat num_cycles="0">{A}</Repeat>', ("", True, 0)),
        (f'<Repeat num_cycles="3">{NO}</Repeat>', ("no", False, 0)),
        (
            f'<KeepRunningUntilFailure><Sequence><Before time="2"/>{A}</Sequence>'
            "</KeepRunningUntilFailure>",
            ("a a", False, 2),
        ),
        (f"<Parallel>{B}{A}</Parallel>", ("a b", True, 2)),
        (f'<Parallel success_count="2" failure_count="1">{C}{B}{A}</Parallel>', ("a b", True, 2)),
        (f'<Parallel success_count="-2">{C}{B}{A}</Parallel>', ("a b", True, 2)),
        (f'<Parallel success_count="1" failure_count="-1">{NO}{A}</Parallel>', ("no a", True, 1)),
        (f'<Parallel failure_count="2">{SLOW_NO}{C}</Parallel>', ("no", False, 1.5)),
        (f'<Parallel>{NO}<Do say="late"/></Parallel>', ("no", False, 0)),
        (f'<Parallel>{C}<Repeat num_cycles="2">{A}</Repeat></Parallel>', ("a a c", True, 3)),
        (f'<Timeout msec="1500"><Sequence>{A}{B}</Sequence></Timeout>', ("a", False, 1.5)),
        (f'<Timeout msec="0">{C}</Timeout>', ("c", True, 3)),
        (f'<Delay delay_msec="500">{A}</Delay>', ("a", True, 1.5)),
        (
            f"<Sequence><ForceSuccess>{NO}</ForceSuccess><AlwaysSuccess/></Sequence>",
            ("no", True, 0),
        ),
        (f'<ForceFailure><Action ID="Sleep" msec="2000"/></ForceFailure>{""}', ("", False, 2)),
    ],
    ids=lambda value: value[1:30] if isinstance(value, str) else "",
)
def test_a_node_means_what_it_does_there(body, ending):
    assert play(body) == ending


@pytest.mark.parametrize(
    ("call", "inner", "done"),
    [
        ('word="hello"', '<Do say="{word}"/>', "hello"),
        ("", '<Do say="{word}"/>', "usual"),
        ('value="{x}"', '<Read value="{=}"/>', "7"),
        ('x="{=}"', '<Read value="{x}"/>', "7"),
        ('_autoremap="true"', '<Read value="{x}"/>', "7"),
        ('_autoremap="false"', '<Read value="{@setting}"/>', "3"),
    ],
)
def test_a_subtrees_ports_are_remapped(call, inner, done):
    body = f'<Sequence><WriteOnce value="{{x}}"/><SubTree ID="Sub" {call}/></Sequence>'
    assert play(body, f'<BehaviorTree ID="Sub">{inner}</BehaviorTree>')[0] == done


def test_the_stop_of_a_pre_empted_skill_never_cancels_the_new_command():
    urgent = '<Sequence><Inverter><Before time="1"/></Inverter><Spin speed="2"/></Sequence>'
    assert play(f'<ReactiveFallback>{urgent}<Spin speed="1"/></ReactiveFallback>') == ("2", True, 6)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("<IfThenElse><Update/><Update/></IfThenElse>", "CPP's IfThenElse is not supported"),
        ('<Parallel success_count="2"><Update/></Parallel>', "2 is too many for 1 children"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(body, message):
    with pytest.raises(InputError, match=rf"groot.xml:3: .*{message}"):
        trialtree.check("bottle-flip", tree=saved(body, '<include path="throw.xml"/>'))


def test_any_file_is_drawn_with_its_unknown_nodes():
    inner = '<Sequence><Condition ID="Near"/><SubTree ID="Far"/></Sequence>'
    shown = cli("show", saved(f'<Precondition if="a&#10;|| b">{inner}</Precondition>'))
    assert shown.stdout.splitlines() == [
        "Precondition  if=a || b",
        "└── Sequence",
        "    ├── Near",
        "    └── Far (SubTree)  MISSING",
    ]
    assert "groot.xml:3: Precondition/Sequence/Far: the subtree is missing" in shown.stderr


def project(**files):
    """As Groot2 saves one: each file holds trees, and only the project includes them."""
    Path("lab").mkdir()
    for name, text in files.items():
        Path(f"lab/{name}.xml").write_text(text)
    includes = "".join(f'<include path="{name}.xml"/>' for name in files)
    model = '<SubTree ID="Pause"><input_port name="msec" default="100"/></SubTree>'
    Path("lab/lab.btproj").write_text(
        f'<root BTCPP_format="4" project_name="lab">{includes}'
        f"<TreeNodesModel>{model}</TreeNodesModel></root>"
    )
    return Path("lab/lab.btproj")


def file_of(name, body, main=""):
    return f'<root BTCPP_format="4" {main}><BehaviorTree ID="{name}">{body}</BehaviorTree></root>'


PAUSE = file_of("Pause", '<Sleep msec="{msec}"/>')
PULL = """<Sequence><Propose parameters="{f}"/><SubTree ID="Pause"/>
    <Pull force="{f}"/><Update/></Sequence>"""


def test_a_project_is_drawn_and_run_from_the_tree_that_nothing_calls():
    path = project(pause=PAUSE, main=file_of("Main", PULL))
    assert "Sleep  msec=100" in cli("show", path).stdout
    assert trialtree.run(LEVER, tree=path, trials=2).statuses == {"completed": 2}


def test_one_file_of_a_project_points_to_the_project():
    project(pause=PAUSE, main=file_of("Main", PULL))
    with pytest.raises(InputError, match=r"main.xml:1: .*missing: .*'Pause'.* try lab/lab.btproj"):
        trialtree.check(LEVER, tree="lab/main.xml")


def test_a_project_with_several_main_trees_lists_them_unless_one_is_marked():
    path = project(pause=PAUSE, a=file_of("Main", PULL), b=file_of("Other", "<GiveUp/>"))
    with pytest.raises(InputError, match=r"main_tree_to_execute.* of: Main, Other$"):
        read_tree(path)
    Path("lab/b.xml").write_text(file_of("Other", "<GiveUp/>", 'main_tree_to_execute="Other"'))
    assert read_tree(path).tag == "GiveUp"
