"""Keeping the process's other work out of the way while a real robot moves."""

import gc
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module

from trialtree.core.clock import Clock
from trialtree.drivers.rig import Rig
from trialtree.learners.learner import Actor, Learner

SWITCH_SECONDS = 0.0001
"""How long another thread, such as the viewer's, may keep the GIL. Python's default is 5 ms."""
YOUNG_COLLECTIONS_ONLY = (700, 2, 2**31 - 1)
"""The collector's thresholds. With torch loaded, a full collection takes 100 ms."""
MAX_SETTLING_SECONDS = 2.0
"""How long a pass waits for a device to come to rest, since one such as a belt never does."""
MIN_SLACK = 0.003
"""The seconds before a real rig's next alarm in which the viewer begins no work."""
SLACK_POLLS, SLACK_POLL_SECONDS = 20, 0.0005
IMPORTED_ON_FIRST_USE = ("scipy.interpolate", "scipy.ndimage")
"""With what they import, all of SciPy that skills use."""


def import_ahead() -> None:
    """Import now what a skill would otherwise import in the middle of a trial."""
    for name in IMPORTED_ON_FIRST_USE:
        import_module(name)


def wait_for_slack(clock: Clock) -> None:
    """In another thread: wait up to 10 ms for a gap between two ticks of a control loop."""
    for _ in range(SLACK_POLLS):
        if clock.slack >= MIN_SLACK:
            return
        time.sleep(SLACK_POLL_SECONDS)


@contextmanager
def in_motion(rig: Rig, learner: Learner) -> Iterator[None]:
    """Around a pass on a real rig: give the tree's thread priority, and put off what is slow.

    The learner's scheduled updates and any full garbage collection follow the block, once the
    devices are at rest.
    """
    with ExitStack() as stack:
        if isinstance(learner, Actor):
            stack.enter_context(learner.postponing_updates())
        stack.enter_context(_without_long_pauses())
        yield
        deadline = rig.clock.now() + MAX_SETTLING_SECONDS
        while _is_moving(rig) and rig.clock.now() < deadline:
            rig.clock.pause()
            rig.poll()  # A halted motion is still braking, which may need its driver's polls.


def _is_moving(rig: Rig) -> bool:
    return any(getattr(device, "moving", False) for device in rig.devices.values())


@contextmanager
def _without_long_pauses() -> Iterator[None]:
    interval, thresholds = sys.getswitchinterval(), gc.get_threshold()
    sys.setswitchinterval(SWITCH_SECONDS)
    gc.set_threshold(*YOUNG_COLLECTIONS_ONLY)
    try:
        yield
    finally:
        sys.setswitchinterval(interval)
        gc.set_threshold(*thresholds)
    # A full collection that has fallen due would be put off again by the next pass.
    if gc.get_count()[2] > thresholds[2]:
        gc.collect()
