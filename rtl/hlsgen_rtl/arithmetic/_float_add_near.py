"""The near path of the quick adder: a difference that loses leading bits, and so is exact."""

from amaranth.hdl import Cat, Const, Module, Mux, Value

from hlsgen_rtl.steps import Path, Step

from ._bits import Values, any_of_each, step, wire
from ._float import Format

_GROUP_LEVELS = 2
"""The zeros are first counted in groups of four bits, which is what a LUT takes."""


class NearPath:
    """Its steps, in order. The first takes what `larger_first` gives.

    Each gives `VALUES` values: bits that rule this path out, the exponent, the number, and what
    the next step needs beside them.
    """

    VALUES = 4

    def __init__(self, format: Format) -> None:
        self._format = format
        self._width = format.precision + 1
        self._levels = format.precision.bit_length()

    def align(self) -> Step:
        @step(("select", self._width))
        def align(m: Module, values: Values) -> Values:
            _, opposed, exponent, large, distance, small = values
            unfit = any_of_each(Cat(~opposed, distance[1:]), 4)
            return [unfit, exponent, large, Mux(distance[0], small, Cat(Const(0, 1), small))]

        return align

    def subtract(self) -> Step:
        @step(("add", self._width))
        def subtract(m: Module, values: Values) -> Values:
            unfit, exponent, large, small = values
            difference = (Cat(Const(0, 1), large) - small)[: self._width]
            # A one in the place that has the least exponent ends the count of zeros there.
            stop = Cat(exponent == self._width - place for place in range(self._width))
            return [Cat(unfit.any(), exponent.all()), exponent, difference, stop]

        return subtract

    def count_in_groups(self) -> Step:
        """A count has a top bit that says whether it found a one."""

        @step(("logic", 2), ("logic", 4))
        def count(m: Module, values: Values) -> Values:
            unfit, exponent, difference, stop = values
            # A difference that keeps its top bit may need rounding, so it is the far path's.
            unfit = Cat(unfit, difference[-1]).any()
            padding = Const(0, (1 << self._levels) - self._width)
            scanned = wire(m, Cat(padding, difference[:-1] | stop), "scanned")
            return [unfit, exponent, difference[:-1], _merged(m, scanned, 0, _GROUP_LEVELS)]

        return count

    def count_in_halves(self) -> Step:
        merge: Path = (("logic", 3),)

        @step(*merge * (self._levels - 1 - _GROUP_LEVELS))
        def count(m: Module, values: Values) -> Values:
            *others, counts = values
            return [*others, _merged(m, counts, _GROUP_LEVELS, self._levels - 1)]

        return count

    def strides(self) -> list[Step]:
        """The first also ends the count."""
        return [self._stride(level) for level in reversed(range(self._levels))]

    def _stride(self, level: int) -> Step:
        @step(("select", self._width))
        def shift(m: Module, values: Values) -> Values:
            unfit, exponent, number, count = values
            if level == self._levels - 1:
                count, number = _merged(m, count, level, self._levels)[:-1], Cat(number, 0)
            moved = Cat(Const(0, 1 << level), number)[: self._width]
            return [unfit, exponent, Mux(count[level], moved, number), count]

        return shift

    def lower_exponent(self, beside: Step) -> Step:
        """Adds that short subtraction to a step that is slower."""

        def apply(m: Module, values: Values) -> Values:
            unfit, exponent, number, count = beside.apply(m, values)
            return [unfit, (exponent - values[-1])[: len(exponent)], number, count]

        return Step(beside.path, apply)

    def magnitude(self, exponent: Value, number: Value) -> Value:
        """From what the last step gives."""
        return Cat(number[1:-1], Mux(number[-1], exponent, 0))


def _merged(m: Module, counts: Value, start: int, stop: int) -> Value:
    """From counts of the leading zeros in each `2 ** start` bits to those in each `2 ** stop`."""
    for level in range(start, stop):
        each = [counts[at : at + level + 1] for at in range(0, len(counts), level + 1)]
        pairs = (
            Cat(Mux(high[-1], high, low)[:-1], ~high[-1], high[-1] | low[-1])
            for low, high in zip(each[::2], each[1::2], strict=True)
        )
        counts = wire(m, Cat(pairs), "counts")
    return counts
