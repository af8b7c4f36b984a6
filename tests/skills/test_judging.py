from pathlib import Path

import pytest

import trialtree
from tests.lessons import BLUE, RED, drawn, use_stand_ins
from tests.support import write_tree
from trialtree import Command, Config, Lesson
from trialtree.core.frame import Frame
from trialtree.drivers.camera import Camera
from trialtree.drivers.operator import ENTER, Operator

TOML = 'summary = "Look."\nlearner = "random"\nsuccess = "scored"\n[parameters]\nx = [0, 1]'
TREE = """<Sequence>
<Propose/><Script code="y := x"/><JudgeSuccess taught="lesson" success="{scored}"/><Score/><Update/>
</Sequence>"""


class Bench:
    """A real rig, on which a red disc is a success and a blue one a failure."""

    def __init__(self):
        self.truth, self.asked = [], []
        self.contradicted = self.shrugs = None
        bench = self

        class Eye(Camera):
            def begin_trial(self, rng):
                self.success, self.seed = bool(rng.integers(2)), rng.integers(1000)

            def frames(self, since):
                bench.truth.append(self.success)
                disc = RED if self.success else BLUE, 30, 24
                return [Frame(since, lambda: drawn(disc, seed=self.seed, size=(64, 48)))]

        class Person(Operator):
            Settings = Config

            def choose(self, question, choices):
                right, wrong = "sf" if bench.truth[-1:] == [True] else "fs"
                if question.startswith("Was that") and not bench.shrugs:
                    bench.asked.append(len(bench.truth))
                    return Command.finished(right)
                contradicts = question.startswith(f"Trial {bench.contradicted} was")
                return Command.finished(wrong if contradicts else ENTER)

        Path("look").mkdir()
        Path("look/task.toml").write_text(TOML)
        Path("look/sim.toml").write_text('camera.driver = "eye"\noperator.driver = "person"')
        write_tree(TREE, "look/tree.xml")
        self.task = trialtree.declared_task("look", provides={"eye": Eye, "person": Person})
        self.lesson = Lesson.create(Path("look/lesson").absolute())

    def run(self, trials, out="run", **options):
        trialtree.run(self.task, trials=trials, seed=0, out=out, **options)
        return list(trialtree.rows(out))


@pytest.fixture
def bench(monkeypatch):
    use_stand_ins(monkeypatch)
    return Bench()


def test_it_asks_less_as_it_agrees_and_a_resumed_run_keeps_the_verdicts(bench):
    bench.run(20)
    trialtree.resume("run", trials=40, task=bench.task)
    assert [row["success"] for row in trialtree.rows("run")] == bench.truth
    assert bench.asked[:9] == list(range(1, 10))
    assert 1 <= sum(trial > 20 for trial in bench.asked) <= 6
    labels = [bench.lesson.labels(number).success for number in bench.lesson.numbers]
    assert labels == [bench.truth[trial - 1] for trial in bench.asked]


def test_a_correction_becomes_a_label_and_makes_it_ask_again(bench):
    bench.contradicted = 23
    bench.run(25)
    assert [trial for trial in bench.asked if trial > 22] == [24, 25]
    corrected = bench.lesson.numbers[-3]
    labels = bench.lesson.labels(corrected)
    assert (labels.source, labels.success) == ("trial 23", not bench.truth[22])
    trialtree.relabel("run", 23, success=bench.truth[22], task=bench.task)
    assert bench.lesson.labels(corrected).success == bench.truth[22]


def test_with_nobody_to_tell_it_an_unsure_trial_is_unobserved(bench):
    unattended = {"rig.unattended.guarded": True, "rig.unattended.resets_itself": True}
    rows = bench.run(1, settings=unattended)
    bench.shrugs = True
    rows += bench.run(1, out="shrugged")
    assert [row["status"] for row in rows] == ["unobserved"] * 2
    assert bench.lesson.numbers == bench.asked == []
    trialtree.relabel("run", 1, success=True, task=bench.task)
    assert bench.lesson.labels(1).success is True
