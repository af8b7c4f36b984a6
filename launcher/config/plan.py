"""What was asked for: which task, learner and tree, and which sources of settings."""

import logging
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from trialtree.core.errors import InputError, unknown
from trialtree.core.layers import Layer, Layers
from trialtree.launcher.catalogue import TASKS, Catalogue
from trialtree.launcher.config.learner_choice import (
    chosen_learners,
    default_settings,
    describe_learners,
    inherited_settings,
    parse_learners,
)
from trialtree.launcher.config.rig_files import Key, revise, rig_layers, rig_source, with_overrides
from trialtree.launcher.config.setup import Setup, set_up
from trialtree.launcher.config.step_nodes import (
    LoadedStep,
    hosting,
    step_nodes,
    with_step_skills,
)
from trialtree.launcher.config.stored_trees import upgraded_tree
from trialtree.launcher.config.task_folders import (
    TaskSource,
    load_task,
    stored_task,
    task_reference,
)
from trialtree.launcher.storage.migrations import upgraded_settings
from trialtree.launcher.storage.run_folder import SPEC, RunFolder
from trialtree.launcher.storage.run_spec import LearnedRun, RigSource, RunSpec
from trialtree.skills.skill import Skill
from trialtree.trees.declared.task import DeclaredTask
from trialtree.trees.engine.node import Node
from trialtree.trees.engine.reader import TreeSource, read_tree
from trialtree.trees.task import Task

File = str | Path
MAX_TRIALS = 10**9
log = logging.getLogger("trialtree")


@dataclass(frozen=True)
class Plan:
    """A run as it was asked for, before anything is built or checked."""

    reference: str
    """How a later command finds the task. See `task_reference`."""
    task: Task
    learner: str
    layers: list[Layer]
    """The sources of its settings, of which the later win."""
    tree: Node
    trials: int
    seed: int = 0
    learning: bool = True
    parent: File | None = None
    """The run, or the CSV file of trials, that it starts from."""
    stored: bool = False
    """Whether its learner and its tree are those of a stored run."""
    rig_source: RigSource = field(default_factory=RigSource)
    revised: tuple[Key, ...] = ()
    """Of a stored run's settings, those that have been given anew."""
    learned: Mapping[str, LearnedRun] = field(default_factory=dict)
    """What is known of the runs of its learned steps, by their attribute `run`."""
    learned_in: Path | None = None
    """The run whose copies of those it uses, instead of their sources."""
    steps: tuple[LoadedStep, ...] = ()
    """Those steps, once they are loaded."""

    def __post_init__(self) -> None:
        if isinstance(task := self.task, DeclaredTask):
            tree, step_skills = self.runnable_tree()
            skills = Catalogue.of({**task.own_classes, **step_skills}).skills
            object.__setattr__(self, "task", task.bound(Layers(self.layers), tree, skills))

    def runnable_tree(self) -> tuple[Node, dict[str, type[Skill]]]:
        """Return its tree with a tag for each learned step, and the skills of those tags."""
        return with_step_skills(self.tree, self.task, self.learned, self.steps)

    def set_up(self, with_tree: bool = True) -> AbstractContextManager[Setup]:
        """Return a context that builds and checks the rig, the learner and the tree.

        Without `with_tree`, the tree cannot be run: no learned step is loaded, nor its task's code.
        """
        if not 1 <= self.trials <= MAX_TRIALS:
            raise InputError(f"trials: should be from 1 to {MAX_TRIALS}, not {self.trials}")
        if not 0 <= self.seed < 2**63:
            raise InputError(f"seed: should be from 0 to 2**63 - 1, not {self.seed}")
        plan = self
        if with_tree and step_nodes(self.tree, self.task):
            from trialtree.launcher.run.learned_steps import with_loaded_steps  # It makes plans.

            plan = with_loaded_steps(self)
        tree, step_skills = plan.runnable_tree()
        task, layers = plan.task, Layers(self.layers)
        if step_skills:
            task = hosting(task, plan.steps, step_skills, layers)
        return set_up(
            task, self.learner, layers, tree, self.seed, self.stored, with_tree, plan.steps
        )


