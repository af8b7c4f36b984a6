"""Whatever a real run is stuck in, its healthy devices stop, it ends, and it names the others.

What is stuck stays so until a test lets it go. So these check the order of events, not their times.
"""

import multiprocessing
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path

import pytest

import trialtree
from tests.support import installed_cli, wait_until
from tests.wheels import THINK, WHEELS, log, logged, seconds_to_stop, spinning, tree_of, unstick
from trialtree.core.clock import WallClock
from trialtree.core.config import Config
from trialtree.core.errors import DeviceError, TreeError
from trialtree.drivers.polled import PolledDevice
from trialtree.drivers.rig import Rig
from trialtree.drivers.safety import stopping
from trialtree.launcher.viewer.debugger import DebugCommand, Debugger

B_IS_NAMED = "the b did not stop, and may still be moving"


@pytest.fixture
def helper():
    """A thread that acts from outside, while the main one runs the task."""
    with ThreadPoolExecutor(1) as thread:
        yield thread
        unstick()


def statuses():
    return [row["status"] for row in trialtree.rows("run")]


def run(branches=None, watchers=(), **b):
    tree, settings = branches and tree_of(branches), {f"rig.b.{k}": v for k, v in b.items()}
    return trialtree.run(WHEELS, tree=tree, settings=settings, out="run", watchers=watchers)


def ctrl_c_after(words):
    logged(words)
    os.kill(os.getpid(), signal.SIGINT)


@pytest.mark.realtime
@pytest.mark.parametrize(
    ("method", "message"),
    [("cancel", B_IS_NAMED), ("stop", B_IS_NAMED), ("disconnect", "the b did not disconnect")],
)
def test_a_hung_driver_is_named_and_delays_no_other(helper, monkeypatch, method, message):
    monkeypatch.setattr(stopping, "STOP_SECONDS", 1.0)
    monkeypatch.setattr(stopping, "DISCONNECT_SECONDS", 1.0)
    helper.submit(ctrl_c_after, "b spin")
    with pytest.raises(DeviceError, match=message) as raised:
        run(hangs_in=method)
    assert "the a " not in str(raised.value)
    assert {"a cancel", "a stop", "a disconnect"} <= set(log())
    assert statuses() == ["interrupted"]


def test_ctrl_c_in_a_program_is_heard_during_a_native_call(helper):
    def interrupt_and_let_go():
        try:
            ctrl_c_after("stuck")
            logged("a stop")
        finally:
            unstick()

    handlers = [signal.getsignal(number) for number in signal.valid_signals()]
    outside = helper.submit(interrupt_and_let_go)
    with pytest.raises(KeyboardInterrupt):
        run("<SpinA/><Sequence><Think/><SpinB/></Sequence>")
    outside.result()
    assert "b spin" not in log()
    assert handlers == [signal.getsignal(number) for number in signal.valid_signals()]
    assert signal.set_wakeup_fd(-1) == -1


@pytest.mark.realtime
@pytest.mark.parametrize(
    ("branches", "b"),
    [
        ('<Timeout msec="300"><SpinA/></Timeout><Think how="python"/>', {}),
        ('<SpinA/><Timeout msec="300"><Think how="python"/></Timeout>', {}),
        ('<SpinA/><Timeout msec="300"><SpinB/></Timeout>', {"hangs_in": "poll"}),
        ('<SpinA/><Timeout msec="300"><SpinB/></Timeout>', {"hangs_in": "cancel"}),
    ],
)
def test_a_timeout_ends_a_run_that_is_too_stuck_to_hear_it(helper, monkeypatch, branches, b):
    monkeypatch.setattr(stopping, "STOP_SECONDS", 1.0)
    with pytest.raises(TreeError, match=r"Timeout: its 0.3 s ran out while the tree was stuck"):
        run(branches, how="python", **b)
    assert {"a cancel", "a stop", "b stop"} <= set(log())
    assert statuses() == ["interrupted"]


@pytest.mark.realtime
def test_a_timeout_that_is_heard_halts_only_its_child_and_is_forgotten():
    give_up = '<Selector><Timeout msec="50"><SpinA/></Timeout><Sleep msec="400"/></Selector>'
    assert run(give_up).trials == 1
    assert log()[:2] == ["a spin", "a cancel"]


