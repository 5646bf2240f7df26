"""Tells when a circuit will be spread so far over its device that its wires are slower."""

from collections import Counter

from hlsgen.ir.graph import Compute
from hlsgen.passes.program import Program
from hlsgen.target.dsps import dsps

_MANY_DSPS = 16
"""They stand in a few rows across the device, so that this many cannot all be near one another."""


def is_crowded(program: Program) -> bool:
    """Multipliers in different loops may yet share a unit, so those of one loop are counted."""
    used = Counter[object]()
    for node, context in program.nesting.context.items():
        if isinstance(node, Compute) and context.loops:
            used[context.loops[-1]] += dsps(node, program.options).likely
    return program.options.is_clocked and max(used.values(), default=0) >= _MANY_DSPS
