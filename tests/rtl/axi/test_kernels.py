"""Compiled kernels, as Verilog, against cocotbext-axi."""

import numpy as np
import pytest

import hlsgen
from hlsgen import Array, InStream, OutStream, i32, kernel, u8
from tests.rtl.axi.host import Call, run

A, B, C = 0x1_0000_0F84, 0x2FF0, 0x8FFC
"""Each array runs over the end of a page."""
N = 100


@kernel
def dot(a: Array[i32], b: Array[i32], n: i32) -> i32:
    total: i32 = 0
    for i in range(n):
        total += a[i] * b[i]
    return total


@kernel
def checksum(a: Array[i32], n: i32) -> i32:
    total: i32 = 0
    for i in range(n):
        total += a[i]
    return total


@kernel
def update(a: Array[i32], n: i32):
    for i in range(n):
        a[i] = a[i] * 3 + 1


@kernel
def histogram(h: Array[i32], idx: Array[u8], w: Array[i32], n: i32):
    for i in range(n):
        h[idx[i]] += w[i]


@kernel
def running_sum(items: InStream[i32], sums: OutStream[i32], n: i32):
    total: i32 = 0
    for _ in range(n):
        total += items.get()
        sums.put(total)


@pytest.fixture
def numbers():
    rng = np.random.default_rng(0)
    return lambda count: rng.integers(1000, size=count, dtype=np.int32)


def on_axi(function, calls, folder, *, latency=5, pauses=0.3):
    design = hlsgen.compile(function, memory="axi", latency=latency)
    return run(design.verilog(), design.header(), calls, folder, latency=latency, pauses=pauses)


def test_dot_product_and_a_bus_error(numbers, tmp_path):
    a, b = numbers(N), numbers(N)
    arguments = {"a_base": A, "b_base": B, "n": N}
    calls = [
        Call(arguments, {A: a.tobytes(), B: b[:-1].tobytes()}),
        Call(arguments, {A: a.tobytes(), B: b.tobytes()}),
    ]
    failed, sound = on_axi(dot, calls, tmp_path)
    assert failed.errors == {"b"}
    assert (sound.errors, sound.results) == (set(), {"result": a @ b})


def test_update_in_place(numbers, tmp_path):
    a = numbers(N)
    (outcome,) = on_axi(update, [Call({"a_base": A, "n": N}, {A: a.tobytes()})], tmp_path)
    assert outcome.memory[A] == (a * 3 + 1).tobytes()
    assert max(outcome.bursts["a_ar"]) > 1
    assert max(outcome.bursts["a_aw"]) > 1


def test_histogram(numbers, tmp_path):
    h, idx, w = numbers(12), (numbers(N) % 12).astype(np.uint8), numbers(N)
    memory = {C: h.tobytes(), B: idx.tobytes(), A: w.tobytes()}
    call = Call({"h_base": C, "idx_base": B, "w_base": A, "n": N}, memory)
    (outcome,) = on_axi(histogram, [call], tmp_path)
    np.add.at(h, idx, w)
    assert outcome.memory == memory | {C: h.tobytes()}


def test_streams(numbers, tmp_path):
    items = numbers(N)
    (outcome,) = on_axi(running_sum, [Call({"n": N}, streams={"items": items.tolist()})], tmp_path)
    assert outcome.streams == {"sums": items.cumsum().tolist()}


def test_a_sequential_read_fills_the_bus(numbers, tmp_path):
    a = numbers(10_000)
    call = Call({"a_base": A, "n": len(a)}, {A: a.tobytes()})
    (outcome,) = on_axi(checksum, [call], tmp_path, latency=100, pauses=0)
    assert outcome.results == {"result": a.sum()}
    assert set(outcome.bursts["a_ar"][1:-1]) == {16}
    assert len(a) + 100 < outcome.cycles <= len(a) / 0.9