def test_stop_on_the_page_reaches_a_stuck_run_in_any_thread_and_nothing_moves_after(helper):
    class Page:
        def watching(self, run):
            self.debugger = Debugger(run)
            return nullcontext()

    running = helper.submit(run, "<SpinA/><Sequence><Think/><SpinB/></Sequence>", [page := Page()])
    logged("stuck")
    page.debugger.execute(DebugCommand(do="stop"))
    logged("a stop")
    unstick()
    with pytest.raises(KeyboardInterrupt, match="stopped from the viewer"):
        running.result(60)
    assert "b spin" not in log()
    assert statuses() == ["interrupted"]


def test_a_motion_that_a_stuck_driver_begins_late_is_stopped_too(helper):
    def interrupt_and_let_go():
        try:
            ctrl_c_after("stuck")
            logged("b stop")
        finally:
            unstick()

    handler = signal.signal(signal.SIGINT, lambda *_: None)  # As a program may have its own.
    nudge = signal.signal(signal.SIGURG, signal.SIG_IGN)  # So that the driver runs on.
    try:
        helper.submit(interrupt_and_let_go)
        with pytest.raises(KeyboardInterrupt):
            run(hangs_in="spin")
    finally:
        signal.signal(signal.SIGINT, handler)
        signal.signal(signal.SIGURG, nudge)
    assert [words for words in log() if words[0] == "b"][-3:] == [
        "b spin",
        "b stop",
        "b disconnect",
    ]


class Motor(PolledDevice):
    sent = ()

    def go(self):
        def work():
            self.sent += ("go",)
            yield

        return self._begin(work())

    def stop(self):
        self.sent += ("stop",)


def test_after_an_emergency_stop_a_command_is_refused_before_it_is_sent():
    rig = Rig({"motor": (motor := Motor(Config(), clock := WallClock()))}, clock, Config())
    with pytest.raises(DeviceError, match="enough"), rig.connected():  # noqa: PT012
        rig.supervisor.emergency_stop(DeviceError("enough"))
        motor.go()
    assert set(motor.sent) == {"stop"}
    with rig.connected():
        rig.finish(motor.go())
    assert motor.sent[-2:] == ("go", "stop")


def test_ending_a_forked_worker_does_not_stop_the_rig():
    rig = Rig({"motor": (motor := Motor(Config(), clock := WallClock()))}, clock, Config())

    def work():
        Path("working").touch()
        time.sleep(60)

    with rig.connected():
        (worker := multiprocessing.get_context("fork").Process(target=work)).start()
        wait_until(Path("working").exists)
        worker.terminate()
        worker.join()
        rig.sleep(0.05)
        assert (worker.exitcode, motor.sent) == (-signal.SIGTERM, ())


def test_ctrl_z_stops_a_real_run_instead_of_suspending_it():
    with spinning() as process:
        seconds_to_stop(process, signal.SIGTSTP)
        assert process.wait(60) == 130
    assert statuses() == ["interrupted"]


@pytest.mark.realtime
def test_a_command_that_stays_stuck_ends_with_its_row_and_names_the_driver():
    with spinning("--set", "rig.b.hangs_in=poll") as process:
        logged("stuck")
        seconds_to_stop(process)
        _, errors = process.communicate(timeout=60)
    assert (process.returncode, statuses()) == (1, ["interrupted"])
    assert B_IS_NAMED in errors
    assert "trialtree resume run" in errors
    assert "a disconnect" in log()


@pytest.mark.realtime
def test_a_workbench_command_ends_though_a_stop_hangs():
    rig = (WHEELS / "sim.toml").read_text().replace('"b" }', '"b", hangs_in = "stop" }')
    Path("rig.toml").write_text(rig)
    process = installed_cli("doctor", "--rig", "rig.toml", "--task", WHEELS)
    assert (process.returncode, B_IS_NAMED in process.stdout + process.stderr) == (1, True)


@pytest.mark.slow
def test_sigterm_stops_the_rig_of_a_program_that_has_no_handler_and_still_ends_it():
    call = f"trialtree.run({str(WHEELS)!r}, tree={str(tree_of(THINK))!r}, out='run')"
    with subprocess.Popen([sys.executable, "-c", f"import trialtree; {call}"]) as process:
        try:
            logged("stuck")
            seconds_to_stop(process)
            assert process.wait(60) == 128 + signal.SIGTERM
        finally:
            unstick()
    assert statuses() == ["interrupted"]
