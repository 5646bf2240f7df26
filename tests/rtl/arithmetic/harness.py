"""Operands for the arithmetic units, and ways to run them."""

import itertools
import random

import numpy as np
from amaranth.hdl import Module, Signal

from benchmarks.float_campaign import run_steps
from hlsgen.ir.operations import mask
from hlsgen_sim import CompiledDesign


def every(*widths):
    """Columns that hold every combination of operands."""
    return list(zip(*itertools.product(*(range(1 << width) for width in widths)), strict=True))


def sample(count, *widths):
    """Columns of every combination of extremes, then of random operands of every magnitude."""
    rng = random.Random(sum(widths))

    def draw(width):
        bits = rng.getrandbits(width) >> rng.choice([0, rng.randrange(width)])
        bits <<= rng.choice([0, 0, rng.randrange(width)])
        return rng.choice([bits, -bits]) & mask(width)

    extremes = itertools.product(*([0, 1 & mask(w), 1 << w - 1, mask(w)] for w in widths))
    rows = [*extremes, *([draw(width) for width in widths] for _ in range(count))]
    return list(zip(*rows, strict=True))


def meanings(operation, operand_width, width, operands):
    return [operation.evaluate(row, operand_width, width) for row in zip(*operands, strict=True)]


def check_contract(steps, widths, width):
    m, values = Module(), [Signal(operand_width) for operand_width in widths]
    for step in steps:
        results = step.apply(m, values)
        assert all(len(result) > 0 and not result.shape().signed for result in results)
        assert step.path
        values = [Signal(len(result)) for result in results]
    assert [len(value) for value in values] == [width]


def evaluate(steps, widths, width, operands):
    check_contract(steps, widths, width)
    return run_steps(steps, widths, [np.array(column, object) for column in operands]).tolist()


def stream_through(unit, width, operands):
    """The results under random stalls. Checks the handshakes and the stated timing on the way."""
    rng, design = random.Random(width), CompiledDesign(unit)
    results = []
    for row in zip(*operands, strict=True):
        design[unit.i.valid] = 0
        design[unit.i.payload] = rng.getrandbits(len(unit.i.payload))
        for _ in range(rng.choice([0, 0, 1, 3])):
            assert (design[unit.i.ready], design[unit.o.valid]) == (1, 0)
            design.step()
        design[unit.i.valid] = 1
        design[unit.i.payload] = sum(bits << width * place for place, bits in enumerate(row))
        assert (design[unit.i.ready], design[unit.o.valid]) == (1, 0)
        design.step()

        stalls, offered = rng.choice([0, 0, 1, 4]), set()
        for cycle in range(1, unit.interval + stalls):
            design[unit.i.valid] = rng.getrandbits(1)
            design[unit.i.payload] = rng.getrandbits(len(unit.i.payload))
            working = cycle < unit.latency
            design[unit.o.ready] = rng.getrandbits(1) if working else cycle == unit.latency + stalls
            assert (design[unit.i.ready], design[unit.o.valid]) == (0, not working)
            if not working:
                offered.add(design[unit.o.payload])
            design.step()
        (result,) = offered
        results.append(result)
    return results
