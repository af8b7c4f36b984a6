"""The numbered examples, from which docs/composing.md is made."""

import os
import pty
import select
import time
import tty
from contextlib import contextmanager
from threading import Event, Thread

import numpy as np
import pytest

import trialtree
from tests.support import ROOT, cli
from tests.tasks.lever.task import Person
from trialtree.core.errors import TreeError
from trialtree.launcher.catalogue import DRIVERS
from trialtree.launcher.workbench.doctor import run_contract
from trialtree.launcher.workbench.rig import open_rig

EXAMPLES = ROOT / "examples"
SLIDE = EXAMPLES / "5-serial-slide"


def table_of(task, **options):
    return list(trialtree.rows(trialtree.run(task, **options).run))


def mean(table, column):
    return np.mean([row[column] for row in table if row[column] is not None])


@pytest.mark.slow
def test_1_a_recovery_branch_goes_on_where_the_flip_would_stop():
    options = {"settings": {"rig.gripper.miss_rate": 0.8}, "trials": 20}
    with pytest.raises(TreeError, match="closed without the bottle"):
        trialtree.run("bottle-flip", **options)
    table = table_of("bottle-flip", tree=EXAMPLES / "1-recovery/tree.xml", **options)
    assert {(row["status"], row["message"]) for row in table} == {
        ("completed", ""),
        ("unobserved", "the gripper closed without the bottle"),
    }


@pytest.mark.slow
def test_2_the_ball_comes_to_land_on_the_mark():
    misses = np.abs([row["true_miss"] for row in table_of(EXAMPLES / "2-nearest-mark")])
    assert misses[0] > 0.2
    assert np.median(misses[-15:]) < 0.04


@pytest.mark.slow
def test_3_a_face_teaches_the_flip():
    table = table_of(EXAMPLES / "3-face-reward")
    assert all((row["reward"] > 0) == row["true_success"] for row in table if row["reward"])
    assert mean(table[-26:], "true_success") > mean(table[:26], "true_success") + 0.3


@pytest.mark.slow
def test_4_cma_es_learns_and_resumes_to_the_same_rows():
    whole = table_of(EXAMPLES / "4-cma-es", trials=100)
    assert mean(whole[-30:], "true_success") > 0.5
    broken = trialtree.run(EXAMPLES / "4-cma-es", trials=15).run
    trialtree.resume(broken, trials=30)
    assert list(trialtree.rows(broken)) == whole[:30]


@contextmanager
def slide_board():
    ours, theirs = pty.openpty()
    tty.setraw(theirs)
    over = Event()

    def serve():
        place, goal, then = 0.0, 0.0, time.monotonic()
        while not over.is_set():
            if select.select([ours], [], [], 0.05)[0]:
                word, *number = os.read(ours, 99).split()
                reach, then = 0.2 * (time.monotonic() - then), time.monotonic()
                place = (
                    goal if abs(goal - place) <= reach else place + np.sign(goal - place) * reach
                )
                goal = float(number[0]) if word == b"go" else place if word == b"stop" else goal
                os.write(ours, f"{place} {int(goal != place)} {place * 5}\n".encode())

    (thread := Thread(target=serve)).start()
    try:
        yield os.ttyname(theirs)
    finally:
        over.set()
        thread.join()
        os.close(ours)
        os.close(theirs)


def test_5_the_twin_keeps_the_contract_and_learns():
    done = cli("doctor", "--rig", SLIDE / "sim.toml", "--task", SLIDE, "--contract")
    assert (done.returncode, done.stdout.count("ok    the slide")) == (0, 7)
    assert trialtree.run(SLIDE).recent_success_rate > 0.8


@pytest.mark.realtime
def test_5_the_serial_driver_keeps_the_contract_and_runs_the_same_tree(monkeypatch):
    monkeypatch.setitem(DRIVERS._given, "terminal", Person)
    with slide_board() as port:
        settings, lines = {"rig.slide.port": port}, []
        with open_rig(SLIDE / "real.toml", str(SLIDE), settings) as rig:
            assert run_contract(rig, lines.append), lines
        table = table_of(SLIDE, rig=SLIDE / "real.toml", settings=settings, trials=2)
    assert sum("the slide" in line for line in lines) == 6
    assert [row["reward"] for row in table] == pytest.approx([5 * r["place"] for r in table], 1e-3)


@pytest.mark.slow
def test_6_the_puck_is_pushed_onto_its_target_by_sight():
    table = table_of(EXAMPLES / "6-push", trials=25)
    assert not table[0]["true_success"]
    assert mean(table[-10:], "true_success") >= 0.9
    assert max(abs(row[axis] - row[f"true_{axis}"]) for row in table for axis in "xy") < 0.01


@pytest.mark.slow
def test_7_the_pendulum_swings_up():
    config = EXAMPLES / "7-pendulum/config.toml"
    run = trialtree.run("gymnasium", learner="ddpg", config=config, trials=50).run
    assert mean(list(trialtree.rows(trialtree.evaluate(run, trials=10).run)), "reward") > -400


def test_9_curling_is_short_and_has_no_python():
    files = list((EXAMPLES / "9-curling").iterdir())
    assert {file.name for file in files} == {"task.toml", "tree.xml", "sim.toml"}
    assert sum(len(file.read_text().splitlines()) for file in files) <= 60


@pytest.mark.slow
def test_9_curling_is_learned_on_an_iiwa_and_in_11_passes_to_another_arm():
    """One test, since the relay needs the curling's run."""
    table = table_of(EXAMPLES / "9-curling", trials=25, out="runs/curling")
    assert not table[0]["true_success"]
    assert mean(table[-10:], "true_success") >= 0.8

    trialtree.run(EXAMPLES / "11-relay/shot", out="runs/shot")
    relay = table_of(EXAMPLES / "11-relay", trials=10)
    assert mean(relay, "true_success") >= 0.8
    assert all(row["success"] == (row["pass.success"] and row["shot.success"]) for row in relay)
    # The second arm begins where the first left the stone, and allows for that.
    ranges, speeds = ([row[column] for row in relay] for column in ("shot.range", "shot.speed"))
    assert np.ptp(ranges) > 0.03
    assert np.corrcoef(ranges, speeds)[0, 1] > 0.8


@pytest.mark.slow
def test_10_two_learners_grasp_a_bat_and_toss_it_onto_a_mat():
    run = trialtree.run(EXAMPLES / "10-grasp-and-toss").run
    table = list(trialtree.rows(run))
    assert (table[0]["grasp.success"], table[0]["toss.status"]) == (False, None)
    assert not all(row["toss.success"] for row in table if row["toss.status"])
    assert trialtree.evaluate(run, trials=15).success_rate > 0.85


@pytest.mark.parametrize("folder", ["10-grasp-and-toss", "11-relay"])
def test_10_and_11_have_no_python(folder):
    assert {file.suffix for file in (EXAMPLES / folder).rglob("*.*")} == {".toml", ".xml"}
