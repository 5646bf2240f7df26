"""Gathers consecutive addresses into bursts."""

from amaranth.hdl import Cat, Const, Module, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

FIRST_WINDOW = 16
"""The beats, and the cycles, that a burst may gather when its stream is new."""
_MOST_BEATS, _PAGE = 256, 4096
"""AXI's limits on an INCR burst: its length, and the bytes in a block that it may not leave."""
_PATIENCE = 2
"""Cycles without an address that a burst outlasts."""
_RUN_PER_WINDOW = 32
"""A wider window delays its stream once, by at most this fraction of the time that it has run."""


def longest_useful_burst(word_size: int, accesses: int | None = None) -> int:
    """The most beats that AXI allows, and that a stream of so many accesses grows to."""
    beats = min(_MOST_BEATS, _PAGE // word_size)
    while accesses is not None and beats > FIRST_WINDOW and beats * _RUN_PER_WINDOW > accesses:
        beats //= 2
    return beats


class BurstGatherer(wiring.Component):
    """Takes word addresses, and gives bursts as `Cat(beats - 1, first address)`.

    A burst holds only addresses that have arrived, so it reads and writes nothing on a guess. The
    next address may depend on this burst's answer, so the burst leaves after a short silence, or at
    the end of an aligned window of words. If `timed`, it also leaves after that many cycles. A
    cycle in which the stream `lingers` on a word is no silence.

    The window doubles, up to `longest`, while addresses ascend with no silence. Waiting costs
    nothing while more than `lead` earlier beats are yet to be `served`, so a burst then ends only
    at a jump, or at a multiple of `longest`.

    `o.valid` waits for `o.ready`, so `o` must feed a queue.
    Latency: from 1 cycle to the window; 3 for a lone address. Capacity: one burst.
    Combinational paths: from `i` to `o.valid`, and from `o.ready` to `i.ready` and `o.valid`.
    """

    i: stream.Interface
    o: stream.Interface
    lingers: Signal
    served: Signal

    def __init__(
        self, address_width: int, longest: int, *, capacity: int, lead: int, timed: bool
    ) -> None:
        self._longest, self._capacity, self._lead, self._timed = longest, capacity, lead, timed
        self.length_width = exact_log2(longest)
        super().__init__(
            {
                "i": In(stream.Signature(address_width)),
                "o": Out(stream.Signature(self.length_width + address_width)),
                "lingers": In(1),
                "served": In(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, bits = Module(), self.length_width
        address = self.i.payload
        is_open, first = Signal(), Signal.like(address, reset_less=True)
        more_beats, age, silence = Signal(bits), Signal(bits), Signal(2)
        latest = Signal(bits)
        continues = address[:bits] == (latest + 1)[:bits]
        is_silent = ~self.i.valid & ~self.lingers & (silence == _PATIENCE)
        window, is_backed_up = Value.cast(self._longest - 1), Value.cast(0)
        if self._longest > FIRST_WINDOW:
            is_backed_up = self._is_backed_up(m, more_beats)
            window = self._window(m, self.i.valid & ~continues | is_silent & ~is_backed_up)

        is_old = age >= window
        is_due = is_silent | (latest | ~window).all() | is_old & self._timed
        jumps = self.i.valid & ~(continues & (address[bits:] == first[bits:]))
        closes = jumps | latest.all() | is_due & ~is_backed_up
        m.d.comb += [
            self.i.ready.eq(self.o.ready),
            self.o.valid.eq(is_open & closes & self.o.ready),
            self.o.payload.eq(Cat(more_beats, first)),
        ]
        with m.If(self.o.ready):
            with m.If(self.i.valid):
                m.d.sync += latest.eq(address)
            with m.If(self.i.valid | self.lingers):
                m.d.sync += silence.eq(0)
            with m.Elif(~is_silent):
                m.d.sync += silence.eq(silence + 1)
            with m.If(~is_open | closes):
                m.d.sync += [is_open.eq(self.i.valid), first.eq(address)]
                m.d.sync += Cat(more_beats, age).eq(0)
            with m.Else():
                m.d.sync += [more_beats.eq(more_beats + self.i.valid), age.eq(age + ~is_old)]
        return m

    def _window(self, m: Module, breaks: Value) -> Value:
        """The window less one."""
        first, scale = exact_log2(FIRST_WINDOW), exact_log2(_RUN_PER_WINDOW)
        run, broke = Signal(self.length_width + scale + 1), Signal()
        wider = Signal(self.length_width - first)
        m.d.sync += [broke.eq(breaks), run.eq(run + ~run[-1])]
        m.d.sync += wider.eq(wider | run[first + scale + 1 :])
        with m.If(broke):
            m.d.sync += [run.eq(0), wider.eq(0)]
        return Cat(Const(FIRST_WINDOW - 1, first), wider)

    def _is_backed_up(self, m: Module, more_beats: Value) -> Value:
        owed, is_backed_up = Signal(range(self._capacity + 1)), Signal()
        sent = Signal(range(self._longest + 1))
        m.d.sync += [sent.eq(0), owed.eq(owed + sent - self.served)]
        with m.If(self.o.valid):
            m.d.sync += sent.eq(more_beats + 1)
        m.d.sync += is_backed_up.eq(owed > self._lead)
        return is_backed_up
