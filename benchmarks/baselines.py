"""Four kernels written directly in Amaranth, as small and fast as we could make them.

They are what compiled circuits are compared with. Run this file to measure them.
"""

import sys
from collections.abc import Callable
from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring

from hlsgen_boards.devices import device
from hlsgen_boards.synthesis import synthesise
from hlsgen_rtl.ports import Circuit, KernelPorts, MemoryPort, ScalarPort

WORDS = 1024
SIDE = 32
_DSP_WIDTH = 18
_N = ScalarPort("n", WORDS.bit_length())
_RESULT = ScalarPort("result", 32)


class _Kernel(wiring.Component):
    def __init__(self, ports: KernelPorts, describe: Callable[[Module, Any], None]) -> None:
        super().__init__(ports.members())
        self._describe = describe

    def elaborate(self, platform: object) -> Module:
        m = Module()
        self._describe(m, self)
        return m


def _array(
    name: str, *, reads: bool = True, writes: bool = False, depth: int = WORDS
) -> MemoryPort:
    return MemoryPort(name, "ram", (depth - 1).bit_length(), 32, reads, writes, depth=depth)


def _delayed(m: Module, value: Value, cycles: int = 1, *, reset_less: bool = False) -> Value:
    for _ in range(cycles):
        register = Signal(len(value), reset_less=reset_less)
        m.d.sync += register.eq(value)
        value = register
    return value


def _track_call(m: Module, k: Any) -> None:
    """Drives `start_ready`, which is high from the end of one call to the start of the next."""
    idle = Signal(init=1)
    m.d.comb += k.start_ready.eq(idle)
    m.d.sync += idle.eq(idle & ~k.start_valid | k.done_valid & k.done_ready)


def _count_down(m: Module, k: Any) -> tuple[Value, Value]:
    """Whether there is an index, and the index: n - 1 as a call starts, then one less each cycle.

    Counting down needs no copy of n and no comparator, since the borrow ends the loop.
    """
    valid, index = Signal(), Signal(_N.width)
    m.d.comb += index.eq(Mux(k.start_ready, k.n, _delayed(m, index, reset_less=True)) - 1)
    m.d.comb += valid.eq(Mux(k.start_ready, k.start_valid, _delayed(m, valid)) & ~index[-1])
    return valid, index


def _product(m: Module, a: Value, b: Value) -> Value:
    """The low 32 bits of the product, three cycles later, from three DSPs."""
    a, b = (_delayed(m, operand, reset_less=True) for operand in (a, b))
    low, high = slice(_DSP_WIDTH), slice(_DSP_WIDTH, 32)
    narrow = slice(32 - _DSP_WIDTH)
    main = _delayed(m, (a[low] * b[low])[:32], reset_less=True)
    left = _delayed(m, (a[high] * b[narrow])[narrow], reset_less=True)
    right = _delayed(m, (a[narrow] * b[high])[narrow], reset_less=True)
    return _delayed(m, Cat(main[low], main[high] + left + right)[:32], reset_less=True)


def dot() -> Circuit:
    """`sum(a[i] * b[i] for i in range(n))`, in n + 5 cycles."""

    def describe(m: Module, k: Any) -> None:
        _track_call(m, k)
        reading, index = _count_down(m, k)
        m.d.comb += [k.a_rd_en.eq(reading), k.a_rd_addr.eq(index)]
        m.d.comb += [k.b_rd_en.eq(reading), k.b_rd_addr.eq(index)]

        in_flight = Signal(4)
        total = Signal(32, reset_less=True)
        product = _product(m, k.a_rd_data, k.b_rd_data)
        m.d.sync += in_flight.eq(Cat(reading, in_flight))
        with m.If(k.start_ready):
            m.d.sync += total.eq(0)
        with m.Elif(in_flight[-1]):
            m.d.sync += total.eq(total + product)
        m.d.comb += k.result.eq(total)
        m.d.comb += k.done_valid.eq(~k.start_ready & ~in_flight.any())

    ports = KernelPorts((_N,), (_RESULT,), (_array("a"), _array("b")))
    return Circuit("dot", ports, _Kernel(ports, describe))


