"""Random kernels, on which the translation and software must agree."""

import random

import numpy as np
import pytest

from hlsgen.errors import Failure, Mismatch, Refused
from hlsgen.language.types import ScalarType
from tests.frontend.python.harness import checked, load

INTEGERS = [
    ScalarType(family, width)
    for family in ("signed", "unsigned")
    for width in (1, 3, 8, 12, 32, 64, 70)
]
CONSTANTS = [0, 1, 2, 3, 7, 8, -1, -4, 255, 1000, -(2**31), 2**64 - 1]
OPERATORS = ["+", "-", "*", "&", "|", "^", "<", "<=", "==", "!=", ">", ">=", "and", "or"]
FLOATS = ["p", "q", "g[1]", "0.0", "0.5", "0.1", "-1e30"]


class Writer:
    """`x` and `y` are typed; `u` and `v` are not."""

    def __init__(self, seed, floats):
        self.random = random.Random(seed)
        self.floats = floats
        self.types = {name: self.random.choice(INTEGERS) for name in ("a", "x", "y", "result")}

    def integer(self, depth):
        pick = self.random.choice
        if depth == 0:
            return pick(["x", "y", "u", "v", "x", "y", "a[1]", f"({pick(CONSTANTS)})"])
        one, two, three = (self.integer(self.random.randrange(depth)) for _ in range(3))
        forms = [
            *[f"({one} {pick(OPERATORS)} {two})" for _ in range(6)],
            f"({one} {pick(['//', '%'])} ({two} or {pick([1, -3, 4])}))",
            f"({one} {pick(['//', '%'])} {pick([1, 2, 3, 8, -5, -8])})",
            f"({one} {pick(['<<', '>>'])} {pick([0, 1, 5, 40, f'({two} & 7)', f'u8({two})'])})",
            f"({pick(['-', '~', 'not '])}{one})",
            f"({one} if {two} else {three})",
            f"({one} < {two} <= {three})",
            f"{pick(['min', 'max'])}({one}, {two})",
            f"{pick(['abs', 'bool', str(pick(INTEGERS))])}({one})",
            f"a[{one} % 4]",
            f"helper({one}, {two})",
        ]
        if self.floats:
            left, right = self.real(depth - 1), pick([self.real(depth - 1), one])
            forms += [f"({left} {pick(['<', '>=', '==', '!='])} {right})", f"int({left})"] * 2
        return pick(forms)

    def real(self, depth):
        pick = self.random.choice
        if depth == 0:
            return pick([*FLOATS, "w"])
        one, two = self.real(depth - 1), pick([self.real(depth - 1), self.integer(depth - 1)])
        return pick(
            [
                *[f"({one} {symbol} {two})" for symbol in "+-*/"],
                f"{pick(['abs', 'math.sqrt', '-'])}({one})",
                f"{pick(['f32', 'f64'])}({two})",
                f"{pick(['min', 'max'])}({one}, {two})",
                f"({one} if {self.integer(0)} else {two})",
            ]
        )

    def block(self, depth, in_loop):
        count = self.random.randint(1, 3)
        return [f"    {line}" for _ in range(count) for line in self.statement(depth, in_loop)]

    def statement(self, depth, in_loop):
        pick = self.random.choice
        name, other = self.random.sample("xyuv", 2)
        match self.random.randrange(10 if depth else 6):
            case 0 | 1:
                return [f"{name} {pick(['=', '=', '+=', '^=', '-='])} {self.integer(3)}"]
            case 2:
                return [f"{name}, {other} = {self.integer(1)}, {name}"]
            case 3:
                return [f"a[{self.integer(1)} & 3] {pick(['=', '+='])} {self.integer(2)}"]
            case 4:
                ways_out = [f"return {self.integer(1)}", *["break", "continue"] * 2 * in_loop]
                return [f"if {self.integer(2)}:", f"    {pick(ways_out)}"]
            case 5 if self.floats:
                return [f"{pick(['p', 'q', 'w', 'g[0]', 'g[1]'])} = {self.real(2)}"]
            case 6 | 7:
                arms = [self.block(depth - 1, in_loop) for _ in range(2)]
                return [f"if {self.integer(2)}:", *arms[0], "else:", *arms[1]]
            case 8:
                bounds = [f"{pick(['Int', 'UInt'])}[2]({self.integer(0)})" for _ in range(3)]
                span = f"range({bounds[0]}, {bounds[1]}, {pick([1, -1, 2, f'{bounds[2]} | 1'])})"
                head = pick([f"{name} in {span}", f"{name}, {other} in zip({span}, a)"])
                return [f"for {head}:", *self.block(depth - 1, True)]
            case 9:
                count = f"k{depth}"
                test = f"while {count} < 3 and {self.integer(1)}:"
                return [f"{count} = 0", test, f"    {count} += 1", *self.block(depth - 1, True)]
        return [f"{name} = {self.integer(2)}"]

    def kernel(self):
        a, x, y, result = self.types.values()
        return "\n".join(
            [
                "def helper(m, n):",
                "    if m > n:",
                "        return m - n",
                "    return n >> 1",
                "@kernel",
                f"def f(a: Array[{a}, 4], x: {x}, y: {y}, g: Array[f32, 2], p: f32, q: f64)"
                f" -> {result}:",
                "    u, v, w = x, 0, 0.0",
                *self.block(3, False),
                *self.block(2, False),
                "    g[0] += p + q + w",
                f"    return {self.integer(2)}",
            ]
        )

    def number(self, name):
        low, high = self.types[name].lowest, self.types[name].highest
        small = min(max(self.random.randint(-5, 5), low), high)
        return self.random.choice([low, high, small, small, self.random.randint(low, high)])

    def arguments(self):
        reals = [self.random.choice([0.0, -0.0, 0.1, -2.5, 3e9, 1e-40, np.nan]) for _ in range(4)]
        a = [self.number("a") for _ in range(4)]
        return a, self.number("x"), self.number("y"), reals[:2], *reals[2:]


def calls_that_agree(folder, seed, floats):
    """A call may also end in an error of the language's, such as an overflow."""
    writer = Writer(seed, floats)
    try:
        run = checked(load(folder, writer.kernel()))
    except Refused as refusal:
        assert floats and ("by the path taken" in refusal.reason or "53 bits" in refusal.reason)
        return 0
    count = 0
    for _ in range(6):
        try:
            run(*writer.arguments())
            count += 1
        except Failure as failure:
            assert not isinstance(failure, Mismatch), f"seed {seed}: {failure}"
    return count


@pytest.mark.parametrize("floats", [False, True])
def test_translation_agrees_with_software(tmp_path, floats):
    assert sum(calls_that_agree(tmp_path, seed, floats) for seed in range(40)) > 100
