import gc
import weakref

from trialtree.core.clock import VirtualClock
from trialtree.drivers.command import timer


def test_a_finished_timer_is_freed_without_the_collector():
    """A loop makes one at each step, and a collection would hold the loop up."""
    clock = VirtualClock()
    gc.disable()
    try:
        command = weakref.ref(timer(clock, 1))
        assert command().pending
        clock.wait()
        assert command() is None
    finally:
        gc.enable()


def test_cancelling_halts_the_work_once_and_only_before_it_ends():
    clock, halted = VirtualClock(), []
    early = timer(clock, 1, on_cancel=lambda: halted.append("early"))
    late = timer(clock, 2, on_cancel=lambda: halted.append("late"))
    clock.wait()
    for command in (early, late, late):
        command.cancel()
    assert halted == ["late"]
    assert (early.error, late.error) == (None, "cancelled")
