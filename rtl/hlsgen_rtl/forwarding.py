"""Forwarding from one store to one load that comes before it in each iteration.

The load is always issued. If an earlier iteration's store to its address was still to come, the
word is replaced by that store's data. So no load waits, and a collision costs only the time that
the data takes to compute.
"""

from amaranth.hdl import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from hlsgen_rtl.buffers import Register
from hlsgen_rtl.forks import Fork
from hlsgen_rtl.handshake import (
    count_between,
    data_register,
    fires,
    link,
    plain_memory,
    sink_of,
    source_of,
    stepped,
)


def distance_width(depth: int) -> int:
    return depth.bit_length()


class StoreMatcher(wiring.Component):
    """Takes an iteration's addresses, the load's first, and keeps the store's until it `leaves`.

    It passes the load's on. `distance` is how many iterations back the latest of the `depth` that
    it keeps was equal to it, or 0. Latency 1, capacity 1. Only ready passes through, backwards.
    """

    i: stream.Interface
    address: stream.Interface
    distance: stream.Interface
    leaves: Signal
    busy: Signal

    def __init__(self, width: int, depth: int) -> None:
        self._depth = depth
        outputs = {"address": source_of(width), "distance": source_of(distance_width(depth))}
        super().__init__({"i": sink_of(2 * width), **outputs, "leaves": In(1), "busy": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        width = len(self.address.payload)
        loaded, stored = self.i.payload[:width], self.i.payload[width:]
        slots, filled = (
            [data_register(width, f"slot{n}") for n in range(self._depth)],
            Signal(self._depth),
        )
        m.submodules.register = register = Register(width + self._depth)
        m.submodules.fork = fork = Fork(0, 2)
        link(m, register.o, fork.i)
        link(m, fork.o[0], self.address)
        link(m, fork.o[1], self.distance)
        m.d.comb += [
            register.i.valid.eq(self.i.valid & ~filled[-1]),
            register.i.payload.eq(Cat(loaded, filled & Cat(slot == loaded for slot in slots))),
            self.i.ready.eq(register.i.ready & ~filled[-1]),
            self.address.payload.eq(register.o.payload),
            self.distance.payload.eq(_lowest_one(Cat(0, register.o.payload[width:]))),
            self.busy.eq(filled[0]),
        ]
        with m.If(fires(self.i)):
            m.d.sync += Cat(slots).eq(Cat(stored, *slots))
        with m.If(fires(self.i) != self.leaves):
            m.d.sync += filled.eq(Mux(self.leaves, filled[1:], Cat(1, filled)))
        return m


def _lowest_one(bits: Value) -> Value:
    """Its position, or 0 if there is none."""
    if len(bits) == 1:
        return Cat()
    half = 1 << ceil_log2(len(bits)) - 1
    low, high = bits[:half], bits[half:]
    return Mux(low.any() | ~high.any(), _lowest_one(low), _lowest_one(high) | half)


class Forwarder(wiring.Component):
    """Passes each `word`, or the data that was `stored` its `distance` back, once that has come.

    It takes an iteration's data only after it has passed that iteration's word. A distance must
    come a cycle before its word. Latency 1, capacity 1. Only ready passes through, backwards.
    """

    word: stream.Interface
    distance: stream.Interface
    stored: stream.Interface
    o: stream.Interface
    busy: Signal

    def __init__(self, width: int, depth: int) -> None:
        self._depth = depth
        inputs = {"word": sink_of(width), "distance": sink_of(distance_width(depth))}
        super().__init__(
            {**inputs, "stored": sink_of(width), "o": source_of(width), "busy": Out(1)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        bits = max(ceil_log2(self._depth), 1)
        m.submodules.history = history = plain_memory(len(self.o.payload), 1 << bits, block=False)
        write, read = history.write_port(), history.read_port(domain="comb")
        asked, written = Signal(bits), Signal(bits)
        m.submodules.result = result = Register(len(self.o.payload))
        link(m, result.o, self.o)
        owed = count_between(m, self._depth, fires(result.i), fires(self.stored))

        m.submodules.register = register = Register(1 + bits + len(self.distance.payload))
        given = self.distance.payload
        link(m, self.distance, register.i)
        m.d.comb += register.i.payload.eq(Cat(given.any(), (asked - given)[:bits], given))
        held = register.o.payload
        is_forwarded, slot, distance = held[0], held[1 : 1 + bits], held[1 + bits :]

        has_data = Signal()
        m.d.comb += [
            has_data.eq(register.o.valid & (~is_forwarded | (distance > owed))),
            read.addr.eq(slot),
            result.i.valid.eq(self.word.valid & has_data),
            result.i.payload.eq(Mux(is_forwarded, read.data, self.word.payload)),
            self.word.ready.eq(result.i.ready & has_data),
            register.o.ready.eq(fires(result.i)),
            self.stored.ready.eq(owed.any()),
            write.addr.eq(written),
            write.data.eq(self.stored.payload),
            write.en.eq(fires(self.stored)),
            self.busy.eq(register.busy | result.busy | owed.any()),
        ]
        with m.If(fires(self.distance)):
            m.d.sync += asked.eq(stepped(asked))
        with m.If(fires(self.stored)):
            m.d.sync += written.eq(stepped(written))
        return m
