"""Flattens networks of exclusive-ors, such as an unrolled CRC, into a tree for each result bit.

Needs ranges, and selects in place of conditionals. A value that is affine over GF(2) is computed
straight from its leaves, where that is clearly quicker and not much larger. Leaves on the value's
own recurrence go in last, and their way through is never longer than it was. Sound because a
`BitForm` equals its value for all leaves within their ranges, and every node involved is pure.
An inner loop that is nothing but such a network is first unrolled, if its trip count is fixed.
"""

import math
from collections import Counter
from collections.abc import Container, Mapping
from typing import NamedTuple

from hlsgen.analysis.bit_forms import BitForm
from hlsgen.analysis.recurrences import recurrences
from hlsgen.analysis.xor_networks import Networks, regions_in_loops
from hlsgen.ir import operations as op
from hlsgen.ir.graph import Compute, Node, Region, Value
from hlsgen.ir.structure import Loop, regions_of, substitute
from hlsgen.passes.builder import Builder
from hlsgen.passes.parities import allowed_luts, emit_form, tree_luts
from hlsgen.passes.program import Program
from hlsgen.passes.xor_loops import unroll_xor_loops
from hlsgen.target.arrival import delays_of

_CLEAR_GAIN = 4
"""A saving of this many gates is always worth having, and so is one of this part of a cycle."""
_GATES_BESIDE = 2
"""What a recurrence usually passes beside the network: an enable, and its first value's mux."""

Cycles = Mapping[Value, Container[Value]]
"""The recurrence that each value lies on, if any."""


class _Depth(NamedTuple):
    """Nanoseconds from the leaves."""

    overall: float = 0
    recurrent: float = 0
    """From those on the value's own recurrence."""


class _Trees(NamedTuple):
    nodes: list[Node]
    result: Value
    depth: _Depth
    luts: float


def flatten_xors(program: Program) -> bool:
    if unrolled := unroll_xor_loops(program):
        program = Program(program.function, program.options)
    body = program.function.body
    uses = Counter(value for node in body.walk() for value in node.inputs)
    uses.update(value for region in regions_of(body) for value in region.results)
    flattener = _Flattener(program, uses)
    for region, loop in regions_in_loops(body):
        if any(map(_is_xor, region.nodes)):
            flattener.plan(region, loop)
    chosen = flattener.chosen
    for region in regions_of(body) if chosen else ():
        region.nodes = [
            new for old in region.nodes for new in (chosen[old].nodes if old in chosen else [old])
        ]
    substitute(body, {node.output: trees.result for node, trees in chosen.items()})
    return unrolled or bool(chosen)


def _is_xor(node: Node) -> bool:
    """Narrowing leaves sums of one bit, where only the parity of a count is used."""
    if not isinstance(node, Compute):
        return False
    return node.operation is op.XOR or (
        node.operation in (op.ADD, op.NE) and node.inputs[0].width == 1
    )


