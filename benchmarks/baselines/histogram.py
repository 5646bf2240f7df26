"""A weighted histogram."""

from typing import Any

from amaranth.hdl import Cat, Module, Mux

from benchmarks.baselines.parts import (
    Kernel,
    N,
    array,
    count_down,
    delayed,
    track_call,
)
from hlsgen_rtl.ports import Circuit, KernelPorts


def histogram() -> Circuit:
    """`h[idx[i]] += w[i] for i in range(n)`, in n + 3 cycles whatever the bins."""

    def describe(m: Module, k: Any) -> None:
        track_call(m, k)
        reading, index = count_down(m, k)
        m.d.comb += [k.idx_rd_en.eq(reading), k.idx_rd_addr.eq(index)]

        has_bin = delayed(m, reading)
        m.d.comb += [k.w_rd_en.eq(has_bin), k.w_rd_addr.eq(delayed(m, index, reset_less=True))]
        m.d.comb += [k.h_rd_en.eq(has_bin), k.h_rd_addr.eq(k.idx_rd_data)]

        # A read that meets the write of its own bin is undefined, so the sum is passed on.
        # The comparison ends in the multiplexer's LUTs, which have an input to spare.
        differs = k.h_wr_addr ^ k.h_rd_addr
        matches = Cat(differs[:8] == 0, k.h_wr_en & (differs[8:] == 0))
        collided = delayed(m, matches, reset_less=True).all()
        previous = delayed(m, k.h_wr_data, reset_less=True)
        m.d.comb += [
            k.h_wr_en.eq(delayed(m, has_bin)),
            k.h_wr_addr.eq(delayed(m, k.h_rd_addr, reset_less=True)),
            k.h_wr_data.eq(Mux(collided, previous, k.h_rd_data) + k.w_rd_data),
            k.done_valid.eq(~k.start_ready & ~has_bin & ~k.h_wr_en),
        ]

    ports = KernelPorts((N,), (), (array("idx"), array("w"), array("h", writes=True)))
    return Circuit("histogram", ports, Kernel(ports, describe))
