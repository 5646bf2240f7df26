import pytest

from hlsgen_rtl.regions import OverlappingSequencer, Sequencer
from tests.rtl.harness import Bench, Traffic

TRIPS = [1, 3, 1, 1, 2, 7] * 4


def bench(sequencer, interval, launch, length, *, overlaps):
    i, o = sequencer.i, sequencer.o

    def model(run):
        words = run.words(len(o.payload), len(TRIPS))
        repeats, ends = {}, {}

        def drive():
            run[sequencer.repeat] = repeats.get(run.cycle, run.rng.getrandbits(1))
            word = ends.get(run.cycle, run.rng.getrandbits(len(o.payload)))
            if not overlaps and run.count(i) > run.count(o):
                word = words[run.count(o)]
            run[sequencer.results] = word

        def watch():
            if run.fired(i):
                trips, first = TRIPS[run.count(i) - 1], run.cycle + launch
                repeats.update({first + n * interval: n < trips for n in range(1, trips + 1)})
                ends[run.cycle + (trips - 1) * interval + length] = words[run.count(i) - 1]

        def busy():
            return run.count(i) > run.count(o)

        return Traffic({i: [0] * len(TRIPS)}, {o: words}, busy, drive, watch)

    return Bench(sequencer, model)


def durations(run, sequencer):
    times = zip(run.times[sequencer.i], run.times[sequencer.o], strict=True)
    return [end - start for start, end in times]


@pytest.mark.parametrize(
    ("width", "interval", "launch", "length"), [(0, 1, 0, 1), (8, 1, 2, 9), (70, 5, 3, 8)]
)
def test_sequencer(width, interval, launch, length):
    sequencer = Sequencer(width, interval, launch, length)
    tested = bench(sequencer, interval, launch, length, overlaps=False)
    run = tested.check(["results -> o.payload"]).unstalled()
    assert durations(run, sequencer) == [(n - 1) * interval + length + 1 for n in TRIPS]
    assert tested.blocked(sequencer.o).count(sequencer.i) == 1


@pytest.mark.parametrize(
    ("width", "interval", "length", "capacity"), [(0, 1, 1, 3), (8, 1, 9, 11), (70, 4, 6, 2)]
)
def test_overlapping_sequencer(width, interval, length, capacity):
    sequencer = OverlappingSequencer(width, interval, length, capacity)
    tested = bench(sequencer, interval, 0, length, overlaps=True)
    run = tested.check(["repeat -> i.ready"]).unstalled()
    assert durations(run, sequencer) == [(n - 1) * interval + length + 1 for n in TRIPS]
    assert run.times[sequencer.i] == [interval * sum(TRIPS[:n]) for n in range(len(TRIPS))]
    assert tested.blocked(sequencer.o).count(sequencer.i) == capacity
