"""However a run ends, its skills are halted and its devices stopped."""

import fcntl
import os
import signal
import termios
from itertools import groupby
from pathlib import Path

import pytest

from tests.support import LEVER, cli, installed_cli, started, wait_until
from trialtree.launcher.storage.export import rows

RUN = ("run", LEVER, "--out", "run", "--json")
HANG = (*RUN, "--set", "rig.lever.hang_on_pull=3")


def log(role):
    """Repeats count once, since a device is stopped again if the tree was slow to let go of it."""
    path = Path(f"{role}.log")
    return [word for word, _ in groupby(path.read_text().split() if path.exists() else [])]


def assert_halted_and_stopped():
    connect, hang, *halts, disconnect = log("lever")  # A slow cancel does not delay the stop.
    assert (connect, hang, disconnect) == ("connect", "hang", "disconnect")
    assert set(halts) == {"cancel", "stop"}
    assert log("spare") == ["connect", "stop", "disconnect"]
    assert [row["status"] for row in rows("run")] == ["completed", "completed", "interrupted"]


def test_the_end():
    assert installed_cli(*RUN).returncode == 0
    assert log("lever") == log("spare") == ["connect", "stop", "disconnect"]


def test_an_exception():
    process = cli(*RUN, "--set", "rig.lever.raise_on_pull=2")
    assert process.returncode == 1
    assert "tree.xml:5: Sequence/Pull: ZeroDivisionError" in process.stderr
    assert (log("spare"), log("lever")[-1]) == (["connect", "stop", "disconnect"], "disconnect")
    assert {"cancel", "stop"} <= set(log("lever"))
    assert [row["status"] for row in rows("run")] == ["completed", "interrupted"]


def test_a_device_that_will_not_stop():
    process = cli(*RUN, "--set", "rig.spare.stop_fails=true")
    assert process.returncode == 1
    assert "the spare did not stop" in process.stderr
    assert "stop" in log("lever")


@pytest.mark.realtime
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGQUIT])
def test_a_signal_sent_twice(ending):
    def hear_it():
        signal.signal(ending, signal.SIG_DFL)  # A shell's background job ignores some.

    with started(*HANG, "--set=rig.spare.stop_awaits=sent", preexec_fn=hear_it) as process:
        wait_until(lambda: "hang" in log("lever"))
        process.send_signal(ending)
        wait_until(lambda: "stop" in log("spare"))
        process.send_signal(ending)
        Path("sent").touch()
        _, errors = process.communicate()
    assert process.returncode == 130
    assert errors == (
        "Stopped after 2 trials. To go on: trialtree resume run\n"
        "To see what happened: trialtree view run\n"
    )
    assert_halted_and_stopped()


def test_a_closed_terminal():
    def own_the_terminal():
        signal.signal(signal.SIGHUP, signal.SIG_DFL)
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)

    window, terminal = os.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    with started(*HANG, **streams, start_new_session=True, preexec_fn=own_the_terminal) as process:
        os.close(terminal)
        wait_until(lambda: "hang" in log("lever"))
        os.close(window)
        assert process.wait(timeout=120) == 130
    assert_halted_and_stopped()


def test_a_real_robot_cannot_be_run_without_a_real_person():
    process = cli(*RUN, "--set=rig.operator.driver=sim-operator", "--set=rig.world.name=bare")
    assert (process.returncode, "asks a real person" in process.stderr) == (2, True)


def test_bad_input_touches_no_device():
    assert cli(*RUN, "--set", "learner.probes=0").returncode == 2
    assert not list(Path().iterdir())
