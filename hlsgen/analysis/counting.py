"""Loops whose number of iterations is known as they begin."""

from dataclasses import dataclass
from itertools import permutations

from hlsgen.analysis.affine import Atom
from hlsgen.analysis.dependence import Dependences
from hlsgen.analysis.ranges import step_of
from hlsgen.ir import operations as op
from hlsgen.ir.graph import Compute, Value
from hlsgen.ir.structure import Loop, Variable


@dataclass(frozen=True)
class Count:
    """Iteration `n` is followed by another if `start + step * n + lead` has not met `bound`."""

    start: Atom
    step: int
    lead: int
    bound: Atom
    wraps: bool = False
    """It moves by one until the two have the same bits."""


def count_of(loop: Loop, dependences: Dependences) -> Count | None:
    test = loop.repeat.node
    if not isinstance(test, Compute) or test.operation not in (op.NE, *op.ORDERS):
        return None
    for variable in loop.variables:
        count = _proved(variable, test, dependences) or _confined(variable, test, dependences)
        if count and loop not in dependences.nesting.loops_of(count.bound.value):
            return count
    return None


def _lead(lead: int, step: int, test: Compute) -> int:
    """A test that lets the bound itself pass is one of a value that lags by one."""
    return lead - (1 if step > 0 else -1) * (test.operation in (op.ULE, op.SLE))


def _proved(variable: Variable, test: Compute, dependences: Dependences) -> Count | None:
    """Its range shows that it never wraps."""
    counter = dependences.ranges.counters.get(variable.before)
    if counter is None or counter.test is not test:
        return None
    is_signed = counter.values.low < 0
    if counter.values.wraps(variable.before.width, is_signed) != 0:
        return None
    start, bound = Atom(variable.initial, is_signed), Atom(counter.bound, counter.signed)
    return Count(start, counter.step, _lead(counter.lead, counter.step, test), bound)


def _confined(variable: Variable, test: Compute, dependences: Dependences) -> Count | None:
    """Wrapping would take an access out of its array, or else does not matter."""
    step, signed = step_of(variable), test.operation in (op.SLT, op.SLE)
    leads: dict[Value, int] = {variable.before: 0, variable.after: step or 0}
    for tested, other in permutations(test.inputs):
        if not step or tested not in leads:
            continue
        start, bound = Atom(variable.initial, signed), Atom(other, signed)
        if test.operation is op.NE:
            return Count(start, step, leads[tested], bound, wraps=True) if abs(step) == 1 else None
        approaches = tested is test.inputs[step < 0]
        if approaches and leads[tested] and dependences.exact_step(Atom(variable.before, signed)):
            return Count(start, step, _lead(step, step, test), bound)
    return None
