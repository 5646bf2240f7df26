"""Components that copy, gather and drop tokens."""

from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring

from hlsgen_rtl.handshake import fires, sink_of, source_of


class Fork(wiring.Component):
    """Offers each token on every output, and lets each take it in its own time.

    Latency 0, capacity 0. Valid and data pass forwards, ready backwards.
    """

    i: stream.Interface
    o: list[stream.Interface]

    def __init__(self, width: int, outputs: int) -> None:
        super().__init__({"i": sink_of(width), "o": source_of(width).array(outputs)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        taken = Signal(len(self.o))
        served = taken | Cat(o.ready for o in self.o)
        for number, o in enumerate(self.o):
            m.d.comb += [o.valid.eq(self.i.valid & ~taken[number]), o.payload.eq(self.i.payload)]
        m.d.comb += self.i.ready.eq(served.all())
        m.d.sync += taken.eq(Mux(self.i.valid & ~self.i.ready, served, 0))
        return m


class LazyFork(wiring.Component):
    """Hands each token to all outputs in one cycle.

    Latency 0, capacity 0. Its contract is weaker than a stream's: an output is valid only while
    all the others are ready, so an offer may be withdrawn, and no output's ready may depend on
    another's valid.
    """

    i: stream.Interface
    o: list[stream.Interface]

    def __init__(self, width: int, outputs: int) -> None:
        super().__init__({"i": sink_of(width), "o": source_of(width).array(outputs)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        for o in self.o:
            others = Cat(other.ready for other in self.o if other is not o)
            m.d.comb += [o.valid.eq(self.i.valid & others.all()), o.payload.eq(self.i.payload)]
        m.d.comb += self.i.ready.eq(Cat(o.ready for o in self.o).all())
        return m


class Join(wiring.Component):
    """Takes a token from every input at once, and offers their payloads side by side.

    Latency 0, capacity 0. Valid and data pass forwards; each ready depends on every valid.
    """

    i: list[stream.Interface]
    o: stream.Interface

    def __init__(self, width: int, inputs: int) -> None:
        super().__init__({"i": sink_of(width).array(inputs), "o": source_of(width * inputs)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.d.comb += [
            self.o.valid.eq(Cat(i.valid for i in self.i).all()),
            self.o.payload.eq(Cat(i.payload for i in self.i)),
        ]
        m.d.comb += [i.ready.eq(fires(self.o) if self.i[1:] else self.o.ready) for i in self.i]
        return m


class Sink(wiring.Component):
    """Drops every token. Always ready."""

    i: stream.Interface

    def __init__(self, width: int) -> None:
        super().__init__({"i": sink_of(width)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.d.comb += self.i.ready.eq(1)
        return m
