"""Tasks, lists of channels, and the depths that the compiler gives to channels."""

import re
import runpy

import numpy as np
import pytest

import hlsgen
from hlsgen import (
    Array,
    Fifo,
    InStream,
    OutStream,
    UInt,
    i32,
    kernel,
    tasks,
    u8,
    u16,
    unroll,
    zeros,
)
from hlsgen.errors import Deadlock, Refused
from hlsgen.report.summary import to_json
from tests.system.common import ROOT
from tests.system.stream_kernels import centre


def both(function, *arguments, **options):
    """Runs it in software and then in a stalled circuit, and gives the last argument."""
    plain = [x.copy() if hasattr(x, "copy") else x for x in arguments]
    result = function(*plain)
    assert hlsgen.compile(function, stalls=0.3, **options).simulate(*arguments).result == result
    assert np.array_equal(plain[-1], arguments[-1])
    return arguments[-1] if result is None else result


def double(requests, replies, n):
    for _ in range(n):
        replies.put(2 * requests.get())


@kernel
def ping_pong(n: u8) -> i32:
    requests, replies = Fifo(i32, 1), Fifo(i32, 1)
    value: i32 = 1
    with tasks():
        double(requests, replies, n)
        for _ in range(n):
            requests.put(value)
            value = replies.get() + 1
    return value


def test_channels_may_form_a_cycle_and_a_task_may_leave_a_result():
    assert both(ping_pong, 9) == 1023


@kernel
def in_a_loop(data: Array[i32, 8], rounds: u8) -> i32:
    there, back = Fifo(i32), Fifo(i32)
    value: i32 = 0
    for i in range(rounds):
        sent = value + data[i]
        with tasks():
            value = back.get()
            double(there, back, 1)
            there.put(sent)
    return value


def test_a_block_in_a_loop_runs_its_tasks_in_any_order():
    assert both(in_a_loop, [1] * 8, 3) == 14


def delay(source, sink, length, width):
    line = zeros(u8, length)
    while True:
        for i in range(length):
            sink.put(UInt[width](line[i]))
            line[i] = source.get()


@kernel
def delays(source: InStream[u8], sink: OutStream[u8]) -> None:
    links = [source] + [Fifo(u8) for _ in range(2)] + [sink]
    with tasks():
        for s in unroll(range(3)):
            delay(links[s], links[s + 1], 1 << s, 8 - s)


def test_an_unrolled_index_sizes_arrays_and_types_and_picks_channels():
    assert both(delays, [255, 1, 2] + [9] * 6, []) == [0] * 7 + [63, 1, 2, 9, 9]


def add(a, b, out):
    for x, y in zip(a, b, strict=False):
        out.put(x + y)


def count(out):
    n: u16 = 0
    while True:
        out.put(n)
        n += 1


@kernel
def numbered(samples: InStream[u16], out: OutStream[u16]) -> None:
    numbers = Fifo(u16)
    with tasks():
        count(numbers)
        add(samples, numbers, out)


def test_a_source_that_never_ends_waits_for_its_reader():
    assert both(numbered, [100] * 50, []) == list(range(100, 150))


@kernel
def deal(
    cards: InStream[u8], north: OutStream[u8], east: OutStream[u8], west: OutStream[u8]
) -> None:
    hands = [north, east, west]
    for number, card in enumerate(cards):
        hands[card % 3].put(number)


def test_an_index_of_the_data_picks_a_channel():
    assert both(deal, [2, 0, 5, 1, 8], [], [], []) == [0, 2, 4]


@kernel
def unprimed(setpoints: InStream[i32], out: OutStream[i32]) -> None:
    there, back, copies = Fifo(i32), Fifo(i32), Fifo(i32)
    with tasks():
        for x in setpoints:
            copies.put(x)
        add(copies, back, there)
        for y in there:
            back.put(y)
            out.put(y)


def test_a_deadlock_in_software_names_each_task_and_its_line():
    with pytest.raises(Deadlock) as caught:
        unprimed([1, 2], [])
    first = unprimed.__wrapped__.__code__.co_firstlineno
    waits = re.findall(r"`(\w+)`, of line (\d+), waits for an item at .*:(\d+)", str(caught.value))
    assert [(name, int(own) - first, int(line)) for name, own, line in waits] == [
        ("add", 6, add.__code__.co_firstlineno + 1),
        ("loop", 7, first + 7),
    ]


@kernel
def dry(samples: InStream[u8], out: OutStream[u8]) -> None:
    with tasks():
        double(samples, out, 3)


def test_a_kernel_that_returns_must_not_run_dry():
    with pytest.raises(hlsgen.Error, match="`samples` has run dry"):
        dry([1], [])


