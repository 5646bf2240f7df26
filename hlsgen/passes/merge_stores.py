"""Makes one store, after a conditional, of two that end its arms and write the same place.

Needs pointers that are not yet converted, so that a choice of arrays is made only once. Sound
because each store is the last thing that its arm does, and the two pointers are the same
expression of values from outside.
"""

from hlsgen.ir.graph import Compute, Node, Region, Value
from hlsgen.ir.pointers import Offset, Write
from hlsgen.ir.structure import Conditional, regions_of
from hlsgen.passes.program import Program

_DEEPEST_POINTER = 8
"""An offset, an extension and a sum for each of a few dimensions."""


def merge_stores(program: Program) -> bool:
    changed = False
    for region in reversed(regions_of(program.function.body)):
        nodes: list[Node] = []
        for node in region.nodes:
            sunk: list[Node] = []
            while isinstance(node, Conditional) and (merged := _take_last_stores(node)):
                sunk[:0], changed = merged, True
            nodes += node, *sunk
        region.nodes = nodes
    return changed


def _last_store(arm: Region) -> Write | None:
    last = next((x for x in reversed(arm.nodes) if not isinstance(x, Compute | Offset)), None)
    return last if isinstance(last, Write) else None


def _take_last_stores(node: Conditional) -> list[Node]:
    """The store that does the work of both, after what gives its pointer. Or else nothing."""
    one, other = map(_last_store, node.regions)
    if not (one and other) or one.inputs[1].width != other.inputs[1].width:
        return []
    nodes: list[Node] = []
    if not (pointer := _common(one.inputs[0], other.inputs[0], nodes, _DEEPEST_POINTER)):
        return []
    node.if_true.nodes.remove(one)
    node.if_false.nodes.remove(other)
    data = node.add_choice(one.inputs[1], other.inputs[1])
    return [*nodes, Write(pointer, data, min(one.alignment, other.alignment), one.location)]


def _common(one: Value, other: Value, nodes: list[Node], depth: int) -> Value | None:
    """A value that equals both, and is made by `nodes` from what both arms can see."""
    if one == other:
        return one
    match one.node, other.node:
        case Compute() as first, Compute() as second:
            is_alike = first.operation is second.operation and one.width == other.width
        case Offset() as first, Offset() as second:
            is_alike = first.scale == second.scale
        case _:
            return None
    if not (is_alike and depth):
        return None
    twin = first.duplicate(lambda value: value)
    for number, pair in enumerate(zip(first.inputs, second.inputs, strict=True)):
        if not (operand := _common(*pair, nodes, depth - 1)):
            return None
        twin.inputs[number] = operand
    nodes.append(twin)
    return twin.output
