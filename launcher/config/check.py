"""Finding the mistakes in a run before it is started."""

from collections.abc import Mapping
from typing import Any

from trialtree.launcher.config.plan import File, new_plan
from trialtree.launcher.config.task_folders import TaskSource
from trialtree.trees.engine.node import Node
from trialtree.trees.engine.reader import TreeSource


def check(
    task: TaskSource,
    *,
    learner: str | None = None,
    preset: str | None = None,
    rig: File | None = None,
    config: File | None = None,
    settings: Mapping[str, Any] | None = None,
    tree: TreeSource | None = None,
) -> Node:
    """Check a task's settings, rig, learner and tree as `run` would, touching no device.

    The arguments are those of `run`.

    Returns:
        The root of the tree, with its subtrees written out.

    Raises:
        InputError: Listing all the mistakes that were found, each with its file and key or line.
    """
    plan = new_plan(task, learner, rig, config, settings, tree, preset)
    with plan.set_up():
        return plan.tree
