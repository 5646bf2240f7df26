"""An AXI4 manager for a port whose words hold several elements."""

from dataclasses import replace
from typing import Any

from amaranth.hdl import Cat, Const, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from hlsgen_rtl.axi.budget import Budget
from hlsgen_rtl.axi.buses import ADDRESS_WIDTH, add_fifo, axi4
from hlsgen_rtl.axi.combiner import WriteCombiner
from hlsgen_rtl.axi.lanes import request_layout
from hlsgen_rtl.axi.manager import AxiManager
from hlsgen_rtl.axi.realigner import Realigner, beat_port
from hlsgen_rtl.axi.repeats import RepeatFilter
from hlsgen_rtl.handshake import link, source_of
from hlsgen_rtl.ports import MemoryPort


class PackedManager(wiring.Component):
    """An `AxiManager` whose `base` need only be a multiple of the element's size.

    Requests pass a `RepeatFilter`, a `Realigner` and a `WriteCombiner`, so a write is answered
    before the bus has it. Hold `drain` high after a call's last response, until `drained`: then
    every write is acknowledged, and no data is kept for the next call.

    Latency: that of `AxiManager` plus 4 for a read, and 1 more if it needs two beats; 3 for a write
    or a repeated read. Capacity: the budget's requests.
    Combinational paths: none between the streams and the bus.
    """

    request: stream.Interface
    response: stream.Interface
    base: Signal
    drain: Signal
    drained: Signal
    error: Signal
    bus: Any

    def __init__(self, port: MemoryPort, budget: Budget) -> None:
        self._port, self._budget = port, budget
        super().__init__(
            {
                "request": In(stream.Signature(request_layout(port))),
                "response": source_of(port.data_width),
                "base": In(ADDRESS_WIDTH),
                "drain": In(1),
                "drained": Out(1),
                "error": Out(1),
                "bus": Out(axi4(port)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, port, capacity = Module(), self._port, self._budget.in_flight
        element_bits, word_bits = exact_log2(port.element_size), exact_log2(port.word_size)
        request: Any = self.request.payload
        address = request.addr[word_bits * port.byte_addressed :]
        port = replace(port, address_width=len(address), byte_addressed=False)
        entry, head = add_fifo(m, "requests", request_layout(port).size, 2)
        m.submodules.repeats = repeats = RepeatFilter(port, capacity)
        m.submodules.realigner = realigner = Realigner(port, capacity)
        m.submodules.beats = manager = AxiManager(beat_port(port), self._budget, posted=True)
        link(m, head, repeats.i)
        link(m, repeats.o, realigner.i)
        link(m, manager.response, realigner.beats)
        link(m, realigner.words, repeats.words)
        link(m, repeats.response, self.response)
        wiring.connect(m, wiring.flipped(self.bus), manager.bus)

        draining = Signal()
        m.d.sync += draining.eq(self.drain & ~self.drained)
        # The bits below an element stay, for the manager to object to.
        lanes = Const(0, word_bits - element_bits)
        m.d.comb += [
            entry.valid.eq(self.request.valid),
            entry.payload.eq(Cat(address, request.write, request.data, request.strb)),
            self.request.ready.eq(entry.ready),
            repeats.forget.eq(draining),
            realigner.forget.eq(draining),
            realigner.offset.eq(self.base[element_bits:word_bits]),
            manager.base.eq(Cat(self.base[:element_bits], lanes, self.base[word_bits:])),
            self.error.eq(manager.error),
        ]
        m.d.sync += manager.read_lingers.eq(repeats.repeats)
        busy = [realigner.busy, manager.busy]
        if port.writes:
            m.submodules.combiner = combiner = WriteCombiner(beat_port(port))
            link(m, realigner.o, combiner.i)
            link(m, combiner.o, manager.request)
            m.d.comb += [
                combiner.spills.eq(realigner.spills),
                combiner.low_bytes.eq(realigner.low_bytes),
                combiner.drain.eq(draining),
            ]
            m.d.sync += manager.write_lingers.eq(combiner.busy)
            busy.append(combiner.busy)
        else:
            link(m, realigner.o, manager.request)
        m.d.sync += self.drained.eq(self.drain & ~Cat(busy).any())
        return m
