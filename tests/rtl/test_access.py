import pytest

from hlsgen_rtl.access import AddressQueue, DecoupledLoad, RamLoad, RereadingLoad, StateGate
from tests.rtl.harness import BACKWARDS, FORWARDS, Bench, Traffic

GATE_PATHS = [*FORWARDS, *BACKWARDS, "blocked -> o.valid", "blocked -> i.ready"]


def gate_bench(gate, tokens, *, blocks):
    def model(run):
        words = run.words(len(gate.i.payload))

        def drive():
            run[gate.blocked] = blocks and gate.o not in run.stalled and run.rng.getrandbits(1)

        def watch():
            assert run.fired(gate.i) == run.fired(gate.o)
            assert not (run[gate.blocked] and run[gate.o.valid])
            assert run.count(gate.done) <= run.count(gate.o) - run.fired(gate.o)

        return Traffic(
            {gate.i: words},
            {gate.o: words, gate.done: run.words(0) if tokens else []},
            busy=lambda: tokens and run.count(gate.o) > run.count(gate.done),
            drive=drive,
            watch=watch,
        )

    return Bench(gate, model)


@pytest.mark.parametrize(("width", "tokens"), [(0, 0), (0, 2), (8, 0), (8, 1), (70, 3)])
def test_state_gate(width, tokens):
    gate = StateGate(width, tokens)
    gate_bench(gate, tokens, blocks=True).check(GATE_PATHS)
    bench = gate_bench(gate, tokens, blocks=False)
    run = bench.unstalled()
    assert run.is_full_rate(gate.o) or tokens == 1
    if tokens:
        assert run.latency(gate.o, gate.done) == 1
        assert bench.blocked(gate.done).count(gate.o) == tokens


def load_bench(load, latency, *, is_ram=False, stalls=True):
    def model(run):
        addresses = run.words(len(load.i.payload))
        words, answers = run.words(len(load.o.payload)), []

        def watch():
            assert run[load.response.ready]
            assert run.fired(load.i) == run.fired(load.request)
            if run.cycle + 1 - latency in run.times[load.request]:
                answers.append(words[len(answers)])

        return Traffic(
            {load.i: addresses, load.response: answers},
            {load.request: addresses, load.o: words},
            busy=lambda: run.count(load.i) > run.count(load.o),
            watch=watch,
            eager=[load.request, load.response] * is_ram + [load.o] * (not stalls),
        )

    return Bench(load, model)


REQUEST_PATHS = ["i.valid -> request.valid", "i.payload -> request.payload"]
REQUEST_PATHS += ["request.ready -> i.ready"]
RESPONSE_PATHS = ["response.valid -> o.valid", "response.payload -> o.payload"]


@pytest.mark.parametrize("transparent", [True, False])
@pytest.mark.parametrize(
    ("address_width", "width", "capacity", "latency", "block_ram"),
    [
        (0, 0, 2, 1, False),
        (4, 8, 1, 1, False),
        (4, 8, 1, 4, False),
        (4, 8, 2, 1, False),
        (4, 8, 3, 1, False),
        (40, 70, 5, 3, False),
        (10, 16, 12, 10, True),
        (10, 16, 35, 2, True),
    ],
)
def test_decoupled_load(address_width, width, capacity, latency, block_ram, transparent):
    load = DecoupledLoad(
        address_width, width, capacity, transparent=transparent, block_ram=block_ram
    )
    bench = load_bench(load, latency).check(REQUEST_PATHS + RESPONSE_PATHS * transparent)
    run = bench.unstalled()
    assert run.latency(load.i, load.o) == latency + (not transparent)
    assert run.is_full_rate(load.o) or capacity <= run.latency(load.i, load.o)
    assert bench.blocked(load.o).count(load.request) == capacity


