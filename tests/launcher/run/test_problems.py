"""What a problem can say, from its declaration to the rows."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import trialtree
from tests.support import ROOT
from trialtree import Box, Categorical, Limit, Proposer, Real, node
from trialtree.core.errors import InputError
from trialtree.launcher.config.task_folders import load_task
from trialtree.launcher.storage.export import write_csv
from trialtree.skills.decisions import opinion_of
from trialtree.trees.engine.notes import plain

MIXER = load_task(ROOT / "tests/tasks/mixer")
NAMES = ("gain", "window", "mode", "height")
BEST = {"gain": 0.01, "window": 7, "mode": "=leak", "height": 0.5}
TABLE = "gain,window,mode,level,waste\n0.01,7,=leak,-2,0\n2.5,3,none,0.4,4\n"


def mixer(**changes):
    return replace(MIXER, problem=lambda *given: replace(MIXER.problem(*given), **changes))


def mixer_with(**parameters):
    space = MIXER.problem(MIXER.settings(), None, None).space
    kinds = dict(zip(space.names, space.parameters, strict=True)) | parameters
    return mixer(space=Box.between(**{n: kind for n, kind in kinds.items() if kind}), start=None)


def chosen(result):
    return [{name: row[name] for name in NAMES} for row in trialtree.rows(result.run)]


class Sloppy(Proposer):
    """A user's learner, which knows nothing of kinds."""

    def propose(self, context, explore):
        return np.array([-2.0, 6.7, 2.4, 0.5])

    def update(self, trial):
        pass

    def state(self):
        return {}

    def restore(self, state):
        pass


@pytest.mark.slow
def test_optuna_finds_the_recipe_and_rows_show_it_as_named():
    result = trialtree.run(MIXER, trials=70)
    assert repr(chosen(result)[0]) == "{'gain': 3.0, 'window': 2, 'mode': 'none', 'height': 0.5}"
    assert trialtree.evaluate(result.run, task=MIXER, trials=1).success_rate == 1


def test_a_learner_that_knows_no_kinds_is_rounded_and_shown_by_value():
    task = replace(MIXER, provides=MIXER.provides | {"sloppy": Sloppy})
    assert chosen(trialtree.run(task, learner="sloppy", trials=1)) == [BEST]
    learner = Sloppy(MIXER.problem(MIXER.settings(), None, None), None, None)
    shown = plain(opinion_of(learner, learner.problem.space.point(BEST)))
    assert shown["columns"] == {"Chosen": list(BEST.values())}


def test_feasible_is_asked_about_values():
    task = mixer(feasible=lambda values: values[2] != "clamp" and values[0] > 0.1)
    rows = chosen(trialtree.run(task, learner="random"))
    assert {row["mode"] for row in rows} == {"none", "=leak"}
    assert min(row["gain"] for row in rows) > 0.1


def test_a_target_follows_the_context():
    aim = {"objective.level.value": "wanted", "objective.waste.weight": 0}
    tree = node(
        "Sequence",
        node("DrawContext", context="{given}"),
        node("Propose", context="{given}", parameters="{recipe}"),
        node("Mix", recipe="{recipe}"),
        node("Score", objective="{objective}"),
        node("Update"),
    )
    context = Box.between(wanted=Real(0.1, 10, log=True), cup=Categorical(["tall", "wide"]))
    task = replace(
        MIXER,
        problem=lambda settings, *rest: replace(
            MIXER.problem(MIXER.settings(), *rest), context=context, objective=settings.objective
        ),
    )
    rows = list(trialtree.rows(trialtree.run(task, learner="random", tree=tree, settings=aim).run))
    assert {row["cup"] for row in rows} == {"tall", "wide"}
    for row in rows:
        assert row["reward"] == pytest.approx(-((row["level"] - row["wanted"]) ** 2))


@pytest.mark.parametrize(
    ("task", "learner", "message"),
    [
        (MIXER, "local-model", "cannot take integers: window\n.*cannot take categories: mode"),
        (MIXER, "cma-es", "^cma-es cannot take categories: mode"),
        (mixer_with(window=(1, 9), mode=None), "local-model", "not make waste small or large"),
        (mixer(constraints={"waste": Limit(max=5)}), "optuna", "not keep to the limits on waste"),
        (mixer(constraints={"waste": Limit(max=5)}), "random", "not keep to the limits on waste"),
    ],
)
def test_check_refuses_a_learner_that_cannot_take_the_problem(task, learner, message):
    with pytest.raises(InputError, match=message):
        trialtree.check(task, learner=learner)