def new_plan(
    name: TaskSource,
    learner: str | None = None,
    rig: File | None = None,
    config: File | None = None,
    settings: Mapping[str, Any] | None = None,
    tree: TreeSource | None = None,
    preset: str | None = None,
    parent: File | None = None,
) -> Plan:
    """Return the plan of a new run. The arguments are as for `trialtree.run`."""
    reference, task = task_reference(name), load_task(name)
    trials, layers, own_rig = None, [], task.folder / task.rig
    if preset is not None:
        if preset not in task.presets:
            raise InputError(unknown("preset", preset, task.presets))
        trials, learner = task.presets[preset].trials, learner or task.presets[preset].learner
        layers.append(Layer(f"the preset {preset}", task.presets[preset].settings))
        own_rig = task.folder / (task.presets[preset].rig or task.rig)
    chosen = chosen_learners(task, learner)
    if parent is not None and not Path(parent).is_file():
        with RunFolder.read(Path(parent)) as folder:
            spec = folder.spec
        if spec.task == task.name:
            stored = parse_learners(spec.learner)
            chosen = chosen_learners(task, learner, inherited=stored)
            inherited = inherited_settings(chosen, stored, spec.settings["learner"])
            layers.append(Layer(str(Path(parent, SPEC)), {"learner": inherited}))
    learner = describe_learners(chosen)
    trials = trials or task.learner_trials.get(learner, task.trials)
    layers.insert(0, Layer(task.name, default_settings(task, chosen)))
    if isinstance(task, DeclaredTask):
        defaults = {**task.declaration.values, **layers[0].values}
        layers[0] = replace(task.declaration, values=defaults)
    layers += rig_layers(rig or own_rig)
    layers += _given_layers(config, settings)
    source = read_tree(task.tree_source if tree is None else tree)
    users_rig = rig or (None if reference in TASKS else own_rig)
    files = rig_source(users_rig, config, settings)
    return Plan(reference, task, learner, layers, source, trials, parent=parent, rig_source=files)


def stored_plan(folder: RunFolder, given: TaskSource | None = None) -> Plan:
    """Return a run's plan as it was stored. `given` is its task, if that moved or has no folder."""
    spec = folder.spec
    task = stored_task(folder.path, spec) if given is None else load_task(given)
    if task.name != spec.task:
        raise InputError(f"{folder.path}: holds a run of {spec.task}, not of {task.name}")
    plan = replace(plan_of(task, spec, str(folder.path / SPEC)), learned_in=folder.path)
    return plan if given is None else replace(plan, reference=task_reference(given))


