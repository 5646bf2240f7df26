"""Float addition and subtraction."""

from amaranth.hdl import Cat, Const, Module, Mux

from hlsgen_rtl.steps import Step

from ._bits import (
    Values,
    leading_zeros,
    search_path,
    shift_right_sticky,
    step,
    sticky_shift_path,
    wire,
)
from ._float import Format, Unpacked, make_flags, rounding


def float_add(width: int, *, subtract: bool = False) -> list[Step]:
    """`a + b`, or `a - b`."""
    format = Format.of(width)
    precision = format.precision
    # A carry above the significand; guard, round and sticky bits below it.
    total_width = precision + 4
    distance_width = total_width.bit_length()

    @step(("compare", width), ("select", 2 * width), ("logic", 2))
    def order(m: Module, operands: Values) -> Values:
        a, b = (Unpacked(m, format, operand) for operand in operands)
        b_sign = ~b.sign if subtract else b.sign
        opposed = a.sign ^ b_sign
        # Of equal magnitudes the positive one counts as larger, so that x - x is +0.
        swap = wire(m, Cat(~a.sign, a.magnitude) < Cat(~b_sign, b.magnitude), "swap")
        distance = Mux(swap, b.exponent - a.exponent, a.exponent - b.exponent)
        flags = make_flags(
            Mux(swap, b_sign, a.sign),
            special=a.special | b.special,
            nan=a.special & b.special & opposed,
        )
        return [
            flags,
            Mux(swap, b.exponent, a.exponent),
            Mux(swap, b.significand, a.significand),
            Mux(swap, a.significand, b.significand),
            distance[: format.exponent_width],
            opposed,
        ]

    @step(*sticky_shift_path(total_width))
    def align(m: Module, values: Values) -> Values:
        flags, exponent, large, small, distance, opposed = values
        # If either operand is NaN, the larger is.
        sign, special = flags[0], flags[1]
        flags = make_flags(sign, special=special, nan=flags[2] | special & large[:-1].any())
        padded = Cat(Const(0, 2), small)
        aligned = shift_right_sticky(m, padded, distance[:distance_width], precision + 2)
        # From so far below, an operand cannot change the rounded result.
        aligned = Mux(distance[distance_width:].any(), 0, aligned)
        return [flags, exponent, large, aligned ^ opposed.replicate(precision + 3), opposed]

    @step(("add", total_width + 1))
    def add(m: Module, values: Values) -> Values:
        flags, exponent, large, addend, opposed = values
        # The extra low bit is the carry that completes a negation.
        total = Cat(Const(1, 1), Const(0, 3), large) + Cat(opposed, addend, opposed)
        return [flags, exponent, total[1 : total_width + 1]]

    @step(("logic", format.exponent_width), ("logic", 2), *search_path(total_width))
    def count(m: Module, values: Values) -> Values:
        _, exponent, total = values
        # A false one stops the count where the exponent would fall below 1.
        stop = Const(1 << total_width - 1) >> exponent
        return [*values, leading_zeros(m, total | stop)]

    @step(("shift", total_width))
    def normalise(m: Module, values: Values) -> Values:
        flags, exponent, total, zeros = values
        exponent = (exponent - zeros + 1)[: format.exponent_width]
        return [flags, exponent, (total << zeros)[:total_width]]

    return [order, align, add, count, normalise, rounding(format)]
