"""Gathers consecutive addresses into bursts."""

from amaranth.hdl import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

LENGTH_WIDTH = 4
LONGEST = 1 << LENGTH_WIDTH
"""Beats. A burst stays in one aligned block of so many words: at most 2 KB, so in one page."""
_PATIENCE = 2
"""Cycles without an address that a burst outlasts."""


class BurstGatherer(wiring.Component):
    """Takes word addresses, and gives bursts as `Cat(beats - 1, first address)`.

    A burst holds only addresses that have arrived, so it reads and writes nothing on a guess. The
    next address may depend on this burst's answer, so the burst leaves after a short wait.

    `o.valid` waits for `o.ready`, so `o` must feed a queue.
    Latency: 1 to `LONGEST` cycles; 3 for a lone address. Capacity: one burst.
    Combinational paths: from `i` to `o.valid`, and from `o.ready` to `i.ready` and `o.valid`.
    """

    i: stream.Interface
    o: stream.Interface

    def __init__(self, address_width: int) -> None:
        super().__init__(
            {
                "i": In(stream.Signature(address_width)),
                "o": Out(stream.Signature(LENGTH_WIDTH + address_width)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        address = self.i.payload
        is_open, first = Signal(), Signal.like(address, reset_less=True)
        more_beats, age, silence = Signal(LENGTH_WIDTH), Signal(LENGTH_WIDTH), Signal(2)
        expected = first[:LENGTH_WIDTH] + more_beats + 1
        follows = (address[LENGTH_WIDTH:] == first[LENGTH_WIDTH:]) & (
            address[:LENGTH_WIDTH] == expected
        )
        closes = (
            (self.i.valid & ~follows)
            | (~self.i.valid & (silence == _PATIENCE))
            | (expected == LONGEST)
            | age.all()
        )
        m.d.comb += [
            self.i.ready.eq(self.o.ready),
            self.o.valid.eq(is_open & closes & self.o.ready),
            self.o.payload.eq(Cat(more_beats, first)),
        ]
        with m.If(self.o.ready):
            with m.If(~is_open | closes):
                m.d.sync += [is_open.eq(self.i.valid), first.eq(address)]
                m.d.sync += Cat(more_beats, age, silence).eq(0)
            with m.Elif(self.i.valid):
                m.d.sync += [more_beats.eq(more_beats + 1), age.eq(age + 1), silence.eq(0)]
            with m.Else():
                m.d.sync += [age.eq(age + 1), silence.eq(silence + 1)]
        return m
