"""Cycle counts that the design promises. They are exact, so they are no timed tests."""

import numpy as np
import pytest

import hlsgen
from hlsgen import Array, Decoupled, Fifo, f32, i32, kernel

N = 1000


def words(seed=0, below=1024, count=1024):
    return np.random.default_rng(seed).integers(0, below, count, dtype=np.int32)


def cycles(function, *arguments, **options):
    return hlsgen.compile(function, **{"mhz": 0} | options).simulate(*arguments).cycles


@kernel
def dot(a: Array[i32], b: Array[i32], n: i32) -> i32:
    total: i32 = 0
    for i in range(n):
        total += a[i] * b[i]
    return total


@kernel
def update(a: Array[i32], n: i32):
    for i in range(n):
        a[i] = a[i] * 3 + 1


@kernel
def running_sum(a: Array[i32], b: Array[i32], n: i32):
    for i in range(1, n):
        a[i] = a[i - 1] + b[i]


@kernel
def gather(v: Array[i32], idx: Array[i32], n: i32) -> i32:
    s: i32 = 0
    for i in range(n):
        s += v[idx[i]]
    return s


@kernel
def gather_in_two_loops(v: Array[i32], idx: Array[i32], n: i32) -> i32:
    values = Decoupled(v, depth=128)
    for i in range(n):
        values.request(idx[i])
    s: i32 = 0
    for _ in range(n):
        s += values.response()
    return s


@kernel
def histogram(h: Array[i32], idx: Array[i32], w: Array[i32], n: i32):
    for i in range(n):
        h[idx[i]] += w[i]


@kernel
def scatter(a: Array[i32], source: Array[i32], target: Array[i32], n: i32):
    for i in range(n):
        a[target[i]] = a[source[i]] * 5 + i


@pytest.mark.parametrize(("latency", "mhz"), [(1, 50), (10, 50), (100, 50), (1, 100)])
def test_dot_product_takes_an_element_a_cycle(latency, mhz):
    assert cycles(dot, words(), words(1), N, latency=latency, mhz=mhz) <= N + latency + 12


@pytest.mark.parametrize("latency", [10, 100])
def test_update_in_place_keeps_its_port_busy(latency):
    assert cycles(update, words(), N, latency=latency) <= 2 * N + 2 * latency + 20


@pytest.mark.parametrize("function", [running_sum, gather, gather_in_two_loops])
def test_latency_is_paid_twice_and_no_more(function):
    assert cycles(function, words(), words(1), N, latency=100) <= N + 2 * 100 + 20


@pytest.mark.parametrize(
    ("bins", "most", "options"),
    [
        (1024, 2300, {"latency": 10}),
        (1024, 2300, {"latency": 10, "ordering": "lsq"}),
        (1, 3000, {"latency": 10, "ordering": "lsq"}),
        (1024, 1100, {"memory": "ram", "mhz": 50}),
    ],
)
def test_histogram(bins, most, options):
    assert cycles(histogram, words(), words(1, bins), words(2), N, **options) <= most


@pytest.mark.parametrize("memory", [{"latency": 10}, {"memory": "ram", "mhz": 50}])
@pytest.mark.parametrize("ordering", ["auto", "in-order", "address-queue", "lsq"])
def test_collisions_at_every_distance(ordering, memory):
    options = {"mhz": 0, "ordering": ordering, "stalls": 0.2} | memory
    counting, scattering = (hlsgen.compile(k, **options) for k in (histogram, scatter))
    steps = np.arange(100, dtype=np.int32)
    for distance in range(1, 33):
        bins = np.zeros(distance, np.int32)
        counting.simulate(bins, steps % distance, steps, 100)
        assert bins.tolist() == [steps[k::distance].sum() for k in range(distance)]
        a, expected = words(count=132), words(count=132)
        scattering.simulate(a, steps, steps + distance, 100)
        scatter(expected, steps, steps + distance, 100)
        assert (a == expected).all()


def test_loops_joined_by_a_small_channel_run_together():
    @kernel
    def relay(a: Array[i32], n: i32) -> i32:
        queue = Fifo(i32, depth=16)
        for i in range(n):
            queue.put(a[i])
        total: i32 = 0
        for _ in range(n):
            total += queue.get()
        return total

    assert cycles(relay, words(), N) <= N + 10


def test_float_rows_interleave_through_the_adder():
    @kernel
    def matvec(a: Array[f32, 64, 64], x: Array[f32, 64], y: Array[f32, 64]):
        for i in range(64):
            total: f32 = 0
            for j in range(64):
                total += a[i, j] * x[j]
            y[i] = total

    a = np.random.default_rng(0).standard_normal((64, 64), dtype=np.float32)
    y = np.zeros(64, np.float32)
    assert cycles(matvec, a, a[0].copy(), y, mhz=100, memory="ram") <= 1.3 * 64 * 64
    assert y.tobytes() == np.add.accumulate(a * a[0], axis=1)[:, -1].tobytes()


@pytest.mark.parametrize("mhz", [0, 100])
@pytest.mark.parametrize("function", [dot, running_sum, gather])
def test_loops_reach_the_interval_that_is_predicted(function, mhz):
    design = hlsgen.compile(function, latency=30, mhz=mhz)
    short, long = (design.simulate(words(), words(1), n).cycles for n in (500, N))
    assert long - short == 500 * design.loops[0].ii
