"""Unrolls the inner loops that are only a network of exclusive-ors, such as a CRC's bit loop."""

from collections import Counter

from hlsgen.analysis.xor_networks import Networks, regions_in_loops
from hlsgen.ir import operations as op
from hlsgen.ir.graph import Compute, Constant, Node, Value
from hlsgen.ir.structure import Loop, substitute
from hlsgen.passes.builder import Builder
from hlsgen.passes.parities import allowed_luts, emit_form, tree_luts
from hlsgen.passes.program import Program

_MOST_TRIPS = 64
_MOST_NODES = 64
_MOST_LUTS = 1000
"""It is unrolled unasked, so it must stay small: a CRC-64 of 64 bits fits."""


def unroll_xor_loops(program: Program) -> bool:
    """A loop that is in no other runs too seldom to be worth the area."""
    if "unroll" in program.options.disable:
        return False
    body = program.function.body
    inner = [region for region, loop in regions_in_loops(body) if loop]
    copies: dict[Node, list[Node]] = {}
    results: dict[Value, Value] = {}
    for loop in (x for region in inner for x in region.nodes if isinstance(x, Loop)):
        builder = Builder(loop.location)
        if (last := _unroll(loop, builder)) and _is_small_network(builder.nodes, last, program):
            copies[loop] = builder.nodes
            results.update(zip(loop.outputs, last, strict=True))
    for region in inner if copies else ():
        region.nodes = [new for old in region.nodes for new in copies.get(old, [old])]
    substitute(body, results)
    return bool(copies)


def _unroll(loop: Loop, builder: Builder) -> list[Value] | None:
    """Gives the variables' last values, if the loop is pure and soon ends whatever the data."""
    nodes = [node for node in loop.body.nodes if isinstance(node, Compute)]
    if loop.directives.unroll is not None or nodes != loop.body.nodes or len(nodes) > _MOST_NODES:
        return None
    if not any(node.operation is op.XOR for node in nodes):
        return None
    twins: dict[Value, Value] = {}
    carried = loop.inputs
    for _ in range(_MOST_TRIPS):
        twins.update(zip(loop.body.arguments, carried, strict=True))
        for node in nodes:
            twins[node.output] = builder.add(node.duplicate(lambda x: twins.get(x, x)))
        repeat, *carried = (twins.get(x, x) for x in loop.body.results)
        if not isinstance(repeat, Constant):
            return None
        if not repeat.bits:
            return carried
    return None


def _is_small_network(nodes: list[Node], results: list[Value], program: Program) -> bool:
    uses = Counter([*results, *(value for node in nodes for value in node.inputs)])
    networks = Networks(nodes, uses, program.ranges)
    if len(networks.gates) < len(nodes):
        return False
    trees = Builder()
    for form in networks.roots.values():
        emit_form(trees, form, late=(), merging=True)
    gates, bits = sum(networks.gates.values()), sum(x.width for x in networks.roots)
    return tree_luts(trees.nodes) <= min(allowed_luts(gates, bits, sets_pace=True), _MOST_LUTS)
