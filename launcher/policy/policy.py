"""What a run has learned, as a function."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trialtree.core.errors import InputError, LimitError, unknown
from trialtree.core.layers import Layer
from trialtree.core.parameters import Value
from trialtree.core.seeding import stream
from trialtree.core.spaces import Array, Box, Choice, Masks, Pictures
from trialtree.core.step_spaces import Scores
from trialtree.launcher.config.plan import File, stored_plan
from trialtree.launcher.config.task_folders import TaskSource
from trialtree.launcher.run.frozen import frozen_learner, require_learned, require_trained
from trialtree.launcher.storage.run_folder import RunFolder
from trialtree.launcher.storage.run_spec import EVALUATION_STREAMS
from trialtree.learners.learner import Actor, Learner, Proposer
from trialtree.learners.team import Team, members_of
from trialtree.skills.decisions import bounded, proposal, require_feasible
from trialtree.skills.skill import Failure

log = logging.getLogger("trialtree")


class Policy(ABC):
    """A frozen learner as a function, which `load_policy` returns.

    Attributes:
        problem: The task's `Problem`, whose `space`, `context` and `observations` give the names,
            the order and the bounds of what the function returns and takes.
    """

    def __init__(self, frozen: Learner, name: str, seed: int) -> None:
        self._frozen, self._name, self._seed = frozen, name, seed
        self.learner = members_of(frozen)[name]
        self.problem = self.learner.problem
        self.reset()

    @abstractmethod
    def __call__(self, /, *observation: Any, **context: Any) -> Any:
        """Decide, as an evaluation would. `load_policy` describes the arguments."""

    def reset(self) -> None:
        """Begin an episode. Only an `Actor` that remembers its earlier steps needs this."""
        self._frozen.begin_trial(stream(self._seed, EVALUATION_STREAMS + 1, "learner"))
        if isinstance(self._frozen, Team):
            self._frozen.begin_decision(self._name)

    def _require_feasible(self, points: Array) -> None:
        try:
            require_feasible(self.problem, points)
        except Failure as failure:
            raise LimitError(str(failure)) from None


class _Proposing(Policy):
    learner: Proposer

    def __call__(self, /, *observation: Any, **context: Any) -> dict[str, Value]:
        box = self.problem.context
        if observation:
            example = ", ".join(f"{name}=..." for name in box.names)
            raise InputError(f"this policy takes its context as keywords: policy({example})")
        given = _point(box, context, "part of the context")
        for index in np.flatnonzero(box.snap(given) != given):
            name, learned_for = box.names[index], box.parameters[index]
            log.warning("%s is %g, but was learned for %s.", name, context[name], learned_for)
        self.reset()  # So that one context always gives one answer.
        point, _ = proposal(self.learner, given, explore=False)
        self._require_feasible(point[None])
        return self.problem.space.label(point)


class _Acting(Policy):
    learner: Actor

    def __call__(self, /, *observation: Any, **named: Any) -> Any:
        space, seen = self.problem.space, self.problem.observations
        if named and not observation and isinstance(seen, Box):
            observation = (_point(seen, named, "observation"),)
        elif named or len(observation) != 1:
            raise InputError("this policy takes one observation: policy(observation)")
        rows, one = _rows(observation[0], seen)
        actions = bounded(self.learner, self.learner.act(rows, explore=False), len(rows))
        self._require_feasible(actions)
        if isinstance(space, Choice | Scores):
            options = actions[:, 0].astype(int) if isinstance(space, Choice) else actions.argmax(1)
            return int(options[0]) if one else options
        return actions[0] if one else actions


def load_policy(
    run: File,
    *,
    learner: str | None = None,
    task: TaskSource | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Policy:
    """Return what a run has learned as a function. No device is connected, and no run changed.

    The function decides as an evaluation would, within the task's bounds:

    - With one decision a trial, `policy(**context)` returns a dict of the parameters by name.
    - With many, `policy(observation)` returns an action: an array in the order of
      `policy.problem.space.names`, or an option's index. Rows of observations give rows of actions.

    It raises InputError for an argument that does not fit, and LimitError instead of returning
    what the task's `feasible` refuses.

    Args:
        run: A run folder. It may be running.
        learner: Which one, if its tree has several.
        task: Its task, if that has moved or was made in Python.
        settings: Settings by dotted key on top of the run's, such as where `rig.arm.model` is now.

    Raises:
        InputError: The run cannot be read, has learned nothing, or no longer fits its task.
    """
    with RunFolder.read(Path(run)) as folder:
        plan = stored_plan(folder, task)
        plan = replace(plan, layers=[*plan.layers, Layer.from_keys("settings", settings or {})])
        frozen = frozen_learner(folder, plan)
        name = _member(run, list(members_of(frozen)), learner, plan.learner)
        if name:
            require_learned(folder, frozen, name)
            require_trained(folder, members_of(frozen)[name])
    member = members_of(frozen)[name]
    # `random` is both, and a problem need not declare its observations.
    steps = not isinstance(member, Proposer) or member.problem.observations is not None
    return (_Acting if steps and isinstance(member, Actor) else _Proposing)(frozen, name, plan.seed)


def _member(run: File, names: list[str], given: str | None, only: str) -> str:
    """Choose among a run's learners by name. A task's only learner, `only`, has the name ""."""
    if not names:
        raise InputError(f"{run}: its tree has no learner of its own. Load the runs that it uses")
    if given is None and len(names) > 1:
        raise InputError(f"{run}: it has several learners. Say learner= one of {', '.join(names)}")
    valid = [name or only for name in names]
    if given is not None and given not in valid:
        raise InputError(f"{run}: {unknown('learner', given, valid)}")
    return names[0 if given is None else valid.index(given)]


def _point(box: Box, values: Mapping[str, Any], kind: str) -> Array:
    if strangers := values.keys() - box.names:
        raise InputError(unknown(kind, min(strangers), box.names))
    if missing := [name for name in box.names if name not in values]:
        raise InputError(f"the policy needs a value for {', '.join(missing)}")
    point = box.point(values)
    for index in np.flatnonzero(~np.isfinite(point)):
        raise InputError(f"{box.names[index]}: cannot be {values[box.names[index]]}")
    return point


def _rows(observation: Any, space: Box | Masks | Pictures | None) -> tuple[NDArray[Any], bool]:
    """Return observations as a learner takes them, and whether one was given and not rows."""
    try:
        numbers = np.asarray(observation, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"an observation is numbers, not {observation!r:.80}") from None
    if not np.isfinite(numbers).all():
        raise InputError("the observation holds something that is not a number")
    if space is None:
        return np.asarray(observation)[None], True
    shape = (len(space),) if isinstance(space, Box) else space.shape
    if shape not in (numbers.shape, numbers.shape[1:]) or not numbers.size:
        raise InputError(f"an observation has the shape {shape}, not {numbers.shape}")
    if not isinstance(space, Box):
        top = space.classes - 1 if isinstance(space, Masks) else 255
        if (numbers != numbers.round().clip(0, top)).any():
            raise InputError(f"each pixel of an observation is a whole number from 0 to {top}")
        numbers = numbers.astype(np.uint8)
    return numbers.reshape(-1, *shape), numbers.shape == shape
