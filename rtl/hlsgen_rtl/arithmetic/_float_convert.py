"""Conversions between floats, and between floats and integers."""

from amaranth.hdl import Cat, Const, Module, Mux
from amaranth.utils import ceil_log2

from hlsgen_rtl.steps import Step

from ._bits import (
    Values,
    highest_one,
    leading_zeros,
    negate_if,
    negation_path,
    search_path,
    shift_right_sticky,
    step,
    sticky_shift_path,
    wire,
)
from ._float import Format, Unpacked, make_flags, pack, rounding
from ._normalise import Normaliser


def float_convert(source_width: int, width: int) -> list[Step]:
    """From binary32 to binary64, or back."""
    source, target = Format.of(source_width), Format.of(width)
    if source == target:
        raise ValueError(f"A conversion needs two formats, but both have {width} bits")
    return _widen(source, target) if width > source_width else _narrow(source, target)


def _widen(source: Format, target: Format) -> list[Step]:
    @step(("logic", 4), *search_path(source.precision))
    def unpack(m: Module, operands: Values) -> Values:
        x = Unpacked(m, source, operands[0])
        flags = make_flags(x.sign, special=x.special, nan=x.nan)
        return [flags, x.exponent, x.significand, leading_zeros(m, x.significand)]

    @step(("shift", source.precision), ("logic", 3))
    def normalise(m: Module, values: Values) -> Values:
        flags, exponent, significand, zeros = values
        padding = Const(0, target.precision - source.precision)
        fraction = (significand << zeros)[: source.precision - 1]
        exponent = (exponent - zeros + (target.bias - source.bias))[: target.exponent_width]
        magnitude = Cat(padding, fraction, Mux(significand.any(), exponent, 0))
        return [pack(flags, magnitude, target, overflows=Const(0))]

    return [unpack, normalise]


def _narrow(source: Format, target: Format) -> list[Step]:
    normaliser = Normaliser(target, target.precision + 1, left=0, right=source.bias)

    @step(("logic", source.precision))
    def unpack(m: Module, operands: Values) -> Values:
        x = Unpacked(m, source, operands[0])
        flags = make_flags(x.sign, special=x.special, nan=x.nan)
        room = x.exponent_field + (target.bias - source.bias + normaliser.offset)
        lost = source.precision - target.precision - 1
        # A subnormal operand vanishes, whatever its hidden bit is taken to be.
        number = Cat(x.fraction[lost:], Const(1, 1))
        return [flags, room[: source.exponent_width + 1], number, x.fraction[:lost].any()]

    return [unpack, *normaliser.steps(8)]


def float_to_integer(source_width: int, width: int) -> list[Step]:
    """Truncates towards zero, then wraps to `width` bits. NaN and infinity give 0."""
    source = Format.of(source_width)
    # The significand starts with its lowest bit at the result's highest, and moves right.
    span = source.precision + width - 1
    distance_width = ceil_log2(span)

    @step(("add", source.exponent_width + 2), ("logic", source.exponent_width))
    def unpack(m: Module, operands: Values) -> Values:
        x = Unpacked(m, source, operands[0])
        distance = wire(m, source.bias + span - 1 - x.exponent_field, "distance")
        vanishes = distance[distance_width:].any() | x.special
        return [x.sign, vanishes, x.fraction, distance[:distance_width]]

    @step(("shift", span))
    def shift(m: Module, values: Values) -> Values:
        sign, vanishes, fraction, distance = values
        number = wire(m, Cat(Const(0, width - 1), fraction, Const(1, 1)), "number")
        # Long strides should come first only if that narrows the levels after them.
        if width < source.precision:
            shifted = shift_right_sticky(m, number, distance, width)[1:]
        else:
            shifted = (number >> distance)[:width]
        return [sign, Mux(vanishes, 0, shifted)]

    @step(*negation_path(width))
    def apply_sign(m: Module, values: Values) -> Values:
        sign, magnitude = values
        return [negate_if(sign, magnitude)]

    return [unpack, shift, apply_sign]


def integer_to_float(source_width: int, width: int, *, signed: bool) -> list[Step]:
    """Rounds once, to nearest and ties to even. An integer that is too large gives infinity."""
    target = Format.of(width)

    @step(*negation_path(source_width))
    def take_magnitude(m: Module, operands: Values) -> Values:
        (number,) = operands
        return [negate_if(number[-1], number), number[-1]]

    @step(*search_path(source_width))
    def find_top(m: Module, values: Values) -> Values:
        return [highest_one(values[0]), *values]

    @step(*sticky_shift_path(source_width))
    def normalise(m: Module, values: Values) -> Values:
        top, magnitude, *sign = values
        flags = make_flags(sign[0] if signed else Const(0), special=Const(0), nan=Const(0))
        padded = wire(m, Cat(Const(0, target.precision), magnitude), "padded")
        return [flags, top + target.bias, shift_right_sticky(m, padded, top, target.precision + 1)]

    return [*([take_magnitude] if signed else []), find_top, normalise, rounding(target)]
