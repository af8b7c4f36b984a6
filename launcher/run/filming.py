"""Sampling what moves during a pass: the world, the arms and the numeric keys.

No simulated device is read, since a reading may draw noise, and so change the run.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from py_trees.blackboard import Blackboard

from trialtree.core.errors import DeviceError
from trialtree.core.film import Film, Signals, Snapshots
from trialtree.core.packing import NUMERIC_KINDS
from trialtree.core.spaces import Array, Box
from trialtree.drivers.arm import Arm
from trialtree.drivers.command import Command
from trialtree.drivers.environment import StepResult
from trialtree.drivers.robots.figure import arm_model, bench_model, motion_signals
from trialtree.drivers.robots.trajectory import Trajectory
from trialtree.learners.team import members_of
from trialtree.sims.world import SimulatedDevice, World
from trialtree.skills.context import Context
from trialtree.skills.ledger import DECIDING, Stage
from trialtree.skills.scripts import Script
from trialtree.skills.skill import Skill
from trialtree.trees.engine.notes import Note, as_numbers, numeric_parts
from trialtree.trees.engine.tree import Tree

WORLD_SAMPLES, KEY_SAMPLES, MIN_SAMPLES = 400, 32, 5
"""So many samples are taken at the full rate, and as many again each time that the pass grows by a
factor of e. They are fewer with many lanes."""
FULL_RATE_LANES = 2
ARM_PERIOD = 0.02
"""The min seconds between two readings of a real arm."""
ARM_SAMPLES = 5000
MAX_MOTIONS = 2000
BENCH_REACHES = 2.5


class Filmer:
    """Follows a tree's journal, and makes a film of each pass.

    Args:
        tree: Whose journal is to call this.
        context: The tree's.
        world: The rig's, if it has one.
    """

    def __init__(self, tree: Tree, context: Context, world: World | None) -> None:
        rig = context.rig
        self._journal, self._world, self._now = tree.journal, world, rig.clock.now
        self._arms = [_ArmLog(role, d) for role, d in rig.devices.items() if isinstance(d, Arm)]
        self._keys, self._lanes = _KeyLog(tree.skills, context), rig.lanes
        self._world_samples = _fewer(WORLD_SAMPLES, rig.lanes / FULL_RATE_LANES)
        self._key_samples = _fewer(KEY_SAMPLES, rig.lanes)
        self._times: list[float] = []
        self._snapshots: list[NDArray[np.float32]] = []
        self._begun = False
        rig.on_poll.extend(arm.measure for arm in self._arms if arm.is_real)

    def begin(self) -> None:
        """Forget the last pass, and take the first samples of a new one."""
        self._times, self._snapshots, self._begun = [], [], True
        self._ticks = self._keys_due = 0
        self._keys.begin()
        for arm in self._arms:
            arm.begin()
        self._snapshot(self._now())

    def after_tick(self) -> None:
        """Take the samples that are due."""
        now = self._now()
        if now >= self._world_due:
            self._snapshot(now)
        self._ticks += 1
        if self._ticks >= self._keys_due:
            self._keys_due = self._ticks + 1 + self._ticks // self._key_samples
            self._keys.sample(now)
        for arm in self._arms:
            arm.follow(now)

    def film(self) -> Note | None:
        """Return the pass so far as plain data, or None before the first. It changes nothing."""
        if not self._begun:
            return None
        now, ends, trouble = self._now(), self._journal.end_times(), ""
        real = {arm.role for arm in self._arms if arm.is_real}
        try:
            film = self._world_film(now)
            models = {model.name: model.encoded for model in film.models}
            signals = [self._plain(each, ends) for each in film.signals if each.group not in real]
        except Exception as error:  # A film is never worth a trial.
            film, trouble = Film(), f"The world cannot be filmed: {error!r}"
            models, signals = {}, []
        if self._arms and not models:
            model = self._arms[0].model
            size = BENCH_REACHES * model.reach
            models["bench"] = bench_model(model, size, size).encoded
        for arm in self._arms:
            signals += [self._plain(each, ends) for each in arm.signals(now)]
            if arm.role not in models:
                models[arm.role] = arm_model(arm.model, arm.role).encoded
        return {
            "models": list(models.values()),
            "signals": signals,
            "keys": [self._plain(each, ends) | source for each, source in self._keys.signals()],
            "viewpoint": vars(film.viewpoint),
            "end": now - self._journal.began,
            "lanes": self._lanes,
            "trouble": trouble,
        }

    def _snapshot(self, now: float) -> None:
        self._world_due = math.inf
        if world := self._world:
            with suppress(Exception):  # `film` meets it again, and says what it is.
                self._snapshots.append(snapshot := np.array(world.film_snapshot(), np.float32))
                self._times.append(now)
                if not snapshot.size:  # Such a world keeps its own past, or has no film.
                    return
                thinned = len(self._times) > self._world_samples
                wait = thinned * (now - self._times[0]) / self._world_samples
                self._world_due = now + max(world.film_snapshot_period, wait) - 1e-9

    def _world_film(self, now: float) -> Film:
        if self._world is None:
            return Film()
        values = np.array(
            [*self._snapshots[: len(self._times)], self._world.film_snapshot()], np.float32
        )
        return self._world.make_film(Snapshots(np.array([*self._times, now]), values))

    def _plain(self, signals: Signals, ends: Array) -> Note:
        """With lanes, the "values" are one lane's after another's, and "counts" says how many.

        A lane's are kept up to the first after its end.
        """
        times, values = np.asarray(signals.times, float), np.asarray(signals.values, np.float32)
        data = vars(signals) | {"times": times - self._journal.began, "values": values}
        data["columns"] = list(signals.columns)
        if values.shape[:2] != (len(times), len(signals.columns)):
            raise ValueError(f"{signals.group} needs a value for each time and each column")
        if signals.rates is not None:
            data["rates"] = np.asarray(signals.rates, np.float32)
        if values.ndim == 3:
            data["counts"] = counts = np.minimum(times.searchsorted(ends, "right") + 1, len(times))
            data["values"] = np.moveaxis(values, 2, 0)[np.arange(len(times)) < counts[:, None]]
        return data


def _fewer(samples: int, lanes: float) -> int:
    return max(round(samples / math.sqrt(max(lanes, 1))), MIN_SAMPLES)


@dataclass
class _Motion:
    began: float
    trajectory: Trajectory
    command: Command
    halted: float = math.inf


class _ArmLog:
    """What an arm was commanded to do in a pass, and what a real one measured."""

    def __init__(self, role: str, arm: Arm) -> None:
        self.role, self.model, self.is_real = role, arm.model, not isinstance(arm, SimulatedDevice)
        self._arm, self._followed, self._now = arm, arm.followed_motions, arm.clock.now
        self._due = math.inf
        if self.is_real:  # Now, so that a page which asks for a film delays no motion.
            arm_model(self.model, role).encoded  # noqa: B018

    def begin(self) -> None:
        self._followed.clear()
        self._motions: list[_Motion] = []
        self._times: list[float] = []
        self._angles: list[Array] = []
        self._began = self._due = self._now()
        if self.is_real:
            self.measure()

    def follow(self, now: float) -> None:
        if self._motions and (last := self._motions[-1]).command.error is not None:
            last.halted = min(last.halted, now)
        while self._followed:
            motion = _Motion(*self._followed.popleft())
            if len(self._motions) < MAX_MOTIONS:
                self._motions.append(motion)

    def measure(self) -> None:
        if (now := self._now()) >= self._due:
            self._due = now + max(ARM_PERIOD, (now - self._began) / ARM_SAMPLES)
            with suppress(DeviceError):  # The rig's own poll reports it.
                self._angles.append(np.array(self._arm.angles))
                self._times.append(now)

    def signals(self, now: float) -> Iterator[Signals]:
        if self._times:
            angles = np.array(self._angles[: len(self._times)])
            yield Signals(self.role, self.model.joint_names, self._times, angles)
        motions = [*self._motions, *(_Motion(*each) for each in self._followed)]
        if not (motions or self.is_real):
            motions = [_Motion(self._began, Trajectory.still(self.model.home), Command.finished())]
        if motions:
            ends = [*(motion.began for motion in motions[1:]), now]
            cut = [
                (m.began, min(m.halted, e), m.trajectory)
                for m, e in zip(motions, ends, strict=True)
            ]
            cut.insert(0, (self._began, cut[0][0], Trajectory.still(motions[0].trajectory.start)))
            yield motion_signals(self.role, self.model, cut, commanded=True)


class _Series:
    """The samples of one key, of the numeric fields that its first value had."""

    def __init__(self, first: object, lanes: int) -> None:
        self.kind = int | float if isinstance(first, int | float) else type(first)
        self.fields = [name for name, _ in numeric_parts(first, lanes)]
        if isinstance(first, StepResult):  # Its observations are in the next step's key.
            self.fields = [name for name in self.fields if name == "rewards"]
        self.samples: list[tuple[float, list[NDArray[Any]]]] = []

    def add(self, now: float, value: object) -> None:
        if type(value) is np.ndarray and self.fields == [""] and not value.dtype.hasobject:
            self.samples.append((now, [value.copy()]))
        elif self.fields and isinstance(value := as_numbers(value), self.kind):
            try:
                parts = [np.array(getattr(value, name) if name else value) for name in self.fields]
            except ValueError:  # A field has become something that is no array.
                return
            self.samples.append((now, parts))

    def of_field(self, index: int) -> tuple[list[float], NDArray[np.float32]]:
        """Return the times and values of those samples that are like the first."""
        shape = self.samples[0][1][index].shape
        parts = ((time, parts[index]) for time, parts in self.samples)
        alike = [(t, p) for t, p in parts if p.shape == shape and p.dtype.kind in NUMERIC_KINDS]
        return [time for time, _ in alike], np.array([part for _, part in alike], np.float32)


class _KeyLog:
    """The numbers in the keys that a tree's skills and scripts write."""

    def __init__(self, skills: Sequence[Skill], context: Context) -> None:
        self._lanes = context.rig.lanes
        self._names: dict[str, str] = {}
        self._columns: dict[str, Sequence[str]] = {}
        for skill in skills:
            for port, key in skill.shown_keys.items():
                if port in skill.OUTPUT_PORTS and (name := skill.key_name(port)):
                    self._names[key] = name
                elif isinstance(skill, Script) and port not in skill.INPUT_PORTS:
                    self._names.setdefault(key, port)
            self._name_columns(skill, context)

    def begin(self) -> None:
        self._latest: dict[str, object] = {}
        self._series: dict[str, _Series] = {}

    def sample(self, now: float) -> None:
        stored, latest = Blackboard.storage, self._latest
        for key in self._names:
            if (value := stored.get(key)) is not None and value is not latest.get(key):
                latest[key] = value
                if key not in self._series:
                    self._series[key] = _Series(as_numbers(value), self._lanes)
                self._series[key].add(now, value)

    def signals(self) -> Iterator[tuple[Signals, Note]]:
        """Each with the "key" and the "field" that it is from."""
        for key, series in self._series.items():
            for index, name in enumerate(series.fields if series.samples else ()):
                times, values = series.of_field(index)
                if self._lanes > 1 and values.shape[1:2] == (self._lanes,):
                    values = values.reshape(len(values), self._lanes, -1).mT
                else:
                    values = values.reshape(len(values), -1)
                columns, count = self._columns.get(key, ()), values.shape[1]
                if len(columns) != count:
                    columns = (
                        [name] if count == 1 else [f"{name} {n}".strip() for n in range(count)]
                    )
                signals = Signals(self._names[key], columns, times, values, held=True)
                yield signals, {"key": key, "field": name}

    def _name_columns(self, skill: Skill, context: Context) -> None:
        if skill.STAGE not in (*DECIDING, Stage.DRAW):
            return
        [name, *_] = skill.step.learners if skill.step and skill.step.learners else [""]
        problem = members_of(context.learner).get(name, context.learner).problem
        spaces = {"parameters": problem.space, "actions": problem.space}
        for port, space in (
            spaces | {"context": problem.context, "observations": problem.observations}
        ).items():
            if port in skill.shown_keys and isinstance(space, Box):
                self._columns[skill.shown_keys[port]] = space.names
