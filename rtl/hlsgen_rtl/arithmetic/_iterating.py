"""The control of units that spend several cycles on one operation."""

from collections.abc import Sequence

from amaranth.hdl import Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from hlsgen_rtl.steps import Path, Step

from ._bits import Values


class Iterating(wiring.Component):
    """Takes operands from `i`, goes through phases of fixed lengths, and offers a result on `o`.

    It holds one operation. No path is combinational: `i.ready`, `o.valid` and `o.payload` come
    straight from registers, and at most a multiplexer stands between `i.payload` and a register.
    """

    i: stream.Interface
    o: stream.Interface

    latency: int
    """Cycles from accepting the operands to offering the result."""
    interval: int
    """The fewest cycles from accepting one operation to accepting the next."""
    paths: Sequence[Path]
    """The slowest paths between its registers."""

    def __init__(
        self, operands: int, width: int, phases: Sequence[int], paths: Sequence[Path]
    ) -> None:
        self._width = width
        self._phases = phases
        self.latency = sum(phases) + 1
        self.interval = self.latency + 1
        self.paths = paths
        super().__init__(
            {"i": In(stream.Signature(operands * width)), "o": Out(stream.Signature(width))}
        )

    def _sequence(self, m: Module) -> list[Signal]:
        """Drives the handshakes. Gives a register for each phase, which is high throughout it."""
        flags = []
        entering = self.i.valid & self.i.ready
        for length in self._phases:
            active = Signal()
            leaving: Value = active
            if length > 1:
                elapsed = Signal(range(length), reset_less=True)
                leaving = Signal()
                m.d.sync += elapsed.eq(Mux(active, elapsed + 1, 0))
                m.d.comb += leaving.eq(active & (elapsed == length - 1))
            m.d.sync += active.eq(entering | active & ~leaving)
            flags.append(active)
            entering = leaving
        idle = Signal(init=1)
        m.d.comb += self.i.ready.eq(idle)
        m.d.sync += idle.eq(Mux(idle, ~self.i.valid, self.o.valid & self.o.ready))
        m.d.sync += self.o.valid.eq(entering | self.o.valid & ~self.o.ready)
        return flags

    def _hold_operands(self, m: Module) -> Values:
        """The operands, from the first phase until the result is taken."""
        with m.If(self.i.ready):
            (held,) = registered(m, [self.i.payload])
        return [held[start : start + self._width] for start in range(0, len(held), self._width)]


def registered(m: Module, values: Values) -> Values:
    registers = [Signal(len(value), name="held", reset_less=True) for value in values]
    m.d.sync += [register.eq(value) for register, value in zip(registers, values, strict=True)]
    return registers


def settle(m: Module, steps: Sequence[Step], values: Values) -> Values:
    """Takes a cycle for each step. The results then stay for as long as `values` do."""
    for step in steps:
        values = registered(m, step.apply(m, values))
    return values
