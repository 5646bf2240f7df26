import pytest

from hlsgen_rtl.forks import Fork, Join, LazyFork, Sink
from tests.rtl.harness import BACKWARDS, FORWARDS, Bench, Traffic

SIZES = [(0, 2), (8, 1), (8, 2), (70, 5)]


def copies(fork, **more):
    def model(run):
        words = run.words(len(fork.i.payload))
        return Traffic({fork.i: words}, dict.fromkeys(fork.o, words), **more)

    return model


@pytest.mark.parametrize(("width", "outputs"), SIZES)
def test_fork(width, outputs):
    fork = Fork(width, outputs)
    run = Bench(fork, copies(fork)).check(FORWARDS + BACKWARDS).unstalled()
    assert run.is_full_rate(fork.i)
    assert all(run.times[o] == run.times[fork.i] for o in fork.o)


def test_fork_serves_the_outputs_that_are_ready():
    fork = Fork(8, 3)
    run = Bench(fork, copies(fork)).blocked(fork.o[1])
    assert [run.count(channel) for channel in (fork.i, *fork.o)] == [0, 1, 0, 1]


@pytest.mark.parametrize(("width", "outputs"), SIZES)
def test_lazy_fork_serves_all_outputs_at_once(width, outputs):
    fork = LazyFork(width, outputs)

    def model(run):
        def watch():
            assert all(run.fired(o) == run.fired(fork.i) for o in fork.o)

        return copies(fork, watch=watch, may_withdraw=outputs > 1)(run)

    bench = Bench(fork, model).check([*FORWARDS, *BACKWARDS, "o.ready -> o.valid"])
    assert bench.unstalled().is_full_rate(fork.i)


@pytest.mark.parametrize(("width", "inputs"), SIZES)
def test_join(width, inputs):
    join = Join(width, inputs)

    def model(run):
        given = {i: run.words(width) for i in join.i}
        rows = zip(*given.values(), strict=True)
        packed = [sum(word << width * place for place, word in enumerate(row)) for row in rows]

        def watch():
            assert all(run.fired(i) == run.fired(join.o) for i in join.i)

        return Traffic(given, {join.o: packed}, watch=watch)

    bench = Bench(join, model).check([*FORWARDS, *BACKWARDS, "i.valid -> i.ready"])
    assert bench.unstalled().is_full_rate(join.o)


@pytest.mark.parametrize("width", [0, 8])
def test_sink(width):
    sink = Sink(width)
    bench = Bench(sink, lambda run: Traffic({sink.i: run.words(width, 10)}, {})).check([])
    assert bench.unstalled().times[sink.i] == list(range(10))
