"""Makes one write of all those that follow each other to one beat."""

from typing import Any

from amaranth.hdl import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from hlsgen_rtl.axi.lanes import blended, request_layout, writes
from hlsgen_rtl.handshake import data_register, fires
from hlsgen_rtl.ports import MemoryPort


class WriteCombiner(wiring.Component):
    """Holds the latest beat that was written, until another is written, it is read, or `drain`.

    Reads of other beats overtake it. If a write `spills`, then its `low_bytes` belong to the beat
    after its address. `port` must have strobes, and `drain` must wait for the last request.

    Latency: 0 for a read. Capacity: one beat.
    Combinational paths: from `i` to `o`, and from `i` and `o.ready` to `i.ready`.
    """

    i: stream.Interface
    o: stream.Interface
    spills: Signal
    low_bytes: Signal
    drain: Signal
    busy: Signal

    def __init__(self, port: MemoryPort) -> None:
        self._port = port
        requests = stream.Signature(request_layout(port))
        super().__init__(
            {"i": In(requests), "o": Out(requests), "drain": In(1), "busy": Out(1)}
            | {"spills": In(1), "low_bytes": In(port.word_size)}
        )

    def elaborate(self, platform: object) -> Module:
        m, port = Module(), self._port
        new: Any = self.i.payload
        out: Any = self.o.payload
        address = data_register(port.address_width, "address")
        word, strobes = data_register(port.data_width, "word"), Signal(port.word_size)
        is_write, is_same = writes(port, new), new.addr == address
        # The beat that is held leaves alone, or with the first part of a write that spills.
        evicts = self.busy & Mux(self.i.valid, is_write != is_same, self.drain)
        passes = self.i.valid & ~evicts & (~is_write | self.spills)
        added = Mux(passes, new.strb & ~self.low_bytes, 0)
        m.d.comb += [
            self.o.valid.eq(evicts | passes),
            out.addr.eq(Mux(evicts, address, new.addr)),
            out.write.eq(evicts | is_write),
            out.data.eq(blended(added, new.data, word)),
            out.strb.eq(strobes | added),
            self.i.ready.eq(self.o.ready & (~evicts | is_write & ~self.spills)),
        ]
        stays = Mux(fires(self.o) & (evicts | is_write), 0, strobes)
        with m.If(fires(self.i) & is_write):
            m.d.sync += [
                self.busy.eq(1),
                address.eq(new.addr + self.spills),
                word.eq(blended(new.strb, new.data, word)),
                strobes.eq(stays | new.strb & ~added),
            ]
        with m.Elif(evicts & self.o.ready):
            m.d.sync += [self.busy.eq(0), strobes.eq(0)]
        return m
