"""Checking that a tree's skills name the learners that its task has."""

from collections.abc import Collection, Iterator

from trialtree.core.errors import unknown
from trialtree.core.registry import Registry
from trialtree.learners.learner import Learner
from trialtree.skills.learning import LearnerSkill
from trialtree.skills.ledger import Stage
from trialtree.skills.skill import Skill
from trialtree.trees.engine.node import Node


def naming_mistakes(
    tree: Node, skills: Registry[type[Skill]], names: Collection[str]
) -> Iterator[str]:
    """Yield each mistake, with its location.

    Args:
        tree: The root.
        skills: The skills that its leaves may name.
        names: Those of the task's learners. Its one unnamed learner is "".
    """
    for node in tree.walk():
        if node.tag in skills and (mistake := _mistake(node, skills[node.tag], names)):
            yield f"{node.location}: {mistake}"


def _mistake(node: Node, skill: type[Skill], names: Collection[str]) -> str | None:
    name = node.attributes.get("learner", "") if issubclass(skill, LearnerSkill) else ""
    if name in names or not (name or skill.LEARNER is not Learner or skill.STAGE is Stage.DRAW):
        return None
    if "" in names:
        return "learner: this task has one learner, with no name. Leave the attribute out"
    if not names:
        return "the task has no parameters, so it has no learner. Add some, or leave this node out"
    if not issubclass(skill, LearnerSkill):
        return "named learners make one decision at a time. Learn this alone, and use <Learned>"
    if not name:
        return f'say which learner, as in learner="{next(iter(names))}". Valid: {", ".join(names)}'
    return f"learner: {unknown('learner', name, names)}"
