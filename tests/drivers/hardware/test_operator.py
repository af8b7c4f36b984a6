"""A person at a real terminal, played through a pty."""

import os
import select
import termios
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.drivers.hardware.board import MOTORS, STEP, Board
from tests.drivers.hardware.rigs import RIGS
from tests.support import LEVER, cli, started, wait_until, write_tree
from trialtree.launcher.storage.export import rows

pytestmark = pytest.mark.realtime
LEVER_RUN = ("run", LEVER, "--out", "run", "--json", "--set", "rig.operator.driver=terminal")


class Person:
    def __init__(self, window, process):
        self.window, self.process, self.unread = window, process, ""

    def read(self, words):
        def appeared():
            while select.select([self.window], [], [], 0)[0]:
                self.unread += os.read(self.window, 4096).decode(errors="replace")
            assert words in self.unread or self.process.poll() is None, self.unread
            return words in self.unread

        wait_until(appeared)
        self.unread = self.unread.partition(words)[2]

    def answer(self, words, key="\r"):
        self.read(words)
        os.write(self.window, key.encode())


@contextmanager
def at_terminal(*arguments):
    window, terminal = os.openpty()
    mode = termios.tcgetattr(terminal)
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    try:
        with started(*arguments, **streams, env=os.environ | {"COLUMNS": "300"}) as process:
            yield Person(window, process)
        assert termios.tcgetattr(terminal) == mode
    finally:
        os.close(window)
        os.close(terminal)


def test_it_keeps_the_contract():
    Path("rig.toml").write_text('operator.driver = "terminal"')
    with at_terminal("doctor", "--rig", "rig.toml", "--contract") as person:
        person.answer("about to move")
        person.answer("Press either key", "n")
        assert person.process.wait() == 0


def test_one_key_confirms_voids_or_relabels_and_a_key_typed_early_starts_nothing():
    with at_terminal(*LEVER_RUN, "--trials", 3) as person:
        os.write(person.window, b"\r\r\r")
        person.read("about to move")
        time.sleep(0.3)
        assert not list(rows("run"))
        os.write(person.window, b"x\r")
        for trial, key in enumerate("\rVs", 1):
            person.answer(f"Trial {trial} was a failure", key)
        assert person.process.wait() == 0
    outcomes = [(row["status"], row["success"]) for row in rows("run")]
    assert outcomes == [("completed", False), ("void", False), ("completed", True)]


@pytest.mark.parametrize("gaps", [[0.25, *[0.03] * 40], [0.1]], ids=["held", "double"])
def test_a_held_or_doubled_enter_answers_one_question(gaps):
    asks = '<Confirm request="Load it."/><Confirm request="Stand clear."/><Pull force="{force}"/>'
    tree = write_tree(f'<Sequence><Propose parameters="{{force}}"/>{asks}<Update/></Sequence>')
    with at_terminal(*LEVER_RUN, "--tree", tree, "--set=rig.lever.hang_on_pull=1") as person:
        person.answer("about to move")
        person.answer("Load it.")
        for gap in gaps:
            time.sleep(gap)
            os.write(person.window, b"\r")
        person.read("Stand clear.")
        time.sleep(0.2)
        assert "hang" not in Path("lever.log").read_text()
        os.write(person.window, b"\r")
        wait_until(lambda: "hang" in Path("lever.log").read_text())
        person.process.terminate()
        assert person.process.wait() == 130


def test_without_a_terminal_a_real_rig_does_not_start():
    process = cli(*LEVER_RUN)
    assert (process.returncode, "needs a terminal" in process.stderr) == (1, True)
    assert not list(rows("run"))


def test_a_pulled_cable_stops_the_rest_and_the_run_resumes_without_repeating_a_throw(programs):
    ports = {"arm": "arm", "gripper": "arm", "goal": "goal"}
    settings = [f"--set=rig.{role}.port={port}" for role, port in ports.items()]
    settings += [
        f"--set=rig.{key}" for key in ("arm.pace=1", "arm.travel_pace=0.6", "goal.speed=0.17")
    ]
    rig = ("--rig", RIGS / "ball-throw.toml", *settings)

    def throw(person, trial):
        person.answer("Put the ball between")
        arm.tell("load")
        person.answer("Stand clear.  [Enter] go on")
        person.answer(f"Trial {trial} was a failure", "s")

    with Board(programs("native"), "goal") as goal:
        with (
            Board(programs("native"), "arm") as arm,
            at_terminal("run", "ball-throw", *rig, "--trials", 3, "--out", "run") as person,
        ):
            person.answer("The arm: Its motors are off")
            person.answer("The goal: Its motors are off")
            person.read("about to move")
            assert len(arm.events(STEP)) == len(goal.events(STEP)) == 0
            os.write(person.window, b"\r")
            throw(person, 1)
            steps = len(goal.events(STEP))
            wait_until(lambda: len(goal.events(STEP)) > steps)
            arm.unplug()
            person.read("arm: the link was lost")
            assert person.process.wait() == 1
        before = list(rows("run"))
        target = (before[0]["goal_x"] - 0.9) * 50_000
        assert 0 < abs(goal.steps()[0] - target) < 2000, "the goal must stop as it sets off"
        with (
            Board(programs("native"), "arm") as arm,
            at_terminal("resume", "run", "--json") as person,
        ):
            person.answer("The arm: Its motors are off")
            person.answer("about to move")
            throw(person, 3)
            assert person.process.wait() == 0
        assert len(goal.events(MOTORS)) == 1
    after = list(rows("run"))
    assert [row["status"] for row in after] == ["completed", "interrupted", "completed"]
    assert after[:2] == before
    assert (after[0]["success"], after[0]["reward"]) == (True, 1)
