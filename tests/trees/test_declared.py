"""Tasks that task.toml declares."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import trialtree
from tests.support import cli, write_tree
from trialtree.core.errors import InputError

TOML = """\
summary = "Throw a stone to a mark."
trials = 20
success = "abs(flown - mark) < near"

[parameters]
speed = [1, 6]
angle = { range = [10, 80], start = 30 }

[context]
mark = [1, 2]

[objective]
flown = { target = "mark" }

[settings]
gravity = 9.81
near = 0.1
"""
TREE = """<Sequence>
<DrawContext/>
<Propose/>
<Script code="flown := speed * speed * sin(radians(2 * angle)) / gravity"/>
<Score/>
<Update/>
</Sequence>"""


def stone(toml=TOML, tree=TREE, rig=""):
    """A task that is all arithmetic, so that it needs no device."""
    Path("stone").mkdir(exist_ok=True)
    Path("stone/task.toml").write_text(toml)
    Path("stone/sim.toml").write_text(rig)
    write_tree(tree, "stone/tree.xml")
    return "stone"


def table(run):
    return list(trialtree.rows(run))


def flown(row, gravity=9.81):
    return row["speed"] ** 2 * np.sin(np.radians(2 * row["angle"])) / gravity


@pytest.mark.slow
def test_it_learns_for_any_context_and_its_rows_follow_the_declaration():
    run = trialtree.run(stone(), trials=30).run
    rows = table(run)
    assert (rows[0]["speed"], rows[0]["angle"]) == (3.5, 30)
    for row in rows:
        assert row["flown"] == pytest.approx(flown(row))
        assert row["reward"] == pytest.approx(-((flown(row) - row["mark"]) ** 2))
        assert row["success"] == (abs(flown(row) - row["mark"]) < 0.1)
    assert trialtree.evaluate(run, trials=10).success_rate >= 0.9
    assert flown(trialtree.load_policy(run)(mark=1.5)) == pytest.approx(1.5, abs=0.1)


@pytest.mark.parametrize("change", ["edited", "broken", "deleted"])
def test_a_run_goes_on_from_its_own_copy(change, caplog):
    options = {"learner": "random", "settings": {"gravity": 3, "parameters.speed": [2, 3]}}
    whole = table(trialtree.run(stone(), trials=4, **options).run)
    assert all(
        2 <= row["speed"] <= 3 and row["flown"] == pytest.approx(flown(row, 3)) for row in whole
    )
    run = trialtree.run("stone", trials=2, **options).run
    if change == "deleted":
        shutil.rmtree("stone")
    else:
        other = TOML.replace("near", "close").replace("[context]", "spin = [0, 1]\n[context]")
        stone(other if change == "edited" else "[", "<GiveUp/>")
    trialtree.resume(run, trials=4)
    assert table(run) == whole
    assert trialtree.evaluate(run, trials=2).statuses == {"completed": 2}
    assert ("it keeps the parameters" in caplog.text) == (change == "edited")


@pytest.mark.slow
def test_a_run_can_start_from_another_and_a_sweep_can_vary_the_declaration():
    first = trialtree.run(stone(), trials=3).run
    second = trialtree.run(stone(TOML.replace("[1, 6]", "[1, 5]")), from_run=first, trials=1).run
    assert table(second)[0]["speed"] != 3
    arguments = [
        "--learner",
        "random",
        "--trials",
        2,
        "--seeds",
        1,
        "--workers",
        1,
        "--out",
        "swept",
    ]
    done = cli("sweep", "stone", "--grid", "parameters.angle=20,45", *arguments)
    assert done.returncode == 0, done.stderr
    assert {table(f.parent)[0]["angle"] for f in Path("swept").rglob("run.json")} == {20, 45}


def test_every_kind_of_parameter_reaches_its_port_and_success_alone_is_a_reward():
    toml = """
        success = "waited > 2 && grip == 'soft'"
        feasible = "pause != 3"
        learner = "random"
        [parameters]
        pause = { range = [1, 4], integer = true }
        grip = ["soft", "hard"]
        gain = { range = [0.001, 10], log = true }
    """
    tree = """<Sequence><Propose/><Script code="waited := 0; unused := gain"/>
        <Repeat num_cycles="{pause}"><Script code="waited += 1" _skipIf="grip == ''"/></Repeat>
        <Score/><Update/></Sequence>"""
    rows = table(trialtree.run(stone(toml, tree), trials=40).run)
    assert {row["pause"] for row in rows} == {row["waited"] for row in rows} == {1, 2, 4}
    assert 0.02 < np.median([row["gain"] for row in rows]) < 0.5
    assert all(row["reward"] == (row["pause"] == 4 and row["grip"] == "soft") for row in rows)


def test_a_context_that_the_tree_writes_is_observed_and_a_missing_measurement_loses_the_trial():
    tree = TREE.replace("<DrawContext/>", '<Script code="mark := 1.25"/>')
    tree = tree.replace('gravity"/>', 'gravity" _skipIf="speed > 3.5"/>')
    rows = table(trialtree.run(stone(tree=tree), learner="random", trials=10).run)
    assert {(row["mark"], row["speed"] > 3.5, row["status"]) for row in rows} == {
        (1.25, False, "completed"),
        (1.25, True, "unobserved"),
    }


def test_named_learners_have_their_own_tables():
    toml = """
        success = "abs(error) < 0.1"
        [learners.lift]
        parameters.height = [0, 1]
        objective.raised = 0.7
        [learners.drop]
        learner = { name = "random" }
        parameters.offset = [-1, 1]
        context.height = [0, 1]
        objective.error = 0
    """
    tree = """<Sequence>
        <Propose learner="lift"/><Script code="raised := height"/><Score/><Update learner="lift"/>
        <Propose learner="drop"/><Script code="error := offset - height"/><Score/>
        <Update learner="drop"/></Sequence>"""
    rows = table(trialtree.run(stone(toml, tree), trials=12).run)
    assert rows[-1]["lift.height"] == rows[-1]["drop.height"] == pytest.approx(0.7, abs=0.05)
    for row in rows:
        miss = row["drop.offset"] - row["lift.height"]
        assert (row["drop.reward"], row["success"]) == (pytest.approx(-(miss**2)), abs(miss) < 0.1)


def test_a_task_may_bring_skills_of_its_own_whose_lists_are_mixed_and_split():
    steps = """<Double of="{speed}; {pair};1" to="{a};{b};{c};{d}"/>
        <ScriptCondition code="a == 2 * speed &amp;&amp; 100 * b + 10 * c + d == 462"/>"""
    tree = TREE.replace("<Score/>", f"{steps}<Score/>")
    stone(TOML + "pair = [2, 3]", tree)
    Path("stone/task.py").write_text("""
