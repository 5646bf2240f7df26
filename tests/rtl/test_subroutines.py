import pytest

from hlsgen_rtl.subroutines import CallSite
from tests.rtl.harness import Bench, Traffic


@pytest.mark.parametrize(("argument_width", "result_width"), [(0, 0), (8, 0), (0, 8), (70, 33)])
def test_call_site(argument_width, result_width):
    site = CallSite(argument_width, result_width)

    def model(run):
        arguments, results, answers = run.words(argument_width), run.words(result_width), []

        def watch():
            answers[:] = results[: run.count(site.request)]
            assert run.count(site.request) <= run.count(site.o) + 1

        return Traffic(
            {site.i: arguments, site.response: answers},
            {site.request: arguments, site.o: results},
            busy=lambda: run.count(site.request) - run.count(site.o),
            watch=watch,
        )

    paths = ["i.valid -> request.valid", "i.payload -> request.payload", "request.ready -> i.ready"]
    assert Bench(site, model).check(paths).unstalled().latency(site.response, site.o) == 1
