"""The product of a dense matrix and a vector."""

from typing import Any

from amaranth.hdl import Module, Mux, Signal

from benchmarks.baselines.parts import (
    WORDS,
    Kernel,
    array,
    delayed,
    product,
    track_call,
)
from hlsgen_rtl.ports import Circuit, KernelPorts

SIDE = 32


def matvec() -> Circuit:
    """`y = a @ x` for a 32 by 32 matrix, in 1029 cycles."""

    def describe(m: Module, k: Any) -> None:
        track_call(m, k)
        index = Signal(WORDS.bit_length())
        column, row = index[:5], index[5:10]
        reading = Mux(k.start_ready, k.start_valid, ~index[-1])
        with m.If(k.done_valid & k.done_ready):
            m.d.sync += index.eq(0)
        with m.Elif(reading):
            m.d.sync += index.eq(index + 1)
        m.d.comb += [k.a_rd_en.eq(reading), k.a_rd_addr.eq(index)]
        m.d.comb += [k.x_rd_en.eq(reading), k.x_rd_addr.eq(column)]

        total, finished_row = Signal(32, reset_less=True), Signal(5, reset_less=True)
        adding = delayed(m, reading, 4)
        with m.If(column.all()):
            m.d.sync += finished_row.eq(row)
        m.d.sync += total.eq(Mux(k.y_wr_en | ~adding, 0, k.y_wr_data))
        m.d.comb += [
            k.y_wr_en.eq(delayed(m, column.all(), 4)),
            k.y_wr_addr.eq(finished_row),
            k.y_wr_data.eq(total + product(m, k.a_rd_data, k.x_rd_data)),
            k.done_valid.eq(index[-1] & ~adding),
        ]

    y = array("y", reads=False, writes=True, depth=SIDE)
    ports = KernelPorts(memories=(array("a"), array("x", depth=SIDE), y))
    return Circuit("matvec", ports, Kernel(ports, describe))
