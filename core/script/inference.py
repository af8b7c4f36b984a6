"""Finding a script's type errors before it runs."""

from collections.abc import Callable
from enum import Enum
from typing import Any, get_origin

from trialtree.core.keys import bare
from trialtree.core.script.evaluation import NUMBERS, SEQUENCES, function_of
from trialtree.core.script.syntax import BOOLEANS, Expression, ScriptError


class Number:
    """The type of a script's number. A port may take it as a float, an int or a bool."""


class Text:
    """The type of a script's text. A port reads it as it would read a literal."""


class Numbers:
    """The type of a list or an array, from which a script can take one number by its index."""


def script_type(kind: Any) -> Any:
    """Return what a value of a Python type is to a script: one of the above, or else that type."""
    plain = get_origin(kind) or kind
    for python, own in (((str, Enum), Text), (NUMBERS, Number), (SEQUENCES, Numbers)):
        if isinstance(plain, type) and issubclass(plain, python):
            return own
    return kind


def infer(expression: Expression, type_of: Callable[[str], Any] = lambda key: Any) -> Any:
    """Return the type of an expression's value, or Any if it is not known.

    Args:
        expression: What to examine.
        type_of: Gives the `script_type` of a key, or Any.

    Raises:
        ScriptError: It would fail whatever values its keys held.
    """
    symbol, operands = expression.operator, expression.operands
    kinds = [infer(operand, type_of) for operand in operands]
    if symbol == "literal":
        return script_type(type(expression.value))
    if symbol == "key":
        return type_of(expression.value)
    if symbol in (":=", "="):
        return kinds[0]
    if symbol == "?":
        return kinds[1] if kinds[1] is kinds[2] else Any
    if symbol == "index":
        if kinds[0] not in (Numbers, Any):
            raise ScriptError(f"{_describe(operands[0], kinds[0])} takes no index")
        return Number
    if symbol == "call":
        function_of(expression)
    if symbol == "compare" and Number in kinds:
        _require_numeric_texts(operands)
    if symbol == "+=":
        return Any
    joins = symbol == ".." or (symbol == "+" and Number not in kinds)
    allowed = (Number, Text, Any) if joins or symbol == "compare" else (Number, Any)
    for operand, kind in zip(operands, kinds, strict=True):
        if kind not in allowed:
            name = expression.value if symbol == "call" else symbol.replace("compare", "comparing")
            hint = ": take one by its index, such as [0]" if kind is Numbers else ""
            raise ScriptError(f"{name} needs a number, not {_describe(operand, kind)}{hint}")
    if symbol == "..":
        return Text
    return (Text if Text in kinds else Any) if joins else Number


def _require_numeric_texts(compared: tuple[Expression, ...]) -> None:
    for operand in compared:
        if operand.operator == "literal" and operand.value not in BOOLEANS:
            try:
                float(operand.value)
            except ValueError:
                raise ScriptError(f"a number is compared with {operand.value!r:.40}") from None


def _describe(operand: Expression, kind: Any) -> str:
    nouns = {Number: "a number", Text: "a text", Numbers: "several numbers"}
    noun = nouns.get(kind) or f"a {getattr(kind, '__name__', kind)}"
    return f"the key {bare(operand.value)!r} ({noun})" if operand.operator == "key" else noun
