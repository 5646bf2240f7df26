"""Turns the bursts of items that a state machine puts in one step into a stream."""

from amaranth.hdl import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import Out

from hlsgen_rtl.buffers import Fifo
from hlsgen_rtl.handshake import fires, link, sink_of, source_of
from hlsgen_rtl.steering import Arbiter


class Serialiser(wiring.Component):
    """A token has `slots` items, each above a bit that says whether it is there. They go in order.

    Behind a burst, it takes one token a cycle for as long as the burst lasts, if those use only
    their first slot. Latency 2, and no combinational path from `o` to `i`. `i.ready` depends on
    those bits.
    """

    i: stream.Interface
    o: stream.Interface
    busy: Signal

    def __init__(self, width: int, slots: int) -> None:
        self._width, self._slots = width, slots
        super().__init__({"i": sink_of(slots * (1 + width)), "o": source_of(width), "busy": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m, width, slots = Module(), self._width, self._slots
        given = [self.i.payload.word_select(n, 1 + width) for n in range(slots)]
        present = Cat(slot[0] for slot in given)
        m.submodules.steps = steps = Fifo(slots + width, slots + 2)
        m.submodules.first = first = Arbiter(width, slots, may_stall=False)
        m.submodules.output = output = Fifo(width, 2)
        others = [Fifo(width, 2 if slots == 2 else 1) for _ in range(1, slots)]
        m.submodules += others

        blocked = Cat(slot[0] & ~x.i.ready for slot, x in zip(given[1:], others, strict=True))
        m.d.comb += [
            self.i.ready.eq(steps.i.ready & ~blocked.any()),
            steps.i.valid.eq(fires(self.i) & present.any()),
            steps.i.payload.eq(Cat(present, given[0][1:])),
            first.i[0].payload.eq(steps.o.payload[slots:]),
            self.busy.eq(steps.busy | output.busy),
        ]
        for slot, other, way in zip(given[1:], others, first.i[1:], strict=True):
            m.d.comb += [other.i.valid.eq(fires(self.i) & slot[0]), other.i.payload.eq(slot[1:])]
            m.d.comb += [way.payload.eq(other.o.payload), other.o.ready.eq(fires(way))]

        sent = Signal(slots)
        due = steps.o.payload[:slots] & ~sent
        m.d.comb += [way.valid.eq(steps.o.valid & due[n]) for n, way in enumerate(first.i)]
        m.d.comb += steps.o.ready.eq(output.i.ready & ~(due & ~first.chosen).any())
        with m.If(fires(steps.o)):
            m.d.sync += sent.eq(0)
        with m.Elif(output.i.ready):
            m.d.sync += sent.eq(sent | first.chosen)
        link(m, first.o, output.i)
        link(m, output.o, self.o)
        return m
