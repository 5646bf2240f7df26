"""Ranges of integers, and what each operator does to them.

A run that divides by zero or shifts by a negative count is an error, so the rules ignore both.
"""

import operator
from collections.abc import Callable, Iterable
from typing import NamedTuple

from hlsgen import limits

INFINITY = 1 << (3 * limits.WIDTH)
"""So large that no operator brings it back among the finite bounds."""
_LARGEST_FINITE = 1 << (limits.WIDTH + 1)

LONGEST_EXACT_SHIFT = 128
"""A variable left shift that may be longer has no bound."""


class Interval(NamedTuple):
    low: int
    high: int

    @property
    def is_signed(self) -> bool:
        return self.low < 0

    @property
    def is_single(self) -> bool:
        return self.low == self.high and self.is_bounded

    @property
    def is_bounded(self) -> bool:
        return self.low > -INFINITY and self.high < INFINITY

    @property
    def signed_width(self) -> int:
        return max(~self.low, self.high, 0).bit_length() + 1

    @property
    def width(self) -> int:
        """In two's complement if it may be negative, otherwise unsigned."""
        return self.signed_width if self.is_signed else max(self.high.bit_length(), 1)

    def within(self, other: "Interval") -> bool:
        return other.low <= self.low and self.high <= other.high

    def rounded(self) -> "Interval":
        """All that its width can hold."""
        return (
            self if self.is_single or not self.is_bounded else of_width(self.width, self.is_signed)
        )


def of_width(width: int, signed: bool) -> Interval:
    low = -(1 << (width - 1)) if signed else 0
    return spanning([low, low + (1 << width) - 1])


def _saturate(bound: int) -> int:
    return bound if abs(bound) <= _LARGEST_FINITE else INFINITY if bound > 0 else -INFINITY


def spanning(numbers: Iterable[int]) -> Interval:
    ordered = sorted(numbers)
    return Interval(_saturate(ordered[0]), _saturate(ordered[-1]))


def hull(*intervals: Interval) -> Interval:
    return Interval(min(x.low for x in intervals), max(x.high for x in intervals))


ZERO = Interval(0, 0)
ONE = Interval(1, 1)
BIT = Interval(0, 1)
INT64 = of_width(64, signed=True)
EVERYTHING = Interval(-INFINITY, INFINITY)


def _corners(function: Callable[[int, int], int], a: Iterable[int], b: Iterable[int]) -> Interval:
    return spanning(function(x, y) for x in a for y in b)


def add(a: Interval, b: Interval) -> Interval:
    return _corners(operator.add, a, b)


def subtract(a: Interval, b: Interval) -> Interval:
    return _corners(operator.sub, a, b)


def multiply(a: Interval, b: Interval) -> Interval:
    return _corners(operator.mul, a, b)


def minimum(a: Interval, b: Interval) -> Interval:
    return _corners(min, a, b)


def maximum(a: Interval, b: Interval) -> Interval:
    return _corners(max, a, b)


def invert(a: Interval) -> Interval:
    return spanning([~a.low, ~a.high])


def absolute(a: Interval) -> Interval:
    return Interval(max(a.low, -a.high, 0), max(-a.low, a.high))


def floor_divide(a: Interval, b: Interval) -> Interval:
    divisors = [x for x in (*b, -1, 1) if x and b.low <= x <= b.high]
    return _corners(operator.floordiv, a, divisors) if divisors else ZERO


def modulo(a: Interval, b: Interval) -> Interval:
    high = max(b.high - 1, 0)
    return spanning([min(b.low + 1, 0), high if a.is_signed else min(high, a.high)])


def counts(b: Interval) -> Interval:
    return Interval(max(b.low, 0), max(b.high, 0))


def shift_left(a: Interval, b: Interval) -> Interval:
    b = counts(b)
    if b.high > LONGEST_EXACT_SHIFT and not b.is_single:
        return Interval(-INFINITY if a.is_signed else 0, INFINITY if a.high > 0 else 0)
    return _corners(lambda x, count: x << min(count, limits.WIDTH + 2), a, b)


def shift_right(a: Interval, b: Interval) -> Interval:
    return _corners(lambda x, count: x >> min(count, limits.WIDTH + 2), a, counts(b))


def bitwise_and(a: Interval, b: Interval) -> Interval:
    masks = [x.high for x in (a, b) if not x.is_signed]
    return Interval(0, min(masks)) if masks else bitwise(a, b)


def bitwise(a: Interval, b: Interval) -> Interval:
    both = hull(a, b)
    return of_width(both.width, both.is_signed)


def _decided(always: bool, never: bool, a: Interval, b: Interval) -> Interval:
    # Two infinite bounds say nothing about each other.
    if not a.is_bounded and not b.is_bounded:
        return BIT
    return ONE if always else ZERO if never else BIT


def less(a: Interval, b: Interval) -> Interval:
    return _decided(a.high < b.low, a.low >= b.high, a, b)


def less_or_equal(a: Interval, b: Interval) -> Interval:
    return _decided(a.high <= b.low, a.low > b.high, a, b)


def equal(a: Interval, b: Interval) -> Interval:
    return _decided(a.is_single and a == b, a.high < b.low or b.high < a.low, a, b)


def unequal(a: Interval, b: Interval) -> Interval:
    return subtract(ONE, equal(a, b))


def select(condition: Interval, a: Interval, b: Interval) -> Interval:
    return a if condition == ONE else b if condition == ZERO else hull(a, b)


def counter(start: Interval, stop: Interval, step: Interval) -> Interval:
    """What the variable of a `range` holds inside its loop."""
    low, high = start
    if step.high > 0:
        high = max(stop.high - 1, start.low)
    if step.low < 0:
        low = min(stop.low + 1, start.high)
    if step.low < 0 < step.high:
        low, high = min(low, start.low), max(high, start.high)
    return spanning([low, high])
