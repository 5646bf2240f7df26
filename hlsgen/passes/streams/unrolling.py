"""The loops of a streaming kernel that the usual rule for unrolling would get wrong."""

from collections import defaultdict

from hlsgen.ir.effects import Access, StreamEnd, end_of
from hlsgen.ir.graph import Constant, Node
from hlsgen.ir.storage import Memory, Place
from hlsgen.ir.structure import Loop
from hlsgen.passes.program import Program
from hlsgen.passes.streams.steps import LONGEST_BURST

_MOST_BITS = 640
"""Ethernet, IPv6 and TCP headers together."""


def loops_to_keep(program: Program) -> set[Loop]:
    """Those that use a stream in an endless nest that keeps items in a channel of its own.

    Such a nest is no state machine, so each copy of a get or a put would need a FIFO.
    """
    context = program.nesting.context
    ends: dict[Loop, dict[Node, StreamEnd]] = defaultdict(dict)
    for node in context if program.function.is_free_running else ():
        if (end := end_of(node)) and context[node].loops:
            ends[context[node].loops[0]][node] = end
    return {
        context[node].loops[-1]
        for each in ends.values()
        if len({end.stream for end in each.values()}) < len(set(each.values()))
        for node in each
    }


def header_loops(program: Program) -> set[Loop]:
    """Those that copy a packet's header to or from a small array.

    Unrolled, they leave that array in registers, so a state machine can test any field in any step.
    """
    if not any(stream.has_last for stream in program.function.streams):
        return set()
    context = program.nesting.context
    loops: dict[Memory, list[Loop | None]] = defaultdict(list)
    for node in context:
        if isinstance(node, Access) and not isinstance(node.address, Constant):
            loops[node.memory].append((None, *context[node].loops)[-1])
    return {
        loop
        for memory, each in loops.items()
        if memory.place is Place.LOCAL and memory.width * (memory.depth or 0) <= _MOST_BITS
        if all(x and _only_copies(x, memory, program) for x in each)
        if any(x and any(map(end_of, x.body.walk())) for x in each)
        for loop in filter(None, each)
    }


def _only_copies(loop: Loop, memory: Memory, program: Program) -> bool:
    """It is short, and either only fills the array or only reads it, unlike a delay line's."""
    nodes = list(loop.body.walk())
    kinds = {type(x) for x in nodes if isinstance(x, Access) and x.memory is memory}
    is_short = program.ranges.most_trips.get(loop, LONGEST_BURST + 1) <= LONGEST_BURST
    is_free = loop.directives.unroll is None and not any(isinstance(x, Loop) for x in nodes)
    return is_short and is_free and len(kinds) == 1