@pytest.mark.parametrize("transparent", [True, False])
@pytest.mark.parametrize(("width", "latency"), [(0, 1), (70, 9)])
def test_a_load_without_queues_keeps_the_full_rate(width, latency, transparent):
    load = DecoupledLoad(4, width, latency + 2, transparent=transparent, queues=False)
    bench = load_bench(load, latency, stalls=False)
    run = bench.check(REQUEST_PATHS + RESPONSE_PATHS * transparent).unstalled()
    assert run.latency(load.i, load.o) == latency + (not transparent)
    assert run.is_full_rate(load.o)


@pytest.mark.parametrize("width", [0, 8, 70])
def test_ram_load(width):
    load = RamLoad(4, width)
    paths = [*REQUEST_PATHS, *RESPONSE_PATHS, *BACKWARDS, "o.ready -> request.valid"]
    paths += ["response.valid -> *"]
    bench = load_bench(load, 1, is_ram=True).check(paths)
    run = bench.unstalled()
    assert (run.latency(load.i, load.o), bench.blocked(load.o).count(load.i)) == (1, 1)
    assert run.is_full_rate(load.o)


@pytest.mark.parametrize(("address_width", "width"), [(0, 8), (4, 8), (6, 70)])
def test_rereading_load(address_width, width):
    load = RereadingLoad(address_width, width)

    def model(run):
        addresses, words = run.words(address_width), run.words(width, 1 << address_width)
        answer = None

        def drive():
            run[load.request.ready], run[load.response.valid] = 1, answer is not None
            run[load.response.payload] = run.rng.getrandbits(width) if answer is None else answer

        def watch():
            nonlocal answer
            answer = words[run[load.request.payload]] if run[load.request.valid] else None

        return Traffic(
            {load.i: addresses},
            {load.o: [words[address] for address in addresses]},
            busy=lambda: run.count(load.i) > run.count(load.o),
            drive=drive,
            watch=watch,
        )

    paths = [*REQUEST_PATHS, *RESPONSE_PATHS, *BACKWARDS, "o.ready -> request.*"]
    bench = Bench(load, model).check([*paths, "response.valid -> *"])
    run = bench.unstalled()
    assert (run.latency(load.i, load.o), bench.blocked(load.o).count(load.i)) == (1, 1)
    assert run.is_full_rate(load.o)


@pytest.mark.parametrize(
    ("width", "depth", "probes"),
    [(0, 2, 1), (2, 0, 1), (2, 1, 1), (3, 2, 0), (4, 3, 2), (40, 8, 3)],
)
def test_address_queue(width, depth, probes):
    queue = AddressQueue(width, depth, probes)
    i, announced, o = queue.i, queue.announced, queue.o

    def model(run):
        addresses = run.words(width)

        def drive():
            nearby = addresses[max(run.count(o) - 1, 0) : run.count(i) + 2]
            for probe in queue.probe:
                run[probe] = run.rng.choice(nearby) ^ run.rng.choice([0, 0, 1 << width >> 1])

        def watch():
            offered = run.count(i) - run.fired(i) + run[i.valid]
            pending = addresses[run.count(o) - run.fired(o) : offered]
            assert max(run.count(announced), run.count(o)) <= offered
            is_held = run.count(i) - run.fired(i) > run.count(o) - run.fired(o)
            assert is_held <= run[queue.busy] <= bool(pending)
            for probe, hit in zip(queue.probe, queue.hit, strict=True):
                assert run[hit] == (run[probe] in pending)

        return Traffic(
            {i: addresses}, {announced: run.words(0), o: addresses}, drive=drive, watch=watch
        )

    paths = ["i.valid -> announced.valid", "announced.ready -> i.ready", *FORWARDS]
    paths += [] if depth else BACKWARDS
    bench = Bench(queue, model).check([*paths, "i.* -> hit", "probe -> hit"])
    run = bench.unstalled()
    assert (run.latency(i, announced), run.latency(i, o)) == (0, 0)
    assert run.is_full_rate(o)
    assert bench.blocked(o).count(i) == depth
