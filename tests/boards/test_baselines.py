import math

import numpy as np
import pytest

from benchmarks.baselines import dot, gcd, histogram, matvec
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
