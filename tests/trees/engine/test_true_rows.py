"""A row is exactly what was done: the tree is refused, or its rows are true, or its run stops."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import trialtree
from tests.support import CORRIDOR, ROOT, write_tree
from tests.tasks.corridor import task as corridor
from trialtree import Box, Failure, Problem, SimulatedDevice, Skill, Task, Verdict, World, port
from trialtree.core.errors import InputError, TreeError
from trialtree.core.trial import TrialStatus
from trialtree.drivers.command import timer
from trialtree.learners.learner import Proposer
from trialtree.skills.ledger import Stage
from trialtree.skills.skill import MAX_RESTARTS


class Log:
    """What the device was told and the learner was taught, by trial."""

    def __init__(self):
        self.told, self.finished, self.taught = [], [], {}


class Floor(World):
    def begin_trial(self, rng):
        pass

    def referee(self):
        return [Verdict(False)]


class Hammer(SimulatedDevice):
    def begin_trial(self, rng):
        super().begin_trial(rng)
        self.log.told.append([])
        self.log.finished.append([])

    def strike(self, force):
        self.log.told[-1].append(force)
        return timer(self.clock, self.clock.now() + 0.03)

    def lift(self):
        return timer(self.clock, self.clock.now() + 0.03)

    def stop(self):
        pass


class Strike(Skill):
    """Its reward is its force, so a row shows which strike it was scored on."""

    ROLES = {"hammer": Hammer}
    INPUT_PORTS = {"force": port(np.ndarray, ""), "slips": port(float, "", 0.0)}

    def run(self):
        hammer, force = self.device("hammer", Hammer), self.get_input("force").item()
        yield hammer.strike(force)
        if self.context.rng.random() < self.get_input("slips"):
            raise Failure("it slipped", TrialStatus.UNOBSERVED)
        hammer.log.finished[-1].append(force)
        self.trial.reward = force


class Lift(Skill):
    ROLES = {"hammer": Hammer}

    def run(self):
        yield self.device("hammer", Hammer).lift()


class Measure(Skill):
    def run(self):
        self.count("looks")
        Hammer.log.told[-1].append("look")


class Coin(Skill):
    def run(self):
        if self.context.rng.random() < 0.3:
            raise Failure("tails", TrialStatus.UNOBSERVED)


class Dice(Proposer):
    def propose(self, context, explore):
        return self.rng.uniform(0, 1, 1)

    def update(self, trial):
        Hammer.log.taught.setdefault(trial.number, []).append(trial.parameters["force"])

    def update_lost(self, trial):
        Hammer.log.taught.setdefault(trial.number, []).append("lost")

    def state(self):
        return {}

    def restore(self, state):
        pass


@pytest.fixture
def task():
    Path("sim.toml").write_text('world.name = "floor"\nhammer.driver = "hammer"')
    skills = {skill.__name__: skill for skill in (Strike, Lift, Measure, Coin)}
    return Task(
        name="nail",
        summary="",
        folder=Path.cwd(),
        roles={"hammer": Hammer},
        problem=lambda *_: Problem(Box.between(force=(0, 1))),
        learners={"dice": {}},
        trials=4,
        provides={"floor": Floor, "hammer": Hammer, "dice": Dice, **skills},
    )


def run(task, body, out="run", **options):
    Hammer.log = Log()
    trialtree.run(task, tree=write_tree(body), out=out, settings={"recording_mb": 0}, **options)
    return list(trialtree.rows(out))


def tag(name, attributes=""):
    return lambda *children: f"<{name} {attributes}>{''.join(children)}</{name}>"


PROPOSE, STRIKE, UPDATE = '<Propose parameters="{f}"/>', '<Strike force="{f}"/>', "<Update/>"
SLIPPERY, REWARD = '<Strike force="{f}" slips="0.5"/>', '<Reward value="-1"/>'
SLEEP, COIN, LIFT, MEASURE = '<Sleep msec="20"/>', "<Coin/>", "<Lift/>", "<Measure/>"
sequence, fallback, anyway = tag("Sequence"), tag("Fallback"), tag("ForceSuccess")
reactive, together = tag("ReactiveSequence"), tag("Parallel", 'policy="success_on_all"')
twice, retry = tag("Repeat", 'num_cycles="2"'), tag("Retry", 'num_failures="3"')
DECORATORS = [
    *(anyway, twice, retry, tag("Inverter"), tag("Timeout", 'msec="25"')),
    *(tag("Timeout", 'msec="900"'), tag("Delay", 'delay_msec="5"'), tag("Switch", 'case="0"')),
]
COMPOSITES = [
    *(sequence, fallback, reactive, together),
    *(tag("ReactiveFallback"), tag("Parallel", 'policy="success_on_one"')),
]
LEAVES = [PROPOSE, STRIKE, STRIKE, UPDATE, REWARD, SLEEP, COIN, COIN, LIFT, MEASURE, "<GiveUp/>"]


def mutant(rng):
    """The usual trial, with leaves added or dropped, and stretches put under random nodes."""
    parts = [PROPOSE, STRIKE, UPDATE]
    for _ in range(rng.integers(1, 5)):
        start = rng.integers(len(parts))
        end, change = rng.integers(start, len(parts)) + 1, rng.random()
        stretch = sequence(*parts[start:end])
        if change < 0.3:
            parts.insert(rng.integers(len(parts) + 1), rng.choice(LEAVES))
        elif change < 0.35:
            parts[start] = "<AlwaysSuccess/>"
        elif change < 0.65:
            parts[start:end] = [rng.choice(DECORATORS)(stretch)]
        else:
            children = rng.permutation([stretch, rng.choice(LEAVES)])
            parts[start:end] = [rng.choice(COMPOSITES)(*children)]
    # One kind in a tree: with other inputs it is another motion, and a trial may have several.
    return sequence(*parts).replace(STRIKE, rng.choice([STRIKE, SLIPPERY]))


def assert_true(rows, log):
    assert len(rows) == len(log.told)
    for row, told, finished in zip(rows, log.told, log.finished, strict=True):
        strikes, taught = [f for f in told if f != "look"], log.taught.get(row["trial"], [])
        assert set(strikes) <= {row.get("force")}
        assert len(strikes) in ([row["attempts"]] if row.get("attempts") else [0, 1])
        assert len(finished) <= 1
        if row["status"] == "completed" and row.get("force") is not None:
            assert strikes
            assert taught == [row["force"]]
            assert row["reward"] in (*finished, -1)
        else:
            lost = row["status"] == "unobserved" and row.get("force") is not None
            assert taught == ["lost"] * lost


@pytest.mark.slow
def test_in_random_trees_that_pass_the_rows_are_what_the_device_was_told(task):
    rng, endings = np.random.default_rng(0), Counter()
    for number in range(200):
        body, out = mutant(rng), f"run{number}"
        try:
            rows, ending = run(task, body, out), "ran"
            looks = [told.count("look") for told in Hammer.log.told]
            assert [row.get("looks") or 0 for row in rows] == looks, body
        except InputError:
            endings["refused"] += 1
            continue
        except TreeError:
            rows, ending = list(trialtree.rows(out)), "stopped"
        endings.update([ending, *{row["status"] for row in rows}])
        assert_true(rows, Hammer.log)
    # A checker that refused all, or runs that all stopped, would be as true and of no use.
    assert min(endings[key] for key in ("refused", "ran", "completed", "unobserved")) >= 20


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (sequence(PROPOSE, STRIKE, "\n", PROPOSE, UPDATE), "Propose.*proposes a second time"),
        (sequence(retry(sequence("\n", PROPOSE, STRIKE)), UPDATE), "proposes a second time"),
        (reactive("\n", PROPOSE, sequence(STRIKE, UPDATE)), "proposes a second time"),
        (reactive(SLEEP, sequence("\n", PROPOSE, STRIKE, UPDATE)), "proposes a second time"),
        (twice(sequence("\n", PROPOSE, STRIKE, UPDATE)), "Propose.*after Update"),
        (sequence(PROPOSE, STRIKE, UPDATE, "\n", UPDATE), "Update.*after Update"),
        (sequence(PROPOSE, UPDATE, "\n", STRIKE), "Strike.*after Update"),
        (sequence(PROPOSE, STRIKE, UPDATE, "\n", REWARD), "Reward.*after Update"),
        (sequence(PROPOSE, twice("\n", STRIKE), UPDATE), "carries out one decision a second"),
        (sequence(PROPOSE, STRIKE, "\n", STRIKE, UPDATE), "a second time"),
        (sequence(PROPOSE, retry(sequence("\n", STRIKE, COIN)), UPDATE), "a second time"),
        (sequence("\n", PROPOSE, STRIKE), "never taught"),
        (sequence("\n", PROPOSE, STRIKE, "<GiveUp/>", UPDATE), "never taught"),
        (sequence("\n", UPDATE, PROPOSE, STRIKE), "no new decision"),
        (sequence(PROPOSE, together(STRIKE, "\n", UPDATE)), "in parallel with Strike"),
        (sequence(PROPOSE, reactive("\n", LIFT, STRIKE), UPDATE), "restarting Strike for ever"),
        (sequence(twice("\n<DrawContext/>"), PROPOSE, STRIKE, UPDATE), "second context"),
        (sequence(PROPOSE, '\n<DrawContext context="{f}"/>', STRIKE, UPDATE), "overwrite"),
    ],
    ids=lambda value: "" if "<" in value else value,
)
def test_a_tree_that_could_record_falsely_is_refused_with_its_line(task, body, message):
    with pytest.raises(InputError, match=rf"tree\.xml:3: .*{message}"):
        trialtree.check(task, tree=write_tree(body))


@pytest.mark.parametrize(
    "body",
    [
        sequence(PROPOSE, STRIKE, UPDATE, LIFT),
        reactive("<AlwaysSuccess/>", sequence(PROPOSE, STRIKE, UPDATE)),
        together(SLEEP, sequence(PROPOSE, STRIKE, UPDATE)),
        sequence(PROPOSE, reactive(fallback("<AlwaysSuccess/>", LIFT), STRIKE), UPDATE),
        sequence(PROPOSE, STRIKE, fallback(sequence(COIN, UPDATE), sequence(MEASURE, UPDATE))),
        sequence(fallback(sequence(COIN, PROPOSE), PROPOSE), STRIKE, UPDATE),
    ],
    ids=range(6),
)
def test_a_true_tree_is_not_refused(task, body):
    rows = run(task, body)
    assert [row["status"] for row in rows] == ["completed"] * 4
    assert_true(rows, Hammer.log)


def test_a_skill_may_take_the_proposal_from_the_trial_instead_of_a_port(task):
    assert trialtree.check(task, tree=write_tree(sequence(PROPOSE, LIFT, REWARD, UPDATE)))


def test_a_skill_that_declares_its_stage_may_not_repeat_the_proposal(task, monkeypatch):
    monkeypatch.setattr(Lift, "STAGE", Stage.EXECUTE)
    with pytest.raises(InputError, match="one decision a second time"):
        trialtree.check(task, tree=write_tree(sequence(PROPOSE, twice(LIFT), REWARD, UPDATE)))


def test_a_failed_motion_may_be_retried_and_the_row_counts_the_attempts(task):
    rows = run(task, sequence(PROPOSE, retry(SLIPPERY), UPDATE), trials=12)
    assert [row.get("attempts") or 1 for row in rows] == [len(told) for told in Hammer.log.told]
    assert {row.get("attempts") for row in rows} >= {None, 2}


def test_a_proposal_that_reached_no_device_is_not_taught_its_penalty(task):
    rows = run(task, sequence(PROPOSE, fallback(sequence(COIN, STRIKE), REWARD), UPDATE), trials=12)
    assert {row["message"] for row in rows} == {"", "the proposal was never tried: tails"}
    assert_true(rows, Hammer.log)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (sequence(PROPOSE, STRIKE, UPDATE, "\n", MEASURE), "Measure: .*already stored"),
        (sequence("\n", PROPOSE, STRIKE, fallback(COIN, UPDATE)), "ended without Update"),
        (sequence(PROPOSE, fallback(sequence(STRIKE, COIN), "\n", STRIKE), UPDATE), "second time"),
        (sequence(PROPOSE, reactive(SLEEP, "\n", STRIKE), UPDATE), "restarted it 25 times"),
    ],
    ids=range(4),
)
def test_what_check_cannot_foresee_stops_the_run(task, body, message):
    with pytest.raises(TreeError, match=rf"tree\.xml:3: .*{message}"):
        run(task, body, trials=20)
    assert_true(list(trialtree.rows("run")), Hammer.log)
    assert len(Hammer.log.told[-1]) <= MAX_RESTARTS


SENSE, ACT = '<Sense places="{p}"/>', '<Act observations="{p}" actions="{a}"/>'
WALK = '<Walk strides="{a}" result="{r}"/>'
OBSERVE = '<Observe observations="{p}" actions="{a}" result="{r}"/>'
STEP = (SENSE, ACT, WALK, OBSERVE)


def steps(*children):
    return tag("UntilTrialsEnd")(sequence(*children))


@pytest.mark.parametrize(
    ("body", "error", "message"),
    [
        (steps(SENSE, ACT, WALK, "\n", ACT, OBSERVE), InputError, "acts again"),
        (steps(SENSE, reactive("\n", ACT, WALK), OBSERVE), InputError, "acts again"),
        (steps(SENSE, ACT, twice("\n", WALK), OBSERVE), InputError, "a second time"),
        (steps(*STEP, "\n", OBSERVE), InputError, "no new decision"),
        (steps(*STEP, "\n", WALK), InputError, "no new decision"),
        (sequence(SENSE, "\n", ACT, WALK), InputError, "never taught"),
        (steps(SENSE, ACT, WALK, SENSE, "\n", OBSERVE), TreeError, "not those that the action"),
        (tag("Repeat", 'num_cycles="99"')(sequence("\n", *STEP)), TreeError, "trial has ended"),
    ],
    ids=range(8),
)
def test_a_step_is_chosen_taken_and_taught_once(body, error, message):
    with pytest.raises(error, match=rf"tree\.xml:3: .*{message}"):
        trialtree.run(CORRIDOR, tree=write_tree(body), trials=4)


def test_a_step_that_was_passed_by_is_not_taught(monkeypatch):
    taught = []
    monkeypatch.setattr(
        corridor.Leaner, "observe", lambda _, transitions: taught.append(transitions)
    )
    body = sequence(*STEP, SENSE, ACT, fallback("<AlwaysSuccess/>", WALK), OBSERVE)
    result = trialtree.run(corridor.task, tree=write_tree(body), trials=4)
    assert len(taught) == 1
    assert "never taken" in next(trialtree.rows(result.run))["message"]


def test_two_observes_add_to_one_return():
    unrolled = steps(*STEP, fallback("<TrialsHaveEnded/>", sequence(*STEP)))
    one, two = (trialtree.run(CORRIDOR, tree=t, trials=8).run for t in (None, write_tree(unrolled)))
    assert list(trialtree.rows(two)) == list(trialtree.rows(one))


def test_a_throw_is_known_through_its_plan_and_its_subtree():
    throw = '<SubTree ID="Throw" throw="{f}"/>'
    tree = write_tree(sequence(PROPOSE, throw, throw, UPDATE), extra='<include path="throw.xml"/>')
    with pytest.raises(InputError, match=r"Throw\[2\]/Steps/Swing: .*a second time"):
        trialtree.check("bottle-flip", tree=tree)


def test_a_tidy_up_that_never_teaches_its_motions_is_refused():
    lines = (ROOT / "trees/tidy_up/tree.xml").read_text().splitlines()
    Path("tidy.xml").write_text("\n".join(line for line in lines if "LearnFrom" not in line))
    with pytest.raises(InputError, match=r"SelectMotion: .*never taught"):
        trialtree.check("tidy-up", tree="tidy.xml")
