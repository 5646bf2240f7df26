import pytest

from hlsgen_rtl.call import CallControl, DirectCall
from tests.rtl.harness import Bench, Traffic


@pytest.mark.parametrize("registered", [False, True])
@pytest.mark.parametrize(("argument_width", "result_width"), [(0, 0), (8, 0), (0, 8), (70, 33)])
def test_call_control(argument_width, result_width, registered):
    call = CallControl(argument_width, result_width, registered=registered)
    start, begin, results, done = call.start, call.begin, call.results, call.done

    def model(run):
        arguments, values = run.words(argument_width, 20), run.words(result_width, 20)
        returned, works_until, finished = [], 0, None

        def drive():
            run[call.working] = run.cycle < works_until

        def watch():
            nonlocal works_until, finished
            calls = run.count(done) - run.fired(done)
            is_running = run.count(start) - run.fired(start) > calls
            has_begun = run.count(begin) - run.fired(begin) > calls
            has_returned = run.count(results) - run.fired(results) > calls
            assert run[start.ready] == (not is_running)
            assert run[begin.valid] == (is_running and not has_begun)
            assert not is_running or run[call.arguments] == arguments[calls]
            if finished is None and has_begun and has_returned and not run[call.working]:
                finished = run.cycle
            assert run[done.valid] == (finished is not None and run.cycle >= finished + registered)
            if run.fired(done):
                finished = None
            if run.fired(begin):
                works_until = run.cycle + run.rng.choice([0, 2, 9])
            # A result that needs no work may come before all have taken the first token.
            returned[:] = values[: run.count(start)]

        return Traffic(
            {start: arguments, results: returned},
            {begin: [0] * len(values), done: values},
            drive=drive,
            watch=watch,
        )

    Bench(call, model).check([] if registered else ["working -> done.valid"])


@pytest.mark.parametrize(("argument_width", "result_width"), [(0, 0), (70, 33)])
def test_direct_call(argument_width, result_width):
    call = DirectCall(argument_width, result_width)

    def model(run):
        arguments, values = run.words(argument_width), run.words(result_width)

        def watch():
            if run.fired(call.begin):
                assert run[call.arguments] == arguments[run.count(call.begin) - 1]

        given = {call.start: arguments, call.results: values}
        return Traffic(given, {call.begin: run.words(0), call.done: values}, watch=watch)

    paths = ["start.valid -> begin.valid", "start.payload -> arguments", "results.* -> done.*"]
    paths += ["begin.ready -> start.ready", "done.ready -> results.ready"]
    run = Bench(call, model).check(paths).unstalled()
    assert run.latency(call.start, call.begin) == run.latency(call.results, call.done) == 0
