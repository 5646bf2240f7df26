"""Brings puts out of their conditionals, each with a bit that says whether it is made."""

from collections import defaultdict
from itertools import zip_longest

from hlsgen.ir import operations as op
from hlsgen.ir.effects import Emit, Put
from hlsgen.ir.graph import FALSE, TRUE, Compute, Node, Region, Undefined
from hlsgen.ir.storage import Stream
from hlsgen.ir.structure import Conditional
from hlsgen.target import units


def with_puts_brought_out(nodes: list[Node]) -> list[Node]:
    """Each put becomes an `Emit` of one item, and none is left within a conditional."""
    found: list[Node] = []
    for node in nodes:
        if isinstance(node, Put):
            found.append(Emit(node.stream, [TRUE, node.inputs[0]], node.location))
        elif isinstance(node, Conditional) and any(
            isinstance(x, Put) for x in Region([node]).walk()
        ):
            emits = _bring_out(node)
            found += [*_as_selects(node), *emits]
        else:
            found.append(node)
    return found


def _bring_out(node: Conditional) -> list[Emit]:
    """The two arms' first puts to a stream become one, as do their second."""
    sides: dict[Stream, tuple[list[Emit], list[Emit]]] = defaultdict(lambda: ([], []))
    for side, arm in enumerate(node.regions):
        nodes = with_puts_brought_out(arm.nodes)
        arm.nodes = [x for x in nodes if not isinstance(x, Emit)]
        for emit in (x for x in nodes if isinstance(x, Emit)):
            sides[emit.stream][side].append(emit)
    emits = []
    for stream, (taken, skipped) in sides.items():
        absent = Emit(stream, [FALSE, Undefined(stream.width)], None)
        for one, other in zip_longest(taken, skipped, fillvalue=absent):
            operands = list(map(node.add_choice, one.inputs[:2], other.inputs))
            emits.append(Emit(stream, operands, one.location or other.location))
    return emits


def _as_selects(node: Conditional) -> list[Node]:
    """If nothing is left in it that must wait for its condition."""
    inner = [x for arm in node.regions for x in arm.nodes]
    is_pure = all(isinstance(x, Compute) and x.operation not in units.ITERATING for x in inner)
    if not is_pure or not all(output.width for output in node.outputs):
        return [node]
    return inner + [
        Compute(op.SELECT, [node.condition, if_true, if_false], output, node.location)
        for if_true, if_false, output in node.choices
    ]
