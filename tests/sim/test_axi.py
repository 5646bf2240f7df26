import random

import pytest

from hlsgen_rtl.axi import EXTRA_LATENCY
from hlsgen_rtl.ports import ScalarPort, Span
from hlsgen_sim import Simulator
from hlsgen_sim.axi import through_axi
from tests import tools
from tests.rtl.axi.relay import PORTS, Request, encode, in_order, random_memory, relay, traffic

BASE = 0x7F12_3456_7FC0


def call(simulator, port, requests, initial, **inputs):
    """Checks one call against an in-order memory, and gives its cycles."""
    memory, responses = bytearray(initial), []
    outcome = simulator.call(
        {"n": len(requests), "key": (1 << 69) - 1, **inputs},
        {"a": [Span(BASE * port.byte_addressed, memoryview(memory))]},
        {"requests": encode(port, requests, BASE), "responses": responses},
    )
    reads, final = in_order(port, requests, initial)
    assert outcome.results == [1 << 69]
    assert len(responses) == len(requests)
    assert {position: responses[position] for position in reads} == reads
    assert memory == final
    return outcome.cycles


@pytest.mark.parametrize("kind", PORTS)
def test_any_traffic_keeps_its_order(kind):
    port, rng = PORTS[kind], random.Random(kind)
    circuit = through_axi(relay(port), latency=7)
    with Simulator(circuit, latency=rng.choice([1, 7, 80]), stalls=0.3) as simulator:
        for count in (2000, 0, 1, 500):
            call(simulator, port, traffic(port, rng, count), random_memory(port, rng))


def test_a_base_that_the_kernel_reads_is_the_base_of_its_bus():
    port, rng = PORTS["words"], random.Random(0)
    with Simulator(through_axi(relay(port, ScalarPort("a_base", 64))), stalls=0.1) as simulator:
        call(simulator, port, traffic(port, rng, 100), random_memory(port, rng), a_base=BASE)


def test_reads_and_writes_of_different_words_overlap():
    port, n, latency, lead = PORTS["words"], 2000, 100, 200
    reads = [Request(i) for i in range(n + lead)]
    update = [r for i in range(n) for r in (Request(i + lead), Request(i, data=i))]
    with Simulator(through_axi(relay(port), latency=latency), latency=latency) as simulator:
        for requests in (reads, reads[::-1], update):
            cycles = call(simulator, port, requests, bytes(4 * (n + lead)))
            assert len(requests) + latency < cycles <= len(requests) + latency + 2 * EXTRA_LATENCY


@pytest.mark.parametrize("engine", ["amaranth", "icarus"])
def test_engines_agree(engine):
    if engine == "icarus":
        tools.require("iverilog")
    port, rng = PORTS["halves"], random.Random(1)
    requests, memory = traffic(port, rng, 40), random_memory(port, rng)
    circuit, cycles = through_axi(relay(port)), []
    for name in ("jit", engine):
        with Simulator(circuit, engine=name, stalls=0.2) as simulator:
            cycles.append(call(simulator, port, requests, memory))
    assert cycles[0] == cycles[1]
