"""Two kernels chained by streams inside a hand-written Amaranth design.

A counter makes a square wave, one kernel smooths it, and another finds the largest step.
"""

from amaranth.hdl import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import Out
from amaranth.sim import Simulator

import hlsgen
from hlsgen import InStream, OutStream, i16, kernel, u16

SAMPLES = 64


@kernel
def smooth(samples: InStream[i16], smoothed: OutStream[i16], n: u16) -> None:
    level: i16 = 0
    for _ in range(n):
        level += (samples.get() - level) >> 2
        smoothed.put(level)


@kernel
def largest_step(samples: InStream[i16], n: u16) -> u16:
    largest: u16 = 0
    previous: i16 = 0
    for _ in range(n):
        sample = samples.get()
        largest = max(largest, abs(sample - previous))
        previous = sample
    return largest


class Monitor(wiring.Component):
    """Measures the wave again and again."""

    step: Out(16)
    measured: Out(1)

    def elaborate(self, platform):
        m = Module()
        m.submodules.smooth = first = hlsgen.compile(smooth).component()
        m.submodules.largest_step = second = hlsgen.compile(largest_step).component()

        phase = Signal(4)
        m.d.comb += [first.samples.valid.eq(1), first.samples.payload.eq(Mux(phase[3], 900, -300))]
        with m.If(first.samples.ready):
            m.d.sync += phase.eq(phase + 1)

        wiring.connect(m, first.smoothed, second.samples)
        for stage in first, second:
            m.d.comb += [stage.start_valid.eq(1), stage.n.eq(SAMPLES), stage.done_ready.eq(1)]
        m.d.comb += [self.step.eq(second.result), self.measured.eq(second.done_valid)]
        return m


if __name__ == "__main__":
    smoothed = []
    smooth([900 if i & 8 else -300 for i in range(SAMPLES)], smoothed, SAMPLES)
    expected = largest_step(smoothed, SAMPLES)

    monitor = Monitor()

    async def watch(context):
        (step,) = await context.tick().sample(monitor.step).until(monitor.measured)
        assert step == expected
        print(f"the largest step is {step}")

    simulator = Simulator(monitor)
    simulator.add_clock(20e-9)
    simulator.add_testbench(watch)
    simulator.run()
