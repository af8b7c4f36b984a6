"""An arm with its gripper and tool in the physics of one trial.

Clear of everything, an arm coasts: its joints are where their servos' equations say, and its body
sleeps. Near anything it is engaged: motors drive its body along the same path, and give under load.
"""

import math
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from trialtree.core.spaces import Array
from trialtree.sims.bullet import Bullet, pybullet
from trialtree.sims.scene.assembly import Assembly
from trialtree.sims.scene.figure import PHYSICS_FLAGS
from trialtree.sims.scene.objects import BENCH, FIXED, MOVING, Hole, set_support, support_at
from trialtree.sims.scene.track import Track

CORRECTION = 0.5
"""The fraction of a joint's error that its motor tries to remove in one tick."""
FRICTION, LIMP_FRICTION = 0.01, 0.05
"""The fractions of its largest torque that a joint resists without giving, driven and limp."""
REST_SPEED = 0.005
"""In rad/s or m/s."""
ON_PATH = 0.002
"""An arm may coast only if its joints are this near their path, in radians or metres."""
LOOKAHEAD = 128
"""The most ticks for which a moving arm coasts on one measurement of its clearance."""
LOAD_TICKS = 6
"""The load that widens a dead band is worked out once in so many ticks."""
SAG_TRAVEL = 0.3
"""For a film, the sag is worked out whenever the joints have turned so many radians in all."""
FORCE_TICKS = 4
MAX_GRIP_PER_KG = 500
"""In N. With more, the solver does not converge, and fingers pass through what they hold."""
HAND_RADIUS = 0.04
PAD_RADIUS = 0.002
"""The lever of a finger's friction against twisting, in metres."""


