"""An SO-101 behind a pty: feetech-cli's servo emulator, with lag, load and faults added.

    with so101() as robot:  # Real drivers then run on a virtual clock, as fast as they can.
        trialtree.run(task, rig=..., settings=robot.settings())
        robot.heat("elbow_flex")  # From any thread, or at a set time with `robot.after`.

The emulator shares no code with our driver, and neither do the conversions here.
"""

import json
import math
import os
import select
import tempfile
import time
import tty
from collections import deque
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import RLock, Thread
from unittest.mock import patch

import numpy as np
from feetech_cli.protocol import INST_SYNC_READ, to_sign_magnitude
from feetech_cli.simulator import SimulatedBus, SimulatedServo

from trialtree.core.clock import VirtualClock

# Each servo's homing offset and range, of the sizes that real calibration files have.
CALIBRATION = {
    "shoulder_pan": (-1470, 760, 3300),
    "shoulder_lift": (157, 880, 3240),
    "elbow_flex": (1054, 900, 3120),
    "wrist_flex": (-1985, 870, 3200),
    "wrist_roll": (-310, 0, 4095),
    "gripper": (1407, 2030, 3480),
}
NAMES = list(CALIBRATION)
MIDDLES = np.array([(low + high) / 2 for _, low, high in CALIBRATION.values()])
TICK = 2 * math.pi / 4096
JAW_CLOSED = (2030 - 3480) / 2 * TICK
UPRIGHT = (0.0, -0.3, 0.3, 1.2, 0.0, JAW_CLOSED + 0.3)
STALL_TORQUE, FREE_SPEED, DUTY_PER_RADIAN, DELAY = 2.94, 4.8, 2.6, 0.04
"""They give the delay of 40 ms and the lag of 80 ms that recordings of a real arm show."""
OVERLOAD_BIT = 32


class Motors:
    """Six DC motors under proportional control. Angles are radians from the middle of the range.

    Another plant, such as a physics engine, needs `angles`, `speeds`, `duties` and `advance`.
    """

    def __init__(self, angles=UPRIGHT):
        self.angles = np.array(angles, float)
        self.speeds, self.duties = np.zeros(6), np.zeros(6)
        self.torques = lambda angles: np.zeros(6)
        """What the outside puts on each joint, in N·m."""
        self.low, self.high = np.array([-9] * 5 + [JAW_CLOSED]), np.full(6, 9.0)
        """Hard stops: an obstacle, or an object between the jaws."""
        self.hand = None
        """A function from the seconds since the start to where a hand puts the limp joints."""
        self.seconds = 0.0

    def advance(self, seconds, goals, torque_limits):
        """Follow `goals`. A torque limit is a fraction, and 0 for a limp joint."""
        steps = math.ceil(seconds / 0.01 - 1e-6)
        for _ in range(steps):
            before = self.angles
            self.seconds += seconds / steps
            self.duties = (DUTY_PER_RADIAN * (goals - before)).clip(-torque_limits, torque_limits)
            speeds = FREE_SPEED * (self.duties + self.torques(before) / STALL_TORQUE)
            limp = self.hand(self.seconds) if self.hand else before
            moved = np.where(torque_limits > 0, before + speeds * seconds / steps, limp)
            self.angles = moved.clip(self.low, self.high)
            self.speeds = (self.angles - before) * steps / seconds


class Servo(SimulatedServo):
    def __init__(self, number, offset, low, high):
        super().__init__(number)
        self._store("homing_offset", to_sign_magnitude(offset, 11))
        self._store("min_position_limit", low)
        self._store("max_position_limit", high)
        self._store("goal_position", low)  # A stale goal, to which a careless driver would snap.
        self.goals_written = []

    def apply_write(self, address, data):
        refused = super().apply_write(address, data)
        if address <= 42 < address + len(data):
            self.goals_written.append((self.get("goal_position"), self.get("present_position")))
        return refused

    def _settle(self):
        """The plant moves it instead."""


