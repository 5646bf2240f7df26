import _thread
import threading

import numpy as np
import pytest
from amaranth.hdl import Signal
from amaranth.lib.memory import Memory

from hlsgen_rtl.ports import KernelPorts, MemoryPort, ScalarPort, Span, StreamPort
from hlsgen_sim import AddressError, OutOfCycles, ProtocolError, Simulator, Stuck
from tests.sim.circuits import call_control, circuit, poker, summer

WORDS = np.arange(1, 2001, dtype=np.uint32)
MEMORY = {"a": [Span(0, WORDS.data)]}
RESULT = (ScalarPort("result", 32),)


def add(simulator, n, first=0, memory=MEMORY):
    return simulator.call({"first": first, "n": n}, memory)


@pytest.mark.parametrize("latency", [1, 10, 1000])
def test_a_port_answers_one_request_a_cycle_after_its_latency(latency):
    simulator = Simulator(summer(), latency=latency)
    for n in (2000, 1, 7):
        outcome = add(simulator, n)
        assert outcome.results == [n * (n + 1) // 2]
        assert outcome.cycles == 1 + n + latency + 1
        assert outcome.requests == {"a": n}


def test_any_number_of_requests_may_be_outstanding():
    assert add(Simulator(summer(patient=True), stalls=0.2), 2000).results == [WORDS.sum()]


def test_stalls_follow_their_probability_and_their_seed():
    def run(seed):
        return add(Simulator(summer(), stalls=0.25, seed=seed, count=True), 2000)

    assert run(1) == run(1) != run(2)
    activity = run(1).activity["request"]
    assert activity.transfers == 2000
    assert activity.stalls / (activity.stalls + 2000) == pytest.approx(0.25, abs=0.03)


def test_latency_varies_with_stalls():
    simulator = Simulator(summer(), latency=100, stalls=0.5)
    cycles = [add(simulator, 1).cycles for _ in range(50)]
    assert 103 <= min(cycles) < 110 and max(cycles) > 150


def test_spans_may_be_many_unordered_overlapping_and_cut_through_words():
    data = WORDS.data.cast("B")
    spans = [Span(at, data[at : at + 7]) for at in range(0, 400, 5)][::-1]
    assert add(Simulator(summer()), 100, memory={"a": spans}).results == [5050]


def test_a_negative_span_wraps():
    memory = {"a": [Span(-8, WORDS[:5].data)]}
    simulator = Simulator(summer())
    assert add(simulator, 5, first=-2, memory=memory).results == [15]
    with pytest.raises(AddressError, match="read of address 65533 on port a"):
        add(simulator, 1, first=-3, memory=memory)


def test_byte_addresses():
    simulator, memory = Simulator(summer(byte_addressed=True)), {"a": [Span(400, WORDS.data)]}
    assert add(simulator, 3, first=404, memory=memory).results == [9]
    with pytest.raises(ProtocolError, match="multiple of 4"):
        add(simulator, 1, first=402, memory=memory)


@pytest.mark.parametrize(("width", "size"), [(1, 1), (12, 2), (24, 4), (130, 32), (512, 64)])
def test_words_of_any_width(width, size):
    simulator, data = Simulator(poker(width)), bytearray(b"\xff" * 3 * size)
    memory, ones = {"a": [Span(0, memoryview(data))]}, (1 << width) - 1
    simulator.call({"addr": 1, "write": 1, "data": ones - 1}, memory)
    assert data == b"\xff" * size + (ones - 1).to_bytes(size, "little") + b"\xff" * size
    for address, word in enumerate([ones, ones - 1, ones]):
        assert simulator.call({"addr": address, "write": 0, "data": 0}, memory).results == [word]


def test_a_word_partly_outside_memory():
    simulator, data = Simulator(poker(64, strobes=True)), bytearray(b"abcdefghijk")

    def access(address, write, strobes):
        inputs = {"addr": address, "write": write, "data": 0x5A5A5A5A5A5A5A5A, "strb": strobes}
        return simulator.call(inputs, {"a": [Span(0, memoryview(data))]}).results[0]

    access(1, 1, 0b101)
    access(0, 1, 0b10)
    assert data == b"aZcdefghZjZ"
    first, second = (access(1, 0, 0).to_bytes(8, "little") for _ in range(2))
    assert first[:3] == second[:3] == b"ZjZ" and first[3:] != second[3:]
    for arguments in [(1, 1, 0b1000), (2, 1, 0), (2, 0, 0)]:
        with pytest.raises(AddressError) as caught:
            access(*arguments)
        error = caught.value
        assert (error.port, error.address, error.is_write) == ("a", *arguments[:2])


def test_read_only_bytes_are_not_written():
    simulator, memory = Simulator(poker(8)), {"a": [Span(0, memoryview(b"xyz"))]}
    assert simulator.call({"addr": 0, "write": 0, "data": 0}, memory).results == [ord("x")]
    with pytest.raises(AddressError):
        simulator.call({"addr": 0, "write": 1, "data": 0}, memory)


def test_arguments_are_garbage_after_the_start():
    def describe(m, c):
        call_control(m, c, 1)
        m.d.comb += c.result.eq(c.x)

    simulator = Simulator(circuit(KernelPorts((ScalarPort("x", 32),), RESULT), describe))
    assert simulator.call({"x": 7}, {}).results != [7]


@pytest.mark.parametrize(
    ("delay", "written", "is_good"), [(1, 1, True), (2, 1, False), (1, 0, False)]
)
def test_ram_data_lasts_one_cycle_and_collisions_are_poisoned(delay, written, is_good):
    def describe(m, c):
        age = Signal(4)
        running, starts = call_control(m, c, age == delay)
        m.d.sync += age.eq(age + 1)
        with m.If(~running):
            m.d.sync += age.eq(1)
        m.d.comb += [c.a_rd_en.eq(starts), c.a_wr_en.eq(starts), c.a_wr_addr.eq(written)]
        m.d.comb += [c.a_wr_data.eq(5), c.result.eq(c.a_rd_data)]

    ports = KernelPorts((), RESULT, (MemoryPort("a", "ram", 1, 32, reads=True, writes=True),))
    words = np.array([5, 6], np.uint32)
    outcome = Simulator(circuit(ports, describe)).call({}, {"a": [Span(0, words.data)]})
    assert (outcome.results == [5]) == is_good
    assert words[written] == 5


@pytest.mark.parametrize("stalls", [0, 0.5])
def test_a_circuit_without_registers_takes_one_cycle(stalls):
    def describe(m, c):
        m.d.comb += [c.done_valid.eq(c.start_valid), c.start_ready.eq(c.done_ready)]
        m.d.comb += c.result.eq(c.x + 1)

    ports = KernelPorts((ScalarPort("x", 32),), RESULT)
    simulator = Simulator(circuit(ports, describe), stalls=stalls)
    for x in range(10):
        outcome = simulator.call({"x": x}, {})
        assert (outcome.results, outcome.cycles) == ([x + 1], 1)


def test_long_streams():
    def describe(m, c):
        call_control(m, c, c.i.valid & (c.i.payload == 0))
        m.d.comb += [c.o.valid.eq(c.i.valid & (c.i.payload != 0)), c.o.payload.eq(c.i.payload)]
        m.d.comb += c.i.ready.eq(c.o.valid & c.o.ready)

    ports = KernelPorts(streams=(StreamPort("i", 12, True), StreamPort("o", 12, False)))
    streams = {"i": [*range(1, 3000), 0, 9], "o": [77]}
    Simulator(circuit(ports, describe)).call({}, {}, streams)
    assert streams == {"i": [0, 9], "o": [77, *range(1, 3000)]}


def withdraws(m, c):
    m.d.sync += c.a_req_valid.eq(~c.a_req_valid)


def wavers(m, c):
    m.d.comb += c.a_req_valid.eq(1)
    m.d.sync += c.a_req_addr.eq(c.a_req_addr + 1)


def hurries(m, c):
    _, starts = call_control(m, c, 1)
    m.d.comb += c.a_req_valid.eq(starts)


def volunteers(m, c):
    m.d.comb += c.done_valid.eq(1)


@pytest.mark.parametrize(
    ("describe", "stalls", "message"),
    [
        (withdraws, 0.5, "withdrew a_req_valid"),
        (wavers, 0.5, "changed a_req_addr"),
        (hurries, 0, "request on a unanswered"),
        (volunteers, 0, "done unasked"),
    ],
)
def test_protocol_errors(describe, stalls, message):
    ports = KernelPorts(memories=(MemoryPort("a", "port", 8, 32, reads=True, writes=False),))
    with pytest.raises(ProtocolError, match=message):
        Simulator(circuit(ports, describe), stalls=stalls).call({}, MEMORY)


@pytest.mark.parametrize("engine", ["jit", "amaranth"])
def test_a_deadlock_is_found_although_a_register_samples_garbage(engine):
    def describe(m, c):
        call_control(m, c, 0)
        m.d.sync += c.result.eq(c.x)

    design = circuit(KernelPorts((ScalarPort("x", 32),), RESULT), describe)
    with pytest.raises(Stuck) as caught:
        Simulator(design, engine, stalls=0.5).call({"x": 1}, {})
    assert caught.value.cycle < 100


def counts_in_memory(m, c):
    m.submodules.count = count = Memory(shape=32, depth=1, init=[])
    read, write = count.read_port(domain="comb"), count.write_port()
    m.d.comb += [write.en.eq(1), write.data.eq(read.data + 1)]
    call_control(m, c, read.data == 300)


@pytest.mark.parametrize("engine", ["jit", "amaranth"])
def test_progress_inside_a_memory_is_no_deadlock(engine):
    assert Simulator(circuit(KernelPorts(), counts_in_memory), engine).call({}, {}).cycles == 300


def test_the_cycle_limit_is_exact():
    simulator = Simulator(summer(), max_cycles=103)
    assert add(simulator, 100).cycles == 103
    with pytest.raises(OutOfCycles) as caught:
        add(simulator, 500)
    assert (caught.value.cycle, caught.value.channels) == (103, {"request": (True, True)})
    with pytest.raises(OutOfCycles):
        add(simulator, 101)
    assert add(simulator, 4).results == [10]


def test_a_long_call_reports_progress_and_can_be_interrupted():
    seen, memory = [], {"a": [Span(0, np.ones(1 << 16, np.uint32).data)]}

    def progress(cycles):
        seen.append(cycles)
        if len(seen) == 20:
            threading.Thread(target=_thread.interrupt_main).start()

    simulator = Simulator(summer(), progress=progress)
    with pytest.raises(KeyboardInterrupt):
        add(simulator, 50_000_000, memory=memory)
    assert seen == sorted(set(seen))
    assert add(simulator, 4).results == [10]


def test_wrong_uses_are_named():
    for options in ({"engine": "vcs"}, {"latency": 0}, {"stalls": 1}, {"max_cycles": 0}):
        with pytest.raises(ValueError, match="must be"):
            Simulator(summer(), **options)
    with Simulator(summer()) as simulator:
        with pytest.raises(ValueError, match="input n is missing"):
            simulator.call({"first": 0}, MEMORY)
        with pytest.raises(ValueError, match="no memory b"):
            add(simulator, 1, memory={**MEMORY, "b": []})
    with pytest.raises(ValueError, match="closed"):
        add(simulator, 1)
