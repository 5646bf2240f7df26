"""A caller that offers its next call before the last is done."""

import random
from collections import deque

import numpy as np
import pytest

import hlsgen
from hlsgen import Array, i32, kernel, u8, u16
from hlsgen_sim import CompiledDesign

CALLS = 60


@kernel
def cubic(x: u8, k: u16) -> tuple[u16, bool]:
    return x * x * x + k // (x | 1), x > 9


@kernel
def window(a: Array[i32, 256], first: u8, n: u8) -> i32:
    total: i32 = 0
    for i in range(n):
        total += a[first + i]
    return total


@kernel
def bump(a: Array[i32, 256], at: u8) -> i32:
    a[at] += 1
    return a[at]


def drive(design, calls, results, latency=0, stalls=0.0):
    """Gives each call's results, and the cycles. The memory's words equal their addresses."""
    pins, draw = design.component(), random.Random(3).random
    sim, waiting, done, answers, cycle = CompiledDesign(pins), deque(calls), [], deque(), 0
    while len(done) < len(calls):
        cycle += 1
        assert cycle < 100_000
        sim[pins.start_valid], sim[pins.done_ready] = bool(waiting), draw() >= stalls
        for name, value in waiting[0].items() if waiting else ():
            sim[getattr(pins, name)] = value
        if latency:
            sim[pins.a_req_ready], sim[pins.a_resp_valid] = 1, 0
            if answers and answers[0][0] <= cycle:
                sim[pins.a_resp_valid], sim[pins.a_resp_data] = 1, answers.popleft()[1]
            if sim[pins.a_req_valid]:
                answers.append((cycle + latency, sim[pins.a_req_addr]))
        if waiting and sim[pins.start_ready]:
            waiting.popleft()
        if sim[pins.done_valid] and sim[pins.done_ready]:
            done.append(tuple(sim[getattr(pins, name)] for name in results))
        sim.step()
    return done, cycle


@pytest.mark.parametrize("stalls", [0, 0.5])
def test_a_function_takes_a_call_in_every_cycle(stalls):
    calls = [{"x": n, "k": 999 * n} for n in range(CALLS)]
    found, cycles = drive(hlsgen.compile(cubic), calls, ["result_0", "result_1"], stalls=stalls)
    assert found == [cubic(**call) for call in calls]
    assert stalls or cycles < CALLS + 40


def test_short_loops_hide_a_slow_memory_behind_one_another():
    calls = [{"first": n, "n": n % 7} for n in range(CALLS)]
    together, apart = (
        drive(hlsgen.compile(window, latency=50, disable=x), calls, ["result"], latency=50)
        for x in ((), "overlap-calls")
    )
    assert (
        together[0] == apart[0] == [(window(np.arange(256, dtype=np.int32), **x),) for x in calls]
    )
    assert 5 * together[1] < apart[1]


@kernel
def third(a: Array[i32, 3], unused: u8) -> i32:
    return a[2]


@pytest.mark.parametrize("options", [{"memory": "ram"}, {"mhz": 250, "device": "gw1n-1"}], ids=str)
def test_no_array_is_read_before_its_call(options):
    design = hlsgen.compile(third, **options)
    assert [design.simulate([0, 0, n], 0).result for n in range(5)] == list(range(5))


@kernel
def record(log: Array[u16, 64], at: u8, x: u8) -> None:
    if x != 7:
        log[at] = 60_000 // (x | 1)


def test_a_call_is_done_only_once_it_has_stored():
    pins = hlsgen.compile(record, memory="ram").component()
    sim, stored, started, done = CompiledDesign(pins), {}, 0, 0
    for _ in range(CALLS + 40):
        sim[pins.start_valid], sim[pins.done_ready] = started < CALLS, 1
        sim[pins.at] = sim[pins.x] = started
        started += sim[pins.start_valid] and sim[pins.start_ready]
        if sim[pins.done_valid]:
            assert done == 7 or stored[done] == 60_000 // (done | 1)
            done += 1
        if sim[pins.log_wr_en]:
            stored[sim[pins.log_wr_addr]] = sim[pins.log_wr_data]
        sim.step()
    assert (done, len(stored)) == (CALLS, CALLS - 1)


def test_calls_that_may_conflict_or_come_from_a_board_do_not_overlap():
    assert "calls overlap" in str(hlsgen.compile(cubic))
    for design in hlsgen.compile(bump), hlsgen.compile(cubic, board="icebreaker"):
        assert "calls overlap" not in str(design)
