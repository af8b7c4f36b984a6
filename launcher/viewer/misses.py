"""Sentences on a stored trial: which measurement missed what, and who judged it how."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from trialtree.core.script.evaluation import holds, run
from trialtree.core.script.syntax import Expression, Script, ScriptError, parse
from trialtree.core.trial import Trial, TrialStatus
from trialtree.launcher.storage.criteria import Bound, Criteria
from trialtree.launcher.storage.store import Record

Values = Mapping[str, Any]
OUTCOMES = {True: "a success", False: "a failure"}


def misses(record: Record, criteria: Mapping[str, Criteria]) -> list[str]:
    """Return a sentence for each miss of a trial and of its decisions, the most telling first."""
    trial, whole = record.trial, criteria.get("", Criteria())
    found = []
    for title, decision in trial.titled_decisions().items():
        if decision.status is TrialStatus.COMPLETED and not decision.success:
            own = _misses(decision, criteria.get(decision.learner, Criteria()))
            found += [f"In {title}, {miss}" for miss in own]
    if trial.status is TrialStatus.COMPLETED:
        found += _misses(trial, whole)
    if (verdict := record.verdict) and verdict.success is False:
        by_referee = [f"By the referee, {m}" for m in _outside(verdict.measurements, whole.referee)]
        found = by_referee + found if trial.success else found + by_referee
    return [f"{miss[0].upper()}{miss[1:]}." for miss in found]


def judgements(record: Record, original: Trial | None) -> dict[str, str]:
    """Return what the "referee" measured, and any "disagreement" on the outcome, as sentences.

    Args:
        record: The trial as it now stands.
        original: As the robot recorded it, if the operator has corrected it since.
    """
    trial, verdict = record.trial, record.verdict
    said = {
        "the robot": (original or trial).success,
        "the operator": trial.success if original and trial.status != TrialStatus.VOID else None,
        "the referee": verdict.success if verdict else None,
    }
    words = {who: OUTCOMES[success] for who, success in said.items() if success is not None}
    found = {"referee": "", "disagreement": ""}
    if verdict and (values := listed(verdict.measurements)):
        found["referee"] = f"The referee measured {values}."
    if len(set(words.values())) > 1:
        parts = ", ".join(f"{who} says {outcome}" for who, outcome in words.items())
        found["disagreement"] = f"They disagree: {parts}. The word of {[*words][-1]} counts."
    return found


def listed(values: Values) -> str:
    """Return named values as a phrase."""
    return ", ".join(f"{_spoken(name)} {_shown(value)}" for name, value in values.items())


def _misses(trial: Trial, criteria: Criteria) -> Iterator[str]:
    values = {**criteria.constants, **trial.parameters, **trial.measurements}
    if criteria.success:
        with suppress(ScriptError):  # It read a key that is no measurement.
            yield from _false_parts(parse(criteria.success).statements[-1], values)
    yield from _outside(values, criteria.limits)
    costs = []
    for name, term in criteria.costs.items():
        if not isinstance(value := values.get(name), float | int):
            continue
        if (target := _bound(term.target, values)) is None:
            costs.append((term.weight * value, f"{_spoken(name)} was {_shown(value)}"))
        else:
            miss = _compared(_spoken(name), value, "its target of", target)
            costs.append((term.weight * (value - target) * (value - target), miss))
    for cost, miss in sorted(costs, reverse=True):
        if cost > 0:
            yield f"{miss}, which took {_shown(cost)} from the reward"


def _outside(values: Values, ranges: Mapping[str, tuple[Bound, Bound]]) -> Iterator[str]:
    for name, bounds in ranges.items():
        value = values.get(name, math.nan)
        low, high = (_bound(bound, values) for bound in bounds)
        for side, bound, written in (("min", low, bounds[0]), ("max", high, bounds[1])):
            if bound is not None and (value < bound if side == "min" else value > bound):
                what = "the wanted" if low == high else f"its {side} of"
                what = f"the {_spoken(written)}," if isinstance(written, str) else what
                yield _compared(_spoken(name), value, what, bound)


def _bound(bound: Bound, values: Values) -> float | None:
    return values.get(bound) if isinstance(bound, str) else bound


def _compared(name: str, value: float, what: str, bound: float) -> str:
    if {value, bound} == {0, 1}:
        return f"{name} was {value:g}, and should be {bound:g}"
    side = "over" if value > bound else "under"
    return f"{name} was {_shown(value)}: {_shown(abs(value - bound))} {side} {what} {_shown(bound)}"


def _false_parts(test: Expression, values: Values) -> Iterator[str]:
    """Yield a phrase for each smallest part of a test that makes it false."""
    if holds(Script((test,)), dict(values)):
        return
    if test.operator in ("&&", "||"):
        for part in test.operands:
            yield from _false_parts(part, values)
        return
    wanted = f"success needs {_text(test)}"
    if test.operator != "compare":
        reads = {key: values[key] for key in Script((test,)).reads}
        found = "that was false" if test.operator == "key" else f"it had {listed(reads)}"
        yield f"{wanted}, but {found}"
        return
    for symbol, *pair in zip(test.value, test.operands, test.operands[1:], strict=False):
        if not holds(Script((Expression("compare", tuple(pair), (symbol,)),)), dict(values)):
            measured, bound = reversed(pair) if pair[0].operator == "literal" else pair
            value, limit = (run(Script((each,)), dict(values)) for each in (measured, bound))
            if isinstance(value, str) or isinstance(limit, str):
                yield f"{wanted}, but {_text(measured)} was {_shown(value)}"
            else:
                what = "the bound of" if symbol != "==" else "the wanted"
                yield f"{wanted}, but {_compared(_text(measured), value, what, limit)}"


def _text(expression: Expression, nested: bool = False) -> str:
    """Write an expression out again."""
    symbol, value = expression.operator, expression.value
    parts = [_text(each, nested=symbol not in ("call", "compare")) for each in expression.operands]
    if symbol in ("literal", "key"):
        return _shown(value)
    if symbol == "call":
        return f"{value}({', '.join(parts)})"
    if symbol == "index":
        return f"{parts[0]}[{parts[1]}]"
    if len(parts) == 1:
        return symbol + parts[0]
    signs = value if symbol == "compare" else "?:" if symbol == "?" else [symbol]
    text = parts[0] + "".join(f" {s} {part}" for s, part in zip(signs, parts[1:], strict=True))
    return f"({text})" if nested else text


def _spoken(name: str) -> str:
    return name.replace("_", " ")


def _shown(value: object) -> str:
    return f"{float(f'{value:.3g}'):g}" if isinstance(value, float | int) else str(value)
