"""Runs our Panda driver against franky-sim. Both bind every interface, so this is only ever run
inside a network namespace that has nothing but loopback.
"""

import multiprocessing
import os
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tests.desks import desk_rig, play, save_picture, worst_job
from tests.drivers.hardware.rigs import RIGS, ready_rig, unready_rig
from tests.drivers.hardware.robotiq_stand_in import robotiq
from tests.support import events
from trialtree.core.errors import DeviceError
from trialtree.drivers.hardware.franka import Panda
from trialtree.drivers.hardware.robotiq import Robotiq
from trialtree.drivers.robots.planning import plan_line
from trialtree.drivers.tasks.desk_tool import Fingertips
from trialtree.launcher.storage.export import rows
from trialtree.launcher.workbench.doctor import run_contract

SETTINGS = {"arm.realtime": False}


def serve(ready):
    from franky_sim import SimulationServer
    from franky_sim.mujoco_simulator import MujocoSimulator

    with MujocoSimulator(enable_visualization=False) as simulator:
        simulator.add_robot()
        with SimulationServer(simulator, hostname_candidates=["127.0.0.1"]) as server:
            ready.set()
            server.run_forever()


def contract(server):
    with unready_rig("tidy-up", ["arm"], SETTINGS) as rig:
        assert run_contract(rig, print)


def pulled_cable(server):
    try:
        with ready_rig("tidy-up", ["arm"], SETTINGS) as rig:
            arm = rig.devices["arm"]
            command = arm.move_to(arm.angles + 0.3 * (arm.angles == arm.angles.max()))
            time.sleep(0.3)
            server.kill()
            rig.finish(command)
    except DeviceError as error:
        print(error)


def hard_stop(server):
    """Another thread stops it at cruising speed. Prints radians of the commanded path."""
    with ready_rig("tidy-up", ["arm"], SETTINGS) as rig, ThreadPoolExecutor() as supervisor:
        assert os.sched_getscheduler(0) == os.SCHED_OTHER
        arm = rig.devices["arm"]
        robot, move, braked_at, path = arm._robot, arm._start, [], []
        command = arm.move_to(arm.angles + np.eye(7)[0])
        while robot.state.dq_d[0] < 0.2:
            rig.wait()
        arm._start = lambda motion: (move(motion), braked_at.append(robot.state.q_d[0]))
        stopping = supervisor.submit(arm.stop)
        while not stopping.done():
            path.append(robot.state.q_d[0])
            time.sleep(0.001)
        stopping.result()
        assert (command.error, arm.moving) == ("stopped", False)
        rest = robot.state.q_d[0]
        print("went on and came back:", rest - braked_at[0], max(path) - rest)


def line(server):
    """Prints how far the commanded path strays from a line, and from where it is due, in metres."""
    with ready_rig("tidy-up", ["arm"], SETTINGS | {"arm.pace": 0.4}) as rig:
        arm, way = rig.devices["arm"], np.array([0.15, 0.2, -0.1])
        rig.finish(arm.move_to(arm.model.home))
        while np.abs(arm._robot.state.dq).max() > 1e-3:  # franky-sim's idle q_d follows q.
            rig.sleep(0.05)
        speed, target = 0.3, arm.model.forward(arm.commanded)
        start = target[:3, 3].copy()
        target[:3, 3] += way
        planned = plan_line(arm.model, arm.commanded, target, speed, arm.max_pace)
        command, states = arm.move_along_line(target, speed), []
        while command.pending:
            states.append(arm._robot.state)
            time.sleep(0.004)
            rig.poll()
        assert command.error is None
        states = [state for state in states if state.robot_mode.name == "Move"]
        times = np.array([state.time.to_sec() for state in states])
        points = arm.model.forward([state.q_d for state in states])[:, :3, 3] - start
        shares = points @ way / (way @ way)
        strayed = np.linalg.norm(points - np.outer(shares, way), axis=1).max()
        due = np.linspace(0, planned.duration, 500)
        due_points = arm.model.forward(planned.at(due)[0])[:, :3, 3] - start
        due_shares = due_points @ way / (way @ way)
        times += np.interp(0.1, due_shares, due) - np.interp(0.1, shares, times)  # It starts late.
        behind = np.abs(shares - np.interp(times, due, due_shares)).max() * np.linalg.norm(way)
        print("strayed and behind:", strayed, behind)


def unit_motions(server):
    """A push, a pull and a carry, with cameras that always show one untidy desk and its goal."""
    with TemporaryDirectory() as folder, chdir(folder), robotiq() as fingers:
        with desk_rig() as built:
            built.world.episodes[0] = job = worst_job(built.world.calibration.desk)
            for role in ("camera", "goal"):
                save_picture(built, role, f"{role}.png")
        calibration, fingers.item_inside, reached = built.world.calibration, True, []
        settings = {
            "rig.operator.driver": "person",
            "rig.arm": {"address": "127.0.0.1", "realtime": False, "pace": 0.4, "bench": -0.02},
            "rig.gripper.port": fingers.port,
            "rig.calibration": calibration.model_dump() | {"allow_synthetic_models": True},
            **{
                f"rig.{r}": {"driver": "picture-file", "path": f"{r}.png"}
                for r in ("camera", "goal")
            },
        }
        example = (RIGS / "tidy-up.toml").read_text()
        Path("rig.toml").write_text(example[: example.index("[camera]")])
        close = Robotiq.close

        def note_where(gripper):
            reached.append(fingertips(arms[0]))
            return close(gripper)

        def fingertips(arm):
            return Fingertips.of(arm, calibration.tool).pose(arm.angles)

        def with_a_desk(arm):
            """franky-sim has none. This one has a shut laptop, and is 3 N/mm stiff."""
            tips, laptop = fingertips(arm), calibration.desk.laptop
            top = laptop.height + laptop.lid_thickness if tips.y > calibration.desk.mat.y[1] else 0
            presses.append(press := 3000 * max(top - tips.z, 0))
            return np.array([0, 0, press])

        Panda.force, presses = property(with_a_desk), []

        arms, connect = [], Panda.connect
        Panda.connect, Robotiq.close = lambda arm: (arms.append(arm), connect(arm)), note_where
        [row] = rows(run := play([0, 1, 8], settings, rig="rig.toml"))
        print([label for label, status in events(run) if status == "FAILURE"])
    print(f"{row['motions']} motions, {row['failed_motions']} failed")
    assert 8 < max(presses) < 30, max(presses)
    assert reached[-1].distance(job.layout.poses["cream"]) < 0.02, reached


if __name__ == "__main__":
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    context = multiprocessing.get_context("spawn")
    ready = context.Event()
    server = context.Process(target=serve, args=[ready], daemon=True)
    server.start()
    try:
        assert ready.wait(120)
        globals()[sys.argv[1]](server)
    finally:
        server.kill()
