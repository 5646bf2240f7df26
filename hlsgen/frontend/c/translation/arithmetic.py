"""LLVM's pure instructions and intrinsics on one lane, in terms of the IR's operations."""

from collections.abc import Callable
from functools import partial

import numpy as np

from hlsgen.frontend.c.translation.builder import Builder
from hlsgen.ir import operations as op
from hlsgen.ir.graph import FALSE, TRUE, Constant, Value

Expansion = Callable[..., Value]
"""Takes the builder and the operands."""

_CONVERSIONS = {
    **dict.fromkeys(("fptrunc", "fpext"), op.FCONVERT),
    **dict.fromkeys(("fptosi", "fptoui"), op.FTOI),
    "sitofp": op.STOF,
    "uitofp": op.UTOF,
}


def cast(b: Builder, opcode: str, width: int, value: Value) -> Value:
    if opcode in _CONVERSIONS:
        return b.convert(_CONVERSIONS[opcode], [value], width)
    return b.resize(value, width, signed=opcode == "sext")


def compare_integers(b: Builder, predicate: str, x: Value, y: Value) -> Value:
    if "g" in predicate:
        return b(op.OPERATIONS[predicate.replace("g", "l")], y, x)
    return b(op.OPERATIONS[predicate], x, y)


def compare_floats(b: Builder, predicate: str, x: Value, y: Value) -> Value:
    # Each unordered predicate is the negation of an ordered one.
    negated = {"ueq": "one", "une": "oeq", "ult": "oge", "ule": "ogt", "ugt": "ole", "uge": "olt"}
    if opposite := (negated | {"uno": "ord"}).get(predicate):
        return b.invert(compare_floats(b, opposite, x, y))
    match predicate:
        case "true" | "false":
            return TRUE if predicate == "true" else FALSE
        case "ord":
            return b(op.AND, b(op.FEQ, x, x), b(op.FEQ, y, y))
        case "one":
            return b(op.OR, b(op.FLT, x, y), b(op.FLT, y, x))
    return compare_integers(b, "f" + predicate[1:], x, y)


def _top_bit(value: Value) -> int:
    return 1 << (value.width - 1)


def _negative(b: Builder, value: Value) -> Value:
    return b(op.SLT, value, 0)


def _stripes(width: int, stripe: int) -> int:
    """Runs of `stripe` ones and `stripe` zeros in turn, ones lowest."""
    return sum(op.mask(stripe) << start for start in range(0, width, 2 * stripe))


def _doublings(start: int, below: int) -> list[int]:
    return [start << step for step in range(below.bit_length()) if start << step < below]


def _count_ones(b: Builder, x: Value) -> Value:
    for stripe in _doublings(1, x.width):
        stripes = _stripes(x.width, stripe)
        x = b(op.ADD, b(op.AND, x, stripes), b(op.AND, b(op.LSHR, x, stripe), stripes))
    return x


def _leading_zeros(b: Builder, x: Value, _zero_is_poison: Value) -> Value:
    for distance in _doublings(1, x.width):
        x = b(op.OR, x, b(op.LSHR, x, distance))
    return _count_ones(b, b.invert(x))


def _trailing_zeros(b: Builder, x: Value, _zero_is_poison: Value) -> Value:
    return _count_ones(b, b(op.AND, b.invert(x), b(op.SUB, x, 1)))


def _reverse(unit: int, b: Builder, x: Value) -> Value:
    width = 1 << (x.width - 1).bit_length()
    wide = b.resize(x, width)
    for stripe in _doublings(unit, width):
        stripes = _stripes(width, stripe)
        up = b(op.SHL, b(op.AND, wide, stripes), stripe)
        wide = b(op.OR, up, b(op.AND, b(op.LSHR, wide, stripe), stripes))
    return b.slice(wide, width - x.width, x.width)


def _funnel(left: bool, b: Builder, high: Value, low: Value, count: Value) -> Value:
    width = high.width
    count = b(op.AND, count, width - 1) if width.bit_count() == 1 else b(op.UREM, count, width)
    rest = b(op.SUB, Constant(width, width), count)
    up, down = (count, rest) if left else (rest, count)
    return b(op.OR, b(op.SHL, high, up), b(op.LSHR, low, down))


def _absolute(b: Builder, x: Value, _minimum_is_poison: Value) -> Value:
    return b.select(_negative(b, x), b(op.SUB, Constant(x.width, 0), x), x)


def _extreme(predicate: str, b: Builder, x: Value, y: Value) -> Value:
    return b.select(compare_integers(b, predicate, x, y), x, y)


def _exact(
    operation: op.Operation, signed: bool, b: Builder, x: Value, y: Value
) -> tuple[Value, Value, Value]:
    """The exact result, the wrapped one, and whether they differ."""
    width = 2 * x.width if operation is op.MUL else x.width + 1
    exact = b(operation, b.resize(x, width, signed), b.resize(y, width, signed))
    wrapped = b.resize(exact, x.width)
    return exact, wrapped, b(op.NE, exact, b.resize(wrapped, width, signed))


