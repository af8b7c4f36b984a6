"""Building a run's learner, or one for each of its task's subtasks."""

from dataclasses import dataclass

from trialtree.core.config import Config
from trialtree.core.errors import InputError, Mistakes, unknown
from trialtree.core.layers import Layers
from trialtree.core.seeding import stream
from trialtree.drivers.rig import Rig
from trialtree.launcher.catalogue import Catalogue
from trialtree.launcher.config.learner_choice import parse_learners
from trialtree.learners.learner import Learner, Proposer, Takes
from trialtree.learners.problem import Problem
from trialtree.learners.suitability import mismatches
from trialtree.learners.team import Team
from trialtree.trees.engine.node import Node
from trialtree.trees.task import Task, TaskSettings


@dataclass(frozen=True)
class Recipe:
    """A learner that is yet to be given its problem."""

    name: str
    """Its name in the catalogue."""
    kind: type[Learner]
    settings: Config


def learner_recipes(
    task: Task, choice: str, catalogue: Catalogue, layers: Layers
) -> dict[str, Recipe]:
    """Look up a plan's learners and validate their settings, by subtask or under "".

    Raises:
        InputError: With every mistake in them.
    """
    chosen, recipes, mistakes = parse_learners(choice), {}, Mistakes()
    if chosen.keys() != task.problems.keys():
        raise InputError(
            f"the learners of {task.name} changed since this run, which has {choice}. Put them "
            "back as they were, or start a new run"
        )
    for stranger in () if "" in chosen else layers.table(("learner",)).keys() - chosen.keys():
        with mistakes:
            raise layers.error(("learner", stranger), unknown("learner", stranger, chosen))
    for subtask, name in chosen.items():
        with mistakes:
            kind = catalogue.learners[name]
            if subtask and not issubclass(kind, Proposer):
                raise InputError(f"{subtask}: {name} learns from steps, but this needs a Proposer")
            key = ("learner", subtask) if subtask else ("learner",)
            recipes[subtask] = Recipe(name, kind, layers.validate(kind.Settings, key))
    mistakes.raise_all()
    return recipes


def build_learner(
    task: Task,
    recipes: dict[str, Recipe],
    settings: TaskSettings,
    rig: Rig,
    seed: int,
    suiting: Node | None = None,
) -> Learner:
    """Return the task's one learner, or a `Team` of those that it names.

    Args:
        task: Gives their problems.
        recipes: From `learner_recipes`.
        settings: The task's.
        rig: What the problems read their limits from.
        seed: The run's.
        suiting: With a tree, a learner is refused unless it suits its problem in that tree.
    """
    members = {}
    for subtask, recipe in recipes.items():
        suffix = f":{subtask}" if subtask else ""
        build_problem = task.problems[subtask].problem
        try:
            problem = build_problem(settings, rig, stream(seed, 0, f"task{suffix}"))
            if suiting is not None:
                _check_suitability(recipe, task, subtask, problem, suiting)
            learner = recipe.kind(problem, recipe.settings, stream(seed, 0, f"learner{suffix}"))
            if missing := [n for n in learner.needs() if n not in problem.measurements]:
                raise InputError(f"{recipe.name} needs {', '.join(missing)}, which this rig lacks")
        except InputError as error:
            if subtask:
                raise InputError(f"{subtask}: {error}") from None
            raise
        members[subtask] = learner
    return members[""] if "" in members else Team(members)


def reward_sources(task: Task, subtask: str, problem: Problem, tree: Node) -> Takes:
    """What says as much as the reward does: itself, and perhaps the success or the measurements."""
    tags = {node.tag for node in tree.walk() if node.attributes.get("learner", subtask) == subtask}
    reward_is = Takes.REWARD
    if task.problems[subtask].reward_is_success:
        reward_is |= Takes.SUCCESS
    if problem.objective is not None and ("Score" in tags or "Reward" not in tags):
        reward_is |= Takes.MEASUREMENTS
    return reward_is


def _check_suitability(
    recipe: Recipe, task: Task, subtask: str, problem: Problem, tree: Node
) -> None:
    reward_is = reward_sources(task, subtask, problem, tree)
    texts = mismatches(recipe.kind.TAKES, problem, reward_is)
    if found := [f"{recipe.name} {text}" for text in texts]:
        own = [task.subtasks[subtask].learner] if subtask else task.learners
        if others := [other for other in own if other != recipe.name]:
            found.append(f"The task's own learners: {', '.join(others)}")
        raise InputError("\n".join(found))
