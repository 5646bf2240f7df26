"""Joins `empty` with the get that it guards, so that a loop can try for an item in every cycle.

Needs no state edges of streams yet. Sound because the get follows just when the answer is 0, and
nothing else uses that stream in between.
"""

from hlsgen.ir.effects import Get, Poll, end_of
from hlsgen.ir.graph import Node, Region
from hlsgen.ir.structure import Conditional, regions_of
from hlsgen.passes.program import Program


def join_polls(program: Program) -> bool:
    changed = False
    for region in regions_of(program.function.body) if program.function.streams else ():
        for position, poll in enumerate(region.nodes):
            if not isinstance(poll, Poll) or poll.full or poll.outputs[2:]:
                continue
            guard = _next_user(poll, region.nodes[position + 1 :])
            if not (isinstance(guard, Conditional) and guard.condition is poll.output):
                continue
            if type(get := _next_user(poll, guard.if_false.nodes)) is Get:
                guard.if_false.nodes.remove(get)
                poll.outputs.insert(1, get.output)
                get.output.node, changed = poll, True
    return changed


def _next_user(poll: Poll, nodes: list[Node]) -> Node | None:
    def uses_stream(node: Node) -> bool:
        return any((end := end_of(x)) and end.stream is poll.stream for x in Region([node]).walk())

    return next(filter(uses_stream, nodes), None)
