"""Only a fresh press answers a question. Time is made up here, so load does not matter."""

import os
import tty
from types import SimpleNamespace

import pytest

from trialtree.core.clock import WallClock
from trialtree.core.config import Config
from trialtree.drivers import operator
from trialtree.drivers.hardware import terminal as terminal_operator
from trialtree.drivers.hardware.terminal import TerminalOperator
from trialtree.drivers.operator import ENTER, AskingOperator, Debounce, ViewerOperator


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(operator, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(AskingOperator, "_presses", Debounce())
    return clock


@pytest.fixture
def keyboard(monkeypatch, clock):
    """Two roles at one terminal, and a way to let time pass and then press keys."""
    keys, window = os.pipe()
    monkeypatch.setattr(terminal_operator, "KEYBOARD", keys)
    monkeypatch.setattr(os, "isatty", lambda _: True)
    monkeypatch.setattr(terminal_operator.termios, "tcgetattr", lambda _: ["mode"])
    monkeypatch.setattr(terminal_operator.termios, "tcsetattr", lambda *_: None)
    monkeypatch.setattr(tty, "setcbreak", lambda _: None)
    roles = [TerminalOperator(Config(), WallClock()) for _ in range(2)]

    def press(after, key=b"\r", polled=True):
        clock.now += after
        for role in roles * polled:
            role.poll()
        os.write(window, key)
        for role in roles * polled:
            role.poll()

    for role in roles:
        role.connect()
    yield press, *roles
    for role in roles:
        role.disconnect()
    os.close(keys)
    os.close(window)


@pytest.mark.parametrize("delay", [0.05, 0.25, 0.5, 0.66, 0.75])
@pytest.mark.parametrize("repeats", [0, 1, 300])
def test_key_repeat_and_a_double_press_answer_once(keyboard, delay, repeats):
    press, one, other = keyboard
    first = other.confirm("Load it.")
    press(after=2)
    second = one.confirm("Stand clear.")
    for gap in [delay, *[0.033] * repeats]:
        press(after=gap)
    assert (first.result, second.pending) == (ENTER, True)
    press(after=1)
    assert second.result == ENTER


def test_the_enter_that_began_the_command_is_no_answer(keyboard, capsys):
    press, one, _ = keyboard
    question = one.confirm("Stand clear.")
    press(after=0.66)
    press(after=0.03)
    assert question.pending
    assert capsys.readouterr().err == "Let go of the keys to see the next question.\n"


def test_a_key_pressed_while_the_tree_was_busy_is_no_answer_and_nor_is_its_repeat(keyboard):
    press, one, _ = keyboard
    press(after=5, polled=False)
    question = one.confirm("Stand clear.")
    press(after=0.66)
    assert question.pending


def test_a_question_is_shown_exactly_when_a_press_would_answer_it(keyboard, capsys):
    press, one, _ = keyboard
    question = one.confirm("Stand clear.")
    press(after=0.8, key=b"")
    assert capsys.readouterr().err == ""
    press(after=0.2, key=b"")
    assert capsys.readouterr().err == "Stand clear.  [Enter] done\n"
    press(after=0)
    assert question.result == ENTER


def test_a_press_meant_for_a_withdrawn_question_does_not_answer_the_next(keyboard):
    press, one, other = keyboard
    withdrawn = other.confirm("How was that?")
    press(after=5, key=b"")
    withdrawn.cancel()
    question = one.confirm("Stand clear.")
    press(after=0.3)
    assert question.pending


def test_a_page_cannot_answer_the_next_question_early_even_by_its_number(clock):
    person = ViewerOperator(Config(), WallClock())
    person.confirm("Load it.")
    number = person.offered.number
    assert person.answer(number, ENTER)
    question = person.confirm("Stand clear.")
    for _ in range(10):
        clock.now += 0.5
        person.poll()
        assert not person.answer(number + 1, ENTER)
    clock.now += 1
    person.poll()
    assert not person.answer(number, ENTER)
    assert person.answer(number + 1, ENTER)
    assert question.result == ENTER
