"""Our guess at a NAO's services, over the real qi RPC. Run it, and it prints its address.

Files in the working folder give it faults: `fallen`, `blocked`, `slow-network` and `bad-picture`.
"""

import sys
import time
from pathlib import Path
from threading import Event

import numpy as np
import qi

LEG_LIMITS = {
    "HipPitch": [-1.536, 0.484],
    "KneePitch": [-0.092, 2.113],
    "AnklePitch": [-1.189, 0.923],
}


def note(*words):
    with Path("nao.log").open("a") as log:
        print(*words, file=log)


@qi.multiThreaded()
class Motion:
    def __init__(self):
        self._angles, self._awake, self._killed = {}, False, Event()

    def getLimits(self, name):
        return [[*LEG_LIMITS.get(name[1:], [-2.0, 2.0]), 6.4, 1.0]]

    def getAngles(self, names, use_sensors):
        return [self._angles.get(name, 0.0) for name in names]

    def wakeUp(self):
        note("wakeUp")
        self._awake = True

    def robotIsWakeUp(self):
        return self._awake and not Path("fallen").exists()

    def setBreathEnabled(self, chain, enabled):
        note("breath", enabled)

    def setIdlePostureEnabled(self, chain, enabled):
        note("idle", enabled)

    def angleInterpolation(self, names, angles, times, absolute):
        # qi itself checks types only loosely.
        assert self._awake
        assert absolute is True
        assert len(names) == len(angles) == len(times)
        assert all(isinstance(value, float) for value in [*angles, *times])
        self._killed.clear()
        note("move", *names)
        if Path("blocked").exists():
            return
        began, start, share = time.monotonic(), np.array(self.getAngles(names, True)), 0.0
        while share < 1 and not self._killed.wait(0.005):
            share = min((time.monotonic() - began) / times[0], 1.0)
            self._angles |= zip(names, (start + share * (angles - start)).tolist(), strict=True)

    def killTasksUsingResources(self, names):
        self._killed.set()


class Life:
    def getState(self):
        return "solitary"

    def setState(self, state):
        note("life", state)


@qi.multiThreaded()
class Video:
    def __init__(self):
        self._handles = {}

    def subscribeCamera(self, name, camera, resolution, colours, fps):
        assert colours == 13
        free = [handle for n in range(6) if (handle := f"{name}_{n}") not in self._handles]
        if free:
            self._handles[free[0]] = camera, 160 << resolution, fps
        return free[0] if free else ""

    def unsubscribe(self, handle):
        del self._handles[handle]

    @qi.bind("(iiiiiiriffff)", [qi.String])
    def getImageRemote(self, handle):
        camera, width, fps = self._handles[handle]
        stamp = 1000 + int(time.monotonic() * fps) / fps  # The robot's clock is not ours.
        pixels = np.full((width * 3 // 4, width, 3), (200, 100, camera), np.uint8)
        if camera == 0 and Path("top-camera.npy").exists():
            pixels = np.load("top-camera.npy")[:: 640 // width, :: 640 // width].copy()
        if Path("slow-network").exists():
            time.sleep(0.3)
        if Path("bad-picture").exists():
            Path("bad-picture").unlink()
            pixels = pixels[:-1]
        pixels[0, :8, 0] = np.array([stamp - 1000]).view(np.uint8)
        shape = width, width * 3 // 4, 3, 13
        times = int(stamp), int(stamp % 1 * 1e6)
        return *shape, *times, bytearray(pixels), camera, 0.0, 0.0, 0.0, 0.0


session = qi.Session()
session.listenStandalone("tcp://127.0.0.1:0")
services = {"ALMotion": Motion(), "ALAutonomousLife": Life(), "ALVideoDevice": Video()}
for service_name, service in services.items():
    session.registerService(service_name, service)
print(f"at {session.endpoints()[0]}", flush=True)
sys.stdin.read()
