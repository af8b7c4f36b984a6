"""The script language. Expected values follow BehaviorTree.CPP 4's parser and its tests."""

import math
import random
from contextlib import suppress

import numpy as np
import pytest

from trialtree.core.script.evaluation import holds, run
from trialtree.core.script.inference import infer, script_type
from trialtree.core.script.syntax import MAX_DEPTH, MAX_LENGTH, ScriptError, parse


def keys():
    return {"x": 3, "y": 5.0, "word": "hi", "ball": np.array([0.1, 0.2]), "ok": np.True_}


def test_values_and_precedence():
    cases = {
        "0x1F + 0X1": 32,
        "3e-2": 0.03,
        "y / 2": 2.5,
        "x / 2": 1.5,
        "10 - 3 - 2": 5,
        "12 / 3 * 2": 8,
        "2 + 3 * 4 - 1": 13,
        "-x * -2": 6,
        "!x == 0": 1,
        "~x": -4,
        "y & x": 1,
        "y ^ x": 6,
        "1 | 2 & 0": 1,
        "1 | 1 ^ 1": 0,  # Unlike in C, these two are of one level,
        "y & 4 == 4": 1,  # and all three are tighter than a comparison.
        "1 + 1 & 2": 2,
        "true || true && false": 1,
        "1 < x < y": 1,
        "y > x > 2": 1,
        "1 < y < x": 0,
        "0.1 + 0.2 == 0.3": 1,
        "1 == 1.000001": 0,
        "'3' == x": 1,
        "'true' == ok": 1,
        "'10' < '9'": 1,
        "'10' < 9": 0,
        "word + ' ' + word": "hi hi",
        "word .. x": "hi3",
        "65..word": "65hi",
        "word .. (x + 1)": "hi4.000000",
        "x > 4 ? 'a' : x > 2 ? 'b' : 'c'": "b",
        "'0' ? 1 : 2": 2,
        """ "it's " .. word""": "it's hi",
        "true ? 1 : missing": 1,
        "a := b := 2; a * b": 4,
        "a := 1\n b := 2;; a + b;": 3,
        "x += 1; x *= 2; x -= 1; x /= 7": 1,
        "x = '4'; x + 1": 5,
        "word += '!'": "hi!",
        "false && (x = 9); x": 9,
        "1 / 0 > 1e300": 1,
        "0 / 0 < 1": 0,
        "@x + 1": 4,
        "hypot(x, 4) + max(1, 2, x) + abs(-1)": 9,
        "degrees(atan2(ball[1], ball[0] * 2))": 45,
        "cos(radians(60)) * sqrt(2)": math.sqrt(0.5),
    }
    assert {code: run(parse(code), keys()) for code in cases} == pytest.approx(cases)
    assert [holds(parse(code), {}) for code in ("'true'", "'false'", "2", "0")] == [1, 0, 1, 0]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (" ", "expected a value, but the script ends"),
        *((word, f"character 1, not '{word}'") for word in ("3foo", "65.", "0X100g", "1e", ".5")),
        ("x := {y}", "no braces"),
        ("'open", "character 1"),
        ("(1 + 2", r"expected '\)'"),
        ("x ? 1", "expected ':'"),
        ("3 = 2", "only a key"),
        ("x.real", "character 2"),
        ("__import__('os')", "unknown function"),
        ("sqr(2)", "did you mean 'sqrt'"),
        ("atan2(1)", "two arguments"),
        ("word * 2", "needs a number, not the key 'word'"),
        ("ball + 1", "by its index"),
        ("x[0]", "takes no index"),
        ("x == 'soft'", "compared with 'soft'"),
        ("new = 1", "'new' has not been written"),
        ("word = 1", "holds a text"),
        ("x = 'msg'", "a number is needed"),
        ("y ^ 5.1", "whole number"),
        ("1 .. 2", "needs a text"),
        ("ball[2]", "holds 2 numbers"),
        ("z := 1 / 0", "not a finite number"),
        ("sqrt(-1)", r"sqrt\(-1\) has no value"),
        ("word += word;" * 14, "a text may have at most"),
        ("1;" * MAX_LENGTH, "a script may have at most"),
        ("(" * 4000 + "1" + ")" * 4000, f"{MAX_DEPTH} deep"),
        ("-" * 4000 + "1", f"{MAX_DEPTH} deep"),
        ("1" + "+1" * 4000, f"{MAX_DEPTH} deep"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_is_named(code, message):
    values = keys()
    with pytest.raises(ScriptError, match=message):  # noqa: PT012
        for statement in parse(code).statements:
            infer(statement, lambda key: script_type(type(values.get(key, 0))))
        run(parse(code), values)
    assert values.keys() == keys().keys()


def test_any_script_gives_a_value_or_a_script_error():
    rng, ran = random.Random(0), 0
    operands = ["x", "y", "word", "ball", "ok", "0", "1e308", "'1'", "ball[x]", "pow(y, 999)", "~y"]
    operands += ["~(1 / 0)", "floor(0 / 0)", "!word", "1" * 400, "ball[ok]"]
    symbols = [":=", "=", "+=", "/=", "+", "..", "/", "*", "&", "&&", "<", "==", "? 1 :", ";"]
    for _ in range(3000):
        words = [word for _ in range(3) for word in (rng.choice(operands), rng.choice(symbols))]
        with suppress(ScriptError):
            script = parse(" ".join(words[:-1]))
            infer(script.statements[0])
            ran += run(script, keys()) is not None
    assert ran > 100
