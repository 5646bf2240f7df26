"""Rebuilds chains of one associative integer operation as trees.

Operands that are ready first are combined first. A variable that a loop carries goes last of
all, which leaves one operation on its recurrence.
"""

import heapq
from collections import Counter
from itertools import count

from hlsgen.analysis.ranges import step_of
from hlsgen.ir.graph import Compute, Constant, Node, Region, Value
from hlsgen.ir.structure import Function, Loop, regions_of

_CARRIED = 1 << 20
_WAITED = 1 << 10


def balance_trees(function: Function) -> None:
    uses = Counter(value for node in function.body.walk() for value in node.inputs)
    uses.update(value for region in regions_of(function.body) for value in region.results)
    _balance(function.body, uses, {})


def _balance(region: Region, uses: Counter[Value], depth: dict[Value, int]) -> None:
    chained = {
        value
        for node in region.nodes
        if isinstance(node, Compute) and node.operation.associative
        for value in node.inputs
        if isinstance(value.node, Compute) and value.node.operation is node.operation
        if uses[value] == 1 and not isinstance(value.node.inputs[1], Constant)
    } & {value for node in region.nodes for value in node.outputs}
    nodes: list[Node] = []
    for node in region.nodes:
        if isinstance(node, Loop):
            depth |= {v.before: _CARRIED for v in node.variables if step_of(v) is None}
        for inner in node.regions:
            _balance(inner, uses, depth)
        if not chained.isdisjoint(node.outputs):
            continue
        if isinstance(node, Compute) and not chained.isdisjoint(node.inputs):
            nodes += _tree(node, chained, depth)
            continue
        ready = max((depth.get(value, 0) for value in node.inputs), default=0)
        depth |= dict.fromkeys(node.outputs, ready + (1 if isinstance(node, Compute) else _WAITED))
        nodes.append(node)
    region.nodes = nodes


def _tree(root: Compute, chained: set[Value], depth: dict[Value, int]) -> list[Node]:
    order = count()
    leaves, pending = [], list(root.inputs)
    while pending:
        value = pending.pop()
        if value.node is not None and value in chained:
            pending += value.node.inputs
        else:
            leaves.append((depth.get(value, 0), next(order), value))
    heapq.heapify(leaves)
    nodes: list[Node] = []
    while len(leaves) > 1:
        (_, _, first), (ready, _, second) = heapq.heappop(leaves), heapq.heappop(leaves)
        output = Value(first.width) if leaves else root.output
        nodes.append(Compute(root.operation, [second, first], output, root.location))
        depth[output] = ready + 1
        heapq.heappush(leaves, (ready + 1, next(order), output))
    return nodes
