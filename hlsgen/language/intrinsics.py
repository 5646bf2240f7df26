"""The operators and functions whose meaning in a kernel is not quite Python's own."""

import math
import operator
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np

from hlsgen.errors import Refused
from hlsgen.language.arrays import checked_index
from hlsgen.language.faults import DivisionFault, ValueFault
from hlsgen.language.types import size

T = TypeVar("T")

_LONGEST_SHIFT = 1 << 24
"""Python would do longer ones, until memory ran out."""


def unroll(iterable: Iterable[T], /, factor: int | None = None) -> Iterable[T]:
    """`for i in unroll(range(n), 4)` copies the loop's body; fully, if there is no factor."""
    if factor is not None:
        size(factor, "an unrolling factor")
    return iterable


def divide(dividend: Any, divisor: Any) -> Any:
    if isinstance(dividend, np.floating) or isinstance(divisor, np.floating):
        return dividend / divisor
    if isinstance(dividend, int) and isinstance(divisor, int) and not divisor:
        raise DivisionFault("integer division by zero")
    return float(np.float64(dividend) / np.float64(divisor))


def power(base: Any, exponent: Any) -> Any:
    # The C library's `pow` need not round a square correctly.
    return base * base if type(exponent) is int and exponent == 2 else base**exponent


def shift_left(number: Any, count: Any) -> Any:
    if count > _LONGEST_SHIFT and number:
        raise ValueFault(f"a shift by {count:,} bits is too long", remedy="mask the count")
    return number << count


def invert(number: Any) -> Any:
    # Python is withdrawing `~` from `bool`.
    return ~int(number) if isinstance(number, bool | np.bool_) else ~number


def square_root(number: Any) -> Any:
    return np.sqrt(number) if isinstance(number, np.floating) else float(np.sqrt(float(number)))


def _extreme(beats: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    def choose(*numbers: Any) -> Any:
        best, *others = numbers if len(numbers) > 1 else numbers[0]
        for other in others:
            if type(other) is not type(best):
                common = type(best + other)
                best, other = common(best), common(other)
            if beats(other, best):
                best = other
        return best

    return choose


REPLACEMENTS: dict[int, object] = {
    id(min): _extreme(operator.lt),
    id(max): _extreme(operator.gt),
    id(math.sqrt): square_root,
}
"""By the identity of what they replace, as a constant need not be hashable."""


class Display(tuple[Any, ...]):
    """A tuple, list or `bytes` that is written out in a kernel."""

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, tuple):
            row = self[index[0]]
            return row[index[1:]] if index[1:] else row
        return super().__getitem__(checked_index(index, len(self), "a table"))

    def __add__(self, other: Any) -> "Display":
        return Display(super().__add__(other))

    def __setitem__(self, index: Any, value: Any) -> None:
        raise Refused(
            "a list in a kernel is a constant table, so it cannot be stored to",
            remedy="make a local array with `zeros`",
        )
