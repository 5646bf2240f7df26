"""Intervals of integers that stand for bit vectors modulo 2**width, and operations on them."""

from collections.abc import Sequence
from typing import NamedTuple

from hlsgen.ir import operations as op


class Interval(NamedTuple):
    """The bits are those of some integer from `low` to `high`, both included."""

    low: int
    high: int

    @property
    def span(self) -> int:
        return self.high - self.low

    def shifted(self, amount: int) -> "Interval":
        return Interval(self.low + amount, self.high + amount)

    def wraps(self, width: int, signed: bool) -> int | None:
        """The multiple of 2**width by which it exceeds the values of that type, if only one."""
        bias = 1 << width >> 1 if signed else 0
        turns = self.low + bias >> width
        return turns << width if turns == self.high + bias >> width else None

    def view(self, width: int, signed: bool) -> "Interval":
        """The values that the bits have when read as that type."""
        excess = self.wraps(width, signed)
        return whole(width, signed) if excess is None else self.shifted(-excess)

    def bits(self, width: int, signed: bool) -> int:
        """The fewest low bits that extend to the value."""
        low, high = self.view(width, signed)
        return max(max(high, ~low if low < 0 else 0, 0).bit_length() + signed, 1)


def whole(width: int, signed: bool = False) -> Interval:
    return Interval(0, op.mask(width)).shifted(-(1 << width >> 1) if signed else 0)


def _tightest(intervals: Sequence[Interval], width: int) -> Interval:
    best = min(intervals, key=lambda interval: interval.span)
    return best.shifted(-(best.low >> width << width)) if best.span < 1 << width else whole(width)


def _around(numbers: Sequence[int]) -> Interval:
    return Interval(min(numbers), max(numbers))


def hull(one: Interval, other: Interval, width: int) -> Interval:
    views = [_around([*one.view(width, s), *other.view(width, s)]) for s in (False, True)]
    return _tightest(views, width)


def transfer(
    operation: op.Operation, operands: Sequence[Interval], widths: Sequence[int], width: int
) -> Interval:
    """An interval that holds the result for all operands within theirs."""
    if operation.floating or not width:
        return whole(width)
    if all(not operand.span for operand in operands):
        bits = [operand.low & op.mask(w) for operand, w in zip(operands, widths, strict=True)]
        return _around([operation.evaluate(bits, widths[0], width)])
    if operation is op.SELECT:
        return hull(operands[1], operands[2], width)
    unsigned, signed = (
        [operand.view(w, view) for operand, w in zip(operands, widths, strict=True)]
        for view in (False, True)
    )
    if operation.compares:
        return _compare(operation, unsigned, signed)
    return _tightest([*_bounds(operation, operands, unsigned, signed, width), whole(width)], width)


def _compare(operation: op.Operation, unsigned: list[Interval], signed: list[Interval]) -> Interval:
    if operation in (op.EQ, op.NE):
        apart = any(x.high < y.low or y.high < x.low for x, y in (unsigned, signed))
        return _around([int(operation is op.NE)]) if apart else whole(1)
    x, y = signed if operation in (op.SLT, op.SLE) else unsigned
    strict = operation in (op.ULT, op.SLT)
    return Interval(int(x.high + strict <= y.low), int(x.low + strict <= y.high))


def _bounds(
    operation: op.Operation,
    given: Sequence[Interval],
    unsigned: list[Interval],
    signed: list[Interval],
    width: int,
) -> list[Interval]:
    """Any number of intervals, each of which holds the result."""
    x, y = unsigned[0], unsigned[-1]
    counts = [min(count, width) for count in y]
    match operation:
        case op.ADD:
            return [Interval(given[0].low + given[1].low, given[0].high + given[1].high)]
        case op.SUB:
            return [Interval(given[0].low - given[1].high, given[0].high - given[1].low)]
        case op.MUL:
            views = [(a, b) for a in (x, signed[0]) for b in (y, signed[1])]
            return [_around([p * q for p in a for q in b]) for a, b in views]
        case op.AND:
            return [Interval(0, min(x.high, y.high))]
        case op.OR | op.XOR:
            return [whole(max(view.bits(width, s) for view in (x, y)), s) for s in (False, True)]
        case op.SHL:
            return [_around([p << q for p in view for q in counts]) for view in (x, signed[0])]
        case op.LSHR | op.ASHR:
            view = x if operation is op.LSHR else signed[0]
            return [_around([p >> q for p in view for q in counts])]
        case op.UDIV if y.low:
            return [Interval(x.low // y.high, x.high // y.low)]
        case op.UREM:
            return [Interval(0, min(x.high, y.high - 1) if y.low else x.high)]
        case op.SDIV if signed[1].low > 0:
            quotients = [abs(p) // q * (-1 if p < 0 else 1) for p in signed[0] for q in signed[1]]
            return [_around(quotients)]
        case op.SREM if signed[1].low > 0:
            most = signed[1].high - 1
            return [Interval(max(min(signed[0].low, 0), -most), min(max(signed[0].high, 0), most))]
        case op.ZEXT:
            return [x]
        case op.SEXT:
            return [signed[0]]
        case op.TRUNC:
            return [given[0]]
    return []
