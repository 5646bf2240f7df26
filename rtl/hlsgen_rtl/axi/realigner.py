"""Turns the words of an array into the beats of a bus, wherever the array begins."""

from dataclasses import replace
from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from hlsgen_rtl.axi.buses import add_notes
from hlsgen_rtl.axi.lanes import (
    blended,
    is_signed,
    request_layout,
    rotated,
    strobes_of,
    writes,
)
from hlsgen_rtl.buffers import Register
from hlsgen_rtl.handshake import data_register, fires, sink_of, source_of
from hlsgen_rtl.ports import MemoryPort


def beat_port(port: MemoryPort) -> MemoryPort:
    """The port whose words are the bus's, counted from the one that holds the first element."""
    return replace(
        port,
        address_width=port.address_width + 1,
        strobes=port.writes,
        byte_addressed=False,
        depth=None if port.depth is None else port.depth + 1,
        size=None,
    )


class Realigner(wiring.Component):
    """Passes on requests for words as requests to `beat_port`, and makes `words` of the `beats`.

    The array begins `offset` lanes into a beat, so unless that is 0 a word lies in two. A read asks
    for both, but not for one that the read before it brought, nor for one beyond the port's `size`.
    A write stays one request, at the first beat that it changes, with its lanes rotated into place.
    If it `spills`, then its `low_bytes` belong to the next beat.

    `offset` must be steady from two cycles before a request. `forget` drops the beat that is kept.

    Latency: 1 each way. Capacity: one request, and `capacity` beats on their way.
    Combinational paths: from `o.ready` to `i.ready`, and from `words.ready` to `beats.ready`.
    """

    i: stream.Interface
    o: stream.Interface
    spills: Signal
    low_bytes: Signal
    beats: stream.Interface
    words: stream.Interface
    offset: Signal
    forget: Signal
    busy: Signal

    def __init__(self, port: MemoryPort, capacity: int) -> None:
        self._port, self._capacity = port, capacity
        super().__init__(
            {
                "i": In(stream.Signature(request_layout(port))),
                "o": Out(stream.Signature(request_layout(beat_port(port)))),
                "spills": Out(1),
                "low_bytes": Out(port.word_size),
                "beats": sink_of(port.data_width),
                "words": source_of(port.data_width),
                "offset": In(exact_log2(port.lanes)),
                "forget": In(1),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, port = Module(), self._port
        offset, is_skewed = Signal.like(self.offset, name="steady_offset"), Signal()
        m.d.sync += [offset.eq(self.offset), is_skewed.eq(self.offset.any())]
        low_lanes = Cat(lane < offset for lane in range(port.lanes))
        m.d.sync += self.low_bytes.eq(Cat(lane.replicate(port.element_size) for lane in low_lanes))
        # The bytes of a word that lie in its second beat.
        late_bytes = self.low_bytes[::-1]

        request: Any = self.i.payload
        address = request.addr.as_signed() if is_signed(port) else request.addr
        is_write, strobes = writes(port, request), strobes_of(port, request)
        is_early, is_late = (strobes & ~late_bytes).any(), (strobes & late_bytes).any()
        has_first = self._has_first_beat(m, address, is_write) & is_skewed
        skips_first = Mux(is_write, is_late & ~is_early, has_first)
        needs_both = Mux(is_write, is_late & is_early, is_skewed & ~has_first)

        held: Any = data.View(
            request_layout(beat_port(port)), data_register(len(self.o.payload.as_value()))
        )
        is_at_end = Signal()
        m.d.comb += self.o.payload.eq(held)
        # Each step of a read leaves a note, but one beyond the array asks for no beat.
        is_read = ~writes(port, held)
        asks = ~(is_read & is_at_end & ~self.spills)
        has_room = self._join(m, offset, is_skewed, is_read, asks) if port.reads else Value.cast(1)
        steps = self.busy & has_room & self.o.ready
        m.d.comb += [
            self.o.valid.eq(self.busy & has_room & asks),
            self.i.ready.eq(~self.busy | steps & ~(is_read & self.spills)),
        ]
        with m.If(self.i.ready):
            m.d.sync += [
                self.busy.eq(self.i.valid),
                self.spills.eq(needs_both),
                is_at_end.eq(self._ends_in_first_beat(m, request.addr, offset, is_skewed)),
                held.addr.eq(Mux(skips_first, address + 1, address)),
                held.write.eq(request.write),
            ]
            if port.writes:
                m.d.sync += held.data.eq(rotated(request.data, offset, up=True))
                m.d.sync += held.strb.eq(rotated(strobes, offset, up=True))
        with m.Elif(steps):
            m.d.sync += [held.addr.eq(held.addr + 1), self.spills.eq(0)]
        return m

    def _has_first_beat(self, m: Module, address: Value, is_write: Value) -> Value:
        """Whether the last read was of the word before this, which nothing has written since."""
        is_kept, successor = Signal(), Signal.like(address + 1, name="successor", reset_less=True)
        matches = is_kept & (address == successor)
        with m.If(self.forget | fires(self.i) & is_write & matches):
            m.d.sync += is_kept.eq(0)
        with m.Elif(fires(self.i) & ~is_write):
            m.d.sync += [is_kept.eq(1), successor.eq(address + 1)]
        return matches

    def _ends_in_first_beat(
        self, m: Module, address: Value, offset: Value, is_skewed: Value
    ) -> Value:
        port = self._port
        if not port.size:
            return Value.cast(0)
        last_word, last_lane = divmod((port.size - 1) // port.element_size, port.lanes)
        is_short = Signal()
        m.d.sync += is_short.eq(is_skewed & (offset < port.lanes - last_lane))
        return is_short & (address == last_word)

    def _join(
        self, m: Module, offset: Value, is_skewed: Value, is_read: Value, asks: Value
    ) -> Value:
        """Makes the words. Gives whether another step of a read may be taken."""
        width = self._port.data_width
        new_note, notes = add_notes(m, "notes", 2, self._capacity)
        m.submodules.newest = newest = Register(width + 1)
        takes_beat, ends_word = notes.payload
        beat, is_whole = newest.o.payload[:width], newest.o.payload[width]
        previous = data_register(width, "previous")
        early_lanes = Signal(self._port.lanes)
        m.d.sync += early_lanes.eq(Mux(is_skewed, ~self.low_bytes[:: -self._port.element_size], 0))
        m.d.comb += [
            new_note.valid.eq(self.busy & is_read & self.o.ready),
            new_note.payload.eq(Cat(asks, ~self.spills)),
            newest.i.valid.eq(notes.valid & (self.beats.valid | ~takes_beat)),
            newest.i.payload.eq(Cat(rotated(self.beats.payload, offset, up=False), ends_word)),
            notes.ready.eq(fires(newest.i)),
            self.beats.ready.eq(notes.valid & takes_beat & newest.i.ready),
            self.words.valid.eq(newest.o.valid & is_whole),
            self.words.payload.eq(blended(early_lanes, previous, beat)),
            newest.o.ready.eq(self.words.ready | ~is_whole),
        ]
        with m.If(fires(newest.o)):
            m.d.sync += previous.eq(beat)
        return new_note.ready
