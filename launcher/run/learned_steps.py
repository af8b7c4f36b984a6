"""Loading the runs that a tree's `<Learned>` steps name, and keeping copies of them."""

import zlib
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

from trialtree.core.errors import InputError, Mistakes
from trialtree.core.keys import keys_in
from trialtree.core.layers import Layers
from trialtree.launcher.catalogue import Catalogue
from trialtree.launcher.config.plan import Plan, stored_plan
from trialtree.launcher.config.setup import blackboard_keys
from trialtree.launcher.config.step_nodes import LoadedStep, step_name, step_nodes
from trialtree.launcher.config.task_folders import load_task, stored_task, task_reference
from trialtree.launcher.run.frozen import frozen_learner
from trialtree.launcher.storage.run_folder import COPIES, RunFolder
from trialtree.launcher.storage.run_spec import LearnedRun, Spaces
from trialtree.learners.learner import Learner
from trialtree.learners.team import Team, members_of
from trialtree.trees.engine import dataflow
from trialtree.trees.engine.checker import Checker
from trialtree.trees.engine.learned import LearnedTask
from trialtree.trees.engine.node import Node
from trialtree.trees.task import Task

MAX_NESTING = 4
MAX_STEPS = 64
"""In one tree, with those inside its steps."""


def with_loaded_steps(plan: Plan) -> Plan:
    """Return a plan with its learned steps loaded. No device is touched.

    Raises:
        InputError: With a line for each step that cannot be loaded.
    """
    return _Loader(plan).load_all(plan)


def keep_copies(steps: Iterable[LoadedStep], run: Path) -> None:
    """Store in a new run's folder all that its steps need, each as a run without trials."""
    for text, step in {step.node.attributes["run"]: step for step in steps}.items():
        with RunFolder.create(_copy_in(run, text), step.spec, step.state) as copy:
            keep_copies(step.steps, copy.path)


class _Loader:
    """Loads the steps of one task's tree, and theirs in turn."""

    def __init__(self, plan: Plan) -> None:
        self._task = plan.task
        # Each is imported once, or its device classes would differ from one step to the next.
        self._imported = {plan.reference: plan.task}
        self._count = 0

    def load_all(self, plan: Plan, depth: int = 0, outermost: Path | None = None) -> Plan:
        """For a step's own plan, `outermost` is the run folder that all its copies lie in."""
        steps, mistakes = list[LoadedStep](), Mistakes()
        for node in step_nodes(plan.tree, plan.task):
            with mistakes:
                try:
                    steps.append(self._load(node, plan, steps, depth, outermost))
                except InputError as error:
                    raise InputError(f"{node.location}: {error}") from None
            if self._count > MAX_STEPS:
                break
        mistakes.raise_all()
        runs = {step.node.attributes["run"]: step.run for step in steps}
        return replace(plan, learned=runs, steps=tuple(steps))

    def _load(
        self, node: Node, plan: Plan, earlier: list[LoadedStep], depth: int, outermost: Path | None
    ) -> LoadedStep:
        self._count += 1
        if depth >= MAX_NESTING or self._count > MAX_STEPS:
            limit = f"{MAX_STEPS} learned steps, nested {MAX_NESTING} deep"
            raise InputError(f"a tree may have at most {limit}")
        text = _run_attribute(node, plan.task, earlier)
        path, holder = _locate(node, text, plan)
        holder = outermost or holder
        with RunFolder.read(path) as folder:
            task, reference = self._task_of(node, folder, holder)
            inner = stored_plan(folder, task)
            inner = self.load_all(inner, depth + 1, outermost=holder or path)
            learner = frozen_learner(folder, inner)
        twin = next((step for step in earlier if step.node.attributes["run"] == text), None)
        if twin:  # The run may have gone on since, and one copy serves both.
            learner.restore(twin.state)
        learned = _learned_task(inner, learner)
        _check_literals(node, learned)
        source = plan.learned[text].source if holder and text in plan.learned else path.resolve()
        problems = [member.problem for member in members_of(learner).values()]
        names = [name for problem in problems for name in problem.measurements]
        run = LearnedRun(source=str(source), measurements=list(dict.fromkeys(names)))
        changed = {"task_reference": reference, "spaces": Spaces.of(learner), "parent": run.source}
        spec = folder.spec.model_copy(update=changed | {"learning": False})
        return LoadedStep(node, run, spec, learner.state(), inner.task, learned, inner.steps)

    def _task_of(self, node: Node, folder: RunFolder, holder: Path | None) -> tuple[Task, str]:
        """The task of a step's run, and how its copy finds that. `holder` is a run around it."""
        spec = folder.spec
        if own := next((task for task in self._task.uses if task.name == spec.task), None):
            return own, spec.task_reference
        if (given := node.attributes.get("task")) and holder is None:
            beside = Path(node.file).parent / given
            source = beside if beside.is_dir() else given
            reference = task_reference(source)
            return self._import(reference, partial(load_task, source)), reference
        places = [spec.task_reference]
        if (was := Path(spec.task_reference)).is_absolute() and not was.exists():
            home = self._task.folder.resolve()  # It may have moved along with this task.
            places += [str(p) for p in (home / was.name, home.parent / was.name) if p.is_dir()]
        spec = spec.model_copy(update={"task_reference": places[-1]})
        advice = 'Give its folder as task="FOLDER" in a new run, or the task in Task(uses=...)'
        load = partial(stored_task, holder or folder.path, spec, advice)
        return self._import(spec.task_reference, load), spec.task_reference

    def _import(self, reference: str, load: Callable[[], Task]) -> Task:
        if not (Path(reference).is_absolute() and Path(reference, "task.py").exists()):
            return load()
        if reference not in self._imported:
            self._imported[reference] = load()
        return self._imported[reference]