def revised_plan(
    folder: RunFolder,
    given: TaskSource | None = None,
    rig: File | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Plan:
    """A stored run's plan, with what its rig files say now, and then with `settings`."""
    plan = stored_plan(folder, given)
    _warn_of_edits(folder, plan.task)
    [stored] = plan.layers
    revision = revise(folder.spec, folder.path, stored, plan.task.folder, rig, settings)
    keys = tuple(revision.keys)
    return replace(plan, layers=revision.layers, rig_source=revision.source, revised=keys)


def evaluation_plan(
    folder: RunFolder,
    given: TaskSource | None = None,
    rig: File | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Plan:
    """Return the plan of a run's evaluation.

    That is in the simulated world that it learned in, or on its real rig as its files now have it.
    """
    if folder.spec.simulated or rig is not None:
        stored, source = stored_plan(folder, given), str(folder.path / SPEC)
        _warn_of_edits(folder, stored.task)
        plan = follow_up_plan(stored.task, folder.spec, source, rig=rig, settings=settings)
        return replace(plan, reference=stored.reference, parent=folder.path, learned_in=folder.path)
    plan = revised_plan(folder, given, settings=settings)
    return replace(plan, trials=plan.task.eval_trials, learning=False, parent=folder.path)


def plan_of(task: Task, spec: RunSpec, source: str) -> Plan:
    """Return the plan that a spec describes. An error in its settings names `source`."""
    layers = [Layer(source, upgraded_settings(spec.settings))]
    if isinstance(task, DeclaredTask):
        task = task.as_stored(spec.settings)
    return Plan(
        reference=spec.task_reference,
        task=task,
        learner=spec.learner,
        layers=layers,
        tree=upgraded_tree(spec.tree),
        trials=spec.trials,
        seed=spec.seed,
        learning=spec.learning,
        stored=True,
        rig_source=spec.rig_source,
        learned=spec.learned,
    )


def follow_up_plan(
    task: Task,
    spec: RunSpec,
    source: str,
    *,
    learning: bool = False,
    rig: File | None = None,
    config: File | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Plan:
    """Return the plan of a run's evaluation, or of more learning, with the run's settings."""
    plan = plan_of(task, spec, source)
    [stored] = layers = plan.layers
    if rig is not None:
        layers = [stored.without(("rig",)), *rig_layers(rig)]
    elif spec.simulated and not learning and (own := task.folder / "eval.toml").exists():
        # Other devices, but in the world that it learned in.
        place = {key: stored.values["rig"][key] for key in ("world", "calibration")}
        devices = [layer.without(("rig", "calibration")) for layer in rig_layers(own)]
        layers = [stored.without(("rig",)), *devices, Layer(source, place, ("rig",))]
        layers += _same_robot(stored, Layers(layers))
    layers = [*layers, *_given_layers(config, settings)]
    trials = task.learner_trials.get(spec.learner, task.trials) if learning else task.eval_trials
    files = rig_source(rig, config, settings)
    if rig is None and not spec.simulated:
        both = [*spec.rig_source.files, *files.files]
        files = with_overrides(spec.rig_source.model_copy(update={"files": both}), settings)
    return replace(plan, layers=layers, trials=trials, learning=learning, rig_source=files)


def _same_robot(stored: Layer, evaluation: Layers) -> list[Layer]:
    """A run's arm and gripper, where eval.toml leaves that arm's model open."""
    then, now = stored.values["rig"], evaluation.table(("rig",))
    if "model" not in then.get("arm", {}) or "model" in now.get("arm", {}):
        return []
    tables = {
        role: {key: value for key, value in then[role].items() if key != "fault"}
        for role in ("arm", "gripper")
        if role in then and then[role]["driver"] == now.get(role, {}).get("driver")
    }
    return [Layer(stored.source, tables, ("rig",))]


def _warn_of_edits(folder: RunFolder, task: Task) -> None:
    _warn_of_edited_tree(folder)
    if isinstance(task, DeclaredTask) and (names := task.differences(folder.spec.settings)):
        log.warning(
            "%s: it keeps the %s that it stored, though %s says otherwise. "
            "To follow that file, start a new run with --from %s",
            folder.path,
            " and ".join(names),
            task.declaration.source,
            folder.path,
        )


def _warn_of_edited_tree(folder: RunFolder) -> None:
    """A run keeps its tree, so say before anything moves that an edit has no effect on it."""
    stored = folder.spec.tree
    if not Path(stored.file).is_file():  # A run may name anything, and opening a port can reset it.
        return
    try:
        now = read_tree(stored.file)
    except InputError:  # It is half edited, or the tree was built in Python.
        return
    if now.outline() != stored.outline() and not any(node.mistakes for node in now.walk()):
        log.warning(
            "%s: the tree in %s has changed, but the run keeps the one that it stored. "
            "To use the new one, start a new run with --from %s",
            folder.path,
            stored.file,
            folder.path,
        )


def _given_layers(config: File | None, settings: Mapping[str, Any] | None) -> list[Layer]:
    files = [] if config is None else [Layer.from_file(Path(config))]
    return [*files, Layer.from_keys("--set", settings or {})]
