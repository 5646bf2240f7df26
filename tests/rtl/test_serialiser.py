import pytest

from hlsgen_rtl.serialiser import Serialiser
from tests.rtl.harness import Bench, Traffic

WIDTH = 9


def bench_for(slots, steps):
    """`steps` gives, for a run, the slots that each token fills."""
    serialiser = Serialiser(WIDTH, slots)

    def model(run):
        given, wanted = [], []
        for filled in steps(run):
            items = run.words(WIDTH, slots)
            given.append(
                sum((x << 1 | (n in filled)) << n * (WIDTH + 1) for n, x in enumerate(items))
            )
            wanted += [items[n] for n in filled]
        return Traffic({serialiser.i: given}, {serialiser.o: wanted})

    return serialiser, Bench(serialiser, model)


@pytest.mark.parametrize("slots", [2, 3, 7])
def test_items_come_in_order(slots):
    def steps(run):
        return [[n for n in range(slots) if run.rng.random() < 0.5] for _ in range(60)]

    bench_for(slots, steps)[1].check(["i.payload -> i.ready"])


def test_a_burst_does_not_hold_up_the_steps_behind_it():
    serialiser, bench = bench_for(5, lambda _: [[], [], [], [], range(5), [0], [0], [0]] * 10)
    run = bench.unstalled()
    assert run.is_full_rate(serialiser.i) and run.is_full_rate(serialiser.o)
