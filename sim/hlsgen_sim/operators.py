"""Runs an external operator by itself."""

from collections.abc import Callable, Sequence
from functools import cached_property

from amaranth.hdl import Module, Signal
from amaranth.lib import stream, wiring

from hlsgen_rtl.access import DecoupledLoad
from hlsgen_rtl.buffers import Pipeline
from hlsgen_rtl.external import Operator
from hlsgen_rtl.handshake import fires, link
from hlsgen_rtl.ports import Circuit, KernelPorts, ScalarPort, StreamPort
from hlsgen_sim.errors import OutOfCycles, Stuck
from hlsgen_sim.model import CompiledDesign
from hlsgen_sim.simulator import MAX_CYCLES, Simulator

_STALLS = 0.25


class OperatorBench:
    """Operands are packed, as an `Operator` takes them."""

    def __init__(self, build: Callable[[], Operator], latency: int | None, depth: int) -> None:
        """`depth` is about how many operations it holds at once."""
        self._build, self._latency, self._depth = build, latency, depth
        self._simulators: dict[int, Simulator] = {}

    def in_series(self, operands: Sequence[int], max_cycles: int = MAX_CYCLES) -> list[int]:
        """One after another, with gaps and stalls. Each may take up to `max_cycles`.

        If it stops, the later results are missing.
        """
        if operands and max_cycles not in self._simulators:
            harness = _Harness(self._build(), self._latency, self._depth)
            circuit = Circuit("operator", harness.ports, harness)
            self._simulators[max_cycles] = Simulator(circuit, stalls=_STALLS, max_cycles=max_cycles)
        results: list[int] = []
        while left := [*operands[(done := len(results)) :]]:
            try:
                streams = {"i": left, "o": results}
                self._simulators[max_cycles].call({"count": len(left)}, {}, streams)
            except Stuck:
                break
            except OutOfCycles:
                if len(results) == done:
                    break
        return results

    def alone(self, operands: int, max_cycles: int = MAX_CYCLES) -> int | None:
        """With nothing before it or behind it. None if it gives no result."""
        if self._latency is None:
            return next(iter(self.in_series([operands], max_cycles)), None)
        unit, model = self._held
        model[unit.i.payload] = operands
        model.step(self._latency)
        return model[unit.o.payload]

    def restart(self) -> None:
        """As when it is switched on. A reset would leave some registers as they are."""
        self._simulators.clear()
        vars(self).pop("_held", None)

    @cached_property
    def _held(self) -> tuple[Operator, CompiledDesign]:
        model = CompiledDesign(unit := self._build())
        model.reset()
        model[unit.enable] = 1
        return unit, model


class _Harness(wiring.Component):
    """Drives it as a circuit would. A call is done once it has given `count` results."""

    start_valid: Signal
    start_ready: Signal
    done_valid: Signal
    done_ready: Signal
    count: Signal
    i: stream.Interface
    o: stream.Interface

    def __init__(self, unit: Operator, latency: int | None, depth: int) -> None:
        self._unit, self._latency, self._depth = unit, latency, depth
        self._widths = operands, result = len(unit.i.payload), len(unit.o.payload)
        streams = StreamPort("i", operands, True), StreamPort("o", result, False)
        self.ports = KernelPorts((ScalarPort("count", 32),), streams=streams)
        super().__init__(self.ports.members())

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.unit = self._unit
        if self._latency is None:
            self._with_credits(m)
        else:
            self._as_pipeline(m, self._latency)
        is_running, left = Signal(), Signal.like(self.count)
        m.d.comb += [self.start_ready.eq(~is_running), self.done_valid.eq(is_running & (left == 0))]
        with m.If(self.start_valid & self.start_ready):
            m.d.sync += [is_running.eq(1), left.eq(self.count)]
        with m.Elif(self.done_valid):
            m.d.sync += is_running.eq(~self.done_ready)
        with m.Else():
            m.d.sync += left.eq(left - fires(self.o))
        return m

    def _with_credits(self, m: Module) -> None:
        m.submodules.site = site = DecoupledLoad(*self._widths, self._depth + 2, transparent=False)
        self._gate(m, site.i)
        m.d.comb += site.i.payload.eq(self.i.payload)
        link(m, site.request, self._unit.i)
        link(m, self._unit.o, site.response)
        link(m, site.o, self.o)

    def _as_pipeline(self, m: Module, latency: int) -> None:
        """With a register of its own behind it, so that there is a stage to stall."""
        m.submodules.control = control = Pipeline(latency + 1)
        self._gate(m, control.i)
        m.d.comb += [
            self._unit.i.payload.eq(self.i.payload),
            self._unit.enable.eq(control.enable),
            self.o.valid.eq(control.o.valid),
            control.o.ready.eq(self.o.ready),
        ]
        with m.If(control.enable):
            m.d.sync += self.o.payload.eq(self._unit.o.payload)

    def _gate(self, m: Module, sink: stream.Interface) -> None:
        """No operands go in before the call has begun."""
        m.d.comb += [
            sink.valid.eq(self.i.valid & ~self.start_ready),
            self.i.ready.eq(sink.ready & ~self.start_ready),
        ]
