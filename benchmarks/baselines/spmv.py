"""The product of a sparse matrix and a vector, as in `examples/spmv.py`."""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal, Value

from benchmarks.baselines.parts import WORDS, Kernel, array, delayed, product, track_call
from hlsgen_rtl.ports import Circuit, KernelPorts, ScalarPort

SIDE = 128
_ROWS = ScalarPort("rows", SIDE.bit_length())
_LATENCY = 5
"""From the read of a column to its product: two RAMs and the multiplier."""


def _read_starts(m: Module, k: Any, advance: Value) -> Value:
    """Whether `starts_rd_data` is valid. It is `starts[rows]`, then one lower at each `advance`."""
    address = Signal(_ROWS.width + 1)
    previous = delayed(m, address[:-1], reset_less=True)
    arriving = delayed(m, k.starts_rd_en)
    # A word that must wait is read again, which saves a register to hold it.
    m.d.comb += [
        address.eq(Mux(k.start_ready, k.rows, Mux(advance, previous - 1, previous))),
        k.starts_rd_addr.eq(address),
        k.starts_rd_en.eq(Mux(k.start_ready, k.start_valid, arriving & ~address[-1])),
    ]
    return arriving


def spmv() -> Circuit:
    """From the last row up, in a cycle for each non-zero and each empty row, and 9 more."""

    def describe(m: Module, k: Any) -> None:
        track_call(m, k)
        # What is left of the row is `range(first, end)`.
        first = Signal(range(WORDS + 1), reset_less=True)
        end, index = Signal.like(first), Signal(len(first))
        has_first, in_row, advance = Signal(), Signal(), Signal()
        arriving = _read_starts(m, k, advance)
        has_entry = in_row & (first < end)
        m.d.comb += [index.eq(end - 1), advance.eq(~has_entry | (index == first))]
        m.d.sync += end.eq(Mux(advance, first, index))
        with m.If(advance):
            m.d.sync += first.eq(k.starts_rd_data)
            m.d.sync += [has_first.eq(arriving), in_row.eq(has_first & arriving)]

        # A cycle later, `end` is the entry's index.
        has_column = delayed(m, has_entry)
        m.d.comb += [k.columns_rd_en.eq(has_entry), k.columns_rd_addr.eq(index)]
        m.d.comb += [k.values_rd_en.eq(has_column), k.values_rd_addr.eq(end)]
        m.d.comb += [k.x_rd_en.eq(has_column), k.x_rd_addr.eq(k.columns_rd_data)]

        # An empty row has one term of 0, from the reset of the multiplier's input register.
        term = product(m, k.values_rd_data, Mux(delayed(m, has_column), k.x_rd_data, 0))
        in_flight, total = Signal(_LATENCY), Signal(32, reset_less=True)
        unwritten_rows = Signal(range(SIDE), reset_less=True)
        m.d.sync += in_flight.eq(Cat(in_row, in_flight))
        m.d.sync += total.eq(Mux(k.y_wr_en | ~in_flight[-1], 0, k.y_wr_data))
        with m.If(k.start_ready | k.y_wr_en):
            m.d.sync += unwritten_rows.eq(Mux(k.start_ready, k.rows, k.y_wr_addr))
        m.d.comb += [
            k.y_wr_en.eq(delayed(m, in_row & advance, _LATENCY)),
            k.y_wr_addr.eq(unwritten_rows - 1),
            k.y_wr_data.eq(total + term),
            k.done_valid.eq(~k.start_ready & ~arriving & ~in_row & ~in_flight.any()),
        ]

    memories = (
        array("starts", depth=SIDE + 1, width=16),
        array("columns", width=8),
        array("values"),
        array("x", depth=SIDE),
        array("y", reads=False, writes=True, depth=SIDE),
    )
    ports = KernelPorts((_ROWS,), (), memories)
    return Circuit("spmv", ports, Kernel(ports, describe))
