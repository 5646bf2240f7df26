"""Turns the bursts of items that a state machine puts in one step into a stream."""

from functools import reduce
from operator import or_

from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import Out

from hlsgen_rtl.buffers import BypassFifo, Fifo
from hlsgen_rtl.handshake import fires, link, sink_of, source_of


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
        m.submodules.masks = masks = BypassFifo(slots, slots + 1)
        m.submodules.output = output = Fifo(width, 2)
        depths = slots + 2, *[2 if slots == 2 else 1] * (slots - 1)
        m.submodules += (queues := [Fifo(width, depth) for depth in depths])

        blocked = Cat(slot[0] & ~x.i.ready for slot, x in zip(given, queues, strict=True))
        m.d.comb += [
            self.i.ready.eq(masks.i.ready & ~blocked.any()),
            masks.i.valid.eq(fires(self.i) & present.any()),
            masks.i.payload.eq(present),
        ]
        # A late choice would make synthesis spend several LUTs on each bit of the multiplexer.
        chosen, rest, due, lowest = (Signal(slots) for _ in range(4))
        for n, (slot, queue) in enumerate(zip(given, queues, strict=True)):
            m.d.comb += [
                queue.i.valid.eq(fires(self.i) & slot[0]),
                queue.i.payload.eq(slot[1:]),
                queue.o.ready.eq(chosen[n] & output.i.ready),
                lowest[n].eq(due[n] & ~due[:n].any()),
            ]
        offers = (Mux(chosen[n], queue.o.payload, 0) for n, queue in enumerate(queues))
        m.d.comb += [
            due.eq(Mux(~rest.any() & masks.o.valid, masks.o.payload, rest)),
            masks.o.ready.eq(output.i.ready & ~rest.any()),
            output.i.valid.eq(chosen.any()),
            output.i.payload.eq(reduce(or_, offers)),
            self.busy.eq(chosen.any() | masks.busy | output.busy),
        ]
        with m.If(output.i.ready):
            m.d.sync += [chosen.eq(lowest), rest.eq(due & ~lowest)]
        link(m, output.o, self.o)
        return m