import numpy as np, pathlib, trialtree
class Double(trialtree.Skill):
    INPUT_PORTS = {"of": trialtree.port(np.ndarray, "")}
    OUTPUT_PORTS = {"to": trialtree.port(np.ndarray, "")}
    def run(self):
        self.set_output("to", 2 * self.get_input("of"))
task = trialtree.declared_task(pathlib.Path(__file__).parent, provides={"Double": Double})
""")
    assert trialtree.run("stone", trials=2).statuses == {"completed": 2}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[parameters]", "[parameter]", r"toml:5: parameter: unknown key .*'parameters'"),
        ("[1, 6]", "[6, 1]", r"toml:6: parameters.speed: its lower bound 6 is above"),
        ("[1, 6]", "[\n1,\n2,\n6]", r"toml:6: parameters.speed.range: should be two finite"),
        ("start = 30", "strat = 30", r"toml:7: parameters.angle.strat: .*did you mean 'start'"),
        ("start = 30", "start = 90", r"toml:7: parameters.angle: its start 90 is outside 10 to 80"),
        ("[context]", "spin = [0, 1]\n[context]", r"toml:9: parameters.spin: nothing in the tree"),
        ("[context]", "near = [0, 1]\n[context]", r"toml:9: parameters.near: a setting has this"),
        ("[context]", "a-b = [0, 1]\n[context]", r"toml:9: parameters.a-b: a key's name"),
        ("flown = {", "flow = {", r"toml:13: objective.flow: nothing writes .*mean 'flown'"),
        ('"mark" }', '"marc" }', r"toml:13: objective.flown: .*did you mean 'mark'"),
        ('{ target = "mark" }', '"minimum"', r"toml:13: objective.flown: .*mean 'minimize'"),
        ("< near", "< naer", r"toml:3: success: nothing writes .*did you mean 'near'"),
        ("< near", "< near and flown > 0", r"toml:3: success: .* no word 'and'. Write &&"),
        ("near = 0.1", "near = 0.1\ntrials = 5", r"toml:18: settings.trials: .*above the first"),
        ("< near", "= near", r"toml:3: success: only a key"),
        ("near = 0.1", "near = nan", r"toml:17: settings.near: should be a finite number"),
        ("near = 0.1", "near = 0.1\nrig = 1", r"toml:18: settings.rig: this name is taken"),
        ("near = 0.1", "near = 0.1\n[constraints]\nforce.max = 1", r"toml:19: constraints.force"),
        ("trials = 20", "learner = 'bayes'", r"toml:2: learner: .*did you mean 'bayes-opt'"),
        ("trials = 20", "learner.nois = 1", r"toml:2: learner.nois: unknown key"),
        ("trials = 20", "learner = 'cma-es'", r"cma-es .*context"),
        ("trials = 20", "learner = 'sac'", r"tree.xml:4: .*Propose: needs a learner of the kind"),
        ("<DrawContext/>", "", r"toml:10: context.mark: nothing writes it"),
        ("<Score/>", "", r"toml:13?2?: objective: the tree needs <Score/>"),
        ("<Score/>", '<Reward value="{flown}"/>', r"objective: the tree's Reward would replace"),
        ("<Propose/>", "", r"toml:5: parameters: the tree needs <Propose/>"),
        ("<Update/>", "", r"tree.xml:4: .*never taught"),
        ("speed * speed", "sped * speed", r"tree.xml:5: .*did you mean 'speed'"),
        ("<Score/>", '<Sleep msec="{speed}"/><Score/>', r"xml:6: .*needs a int, but \{speed\}"),
        ("<Score/>", '<Script code="speed := 1"/><Score/>', r"xml:6: .*overwrite the proposal"),
        ("<Score/>", '<Measure from="{speed}+1;0" to="0;0"/><Score/>', r"xml:6: .*each part of"),
        ("<Score/>", '<Confirm request="a"/><Score/>', r"xml:6: .*role 'operator'"),
    ],
)
def test_check_names_each_mistake_with_its_line(old, new, message):
    assert old in TOML + TREE
    with pytest.raises(InputError, match=message):
        trialtree.check(stone(TOML.replace(old, new), TREE.replace(old, new)))


@pytest.mark.parametrize(
    ("pasted", "message"),
    [
        ("trials =\xa020", "no-break space"),
        ("trials = \u201c20\u201d", "left double quotation mark"),
    ],
)
def test_a_character_from_a_web_page_is_named(pasted, message):
    Path(stone(), "task.toml").write_text(TOML.replace("trials = 20", pasted), encoding="utf-8")
    with pytest.raises(InputError, match=f"line 2.*There is a {message} there"):
        trialtree.check("stone")


@pytest.mark.parametrize(
    ("entry", "count", "message"),
    [
        ("parameters.x{} = [0, 1]", 1001, "task.toml.* 1001 parameters .* the limit is 1000"),
        ("learners.l{0}.parameters.x{0} = [0, 1]", 65, "65 learners, and the limit is 64"),
        ("parameters.x{} = [1, 0]", 40, r"toml:30: parameters.x29: .*\nThere are more mistakes"),
    ],
)
def test_a_task_beyond_a_limit_is_refused(entry, count, message):
    with pytest.raises(InputError, match=message):
        trialtree.check(stone("\n".join(map(entry.format, range(count)))))


def test_a_file_from_windows_gives_the_same_line():
    stone()
    text = TOML.replace("[1, 6]", "[6, 1]").replace("\n", "\r\n")
    Path("stone/task.toml").write_bytes(text.encode("utf-8-sig"))
    with pytest.raises(InputError, match=r"task.toml:6: parameters.speed"):
        trialtree.check("stone")


def test_a_skill_can_add_mistakes_of_its_own():
    class Look(trialtree.Skill):
        INPUT_PORTS = {name: trialtree.port(str, "", default="") for name in ("at", "away")}
        ONE_OF = (("at", "away"),)

        @classmethod
        def mistakes(cls, attributes, calibration):
            yield from super().mistakes(attributes, calibration)
            yield f"knows {list(calibration.objects)}"

        def run(self):
            pass

    tree = TREE.replace("<Score/>", "<Look/><Score/>")
    folder = stone(tree=tree, rig="calibration.objects.stone.colour.hue_deg = 0")
    with pytest.raises(InputError, match=r"xml:6: .*one of at and away\n.*knows \['stone'\]"):
        trialtree.check(trialtree.declared_task(folder, {"Look": Look}))


def test_the_report_of_a_run_without_python_runs_none_that_its_folder_has_gained():
    run = trialtree.run(stone(), learner="random", trials=2).run
    Path("stone/task.py").write_text("open('ran', 'w').close()")
    assert cli("report", run).returncode == 0
    assert not Path("ran").exists()