def histogram() -> Circuit:
    """`h[idx[i]] += w[i] for i in range(n)`, in n + 3 cycles whatever the bins."""

    def describe(m: Module, k: Any) -> None:
        _track_call(m, k)
        reading, index = _count_down(m, k)
        m.d.comb += [k.idx_rd_en.eq(reading), k.idx_rd_addr.eq(index)]

        has_bin = _delayed(m, reading)
        m.d.comb += [k.w_rd_en.eq(has_bin), k.w_rd_addr.eq(_delayed(m, index, reset_less=True))]
        m.d.comb += [k.h_rd_en.eq(has_bin), k.h_rd_addr.eq(k.idx_rd_data)]

        # A read that meets the write of its own bin is undefined, so the sum is passed on.
        # The comparison ends in the multiplexer's LUTs, which have an input to spare.
        differs = k.h_wr_addr ^ k.h_rd_addr
        matches = Cat(differs[:8] == 0, k.h_wr_en & (differs[8:] == 0))
        collided = _delayed(m, matches, reset_less=True).all()
        previous = _delayed(m, k.h_wr_data, reset_less=True)
        m.d.comb += [
            k.h_wr_en.eq(_delayed(m, has_bin)),
            k.h_wr_addr.eq(_delayed(m, k.h_rd_addr, reset_less=True)),
            k.h_wr_data.eq(Mux(collided, previous, k.h_rd_data) + k.w_rd_data),
            k.done_valid.eq(~k.start_ready & ~has_bin & ~k.h_wr_en),
        ]

    ports = KernelPorts((_N,), (), (_array("idx"), _array("w"), _array("h", writes=True)))
    return Circuit("histogram", ports, _Kernel(ports, describe))


def gcd() -> Circuit:
    """Subtracts the smaller of unsigned `a` and `b` from the larger `while a != b`: steps + 2."""

    def describe(m: Module, k: Any) -> None:
        _track_call(m, k)
        a, b = Signal(32, reset_less=True), Signal(32, reset_less=True)
        # Idleness goes in above the operands, so that each borrow is an enable as it stands.
        a_less_b, b_less_a = Signal(34), Signal(34)
        m.d.comb += [a_less_b.eq(a - Cat(b, k.start_ready)), b_less_a.eq(b - Cat(a, k.start_ready))]
        with m.If(b_less_a[-1]):
            m.d.sync += a.eq(Mux(k.start_ready, k.a, a_less_b))
        with m.If(a_less_b[-1]):
            m.d.sync += b.eq(Mux(k.start_ready, k.b, b_less_a))
        m.d.comb += [k.result.eq(a), k.done_valid.eq(~a_less_b[-1] & ~b_less_a[-1])]

    ports = KernelPorts((ScalarPort("a", 32), ScalarPort("b", 32)), (_RESULT,))
    return Circuit("gcd", ports, _Kernel(ports, describe))


def matvec() -> Circuit:
    """`y = a @ x` for a 32 by 32 matrix, in 1029 cycles."""

    def describe(m: Module, k: Any) -> None:
        _track_call(m, k)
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
        adding = _delayed(m, reading, 4)
        with m.If(column.all()):
            m.d.sync += finished_row.eq(row)
        m.d.sync += total.eq(Mux(k.y_wr_en | ~adding, 0, k.y_wr_data))
        m.d.comb += [
            k.y_wr_en.eq(_delayed(m, column.all(), 4)),
            k.y_wr_addr.eq(finished_row),
            k.y_wr_data.eq(total + _product(m, k.a_rd_data, k.x_rd_data)),
            k.done_valid.eq(index[-1] & ~adding),
        ]

    y = _array("y", reads=False, writes=True, depth=SIDE)
    ports = KernelPorts(memories=(_array("a"), _array("x", depth=SIDE), y))
    return Circuit("matvec", ports, _Kernel(ports, describe))


BASELINES = {"dot": dot, "histogram": histogram, "gcd": gcd, "matvec": matvec}


def main() -> None:
    print("| Kernel | LUTs | FFs | DSPs | MHz |\n|---|---|---|---|---|")
    for name in sys.argv[1:] or BASELINES:
        s = synthesise(BASELINES[name](), device("ecp5-85f"), 200)
        print(f"| {name} | {s.luts} | {s.ffs} | {s.dsps} | {s.fmax_mhz:.0f} |", flush=True)


if __name__ == "__main__":
    main()
