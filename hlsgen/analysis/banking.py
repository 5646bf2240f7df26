"""Ways to deal an array's elements into banks, which stand side by side in one wide word."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from hlsgen import limits
from hlsgen.analysis.patterns import Shape, Term, reach
from hlsgen.ir.intervals import Interval

_MOST_IDLE, _MOST_IDLE_SHIFTED = 4, 2
"""Banks for each one that an iteration uses, if they are fixed, and if all go through a shifter."""


def padded(count: int) -> int:
    return 1 << (count - 1).bit_length()


class Banking(NamedTuple):
    """Each `block` of elements goes to the next of the `banks`, in turn."""

    block: int
    banks: int

    @property
    def period(self) -> int:
        return self.block * self.banks

    @property
    def slides(self) -> bool:
        """Neighbours can be found by a shift, wherever in a word they begin."""
        return self.block == 1 and self.banks == padded(self.banks)

    def depth(self, elements: int) -> int:
        return -(-elements // self.period) * self.block

    def within(self, shape: Shape) -> list[Term]:
        """The terms that may move an address to another bank."""
        return [term for term in shape.terms if term.weight % self.period]

    def places(self, shape: Shape) -> list[tuple[int, int]] | None:
        """For each offset, what it adds to the word's address, and its bank, if that is fixed."""
        low, high = reach(self.within(shape))
        places = []
        for offset in shape.offsets:
            block = (offset + low) // self.block
            if block != (offset + high) // self.block:
                return None
            turn, bank = divmod(block, self.banks)
            places.append((offset + (turn - block) * self.block, bank))
        return places

    def runs(self, shape: Shape) -> list[list[int]]:
        """The offsets that are fetched together, where their banks are not fixed."""
        runs: list[list[int]] = []
        for offset in shape.offsets:
            if runs and self.slides and self._joins(runs[-1], offset):
                runs[-1].append(offset)
            else:
                runs.append([offset])
        return runs

    def _joins(self, run: list[int], offset: int) -> bool:
        return offset - run[-1] < self.banks and offset - run[0] <= 2 * self.banks

    def grain(self, shape: Shape) -> int:
        """The banks by whose multiples a run may slide."""
        return math.gcd(self.banks, *(term.weight for term in self.within(shape)))

    def spanned(self, shape: Shape, run: Sequence[int]) -> int:
        """The most words that it lies in."""
        if not self.slides:
            return 1
        grain = self.grain(shape)
        return (self.banks - grain + run[0] % grain + run[-1] - run[0]) // self.banks + 1

    def applied(self, shape: Shape) -> Shape:
        """The addresses of the words that hold these."""
        terms = tuple(
            x if x.weight % self.period else x._replace(weight=x.weight // self.banks)
            for x in shape.terms
        )
        if places := self.places(shape):
            return Shape(terms, tuple(sorted({word for word, _ in places})), shape.scattered)
        runs = self.runs(shape)
        words = [self.spanned(shape, run) for run in runs]
        steady = tuple(x for x, old in zip(terms, shape.terms, strict=True) if x != old)
        sliding = (
            Term(None, 1, Interval(0, limits.ARRAY_WORDS), x.loop) for x in self.within(shape)
        )
        return Shape((*steady, *sliding), tuple(range(max(words))), shape.scattered * len(runs))


def words(shape: Shape) -> int:
    return len(shape.offsets) * shape.scattered


@lru_cache(maxsize=4096)
def _bankings(shape: Shape) -> list[Banking]:
    """Those that might put neighbouring offsets into one word."""
    offsets, first = {*shape.offsets}, shape.offsets[0]
    # A gap that is wider than any before it begins a dimension.
    blocks, widest = [math.gcd(*(x - first for x in offsets))], 0
    for earlier, later in pairwise(shape.offsets):
        if later - earlier > widest:
            blocks.append(later - first)
            widest = later - earlier
    found: dict[Banking, None] = {}
    for block in dict.fromkeys(filter(None, blocks)):
        run = next(n for n in range(1, len(offsets) + 1) if first + n * block not in offsets)
        steps = (abs(x.weight) // block for x in shape.terms if x.weight % block == 0)
        span = (shape.offsets[-1] - first) // block + 1
        for count in sorted({run, padded(run), span, padded(span), *steps}):
            banking = Banking(block, count)
            idle = _MOST_IDLE if count > 1 and banking.places(shape) else _MOST_IDLE_SHIFTED
            if 1 < count <= idle * len(offsets):
                found[banking] = None
    return list(found)


def best_bankings(
    shapes: Sequence[Shape],
    word_size: int,
    cost: Callable[[Sequence[Shape]], float],
    most: int | None = None,
) -> Iterator[tuple[Banking, list[Shape]]]:
    """Each in turn lowers the cost most, and is given with the shapes that it leaves.

    A bus to the outside has at `most` so many lanes, and keeps the elements in order.
    """
    while True:
        lanes = most or limits.WIDTH // 8 // word_size
        if most:
            tried = [Banking(1, 1 << bits) for bits in range(1, most.bit_length())]
        else:
            tried = list(dict.fromkeys(x for shape in shapes for x in _bankings(shape)))
        narrowed = (x._replace(banks=lanes) if x.banks > lanes else x for x in tried)
        options = [(x, [x.applied(shape) for shape in shapes]) for x in narrowed if lanes > 1]
        best = min(options, key=lambda x: (cost(x[1]), padded(x[0].banks)), default=None)
        if best is None or cost(best[1]) >= cost(shapes):
            return
        yield best
        if most:
            return
        shapes, word_size = best[1], word_size * padded(best[0].banks)
