"""Builds and replaces the counters of loops."""

from typing import NamedTuple

from hlsgen.analysis.ranges import step_of
from hlsgen.ir import operations as op
from hlsgen.ir.graph import POINTER_WIDTH, TRUE, Compute, Constant, Node, Region, Value
from hlsgen.ir.structure import Loop, Variable
from hlsgen.passes.builder import Builder

FIRST = Constant(POINTER_WIDTH, 0)
"""The number of a loop's first iteration."""


def add_counter(loop: Loop, width: int = POINTER_WIDTH) -> Value:
    """A new variable: the number of the iteration."""
    number, following = Value(width), Value(width)
    loop.body.nodes.append(Compute(op.ADD, [number, Constant(width, 1)], following, loop.location))
    loop.add_variable(Constant(width, 0), number, following)
    return number


def end_after(loop: Loop, number: Value, last: Value) -> None:
    """Makes the iteration with that number the last."""
    b = Builder(loop.location)
    loop.repeat = Constant(1, 0) if last == FIRST else b.emit(op.ULT, number, last)
    loop.body.nodes += b.nodes


class Recounted(NamedTuple):
    builder: Builder
    """Of the loop's new body."""
    number: Value
    nodes: list[Node]
    """Of its old one."""
    carried: list[Variable]
    """Its old variables, but for the counters."""


def recount(outside: Builder, loop: Loop, last: Value, early: int = 0) -> Recounted:
    """Empties a counted loop, and gives it a new counter, from which its old ones are computed.

    They begin `early` by so many steps. What they are after the loop is computed `outside`.
    """
    old, counters, b = loop.body.nodes, inductions(loop), Builder(loop.location)
    carried = finish_counters(outside, loop, last)
    loop.body = Region(b.nodes, results=[TRUE])
    loop.variables = []
    number = add_counter(loop)
    place = b.emit(op.SUB, number, early)
    for before, counter in counters.items():
        b.nodes.append(Compute(op.COPY, [stepped(b, *counter, place)], before, loop.location))
    return Recounted(b, number, old, carried)


def finish_counters(outside: Builder, loop: Loop, last: Value) -> list[Variable]:
    """Computes what a loop leaves in its counters, and gives its other variables."""
    counters = inductions(loop)
    for _, before, _, output in (x for x in loop.variables if x.before in counters):
        final = stepped(outside, *counters[before], outside.emit(op.ADD, last, 1))
        outside.nodes.append(Compute(op.COPY, [final], output, loop.location))
    return [x for x in loop.variables if x.before not in counters]


def inductions(loop: Loop) -> dict[Value, tuple[Value, int]]:
    """For each variable that moves by a constant: its initial value, and that step."""
    return {x.before: (x.initial, step) for x in loop.variables if (step := step_of(x))}


def stepped(b: Builder, initial: Value, step: int, number: Value) -> Value:
    """What such a variable is as that iteration begins."""
    return b.emit(op.ADD, initial, b.emit(op.MUL, b.resize(number, initial.width), step))
