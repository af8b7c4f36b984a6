"""Writing a run's policy as an ONNX model."""

import json
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from trialtree.core.errors import InputError, import_extra
from trialtree.core.files import require_free, write_atomically
from trialtree.core.spaces import Box, Choice
from trialtree.core.step_spaces import Scores
from trialtree.launcher.config.plan import File
from trialtree.launcher.config.task_folders import TaskSource
from trialtree.launcher.policy.policy import load_policy
from trialtree.learners.graph import OPSET, Exportable, Symbol
from trialtree.learners.problem import Problem

INPUT, OUTPUT = "observation", "action"


def export_onnx(
    run: File,
    out: File,
    *,
    task: TaskSource | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Path:
    """Write what a run's network or linear controller has learned as one ONNX file.

    Its input `observation` is float32, with a row for each observation as the task gives it. Its
    output `action` is what `load_policy` returns for them: float32 within the task's bounds, or
    an option's index as int64. Its metadata name the columns, or the options.

    Args:
        run: A run folder.
        out: The file to write, which must be new.
        task: As for `load_policy`.
        settings: As for `load_policy`.

    Returns:
        The file's path.

    Raises:
        InputError: The policy or the task's limits cannot be written as a graph, the extra `onnx`
            is not installed, or as for `load_policy`.
    """
    onnx = import_extra("onnx", "onnx")
    require_free(out := Path(out))
    learner = load_policy(run, task=task, settings=settings).learner
    instead = "Use trialtree.load_policy instead"
    if not isinstance(learner, Exportable):
        name = type(learner).__name__
        raise InputError(f"{run}: {name} does not act by a network or a linear map. {instead}")
    if learner.problem.observations is None:
        raise InputError(f"{run}: its task's problem must declare its `observations`")
    if learner.problem.restricted:
        raise InputError(f"{run}: its task's `feasible` is code that no graph can keep. {instead}")
    actions = _within_limits(learner.graph(Symbol()), learner.problem.space)
    model = _model(onnx, actions, learner.problem)
    onnx.checker.check_model(model, full_check=True)
    write_atomically(out, model.SerializeToString())
    return out


def _within_limits(actions: Symbol, space: Box) -> Symbol:
    if isinstance(space, Choice | Scores):
        return actions.then("ArgMax", axis=1, keepdims=0)
    # Rounded inwards, since the nearest float32 to a bound may lie beyond it.
    low, high = space.low.astype(np.float32), space.high.astype(np.float32)
    low = np.where(low < space.low, np.nextafter(low, high), low)
    high = np.where(high > space.high, np.nextafter(high, low), high)
    actions = actions.clip(low, high)
    if space.discrete.any():
        actions = actions.then("Round") * space.discrete + actions * ~space.discrete
    return actions


def _model(onnx: Any, actions: Symbol, problem: Problem) -> Any:
    helper, types = onnx.helper, onnx.TensorProto
    nodes, constants, numbers = [], [], count()
    names: dict[Symbol, str] = {}

    def name_of(operand: Any) -> str:
        if not isinstance(operand, Symbol):
            array = np.asarray(operand)
            array = array.astype(np.int64 if array.dtype.kind in "iu" else np.float32)
            constants.append(onnx.numpy_helper.from_array(array, f"constant{next(numbers)}"))
            return str(constants[-1].name)
        if not operand.operator:
            return INPUT
        if operand not in names:
            inputs = list(map(name_of, operand.inputs))
            name = OUTPUT if operand is actions else f"{operand.operator}{next(numbers)}"
            nodes.append(helper.make_node(operand.operator, inputs, [name], **operand.attributes))
            names[operand] = name
        return names[operand]

    name_of(actions)
    space, seen = problem.space, problem.observations
    assert seen is not None
    shape = (len(seen),) if isinstance(seen, Box) else seen.shape
    given = helper.make_tensor_value_info(INPUT, types.FLOAT, ["batch", *shape])
    if isinstance(space, Choice | Scores):
        returned = helper.make_tensor_value_info(OUTPUT, types.INT64, ["batch"])
    else:
        returned = helper.make_tensor_value_info(OUTPUT, types.FLOAT, ["batch", len(space)])
    graph = helper.make_graph(nodes, "policy", [given], [returned], constants)
    # With the oldest file format that has this opset, so that older runtimes read it.
    opsets = [helper.make_opsetid("", OPSET)]
    model = helper.make_model_gen_version(graph, opset_imports=opsets, producer_name="Trialtree")
    labels = {OUTPUT: space.options if isinstance(space, Choice) else space.names}
    labels |= {INPUT: seen.names} if isinstance(seen, Box) else {}
    helper.set_model_props(model, {key: json.dumps(names) for key, names in labels.items()})
    return model
