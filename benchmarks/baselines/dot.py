"""The dot product."""

from typing import Any

from amaranth.hdl import Cat, Module, Signal

from benchmarks.baselines.parts import (
    RESULT,
    Kernel,
    N,
    array,
    count_down,
    product,
    track_call,
)
from hlsgen_rtl.ports import Circuit, KernelPorts


def dot() -> Circuit:
    """`sum(a[i] * b[i] for i in range(n))`, in n + 5 cycles."""

    def describe(m: Module, k: Any) -> None:
        track_call(m, k)
        reading, index = count_down(m, k)
        m.d.comb += [k.a_rd_en.eq(reading), k.a_rd_addr.eq(index)]
        m.d.comb += [k.b_rd_en.eq(reading), k.b_rd_addr.eq(index)]

        in_flight = Signal(4)
        total = Signal(32, reset_less=True)
        term = product(m, k.a_rd_data, k.b_rd_data)
        m.d.sync += in_flight.eq(Cat(reading, in_flight))
        with m.If(k.start_ready):
            m.d.sync += total.eq(0)
        with m.Elif(in_flight[-1]):
            m.d.sync += total.eq(total + term)
        m.d.comb += k.result.eq(total)
        m.d.comb += k.done_valid.eq(~k.start_ready & ~in_flight.any())

    ports = KernelPorts((N,), (RESULT,), (array("a"), array("b")))
    return Circuit("dot", ports, Kernel(ports, describe))
