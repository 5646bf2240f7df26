"""Loops that do not wait for their slow parts: right, quick, and no slower when a guess fails."""

import re
import runpy
from copy import deepcopy
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import hlsgen
from hlsgen import Array, f32, i32, kernel, u8
from hlsgen.report.summary import summary

KERNELS = Path(__file__).parents[2] / "benchmarks" / "kernels"
FAST = {"memory": "ram", "mhz": 100}


@cache
def benchmark(name):
    return runpy.run_path(str(KERNELS / f"{name}.py"))[name]


def cycles(function, *arguments, **options):
    return hlsgen.compile(function, **options).simulate(*deepcopy(arguments)).cycles


def floats(values):
    return np.array(values, np.float32)


def settling(at):
    old = np.linspace(1, 2, 1000, dtype=np.float32)
    new = old + 1
    new[at:] = old[at:]
    return old, new, np.zeros(1000, np.float32)


def levels(run):
    return floats(np.arange(1000) // run % 2 * 20 + 10), np.zeros(1000, np.float32)


@pytest.mark.parametrize("options", [FAST, {"latency": 10}], ids=["ram", "port"])
@pytest.mark.parametrize(
    ("name", "arguments", "most"),
    [("first_settled", settling(800), 930), ("track_level", levels(200), 1150)],
)
def test_a_good_guess_gives_an_iteration_in_each_cycle(name, arguments, most, options):
    assert cycles(benchmark(name), *arguments, **options) <= most


@pytest.mark.parametrize(
    ("name", "arguments"),
    [*(("first_settled", settling(at)) for at in (0, 1, 2, 3, 7)), ("track_level", levels(1))],
)
def test_a_guess_that_always_fails_costs_little(name, arguments):
    guessing = cycles(benchmark(name), *arguments, **FAST)
    assert guessing <= 1.1 * cycles(benchmark(name), *arguments, **FAST, disable=["speculate"])


@pytest.mark.parametrize(
    ("name", "arguments", "what", "failures"),
    [
        ("first_settled", settling(800), "the loop goes on", "1"),
        ("first_settled", settling(1000), "the loop goes on", "0"),
        ("track_level", levels(200), "level", "5"),
    ],
)
def test_the_report_counts_the_guesses_that_fail(name, arguments, what, failures):
    design = hlsgen.compile(benchmark(name), **FAST)
    assert any("guesses that" in line and what in line for line in summary(design._compiled))
    design.simulate(*deepcopy(arguments))
    (section,) = re.findall('<section id="guesses">.*?</section>', design.report(), re.DOTALL)
    assert what in section and re.sub("<.*?>", " ", section).split()[-1] == failures


@kernel
def unsized_search(a: Array[f32], limit: f32) -> i32:
    i: i32 = 0
    while a[i] * a[i] < limit:
        i += 1
    return i


@pytest.mark.parametrize("depth", [{}, {"a": 64}])
def test_no_load_that_may_be_out_of_bounds_is_made_on_a_guess(depth):
    design = hlsgen.compile(unsized_search, mhz=100, depth=depth)
    assert design.simulate(floats(range(20)), 360).result == 19
    assert not any("guesses" in line for line in summary(design._compiled))


def test_a_note_names_the_array_whose_size_would_allow_a_guess():
    assert "with a declared size for `a`" in str(hlsgen.compile(unsized_search, **FAST))


@kernel
def masked_sum(mask: Array[u8, 200], a: Array[f32, 200]) -> f32:
    total: f32 = 0
    for i in range(200):
        if mask[i]:
            total += a[i]
    return total


@pytest.mark.parametrize("mhz", [50, 100, 150, 200])
def test_an_update_costs_its_latency_only_when_it_happens(mhz):
    design = hlsgen.compile(masked_sum, memory="ram", mhz=mhz)
    never, tenth = (
        design.simulate(np.array(mask, np.uint8), floats(range(200))).cycles
        for mask in (np.zeros(200), np.arange(200) % 10 == 0)
    )
    assert never <= 220
    assert tenth - never == 20 * (design.loops[0].ii - 1) > 0


@pytest.mark.parametrize("options", [FAST, FAST | {"mhz": 130}], ids=["100 MHz", "130 MHz"])
def test_an_update_in_memory_keeps_its_rate_at_a_high_clock(options):
    bins = np.arange(1000, dtype=np.uint16) * 37 % 1024
    arguments = bins, floats(range(1000)), np.zeros(1024, np.float32)
    assert cycles(benchmark("weighted_histogram"), *arguments, **options) <= 1030


def test_a_collision_does_not_wait_for_a_slow_memory():
    arguments = np.zeros(1000, np.uint16), floats(range(1000)), np.zeros(1024, np.float32)
    quick, slow = (cycles(benchmark("weighted_histogram"), *arguments, latency=x) for x in (2, 40))
    assert slow <= 1.05 * quick


def test_the_items_of_a_work_queue_overlap():
    edges = np.random.default_rng(0).integers(0, 64, 512, dtype=np.int32)
    first, queue = np.arange(65, dtype=np.int32) * 8, np.zeros(64, np.int32)
    arguments = benchmark("breadth_first"), first, edges, np.full(64, -1, np.int32), queue
    in_turn = cycles(*arguments, latency=30, disable=["work-queues"])
    assert cycles(*arguments, latency=30) <= in_turn / 2


@kernel
def visit_tree(children: Array[i32, 128], queue: Array[i32, 128]) -> i32:
    head: i32 = 0
    tail: i32 = 1
    while head < tail:
        child = children[queue[head]]
        head += 1
        if child:
            queue[tail] = child
            tail += 1
            queue[tail] = child + 1
            tail += 1
    return tail


def tree():
    children = np.zeros(128, np.int32)
    children[:63] = 2 * np.arange(63) + 1
    return visit_tree, children, np.zeros(128, np.int32)


def test_an_item_may_add_several_in_a_row():
    in_turn = cycles(*tree(), latency=30, disable=["work-queues"])
    assert cycles(*tree(), latency=30) <= in_turn / 2


def test_quick_items_take_their_turns():
    assert cycles(*tree(), **FAST) == cycles(*tree(), **FAST, disable=["work-queues"])
