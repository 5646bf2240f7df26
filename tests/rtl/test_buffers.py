import pytest

from hlsgen_rtl.buffers import BypassFifo, Fifo, Pipeline, Register, Skid, buffer
from tests.rtl.harness import BACKWARDS, FORWARDS, Bench, Traffic

# Width, depth and block RAM: shallow and deep, narrow and wide, powers of two and not.
QUEUES = [
    *((0, depth, False) for depth in (1, 2, 5, 40)),
    *((1, depth, False) for depth in (1, 3, 24, 25)),
    *((8, depth, False) for depth in (2, 3, 4)),
    *((70, depth, False) for depth in (1, 2, 3, 7)),
    *((16, depth, True) for depth in (1, 2, 3, 8, 33)),
    (0, 8, True),
]


def bench_for(storage):
    def model(run):
        words = run.words(len(storage.i.payload), 120)
        return Traffic(
            {storage.i: words},
            {storage.o: words},
            busy=lambda: run.count(storage.i) > run.count(storage.o),
        )

    return Bench(storage, model)


def measure(storage, paths):
    """The latency, the capacity, and whether a token passes in every cycle."""
    bench = bench_for(storage).check(paths)
    run, capacity = bench.unstalled(), bench.blocked(storage.o).count(storage.i)
    return run.latency(storage.i, storage.o), capacity, run.is_full_rate(storage.o)


@pytest.mark.parametrize("width", [0, 8, 70])
def test_register(width):
    assert measure(Register(width), BACKWARDS) == (1, 1, True)


@pytest.mark.parametrize("width", [0, 8, 70])
def test_skid(width):
    assert measure(Skid(width), FORWARDS) == (0, 1, True)


@pytest.mark.parametrize(("width", "depth", "block_ram"), QUEUES)
def test_fifo(width, depth, block_ram):
    latency, capacity, full_rate = measure(Fifo(width, depth, block_ram=block_ram), [])
    assert latency == 1
    assert depth <= capacity < 2 * depth
    assert full_rate or depth == 1


@pytest.mark.parametrize(("width", "depth", "block_ram"), QUEUES)
def test_bypass_fifo(width, depth, block_ram):
    fifo = BypassFifo(width, depth, block_ram=block_ram)
    latency, capacity, full_rate = measure(fifo, FORWARDS)
    assert (latency, full_rate) == (0, True)
    assert depth <= capacity < 2 * depth


@pytest.mark.parametrize("transparent", [False, True])
@pytest.mark.parametrize("slots", [1, 2, 5])
def test_buffer_always_has_full_rate(slots, transparent):
    storage = buffer(8, slots, transparent=transparent)
    latency, capacity, full_rate = measure(storage, FORWARDS if transparent else BACKWARDS)
    assert (latency, full_rate) == (0 if transparent else 1, True)
    assert capacity >= slots


@pytest.mark.parametrize("stages", [1, 2, 5])
def test_pipeline(stages):
    assert measure(Pipeline(stages), [*BACKWARDS, "o.ready -> enable"]) == (stages, stages, True)


@pytest.mark.parametrize("stages", [1, 4])
def test_pipeline_keeps_its_datapath_in_step(stages):
    pipeline = Pipeline(stages)

    def model(run):
        registers = [None] * stages

        def watch():
            if run.fired(pipeline.o):
                assert registers[-1] == run.count(pipeline.o)
            if run[pipeline.enable]:
                registers[:] = [run.fired(pipeline.i) and run.count(pipeline.i), *registers[:-1]]

        return Traffic({pipeline.i: run.words(0)}, {pipeline.o: run.words(0)}, watch=watch)

    Bench(pipeline, model).check(["o.ready -> *"])
