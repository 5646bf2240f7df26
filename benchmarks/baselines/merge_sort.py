"""Bottom-up merge sort, as in `examples/merge_sort.py`.

A pass reads its even runs as one stream and its odd runs as another, so there is no gap between
merges. Each stream is read two elements ahead, which keeps the RAM out of the comparison's path.
The stream that gave the last element is the `current` one, and the two change places whenever the
`other` wins.
"""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data, memory

from benchmarks.baselines.parts import Kernel, array, track_call
from hlsgen_rtl.ports import Circuit, KernelPorts, ScalarPort

CAPACITY = 256
_N = ScalarPort("n", CAPACITY.bit_length())
_READ_AHEAD = 4
_ELEMENT = data.StructLayout({"value": 32, "ends_run": 1, "past_end": 1})


class _Passes:
    """Counts the passes, which go to the buffer and back in pairs, and the elements of each."""

    def __init__(self, m: Module, k: Any) -> None:
        self.active, self.from_buffer, self.restart = Signal(), Signal(), Signal()
        self.run = Signal(range(CAPACITY), reset_less=True)
        self.last_index = Signal(range(CAPACITY), reset_less=True)
        self.target = Signal(signed(_N.width), reset_less=True)
        self.filling = self.target[-1]
        """The first elements of the pass are still on their way."""

        m.d.comb += self.restart.eq(~self.active | (self.target == self.last_index))
        m.d.sync += self.target.eq(Mux(self.restart, -_READ_AHEAD, self.target + 1))
        with m.If(k.start_ready):
            m.d.sync += [self.run.eq(1), self.last_index.eq(k.n - 1)]
            m.d.sync += self.active.eq(k.start_valid & k.n[1:].any())
        with m.Elif(self.active & self.restart):
            m.d.sync += [self.run.eq(self.run << 1), self.from_buffer.eq(~self.from_buffer)]
            m.d.sync += self.active.eq(~self.from_buffer | (self.run <= self.last_index[1:]))


def _read_streams(m: Module, passes: _Passes, switch: Value, word: Value) -> tuple[Value, Any]:
    """The address to read, in the other stream if `switch`, and the element that `word` is."""
    current, other = Signal(_N.width, reset_less=True), Signal(_N.width, reset_less=True)
    # The address bit that equals the run's length tells the streams apart, so carries skip it.
    run = Cat(passes.run, 0)
    carried = (current | run) + 1
    following = carried & ~run | current & run
    address = Mux(switch, other, following)
    with m.If(passes.restart):
        m.d.sync += [current.eq(-1), other.eq(0)]
    with m.Else():
        m.d.sync += [current.eq(address), other.eq(Mux(switch, following, other))]

    element = Signal(_ELEMENT)
    m.d.comb += [
        element.value.eq(word),
        element.ends_run.eq(~(carried & run).any()),
        element.past_end.eq(current > passes.last_index),
    ]
    return address, element


def _merge(m: Module, filling: Value, switch: Signal, arriving: Any) -> Value:
    """Drives `switch`, and gives the lesser head. `arriving` follows the current stream's head."""
    current, other, after_other = (Signal(_ELEMENT, reset_less=True) for _ in range(3))
    # A stream that has ended its run waits until the other has too.
    current_waits, other_waits = Signal(reset_less=True), Signal(reset_less=True)

    def rank(head: Any, waits: Value) -> Value:
        return Cat(head.value[:-1], ~head.value[-1], waits, head.past_end)

    # Switching in every cycle fills the registers from both streams in turn.
    m.d.comb += switch.eq(rank(other, other_waits) < Cat(rank(current, current_waits), filling))
    with m.If(switch):
        m.d.sync += [current.eq(after_other), other.eq(current), after_other.eq(arriving)]
    with m.Else():
        m.d.sync += current.eq(arriving)

    winner = _ELEMENT(Mux(switch, other, current))
    loser_waits = current_waits | other_waits
    m.d.sync += [
        current_waits.eq(~filling & winner.ends_run & ~loser_waits),
        other_waits.eq(~filling & ~winner.ends_run & loser_waits),
    ]
    return winner.value


def merge_sort() -> Circuit:
    """Sorts the first `n` signed words of `a`, in n + 4 cycles for each pass, and 2 more."""

    def describe(m: Module, k: Any) -> None:
        track_call(m, k)
        m.submodules.buffer = buffer = memory.Memory(
            shape=32, depth=CAPACITY, init=[], attrs={"ram_style": "block", "no_rw_check": "1"}
        )
        write, read = buffer.write_port(), buffer.read_port()

        passes, switch = _Passes(m, k), Signal()
        word = Mux(passes.from_buffer, read.data, k.a_rd_data)
        address, arriving = _read_streams(m, passes, switch, word)
        least = _merge(m, passes.filling, switch, arriving)
        writing = passes.active & ~passes.filling
        m.d.comb += [
            k.a_rd_en.eq(passes.active & ~passes.from_buffer),
            k.a_rd_addr.eq(address),
            k.a_wr_en.eq(writing & passes.from_buffer),
            k.a_wr_addr.eq(passes.target),
            k.a_wr_data.eq(least),
            read.addr.eq(address),
            write.en.eq(writing & ~passes.from_buffer),
            write.addr.eq(passes.target),
            write.data.eq(least),
            k.done_valid.eq(~k.start_ready & ~passes.active),
        ]

    ports = KernelPorts((_N,), (), (array("a", writes=True, depth=CAPACITY),))
    return Circuit("merge_sort", ports, Kernel(ports, describe))
