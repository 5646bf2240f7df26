"""Float multiplication."""

from amaranth.hdl import Module

from hlsgen_rtl.steps import Step

from ._bits import Values, passing, step
from ._float import Format, Unpacked, make_flags, normalising
from ._multiply import multiply


def float_multiply(width: int, *, dsp_width: int) -> list[Step]:
    """`a * b`.

    Subnormal operands are multiplied as they are, so one shifter serves them and subnormal
    results. One such operand leaves the product's highest one in its upper half or just below;
    with two, the result is zero.
    """
    format = Format.of(width)
    precision, floor_width = format.precision, format.exponent_width + 2

    @step(("logic", format.exponent_width), ("add", floor_width), ("add", floor_width))
    def unpack(m: Module, operands: Values) -> Values:
        a, b = (Unpacked(m, format, operand) for operand in operands)
        nan = a.nan | b.nan | a.special & b.zero | b.special & a.zero
        flags = make_flags(a.sign ^ b.sign, special=a.special | b.special, nan=nan)
        floor = format.bias + precision - (a.exponent + b.exponent)
        return [flags, floor[:floor_width], a.significand, b.significand]

    product = multiply(precision, precision, 2 * precision, signed=False, dsp_width=dsp_width)
    return [unpack, *(passing(2, part) for part in product), *normalising(format, precision)]
