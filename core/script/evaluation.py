"""Running parsed scripts, with BehaviorTree.CPP 4's meaning."""

import math
import operator
from collections.abc import Callable, MutableMapping
from enum import Enum
from typing import Any

import numpy as np

from trialtree.core.errors import unknown
from trialtree.core.keys import bare
from trialtree.core.script.syntax import (
    ASSIGNMENTS,
    BOOLEANS,
    MAX_LENGTH,
    Expression,
    Script,
    ScriptError,
)

Values = MutableMapping[str, Any]
TOLERANCE = float(np.finfo(np.float32).eps)
"""Two numbers are equal if they differ by no more than this."""
NUMBERS = (int, float, np.number, np.bool_)
SEQUENCES = (np.ndarray, list, tuple)
FUNCTIONS: dict[str, tuple[Callable[..., float], int | None]] = {
    **{
        function.__name__: (function, 1)
        for function in (
            *(abs, math.sqrt, math.exp, math.log, math.floor, math.ceil),
            *(math.sin, math.cos, math.tan, math.asin, math.acos, math.radians, math.degrees),
        )
    },
    "atan2": (math.atan2, 2),
    "pow": (math.pow, 2),
    "hypot": (math.hypot, None),
    "min": (min, None),
    "max": (max, None),
}
"""Each function, with its number of arguments. None is two or more."""
ARITHMETIC: dict[str, Callable[[float, float], float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda a, b: a / b if b else a * math.copysign(math.inf, b),
    "&&": lambda a, b: bool(a and b),
    "||": lambda a, b: bool(a or b),
    "&": lambda a, b: _whole(a) & _whole(b),
    "|": lambda a, b: _whole(a) | _whole(b),
    "^": lambda a, b: _whole(a) ^ _whole(b),
}
PREFIXES: dict[str, Callable[[float], float]] = {
    "-": operator.neg,
    "!": operator.not_,
    "~": lambda a: ~_whole(float(np.trunc(a))),
}
ORDERINGS = {"<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge}


def run(script: Script, keys: Values) -> Any:
    """Run a script on some keys, and return the value of its last statement.

    Raises:
        ScriptError: A key has no value, or an operator was given the wrong type.
    """
    return [_evaluate(statement, keys) for statement in script.statements][-1]


def holds(script: Script, keys: Values) -> bool:
    """Run a script, and return whether its value is true. Errors are as for `run`."""
    return _numeric(run(script, keys)) != 0


def function_of(call: Expression) -> Callable[..., float]:
    """Return the function that a call names, or raise ScriptError if the call does not fit it."""
    if call.value not in FUNCTIONS:
        raise ScriptError(unknown("function", call.value, FUNCTIONS))
    function, count = FUNCTIONS[call.value]
    if len(call.operands) != (count or max(len(call.operands), 2)):
        wanted = {1: "one argument", 2: "two arguments", None: "two or more arguments"}[count]
        raise ScriptError(f"{call.value} takes {wanted}, not {len(call.operands)}")
    return function


def _evaluate(expression: Expression, keys: Values) -> Any:
    symbol, operands = expression.operator, expression.operands
    if symbol == "literal":
        return expression.value
    if symbol == "key":
        return _read(expression.value, keys)
    if symbol == "?":
        return _evaluate(operands[1 if _numeric(_evaluate(operands[0], keys)) else 2], keys)
    if symbol == "compare":
        return float(_compare_chain(expression, keys))
    # As in BehaviorTree.CPP, && and || evaluate both sides.
    values = [_evaluate(operand, keys) for operand in operands]
    if symbol in ASSIGNMENTS:
        return _assign(symbol, expression.value, values[0], keys)
    if symbol == "index":
        return _item(operands[0].value, *values)
    if symbol == "call":
        try:
            return float(function_of(expression)(*map(_number, values)))
        except (ValueError, OverflowError):
            given = ", ".join(f"{value:g}" for value in values)
            raise ScriptError(f"{expression.value}({given}) has no value") from None
    if len(values) == 1:
        return float(PREFIXES[symbol](_number(values[0])))
    return _binary(symbol, *values)


def _read(key: str, keys: Values) -> Any:
    if (value := keys.get(key)) is None:
        raise ScriptError(f"the key {bare(key)!r} has not been written in this trial")
    return value.name.lower() if isinstance(value, Enum) else value


def _binary(symbol: str, left: Any, right: Any) -> float | str:
    texts = [isinstance(value, str) for value in (left, right)]
    if (symbol == ".." and any(texts)) or (symbol == "+" and all(texts)):
        if len(joined := _text(left) + _text(right)) > MAX_LENGTH:
            raise ScriptError(f"a text may have at most {MAX_LENGTH} characters")
        return joined
    if symbol == "..":
        raise ScriptError(".. needs a text on one side")
    return float(ARITHMETIC[symbol](_number(left), _number(right)))


def _compare_chain(chain: Expression, keys: Values) -> bool:
    left = _evaluate(chain.operands[0], keys)
    for symbol, operand in zip(chain.value, chain.operands[1:], strict=True):
        if not _compare(symbol, left, right := _evaluate(operand, keys)):
            return False
        left = right
    return True


def _compare(symbol: str, left: Any, right: Any) -> bool:
    if isinstance(left, str) and isinstance(right, str):
        equal = left == right
    else:
        left, right = _numeric(left), _numeric(right)
        equal = abs(left - right) <= TOLERANCE
    return bool(
        ORDERINGS[symbol](left, right) if symbol in ORDERINGS else equal == (symbol == "==")
    )


def _assign(symbol: str, key: str, value: Any, keys: Values) -> Any:
    """Write a key. One that holds a number goes on holding a number, and likewise a text."""
    old = keys.get(key) if symbol == ":=" else _read(key, keys)
    if symbol not in (":=", "="):
        value = _binary(symbol[0], old, value)
    if isinstance(old, str) and not isinstance(value, str):
        raise ScriptError(
            f"the key {bare(key)!r} holds a text, so it cannot be given {value!r:.40}"
        )
    if isinstance(old, NUMBERS):
        value = _numeric(value)
        if isinstance(old, int) and value.is_integer():
            value = int(value)
    if isinstance(value, float) and not math.isfinite(value):  # It could reach a motor.
        raise ScriptError(f"the key {bare(key)!r} would be {value}, which is not a finite number")
    keys[key] = value
    return value


def _item(key: str, sequence: Any, index: Any) -> float:
    if not isinstance(sequence, SEQUENCES) or np.ndim(sequence) != 1:
        raise ScriptError(f"the key {bare(key)!r} holds no list of numbers, so it takes no index")
    if not 0 <= (at := _whole(_number(index))) < len(sequence):
        raise ScriptError(f"the key {bare(key)!r} holds {len(sequence)} numbers, so no [{at}]")
    return _number(sequence[at])


def _number(value: Any) -> float:
    if not isinstance(value, NUMBERS):
        raise ScriptError(f"a number is needed, not {value!r:.40}")
    return float(value)


def _numeric(value: Any) -> float:
    """Return a number, or the number that a text spells."""
    try:
        if isinstance(value, str):
            return BOOLEANS[value] if value in BOOLEANS else float(value)
    except ValueError:
        pass
    return _number(value)


def _whole(number: float) -> int:
    if not (number.is_integer() and abs(number) <= 2**63):
        raise ScriptError(f"a whole number is needed, not {number:g}")
    return int(number)


def _text(value: Any) -> str:
    """Return a value as C++'s `to_string` writes it: 3, but 3.000000 after any arithmetic."""
    if isinstance(value, str):
        return value
    return f"{value:d}" if isinstance(value, int) else f"{_number(value):f}"
