"""Experiments on the firmware, which the tests run briefly and the benchmarks at length."""

import multiprocessing
import os
import signal
from types import SimpleNamespace

import numpy as np

from tests.drivers.hardware.board import HEARD, HOME_DEG, STEP, STEPS_PER_DEGREE
from tests.drivers.hardware.rigs import arm_rig
from trialtree.drivers.robots.planning import plan_joint_move
from trialtree.drivers.robots.trajectory import Trajectory


def _move_until_killed(port, swinging, degrees):
    with arm_rig(SimpleNamespace(port=port), **{"arm.travel_pace": 0.5}) as rig:
        arm, axis = rig.devices["arm"], 2 if swinging else 0
        if swinging:
            rig.finish(arm.move_to(np.radians([40, 90, -115])))
            # The longest that the wrist can be at its top speed, from which it is slowest to brake.
            push = np.radians([0, 0, 7000])
            segments = np.array([0.157, 0.08, 0.157]), np.outer([1, 0, -1], push)
            motion = Trajectory(arm.angles, *segments, open_at=0.39)
        else:
            motion = plan_joint_move(arm.model, arm.angles, np.radians([89, 90, 0]), 0.5)
        fatal = arm.link.status.steps[axis] + degrees * STEPS_PER_DEGREE[axis]
        exchange = arm.link._exchange

        def exchange_or_die(order):  # In the link's thread, which the board never gets ahead of.
            if arm.link.status.steps[axis] >= fatal:
                os.kill(os.getpid(), signal.SIGKILL)
            return exchange(order)

        arm.link._exchange = exchange_or_die
        rig.finish(arm.follow(motion))


def kill_host(board, swinging, degrees):
    """Kill a host so far into a motion. Gives the seconds from its last frame to the last pulse."""
    arguments = board.port, swinging, degrees
    host = multiprocessing.get_context("spawn").Process(target=_move_until_killed, args=arguments)
    host.start()
    host.join()
    assert host.exitcode == -signal.SIGKILL
    board.run_for(0.5)
    return board.events(STEP)[-1, 2] - board.events(HEARD)[-1, 2]


def noisy_commands(board, count, rate=0.01):
    """Small moves over a bad line. Gives wrong, doubled and halted."""
    rng, wrong, doubled, halted = np.random.default_rng(0), 0, 0, 0
    with arm_rig(board, **{"arm.travel_pace": 1}) as rig:
        arm = rig.devices["arm"]
        board.tell(f"spoil-requests {rate}", f"spoil-replies {rate}")
        for _ in range(count):
            before, pulses = board.steps(), len(board.events(STEP))
            goal = HOME_DEG + rng.uniform(-0.2, 0.2, 3)
            command = arm.move_to(np.radians(goal))
            while command.pending:
                rig.wait()
            after = board.steps()
            halted += command.error is not None
            wrong += np.abs(after - (goal - HOME_DEG) * STEPS_PER_DEGREE).max() > 1.5
            doubled += len(board.events(STEP)) - pulses != np.abs(after - before).sum()
    return int(wrong), int(doubled), halted
