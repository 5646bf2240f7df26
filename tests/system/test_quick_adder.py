"""Float sums on a recurrence: quick, right, and still able to share their adder."""

import numpy as np
import pytest

import hlsgen
from hlsgen import Array, f32, kernel
from hlsgen.report.savings import shared_units

N = 64


@kernel
def total(a: Array[f32, N]) -> f32:
    found: f32 = 0.0
    for x in a:
        found += x
    return found


@kernel
def phases(a: Array[f32, N], b: Array[f32, N]) -> f32:
    up: f32 = 0.0
    for i in range(N):
        up += a[i]
    for i in range(N):
        b[i] = a[i] - up
    down: f32 = 0.0
    for i in range(N - 1, -1, -1):
        down -= b[i]
    return down


def numbers():
    return np.random.default_rng(0).standard_normal(N, dtype=np.float32)


@pytest.mark.parametrize(("mhz", "interval"), [(50, 2), (75, 2), (100, 3), (150, 5)])
def test_the_interval_of_a_sum(mhz, interval):
    run = hlsgen.compile(total, memory="ram", mhz=mhz).simulate(numbers())
    assert run.cycles // N == interval


def test_a_shared_adder_is_quick_and_both_adds_and_subtracts():
    shared, apart = (
        hlsgen.compile(phases, memory="ram", mhz=100, disable=x) for x in ([], ["share"])
    )
    (unit,) = shared_units(shared._compiled.graph)
    assert (unit.operation, len(unit.lines)) == ("fadd_quickly", 3)
    found, expected = np.zeros((2, N), np.float32)
    cycles = shared.simulate(numbers(), found).cycles
    phases(numbers(), expected)
    assert np.array_equal(found, expected)
    assert cycles <= apart.simulate(numbers(), found).cycles + 4
