"""The pure operations, each declared once: its typing, traits and meaning.

A value is a vector of bits, held as a non-negative integer. Whether it is signed, or a float,
is the operation's business. Every operation is total, so any may be speculated.
"""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

FLOAT_TYPES: dict[int, Any] = {32: np.float32, 64: np.float64}


def mask(width: int) -> int:
    return (1 << width) - 1


def to_signed(bits: int, width: int) -> int:
    return bits - (1 << width) if width and bits >> (width - 1) else bits


def to_float(bits: int, width: int) -> Any:
    return np.frombuffer(bits.to_bytes(width // 8, "little"), FLOAT_TYPES[width])[0]


def from_float(number: Any, width: int) -> int:
    """The bits of `number`, rounded to a float of `width` bits."""
    with np.errstate(all="ignore"):
        return int.from_bytes(FLOAT_TYPES[width](number).tobytes(), "little")


Typing = Callable[[Sequence[int], int], bool]
"""Whether operands of these widths may give a result of that width."""
Meaning = Callable[[Sequence[int], int, int], int]
"""The result, from the operands, the first operand's width and the result's width."""

OPERATIONS: dict[str, "Operation"] = {}


@dataclass(frozen=True, eq=False)
class Operation:
    name: str
    accepts: Typing = field(repr=False)
    meaning: Meaning = field(repr=False)
    commutative: bool = False
    associative: bool = False
    modular: bool = False
    """The low bits of the result depend only on the low bits of the operands."""
    floating: bool = False

    def __post_init__(self) -> None:
        OPERATIONS[self.name] = self

    def evaluate(self, operands: Sequence[int], operand_width: int, width: int) -> int:
        return self.meaning(operands, operand_width, width) & mask(width)

    @property
    def compares(self) -> bool:
        return self.accepts in (_comparison, _float_comparison)


def _unary(widths: Sequence[int], result: int) -> bool:
    return list(widths) == [result]


def _binary(widths: Sequence[int], result: int) -> bool:
    return list(widths) == [result, result]


def _shift(widths: Sequence[int], result: int) -> bool:
    return len(widths) == 2 and widths[0] == result


def _comparison(widths: Sequence[int], result: int) -> bool:
    return len(widths) == 2 and widths[0] == widths[1] and result == 1


def _extension(widths: Sequence[int], result: int) -> bool:
    return len(widths) == 1 and widths[0] < result


def _float_comparison(widths: Sequence[int], result: int) -> bool:
    return _comparison(widths, result) and widths[0] in FLOAT_TYPES


def _float_binary(widths: Sequence[int], result: int) -> bool:
    return _binary(widths, result) and result in FLOAT_TYPES


def _into_float(widths: Sequence[int], result: int) -> bool:
    return len(widths) == 1 and result in FLOAT_TYPES


def _unsigned(function: Callable[..., Any]) -> Meaning:
    return lambda operands, _width, _result: int(function(*operands))


def _signed(function: Callable[..., Any]) -> Meaning:
    return lambda operands, width, _result: int(function(*(to_signed(x, width) for x in operands)))


def _ring(name: str, function: Callable[[int, int], int]) -> Operation:
    return Operation(
        name, _binary, _unsigned(function), commutative=True, associative=True, modular=True
    )


def _quotient(dividend: int, divisor: int) -> int:
    """Rounds towards zero. A zero divisor gives what a restoring divider gives."""
    magnitude = abs(dividend) // abs(divisor) if divisor else -1
    return -magnitude if (dividend < 0) != (divisor < 0) else magnitude


def _remainder(dividend: int, divisor: int) -> int:
    return dividend - _quotient(dividend, divisor) * divisor


COPY = Operation("copy", _unary, _unsigned(int), modular=True)
ADD = _ring("add", operator.add)
MUL = _ring("mul", operator.mul)
AND = _ring("and", operator.and_)
OR = _ring("or", operator.or_)
XOR = _ring("xor", operator.xor)
SUB = Operation("sub", _binary, _unsigned(operator.sub), modular=True)
UDIV = Operation("udiv", _binary, _unsigned(_quotient))
SDIV = Operation("sdiv", _binary, _signed(_quotient))
UREM = Operation("urem", _binary, _unsigned(_remainder))
SREM = Operation("srem", _binary, _signed(_remainder))

# A shift count is unsigned and has any width. A count past the width shifts every bit out.
SHL = Operation("shl", _shift, lambda x, width, _: x[0] << min(x[1], width))
LSHR = Operation("lshr", _shift, lambda x, width, _: x[0] >> min(x[1], width))
ASHR = Operation("ashr", _shift, lambda x, width, _: to_signed(x[0], width) >> min(x[1], width))

EQ = Operation("eq", _comparison, _unsigned(operator.eq), commutative=True)
NE = Operation("ne", _comparison, _unsigned(operator.ne), commutative=True)
ULT = Operation("ult", _comparison, _unsigned(operator.lt))
ULE = Operation("ule", _comparison, _unsigned(operator.le))
SLT = Operation("slt", _comparison, _signed(operator.lt))
SLE = Operation("sle", _comparison, _signed(operator.le))

SELECT = Operation(
    "select",
    lambda widths, result: list(widths) == [1, result, result],
    _unsigned(lambda condition, if_true, if_false: if_true if condition else if_false),
)
ZEXT = Operation("zext", _extension, _unsigned(int))
SEXT = Operation("sext", _extension, _signed(int))
TRUNC = Operation(
    "trunc", lambda widths, result: len(widths) == 1 and widths[0] > result, _unsigned(int)
)

# A state token has no bits. This one arrives when all its operands have.
JOIN = Operation("join", lambda widths, result: not any(widths) and not result, lambda *_: 0)


def _float(name: str, typing: Typing, function: Callable[..., Any]) -> Operation:
    def meaning(operands: Sequence[int], width: int, result: int) -> int:
        with np.errstate(all="ignore"):
            number = function(*(to_float(bits, width) for bits in operands))
        return int(number) if isinstance(number, int | np.bool_) else from_float(number, result)

    return Operation(name, typing, meaning, floating=True)


def _integer_to_float(number: int, width: int) -> int:
    """Rounds once: a detour through binary64 would round twice."""
    excess = max(abs(number).bit_length() - np.finfo(FLOAT_TYPES[width]).nmant - 1, 0)
    kept, dropped = divmod(abs(number), 1 << excess)
    kept += (2 * dropped, kept & 1) > (1 << excess, 0)
    magnitude = math.inf if (kept << excess).bit_length() > 1024 else float(kept << excess)
    return from_float(-magnitude if number < 0 else magnitude, width)


FADD = _float("fadd", _float_binary, operator.add)
FSUB = _float("fsub", _float_binary, operator.sub)
FMUL = _float("fmul", _float_binary, operator.mul)
FDIV = _float("fdiv", _float_binary, operator.truediv)
FSQRT = _float("fsqrt", lambda w, result: _unary(w, result) and result in FLOAT_TYPES, np.sqrt)
# As C's fmin and fmax: a NaN loses to a number. Of two equal operands, the first wins.
FMIN = _float("fmin", _float_binary, lambda x, y: y if y < x or x != x else x)
FMAX = _float("fmax", _float_binary, lambda x, y: y if y > x or x != x else x)
# These three are false when an operand is NaN.
FEQ = _float("feq", _float_comparison, operator.eq)
FLT = _float("flt", _float_comparison, operator.lt)
FLE = _float("fle", _float_comparison, operator.le)
FCONVERT = _float("fconvert", lambda w, result: sorted([*w, result]) == [32, 64], lambda x: x)
# Truncates, then wraps. NaN and infinity give 0.
FTOI = _float(
    "ftoi",
    lambda widths, _: len(widths) == 1 and widths[0] in FLOAT_TYPES,
    lambda x: int(x) if np.isfinite(x) else 0,
)
UTOF = Operation(
    "utof", _into_float, lambda x, _, result: _integer_to_float(x[0], result), floating=True
)
STOF = Operation(
    "stof",
    _into_float,
    lambda x, width, result: _integer_to_float(to_signed(x[0], width), result),
    floating=True,
)

DIVISIONS = (UDIV, SDIV, UREM, SREM)
SHIFTS = (SHL, LSHR, ASHR)
RESIZES = (ZEXT, SEXT, TRUNC)
