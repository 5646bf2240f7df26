"""Answers at once what need not wait for the bus."""

from typing import Any

from amaranth.hdl import Cat, Module, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from hlsgen_rtl.axi.buses import add_notes
from hlsgen_rtl.axi.lanes import blended, request_layout, strobes_of, writes
from hlsgen_rtl.handshake import count_between, data_register, fires, sink_of, source_of
from hlsgen_rtl.ports import MemoryPort


class RepeatFilter(wiring.Component):
    """Keeps the latest word that was read, and passes on only writes and reads of other words.

    Every request gets a `response`, in order. That of a read which was passed on waits for its
    word on `words`; any other waits only for its turn. A write to the kept word waits until every
    read is answered, and then changes it too. `forget` drops the word, and `repeats` is high as a
    read is spared.

    Latency: 0 to `o`; to `response`, 2 from `i` and 1 from `words`. Capacity: `capacity` requests.
    Combinational paths: from `i` to `o`, from `i` and `o.ready` to `i.ready`, and from
    `response.ready` to `words.ready`, `i.ready` and `o.valid`.
    """

    i: stream.Interface
    o: stream.Interface
    words: stream.Interface
    response: stream.Interface
    forget: Signal
    repeats: Signal

    def __init__(self, port: MemoryPort, capacity: int) -> None:
        self._port, self._capacity = port, capacity
        requests = stream.Signature(request_layout(port))
        super().__init__(
            {"i": In(requests), "o": Out(requests), "forget": In(1), "repeats": Out(1)}
            | {"words": sink_of(port.data_width), "response": source_of(port.data_width)}
        )

    def elaborate(self, platform: object) -> Module:
        m, port, response = Module(), self._port, self.response
        request: Any = self.i.payload
        is_write = writes(port, request)
        new_turn, turns = add_notes(m, "turns", port.reads * (1 + port.writes), self._capacity)
        is_kept, address = Signal(), data_register(port.address_width, "address")
        hits = is_kept & (request.addr == address)
        is_spared = hits & ~is_write
        may_go, is_free = new_turn.ready, response.ready | ~response.valid
        word = data_register(port.data_width, "word")
        if port.reads and port.writes:
            asked, answered = fires(self.i) & ~is_write, fires(turns) & turns.payload[1]
            unanswered = count_between(m, 2 * self._capacity, asked, answered)
            is_quiet = (unanswered == 0) & is_free
            may_go &= ~(hits & is_write) | is_quiet
            with m.If(self.i.valid & hits & is_write & is_quiet):
                m.d.sync += word.eq(blended(strobes_of(port, request), request.data, word))
        m.d.comb += [
            self.o.valid.eq(self.i.valid & may_go & ~is_spared),
            self.o.payload.eq(request),
            self.i.ready.eq(may_go & self.o.ready),
            self.repeats.eq(fires(self.i) & is_spared),
            new_turn.valid.eq(fires(self.i)),
            new_turn.payload.eq(Cat(~is_write & ~hits, ~is_write)),
        ]
        with m.If(self.forget):
            m.d.sync += is_kept.eq(0)
        with m.Elif(fires(self.i) & ~is_write):
            m.d.sync += [is_kept.eq(1), address.eq(request.addr)]

        fetches = turns.payload[0] if port.reads else Value.cast(0)
        m.d.comb += [
            turns.ready.eq(is_free & (self.words.valid | ~fetches)),
            self.words.ready.eq(is_free & turns.valid & fetches),
            response.payload.eq(word),
        ]
        with m.If(is_free):
            m.d.sync += response.valid.eq(fires(turns))
        with m.If(fires(self.words)):
            m.d.sync += word.eq(self.words.payload)
        return m