class EmulatedSo101:
    """The servos, the cable and LeRobot's calibration file of one arm.

    Attributes:
        port: The path to give a driver. It stays the same when the cable is plugged in again.
        calibration: The path of the calibration file.
        servos: feetech-cli's servos, by name.
        plant: What they move.
        now: The clock. The plant catches up with it whenever the servos are read.
    """

    def __init__(self, plant=None, now=time.monotonic):
        self.plant, self.now, self.lock = plant or Motors(), now, RLock()
        self._folder = tempfile.TemporaryDirectory()
        self.port = f"{self._folder.name}/usb-so101"
        self.calibration = f"{self._folder.name}/my_arm.json"
        entries = {
            name: {"id": n, "drive_mode": 0, "homing_offset": at, "range_min": a, "range_max": b}
            for n, (name, (at, a, b)) in enumerate(CALIBRATION.items(), 1)
        }
        Path(self.calibration).write_text(json.dumps(entries, indent=4))
        self.servos = {name: Servo(n, *CALIBRATION[name]) for n, name in enumerate(NAMES, 1)}
        self._bus = SimulatedBus(self.servos.values())
        self._bus.tx_log = deque(maxlen=100)
        self.seconds = 0.0
        """How long the plant has run."""
        self.read_at, self._due = None, []
        self._on_the_way, self._goals = deque(), None
        self._spoil = deque()
        self._thread = None
        self.plug_in()

    def settings(self, role="arm"):
        """The settings that point a rig's role at this arm."""
        # On a virtual clock a long timeout costs nothing, and a busy computer cannot trip it.
        timeout = 0.2 if self.now is time.monotonic else 0.5
        values = {"port": self.port, "calibration": self.calibration, "timeout": timeout}
        return {f"rig.{role}.{key}": value for key, value in values.items()}

    def after(self, seconds, action):
        """Call `action` once the plant has run so much longer."""
        self._due.append((self.seconds + seconds, action))

    def heat(self, name, celsius=68):
        self.servos[name]._store("present_temperature", celsius)

    def overload(self, name):
        self.servos[name].error = OVERLOAD_BIT

    def cut_off(self, name):
        """Pull the cable before a servo, which also cuts off those after it."""
        self._bus.servos = list(self.servos.values())[: NAMES.index(name)]

    def brown_out(self, name):
        """Restart a servo, which comes back limp."""
        self.servos[name]._store("torque_enable", 0)

    def garble(self, replies=1):
        self._spoil.extend([lambda reply: reply[:7] + bytes([reply[7] ^ 1]) + reply[8:]] * replies)

    def drop(self, replies=1):
        self._spoil.extend([lambda reply: b""] * replies)

    def go_silent(self):
        """Let no servo hear or answer, until `mend`. They keep their torque."""
        self._bus.servos = []

    def unplug(self):
        """Pull the USB cable. The servos keep their power."""
        if self._thread:
            thread, self._thread = self._thread, None
            Path(self.port).unlink()
            os.write(self._wake[1], b".")
            self._ended = thread

    def plug_in(self):
        if self._thread is None:
            (ours, theirs), self._wake = os.openpty(), os.pipe()
            tty.setraw(theirs)
            Path(self.port).symlink_to(os.ttyname(theirs))
            self._thread = Thread(target=self._relay, args=(ours, theirs, *self._wake), daemon=True)
            self._thread.start()

    def mend(self):
        """Undo every fault."""
        self._spoil.clear()
        self._bus.servos = list(self.servos.values())
        for name, servo in self.servos.items():
            servo.error = 0
            self.heat(name, 35)
        self.plug_in()

    def close(self):
        self.unplug()
        self._ended.join()
        self._folder.cleanup()

    def register(self, name):
        """A register's raw value in each servo."""
        return np.array([servo.get(name) for servo in self.servos.values()])

    def _relay(self, ours, theirs, woken, waker):
        received = b""
        try:
            while woken not in select.select([ours, woken], [], [])[0]:
                received += os.read(ours, 4096)
                while len(received) >= 4 and len(received) >= (size := received[3] + 4):
                    packet, received = received[:size], received[size:]
                    if reply := self._answer(packet):
                        os.write(ours, reply)
        finally:
            for end in (ours, theirs, woken, waker):
                os.close(end)

    def _answer(self, packet):
        with self.lock:
            # Only a read lets time pass. Its sender waits for the reply, so that a virtual clock
            # stands still meanwhile, and a run does not depend on how the threads take turns.
            if packet[4] == INST_SYNC_READ:
                self._catch_up()
            self._bus.write(packet)
            reply = self._bus.read(4096)
            spoils = reply and self._spoil and packet[4] == INST_SYNC_READ
            return self._spoil.popleft()(reply) if spoils else reply

    def _catch_up(self):
        now = self.now()
        passed = 0.0 if self.read_at is None else min(max(now - self.read_at, 0.0), 2.0)
        self.read_at, end = now, self.seconds + passed
        limits = self.register("min_position_limit"), self.register("max_position_limit")
        goals = (self.register("goal_position").clip(*limits) - MIDDLES) * TICK
        torques = self.register("torque_enable") * self.register("torque_limit") / 1000
        # A limp joint has no older goal on its way.
        goals = np.where(torques > 0, goals, self.plant.angles)
        self._goals = goals if self._goals is None else self._goals
        self._on_the_way.append((self.seconds + DELAY, goals))
        while self.seconds < end - 1e-9:
            while self._on_the_way and self._on_the_way[0][0] <= self.seconds + 1e-9:
                _, self._goals = self._on_the_way.popleft()
            until = min(end, self._on_the_way[0][0]) if self._on_the_way else end
            self.plant.advance(until - self.seconds, self._goals, torques)
            self.seconds = until
        for entry in [entry for entry in self._due if entry[0] <= self.seconds]:
            self._due.remove(entry)
            entry[1]()
        plant = self.plant
        readings = np.rint([plant.angles / TICK + MIDDLES, plant.speeds / TICK, plant.duties * 1e3])
        for servo, (position, speed, load) in zip(
            self.servos.values(), readings.T.astype(int).tolist(), strict=True
        ):
            servo._store("present_position", position % 4096)
            servo._store("present_velocity", to_sign_magnitude(speed, 15))
            servo._store("present_load", to_sign_magnitude(load, 10))


@contextmanager
def virtual_time():
    """Build real rigs on a virtual clock. Yields a function that reads the newest rig's."""
    clocks = [VirtualClock()]

    def new_clock():
        clocks[0] = VirtualClock()
        return clocks[0]

    with patch("trialtree.launcher.config.rigs.WallClock", new_clock):
        yield lambda: clocks[0].now()


@contextmanager
def so101(plant=None, realtime=False):
    """An `EmulatedSo101`. Unless `realtime`, rigs built meanwhile run on a virtual clock."""
    with ExitStack() as stack:
        now = time.monotonic if realtime else stack.enter_context(virtual_time())
        robot = EmulatedSo101(plant, now)
        stack.callback(robot.close)
        yield robot
