"""What the hand-written kernels share."""

from collections.abc import Callable
from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring

from hlsgen_rtl.ports import KernelPorts, MemoryPort, ScalarPort

WORDS = 1024
_DSP_WIDTH = 18
N = ScalarPort("n", WORDS.bit_length())
RESULT = ScalarPort("result", 32)


class Kernel(wiring.Component):
    def __init__(self, ports: KernelPorts, describe: Callable[[Module, Any], None]) -> None:
        super().__init__(ports.members())
        self._describe = describe

    def elaborate(self, platform: object) -> Module:
        m = Module()
        self._describe(m, self)
        return m


def array(
    name: str, *, reads: bool = True, writes: bool = False, depth: int = WORDS, width: int = 32
) -> MemoryPort:
    return MemoryPort(name, "ram", (depth - 1).bit_length(), width, reads, writes, depth=depth)


def delayed(m: Module, value: Value, cycles: int = 1, *, reset_less: bool = False) -> Value:
    for _ in range(cycles):
        register = Signal(len(value), reset_less=reset_less)
        m.d.sync += register.eq(value)
        value = register
    return value


def track_call(m: Module, k: Any) -> None:
    """Drives `start_ready`, which is high from the end of one call to the start of the next."""
    idle = Signal(init=1)
    m.d.comb += k.start_ready.eq(idle)
    m.d.sync += idle.eq(idle & ~k.start_valid | k.done_valid & k.done_ready)


def count_down(m: Module, k: Any) -> tuple[Value, Value]:
    """Whether there is an index, and the index: n - 1 as a call starts, then one less each cycle.

    Counting down needs no copy of n and no comparator, since the borrow ends the loop.
    """
    valid, index = Signal(), Signal(N.width)
    m.d.comb += index.eq(Mux(k.start_ready, k.n, delayed(m, index, reset_less=True)) - 1)
    m.d.comb += valid.eq(Mux(k.start_ready, k.start_valid, delayed(m, valid)) & ~index[-1])
    return valid, index


def product(m: Module, a: Value, b: Value) -> Value:
    """The low 32 bits of the product, three cycles later, from three DSPs."""
    a, b = (delayed(m, operand, reset_less=True) for operand in (a, b))
    low, high = slice(_DSP_WIDTH), slice(_DSP_WIDTH, 32)
    narrow = slice(32 - _DSP_WIDTH)
    main = delayed(m, (a[low] * b[low])[:32], reset_less=True)
    left = delayed(m, (a[high] * b[narrow])[narrow], reset_less=True)
    right = delayed(m, (a[narrow] * b[high])[narrow], reset_less=True)
    return delayed(m, Cat(main[low], main[high] + left + right)[:32], reset_less=True)
