"""examples/overnight, through the SO-101's driver, its emulated servos and the keyboard."""

import os
import pty
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import trialtree
from tests.support import ROOT, require
from trialtree.drivers.hardware import terminal

EXAMPLE = ROOT / "examples/overnight"
WEIGHT = np.array([0, 0.06, 0.06, 0, 0, 0])
"""N·m on the shoulder and the elbow."""


@pytest.fixture
def presses(monkeypatch):
    """The questions that were shown. Enter is pressed for the first, and for no other."""
    keyboard, line = pty.openpty()
    shown = []

    def show(operator, question):
        shown.append(question.text)
        assert len(shown) == 1, shown
        os.write(keyboard, b"\n")

    monkeypatch.setattr(terminal, "KEYBOARD", line)
    monkeypatch.setattr(terminal.TerminalOperator, "_show", show)
    yield shown
    os.close(keyboard)
    os.close(line)


@pytest.mark.slow
def test_500_trials_with_one_key_through_three_faults_end_by_the_rule(presses):
    require(find_spec("rustypot") and find_spec("feetech_cli"), "the extra stand-ins")
    from tests.drivers.hardware.so101_stand_in import so101
    from tests.drivers.hardware.test_so101 import rig_of

    with so101() as robot:
        with rig_of(robot, roles=("arm",)):
            pass  # As any earlier command, this leaves the motors on, which takes a key of its own.
        robot.plant.torques = lambda angles: WEIGHT
        faults = {80: robot.unplug, 160: robot.go_silent, 240: lambda: robot.garble(10**4)}

        def inject(progress):
            robot.mend()
            if fault := faults.get(progress.done):
                robot.after(0.3, fault)

        result = trialtree.run(
            EXAMPLE,
            rig=EXAMPLE / "so101.toml",
            settings=robot.settings() | {"stop_when.success_rate": 0.98},
            on_progress=inject,
        )
    rows = list(trialtree.rows(result.run))
    assert len(presses) == 1
    assert (result.stopped_by, result.simulated) == ("success_rate", False)
    assert 500 <= result.trials < 1000
    assert [row["trial"] for row in rows if row["status"] != "completed"] == [81, 161, 241]
    assert not rows[0]["success"]
    assert "success rate is above 98%" in Path(trialtree.write_report([result.run])).read_text()