def with_overflow(b: Builder, name: str, x: Value, y: Value) -> tuple[Value, Value]:
    """`name` is such as `sadd` or `umul`."""
    return _exact(op.OPERATIONS[name[1:]], name[0] == "s", b, x, y)[1:]


def _saturating(operation: op.Operation, signed: bool, b: Builder, x: Value, y: Value) -> Value:
    exact, wrapped, overflow = _exact(operation, signed, b, x, y)
    bound: Value = Constant(x.width, -1 if operation is op.ADD else 0)
    if signed:
        lowest = _top_bit(x)
        bound = b.select(
            _negative(b, exact), Constant(x.width, lowest), Constant(x.width, lowest - 1)
        )
    return b.select(overflow, bound, wrapped)


def _float(like: Value, number: float) -> Value:
    return Constant(like.width, op.from_float(number, like.width))


def _fraction_bits(x: Value) -> int:
    return int(np.finfo(op.FLOAT_TYPES[x.width]).nmant)


def _magnitude(b: Builder, x: Value) -> Value:
    return b(op.AND, x, _top_bit(x) - 1)


def _copy_sign(b: Builder, x: Value, sign: Value) -> Value:
    return b(op.OR, _magnitude(b, x), b(op.AND, sign, _top_bit(x)))


def _round(mode: str, b: Builder, x: Value) -> Value:
    """Adding a number whose last place is 1, and taking it off, rounds to the nearest even."""
    size, large, one = _magnitude(b, x), _float(x, 2.0 ** _fraction_bits(x)), _float(x, 1)
    whole = b(op.FSUB, b(op.FADD, size, large), large)
    if mode != "even":
        whole = b.select(b(op.ULT, size, whole), b(op.FSUB, whole, one), whole)
    if mode == "away":
        grows = b(op.FLE, _float(x, 0.5), b(op.FSUB, size, whole))
        whole = b.select(grows, b(op.FADD, whole, one), whole)
    elif mode in ("down", "up"):
        outwards = b(op.EQ, _negative(b, x), int(mode == "down"))
        whole = b.select(b(op.AND, outwards, b(op.NE, size, whole)), b(op.FADD, whole, one), whole)
    return b.select(b(op.ULT, size, large), _copy_sign(b, whole, x), x)


def is_class(b: Builder, x: Value, classes: int) -> Value:
    """Each class that `llvm.is.fpclass` numbers is one range of magnitudes, with a sign."""
    normal, infinity = 1 << _fraction_bits(x), op.from_float(np.inf, x.width)
    quiet, size = infinity + normal // 2, _magnitude(b, x)
    tests: list[Value] = [FALSE]

    def within(value: Value, low: int, end: int) -> None:
        tests.append(b(op.ULT, b(op.SUB, value, low), end - low))

    for bit, (low, end) in enumerate([(infinity + 1, quiet), (quiet, _top_bit(x))]):
        if classes >> bit & 1:
            within(size, low, end)
    ranges = [(0, 1), (1, normal), (normal, infinity), (infinity, infinity + 1)]
    for step, (low, end) in enumerate(ranges):
        for bit, sign in ((6 + step, 0), (5 - step, _top_bit(x))):
            if classes >> bit & 1:
                within(x, sign + low, sign + end)
    return b.reduce(op.OR, tests)


INTRINSICS: dict[str, Expansion] = {
    "ctpop": _count_ones,
    "ctlz": _leading_zeros,
    "cttz": _trailing_zeros,
    "bswap": partial(_reverse, 8),
    "bitreverse": partial(_reverse, 1),
    "fshl": partial(_funnel, True),
    "fshr": partial(_funnel, False),
    "abs": _absolute,
    "smin": partial(_extreme, "slt"),
    "smax": partial(_extreme, "sgt"),
    "umin": partial(_extreme, "ult"),
    "umax": partial(_extreme, "ugt"),
    "sadd.sat": partial(_saturating, op.ADD, True),
    "ssub.sat": partial(_saturating, op.SUB, True),
    "uadd.sat": partial(_saturating, op.ADD, False),
    "usub.sat": partial(_saturating, op.SUB, False),
    "fabs": _magnitude,
    "copysign": _copy_sign,
    "sqrt": lambda b, x: b.convert(op.FSQRT, [x], x.width),
    "minnum": lambda b, x, y: b(op.FMIN, x, y),
    "maxnum": lambda b, x, y: b(op.FMAX, x, y),
    "fmuladd": lambda b, x, y, z: b(op.FADD, b(op.FMUL, x, y), z),
    "floor": partial(_round, "down"),
    "ceil": partial(_round, "up"),
    "trunc": partial(_round, "inwards"),
    "round": partial(_round, "away"),
    **dict.fromkeys(("rint", "nearbyint", "roundeven"), partial(_round, "even")),
}
"""Those that work lane by lane, and whose result has their first operand's type."""