class _Flattener:
    def __init__(self, program: Program, uses: Counter[Value]) -> None:
        self._program, self._uses = program, uses
        self._gate = program.options.gate
        self._cycle = max(program.options.budget, self._gate)
        self._cycles: dict[Loop | None, Cycles] = {None: {}}
        self._depths: dict[Value, _Depth] = {}
        self._spare = 0.0
        """The LUTs that the region's earlier networks were allowed, and did not take."""
        self._too_many_terms = math.inf
        """Those of a form in the region whose trees were too large. Trying more takes long."""
        self.chosen: dict[Node, _Trees] = {}

    def plan(self, region: Region, loop: Loop | None) -> None:
        networks = Networks(region.nodes, self._uses, self._program.ranges)
        self._depths, self._spare, self._too_many_terms = {}, 0, math.inf
        for node in networks.gates:
            self._settle(node, ())
        if not any(self._gains(x.overall, 0) for x in self._depths.values()):
            return
        if loop and loop not in self._cycles:
            self._cycles[loop] = {x: cycle for cycle in recurrences(loop) for x in cycle}
        unclaimed = {node: place for place, node in enumerate(networks.gates)}
        for node in networks.gates:
            cycle = self._cycles[loop].get(node.output, ())
            self._settle(node, cycle)
            if node.output in networks.roots and (
                trees := self._choose(node, cycle, networks, unclaimed)
            ):
                self.chosen[node], self._depths[node.output] = trees, trees.depth

    def _choose(
        self,
        root: Compute,
        cycle: Container[Value],
        networks: Networks,
        unclaimed: dict[Compute, int],
    ) -> _Trees | None:
        if not self._gains(self._depths[root.output].overall, 0):
            return None
        whole, trees = networks.roots[root.output], None
        if whole.terms < self._too_many_terms and not (trees := self._quicker(root, whole, cycle)):
            return None
        # Found only now: a root that gains nothing claims nothing, so the next one's is longer.
        cone = _cone(root, unclaimed)
        gates = sum(networks.gates[node] for node in cone)
        allowed = self._spare + allowed_luts(gates, root.output.width, root.output in cycle)
        if trees and trees.luts > allowed:
            trees, self._too_many_terms = None, whole.terms
        if not trees:
            # In a chain of results, each may still be had from the one before.
            uses = Counter([root.output, *(x for node in cone for x in node.inputs)])
            link = Networks(cone, uses, self._program.ranges).roots.get(root.output)
            if not link or not (trees := self._quicker(root, link, cycle)):
                return None
        for node in cone:
            del unclaimed[node]
        if trees.luts > allowed:
            return None
        self._spare = allowed - trees.luts
        return trees

    def _quicker(self, root: Compute, form: BitForm, cycle: Container[Value]) -> _Trees | None:
        """The smallest of the trees that are worth having and give the shortest interval."""
        old = self._depths[root.output]
        found = [
            trees
            for trees in (self._trees(root, form, cycle, merging) for merging in (False, True))
            if trees.depth.recurrent <= old.recurrent
            if any(map(self._gains, old, trees.depth))
        ]
        return min(found, key=self._rank, default=None)

    def _rank(self, trees: _Trees) -> tuple[int, int, float]:
        """A recurrence may pass fewer gates than usual, and then the shallower trees may fit."""
        delay = trees.depth.recurrent
        return self._interval(delay), self._interval(delay - self._gate), trees.luts

    def _trees(
        self, root: Compute, form: BitForm, cycle: Container[Value], merging: bool
    ) -> _Trees:
        builder = Builder(root.location)
        result = emit_form(builder, form, cycle, merging)
        late = {leaf for leaf in form.matrices if leaf in cycle}
        for node in builder.nodes:
            assert isinstance(node, Compute)
            self._settle(node, late)
            if not late.isdisjoint(node.inputs):
                late.add(node.output)
        if result.node in builder.nodes:
            result.name = root.output.name
        depth = self._depths.get(result, _Depth())
        return _Trees(builder.nodes, result, depth, tree_luts(builder.nodes))

    def _settle(self, node: Compute, cycle: Container[Value]) -> None:
        delay = sum(x.nanoseconds for x in delays_of(node, self._program.options))
        starts = {value: self._depths.get(value, _Depth()) for value in node.inputs}
        self._depths[node.output] = _Depth(
            max(depth.overall for depth in starts.values()) + delay,
            max((depth.recurrent + delay for x, depth in starts.items() if x in cycle), default=0),
        )

    def _interval(self, delay: float) -> int:
        return max(math.ceil((delay + _GATES_BESIDE * self._gate) / self._cycle), 1)

    def _gains(self, old: float, new: float) -> bool:
        is_clear = old - new >= min(_CLEAR_GAIN * self._gate, self._cycle / _CLEAR_GAIN)
        return old - new > self._gate and (is_clear or self._interval(new) < self._interval(old))


def _cone(root: Compute, unclaimed: Mapping[Compute, int]) -> list[Compute]:
    """The nodes that lead to the root and that no earlier root has claimed, in their order."""
    cone: dict[Compute, int] = {}
    pending: list[Node | None] = [root]
    while pending:
        if isinstance(node := pending.pop(), Compute) and node in unclaimed and node not in cone:
            cone[node] = unclaimed[node]
            pending += (value.node for value in node.inputs)
    return sorted(cone, key=cone.__getitem__)
