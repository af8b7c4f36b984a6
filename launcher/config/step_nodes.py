"""The `<Learned>` nodes of a tree. Each gets a class of its own, with its run's ports and roles."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import PurePath

from trialtree.core.layers import Layers
from trialtree.drivers.device import Device
from trialtree.launcher.storage.run_spec import LearnedRun, RunSpec
from trialtree.learners.learner import State
from trialtree.sims.world import World
from trialtree.skills.skill import Skill
from trialtree.trees.engine.learned import Learned, LearnedTask, learned_skill
from trialtree.trees.engine.node import Node
from trialtree.trees.task import Task

TAG = Learned.__name__


@dataclass(frozen=True)
class LoadedStep:
    """What one `<Learned>` node runs, and what a run needs to keep a copy of it."""

    node: Node
    run: LearnedRun
    spec: RunSpec
    state: State
    task: Task
    learned: LearnedTask
    steps: tuple["LoadedStep", ...]
    """Those of its own tree."""


def step_nodes(tree: Node, task: Task) -> list[Node]:
    """Return a tree's learned steps. There are none if its task has its own skill of that name."""
    return [] if TAG in task.provides else [node for node in tree.walk() if node.tag == TAG]


def step_name(node: Node) -> str:
    """Return what a step's decisions are stored under: its name, or else its run folder's."""
    name = PurePath(node.attributes.get("run", "")).name if node.label == TAG else node.label
    return re.sub(r"[^\w-]+", "_", name) or "step"


def hosting(
    task: Task, steps: tuple[LoadedStep, ...], skills: Mapping[str, type[Skill]], layers: Layers
) -> Task:
    """Return a task that provides its steps' skills, and takes a rig file of one of their tasks.

    Such a file may name that task's drivers and worlds, and hold its kind of calibration.
    """
    theirs = list(_tasks_of(steps))
    classes = (pair for each in theirs for pair in each.provides.items())
    for_rig = {name: kind for name, kind in classes if issubclass(kind, Device | World)}
    given = layers.table(("rig", "calibration")).keys()
    models = (each.calibration for each in (task, *theirs))
    calibration = next((m for m in models if given <= m.model_fields.keys()), task.calibration)
    return replace(task, provides={**for_rig, **task.provides, **skills}, calibration=calibration)


def _tasks_of(steps: tuple[LoadedStep, ...]) -> Iterator[Task]:
    for step in steps:
        yield from _tasks_of(step.steps)
        yield step.task


def with_step_skills(
    tree: Node, task: Task, runs: Mapping[str, LearnedRun], loaded: tuple[LoadedStep, ...]
) -> tuple[Node, dict[str, type[Skill]]]:
    """Return a tree in which each learned step has a tag of its own, and the skills of those tags.

    Args:
        tree: As it was written.
        task: The task whose tree it is.
        runs: What is known of the steps' runs, by the attribute `run`.
        loaded: The steps that can be ticked. The others' skills only say what they write.
    """
    tasks = {step.node.path: step.learned for step in loaded}
    tags, skills = {}, dict[str, type[Skill]]()
    for number, node in enumerate(step_nodes(tree, task), 1):
        run = runs.get(node.attributes.get("run", ""))
        tags[node.path] = tag = f"{TAG} {number}"  # No file can have this tag.
        measurements = run.measurements if run else []
        skills[tag] = learned_skill(step_name(node), node, measurements, tasks.get(node.path))

    def retagged(node: Node) -> Node:
        children = list(map(retagged, node.children))
        return node.model_copy(update={"tag": tags.get(node.path, node.tag), "children": children})

    return retagged(tree) if tags else tree, skills
