"""Which learner a run uses, or which one for each of its task's subtasks."""

import re
from collections.abc import Mapping
from typing import Any

from trialtree.core.errors import InputError, unknown
from trialtree.trees.task import Task

NO_LEARNER = "no learner"


def parse_learners(text: str) -> dict[str, str]:
    """Read "grasp=cma-es+toss=random" as the learner of each name. A bare one has the name ""."""
    if "=" not in text:
        return {} if text == NO_LEARNER else {"": text}
    pairs = (part.rpartition("=") for part in re.split(r"[+,]", text))
    return {name.strip(): kind.strip() for name, _, kind in pairs}


def chosen_learners(
    task: Task, choice: str | None, inherited: Mapping[str, str] | None = None
) -> dict[str, str]:
    """Return the learner of each subtask, or the task's one learner under the name "".

    Args:
        task: Gives the defaults.
        choice: As `--learner` takes it. A learner without a name is for all.
        inherited: The learners of an earlier run, which win over the defaults.

    Raises:
        InputError: The choice names a subtask that the task does not have.
    """
    chosen = {n: (inherited or {}).get(n, each.learner) for n, each in task.problems.items()}
    for name, kind in sorted(parse_learners(choice).items()) if choice else ():
        if not chosen or (name and "" in chosen):
            raise InputError(f"learner: {choice}: {task.name} has no named learners")
        if name and name not in chosen:
            raise InputError(f"learner: {unknown('name', name, chosen)}")
        chosen |= dict.fromkeys([name] if name else chosen, kind)
    return chosen


def describe_learners(chosen: Mapping[str, str]) -> str:
    """The inverse of `parse_learners`, which is what a run stores."""
    words = (f"{name}={kind}" if name else kind for name, kind in chosen.items())
    return "+".join(words) or NO_LEARNER


def default_settings(task: Task, chosen: Mapping[str, str]) -> Mapping[str, Any]:
    """The settings that a task gives the learners that were chosen."""
    if "" in chosen:
        return task.learners.get(chosen[""], {})
    subtasks = task.subtasks.items()
    return {"learner": {n: each.settings for n, each in subtasks if each.learner == chosen[n]}}


def inherited_settings(
    chosen: Mapping[str, str], stored: Mapping[str, str], settings: Mapping[str, Any]
) -> Mapping[str, Any]:
    """Of the `learner` table of a run that had the learners `stored`, what the chosen ones keep."""
    same = [name for name, kind in chosen.items() if stored.get(name) == kind]
    return settings if "" in same else {name: settings[name] for name in same}
