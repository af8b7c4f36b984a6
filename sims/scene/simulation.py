"""One trial of a scene: its bodies, and the stepping of them."""

import math
from collections.abc import Mapping

import numpy as np

from trialtree.core.constants import GRAVITY
from trialtree.core.spaces import Array
from trialtree.sims.bullet import Bullet
from trialtree.sims.scene.assembly import Assembly
from trialtree.sims.scene.layout import Layout
from trialtree.sims.scene.objects import SceneObject
from trialtree.sims.scene.referee import Referee
from trialtree.sims.scene.robot import Robot
from trialtree.sims.scene.settings import STEPS_A_TICK

REST_TICKS = 4
"""Stepping pauses when nothing has moved for this many ticks."""
CHECK_TICKS = 16
"""Ticks between two measurements of clearance, while anything is being stepped."""
MIN_COAST_TICKS = 4
MAX_CLEARANCE = 0.2
MARGIN = 0.002
"""Metres that are taken off each clearance."""


class Simulation:
    """The physics of one trial. What happens does not depend on when, or how often, it is read.

    Args:
        bullet: A server, which is emptied.
        layout: The bench and its objects.
        assemblies: The arms, by role.
        rng: Draws what varies between trials.
    """

    def __init__(
        self,
        bullet: Bullet,
        layout: Layout,
        assemblies: Mapping[str, Assembly],
        rng: np.random.Generator,
    ) -> None:
        self._bullet, self.layout = bullet, layout
        self.period = layout.settings.step * STEPS_A_TICK
        """Seconds of one tick."""
        self.tick = 0
        # Not restored from a saved state, which would keep the solver's caches of earlier trials.
        bullet.resetSimulation()
        bullet.setGravity(0, 0, -GRAVITY)
        bullet.setPhysicsEngineParameter(
            fixedTimeStep=layout.settings.step,
            numSolverIterations=30,
            deterministicOverlappingPairs=1,
            collisionFilterMode=0,
            contactERP=0.05,
        )
        self.robots = {role: Robot(arm, bullet, self.period) for role, arm in assemblies.items()}
        self._bench = layout.add_bench(bullet)
        arms = {f"the {role}": robot.body for role, robot in self.robots.items()}
        self.objects, self._holes = layout.add_objects(bullet, arms, rng)
        self.referee = Referee(layout.settings.referee, self.objects, self._touched)
        self._starts = {name: (thing.pose, thing.joints) for name, thing in self.objects.items()}
        solid = [thing for thing in self.objects.values() if thing.body is not None]
        self._obstacles = [thing for thing in solid if not thing.is_hole]
        self._movable = [thing for thing in solid if thing.free or thing.joints]
        for robot in self.robots.values():
            robot.limit_grip({thing.body or 0: thing.mass for thing in solid if thing.free})
        self._engaged: list[Robot] = []
        self.wake()

    def wake(self) -> None:
        """Resume stepping, because an arm has a new command or something was moved."""
        self._next_check: float = self.tick
        self._still_ticks = 0

    def advance(self, time: float) -> None:
        """Simulate up to the last tick before `time`, in seconds from the trial's start."""
        until = math.floor(time / self.period + 1e-9)
        while self.tick < until:
            if self.tick >= self._next_check:
                self._choose_engaged()
            if self._at_rest:
                self.tick = int(min(until, self._next_check))
            else:
                self._step()

    def put_back(self, name: str) -> None:
        """Put an object where it began this trial, as a person would."""
        thing = self.objects[name]
        with self.referee.interruption():
            pose, thing.joints = self._starts[name]
            thing.place(pose, self.tick, self._holes)
        self.wake()

    def hand_over(self, name: str, arm: str) -> None:
        """Hold an object between an arm's fingers, as a person would, until `let_go`."""
        thing, robot = self.objects[name], self.robots[arm]
        # Upright if the tool points down, and clear of a finger that does not move.
        pose = robot.tool_pose(self.tick) @ np.diag([1, -1, -1, 1])
        if (fingers := robot.assembly.model.fingers) and fingers.one_sided:
            pose[:3, 3] -= pose[:3, 1] * (thing.reach(np.array([0, 1, 0])) + MARGIN)
        thing.place(pose, self.tick, self._holes)
        thing.in_hand = True
        self.wake()

    def let_go(self) -> None:
        """Stop holding whatever was handed over."""
        for thing in self._movable:
            thing.in_hand = False
        self.wake()

    @property
    def _at_rest(self) -> bool:
        driven = any(robot.driving(self.tick) for robot in self._engaged)
        return self._still_ticks >= REST_TICKS and not driven

    def _touched(self, thing: SceneObject) -> bool:
        robots = self.robots.values()
        return thing.body is not None and any(robot.touches(thing.body) for robot in robots)

    def _step(self) -> None:
        for robot in self._engaged:
            robot.before_step(self.tick)
        # Not PyBullet's own substeps, with which it gets motors' and contacts' forces wrong.
        for step in range(STEPS_A_TICK):
            for robot in self._engaged:
                robot.apply_torques(self.tick, step * self.period / STEPS_A_TICK)
            for thing in self._movable:
                thing.apply_forces(self.period)
            self._bullet.stepSimulation()
        self.tick += 1
        moving = False
        for thing in self._movable:
            moving |= thing.after_step(self.tick, self.period, self._holes)
        for robot in self._engaged:
            moving |= robot.after_step(self.tick)
        if moving:
            self._next_check = min(self._next_check, self._checked_at + CHECK_TICKS)
        self._still_ticks = 0 if moving else self._still_ticks + 1
        referee = self.referee
        if referee.settings.max_force:
            forces = (math.hypot(*robot.force()) for robot in self._engaged)
            referee.peak_force = max([referee.peak_force, *forces])
        if self._still_ticks == REST_TICKS or self.tick % CHECK_TICKS == 0:
            referee.check_goals()

    def _choose_engaged(self) -> None:
        """Engage each arm that may touch something before the next check. The others coast."""
        robots = list(self.robots.values())
        for robot in robots:
            robot.catch_up(self.tick)
        clear = [robot.ticks_clear(self.tick, self._clearances(robot)) for robot in robots]
        self._engaged = []
        wait = math.inf
        for robot, ticks in zip(robots, clear, strict=True):
            if ticks >= MIN_COAST_TICKS:
                robot.coast(self.tick)
                wait = min(wait, ticks)
            else:
                robot.engage(self.tick, self._holes)
                self._engaged.append(robot)
        self._checked_at = self.tick
        self._next_check = self.tick + (wait if self._at_rest else min(wait, CHECK_TICKS))

    def _clearances(self, robot: Robot) -> Array:
        """Return how far each of an arm's moving links may go without touching anything."""
        if robot.touches():
            return np.zeros(1)
        horizon = CHECK_TICKS * self.period
        # Each body with how far it may come closer, and the share of the gap that is this arm's.
        others = [(self._bench, 0.0, 1.0)]
        others += [(thing.body or 0, thing.speed * horizon, 1) for thing in self._obstacles]
        others += [(other.body, 0, 0.5) for other in self.robots.values() if other is not robot]
        clearances = dict.fromkeys(robot.assembly.moving_links, MAX_CLEARANCE)
        for body, approach, share in others:
            for point in self._bullet.getClosestPoints(robot.body, body, MAX_CLEARANCE / share):
                if (link := point[3]) in clearances:
                    clearances[link] = min(clearances[link], point[8] * share - approach)
        return np.array([clearance - MARGIN for clearance in clearances.values()])
