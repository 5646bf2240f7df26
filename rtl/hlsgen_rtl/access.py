"""The components that stand where a program loads and stores."""

from amaranth.hdl import Array, Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from hlsgen_rtl.buffers import Fifo, Skid, Storage, buffer
from hlsgen_rtl.forks import Fork
from hlsgen_rtl.handshake import (
    count_between,
    data_register,
    fires,
    link,
    sink_of,
    source_of,
)


class StateGate(wiring.Component):
    """Passes a request while it is not `blocked`, and yields a state token once it is accepted.

    It is all that a store needs, and makes a decoupled load an ordered one. It keeps up to
    `tokens`; with none, `done` is never valid. `blocked` may not rise while a request is offered.
    Latency 0 to `o`, 1 to `done`. Valid and data pass from `i` to `o`, and ready back.
    """

    i: stream.Interface
    o: stream.Interface
    done: stream.Interface
    blocked: Signal
    busy: Signal

    def __init__(self, width: int, tokens: int) -> None:
        self._tokens = tokens
        channels = {"i": sink_of(width), "o": source_of(width), "done": source_of(0)}
        super().__init__({**channels, "blocked": In(1), "busy": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        is_open: Value = ~self.blocked
        if self._tokens:
            m.submodules.tokens = tokens = Fifo(0, self._tokens)
            link(m, tokens.o, self.done)
            m.d.comb += [tokens.i.valid.eq(fires(self.o)), self.busy.eq(tokens.busy)]
            is_open &= tokens.i.ready
        m.d.comb += [
            self.o.valid.eq(self.i.valid & is_open),
            self.o.payload.eq(self.i.payload),
            self.i.ready.eq(self.o.ready & is_open),
        ]
        return m


class DecoupledLoad(wiring.Component):
    """Keeps up to `capacity` reads in flight, each with room reserved for its response.

    Latency: the memory's, plus 1 unless `transparent`. Valid and address pass from `i` to
    `request`, and ready back; `response` is always ready. Without `queues`, `o` must be too.
    """

    i: stream.Interface
    o: stream.Interface
    request: stream.Interface
    response: stream.Interface
    busy: Signal

    def __init__(
        self,
        address_width: int,
        width: int,
        capacity: int = 1,
        *,
        transparent: bool = True,
        block_ram: bool = False,
        queues: bool = True,
    ) -> None:
        self._slots = capacity if queues else 1
        self._capacity, self._transparent, self._block_ram = capacity, transparent, block_ram
        program = {"i": sink_of(address_width), "o": source_of(width)}
        memory = {"request": source_of(address_width), "response": sink_of(width)}
        super().__init__({**program, **memory, "busy": Out(1)})

    def _connect(self, m: Module, queue: Storage, has_room: Value) -> None:
        m.submodules.queue = queue
        link(m, queue.o, self.o)
        m.d.comb += [
            self.request.valid.eq(self.i.valid & has_room),
            self.request.payload.eq(self.i.payload),
            self.i.ready.eq(self.request.ready & has_room),
            queue.i.valid.eq(self.response.valid),
            queue.i.payload.eq(self.response.payload),
            self.response.ready.eq(1),
        ]

    def elaborate(self, platform: object) -> Module:
        m = Module()
        width, capacity = len(self.o.payload), self._capacity
        queue = buffer(width, self._slots, transparent=self._transparent, block_ram=self._block_ram)
        reserved = count_between(m, capacity, fires(self.request), fires(self.o))
        self._connect(m, queue, reserved != capacity)
        m.d.comb += self.busy.eq(reserved.any())
        return m


class RamLoad(DecoupledLoad):
    """The smallest load, for the only reader of a RAM: it behaves as a pipeline register.

    The memory must take every request and answer in the next cycle. Latency 1, capacity 1.
    `o.ready` and `response.valid` pass to `i.ready` and to `request.valid`.
    """

    def elaborate(self, platform: object) -> Module:
        m = Module()
        self._connect(m, Skid(len(self.o.payload)), ~self.o.valid | self.o.ready)
        m.d.comb += self.busy.eq(self.o.valid)
        return m


class RereadingLoad(DecoupledLoad):
    """A `RamLoad` that keeps the address in place of the word, and reads again while it is stalled.

    Nothing may write the RAM meanwhile. Latency 1, capacity 1. `o.ready` and `response.valid`
    pass to `i.ready` and to all of `request`.
    """

    def elaborate(self, platform: object) -> Module:
        m = Module()
        address = data_register(len(self.i.payload), "address")
        link(m, self.i, self.request)
        with m.If(self.o.valid & ~self.o.ready):
            m.d.comb += [
                self.request.valid.eq(1),
                self.request.payload.eq(address),
                self.i.ready.eq(0),
            ]
        m.d.sync += address.eq(self.request.payload)
        m.d.comb += [
            self.o.valid.eq(self.response.valid),
            self.o.payload.eq(self.response.payload),
            self.response.ready.eq(1),
            self.busy.eq(self.response.valid),
        ]
        return m


class AddressQueue(wiring.Component):
    """The addresses of one store site that are announced and not yet written.

    Each address on `i` yields a token on `announced`, and waits at `o` for its store. `hit[n]`
    tells whether `probe[n]` is among them, or is on offer at `i`: so a load may follow an
    announcement in the same cycle. Latency 0; capacity `depth`, which may be 0. Valid passes from
    `i` to both outputs and to `hit`; ready passes back from `announced`, and at depth 0 from `o`.
    """

    i: stream.Interface
    announced: stream.Interface
    o: stream.Interface
    probe: list[Signal]
    hit: list[Signal]
    busy: Signal

    def __init__(self, width: int, depth: int, probes: int) -> None:
        self._depth = depth
        channels = {"i": sink_of(width), "announced": source_of(0), "o": source_of(width)}
        checks = {"probe": In(width).array(probes), "hit": Out(1).array(probes)}
        super().__init__({**channels, **checks, "busy": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.fork = fork = Fork(len(self.i.payload), 2)
        link(m, self.i, fork.i)
        link(m, fork.o[0], self.announced)
        new = fork.o[1]
        pending: list[tuple[Value, Value]] = [(new.valid, new.payload)]
        if self._depth:
            pending += self._keep(m, new)
        else:
            link(m, new, self.o)
        for probe, hit in zip(self.probe, self.hit, strict=True):
            m.d.comb += hit.eq(Cat(held & (address == probe) for held, address in pending).any())
        return m

    def _keep(self, m: Module, new: stream.Interface) -> list[tuple[Value, Value]]:
        """Addresses shift in at slot 0, so the oldest is in the last slot that is filled."""
        slots = [data_register(len(new.payload), f"slot{n}") for n in range(self._depth)]
        filled = Signal(self._depth)
        enters = Signal()
        leaves = Signal()
        m.d.comb += [
            new.ready.eq(~filled[-1]),
            self.o.valid.eq(filled[0] | new.valid),
            self.busy.eq(filled[0]),
            enters.eq(fires(new) & (filled[0] | ~self.o.ready)),
            leaves.eq(filled[0] & self.o.ready),
        ]
        with m.If(enters):
            m.d.sync += Cat(slots).eq(Cat(new.payload, *slots))
        with m.If(enters != leaves):
            m.d.sync += filled.eq(Mux(enters, Cat(1, filled), filled[1:]))
        level = count_between(m, self._depth, enters, leaves)
        m.d.comb += self.o.payload.eq(Array([new.payload, *slots])[level])
        return list(zip(filled, slots, strict=True))
