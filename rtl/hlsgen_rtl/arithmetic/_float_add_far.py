"""The far path of the quick adder: a sum that loses one leading bit at most, and is rounded.

A difference is formed one place further left than a sum. So either has its leading one in one of
the same two places, unless it is subnormal.
"""

from amaranth.hdl import Cat, Const, Module, Mux

from hlsgen_rtl.steps import Step

from ._bits import Values, any_of_each, passing, step
from ._float import Format, make_flags, pack


class FarPath:
    """Its steps, in order. They take what `larger_first` gives."""

    def __init__(self, format: Format) -> None:
        self._format = format
        # A guard bit and a round bit below the significand.
        self._width = format.precision + 2
        self._levels = self._width.bit_length()

    def strides(self) -> list[Step]:
        """Each shifts the small significand, and keeps a few bits that say if ones fell out."""
        return [passing(4, self._stride(level)) for level in reversed(range(self._levels))]

    def _stride(self, level: int) -> Step:
        @step(("select", self._width))
        def shift(m: Module, values: Values) -> Values:
            distance, small, *earlier = values
            if not earlier:
                distance = Cat(distance[: self._levels], any_of_each(distance[self._levels :], 4))
                small = Cat(Const(0, 2), small)
            stride, taken = 1 << level, distance[level]
            lost = Mux(taken, any_of_each(small[:stride], 3), 0)
            lost = Cat(lost, *(any_of_each(bits, 4) for bits in earlier))
            return [distance, Mux(taken, small[stride:], small), lost]

        return shift

    def negate(self) -> Step:
        @step(("select", self._width))
        def negate(m: Module, values: Values) -> Values:
            sign, opposed, exponent, large, distance, small, lost = values
            # Beyond the shifter's reach, what was lost cannot change the rounded result.
            small = Mux(distance[self._levels :].any(), 0, small)
            return [
                sign,
                opposed,
                exponent,
                Mux(opposed, Cat(Const(0, 1), large), large),
                Mux(opposed, ~small, small[1:]),
                # A carry completes the negation, unless the ones that were lost borrow it.
                opposed & ~lost.any(),
                lost.any() | ~opposed & small[0],
                any_of_each(large[:-1], 4),
            ]

        return negate

    def add(self) -> Step:
        @step(("add", self._width + 1))
        def add(m: Module, values: Values) -> Values:
            sign, opposed, exponent, large, addend, carry, sticky, payload = values
            total = (Cat(Const(1, 2), large) + Cat(carry, addend))[1 : self._width + 1]
            # If either operand is NaN, the larger is. Only infinity cancels infinity.
            invalid = payload.any() | opposed & ~addend[-1]
            return [sign, opposed, exponent, total, sticky, invalid, exponent[1:].all()]

        return add

    def normalise(self) -> Step:
        @step(("select", self._width))
        def normalise(m: Module, values: Values) -> Values:
            sign, opposed, exponent, total, sticky, invalid, is_huge = values
            is_high = total[-1]
            rises, falls = is_high & ~opposed, ~is_high & (opposed | ~total[-2])
            nan = is_huge & exponent[0] & invalid
            return [
                make_flags(sign, special=is_huge & (exponent[0] | rises), nan=nan),
                Cat(Mux(is_high, total[1:-1], total[:-2]), exponent),
                sticky | is_high & total[0],
                Cat(rises | falls, falls),
            ]

        return normalise

    def decide(self) -> Step:
        @step(("logic", 3))
        def decide(m: Module, values: Values) -> Values:
            flags, number, sticky, change = values
            return [flags, number[1:], number[0] & (sticky | number[1]), change]

        return decide

    def round(self) -> Step:
        format = self._format

        @step(("add", format.width - 1))
        def round_(m: Module, values: Values) -> Values:
            flags, truncated, up, change = values
            # A carry out of the fraction raises the exponent, as far as infinity.
            increment = Cat(up, Const(0, format.precision - 2), change).as_signed()
            return [flags, (truncated + increment)[: format.width - 1]]

        return round_

    def finish(self) -> Step:
        """Gives the float."""

        @step(("select", self._format.width))
        def finish(m: Module, values: Values) -> Values:
            flags, magnitude = values
            return [pack(flags, magnitude, self._format, overflows=Const(0))]

        return finish