def _run_attribute(node: Node, task: Task, earlier: list[LoadedStep]) -> str:
    text, name = node.attributes.get("run", ""), step_name(node)
    if not text or keys_in(text):
        raise InputError('it needs the folder of a run, written out, as in run="runs/flip"')
    others = [step.node for step in earlier if step.node.attributes["run"] != text]
    if name in (*task.subtasks, *map(step_name, others)):
        raise InputError(f'a learner or another step is called {name} too. Give this a name="..."')
    return text


def _locate(node: Node, text: str, plan: Plan) -> tuple[Path, Path | None]:
    """Where a step's run is, and the run that holds it if that is a copy."""
    if plan.learned_in is not None:
        return _copy_in(plan.learned_in, text), plan.learned_in
    if text in plan.learned:
        places = [Path(plan.learned[text].source)]
    else:
        given = Path(text).expanduser()
        places = [Path(node.file).parent / given, given]
    places = list(dict.fromkeys(place.resolve() for place in places))
    found = [place for place in places if place.exists()]
    if len(found) > 1:
        raise InputError(f"run: it may be {found[0]} or {found[1]}. Write out the whole path")
    if found:
        return found[0], None
    if plan.parent is not None and (copy := _copy_in(Path(plan.parent), text)).is_dir():
        return copy, Path(plan.parent)
    raise InputError(f"run: there is no run at {' or '.join(map(str, places))}")


def _copy_in(run: Path, text: str) -> Path:
    return run / COPIES / f"{zlib.crc32(text.encode()):08x}"


def _learned_task(plan: Plan, learner: Learner) -> LearnedTask:
    task, layers = plan.task, Layers(plan.layers)
    tree, step_skills = plan.runnable_tree()
    skills = Catalogue.of({**task.provides, **step_skills}).skills
    settings = layers.validate(task.settings, (), without=["learner", "rig"])
    calibration = layers.validate(task.calibration, ("rig", "calibration"))
    keys = blackboard_keys(settings, calibration)
    roles = dataflow.needed_roles(tree, skills, task.roles)
    types = {name: type(value) for name, value in keys.items()}
    kind = None if isinstance(learner, Team) else type(learner)
    Checker(skills, roles, kind, types).check(tree, order=False)
    commanded = {r for node in tree.walk() for r in dataflow.commanded_roles(node, skills, roles)}
    return LearnedTask(tree, skills, keys, calibration, learner, roles, frozenset(commanded))


def _check_literals(node: Node, learned: LearnedTask) -> None:
    for name in learned.context.keys() & node.attributes.keys():
        if not keys_in(text := node.attributes[name]):
            learned.require_learned_for(name, dataflow.initial_value(text))  # type: ignore[arg-type]
