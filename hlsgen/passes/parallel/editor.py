"""Edits a function in terms of subscripts and iteration numbers."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import count
from typing import Any

from hlsgen.analysis.affine import Affine, Atom
from hlsgen.errors import Location
from hlsgen.ir import operations as op
from hlsgen.ir.effects import Access
from hlsgen.ir.graph import POINTER_WIDTH, TRUE, Constant, Node, Region, Undefined, Value
from hlsgen.ir.intervals import Interval
from hlsgen.ir.storage import Array, Memory, Place, bytes_for
from hlsgen.ir.structure import Conditional, Decision, Loop, regions_of, substitute
from hlsgen.passes.builder import Builder
from hlsgen.passes.parallel.counters import FIRST, add_counter
from hlsgen.passes.program import Program


def guarded(node: Node, condition: Value) -> Node:
    """Runs it only if the condition holds. Its outputs move to the result."""
    if condition == TRUE:
        return node
    guard = Conditional(condition, Region([node]), Region(), node.location)
    outputs, node.outputs = node.outputs, []
    for output in outputs:
        inner = node.define(Value(output.width, output.name))
        if output.width:
            guard.add_choice(inner, Undefined(output.width), output)
    return guard


class Editor:
    """Collects edits, so that the program's analyses hold until `finish` makes them all."""

    def __init__(self, program: Program) -> None:
        self.function, self.options = program.function, program.options
        self._program, self._subscripts = program, program.subscripts
        self.before: dict[Node, list[Node]] = defaultdict(list)
        self.after: dict[Node, list[Node]] = defaultdict(list)
        self.removed: set[Node] = set()
        self.replaced: dict[Value, Value] = {}
        self.numbers: dict[Loop, Value] = {}
        self._homes: dict[Node, Region] = {}
        self._lasts: dict[Atom, Loop] = {}
        """What stands for the number of each loop's last iteration, in forms from `highest`."""

    def ahead_of(self, node: Node) -> Builder:
        builder = Builder(node.location)
        builder.nodes = self.before[node]
        return builder

    def behind(self, node: Node) -> Builder:
        builder = Builder(node.location)
        builder.nodes = self.after[node]
        return builder

    def finish(self) -> bool:
        """Tells whether there were any."""
        changed = bool(self.before or self.after or self.removed or self.replaced)
        for region in regions_of(self.function.body) if changed else ():
            region.nodes = [
                each
                for node in region.nodes
                for each in (*self.before.get(node, ()), node, *self.after.get(node, ()))
                if each not in self.removed
            ]
        substitute(self.function.body, self.replaced)
        return changed

    def splice(self, node: Node, nodes: list[Node]) -> None:
        """Once it has finished: puts these in a node's place, at once."""
        if node not in self._homes or node not in self._homes[node].nodes:
            self._homes = {x: y for y in regions_of(self.function.body) for x in y.nodes}
        home = self._homes[node].nodes
        home[home.index(node) : home.index(node) + 1] = nodes

    def tell(self, location: Location | None, text: str, **facts: Any) -> None:
        if (decision := Decision(location, text, **facts)) not in self.function.decisions:
            self.function.decisions.append(decision)

    def number(self, loop: Loop) -> Value:
        """How many iterations came before. It is one of the loop's counters, if any will do."""
        if loop not in self.numbers:
            exact_step = self._program.dependences.exact_step
            own = (x.before for x in loop.variables if x.initial == Constant(x.before.width, 0))
            found = next((x for x in own if exact_step(Atom(x, False)) == 1), None)
            most = self._program.ranges.most_trips.get(loop)
            self.numbers[loop] = found or add_counter(
                loop, most.bit_length() if most else POINTER_WIDTH
            )
        return self.numbers[loop]

    def last(self, b: Builder, loop: Loop) -> Value:
        """The number of a counted loop's last iteration."""
        if trips := self._program.ranges.trips.get(loop):
            return Constant(POINTER_WIDTH, trips - 1)
        counted = self._subscripts.counts[loop]
        width = max(counted.start.value.width, counted.bound.value.width) + 3 * (not counted.wraps)
        start, bound = (b.resize(x, width, signed) for x, signed in (counted.start, counted.bound))
        tested = b.emit(op.ADD, start, counted.lead)
        gap = b.emit(op.SUB, *[bound, tested][:: 1 if counted.step > 0 else -1])
        if not counted.wraps:
            gap = b.emit(op.SELECT, b.emit(op.SLT, gap, 0), 0, gap)
            gap = b.emit(op.UDIV, b.emit(op.ADD, gap, abs(counted.step) - 1), abs(counted.step))
        return b.resize(gap, POINTER_WIDTH)

    def highest(
        self, form: Affine, around: Collection[Loop], node: Node, kept: Collection[Atom] = ()
    ) -> Affine | None:
        """The most that it can be within a node, in terms that can be computed before that.

        It keeps what changes only in the loops `around`, and the atoms that are named.
        """
        subscripts, total = self._subscripts, Affine({}, form.constant)
        for atom, weight in form.terms.items():
            loop, end = subscripts.changes_in(atom), Affine({atom: 1})
            if loop and loop not in around and atom not in kept:
                end = Affine({}, subscripts.values(atom)[weight > 0])
                if (
                    weight > 0
                    and atom in subscripts.loop_of
                    and self._is_counted_before(loop, node, around)
                ):
                    self._lasts[last := atom._replace(signed=True)] = loop
                    end = Affine({last: 1})
            elif atom not in subscripts.loop_of and not subscripts.nesting.is_available(
                atom.value, node
            ):
                return None
            total = total.plus(end, weight)
        return total

    def bounds(self, form: Affine) -> Interval:
        numbers = {x: self._subscripts.number(loop) for x, loop in self._lasts.items()}
        parts = [Affine({numbers.get(atom, atom): weight}) for atom, weight in form.terms.items()]
        ends = [self._subscripts.bounds(part) for part in parts]
        return Interval(sum(x.low for x in ends), sum(x.high for x in ends)).shifted(form.constant)

    def _is_counted_before(self, loop: Loop, node: Node, around: Collection[Loop]) -> bool:
        """At run time."""
        counted, is_available = (
            self._subscripts.counts.get(loop),
            self._subscripts.nesting.is_available,
        )
        if counted is None or loop in self._program.ranges.trips:
            return False
        ends = counted.start.value, counted.bound.value
        return all(
            is_available(x, node) and not self._subscripts.nesting.loops_of(x)[len(around) :]
            for x in ends
        )

    def emit(self, b: Builder, form: Affine) -> Value:
        """Outer terms are added first, so that their sum can leave the inner loops."""
        total: Value = FIRST
        for atom in sorted(form.terms, key=self._depth):
            value, loop = atom.value, self._subscripts.loop_of.get(atom)
            if loop or atom in self._lasts:
                value = self.number(loop) if loop else self._bounded_last(b, self._lasts[atom])
            wide = b.resize(value, POINTER_WIDTH, atom.signed)
            total = b.emit(op.ADD, total, b.emit(op.MUL, wide, form.terms[atom]))
        return b.emit(op.ADD, total, form.constant)

    def _bounded_last(self, b: Builder, loop: Loop) -> Value:
        """A loop that is skipped may have any bound."""
        last, most = self.last(b, loop), self._subscripts.most_trips(loop) - 1
        return b.emit(op.SELECT, b.emit(op.ULT, last, most), last, most)

    def _depth(self, atom: Atom) -> int:
        loop = self._subscripts.changes_in(atom)
        return len(self._program.nesting.context[loop].loops) + 1 if loop else 0

    def straighten(self, accesses: Iterable[Access], reshaped: Collection[Loop]) -> None:
        """Computes addresses from their subscripts, which then hold in iterations to be added."""
        self.numbers |= {loop: add_counter(loop) for loop in reshaped}
        for access in accesses:
            access.inputs[0] = self.emit(self.ahead_of(access), self._subscripts.of(access))
        for loop in reshaped:
            self.remember_trips(loop)

    def remember_trips(self, loop: Loop) -> None:
        """Accesses that are masked, or may stray, will no longer show how many there can be."""
        loop.directives = replace(loop.directives, most_trips=self._subscripts.most_trips(loop))

    def let_stray(self, memories: Iterable[Memory]) -> None:
        """Lets loads have any address, where some words are known to exist."""
        fences = {x: self._subscripts.readable(x) for x in memories if not x.tolerates_strays}
        for memory, fence in fences.items():
            memory.fence = fence

    def new_memory(
        self, name: str, place: Place, width: int, depth: int, at: Location | None
    ) -> Memory:
        taken = {x.name for group in (self.function.arrays, self.function.memories) for x in group}
        name = next(x for n in count(1) if (x := f"{name}_{n}" if n > 1 else name) not in taken)
        array = Array(name, place, None, bytes_for(width), location=at)
        memory = self.options.equip(Memory(name, place, width, 1, arrays=[array]))
        resize(memory, depth)
        self.function.arrays.append(array)
        self.function.memories.append(memory)
        return memory


def resize(memory: Memory, depth: int) -> None:
    """Of a memory on chip."""
    memory.depth, memory.address_width = depth, max(depth - 1, 1).bit_length()
    array = memory.arrays[0]
    array.size, array.row_size, array.contents = depth * memory.word_size, None, memory.contents
