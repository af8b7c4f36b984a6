"""Runs our Panda driver against franky-sim. Both bind every interface, so this is only ever run
inside a network namespace that has nothing but loopback.
"""

import multiprocessing
import socket
import sys
import time

from tests.drivers.rigs import ready_rig, unready_rig
from trialtree.core.errors import DeviceError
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


if __name__ == "__main__":
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    context = multiprocessing.get_context("spawn")
    ready = context.Event()
    server = context.Process(target=serve, args=[ready], daemon=True)
    server.start()
    try:
        assert ready.wait(60)
        globals()[sys.argv[1]](server)
    finally:
        server.kill()
