"""Loops that keep the least or the greatest of some integers, and perhaps what came with it."""

from typing import NamedTuple

from hlsgen.ir import operations as op
from hlsgen.ir.graph import Compute, Node, Value, made_by
from hlsgen.ir.structure import Loop, Variable


class Extreme(NamedTuple):
    """The variables all take their offers if the test of the first one's offer says so."""

    offers: dict[Value, Value]
    """By each variable's `before`."""
    test: op.Operation
    offer_is_left: bool
    takes_if: bool


def extreme_of(loop: Loop) -> Extreme | None:
    for variable in loop.variables:
        if (choice := made_by(variable.after, op.SELECT)) and variable.before in choice[1:]:
            if found := _decided_by(variable, loop):
                return found
    return None


def _decided_by(first: Variable, loop: Loop) -> Extreme | None:
    condition, *sides = made_by(first.after, op.SELECT)
    test, takes_if = condition.node, sides[1] is first.before
    if not isinstance(test, Compute) or test.operation not in op.ORDERS:
        return None
    offers, own = {}, set[Node | None]([test])
    for _, before, after, _ in (first, *loop.variables):
        choice = made_by(after, op.SELECT)
        if choice and choice[0] is condition and choice[1 + takes_if] is before:
            offers[before] = choice[2 - takes_if]
            own.add(after.node)
    order, operands = test.operation, test.inputs
    for extension in op.SEXT, op.ZEXT:
        if len(narrow := [x for each in operands for x in made_by(each, extension)]) == 2:
            own |= {x.node for x in operands if first.before in made_by(x, extension)}
            order = (order.unsigned or order) if extension is op.ZEXT else order
            operands = narrow
    if {*operands} != {first.before, offers[first.before]}:
        return None
    private = {*offers, *(node.output for node in own if node)}
    others = [x.after for x in loop.variables if x.before not in offers]
    for node in (x for x in loop.body.walk() if x not in own):
        others += [*node.inputs, *(x for region in node.regions for x in region.results)]
    if not private.isdisjoint([*others, loop.repeat, *offers.values()]):
        return None
    return Extreme(offers, order, operands[1] is first.before, takes_if)
