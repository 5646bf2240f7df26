"""Rebuilds chains of one associative integer operation as trees.

Needs each inner link of a chain to have one use. Afterwards, operands that are ready first are
combined first, and a variable that a loop carries goes last of all, which leaves one operation
on its recurrence. Sound because the operations are associative and commutative modulo 2**width;
floats are neither marked so nor touched. This is tree-height reduction, by Huffman's method.
"""

import heapq
from collections import Counter
from itertools import count

from hlsgen.analysis.ranges import step_of
from hlsgen.ir import operations as op
from hlsgen.ir.graph import Compute, Constant, Node, Region, Value
from hlsgen.ir.structure import Loop, regions_of
from hlsgen.passes.program import Program

# Depths count operations. These two only rank what is not an operation above any likely chain.
_WAITED = 1 << 10
"""The depth that a load, a loop or a conditional adds."""
_CARRIED = _WAITED * _WAITED
"""The depth of a loop's variable: more than any likely chain of those."""


def balance_trees(program: Program) -> bool:
    function = program.function
    uses = Counter(value for node in function.body.walk() for value in node.inputs)
    uses.update(value for region in regions_of(function.body) for value in region.results)
    return _balance(function.body, uses, {})


def _family(node: Node | None) -> op.Operation | None:
    """A difference is a sum."""
    operation = node.operation if isinstance(node, Compute) else None
    if operation is op.SUB:
        return op.ADD
    return operation if operation and operation.associative and operation.commutative else None


def _balance(region: Region, uses: Counter[Value], depth: dict[Value, int]) -> bool:
    chained = {
        value
        for node in region.nodes
        if (family := _family(node))
        for value in node.inputs
        if value.node and _family(value.node) is family
        if uses[value] == 1 and not any(isinstance(x, Constant) for x in value.node.inputs)
    } & {value for node in region.nodes for value in node.outputs}
    changed = bool(chained)
    nodes: list[Node] = []
    for node in region.nodes:
        if isinstance(node, Loop):
            depth |= {v.before: _CARRIED for v in node.variables if step_of(v) is None}
        for inner in node.regions:
            changed |= _balance(inner, uses, depth)
        if not chained.isdisjoint(node.outputs):
            continue
        if isinstance(node, Compute) and not chained.isdisjoint(node.inputs):
            nodes += _tree(node, chained, depth)
            continue
        ready = max((depth.get(value, 0) for value in node.inputs), default=0)
        depth |= dict.fromkeys(node.outputs, ready + (1 if isinstance(node, Compute) else _WAITED))
        nodes.append(node)
    region.nodes = nodes
    return changed


def _tree(root: Compute, chained: set[Value], depth: dict[Value, int]) -> list[Node]:
    order, family = count(), _family(root) or root.operation
    leaves, pending = [], _terms(root, False)
    while pending:
        value, is_negated = pending.pop()
        if isinstance(value.node, Compute) and value in chained:
            pending += _terms(value.node, is_negated)
        else:
            leaves.append((depth.get(value, 0), next(order), value, is_negated))
    heapq.heapify(leaves)
    nodes: list[Node] = []
    while len(leaves) > 1:
        *_, first, first_negated = heapq.heappop(leaves)
        ready, _, second, second_negated = heapq.heappop(leaves)
        output = Value(first.width) if leaves else root.output
        operation = family if first_negated == second_negated else op.SUB
        operands = [first, second] if second_negated > first_negated else [second, first]
        nodes.append(Compute(operation, operands, output, root.location))
        depth[output] = ready + 1
        heapq.heappush(leaves, (ready + 1, next(order), output, first_negated and second_negated))
    return nodes


def _terms(node: Compute, is_negated: bool) -> list[tuple[Value, bool]]:
    left, right = node.inputs
    return [(left, is_negated), (right, is_negated != (node.operation is op.SUB))]
