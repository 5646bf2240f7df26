"""The emitted Verilog against cocotbext-axi, under any traffic."""

import random
from dataclasses import replace

import pytest

from hlsgen_rtl.axi import AxiKernel, c_header
from hlsgen_rtl.verilog import component_to_verilog
from tests.rtl.axi.host import Call, run
from tests.rtl.axi.relay import PORTS, Request, encode, in_order, random_memory, relay, traffic

PAGE = 0x12_0000_0000


def run_relay(port, calls, folder, *, latency=1, pauses=0.0):
    circuit = relay(port)
    verilog = component_to_verilog(AxiKernel(circuit, latency=latency), circuit.name)
    return run(verilog, c_header(circuit), calls, folder, latency=latency, pauses=pauses)


def relayed(port, requests, base, memory, **options):
    arguments = {"n": len(requests), "key": (1 << 69) - 1}
    if not port.byte_addressed:
        arguments["a_base"] = base
    return Call(arguments, memory, {"requests": encode(port, requests, base)}, **options)


@pytest.mark.parametrize("kind", ["odd", "shared", "read-only", "write-only"])
def test_any_traffic_keeps_its_order(kind, tmp_path):
    port, rng = PORTS[kind], random.Random(kind)
    base = PAGE - 21 * port.word_size  # The subordinate checks that no burst crosses a page.
    requests, memory = traffic(port, rng, 160), random_memory(port, rng)
    call = relayed(port, requests, base, {base: memory})
    (outcome,) = run_relay(port, [call], tmp_path, latency=4, pauses=0.3)
    reads, final = in_order(port, requests, memory)
    assert {position: outcome.streams["responses"][position] for position in reads} == reads
    assert outcome.memory == {base: final}
    assert outcome.results == {"result": 1 << 69}
    assert not outcome.errors


def test_errors_are_kept_for_one_call_and_arguments_for_all_of_it(tmp_path):
    port, memory = PORTS["words"], {PAGE: bytes(range(16))}
    calls = [
        relayed(port, [Request(4), Request(0)], PAGE, memory),
        relayed(port, [Request(4, data=1), Request(0, data=1)], PAGE, memory),
        relayed(port, [Request(0)], PAGE + 2, memory),
        relayed(port, [Request(-1)] * 100, PAGE + 8, memory, meddle="a_base"),
    ]
    outcomes = run_relay(port, calls, tmp_path)
    assert [outcome.errors for outcome in outcomes] == [{"a"}, {"a"}, {"a"}, set()]
    assert outcomes[-1].streams["responses"] == [0x07060504] * 100


@pytest.mark.parametrize(
    ("change", "message"),
    [({"protocol": "ram"}, "a is a RAM"), ({"data_width": 1025}, "AXI carries at most 1024")],
)
def test_ports_that_axi_cannot_carry_are_refused(change, message):
    with pytest.raises(ValueError, match=message):
        AxiKernel(relay(replace(PORTS["words"], **change)))
