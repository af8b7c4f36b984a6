"""The simulated gripper of a scene."""

import numpy as np

from trialtree.core.clock import Alarm
from trialtree.core.spaces import Array
from trialtree.drivers.command import Command
from trialtree.drivers.gripper import Gripper
from trialtree.sims.scene.assembly import SceneGripperSettings
from trialtree.sims.scene.world import SceneDevice

SETTLING_SECONDS = 0.04
MIN_GAP = 0.01
"""Fingers that stop this fraction of their travel short of closed are holding something."""


class SceneGripper(SceneDevice, Gripper):
    """The fingers of a scene's arm. They hold by friction, so a grasp can slip."""

    Settings = SceneGripperSettings
    settings: SceneGripperSettings
    _command: Command | None = None
    _arrival: Alarm | None = None

    def begin_trial(self, rng: np.random.Generator) -> None:
        super().begin_trial(rng)
        self._assembly = self.world.assemblies[self.settings.arm]
        self._opened_at = self.clock.now()
        self._is_open, self._is_closed = True, False
        self._confirmations: list[Command] = []

    @property
    def holding(self) -> bool:
        simulation, assembly = self.world.simulation, self._assembly
        positions = simulation.robots[self.settings.arm].positions(simulation.tick)
        gaps = (positions[assembly.fingers] - assembly.closed) / (assembly.opened - assembly.closed)
        return self._is_closed and bool(gaps.mean() > MIN_GAP)

    @property
    def opened_at(self) -> float:
        return self._opened_at

    def open(self) -> Command:
        self._start(opening=True, command=(command := Command(self._halt)))
        return command

    def close(self) -> Command:
        self._start(opening=False, command=(command := Command(self._halt)))
        return command

    def release(self) -> None:
        """Open, on the word of the arm's own clock."""
        self._start(opening=True, command=None)

    def confirm_open(self) -> Command:
        if self._is_open:
            return Command.finished()
        self._confirmations.append(confirmation := Command())
        return confirmation

    def stop(self) -> None:
        if self._command:
            self._command.cancel()

    def _start(self, opening: bool, command: Command | None) -> None:
        if self._command:
            self._command.fail("another command took its place")
        if self._arrival:
            self.clock.cancel(self._arrival)
        now = self.clock.now()
        seconds = self._drive(self._assembly.opened if opening else self._assembly.closed)
        was_open, self._is_open, self._is_closed = self._is_open, False, False

        def arrive() -> None:
            self._is_open, self._is_closed = opening, not opening
            if opening:
                # The grip ends as soon as the fingers begin to part.
                self._opened_at = self._opened_at if was_open else now
                while self._confirmations:
                    self._confirmations.pop().finish()
            else:
                self.world.simulation.let_go()
            if command:
                command.finish()

        self._command = command
        self._arrival = self.clock.call_at(now + seconds + SETTLING_SECONDS, arrive)

    def _drive(self, goal: Array) -> float:
        simulation, assembly = self.world.simulation, self._assembly
        speeds = np.abs(assembly.opened - assembly.closed) / self.settings.stroke_seconds
        simulation.wake()
        robot = simulation.robots[self.settings.arm]
        return robot.move_fingers(self.world.time, simulation.tick, goal, speeds)

    def _halt(self) -> None:
        """Stop the fingers where they are, unless they are on something: then they squeeze."""
        if self._arrival:
            self.clock.cancel(self._arrival)
        simulation, assembly = self.world.simulation, self._assembly
        robot = simulation.robots[self.settings.arm]
        self._is_closed = robot.touches(links=assembly.pad_links)
        here = robot.positions(simulation.tick)[assembly.fingers]
        self._drive(assembly.closed if self._is_closed else here)
