import random
from dataclasses import replace
from itertools import product

import pytest

from hlsgen_rtl.axi import EXTRA_LATENCY
from hlsgen_rtl.ports import ScalarPort, Span
from hlsgen_sim import Simulator
from hlsgen_sim.axi import through_axi
from hlsgen_sim.placement import Placement
from tests import tools
from tests.rtl.axi.relay import (
    PACKED,
    PORTS,
    Request,
    answers,
    encode,
    in_order,
    random_memory,
    relay,
    traffic,
)

BASE = 0x7F12_3456_7FC0


def call(simulator, port, requests, initial, **inputs):
    """Checks one call against an in-order memory."""
    memory, responses = bytearray(initial), []
    placed = Placement(relay(port).ports)(
        {"n": len(requests), "key": (1 << 69) - 1, **inputs},
        {"a": [Span(BASE * port.byte_addressed, memoryview(memory))]},
    )
    streams = {"requests": encode(port, requests, BASE), "responses": responses}
    outcome = simulator.call(*placed, streams)
    reads, final = in_order(port, requests, initial)
    assert outcome.results == [1 << 69]
    assert answers(port, requests, responses, len(initial)) == reads
    assert memory == final
    return outcome


@pytest.mark.parametrize("kind", PORTS)
def test_any_traffic_keeps_its_order(kind):
    port, rng = PORTS[kind], random.Random(kind)
    circuit = through_axi(relay(port), latency=7)
    with Simulator(circuit, latency=rng.choice([1, 7, 80]), stalls=0.3) as simulator:
        for count in (2000, 0, 1, 500):
            call(simulator, port, traffic(port, rng, count), random_memory(port, rng))


def bases(port):
    """Aligned, and the least, the greatest and some other number of elements beyond that."""
    lanes = sorted({0, 1, port.lanes // 2, port.lanes * 5 // 8, port.lanes - 1})
    return [{} if port.byte_addressed else {"a_base": BASE + n * port.element_size} for n in lanes]


@pytest.mark.parametrize("kind", PACKED)
def test_packed_traffic_keeps_its_order_at_any_base(kind):
    port, rng = PACKED[kind], random.Random(kind)
    circuit = through_axi(relay(port), latency=7, in_flight={"a": rng.choice([0, 150])})
    with Simulator(circuit, latency=rng.choice([1, 7, 80]), stalls=0.3) as simulator:
        for base in bases(port):
            for count in (2000, 0, 1):
                call(simulator, port, traffic(port, rng, count), random_memory(port, rng), **base)


@pytest.mark.parametrize("writes", [False, True])
def test_a_packed_stream_takes_one_more_beat_if_it_is_unaligned(writes):
    port, n, latency = PACKED["packed"], 500, 30
    whole = [Request(i, i if writes else None) for i in range(n)]
    by_lane = [replace(r, strobes=15 << 4 * lane) for r in whole for lane in range(port.lanes)]
    with Simulator(through_axi(relay(port), latency=latency), latency=latency) as simulator:
        for skew, requests in product((0, 4, 12), (whole, by_lane)):
            outcome = call(simulator, port, requests, bytes(16 * n), a_base=BASE + skew)
            assert outcome.requests == {"a": n + bool(skew)}
            assert outcome.cycles <= len(requests) + latency + 2 * EXTRA_LATENCY


def test_a_word_that_is_updated_lane_by_lane_is_read_once_and_written_once():
    port, n = PACKED["packed"], 50
    requests = [
        request
        for word, lane in product(range(n), range(port.lanes))
        for request in (Request(word), Request(word, word + 1 << 32 * lane, 15 << 4 * lane))
    ]
    with Simulator(through_axi(relay(port), latency=10), latency=10) as simulator:
        for skew in (0, 8):
            outcome = call(simulator, port, requests, bytes(16 * n), a_base=BASE + skew)
            assert outcome.requests == {"a": 2 * (n + bool(skew))}


def test_a_seed_places_packed_arrays_at_any_element():
    ports, memory = relay(PACKED["packed"]).ports, {"a": [Span(0, memoryview(bytearray(16)))]}
    for seed, expected in (None, {0}), (0, {0, 4, 8, 12}):
        place = Placement(ports, seed)
        assert {place({}, memory)[0]["a_base"] % 16 for _ in range(40)} == expected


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
            cycles = call(simulator, port, requests, bytes(4 * (n + lead))).cycles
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
            cycles.append(call(simulator, port, requests, memory).cycles)
    assert cycles[0] == cycles[1]
