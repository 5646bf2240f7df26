"""Groups of accesses whose addresses differ only by constants."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from hlsgen.analysis.affine import Affine, Atom
from hlsgen.analysis.subscripts import Subscripts
from hlsgen.ir.effects import Access, Store
from hlsgen.ir.intervals import Interval
from hlsgen.ir.storage import Memory
from hlsgen.ir.structure import Loop


class Term(NamedTuple):
    atom: Atom | None
    weight: int
    values: Interval
    loop: Loop | None = None
    """The innermost in which it changes."""
    counts: bool = False
    """It is the number of that loop's iteration."""


def reach(terms: Iterable[Term]) -> Interval:
    ends = [[term.weight * end for end in term.values] for term in terms]
    return Interval(sum(map(min, ends)), sum(map(max, ends)))


class Shape(NamedTuple):
    """The addresses that are the sum of the terms and one of the offsets."""

    terms: tuple[Term, ...]
    offsets: tuple[int, ...]
    """Ascending."""
    scattered: int = 1
    """How many such sets there are, at places that are not related."""

    def stride(self, loop: Loop | None) -> int | None:
        """None if the loop moves them by no constant."""
        own = [term for term in self.terms if term.loop is loop]
        return sum(term.weight for term in own) if all(term.counts for term in own) else None

    def unrolled(self, factors: Mapping[Loop, int], loops: tuple[Loop, ...]) -> "Shape":
        """Within `loops`, of which some are unrolled."""
        terms, offsets, scattering = [], {*self.offsets}, set[Loop]()
        for term in self.terms:
            factor = factors.get(term.loop, 1) if term.loop else 1
            if term.counts:
                offsets = {x + term.weight * lane for x in offsets for lane in range(factor)}
                values = Interval(0, term.values.high // factor)
                terms += [term._replace(weight=term.weight * factor, values=values)] * bool(
                    values.high
                )
            else:
                terms.append(term)
                scattering.update(loops[: loops.index(term.loop) + 1] if term.loop in loops else ())
        scattered = math.prod(factors.get(loop, 1) for loop in scattering)
        return Shape(tuple(terms), tuple(sorted(offsets)), self.scattered * scattered)


@dataclass(frozen=True, eq=False)
class Pattern:
    memory: Memory
    writes: bool
    loops: tuple[Loop, ...]
    form: Affine
    """What their subscripts have in common."""
    accesses: list[Access]
    shape: Shape


def shape_of(form: Affine, offsets: Iterable[int], subscripts: Subscripts) -> Shape:
    terms = (
        Term(x, weight, subscripts.values(x), subscripts.changes_in(x), x in subscripts.loop_of)
        for x, weight in form.terms.items()
    )
    return Shape(tuple(terms), tuple(sorted({*offsets})))


def patterns_of(accesses: Iterable[Access], subscripts: Subscripts) -> list[Pattern]:
    groups: dict[tuple[Memory, bool, tuple[Loop, ...], Affine], list[Access]] = defaultdict(list)
    for access in accesses:
        loops, form = subscripts.nesting.context[access].loops, Affine(subscripts.of(access).terms)
        groups[access.memory, isinstance(access, Store), loops, form].append(access)
    return [
        Pattern(
            *key, group, shape_of(key[-1], (subscripts.of(x).constant for x in group), subscripts)
        )
        for key, group in groups.items()
    ]
