"""Every II that `compile` prints is the one that simulation reaches, or is marked."""

import numpy as np
import pytest

import hlsgen
from hlsgen import Array, Fifo, InStream, OutStream, f32, i32, kernel, tasks
from hlsgen.target.options import Options
from tests.system.common import EXAMPLES, named
from tests.system.intervals import measured

N = 1000


@pytest.mark.parametrize(
    "options", [Options(), Options(memory="ram", mhz=100)], ids=["port", "ram"]
)
@pytest.mark.parametrize("example", **named(EXAMPLES))
def test_each_ii_of_an_example_is_the_one_measured(example, options):
    loops = measured(example, options)
    assert loops
    assert [(x.line, x.ii) for x, _ in loops if not x.depends_on] == [
        (x.line, interval) for x, interval in loops if not x.depends_on
    ]


@kernel
def two_readers(a: Array[i32, N]) -> i32:
    passed = Fifo(i32)
    for i in range(N):
        passed.put(a[i])
    total: i32 = 0
    for i in range(N):
        total += passed.get() * a[N - 1 - i]
    return total


@kernel
def slow_reader(samples: InStream[f32], out: OutStream[f32]) -> None:
    scaled = Fifo(f32)
    total: f32 = 0
    with tasks():
        for x in samples:
            scaled.put(x * 3)
        for x in scaled:
            total += x
            out.put(total)


def assert_honest(design, cycles, limit):
    assert [loop.ii for loop in design.loops] == [round(cycles / N)] * 2
    assert design.loops[0].ii > 1 and design.loops[0].limit == limit
    assert not any(loop.varies for loop in design.loops)


@pytest.mark.parametrize("memory", ["port", "ram"])
def test_loops_that_run_at_once_share_a_port(memory):
    design = hlsgen.compile(two_readers, memory=memory)
    assert_honest(design, design.simulate(np.ones(N, np.int32)).cycles, "port")


def test_a_writer_keeps_its_readers_pace():
    design = hlsgen.compile(slow_reader, mhz=100)
    assert_honest(design, design.simulate(np.ones(N, np.float32), []).cycles, "channel")
