"""Adds iterations to a counted loop, in which nothing that the program does takes effect."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from hlsgen.ir import operations as op
from hlsgen.ir.effects import Load, Store
from hlsgen.ir.graph import TRUE, Compute, Node, Value
from hlsgen.ir.structure import Loop
from hlsgen.passes.builder import Builder
from hlsgen.passes.parallel.counters import end_after, recount
from hlsgen.passes.parallel.editor import guarded


class Extension:
    """`before` is to stand before the loop. What is built with `body` runs in every iteration."""

    def __init__(self, loop: Loop, last: Value, early: int = 0, late: int = 0) -> None:
        self._loop, outside = loop, Builder(loop.location)
        self.body, self.number, self._nodes, self._carried = recount(outside, loop, last, early)
        b, number, most = self.body, self.number, loop.directives.most_trips
        end_after(loop, number, outside.emit(op.ADD, last, early + late))
        loop.directives = replace(loop.directives, most_trips=most and most + early + late)
        has_not_ended = b.emit(op.ULE, number, outside.emit(op.ADD, last, early)) if late else TRUE
        self.is_real = (
            b.emit(op.AND, b.emit(op.ULE, early, number), has_not_ended) if early else has_not_ended
        )
        self.before = outside.nodes

    def close(self, is_real: Value, always: Collection[Node] = ()) -> None:
        """Puts the old body back. Those of its nodes that run `always` hold an extended loop."""
        _mask(self.body, self._nodes, is_real, always)
        for initial, before, after, output in self._carried:
            kept = self.body.emit(op.SELECT, is_real, after, before)
            self._loop.add_variable(initial, before, kept, output)


def _mask(b: Builder, nodes: Sequence[Node], is_real: Value, always: Collection[Node]) -> None:
    for node in nodes:
        if node in always:
            for arm in () if isinstance(node, Loop) else node.regions:
                _mask(inner := Builder(node.location), arm.nodes, is_real, always)
                arm.nodes[:] = inner.nodes
        elif isinstance(node, Store):
            node.inputs[2] = b.emit(op.SELECT, is_real, node.strobe, 0)
        elif not (
            isinstance(node, Compute) or (isinstance(node, Load) and node.memory.tolerates_strays)
        ):
            node = guarded(node, is_real)
        b.nodes.append(node)
