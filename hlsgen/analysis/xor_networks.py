"""Finds the networks of exclusive-ors in a series of nodes."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from hlsgen.analysis.bit_forms import BitForm, fits, form_of
from hlsgen.analysis.ranges import Ranges
from hlsgen.ir import operations as op
from hlsgen.ir.graph import Compute, Constant, Node, Region, Value
from hlsgen.ir.structure import Loop


def regions_in_loops(
    region: Region, loop: Loop | None = None
) -> Iterator[tuple[Region, Loop | None]]:
    """The region and all those within it, each with the innermost loop that holds it."""
    yield region, loop
    for node in region.nodes:
        for inner in node.regions:
            yield from regions_in_loops(inner, node if isinstance(node, Loop) else loop)


class Networks:
    """A leaf is any operand that no affine node of the series computes, or one of an earlier round.

    A round ends where xors feed other work, such as a cipher's sums or a table. What comes back
    from that is later than they are, so to do them again beside it would gain nothing.
    """

    def __init__(self, nodes: Iterable[Node], uses: Counter[Value], ranges: Ranges) -> None:
        self._ranges = ranges
        self.gates: dict[Compute, int] = {}
        """The affine nodes, in order, each with the two-input xors that it takes as written."""
        self.roots: dict[Value, BitForm] = {}
        """Their results that have `uses` beside those by other affine nodes of their round."""
        self._rounds: Counter[Value] = Counter()
        self._mixed: set[Value] = set()
        """The results that take an xor, in their own node or on the way to it."""
        read: Counter[Value] = Counter()
        for node in nodes:
            if isinstance(node, Compute) and self._add(node):
                read.update(x for x in node.inputs if self._is_part(x, self._rounds[node.output]))
                for value in (*node.inputs, node.output):
                    if read[value] >= uses[value]:
                        self.roots.pop(value, None)
            else:
                round_ = max((self._rounds[x] + (x in self._mixed) for x in node.inputs), default=0)
                self._rounds.update(dict.fromkeys(node.outputs, round_))

    def _add(self, node: Compute) -> bool:
        values = (*node.inputs, node.output)
        if node.operation is op.PARITIES or not all(x.width and fits(x.width, [x]) for x in values):
            return False
        round_ = max((self._rounds[x] for x in node.inputs), default=0)
        operands = [self._form(value, round_) for value in node.inputs]
        if form := form_of(node, operands):
            self.gates[node], self.roots[node.output] = _gates(node, operands), form
            self._rounds[node.output] = round_
            if self.gates[node] or not self._mixed.isdisjoint(node.inputs):
                self._mixed.add(node.output)
        return form is not None

    def _is_part(self, value: Value, round_: int) -> bool:
        return value not in self._mixed or self._rounds[value] == round_

    def _form(self, value: Value, round_: int) -> BitForm:
        if isinstance(value, Constant):
            return BitForm(value.width, value.bits)
        if value in self.roots and self._is_part(value, round_):
            return self.roots[value]
        return BitForm.of_leaf(value, self._ranges.ranged(value).unsigned.high.bit_length())


def _gates(node: Compute, operands: Sequence[BitForm]) -> int:
    if node.operation is op.SELECT:
        _, x, y = operands
        return (x.varying & (x.constant ^ y.constant)).bit_count()
    if len(operands) != 2 or not all(x.matrices for x in operands):
        return 0
    return (operands[0].varying & operands[1].varying).bit_count()
