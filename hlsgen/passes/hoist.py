"""Moves pure nodes out of the loops in which their operands do not change.

Pure operations are total, so a node may also leave the conditionals on its way.
"""

from hlsgen.ir.graph import Compute, Node, Region, Value
from hlsgen.ir.structure import Function, Loop


def hoist_invariants(function: Function) -> None:
    _hoist(function.body, [], {})


def _hoist(region: Region, before_loop: list[list[Node]], depth: dict[Value, int]) -> None:
    """`before_loop[n]` collects the nodes that go before the enclosing loop of depth `n`."""
    here = len(before_loop)
    depth.update(dict.fromkeys(region.arguments, here))
    nodes: list[Node] = []
    for node in region.nodes:
        for inner in node.regions:
            _hoist(inner, [*before_loop, nodes] if isinstance(node, Loop) else before_loop, depth)
        level = max(depth.get(x, 0) for x in node.inputs) if isinstance(node, Compute) else here
        depth.update(dict.fromkeys(node.outputs, level))
        (nodes if level == here else before_loop[level]).append(node)
    region.nodes = nodes