def test_a_run_is_not_taken_up_in_other_coordinates_but_its_trials_are():
    run, linear = trialtree.run(MIXER).run, mixer_with(gain=(1e-4, 10))
    reordered = mixer_with(mode=Categorical(["=leak", "clamp", "none"]))
    best = max(trialtree.rows(run), key=lambda row: row["reward"])
    for task in (linear, reordered):
        with pytest.raises(InputError, match="parameters changed"):
            trialtree.evaluate(run, task=task)
        [first] = chosen(trialtree.run(task, from_run=run, trials=1))
        assert first == {name: best[name] for name in NAMES}


def test_a_run_of_another_learner_and_its_export_teach_the_same():
    run = trialtree.run(MIXER, learner="random", trials=30).run
    with Path("old.csv").open("w") as file:
        write_csv(trialtree.rows(run), file)
    best = max(trialtree.rows(run), key=lambda row: row["reward"])
    results = [trialtree.run(MIXER, learner="optuna", from_run=old) for old in (run, "old.csv")]
    assert chosen(results[0]) == chosen(results[1])
    assert chosen(results[0])[0] == {name: best[name] for name in NAMES}


def test_a_run_from_a_table_is_resumed_and_corrected_without_it():
    (table := Path("old.csv")).write_text(TABLE)
    whole = trialtree.run(MIXER, from_run=table)
    broken = trialtree.run(MIXER, from_run=table, trials=4).run
    table.unlink()
    assert chosen(trialtree.resume(broken, task=MIXER, trials=12)) == chosen(whole)
    trialtree.void(broken, [2], task=MIXER)
    assert trialtree.evaluate(broken, task=MIXER, trials=1).success_rate == 1


@pytest.mark.slow
def test_the_flip_starts_from_another_learners_throws(trained):
    task = "bottle-flip"
    result = trialtree.run(task, learner="cma-es", from_run=trained.run, trials=1)
    assert trialtree.evaluate(result.run, trials=5).success_rate >= 0.8


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "\ufeffMy trials;;\r\n\r\nGain;Window;Mode;Level;Waste;Notes\r\n"
        '0,01;7,0;\'=leak;\N{MINUS SIGN}2;0;"good; very"\r\n2,5;3;None;0,4;4\r\n;;;;\r\n',
        "mode\tgain\twindow\treward\nnone\t2.5\t3\t-9\n=leak\t1E-02\t7\t0\n",
        TABLE + "1,4,none,,\n99,7,clamp,-2,-5\n",  # One was not seen, and one is out of bounds.
        "gain,window,mode,reward,status\n0.01,7,=leak,0,\n1,1,none,9,void\n,,,,interrupted\n",
    ],
)
def test_a_table_is_read_as_spreadsheets_save_it(text):
    Path("old.csv").write_bytes(text.encode())
    assert chosen(trialtree.run(MIXER, from_run="old.csv", trials=1)) == [BEST]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "it is empty"),
        (TABLE.replace("window", "widow"), "old.csv:1: .* lacks window"),
        (TABLE.replace("level", "gain"), "two columns gain"),
        (TABLE.replace("waste", "cost"), "needs waste"),
        (TABLE.replace(",7,", ",7.5,"), "old.csv:2: window: 7.5 is not a whole number"),
        (TABLE.replace("none", "off"), "old.csv:3: mode: 'off' is none of none, clamp, =leak"),
        (TABLE.replace("0.4", "40%"), "old.csv:3: level: '40%' is not a plain number"),
        (TABLE.replace("2.5", '"1,250"'), "old.csv:3: gain: 1,250 may be a fraction or thousands"),
        (TABLE.replace("2.5", "2,5"), "old.csv:3: it has 6 cells"),
        (TABLE.replace("2.5", ""), "old.csv:3: gain: it is empty"),
        (TABLE.splitlines()[0], "has no completed trial"),
        (TABLE * 20_000, "larger than the limit"),
        ("gain,window,mode,reward,status\n1,1,none,9,complete\n", "did you mean 'completed'"),
    ],
    ids=range(13),
)
def test_a_bad_table_is_refused_before_a_run_is_made(text, message):
    Path("old.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        trialtree.run(MIXER, from_run="old.csv")
    assert not Path("runs").exists()
