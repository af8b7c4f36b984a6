"""From a declaration to the problem that its learner is told."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trialtree.core.errors import InputError
from trialtree.core.script.evaluation import holds
from trialtree.core.script.syntax import ScriptError, parse
from trialtree.core.spaces import Box
from trialtree.learners.objective import Maximize, Minimize, Objective, Target
from trialtree.learners.problem import Problem
from trialtree.trees.declared.declaration import Declaration, Term


def objective_of(declaration: Declaration, constants: Mapping[str, Any]) -> Objective | None:
    """Return a declaration's objective, or None if it has none."""

    def term(declared: Term) -> Target | Minimize | Maximize:
        if declared.goal:
            return (Minimize if declared.goal == "minimize" else Maximize)(weight=declared.weight)
        target: Any = declared.target
        return Target(value=constants.get(target, target), weight=declared.weight)

    terms = {name: term(declared) for name, declared in declaration.objective.items()}
    return Objective.of(**terms) if terms else None


def problem_of(
    declaration: Declaration, measurements: tuple[str, ...], constants: Mapping[str, Any]
) -> Problem:
    """Return the problem of a declaration that has been checked."""
    parameters = declaration.parameters
    space = Box.between(**{name: each.kind for name, each in parameters.items()})
    tenths = (space.high - space.low) / 10
    scales = [each.scale or tenth for each, tenth in zip(parameters.values(), tenths, strict=True)]
    started = any(each.start is not None for each in parameters.values())

    def feasible(values: NDArray[Any]) -> bool:
        if declaration.feasible is None:
            return True
        keys = {**constants, **dict(zip(space.names, values, strict=True))}
        try:
            return holds(parse(declaration.feasible), keys)
        except ScriptError as error:
            raise InputError(f"feasible: {error}") from None

    return Problem(
        space,
        feasible=feasible,
        start={name: each.first for name, each in parameters.items()} if started else None,
        scale=np.array(scales),
        measurements=measurements,
        objective=objective_of(declaration, constants),
        context=Box.between(**{name: each.kind for name, each in declaration.context.items()}),
        constraints=declaration.constraints,
    )
