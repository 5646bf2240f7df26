import re
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from amaranth.hdl import CombinationalCycle, Module, Signal
from amaranth.lib.fifo import SyncFIFO

from hlsgen_sim import CompiledDesign
from tests.sim.random_designs import RandomDesign


def test_set_step_read_and_reset():
    fifo = SyncFIFO(width=8, depth=3)
    model = CompiledDesign(fifo, [fifo.w_en, fifo.w_data, fifo.r_en], [fifo.r_data, fifo.level])
    model[fifo.w_en], model[fifo.w_data] = 1, -1
    model.step(5)
    assert (model[fifo.level], model[fifo.r_data]) == (3, 255)
    model.reset()
    assert model[fifo.level] == 0
    with pytest.raises(KeyError, match="not an input"):
        model[fifo.level] = 1


def test_a_sweep_gives_what_stepping_does():
    design, rng = RandomDesign(3), np.random.default_rng(0)
    swept, stepped = CompiledDesign(design), CompiledDesign(design)
    inputs = [(getattr(design, f"i{i}"), rng.integers(-(2**63), 2**63, 30)) for i in range(6)]
    outputs = [getattr(design, name) for name in design.shapes]
    for row, results in enumerate(zip(*swept.sweep(inputs, outputs), strict=True)):
        for signal, column in inputs:
            stepped[signal] = column[row]
        assert list(results) == [stepped[signal] for signal in outputs]
        stepped.step()


def test_a_long_sweep_through_a_deep_netlist():
    m, chain = Module(), [Signal(16) for _ in range(1501)]
    for before, after in pairwise(chain):
        m.d.comb += after.eq(before + 3)
    column = np.arange(40_000, dtype=np.uint16)
    (sums,) = CompiledDesign(m, chain[:1], chain[-1:]).sweep([(chain[0], column)], chain[-1:])
    assert np.array_equal(sums, column + 4500)


@pytest.mark.parametrize("through", [lambda x: x, lambda x: ~x, lambda x: x + 1])
def test_a_combinational_cycle_is_refused(through):
    m, a, b = Module(), Signal(4), Signal(4)
    m.d.comb += [a.eq(b), b.eq(through(a))]
    with pytest.raises(CombinationalCycle):
        CompiledDesign(m, [], [a])


def test_a_second_clock_is_refused():
    m, a = Module(), Signal()
    m.d.other += a.eq(~a)
    with pytest.raises(ValueError, match="sync"):
        CompiledDesign(m, [], [a])


def test_the_examples_in_the_manual_run():
    text = (Path(__file__).parents[2] / "docs/simulation.md").read_text(encoding="utf-8")
    examples = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    assert examples
    for example in examples:
        exec(example, {})
