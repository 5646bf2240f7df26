import math
from itertools import pairwise

import numpy as np
import pytest

import hlsgen
from benchmarks.area import CASES
from benchmarks.baselines import BASELINES, dot, gcd, histogram, matvec, merge_sort, spmv
from hlsgen_boards.link import Link
from hlsgen_sim import Simulator
from tests.boards.kernels import spans
from tests.boards.simulated import SimulatedBoard


@pytest.fixture(params=["simulator", "shell"])
def caller(request):
    """The simulator poisons colliding reads, and the shell must count cycles as it does."""
    if request.param == "simulator":
        return lambda circuit: Simulator(circuit).call
    return lambda circuit: Link(SimulatedBoard(circuit, b""), circuit.ports, b"").call


def words(seed, count, limit=2**32):
    return np.random.default_rng(seed).integers(0, limit, count, np.uint32)


def test_dot(caller):
    call = caller(dot())
    a, b = words(1, 1024), words(2, 1024)
    for n in 1000, 0, 1, 1024:
        outcome = call({"n": n}, spans(a=a, b=b))
        assert outcome.results == [a[:n] @ b[:n]]
        assert outcome.cycles == (n + 5 if n else 2)


def test_histogram(caller):
    call = caller(histogram())
    for n, bins in (1000, 1024), (0, 1), (1, 1), (1024, 3):
        idx, w, h = words(1, 1024, bins), words(2, 1024), words(3, 1024)
        expected = h.copy()
        np.add.at(expected, idx[:n], w[:n])
        assert call({"n": n}, spans(idx=idx, w=w, h=h)).cycles == (n + 3 if n else 2)
        assert h.tolist() == expected.tolist()


def test_gcd(caller):
    call = caller(gcd())
    for a, b, steps in (7, 7, 0), (1071, 462, 11), (1, 1000, 999), (2**32 - 4, 2**30 - 1, 3):
        outcome = call({"a": a, "b": b}, {})
        assert (outcome.results, outcome.cycles) == ([math.gcd(a, b)], steps + 2)


def test_matvec(caller):
    call = caller(matvec())
    for seed in 1, 2:
        a, x, y = words(seed, 1024), words(3, 32), words(4, 32)
        assert call({}, spans(a=a, x=x, y=y)).cycles == 1029
        assert y.tolist() == (a.reshape(32, 32) @ x).tolist()


def check_merge_sort(call, a, n):
    expected = [*sorted(a[:n]), *a[n:]]
    passes = 2 * math.ceil(max(n - 1, 0).bit_length() / 2)
    assert call({"n": n}, spans(a=a)).cycles == passes * (n + 4) + 2
    assert a.tolist() == expected


def test_merge_sort(caller):
    call = caller(merge_sort())
    for n in 256, 0, 1, 2, 100, 7:
        check_merge_sort(call, words(n, 256).view(np.int32), n)


def test_merge_sort_at_every_length():
    call = Simulator(merge_sort()).call
    extremes = np.array([-(2**31), -1, 0, 2**31 - 1], np.int32)
    for n in range(257):
        rising = np.arange(256, dtype=np.int32)
        for a in words(n, 256).view(np.int32), extremes[words(n, 256, 4)], rising, -rising:
            check_merge_sort(call, a, n)


def test_spmv(caller):
    call = caller(spmv())
    columns, values, x = words(1, 1024, 128).astype(np.uint8), words(2, 1024), words(3, 128)
    terms = values * x[columns]
    for bounds in (
        np.sort(words(4, 129, 1025)),
        [7],
        [0, 1024],
        [0, 0, 0, 1, 2, 2, 5, 5],
        [1023, 1024, 1024],
        [0] * 129,
        range(129),
        np.sort(words(5, 100, 120)),
        [9, 3, 12, 0, 4],
    ):
        rows = [terms[first:end] for first, end in pairwise(bounds)]
        starts, y = words(6, 129, 2**16).astype(np.uint16), words(7, 128)
        starts[: len(bounds)] = bounds
        expected = [row.sum(dtype=np.uint32) for row in rows] + y[len(rows) :].tolist()
        memories = spans(starts=starts, columns=columns, values=values, x=x, y=y)
        cycles = call({"rows": len(rows)}, memories).cycles
        assert y.tolist() == expected
        assert cycles == (sum(max(len(row), 1) for row in rows) + 9 if rows else 3)


@pytest.mark.parametrize("name", BASELINES)
def test_the_compiled_kernel_has_the_same_ports(name):
    compiled = hlsgen.compile(CASES[name].kernel, memory="ram").component()
    assert compiled.signature.members == BASELINES[name]().component.signature.members
