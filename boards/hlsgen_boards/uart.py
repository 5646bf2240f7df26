"""A serial line: eight data bits, no parity, one stop bit, `divisor` cycles to a bit."""

from amaranth.hdl import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.cdc import FFSynchronizer  # type: ignore[import-untyped]
from amaranth.lib.wiring import In, Out


def _ticks(m: Module, enable: Value, first: int, period: int) -> Value:
    """High in the `first`th cycle of `enable`, and every `period` cycles from then on."""
    # The timer is only ever cleared: loading two constants would break an iCE40's carry chain.
    timer = Signal(range(period), reset_less=True)
    tick, wrap = Signal(), Signal()
    m.d.sync += [
        timer.eq(Mux(enable & ~wrap, timer + 1, 0)),
        wrap.eq(enable & (timer == period - 2)),
        tick.eq(enable & (timer == first - 2)),
    ]
    return tick


class Receiver(wiring.Component):
    """Offers each byte for one cycle, in the middle of its stop bit. No combinational paths."""

    line: Signal
    o: stream.Interface

    def __init__(self, divisor: int) -> None:
        self._divisor = divisor
        o = stream.Signature(8, always_ready=True)
        super().__init__({"line": In(1, init=1), "o": Out(o)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        level, busy, started = Signal(), Signal(), Signal()
        m.submodules.synchroniser = FFSynchronizer(self.line, level, init=1)
        tick = _ticks(m, busy, self._divisor // 2, self._divisor)
        # The start bit leads the data through, and reaches the end when the stop bit is next.
        bits = Signal(9, reset_less=True)
        m.d.comb += self.o.payload.eq(bits[1:])
        m.d.sync += self.o.valid.eq(0)
        with m.If(~busy):
            m.d.sync += [busy.eq(~level), started.eq(0), bits.eq(-1)]
        with m.Elif(tick & ~bits[0]):
            m.d.sync += [busy.eq(0), self.o.valid.eq(level)]
        with m.Elif(tick):
            # A start bit that is over by its middle was a glitch.
            m.d.sync += [busy.eq(started | ~level), started.eq(1), bits.eq(Cat(bits[1:], level))]
        return m


class Transmitter(wiring.Component):
    """Holds one byte, and is ready again when its stop bit ends. No combinational paths."""

    i: stream.Interface
    line: Signal

    def __init__(self, divisor: int) -> None:
        self._divisor = divisor
        super().__init__({"i": In(stream.Signature(8)), "line": Out(1, init=1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        busy, bit = Signal(), Signal(range(10), reset_less=True)
        tick = _ticks(m, busy, self._divisor, self._divisor)
        # Inverted, so that the line is idle while an FPGA's registers are still zero.
        spaces = Signal(9)
        m.d.comb += [self.line.eq(~spaces[0]), self.i.ready.eq(~busy)]
        with m.If(~busy):
            m.d.sync += bit.eq(0)
            with m.If(self.i.valid):
                m.d.sync += [busy.eq(1), spaces.eq(Cat(1, ~self.i.payload))]
        with m.Elif(tick):
            m.d.sync += [busy.eq(bit != 9), bit.eq(bit + 1)]
            m.d.sync += spaces.eq(spaces[1:])
        return m
