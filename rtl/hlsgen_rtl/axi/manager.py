"""An AXI4 manager that behaves as an in-order memory port."""

from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from hlsgen_rtl.axi.budget import Budget
from hlsgen_rtl.axi.bursts import FIRST_WINDOW, BurstGatherer
from hlsgen_rtl.axi.buses import (
    ADDRESS_WIDTH,
    INCR,
    Channel,
    add_fifo,
    axi4,
    lane_width,
    moves,
)
from hlsgen_rtl.axi.conflicts import ConflictCheck
from hlsgen_rtl.axi.lanes import is_signed, request_layout, strobes_of, writes
from hlsgen_rtl.buffers import Register
from hlsgen_rtl.handshake import link
from hlsgen_rtl.ports import MemoryPort

# Normal, non-cacheable and non-bufferable: a write is answered by its final destination.
_CACHE = 0b0010
_MOST_COMPARED = 2048
"""Each unanswered request costs a comparator, and no device holds more of them."""
_LEAD = 8
"""Beats. With so many more to come than the bus's latency covers, a new burst is in good time."""


class AxiManager(wiring.Component):
    """Carries out requests as if in order, and answers each, in order.

    All transactions have one ID, so AXI keeps reads in order with reads and writes with writes. A
    request waits only while one of the other kind, to the same word, is unanswered. A write is
    answered after its B. R and B are never held up by each other, so a subordinate may serve its
    transactions in any order, or one at a time.

    `error` pulses at a failed response, which is passed on like any other, and at a request while
    `base` is not a multiple of the word size. `read_lingers` and `write_lingers` tell that a stream
    goes on, although it brings no request. If writes are `posted`, only reads get a response, and
    `busy` tells whether the bus has yet to answer any request.

    Latency: the bus's, plus 6 or 7 cycles for a lone read, and in a burst the time to gather it.
    Posted writes or bursts of more than 16 beats add 1 or 2.
    Capacity: the budget's requests on the bus, but at most 2,048 if the port reads and writes.
    Combinational paths: none between the streams and the bus.
    """

    request: stream.Interface
    response: stream.Interface
    base: Signal
    read_lingers: Signal
    write_lingers: Signal
    busy: Signal
    error: Signal
    bus: Any

    def __init__(self, port: MemoryPort, budget: Budget, *, posted: bool = False) -> None:
        outstanding = budget.in_flight
        if outstanding < 1:
            raise ValueError(f"at least one request must be outstanding, not {outstanding}")
        if port.reads and port.writes:
            outstanding = min(outstanding, _MOST_COMPARED)
        self._port, self._outstanding = port, outstanding
        self._size = exact_log2(port.word_size)
        self._latency, self._longest = budget.latency, budget.longest_burst(port)
        self._layout, self._posted = request_layout(port), posted
        # Wide words and long bursts need more registers to keep up with the clock.
        self._staged = posted or self._longest > FIRST_WINDOW
        super().__init__(
            {
                "request": In(stream.Signature(self._layout)),
                "response": Out(stream.Signature(port.data_width)),
                "base": In(ADDRESS_WIDTH),
                "read_lingers": In(1),
                "write_lingers": In(1),
                "busy": Out(1),
                "error": Out(1),
                "bus": Out(axi4(port)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, port = Module(), self._port
        entry, queued = add_fifo(m, "requests", self._layout.size, 2)
        m.d.comb += [
            entry.valid.eq(self.request.valid),
            entry.payload.eq(self.request.payload),
            self.request.ready.eq(entry.ready),
        ]
        head, request, address = self._stage(m, queued)
        mixed = port.reads and port.writes
        is_write = writes(port, request)

        unanswered, retires = Signal(range(self._outstanding + 1)), Signal()
        m.d.sync += unanswered.eq(unanswered + moves(head) - retires)
        allowed = unanswered != self._outstanding
        if mixed:
            allowed &= ~self._conflicts(m, queued, moves(head), retires)

        # What a response needs to know of its request.
        lane = address[: lane_width(port) * port.reads]
        note = Cat(request.write, lane)
        noted, oldest = Value.cast(1), Value.cast(Cat())
        if len(note):
            new_note, notes = self._queue(m, "notes", len(note), self._outstanding + 1)
            m.d.comb += [new_note.valid.eq(moves(head)), new_note.payload.eq(note)]
            m.d.comb += notes.ready.eq(retires)
            noted, oldest = notes.valid, notes.payload
        answers_write = oldest[0] if mixed else is_write

        read_room = write_room = read_done = acknowledged = Value.cast(0)
        errors = [head.valid & self.base[: self._size].any()]
        if port.reads:
            taken = retires & ~answers_write
            read_room, read_done, words = self._read(m, address, moves(head) & ~is_write, taken)
            word = words.word_select(oldest[len(request.write) :], 8 * port.word_size)
            m.d.comb += self.response.payload.eq(
                word if self._posted else Mux(answers_write, 0, word)
            )
            errors.append(self.bus.rvalid & self.bus.rresp[1])
        if port.writes:
            taken = retires & answers_write
            asked = moves(head) & is_write
            write_room, acknowledged = self._write(m, address, request, asked, taken)
            errors.append(self.bus.bvalid & self.bus.bresp[1])
        is_done = noted & Mux(answers_write, acknowledged.any(), read_done)
        is_dropped = answers_write & self._posted
        m.d.comb += [
            head.ready.eq(allowed & Mux(is_write, write_room, read_room)),
            self.response.valid.eq(is_done & ~is_dropped),
            retires.eq(is_done & (self.response.ready | is_dropped)),
            self.busy.eq(queued.valid | head.valid | (unanswered != acknowledged)),
            self.error.eq(Cat(errors).any()),
        ]
        return m

    def _word_address(self, address: Value) -> Value:
        port = self._port
        if port.byte_addressed:
            return address[self._size :]
        return self.base[self._size :] + (address.as_signed() if is_signed(port) else address)

    def _stage(self, m: Module, queued: stream.Interface) -> tuple[stream.Interface, Any, Value]:
        """Gives the request that is next for the bus: its channel, its fields and its word."""
        request: Any = data.View(self._layout, queued.payload)
        address = Signal(ADDRESS_WIDTH - self._size)
        m.d.comb += address.eq(self._word_address(request.addr))
        if not self._staged:
            return queued, request, address
        m.submodules.stage = stage = Register(len(address) + self._layout.size)
        link(m, queued, stage.i)
        m.d.comb += stage.i.payload.eq(Cat(address, request))
        word, fields = stage.o.payload[: len(address)], stage.o.payload[len(address) :]
        return stage.o, data.View(self._layout, fields), word

    def _conflicts(
        self, m: Module, queued: stream.Interface, sent: Value, answered: Value
    ) -> Value:
        request: Any = data.View(self._layout, queued.payload)
        m.submodules.conflicts = check = ConflictCheck(
            len(request.addr), self._outstanding, staged=self._staged
        )
        m.d.comb += [
            check.address.eq(request.addr),
            check.is_write.eq(request.write),
            check.noted.eq(moves(queued)),
            check.sent.eq(sent),
            check.answered.eq(answered),
        ]
        return check.conflicts

    def _queue(
        self, m: Module, name: str, width: int, depth: int
    ) -> tuple[stream.Interface, stream.Interface]:
        """One whose output feeds logic."""
        return add_fifo(m, name, width, depth, registered=self._staged)

    def _address_channel(self, m: Module, prefix: str, address: Value, lead: int) -> BurstGatherer:
        """Feeds AR or AW from a new gatherer, leaving its other inputs to the caller."""
        m.submodules[f"{prefix}_gatherer"] = gatherer = BurstGatherer(
            len(address),
            self._longest,
            capacity=self._outstanding,
            lead=lead,
            # Nothing waits for a posted write but a read behind it.
            timed=self._port.reads or not self._posted,
        )
        entry, bursts = add_fifo(m, f"{prefix}_bursts", len(gatherer.o.payload), 2)
        channel = Channel(self.bus, prefix)
        m.d.comb += [
            gatherer.i.payload.eq(address),
            entry.valid.eq(gatherer.o.valid),
            entry.payload.eq(gatherer.o.payload),
            gatherer.o.ready.eq(entry.ready),
            channel.valid.eq(bursts.valid),
            channel.addr.eq(bursts.payload[gatherer.length_width :] << self._size),
            channel.len.eq(bursts.payload[: gatherer.length_width]),
            channel.size.eq(self._size),
            channel.burst.eq(INCR),
            channel.cache.eq(_CACHE),
            bursts.ready.eq(channel.ready),
        ]
        return gatherer

    def _read(
        self, m: Module, address: Value, asked: Value, taken: Value
    ) -> tuple[Value, Value, Value]:
        """Gives whether a read can be asked for, whether one is done, and its beat."""
        gatherer = self._address_channel(m, "ar", address, self._latency + _LEAD)
        # Data that stands behind a write's answer must not block the bus.
        depth = self._outstanding + 1 if self._port.writes else 2
        entry, beats = self._queue(m, "read_data", len(self.bus.rdata), depth)
        m.d.comb += [
            gatherer.i.valid.eq(asked),
            gatherer.lingers.eq(self.read_lingers),
            gatherer.served.eq(moves(entry)),
            entry.valid.eq(self.bus.rvalid),
            entry.payload.eq(self.bus.rdata),
            self.bus.rready.eq(entry.ready),
            beats.ready.eq(taken),
        ]
        return gatherer.i.ready, beats.valid, beats.payload

    def _write(
        self, m: Module, address: Value, request: Any, asked: Value, taken: Value
    ) -> tuple[Value, Value]:
        """Gives whether a write can be asked for, and how many are done and not yet taken."""
        port, bus = self._port, self.bus
        gatherer = self._address_channel(m, "aw", address, _LEAD)
        length_width = gatherer.length_width
        layout = data.StructLayout(
            {"data": port.data_width, "strb": len(request.strb), "lane": lane_width(port)}
        )
        new_word, words = add_fifo(m, "write_data", layout.size, 2 * self._longest)
        # Every burst here has a word in `words`, so there is always room.
        new_length, unsent = self._queue(m, "unsent_bursts", length_width, 2 * self._longest)
        sent, unacknowledged = self._queue(m, "sent_bursts", length_width, self._outstanding + 1)

        word: Any = data.View(layout, words.payload)
        container = Cat(word.data, Const(0, 8 * port.word_size - port.data_width))
        beat = Signal(length_width)
        beat_moves = moves(Channel(bus, "w"))
        m.d.comb += [
            gatherer.i.valid.eq(asked),
            gatherer.lingers.eq(self.write_lingers),
            gatherer.served.eq(beat_moves),
            new_word.valid.eq(asked),
            new_word.payload.eq(Cat(request.data, request.strb, address[: lane_width(port)])),
            new_length.valid.eq(gatherer.o.valid),
            new_length.payload.eq(gatherer.o.payload[:length_width]),
            # AXI forbids waiting for AWREADY.
            bus.wvalid.eq(unsent.valid),
            bus.wdata.eq(container.replicate(1 << lane_width(port))),
            bus.wstrb.word_select(word.lane, port.word_size).eq(strobes_of(port, word)),
            bus.wlast.eq(beat == unsent.payload),
            words.ready.eq(beat_moves),
            unsent.ready.eq(beat_moves & bus.wlast),
            sent.valid.eq(unsent.ready),
            sent.payload.eq(unsent.payload),
            bus.bready.eq(unacknowledged.valid),
            unacknowledged.ready.eq(bus.bvalid),
        ]
        with m.If(beat_moves):
            m.d.sync += beat.eq(Mux(bus.wlast, 0, beat + 1))

        done = Signal(range(self._outstanding + 1))
        m.d.sync += done.eq(
            done + Mux(moves(unacknowledged), unacknowledged.payload + 1, 0) - taken
        )
        return gatherer.i.ready & new_word.ready, done
