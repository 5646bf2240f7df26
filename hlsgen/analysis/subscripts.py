"""Addresses as sums of multiples of iteration numbers, which is how loops are reshaped.

A subscript equals its access's address whenever that access is made, so it sees through the
extensions that only a guard, or the size of an array, keeps from wrapping.
"""

from collections import defaultdict
from functools import cached_property

from hlsgen import limits
from hlsgen.analysis.affine import ZERO, Affine, Atom
from hlsgen.analysis.counting import Count, count_of
from hlsgen.analysis.dependence import Dependences
from hlsgen.ir import operations as op
from hlsgen.ir.effects import Access
from hlsgen.ir.graph import POINTER_WIDTH, Constant, Value, made_by
from hlsgen.ir.intervals import Interval
from hlsgen.ir.storage import Memory
from hlsgen.ir.structure import Loop

_ASSUMED_TRIPS = 256
"""Of a loop whose bound is not a constant, unless its arrays are smaller."""
_WIDE = 32
"""An index with this many bits that wraps leaves any array."""
_NEAR = 1 << 16
"""Wrapping by less than this still lands far outside any array."""
_ENDLESS = 1 << 62


class Subscripts:
    def __init__(self, dependences: Dependences) -> None:
        self._dependences, self.nesting = dependences, dependences.nesting
        self._forms, self._ranges = dependences.forms, dependences.ranges
        self.accesses: dict[Memory, list[Access]] = defaultdict(list)
        """In program order."""
        self.within: dict[Loop, list[Access]] = defaultdict(list)
        """Each loop's accesses, at any depth."""
        self.inner: dict[Loop | None, list[Loop]] = defaultdict(list)
        """The loops directly within each, and the outermost."""
        self._numbers: dict[Loop, Atom] = {}
        self.loop_of: dict[Atom, Loop] = {}
        """For each iteration number. Those are no part of the graph."""
        for node, context in self.nesting.context.items():
            if isinstance(node, Loop):
                self._numbers[node] = Atom(Value(POINTER_WIDTH), False)
                self.loop_of[self._numbers[node]] = node
                self.inner[context.loops[-1] if context.loops else None].append(node)
            elif isinstance(node, Access):
                self.accesses[node.memory].append(node)
                for loop in context.loops:
                    self.within[loop].append(node)
        self._subscripts: dict[Access, Affine] = {}
        self._most: dict[Loop, int] = {}

    @cached_property
    def counts(self) -> dict[Loop, Count]:
        found = {loop: count_of(loop, self._dependences) for loop in self._numbers}
        return {loop: count for loop, count in found.items() if count}

    def number(self, loop: Loop) -> Atom:
        """How many iterations came before."""
        return self._numbers[loop]

    def stride(self, form: Affine, loop: Loop) -> int:
        return form.terms.get(self._numbers[loop], 0)

    def changes_in(self, atom: Atom) -> Loop | None:
        """The innermost loop in which it does."""
        return self.loop_of.get(atom) or next(reversed(self.nesting.loops_of(atom.value)), None)

    def most_trips(self, loop: Loop) -> int:
        """Whenever it runs: by its test, and by the arrays that each iteration steps through."""
        if loop not in self._most:
            most = self._ranges.most_trips.get(loop, _ENDLESS)
            most = min(most, loop.directives.most_trips or most)
            if loop not in self._ranges.trips:
                steady = (x for x in self.within[loop] if self.nesting.always_runs(x, loop))
                most = min([most, *(self._room(x, loop) for x in steady if x.is_checked)])
            self._most[loop] = most
        return self._most[loop]

    def _room(self, access: Access, loop: Loop) -> int:
        memory, address = access.memory, self._dependences.address(access)
        stride = abs(self._dependences.stride(address, loop) or 0)
        if not stride or memory.shared:
            return _ENDLESS
        words = memory.depth or limits.ARRAY_WORDS
        row = (memory.arrays[0].row_size or 0) // memory.word_size
        if stride < row and row in address.terms.values():
            # A long stride may be a step down, and a short one back.
            words, stride = row, min(stride, row - stride)
        return -(-words // stride)

    def likely_trips(self, loop: Loop) -> int:
        """For estimates. An index is taken to stay below the next larger stride."""
        if loop in self._ranges.trips:
            return self._ranges.trips[loop]
        limits_ = [self.most_trips(loop)]
        for access in self.within[loop]:
            if stride := abs(self.stride(form := self.of(access), loop)):
                larger = (abs(x) for x in form.terms.values() if abs(x) > stride)
                limits_.append(min(larger, default=access.memory.depth or _ENDLESS) // stride)
        least = max(min(limits_), 1)
        return least if least <= limits.ON_CHIP_WORDS else _ASSUMED_TRIPS

    def is_predictable(self, loop: Loop) -> bool:
        """Whether constants and the counters around it give its number of iterations."""
        if loop in self._ranges.trips or not (count := self.counts.get(loop)):
            return loop in self._ranges.trips
        ends = (self._expand(self._forms.exact(*x), None) for x in (count.start, count.bound))
        return all(atom in self.loop_of for end in ends for atom in end.terms)

    def likely_spread(self, form: Affine) -> int:
        """How far it is expected to move."""
        spans = (
            self.likely_trips(self.loop_of[x]) - 1 if x in self.loop_of else self.values(x).span
            for x in form.terms
        )
        return sum(
            abs(weight) * span for weight, span in zip(form.terms.values(), spans, strict=True)
        )

    def rises(self, atom: Atom, loop: Loop) -> bool:
        """Whether it moves with the loop and never falls: the number, or a quotient of that."""
        if atom in self.loop_of or self.changes_in(atom) is not loop:
            return self.loop_of.get(atom) is loop
        match made_by(atom.value, op.LSHR, op.UDIV):
            case [dividend, Constant(bits=divisor)] if divisor and not atom.signed:
                terms = self._expand(self._forms.exact(dividend, signed=False), None).terms
                moving = [x for x in terms if self.changes_in(x) is loop]
                return all(terms[x] > 0 and self.rises(x, loop) for x in moving)
        return False

    def values(self, atom: Atom) -> Interval:
        if loop := self.loop_of.get(atom):
            return Interval(0, self.most_trips(loop) - 1)
        return self._ranges.view(*atom)

    def bounds(self, form: Affine) -> Interval:
        ends = [[weight * x for x in self.values(atom)] for atom, weight in form.terms.items()]
        return Interval(sum(map(min, ends)), sum(map(max, ends))).shifted(form.constant)

    def of(self, access: Access) -> Affine:
        if access not in self._subscripts:
            self._subscripts[access] = self._expand(self._dependences.address(access), access)
        return self._subscripts[access]

    def readable(self, memory: Memory) -> int | None:
        """How many words from 0 are certain to exist, wherever the memory is accessed."""
        if memory.tolerates_strays:
            return memory.fence or memory.depth
        if memory.shared:
            return None
        if memory.arrays[0].size is not None:
            return memory.depth
        accesses, context = self.accesses[memory], self.nesting.context
        reach = {access: self.bounds(self.of(access)) for access in accesses}
        last = max(bounds.high for bounds in reach.values())
        if min(bounds.low for bounds in reach.values()) < 0:
            return None
        for access in (x for x in accesses if reach[x].high == last and self._reaches_its_ends(x)):
            guards = context[access].guards
            if all(context[x].guards[: len(guards)] == guards for x in accesses):
                return last + 1
        return None

    def _reaches_its_ends(self, access: Access) -> bool:
        context = self.nesting.context[access]
        return (
            access.is_checked
            and context.subroutine is None
            and all(self.nesting.always_runs(access, loop) for loop in context.loops)
            and all(self.loop_of.get(x) in self._ranges.trips for x in self.of(access).terms)
        )

    def _expand(self, form: Affine, access: Access | None) -> Affine:
        total = Affine({}, form.constant)
        for atom, weight in form.terms.items():
            total = total.plus(self._meaning(atom, access), weight)
        return total

    def _meaning(self, atom: Atom, access: Access | None) -> Affine:
        dependences, value, itself = self._dependences, atom.value, Affine({atom: 1})
        if value in dependences.stepping:
            loop, variable, step = dependences.stepping[value]
            start = self._expand(self._forms.exact(variable.initial, atom.signed), access)
            form = start.plus(Affine({self._numbers[loop]: step}))
            if dependences.exact_step(atom):
                return form
        elif any(x.value is value for x in self._forms.modular(value).terms):
            return itself
        else:
            form = self._expand(self._forms.modular(value), access)
        excess = self._guarded_bounds(form, access).wraps(value.width, atom.signed)
        if excess is not None:
            return form.shifted(-excess)
        return form if access and self._cannot_wrap(form, atom, access) else itself

    def _cannot_wrap(self, form: Affine, atom: Atom, access: Access) -> bool:
        """Whether a wide index starts in range, and would leave its array as it wrapped."""
        if atom.value.width < _WIDE or not access.is_checked:
            return False
        sweeping = {
            x: weight
            for x, weight in form.terms.items()
            if x in self.loop_of and abs(weight) < _NEAR
            if self.nesting.always_runs(access, self.loop_of[x])
        }
        low, high = self.bounds(form.plus(Affine(sweeping), -1))
        half = 1 << atom.value.width - 1
        held = Interval(-half - _NEAR, half + _NEAR) if atom.signed else Interval(0, 2 * half - 1)
        return Interval(low, high).within(held)

    def _guarded_bounds(self, form: Affine, access: Access | None) -> Interval:
        low, high = self.bounds(form)
        for condition, holds in self.nesting.context[access].conditions if access else ():
            for left, sign, right in self._dependences.relations(condition, holds):
                if sign in ("=", "!="):
                    continue
                # This is never negative.
                gap = self._expand(left.plus(right, -1), None)
                gap = (gap if ">" in sign else ZERO.plus(gap, -1)).shifted(-("=" not in sign))
                if not (difference := form.plus(gap, -1)).terms:
                    low = max(low, difference.constant)
                elif not (total := form.plus(gap)).terms:
                    high = min(high, total.constant)
        return Interval(low, max(low, high))
