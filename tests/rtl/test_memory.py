import random

import pytest

from hlsgen_rtl.memory import LocalRam, MemoryResponse, RamPort, RequestPort
from hlsgen_rtl.ports import MemoryPort
from hlsgen_sim import CompiledDesign
from tests.rtl.harness import FORWARDS, Bench, Bundle, Traffic, Turns

# Readers, writers and strobes.
USERS = [(1, 0, False), (3, 0, False), (0, 1, False), (0, 2, True), (1, 1, False), (4, 2, True)]


def port_for(protocol, readers, writers, strobes):
    return MemoryPort("a", protocol, 5, 16, readers > 0, writers > 0, strobes)


def write_fields(word):
    return {"addr": word % 32, "data": (word >> 5) % (1 << 16), "strb": word >> 21}


def requests_for(run, adapter):
    return {i: run.words(len(i.payload), 20) for i in (*adapter.writes, *adapter.reads)}


@pytest.mark.parametrize(
    ("width", "readers", "capacity"), [(0, 2, 2), (8, 0, 3), (8, 1, 1), (70, 3, 4), (8, 4, 11)]
)
def test_memory_response(width, readers, capacity):
    router = MemoryResponse(width, readers, capacity)
    issued, i = router.issued, router.i

    def model(run):
        words, answers = run.words(width), []
        owners = [run.rng.randint(0, readers) for _ in words]
        wanted = {o: [] for o in router.o}
        for word, owner in zip(words, owners, strict=True):
            if owner:
                wanted[router.o[owner - 1]].append(word)

        def watch():
            assert run[i.ready]
            assert run[issued.ready] or run.count(issued) - run.count(i) + run.fired(i) >= capacity
            owner = owners[run.count(i) - 1] if run.fired(i) else 0
            assert all(run.fired(o) == (n == owner) for n, o in enumerate(router.o, 1))
            answers[:] = words[: run.count(issued)]

        return Traffic(
            {issued: owners, i: answers},
            wanted,
            busy=lambda: run.count(issued) > run.count(i),
            watch=watch,
            eager=router.o,
        )

    Bench(router, model).check(FORWARDS)


@pytest.mark.parametrize(("latency", "capacity"), [(1, 1), (1, 3), (9, 11)])
@pytest.mark.parametrize(("readers", "writers", "strobes"), USERS)
def test_request_port(readers, writers, strobes, latency, capacity):
    adapter = RequestPort(port_for("port", readers, writers, strobes), readers, writers, capacity)
    pins, is_lone_reader = adapter.pins, (readers, writers) == (1, 0)
    names = [name for name in ("addr", "data", "strb", "write") if f"req_{name}" in pins]
    request = Bundle(pins["req_valid"], pins["req_ready"], *(pins[f"req_{n}"] for n in names))
    data = [pins["resp_data"]] if readers else []
    response = Bundle(pins["resp_valid"], pins["resp_ready"], *data)

    def model(run):
        given, words, answers = requests_for(run, adapter), [], []
        turns = Turns(run, given, request)
        wanted = {channel: [] for channel in (request, *adapter.responses)}

        def watch():
            assert run[response.ready]
            if winner := turns.winner():
                fields = write_fields(run[winner.payload]) | {"write": winner in adapter.writes}
                wanted[request].append(tuple(fields[name] for name in names))
                words.append(run.rng.getrandbits(16))
                if winner in adapter.reads:
                    wanted[adapter.responses[adapter.reads.index(winner)]].append(words[-1])
            if run.cycle + 1 - latency in run.times[request]:
                answers.append((words[len(answers)],)[: len(data)])

        return Traffic(
            given | {response: answers},
            wanted,
            busy=lambda: not is_lone_reader and run.count(request) > run.count(response),
            watch=watch,
            eager=adapter.responses,
        )

    paths = ["*.valid -> req_*", "*.payload -> req_*", "*.valid -> *.ready", "req_ready -> *.ready"]
    paths += ["resp_valid -> responses.valid", "resp_data -> responses.payload"]
    bench = Bench(adapter, model).check(paths)
    run = bench.unstalled()
    assert run.times[request][0] == 0
    assert run.is_full_rate(request) or capacity < latency + 2
    for read, answer in zip(adapter.reads, adapter.responses, strict=True):
        assert run.latency(read, answer) == latency
    if not is_lone_reader:
        assert capacity <= bench.blocked(response).count(request) < 2 * capacity


@pytest.mark.parametrize(("readers", "writers", "strobes"), USERS)
def test_ram_port(readers, writers, strobes):
    adapter = RamPort(port_for("ram", readers, writers, strobes), readers, writers)
    pins = adapter.pins

    def model(run):
        wanted = {response: [] for response in adapter.responses}
        asker = None

        def drive():
            if readers:
                run[pins["rd_data"]] = run.rng.getrandbits(16)

        def granted(kind, requests, *names):
            winner = next((i for i in requests if run[i.valid]), None)
            assert all(run.fired(i) == (i is winner) for i in requests)
            assert not requests or run[pins[f"{kind}_en"]] == (winner is not None)
            if winner:
                fields = (pins[f"{kind}_{n}"] for n in names if f"{kind}_{n}" in pins)
                expected = write_fields(run[winner.payload]).values()
                assert all(run[pin] == value for pin, value in zip(fields, expected, strict=False))
            return winner

        def watch():
            nonlocal asker
            for read, response in zip(adapter.reads, adapter.responses, strict=True):
                assert run.fired(response) == (read is asker)
                wanted[response] += [run[pins["rd_data"]]] * (read is asker)
            granted("wr", adapter.writes, "addr", "data", "strb")
            asker = granted("rd", adapter.reads, "addr")

        given = requests_for(run, adapter)
        return Traffic(given, wanted, busy=lambda: False, drive=drive, watch=watch, eager=wanted)

    paths = ["reads.* -> rd_*", "writes.* -> wr_*", "rd_data -> responses.payload"]
    paths += ["reads.valid -> reads.ready", "writes.valid -> writes.ready"]
    Bench(adapter, model).check(paths)


@pytest.mark.parametrize(
    ("address_width", "width", "writes", "strobes"),
    [
        (0, 8, True, False),
        (3, 1, True, False),
        (3, 12, False, False),
        (3, 12, True, False),
        (2, 8, True, True),
        (3, 64, True, True),
    ],
)
def test_local_ram(address_width, width, writes, strobes):
    rng, depth = random.Random(width), 1 << address_width
    port = MemoryPort("a", "ram", address_width, width, True, writes, strobes)
    size = port.word_size
    stored = [rng.getrandbits(8 * size) for _ in range(depth - depth // 4)]
    ram = LocalRam(port, b"".join(word.to_bytes(size, "little") for word in stored))
    words = [word % (1 << width) for word in stored] + [0] * (depth // 4)
    design = CompiledDesign(ram)
    for _ in range(300):
        pins = {name: rng.getrandbits(len(pin)) for name, pin in ram.pins.items()}
        for name in pins.keys() - {"rd_data"}:
            design[ram.pins[name]] = pins[name]
        design.step()
        written = pins["wr_addr"] if pins.get("wr_en") else None
        if pins["rd_en"] and pins["rd_addr"] != written:
            assert design[ram.pins["rd_data"]] == words[pins["rd_addr"]]
        if written is not None:
            mask = sum(0xFF << 8 * n for n in range(size) if pins.get("wr_strb", -1) >> n & 1)
            words[written] = words[written] & ~mask | pins["wr_data"] & mask
