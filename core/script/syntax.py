"""Parsing scripts, with BehaviorTree.CPP 4's tokens and precedence.

Function calls, such as `hypot(x, y)`, and indices, such as `ball[0]`, are extensions.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from trialtree.core.errors import InputError
from trialtree.core.keys import bare

MAX_LENGTH = 10_000
"""The maximum characters in a script, and in any text that it builds."""
MAX_DEPTH = 100
ASSIGNMENTS = (":=", "=", "+=", "-=", "*=", "/=")
COMPARISONS = ("==", "!=", "<", ">", "<=", ">=")
LEVELS = (
    ASSIGNMENTS,
    ("?",),
    ("||",),
    ("&&",),
    COMPARISONS,
    ("|", "^"),
    ("&",),
    ("+", "-", ".."),
    ("*", "/"),
)
"""The infix operators, from the loosest to the tightest. Prefix operators are tighter still."""
PRECEDENCE = {symbol: level for level, symbols in enumerate(LEVELS) for symbol in symbols}
BOOLEANS = {"true": 1.0, "false": 0.0}
TOKEN = re.compile(
    r"""(?P<text>'[^']*'|"[^"]*")
      | (?P<number>(?>0[xX][0-9a-fA-F]+|[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?)(?!\w|\.(?!\.)))
      | (?P<function>[^\W\d]\w*+(?=\())
      | (?P<name>@?[^\W\d]\w*|\{\d+/\w+\})
      | (?P<symbol>\.\.|&&|\|\||[-+*/=!<>:]=|[-+*/&|^~!<>=?:();,\[\]])
      | (?P<invalid>[\w.]+|\S)""",
    re.VERBOSE,
)
"""A name such as {3/x} is a subtree's private key, as the tree reader writes it."""


class ScriptError(InputError):
    """A script cannot be parsed, or cannot be run on the values at hand."""


@dataclass(frozen=True)
class Expression:
    """One node of a script's syntax tree."""

    operator: str
    """An operator's symbol, or "literal", "key", "call", "index" or "compare"."""
    operands: tuple["Expression", ...] = ()
    value: Any = None
    """A literal's value, a function's name, a comparison's symbols, or the key read or assigned."""

    @cached_property
    def depth(self) -> int:
        """The number of levels in its tree."""
        return 1 + max((operand.depth for operand in self.operands), default=0)

    def walk(self) -> Iterator["Expression"]:
        """Yield every expression in it, in the order of evaluation."""
        for operand in self.operands:
            yield from operand.walk()
        yield self


@dataclass(frozen=True)
class Script:
    """A parsed script. Its value is that of its last statement."""

    statements: tuple[Expression, ...]

    def walk(self) -> Iterator[Expression]:
        """Yield every expression in it, in the order of evaluation."""
        for statement in self.statements:
            yield from statement.walk()

    @property
    def assignments(self) -> list[Expression]:
        """Its assignments, each with its key as its `value`."""
        return [each for each in self.walk() if each.operator in ASSIGNMENTS]

    @property
    def reads(self) -> list[str]:
        """The keys that must exist when it runs, unless it creates them itself."""
        reading = ("key", *ASSIGNMENTS[1:])
        return list(dict.fromkeys(each.value for each in self.walk() if each.operator in reading))


@lru_cache(maxsize=1024)
def parse(text: str) -> Script:
    """Parse a script.

    Raises:
        ScriptError: It is empty, malformed, or beyond MAX_LENGTH or MAX_DEPTH.
    """
    if len(text) > MAX_LENGTH:
        raise ScriptError(f"a script may have at most {MAX_LENGTH} characters")
    return _Parser(text).script()


def rename(text: str, new_name: Callable[[str], str]) -> str:
    """Return a script's text with each key's name replaced by `new_name(name)`."""
    return TOKEN.sub(
        lambda token: (
            new_name(token[0]) if token["name"] and token[0] not in BOOLEANS else token[0]
        ),
        text,
    )


def as_written(text: str) -> str:
    """Return a script's text on one line, without the numbers of subtrees."""
    return " ".join(rename(text, lambda name: bare(name.strip("{}"))).split())


class _Parser:
    """A precedence-climbing parser."""

    def __init__(self, text: str) -> None:
        self._tokens = TOKEN.finditer(text)
        self._token = next(self._tokens, None)
        self._nesting = 0

    def script(self) -> Script:
        statements: list[Expression] = []
        while self._token or not statements:
            statements.append(self._expression())
            while self._accept(";"):
                pass
        return Script(tuple(statements))

    def _expression(self, loosest: int = 0) -> Expression:
        self._nesting += 1
        left = self._operand()
        while PRECEDENCE.get(symbol := self._next, -1) >= loosest:
            left = self._infix(left, symbol)
            self._limit(left.depth)
        self._nesting -= 1
        return left

    def _infix(self, left: Expression, symbol: str) -> Expression:
        level = PRECEDENCE[symbol]
        if symbol in COMPARISONS:
            operands, symbols = [left], []
            while self._next in COMPARISONS:
                symbols.append(self._advance())
                operands.append(self._expression(level + 1))
            return Expression("compare", tuple(operands), tuple(symbols))
        if symbol in ASSIGNMENTS and left.operator != "key":
            raise ScriptError(f"only a key can stand before {symbol}")
        self._advance()
        if symbol in ASSIGNMENTS:
            return Expression(symbol, (self._expression(),), left.value)
        if symbol == "?":
            if_true = self._enclosed(":")
            return Expression(symbol, (left, if_true, self._expression(level)))
        return Expression(symbol, (left, self._expression(level + 1)))

    def _operand(self) -> Expression:
        self._limit(self._nesting)
        kind = self._token and self._token.lastgroup
        if self._next in ("-", "~", "!"):
            return Expression(self._advance(), (self._expression(len(LEVELS)),))
        if self._accept("("):
            return self._enclosed(")")
        if kind not in ("text", "number", "function", "name"):
            raise self._expected("a value")
        word = self._advance()
        if kind == "text":
            return Expression("literal", value=word[1:-1])
        if kind == "number":
            return Expression("literal", value=_number(word))
        if word in BOOLEANS:
            return Expression("literal", value=BOOLEANS[word])
        if kind == "function":
            return Expression("call", self._arguments(), word)
        key = Expression("key", value=word.strip("@{}"))
        return Expression("index", (key, self._enclosed("]"))) if self._accept("[") else key

    def _arguments(self) -> tuple[Expression, ...]:
        self._expect("(")
        arguments = [self._expression()]
        while self._accept(","):
            arguments.append(self._expression())
        self._expect(")")
        return tuple(arguments)

    def _enclosed(self, closing: str) -> Expression:
        inner = self._expression()
        self._expect(closing)
        return inner

    @property
    def _next(self) -> str:
        return self._token[0] if self._token else ""

    def _advance(self) -> str:
        word, self._token = self._next, next(self._tokens, None)
        return word

    def _accept(self, symbol: str) -> bool:
        return self._next == symbol and bool(self._advance())

    def _expect(self, symbol: str) -> None:
        if not self._accept(symbol):
            raise self._expected(repr(symbol))

    def _expected(self, what: str) -> ScriptError:
        if not self._token:
            return ScriptError(f"expected {what}, but the script ends")
        hint = ": a key has no braces in a script" if self._next == "{" else ""
        at = self._token.start() + 1
        return ScriptError(f"expected {what} at character {at}, not {self._next!r:.40}{hint}")

    @staticmethod
    def _limit(depth: int) -> None:
        if depth > MAX_DEPTH:
            raise ScriptError(f"a script's operations may be nested at most {MAX_DEPTH} deep")


def _number(word: str) -> int | float:
    if word[:2].lower() == "0x":
        if (whole := int(word, 16)) >= 2**63:
            raise ScriptError(f"{word:.40} does not fit in 64 bits")
        return whole
    return int(word) if word.isdecimal() and len(word) < 19 else float(word)
