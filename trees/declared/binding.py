"""Joining a declaration to a tree: which node writes each key, and what does not fit."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from trialtree.core.config import Config, Key
from trialtree.core.errors import unknown
from trialtree.core.keys import key_of, keys_in
from trialtree.core.script.inference import Number, Text, infer
from trialtree.core.script.syntax import BOOLEANS, ScriptError, parse
from trialtree.drivers.device import Device
from trialtree.learners.objective import Objective
from trialtree.perception.bench import BenchCalibration
from trialtree.skills.skill import Skill
from trialtree.skills.wiring import type_name
from trialtree.trees.declared import skills as declared
from trialtree.trees.declared.declaration import Declaration, DeclaredSettings
from trialtree.trees.declared.problems import objective_of
from trialtree.trees.declared.skills import Scoring, port_name, specialised
from trialtree.trees.engine import dataflow
from trialtree.trees.engine.checker import script_type_of, unwritten
from trialtree.trees.engine.node import Node
from trialtree.trees.task import TaskSettings

Mistake = tuple[Key, str]
"""A place in task.toml, and what is wrong there."""
RIG_KEYS = {"calibration": Config, "unattended": bool}
"""The keys that every rig gives, with their types."""
LEARNING_TAGS = ("DrawContext", "Propose", "Score", "Reward")


class Binding:
    """A declared task's settings, read together with its tree.

    Args:
        settings: The task's.
        tree: Its root, which may still have mistakes.
        skills: Those that the tree may name.
    """

    def __init__(self, settings: DeclaredSettings, tree: Node, skills: dataflow.Skills) -> None:
        self._declarations, self._tree, self._skills = settings.declarations, tree, skills
        self.constants = {name: getattr(settings, name) for name in settings.key_names()}
        self._variables = {
            name: variable
            for declaration in self._declarations.values()
            for name, variable in declaration.variables.items()
        }
        self._parameters = [n for each in self._declarations.values() for n in each.parameters]
        self._nodes = list(self._learning_nodes())
        types = {name: type(value) for name, value in self.constants.items()}
        self._written = dataflow.key_types(tree, skills, types | RIG_KEYS)
        self._observed = set(self._written) | set(self._parameters)
        for name, variable in self._variables.items():
            self._written.setdefault(name, [variable.value_type])

    @cached_property
    def roles(self) -> dict[str, type[Device]]:
        """The interface that the tree's skills need in each role of the rig."""
        return dataflow.needed_roles(self._tree, self._skills)

    @cached_property
    def calibration(self) -> type[Config]:
        """The calibration that its skills need, which is a bench's unless one needs another."""
        needed = [skill.CALIBRATION for _, skill in self._leaves()]
        others = [model for model in needed if not issubclass(BenchCalibration, model)]
        return max(others, key=lambda model: len(model.__mro__), default=BenchCalibration)

    def measurements(self, learner: str) -> tuple[str, ...]:
        """Return the keys that a learner's rows record: those it names, and those it tests."""
        declaration = self._declarations[learner]
        names = [name for _, name in declaration.named_measurements()]
        for key in parse(declaration.success).reads if declaration.success else ():
            given = key in (*self.constants, *self._variables, *RIG_KEYS)
            if not given and script_type_of(key, self._written) is Number:
                names.append(key)
        return tuple(dict.fromkeys(names))

    def reward_is_success(self, learner: str) -> bool:
        """Return whether a learner's reward is just 1 for a success."""
        declaration = self._declarations[learner]
        rewarded = declaration.objective or self._has("Reward", learner)
        return bool(declaration.success) and not rewarded

    def learning_skills(self, scored: bool) -> dict[str, type[Skill]]:
        """Return the task's own DrawContext, Propose, Score and Reward.

        Args:
            scored: False if the declaration has mistakes, so that the skills will only be checked.
        """
        implied, judges = {}, dict[str, dict[str, Scoring]]()
        for node, learner in self._nodes:
            declaration = self._declarations.get(learner, Declaration())
            drawn = [name for name in declaration.context if name not in self._observed]
            outputs = {"DrawContext": drawn, "Propose": declaration.parameters}.get(node.tag, ())
            implied[node.path] = {port_name(name): f"{{{name}}}" for name in outputs}
            if scored and node.tag in ("Score", "Reward") and learner in self._declarations:
                judges[node.path] = {learner: self._scoring(learner)}
        if judges and not any("" in judged for judged in judges.values()):
            next(reversed(judges.values()))[""] = self._scoring("")  # The whole trial.
        parameters = {name: self._variables[name] for name in self._parameters}
        context = {n: v for each in self._declarations.values() for n, v in each.context.items()}
        return {
            "DrawContext": specialised(declared.DrawContext, context, IMPLIED=implied),
            "Propose": specialised(declared.Propose, parameters, IMPLIED=implied),
            "Score": specialised(declared.Score, JUDGES=judges),
            "Reward": specialised(declared.Reward, JUDGES=judges),
        }

    def mistakes(self) -> Iterator[Mistake]:
        """Yield what the declaration gets wrong, by itself or about its tree."""
        for learner, declaration in self._declarations.items():
            found = [
                *self._name_mistakes(learner, declaration),
                *self._measurement_mistakes(declaration),
                *self._test_mistakes(declaration),
                *self._missing_nodes(learner, declaration),
                *self._unused_parameters(declaration),
            ]
            table = ("learners", learner) if learner else ()
            yield from (((*table, *place), text) for place, text in found)

    def _leaves(self) -> Iterator[tuple[Node, type[Skill]]]:
        for node in self._tree.walk():
            if skill := dataflow.skill_of(node, self._skills):
                yield node, skill

    def _learning_nodes(self) -> Iterator[tuple[Node, str]]:
        """Yield each with its learner, which for a Score may be that of the Propose before it."""
        latest = ""
        for node in self._tree.walk():
            learner = node.attributes.get("learner", latest)
            if node.tag in LEARNING_TAGS:
                yield node, learner
            latest = {"Propose": learner, "Update": ""}.get(node.tag, latest)

    def _has(self, tag: str, learner: str) -> bool:
        return any((node.tag, name) == (tag, learner) for node, name in self._nodes)

    def _scoring(self, learner: str) -> Scoring:
        declaration = self._declarations[learner]
        objective = objective_of(declaration, self.constants)
        return Scoring(self.measurements(learner), declaration.success, objective)

    def _name_mistakes(self, learner: str, declaration: Declaration) -> Iterator[Mistake]:
        for table in ("parameters", "context"):
            for name in getattr(declaration, table):
                if not is_key_name(name):
                    yield (table, name), KEY_NAME_RULE
                elif name in self.constants or name in RIG_KEYS:
                    yield (table, name), "a setting has this name too, and each needs its own key"
                elif table == "parameters" and self._parameters.count(name) > 1:
                    yield (table, name), "two learners choose it, and each needs its own key"
                elif table == "context" and name in declaration.parameters:
                    yield (table, name), "it is a parameter too"
        if learner and not declaration.parameters:
            yield (), "needs parameters"
        if not learner and len(self._declarations) > 1:
            for table in ("parameters", "context", "constraints", "feasible"):
                if getattr(declaration, table):
                    yield (table,), "belongs in one of the tables [learners.NAME]"

    def _measurement_mistakes(self, declaration: Declaration) -> Iterator[Mistake]:
        for place, name in declaration.named_measurements():
            if name not in self._written:
                yield place, unwritten(name, self._written)
            elif name in declaration.variables or name in self.constants:
                yield place, f"{name} is not measured. To use it, copy it to a key in a Script"
            elif script_type_of(name, self._written) not in (Number, Text, Any):
                yield (
                    place,
                    f"needs a number, but {name} holds a {type_name(self._written[name][0])}",
                )
        numbers = [name for name, value in self.constants.items() if type(value) in (int, float)]
        numbers += [n for n, each in declaration.context.items() if each.value_type is not str]
        for name, term in declaration.objective.items():
            if hasattr(Objective, name) or name.startswith("_"):
                yield ("objective", name), "this name is taken. Give the key another"
            if isinstance(term.target, str) and term.target not in numbers:
                own = set(numbers) - set(TaskSettings.model_fields)
                valid = ["minimize", "maximize", *own]
                yield ("objective", name), unknown("goal or target", term.target, valid)

    def _test_mistakes(self, declaration: Declaration) -> Iterator[Mistake]:
        known = (*declaration.parameters, *self.constants)
        for place in ("success", "feasible"):
            if (code := getattr(declaration, place)) is None:
                continue
            for key in parse(code).reads:
                if place == "feasible" and key not in known:
                    yield (place,), unknown("parameter or setting", key, known)
                elif key not in self._written:
                    yield (place,), unwritten(key, self._written)
            try:
                for statement in parse(code).statements:
                    infer(statement, lambda key: script_type_of(key, self._written))
            except ScriptError as error:
                yield (place,), str(error)

    def _missing_nodes(self, learner: str, declaration: Declaration) -> Iterator[Mistake]:
        def tag(name: str) -> str:
            return f'<{name} learner="{learner}"/>' if learner else f"<{name}/>"

        if declaration.parameters and not self._has("Propose", learner):
            yield ("parameters",), f"the tree needs {tag('Propose')} to choose them"
        for name in declaration.context:
            if name not in self._observed and not self._has("DrawContext", learner):
                advice = f"Draw it with {tag('DrawContext')}, or wire an output to {{{name}}}"
                yield ("context", name), f"nothing writes it. {advice}"
        scoring = {node.tag for node, name in self._nodes if learner in ("", name)}
        judged = [table for table in ("objective", "success") if getattr(declaration, table)]
        if self._has("Reward", learner):
            if declaration.objective:
                yield ("objective",), f"the tree's Reward would replace it. Use {tag('Score')}"
        elif declaration.parameters and not judged:
            yield ("parameters",), "nothing rewards them: give an objective or a success"
        elif judged and scoring.isdisjoint(("Score", "Reward")):
            yield (judged[0],), f"the tree needs {tag('Score')} to apply it"

    def _unused_parameters(self, declaration: Declaration) -> Iterator[Mistake]:
        read = set()
        for node in self._tree.walk():
            read |= set(dataflow.reads(node, self._skills))
            if node.tag == "Propose" and "parameters" in node.attributes:
                return  # They are all used, as one array.
            if node.tag == "Propose":  # It may write one to another key.
                read |= {port for port, text in node.attributes.items() if keys_in(text)}
        for name in declaration.parameters:
            if name not in read and is_key_name(name):
                yield ("parameters", name), f"nothing in the tree reads {{{name}}}"


KEY_NAME_RULE = "a key's name begins with a letter, and has only letters, digits and _"


def is_key_name(name: str) -> bool:
    """Return whether a tree and its scripts can name a key so."""
    return key_of(f"{{{name}}}") == name and name[0].isalpha() and name not in BOOLEANS