class Robot:
    """An assembly in one trial. Times are in seconds from its start, or in ticks of `period`.

    It starts at home, with its fingers open.
    """

    def __init__(self, assembly: Assembly, bullet: Bullet, period: float) -> None:
        self.assembly, self._bullet, self._period = assembly, bullet, period
        self.body: int = bullet.loadURDF(assembly.urdf, useFixedBase=True, flags=PHYSICS_FLAGS)
        self.engaged = self.limp = False
        self._path = assembly.home[None].copy()
        """Where the servos would hold each joint without load, by tick. The last row lasts."""
        self._effective = 0, self._path[:, assembly.arm]
        """The first tick of the last motion, and its commands after the dead band."""
        self._track = Track[list[float] | None]()
        """The joints' positions while engaged, and None while coasting."""
        self._track.add(0, None)
        self._zeros = [0.0] * len(assembly.home)
        self._indices = np.array(assembly.figure.indices)
        self._arm_indices = self._indices[assembly.arm].tolist()
        self._support = BENCH
        self._engaged_at = -1
        self._torques: list[float] = []
        self._contacts = deque[Sequence[Any]](maxlen=FORCE_TICKS)
        """PyBullet's contact points in each of the last ticks."""
        self._grip_shares: dict[int, float] = {}
        self._grip_share = 1.0
        self._finger_command: tuple[list[float], float] = [], 1.0
        self._set_up_body()

    def positions(self, tick: int) -> Array:
        """Return the positions of all its joints at a tick that has been reached."""
        if (stepped := self._track.at(tick)) is not None:
            return np.array(stepped)
        unloaded = self._setpoint(tick)
        return unloaded - self._gravity(unloaded.tolist()) * self.assembly.droop

    def past(self, ticks: np.ndarray) -> Array:
        """Return `positions` at many rising ticks. While it coasts, its sag is interpolated."""
        rows = self._path[np.minimum(ticks, len(self._path) - 1)]
        travel = np.abs(np.diff(rows, axis=0, prepend=rows[:1])).sum(axis=1).cumsum()
        knots = np.append(np.unique(travel // SAG_TRAVEL, return_index=True)[1], len(rows) - 1)
        sags = np.array([self._gravity(row) for row in rows[knots].tolist()]) * self.assembly.droop
        rows -= np.column_stack([np.interp(travel, travel[knots], sag) for sag in sags.T])
        states = self._track.over(ticks)
        if stepped := [n for n, state in enumerate(states) if state is not None]:
            rows[stepped] = [states[n] for n in stepped]
        return np.asarray(rows)

    def tool_pose(self, tick: int) -> Array:
        """Return the 4×4 pose of its tool centre point at a tick."""
        self.assembly.figure.pose(self.positions(tick).tolist())
        return self.assembly.figure.frame(self.assembly.tool_link)

    def command(self, now: float, angles_at: Callable[[Array], Array], duration: float) -> None:
        """Send the arm's servos a motion, in place of the rest of any other.

        Args:
            now: When it is sent.
            angles_at: The commanded angles, (n, joints), at times from `now`, (n,).
            duration: When they stop changing, in seconds from `now`.
        """
        servo, arm = self.assembly.servo, self.assembly.arm
        start = now + servo.delay
        first = math.floor(start / self._period + 1e-9) + 1
        count = math.ceil((duration + 7 * servo.lag) / self._period) + 2
        times = (first - 0.5 + np.arange(count)) * self._period - start
        commands = self.assembly.with_mimics(angles_at(times))
        if servo.dead_band or servo.gear_friction:
            earlier_first, earlier = self._effective
            last = earlier[np.clip(first - 1 - earlier_first, 0, len(earlier) - 1)]
            commands = servo.past_dead_band(last, commands, self._loads(commands))
            self._effective = first, commands
        lagged = servo.lagged(self._setpoint(first - 1)[arm], commands, self._period)
        lagged[-1] = commands[-1]
        self._overwrite(first, arm, lagged)

    def move_fingers(self, now: float, tick: int, goal: Array, speeds: Array) -> float:
        """Drive the fingers from where they are to a goal, and return the seconds it takes."""
        fingers, self._grip_share = self.assembly.fingers, 1.0
        start = self.positions(tick)[fingers]
        seconds = float((np.abs(goal - start) / speeds).max())
        times = (tick + np.arange(1, math.ceil(seconds / self._period) + 3)) * self._period - now
        progress = np.clip(times / max(seconds, 1e-9), 0, 1)
        self._overwrite(tick + 1, fingers, start + progress[:, None] * (goal - start))
        return seconds

    def hold(self, tick: int) -> Array:
        """Stop being limp, and return the command that keeps the arm's joints where they are."""
        positions = self.positions(tick)
        unloaded = positions + self._gravity(positions.tolist()) * self.assembly.droop
        self._overwrite(tick, self.assembly.arm, unloaded[None, self.assembly.arm])
        self._effective = tick, unloaded[None, self.assembly.arm]
        self.limp = False
        return np.asarray(unloaded[self.assembly.driven])

    def driving(self, tick: int) -> bool:
        """Whether any of its joints has yet to reach the end of its path."""
        return tick < len(self._path) - 1

    def force(self) -> Array:
        """Return the net force of all that touches it, in N, as the mean of the last few ticks.

        A rigid impact lasts one step, so its force in that step says little.
        """
        contacts = [contact for tick in self._contacts for contact in tick]
        if not contacts:
            return np.zeros(3)
        sizes = np.array([(c[9], c[10], c[12]) for c in contacts])
        directions = np.array([(c[7], c[11], c[13]) for c in contacts])
        return np.asarray(np.einsum("ck,ckx->x", sizes, directions) / FORCE_TICKS)

    def limit_grip(self, masses: Mapping[int, float]) -> None:
        """Note the masses of loose bodies, so that light ones are gripped more gently."""
        force = self.assembly.grip_force
        shares = {body: MAX_GRIP_PER_KG * mass / force for body, mass in masses.items()}
        self._grip_shares = {body: share for body, share in shares.items() if share < 1}

    def touches(self, body: int | None = None, links: Sequence[int] | None = None) -> bool:
        """Whether it presses on a body, or on any, with one of these links or with any."""
        contacts = self._contacts[-1] if self._contacts else ()
        return any(
            c[9] > 0 and body in (None, c[2]) and (links is None or c[3] in links) for c in contacts
        )

    def catch_up(self, tick: int) -> None:
        """Bring a coasting arm's body to where its joints are."""
        if not self.engaged:
            self._reset_joints(tick)

    def ticks_clear(self, tick: int, clearances: Array) -> float:
        """Return for how many ticks it surely touches nothing, given each link's clearance."""
        if self.limp or clearances.min() <= 0:
            return 0
        if self.engaged:
            positions = self.positions(tick)
            sagged = self._setpoint(tick) - self._gravity(positions.tolist()) * self.assembly.droop
            if np.abs(sagged - positions).max() > ON_PATH:
                return 0
        if not self.driving(tick):
            return math.inf
        turns = np.abs(self._path[tick : tick + LOOKAHEAD] - self._path[tick])
        touching = (turns @ self.assembly.levers.T > clearances).any(axis=1)
        return int(touching.argmax() if touching.any() else len(touching)) - 1

    def engage(self, tick: int, holes: Sequence[Hole]) -> None:
        """Have the physics move it from this tick on."""
        if not self.engaged:
            self._track.add(tick, self.positions(tick).tolist())
            self.engaged, self._engaged_at = True, tick
            self._activate(pybullet.ACTIVATION_STATE_DISABLE_SLEEPING)
            self._activate(pybullet.ACTIVATION_STATE_WAKE_UP)
        if holes:
            x, y, _ = self._bullet.getLinkState(self.body, self.assembly.tool_link)[4]
            if (support := support_at(holes, x, y, HAND_RADIUS)) != self._support:
                self._support = support
                set_support(self._bullet, self.body, self.assembly.hand_links, support)

    def coast(self, tick: int) -> None:
        """Have its servos' equations move it from this tick on."""
        if self.engaged:
            self._track.add(tick, None)
            self.engaged = False
            self._contacts.clear()
        # In case something that flies by wakes its body.
        self._drive_arm([0.0] * len(self._arm_indices), self.assembly.max_torques.tolist())
        self._activate(pybullet.ACTIVATION_STATE_ENABLE_SLEEPING)
        self._activate(pybullet.ACTIVATION_STATE_SLEEP)

    def before_step(self, tick: int) -> None:
        """Set its motors for the coming tick.

        A torque that is fed forward carries the arm itself. The motors make up the rest, but only
        with the torque that a spring would give at their error. That acts as the spring, and
        stays stable at long steps.
        """
        assembly, arm, period = self.assembly, self.assembly.arm, self._period
        positions = self._track.latest
        assert positions is not None
        gravity = self._gravity(positions)
        if self.limp:
            torques = gravity * (1 - assembly.servo.sag)
            speeds, limits = np.zeros(len(arm)), LIMP_FRICTION * assembly.max_torques
        else:
            here = self._setpoint(tick)
            ahead = (self._setpoint(tick + 1) - here) / period
            behind = (here - self._setpoint(max(tick - 1, 0))) / period
            accelerations = (ahead - behind) / period
            torques = assembly.figure.torques(positions, ahead.tolist(), accelerations.tolist())
            errors = (here - gravity * assembly.droop - positions)[arm]
            speeds = ahead[arm] + errors * (CORRECTION / period)
            strain = np.minimum(np.abs(errors) / assembly.servo.flex + FRICTION, 1)
            limits = strain * assembly.max_torques
        self._drive_arm(speeds.tolist(), limits.tolist())
        self._torques = torques[arm].tolist()
        self._drive_fingers(tick + 1)

    def apply_torques(self, tick: int, seconds_after: float) -> None:
        """Apply the torques that are fed forward, for a step that begins so long after a tick."""
        if tick == self._engaged_at:  # A body that wakes misses one step, and loses its speed.
            if not seconds_after:
                return
            self._reset_joints(tick, seconds_after)
        self._bullet.setJointMotorControlArray(
            self.body, self._arm_indices, pybullet.TORQUE_CONTROL, forces=self._torques
        )

    def after_step(self, tick: int) -> bool:
        """Read its joints from the physics, and return whether any is moving."""
        states = self._bullet.getJointStates(self.body, self.assembly.figure.indices)
        self._track.add(tick, [state[0] for state in states])
        self._contacts.append(contacts := self._own_contacts())
        for contact in contacts if self._grip_shares else ():
            if contact[3] in self.assembly.pad_links:
                self._grip_share = min(self._grip_share, self._grip_shares.get(contact[2], 1))
        return bool(max(abs(state[1]) for state in states) > REST_SPEED)

    def _own_contacts(self) -> list[Sequence[Any]]:
        """Return PyBullet's contact points, each with this arm as its first body.

        Asked for one body's points, it reverses the normals of those that it swaps, but not their
        friction.
        """
        own = []
        for contact in self._bullet.getContactPoints():
            if contact[1] == self.body:
                own.append(contact)
            elif contact[2] == self.body:
                own.append(swapped := list(contact))
                swapped[1:7] = (contact[index] for index in (2, 1, 4, 3, 6, 5))
                for direction in (7, 11, 13):
                    swapped[direction] = [-component for component in contact[direction]]
        return own

    def _setpoint(self, tick: int) -> Array:
        return np.asarray(self._path[min(tick, len(self._path) - 1)])

    def _gravity(self, positions: list[float]) -> Array:
        return self.assembly.figure.torques(positions, self._zeros, self._zeros)

    def _loads(self, angles: Array) -> Array:
        """Return the arm's weight on its joints along a path, as fractions of their torques."""
        arm, knots = self.assembly.arm, angles[::LOAD_TICKS]
        positions = np.tile(self.assembly.home, (len(knots), 1))
        positions[:, arm] = knots
        torques = np.array([self._gravity(row)[arm] for row in positions.tolist()])
        return np.repeat(torques / self.assembly.max_torques, LOAD_TICKS, axis=0)[: len(angles)]

    def _overwrite(self, first: int, joints: np.ndarray, rows: Array) -> None:
        """Replace the path of some joints from a tick on."""
        missing = max(first + len(rows) - len(self._path), 0)
        path = np.vstack([self._path, np.repeat(self._path[-1:], missing, axis=0)])
        path[first:, joints] = rows[-1]
        path[first : first + len(rows), joints] = rows
        changing = np.flatnonzero((path != path[-1]).any(axis=1))
        self._path = path[: changing[-1] + 2] if len(changing) else path[:1]

    def _reset_joints(self, tick: int, seconds_after: float = 0) -> None:
        speeds = (self._setpoint(tick + 1) - self._setpoint(tick)) / self._period
        positions = self.positions(tick) + speeds * seconds_after
        indices = self.assembly.figure.indices
        self._bullet.resetJointStatesMultiDof(
            self.body, indices, positions[:, None].tolist(), speeds[:, None].tolist()
        )

    def _activate(self, state: int) -> None:
        self._bullet.changeDynamics(self.body, -1, activationState=state)

    def _drive_arm(self, speeds: list[float], limits: list[float]) -> None:
        self._bullet.setJointMotorControlArray(
            self.body,
            self._arm_indices,
            pybullet.VELOCITY_CONTROL,
            targetVelocities=speeds,
            forces=limits,
        )

    def _drive_fingers(self, tick: int) -> None:
        fingers = self.assembly.fingers
        targets = self._setpoint(tick)[fingers].tolist()
        if targets and (targets, self._grip_share) != self._finger_command:
            self._finger_command = targets, self._grip_share
            self._bullet.setJointMotorControlArray(
                self.body,
                self._indices[fingers].tolist(),
                pybullet.POSITION_CONTROL,
                targetPositions=targets,
                positionGains=[CORRECTION] * len(fingers),
                forces=[effort * self._grip_share for effort in self.assembly.finger_efforts],
            )

    def _set_up_body(self) -> None:
        bullet, body, assembly = self._bullet, self.body, self.assembly
        bullet.changeDynamics(body, -1, linearDamping=0, angularDamping=0)
        set_support(bullet, body, assembly.moving_links, BENCH)
        for link in assembly.figure.bolted_links:
            bullet.setCollisionFilterGroupMask(body, link, FIXED, MOVING)
        for link, friction in assembly.frictions.items():
            bullet.changeDynamics(body, link, lateralFriction=friction, restitution=1)
        for link in assembly.pad_links:
            bullet.changeDynamics(body, link, spinningFriction=PAD_RADIUS, frictionAnchor=1)
        # Geared together, so that what they hold stays in the middle.
        fingers = self._indices[assembly.fingers].tolist()
        strokes = assembly.opened - assembly.closed
        for finger, stroke in zip(fingers[1:], strokes[1:], strict=True):
            zero, ratio = (0, 0, 0), -stroke / strokes[0]
            gear = bullet.createConstraint(
                body, fingers[0], body, finger, pybullet.JOINT_GEAR, (1, 0, 0), zero, zero
            )
            bullet.changeConstraint(gear, gearRatio=1 / ratio, erp=0.2, maxForce=1000)
        self.catch_up(0)
        self._drive_fingers(0)
