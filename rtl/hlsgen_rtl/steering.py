"""Components that choose where a token goes, or where it comes from."""

from functools import reduce
from operator import or_

from amaranth import hdl
from amaranth.hdl import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from hlsgen_rtl.handshake import fires, sink_of, source_of

_MOST_CHAINED = 4
"""So few inputs take a chain of multiplexers, from which synthesis drops those of equal bits."""
_MOST_GATED = 16
"""Past this many inputs, an arbiter finds the first on a carry chain."""


class Branch(wiring.Component):
    """Sends each token to one output, by `condition`, which travels with it.

    Latency 0, capacity 0. Valid and ready both depend on the condition.
    """

    i: stream.Interface
    condition: Signal
    if_true: stream.Interface
    if_false: stream.Interface

    def __init__(self, width: int) -> None:
        outputs = {"if_true": source_of(width), "if_false": source_of(width)}
        super().__init__({"i": sink_of(width), "condition": In(1), **outputs})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        for o, chosen in (self.if_true, self.condition), (self.if_false, ~self.condition):
            m.d.comb += [o.valid.eq(self.i.valid & chosen), o.payload.eq(self.i.payload)]
        m.d.comb += self.i.ready.eq(
            hdl.Mux(self.condition, self.if_true.ready, self.if_false.ready)
        )
        return m


class Mux(wiring.Component):
    """For each token on `select`, passes one from the input that it names.

    Latency 0, capacity 0. Everything depends on the select.
    """

    select: stream.Interface
    if_true: stream.Interface
    if_false: stream.Interface
    o: stream.Interface

    def __init__(self, width: int) -> None:
        inputs = {"select": sink_of(1), "if_true": sink_of(width), "if_false": sink_of(width)}
        super().__init__({**inputs, "o": source_of(width)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        choice, o = self.select.payload, self.o
        m.d.comb += [
            o.valid.eq(
                self.select.valid & hdl.Mux(choice, self.if_true.valid, self.if_false.valid)
            ),
            o.payload.eq(hdl.Mux(choice, self.if_true.payload, self.if_false.payload)),
            self.select.ready.eq(fires(o)),
            self.if_true.ready.eq(self.select.valid & o.ready & choice),
            self.if_false.ready.eq(self.select.valid & o.ready & ~choice),
        ]
        return m


def _above(bits: Signal) -> hdl.Value:
    """The positions above the lowest bit that is set."""
    if len(bits) > _MOST_GATED:
        return ~(bits ^ (bits - 1)[: len(bits)])
    return Cat(bits[:n].any() for n in range(len(bits)))


class Arbiter(wiring.Component):
    """Passes tokens from inputs that take turns; `chosen` marks the one whose token is on offer.

    Taking turns keeps accesses from bunching, which would leave a port idle between bunches. With
    `may_stall=False` the first input that has a token always wins, which spares a register, but
    a stalled offer stands only if no earlier input gets a token meanwhile.
    Latency 0, capacity 0. Each ready depends on every valid.
    """

    i: list[stream.Interface]
    o: stream.Interface
    chosen: Signal

    def __init__(self, width: int, inputs: int, *, may_stall: bool = True) -> None:
        self._may_stall = may_stall
        super().__init__(
            {"i": sink_of(width).array(inputs), "o": source_of(width), "chosen": Out(inputs)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        valid = Cat(i.valid for i in self.i)
        m.d.comb += self.o.valid.eq(valid.any())
        if len(self.i) == 1:
            m.d.comb += [self.o.payload.eq(self.i[0].payload), self.i[0].ready.eq(self.o.ready)]
            m.d.comb += self.chosen.eq(valid)
            return m
        due = Signal(len(valid))
        m.d.comb += [due.eq(valid), self.chosen.eq(due & ~_above(due))]
        if self._may_stall:
            turn = Signal(len(valid))
            with m.If((valid & turn).any()):
                m.d.comb += due.eq(valid & turn)
            with m.If(self.o.valid):
                m.d.sync += turn.eq(_above(due) | hdl.Mux(self.o.ready, 0, self.chosen))
        m.d.comb += self.o.payload.eq(self._first_payload(due))
        m.d.comb += [i.ready.eq(self.chosen[n] & self.o.ready) for n, i in enumerate(self.i)]
        return m

    def _first_payload(self, due: Signal) -> hdl.Value:
        if len(self.i) <= _MOST_CHAINED:
            payload: hdl.Value = self.i[-1].payload
            for n in reversed(range(len(self.i) - 1)):
                payload = hdl.Mux(due[n], self.i[n].payload, payload)
            return payload
        offers = [hdl.Mux(self.chosen[n], i.payload, 0) for n, i in enumerate(self.i)]
        while len(offers) > 1:
            offers = [reduce(or_, offers[n : n + 4]) for n in range(0, len(offers), 4)]
        return offers[0]
