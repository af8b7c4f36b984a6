"""Experiments on the firmware, which the tests run briefly and the benchmarks at length."""

import multiprocessing
import time

import numpy as np

from tests.drivers.board import HEARD, HOME_DEG, STEP, STEPS_PER_DEGREE
from tests.drivers.rigs import arm_rig
from tests.support import wait_until
from trialtree.drivers.swing import plan_move
from trialtree.drivers.trajectory import Trajectory


def _sweep_until_killed(port):
    with arm_rig(type("Port", (), {"port": port})) as rig:
        arm = rig.devices["arm"]
        rig.finish(arm.follow(plan_move(arm.settings, arm.angles, np.radians([40, 90, -115]))))
        # The longest that the wrist can be at its top speed, from which it is slowest to brake.
        push = np.radians([0, 0, 7000])
        stretches = np.array([0.157, 0.08, 0.157]), np.outer([1, 0, -1], push)
        rig.finish(arm.follow(Trajectory(arm.angles, *stretches, open_at=0.39)))


def _travel_until_killed(port):
    with arm_rig(type("Port", (), {"port": port}), **{"arm.travel_pace": 0.5}) as rig:
        arm = rig.devices["arm"]
        rig.finish(arm.follow(plan_move(arm.settings, arm.angles, np.radians([89, 90, 0]))))


def kill_host(board, swinging, delay=0.0):
    """Kill a host during a motion. Gives the seconds from its last frame to the last pulse."""
    target = _sweep_until_killed if swinging else _travel_until_killed
    host = multiprocessing.get_context("spawn").Process(target=target, args=[board.port])
    host.start()
    axis = 2 if swinging else 0
    try:
        wait_until(lambda: (board.events(STEP)[:, :2] == (axis, 1)).all(axis=1).any())
        time.sleep(delay)
    finally:
        host.kill()
        host.join()
    time.sleep(1)
    return board.events(STEP)[-1, 2] - board.events(HEARD)[-1, 2]


def noisy_commands(board, count, rate=0.01):
    """Small moves over a bad line. Gives wrong, doubled and halted."""
    rng, wrong, doubled, halted = np.random.default_rng(0), 0, 0, 0
    with arm_rig(board, **{"arm.travel_pace": 1}) as rig:
        arm = rig.devices["arm"]
        board.tell(f"spoil-requests {rate}")
        board.tell(f"spoil-replies {rate}")
        for _ in range(count):
            before, pulses = board.steps(), len(board.events(STEP))
            goal = HOME_DEG + rng.uniform(-0.2, 0.2, 3)
            command = arm.follow(plan_move(arm.settings, arm.angles, np.radians(goal)))
            while command.pending:
                rig.wait()
            after = board.steps()
            halted += command.error is not None
            wrong += np.abs(after - (goal - HOME_DEG) * STEPS_PER_DEGREE).max() > 1.5
            doubled += len(board.events(STEP)) - pulses != np.abs(after - before).sum()
    return int(wrong), int(doubled), halted
