"""Which arrays each pointer may point into, and how its offset is aligned."""

from collections import defaultdict
from enum import Enum

from hlsgen import limits
from hlsgen.ir import operations as op
from hlsgen.ir.graph import POINTER_WIDTH, Compute, Constant, Node, Undefined, Value, made_by
from hlsgen.ir.pointers import Offset, PointerAccess
from hlsgen.ir.storage import Array
from hlsgen.ir.structure import Function, Structural
from hlsgen.ir.subroutines import Invoke, Return

ANY_ALIGNMENT = limits.WIDTH
"""In bytes: a power of two that is larger than any word."""


class Elsewhere(Enum):
    UNKNOWN = "a pointer that was loaded or computed"
    NULL = "the null pointer"


Target = Array | Elsewhere


def step_alignment(offset: Offset) -> int:
    """The largest power of two that surely divides what `offset` adds."""
    factor, index = offset.scale, offset.inputs[1]
    while not isinstance(index, Constant):
        if operands := made_by(index, op.ZEXT, op.SEXT):
            index = operands[0]
        elif (operands := made_by(index, op.SHL, op.MUL)) and isinstance(operands[1], Constant):
            by = operands[1].bits
            factor *= 1 << min(by, index.width) if made_by(index, op.SHL) else by
            index = operands[0]
        else:
            break
    factor = factor * (index.bits if isinstance(index, Constant) else 1) | ANY_ALIGNMENT
    return factor & -factor


class PointsTo:
    def __init__(self, function: Function) -> None:
        sources: dict[Value, list[Value]] = {}
        for node in function.body.walk():
            if isinstance(node, Offset):
                sources[node.output] = node.inputs[:1]
            elif isinstance(node, Invoke):
                for value, source in node.crossings():
                    sources.setdefault(value, []).append(source)
            elif isinstance(node, Structural):
                sources.update((value, [*made_from]) for value, made_from in node.crossings())
            elif isinstance(node, Compute) and node.operation is op.SELECT:
                sources[node.output] = node.inputs[1:]
        sources = {value: made for value, made in sources.items() if value.width == POINTER_WIDTH}
        self._targets = {value: frozenset[Target]() for value in sources}
        self._targets |= {array.address: frozenset([array]) for array in function.arrays}
        self._alignments: dict[Value, int] = {}
        self._solve(sources)
        self.escaped: set[Target] = set()
        """Arrays whose address may come back as an unknown pointer."""
        for node in function.body.walk():
            self.escaped.update(*map(self.targets, _escaping_inputs(node)))

    def targets(self, pointer: Value) -> frozenset[Target]:
        if isinstance(pointer, Constant) and not pointer.bits:
            return frozenset([] if isinstance(pointer, Undefined) else [Elsewhere.NULL])
        return self._targets.get(pointer, frozenset([Elsewhere.UNKNOWN]))

    def alignment(self, pointer: Value) -> int:
        """A power of two that divides the pointer's distance from the start of its array."""
        return self._alignments.get(pointer, ANY_ALIGNMENT)

    def _solve(self, sources: dict[Value, list[Value]]) -> None:
        users = defaultdict(list)
        for value, made_from in sources.items():
            for source in made_from:
                users[source].append(value)
        pending = list(reversed(sources))
        while pending:
            value = pending.pop()
            targets = frozenset[Target]().union(*map(self.targets, sources[value]))
            alignment = min(map(self.alignment, sources[value]))
            if isinstance(value.node, Offset):
                alignment = min(alignment, step_alignment(value.node))
            if (targets, alignment) != (self.targets(value), self.alignment(value)):
                self._targets[value], self._alignments[value] = targets, alignment
                pending += users[value]


def _escaping_inputs(node: Node) -> list[Value]:
    if isinstance(node, Offset | PointerAccess):
        return node.inputs[1:]
    if isinstance(node, Compute) and (node.operation.compares or node.operation is op.SELECT):
        return []
    return [] if isinstance(node, Structural | Invoke | Return) else node.inputs
