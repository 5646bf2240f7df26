"""How many items each loop moves through each end of a stream."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from hlsgen import dataflow as df
from hlsgen.ir.effects import Emit, Poll, StreamEnd, Take, end_of
from hlsgen.ir.graph import TRUE, Node
from hlsgen.ir.structure import Loop
from hlsgen.passes.program import Program


class Traffic(NamedTuple):
    loop: df.Loop
    """The innermost that holds all the uses in the last nest."""
    items: int | None
    """In each of its iterations. None if that depends on data."""
    earlier: int
    """The items before it begins."""


def traffic_of(
    program: Program, lowered: Mapping[Loop, df.Loop]
) -> tuple[dict[StreamEnd, Traffic], list[df.Loop]]:
    """Also gives the relays. They only pass items on, so the nests they serve count instead."""
    context = program.nesting.context
    ends = {node: end for node in context if (end := end_of(node))}
    relays = {context[x].loops[0]: None for x, end in ends.items() if end.is_relays}
    sites: dict[StreamEnd, list[Node]] = defaultdict(list)
    for node, (stream, reads) in ends.items():
        if relays.keys().isdisjoint(context[node].loops):
            sites[StreamEnd(stream.declared, reads)].append(node)
    found = {end: _traffic(each, program, lowered) for end, each in sites.items()}
    return {end: x for end, x in found.items() if x}, [lowered[loop] for loop in relays]


def _traffic(
    sites: list[Node], program: Program, lowered: Mapping[Loop, df.Loop]
) -> Traffic | None:
    nesting = program.nesting
    if not (in_loops := [site for site in sites if nesting.context[site].loops]):
        return None
    own = [site for site in in_loops if nesting.common_loops(site, in_loops[-1])]
    around = nesting.common_loops(own[0], own[-1])

    def runs(site: Node, depth: int) -> int:
        """0 if that is not known."""
        return math.prod(lowered[x].trips or 0 for x in nesting.context[site].loops[depth:])

    counts = [
        runs(x, len(around)) * (nesting.always_runs(x, around[-1]) and _moves_one(x)) for x in own
    ]
    is_regular = all(counts) and (own == in_loops or around[0].repeat == TRUE)
    earlier = sum(runs(site, 0) for site in sites if site not in own)
    return Traffic(lowered[around[-1]], sum(counts) if is_regular else None, earlier)


def _moves_one(site: Node) -> bool:
    if isinstance(site, Take | Emit):
        return site.inputs[:-1:2] == [TRUE]
    return not isinstance(site, Poll)
