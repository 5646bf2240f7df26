"""How an addition begins: it finds the operand of greater magnitude, and by how many places."""

from amaranth.hdl import Cat, Const, Module, Mux, Value

from hlsgen_rtl.steps import Path

from ._bits import Values, wire
from ._float import Format, Unpacked


def compare_magnitudes(m: Module, a: Unpacked, b: Unpacked, b_sign: Value) -> Value:
    """Whether `b` is the larger, below the difference of the exponents less that bit."""
    # One chain compares the magnitudes and, with that borrow, subtracts the exponents.
    # Of equal magnitudes the positive one counts as larger, so that x - x is +0.
    left = Cat(b_sign, a.magnitude, Const(0, 1), a.exponent)
    right = Cat(a.sign, b.magnitude, Const(0, 1), b.exponent)
    return wire(m, (left - right)[len(a.magnitude) + 1 : -1], "difference")


def comparison_path(format: Format) -> Path:
    return (("add", format.width + format.exponent_width),)


def larger_first(a: Unpacked, b: Unpacked, b_sign: Value, difference: Value) -> Values:
    """(sign, whether the signs are opposed, exponent, large significand, distance, small one)."""
    swap = difference[0]
    return [
        Mux(swap, b_sign, a.sign),
        a.sign ^ b_sign,
        Mux(swap, b.exponent, a.exponent),
        Cat(Mux(swap, b.fraction, a.fraction), a.hidden | b.hidden),
        difference[1:] ^ swap.replicate(len(a.exponent)),
        Cat(Mux(swap, a.fraction, b.fraction), a.hidden & b.hidden),
    ]


def swap_path(format: Format) -> Path:
    return (("select", 2 * format.precision), ("logic", 2))
