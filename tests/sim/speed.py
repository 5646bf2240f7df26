"""Measures the engines on a pipeline of elastic stages: `python -m tests.sim.speed`."""

import resource
import time

from amaranth.hdl import Module, Mux, Signal
from hlsgen_rtl.ports import KernelPorts, ScalarPort
from hlsgen_sim import Simulator

from tests.sim.circuits import call_control, circuit


def pipeline(stages):
    """Each stage is a module: a 32-bit operation and a register, with a handshake."""

    def describe(m, c):
        to_send, to_take = Signal(32), Signal(32)
        _, starts = call_control(m, c, to_take == 0)
        valid, ready, data = to_send != 0, Signal(), to_send
        with m.If(valid & ready):
            m.d.sync += to_send.eq(to_send - 1)
        for index in range(stages):
            stage = Module()
            m.submodules += stage
            full, taken, word = Signal(), Signal(), Signal(32)
            stage.d.comb += ready.eq(~full | taken)
            results = (data + index, data ^ data >> 7, data * 69069, Mux(data[3], data, ~data))
            with stage.If(ready):
                stage.d.sync += [full.eq(valid), word.eq(results[index % 4])]
            valid, ready, data = full, taken, word
        m.d.sync += ready.eq(~ready | data[0])
        with m.If(valid & ready):
            m.d.sync += [to_take.eq(to_take - 1), c.result.eq(c.result + data)]
        with m.If(starts):
            m.d.sync += [to_send.eq(c.n), to_take.eq(c.n)]

    return circuit(KernelPorts((ScalarPort("n", 32),), (ScalarPort("result", 32),)), describe)


def measure(engine, stages, items):
    began = time.perf_counter()
    with Simulator(pipeline(stages), engine) as simulator:
        built = time.perf_counter() - began
        rates = []
        for _ in range(2):
            began = time.perf_counter()
            cycles = simulator.call({"n": items}, {}).cycles
            rates.append(cycles / (time.perf_counter() - began))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print(
        f"{engine:9} {stages:4} stages: built in {built:5.2f} s; {cycles:,} cycles at "
        f"{rates[0]:,.0f} a second, then {rates[1]:,.0f}; peak so far {peak} MB",
        flush=True,
    )


if __name__ == "__main__":
    measure("jit", 50, 6_700_000)
    measure("jit", 500, 2_000_000)
    measure("jit", 5000, 20_000)
    measure("verilator", 500, 1_000_000)
    measure("icarus", 500, 500)
    measure("amaranth", 500, 1)
