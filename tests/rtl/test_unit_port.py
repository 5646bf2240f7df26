import pytest

from hlsgen_rtl.sharing import UnitPort
from tests.rtl.harness import Bench, Traffic

PATHS = ["requests.valid -> operands.*", "requests.payload -> operands.payload"]
PATHS += ["requests.valid -> requests.ready", "operands.ready -> requests.ready"]
PATHS += ["result.payload -> responses.payload"]


@pytest.mark.parametrize("iterates", [False, True])
@pytest.mark.parametrize(("width", "sites", "latency"), [(1, 1, 1), (8, 3, 4), (70, 8, 2)])
def test_unit_port(width, sites, latency, iterates):
    port = UnitPort(width, width, sites, None if iterates else latency)
    ones = (1 << width) - 1

    def model(run):
        operands = {request: run.words(width, 15) for request in port.requests}
        results = {}

        def drive():
            run[port.operands.ready] = not (iterates and results)
            run[port.result.valid] = iterates and run.cycle in results
            run[port.result.payload] = results.pop(run.cycle, run.rng.getrandbits(width))

        def watch():
            asking = [request for request in port.requests if run[request.valid]]
            winners = [request for request in port.requests if run.fired(request)]
            assert winners == asking[: run[port.operands.ready]]
            assert run[port.operands.valid] == bool(asking) and run[port.result.ready]
            if winners:
                results[run.cycle + latency] = run[port.operands.payload] ^ ones

        inverted = ([word ^ ones for word in words] for words in operands.values())
        wanted = dict(zip(port.responses, inverted, strict=True))
        return Traffic(operands, wanted, drive=drive, watch=watch, eager=port.responses)

    run = (
        Bench(port, model).check(PATHS + ["result.valid -> responses.valid"] * iterates).unstalled()
    )
    assert run.latency(port.requests[0], port.responses[0]) == latency
    assert run.is_full_rate(*port.responses) != iterates