@kernel
def shares_an_array(a: Array[i32, 8]) -> None:
    with tasks():
        for i in range(8):
            a[i] = i
        for i in range(8):
            a[i] += 1


@kernel
def shares_an_end(a: InStream[u8], b: OutStream[u8], c: OutStream[u8]) -> None:
    with tasks():
        double(a, b, 5)
        double(a, c, 5)


@pytest.mark.parametrize(
    ("function", "message"),
    [(shares_an_array, "two tasks use `a`"), (shares_an_end, "two tasks read `a`")],
)
def test_tasks_may_not_share(function, message):
    with pytest.raises(Refused, match=message):
        hlsgen.compile(function)


@kernel
def shares_a_table(a: InStream[u8], b: InStream[u8], c: OutStream[u8], d: OutStream[u8]) -> None:
    squares = zeros(u8, 16)
    for i in range(16):
        squares[i] = i * i
    with tasks():
        for x in a:
            c.put(squares[x])
        for x in b:
            d.put(squares[x])


@pytest.mark.parametrize("options", [{}, {"disable": ["decouple-state"]}, {"ordering": "lsq"}])
def test_tasks_may_read_what_was_written_before_them(options):
    options = options | {"disable": ["tables", *options.get("disable", ())]}
    assert both(shares_a_table, [1], [2, 3], [], [], **options) == [4, 9]


def scale(table, source, sink):
    sink.put(source.get() * table[3])
    while True:
        sink.put(source.get() * table[3])


@kernel
def shares_a_word(
    table: Array[u8, 4], a: InStream[u8], b: InStream[u8], c: OutStream[u8], d: OutStream[u8]
) -> None:
    with tasks():
        scale(table, a, c)
        scale(table, b, d)


def test_a_task_reads_a_word_for_itself_though_another_has_read_it():
    table = np.array([0, 0, 0, 3], np.uint8)
    assert both(shares_a_word, table, [], [2, 3], [], []) == [6, 9]


def depths(design):
    return to_json(design._compiled)["channels"]


def test_a_skip_connection_gets_the_depth_that_it_needs():
    path = ROOT / "benchmarks" / "kernels" / "skip_connection.py"
    design = hlsgen.compile(runpy.run_path(path)["residual"])
    design.simulate(np.arange(128, dtype=np.int32), np.zeros(128, np.int32))
    found = depths(design)
    assert 64 <= found["bypass"] <= 128 and found["branch"] == found["means"] == 16


@pytest.mark.parametrize("items", [99, 250])
def test_a_free_running_kernel_has_room_wherever_its_input_ends(items):
    design, copies, out = hlsgen.compile(centre), [], []
    design.simulate(np.arange(items), copies, out)
    assert (len(copies), len(out)) == (items, items // 100 * 100)
    assert 100 <= depths(design)["bypass"] <= 200


@kernel
def squelched(samples: InStream[u8], out: OutStream[u8], alarms: OutStream[u8]) -> None:
    kept, branch, bypass, peaks = Fifo(u8), Fifo(u8), Fifo(u8), Fifo(u8)
    with tasks():
        for x in samples:
            if x:
                kept.put(x)
        for x in kept:
            branch.put(x)
            bypass.put(x)
        while True:
            peak: u8 = 0
            for _ in range(100):
                peak = max(peak, branch.get())
            peaks.put(peak)
            if peak > 250:
                alarms.put(peak)
        for top in peaks:
            for _ in range(100):
                out.put(top - bypass.get())


def test_traffic_that_the_data_decides_elsewhere_does_not_stop_the_sizing():
    design = hlsgen.compile(squelched)
    design.simulate(bytes(range(256)) * 2, out := [], alarms := [])
    assert (len(out), alarms) == (500, [255]) and 100 <= depths(design)["bypass"] <= 200


def with_depth(depth):
    @kernel
    def reverse_order(a: Array[i32], n: u16) -> i32:
        early, late = Fifo(i32, depth), Fifo(i32)
        for i in range(n):
            early.put(a[i])
            if a[i] < 0:
                late.put(i)
        total: i32 = late.get()
        for _ in range(n):
            total += early.get() * total
        return total

    return hlsgen.compile(reverse_order)


def test_a_deadlock_names_a_depth_that_is_enough():
    data = [1] * 200 + [-1] + [1] * 200
    with pytest.raises(Deadlock, match="`early` is full") as caught:
        with_depth(None).simulate(data, len(data))
    depth = int(re.search(r"a depth of (\d+) would have been enough", str(caught.value))[1])
    assert 200 <= depth <= 420
    assert with_depth(depth).simulate(data, len(data)).cycles > 400
