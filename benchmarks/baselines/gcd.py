"""The greatest common divisor."""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal

from benchmarks.baselines.parts import (
    RESULT,
    Kernel,
    track_call,
)
from hlsgen_rtl.ports import Circuit, KernelPorts, ScalarPort


def gcd() -> Circuit:
    """Subtracts the smaller of unsigned `a` and `b` from the larger `while a != b`: steps + 2."""

    def describe(m: Module, k: Any) -> None:
        track_call(m, k)
        a, b = Signal(32, reset_less=True), Signal(32, reset_less=True)
        # Idleness goes in above the operands, so that each borrow is an enable as it stands.
        a_less_b, b_less_a = Signal(34), Signal(34)
        m.d.comb += [a_less_b.eq(a - Cat(b, k.start_ready)), b_less_a.eq(b - Cat(a, k.start_ready))]
        with m.If(b_less_a[-1]):
            m.d.sync += a.eq(Mux(k.start_ready, k.a, a_less_b))
        with m.If(a_less_b[-1]):
            m.d.sync += b.eq(Mux(k.start_ready, k.b, b_less_a))
        m.d.comb += [k.result.eq(a), k.done_valid.eq(~a_less_b[-1] & ~b_less_a[-1])]

    ports = KernelPorts((ScalarPort("a", 32), ScalarPort("b", 32)), (RESULT,))
    return Circuit("gcd", ports, Kernel(ports, describe))
