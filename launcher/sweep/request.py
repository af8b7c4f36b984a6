"""What a sweep is asked to run, from a TOML file or from keywords."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, PositiveInt

from trialtree.core.config import Config, Fraction
from trialtree.core.errors import InputError
from trialtree.core.layers import Layer, Layers, leaves
from trialtree.launcher.config.plan import Plan, follow_up_plan, new_plan
from trialtree.launcher.config.rig_files import with_overrides
from trialtree.launcher.run.lifecycle import planned_spec
from trialtree.launcher.storage.run_spec import RunSpec

MAX_RUNS = 100_000
PATHS = ("task", "rig", "config", "tree")


def _seeds(given: object) -> object:
    if isinstance(given, list):
        return list(dict.fromkeys(map(str, given)))
    seeds: list[int] = []
    for part in str(given).split(","):
        if not (span := re.fullmatch(r"\s*(\d{1,18})(?:\s*-\s*(\d{1,18}))?\s*", part)):
            raise ValueError(f"should be like 0-19 or 0,1,5, not {given!r}")
        first, last = int(span[1]), int(span[2] or span[1])
        if not 0 <= last - first < MAX_RUNS - len(seeds):
            raise ValueError(f"{part} should rise, and be within the limit of {MAX_RUNS:,} runs")
        seeds += range(first, last + 1)
    return list(dict.fromkeys(seeds))


def _names(given: object) -> object:
    return [name.strip() for name in given.split(",")] if isinstance(given, str) else given


Seeds = Annotated[list[Annotated[int, Field(ge=0, lt=2**63)]], BeforeValidator(_seeds)]
Name = Annotated[str, Field(pattern=r"^\w[\w-]{0,39}$")]


class FollowUp(Config):
    """A run that starts from each finished one."""

    trials: PositiveInt | None = None
    rig: str | None = None
    config: str | None = None
    set: dict[str, Any] = {}
    learn: bool = False
    """As `run --from` does. Otherwise it is an evaluation."""


class Case(Config):
    """The options of `trialtree sweep`, for one named case. Each expands into variants."""

    task: str | None = None
    learner: Annotated[list[str], BeforeValidator(_names)] = []
    seeds: Annotated[Seeds, Field(min_length=1)] = list(range(5))
    trials: PositiveInt | None = None
    preset: str | None = None
    rig: str | None = None
    config: str | None = None
    tree: str | None = None
    set: dict[str, Any] = {}
    grid: dict[str, Any] = {}
    after: dict[Name, FollowUp] = {}
    """The follow-up runs, by name."""


class Measures(Config):
    """The parameters of the measures by which variants are compared."""

    final: PositiveInt = 20
    """The final rate is over this many trials."""
    goal: Fraction = 0.9
    window: PositiveInt = 10
    """A run has reached the goal once that share of so many trials in a row have succeeded."""


class Request(Case):
    """A sweep file's top level: the options that all its cases share, and the cases."""

    cases: dict[str, dict[str, Any]] = {}
    """Named variants, each with its changes to the keys above."""
    measures: Measures = Measures()


class Variant(BaseModel, frozen=True):
    """Runs that differ only in their seed. Every setting is filled in, so no file is needed."""

    spec: RunSpec
    seeds: list[int]
    after: dict[str, RunSpec]


def read_request(
    file: Path | None, options: Mapping[str, Any]
) -> tuple[dict[str, Variant], Measures]:
    """Return the variants and measures that a sweep file and overriding options ask for.

    Every variant is set up once here, so that a mistake stops the sweep before it starts.
    """
    given = Layer("the options", {k: v for k, v in options.items() if v not in (None, {})})
    layers = [given] if file is None else [_with_resolved_paths(Layer.from_file(file)), given]
    request, cases = Layers(layers, read_named=False).validate(Request, ()), {}
    for name, changes in (request.cases or {"": {}}).items():
        merged = [*layers[:-1], Layer(f"{file}: cases.{name}", changes), given]
        cases[name] = Layers(merged, read_named=False).validate(Case, (), ["cases", "measures"])
    if sum(map(_size, cases.values())) > MAX_RUNS:
        raise InputError(f"a sweep may have at most {MAX_RUNS:,} runs")
    variants = dict(pair for name, case in cases.items() for pair in _variants(name, case))
    return variants, request.measures


def _with_resolved_paths(layer: Layer) -> Layer:
    def rebase(table: Mapping[str, Any]) -> dict[str, Any]:
        moved = dict(table)
        for key, value in table.items():
            if isinstance(value, dict):
                moved[key] = rebase(value)
            elif isinstance(value, str) and (key in PATHS or value.lower().endswith(".toml")):
                beside = layer.folder / value
                moved[key] = str(beside) if beside.exists() or key != "task" else value
        return moved

    return replace(layer, values=rebase(layer.values))


def _axes(case: Case) -> dict[str, list[Any]]:
    axes = {".".join(key): values for key, values in leaves(case.grid)}
    for key, values in axes.items():
        if not (isinstance(values, list) and values):
            raise InputError(f"grid: {key} should be a list of values, not {values!r}")
    return axes


def _size(case: Case) -> int:
    return len(case.seeds) * max(len(case.learner), 1) * math.prod(map(len, _axes(case).values()))


def _variants(name: str, case: Case) -> Iterator[tuple[str, Variant]]:
    if case.task is None:
        raise InputError("task: is required")
    axes, learners = _axes(case), list[str | None](case.learner) or [None]
    for learner, *values in product(learners, *axes.values()):
        point = dict(zip(axes, values, strict=True))
        plan = new_plan(case.task, learner, case.rig, case.config, case.set, case.tree, case.preset)
        layers = [*plan.layers, Layer.from_keys("--grid", point)]
        plan = replace(plan, layers=layers, rig_source=with_overrides(plan.rig_source, point))
        spec = planned_spec(replace(plan, trials=case.trials or plan.trials))
        after = {
            key: planned_spec(_follow(plan, spec, follow_up))
            for key, follow_up in case.after.items()
        }
        words = [name] if name else []
        if not name or len(learners) > 1:
            words.append(plan.learner)
        words += [f"{k}={v if isinstance(v, str) else json.dumps(v)}" for k, v in point.items()]
        yield " ".join(words), Variant(spec=spec, seeds=case.seeds, after=after)


def _follow(plan: Plan, spec: RunSpec, follow_up: FollowUp) -> Plan:
    plan = follow_up_plan(
        plan.task,
        spec,
        "the sweep",
        learning=follow_up.learn,
        rig=follow_up.rig,
        config=follow_up.config,
        settings=follow_up.set,
    )
    return replace(plan, trials=follow_up.trials or plan.trials)
