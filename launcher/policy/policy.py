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
from trialtree.core.spaces import Array, Box, Choice, Masks
from trialtree.core.step_spaces import Scores
from trialtree.launcher.config.plan import File, stored_plan
from trialtree.launcher.config.task_folders import TaskSource
from trialtree.launcher.run.frozen import frozen_learner
from trialtree.launcher.run.runner import EVALUATION_STREAMS
from trialtree.launcher.storage.run_folder import RunFolder
from trialtree.learners.learner import Actor, Learner, Proposer
from trialtree.skills.decisions import bounded, proposal, require_feasible
from trialtree.skills.skill import Failure

log = logging.getLogger("trialtree")


class Policy(ABC):
    """A frozen learner as a function, which `load_policy` returns.

    Attributes:
        problem: The task's `Problem`, whose `space`, `context` and `observations` give the names,
            the order and the bounds of what the function returns and takes.
    """

    def __init__(self, learner: Learner, seed: int) -> None:
        self.learner, self.problem, self._seed = learner, learner.problem, seed
        self.reset()

    @abstractmethod
    def __call__(self, /, *observation: Any, **context: Any) -> Any:
        """Decide, as an evaluation would. `load_policy` describes the arguments."""

    def reset(self) -> None:
        """Begin an episode. Only an `Actor` that remembers its earlier steps needs this."""
        self.learner.begin_trial(stream(self._seed, EVALUATION_STREAMS + 1, "learner"))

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
        assert seen is not None
        if named and not observation and isinstance(seen, Box):
            observation = (_point(seen, named, "observation"),)
        elif named or len(observation) != 1:
            raise InputError("this policy takes one observation: policy(observation)")
        shape = (len(seen),) if isinstance(seen, Box) else seen.shape
        given = _numbers(observation[0], shape)
        if not isinstance(seen, Box):
            given = _image_bytes(given, seen.classes if isinstance(seen, Masks) else 256)
        rows = given.reshape(-1, *shape).astype(float if isinstance(seen, Box) else np.uint8)
        actions = bounded(self.learner, self.learner.act(rows, explore=False), len(rows))
        self._require_feasible(actions)
        if isinstance(space, Choice | Scores):
            options = actions[:, 0].astype(int) if isinstance(space, Choice) else actions.argmax(1)
            return int(options[0]) if given.shape == shape else options
        return actions[0] if given.shape == shape else actions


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
    if learner not in (None, plan.learner):
        raise InputError(f"{run}: {unknown('learner', str(learner), [plan.learner])}")
    steps = isinstance(frozen, Actor) and frozen.problem.observations is not None
    if not (steps or isinstance(frozen, Proposer)):
        raise InputError(f"{run}: its task's problem does not declare its `observations`")
    return (_Acting if steps else _Proposing)(frozen, plan.seed)


def _point(box: Box, values: Mapping[str, Any], kind: str) -> Array:
    if strangers := values.keys() - box.names:
        raise InputError(unknown(kind, min(strangers), box.names))
    if missing := [name for name in box.names if name not in values]:
        raise InputError(f"the policy needs a value for {', '.join(missing)}")
    point = box.point(values)
    for index in np.flatnonzero(~np.isfinite(point)):
        raise InputError(f"{box.names[index]}: cannot be {values[box.names[index]]}")
    return point


def _numbers(observation: Any, shape: tuple[int, ...]) -> NDArray[Any]:
    try:
        numbers = np.asarray(observation, dtype=float)
    except (TypeError, ValueError):
        raise InputError(
            f"an observation is an array of numbers, not {observation!r:.80}"
        ) from None
    if shape not in (numbers.shape, numbers.shape[1:]) or not numbers.size:
        raise InputError(f"an observation has the shape {shape}, not {numbers.shape}")
    if not np.isfinite(numbers).all():
        raise InputError("the observation holds something that is not a number")
    return numbers


def _image_bytes(image: NDArray[Any], levels: int) -> NDArray[Any]:
    if (image != image.round().clip(0, levels - 1)).any():
        raise InputError(f"each pixel of an observation is a whole number from 0 to {levels - 1}")
    return image
