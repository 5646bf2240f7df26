"""What a memory's accesses cost at its port, as they are or once some loops are unrolled."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from hlsgen.analysis.banking import Banking, best_bankings, padded, words
from hlsgen.analysis.durations import Durations
from hlsgen.analysis.patterns import Pattern, Shape, Term, reach
from hlsgen.analysis.windows import windows_of
from hlsgen.ir.intervals import Interval
from hlsgen.ir.storage import Memory
from hlsgen.ir.structure import Loop

_UPDATE = 2
"""The cycles from a load's answer to the next load of a word that is stored in between."""
_FEW = 16
"""Accesses in no loop, which do not call for banks."""
_SITE = 0.001
"""What an access counts for where its port has time to spare."""


class Supply(NamedTuple):
    """The best that banks do for some accesses."""

    reads: float
    """The cycles that they take at one port."""
    writes: float
    sites: int
    shifted: int
    """The bits that go through shifters, as their banks are not fixed."""
    bankings: list[Banking]

    def cycles(self, memory: Memory) -> float:
        return max(self.reads, self.writes) if memory.kind.is_ram else self.reads + self.writes


class Span(NamedTuple):
    """The words that are used in one iteration of `scope`, or else in a whole nest."""

    scope: Loop | None
    outer: tuple[Term, ...]
    """With `low`, they give the first."""
    low: int
    words: int
    likely: int
    """How many of them are to be expected."""
    runs: int


class Traffic:
    def __init__(self, durations: Durations, factors: Mapping[Loop, int] = {}) -> None:
        self._durations, self._factors = durations, factors
        self._subscripts, self._options = durations.subscripts, durations.options

    def trips(self, loop: Loop) -> int:
        return -(-self._subscripts.likely_trips(loop) // self._factors.get(loop, 1))

    def runs(self, loops: Sequence[Loop]) -> int:
        return math.prod(map(self.trips, loops))

    def remaining(self, loops: Sequence[Loop]) -> tuple[Loop, ...]:
        return tuple(x for x in loops if x not in self._factors or self.trips(x) > 1)

    def shapes(self, patterns: Sequence[Pattern]) -> list[Shape]:
        return [x.shape.unrolled(self._factors, x.loops) for x in patterns]

    def supply(
        self,
        patterns: Sequence[Pattern],
        is_on_chip: bool,
        pace: Callable[[Loop], int] = lambda _: 1,
    ) -> Supply:
        """Of one memory. Banks are chosen only for a loop whose `pace` its port would not keep."""
        memory, shapes, bankings = patterns[0].memory, self.shapes(patterns), []
        latency = 1 if is_on_chip else memory.latency

        def cost(tried: Sequence[Shape]) -> float:
            use = self._use(patterns, tried, latency if tried is not shapes else 0)
            paces = {loops: pace(loops[-1]) if loops else _FEW for loops, _ in use}
            slowest = (max(paces[x], use[x, False], use[x, True]) * self.runs(x) for x in paces)
            return sum(slowest) + _SITE * sum(map(words, tried)) * (not is_on_chip)

        packed: list[Shape] = shapes
        lanes = None if is_on_chip else self._options.bus_lanes(memory)
        for banking, packed in best_bankings(shapes, memory.word_size, cost, lanes):  # noqa: B007
            bankings.append(banking)
        totals = [0.0, 0.0]
        for (loops, writes), each in self._use(patterns, packed, latency * bool(bankings)).items():
            totals[writes] += each * self.runs(loops)
        lanes = math.prod(padded(x.banks) for x in bankings)
        sliding = (x for x in packed if any(term.atom is None for term in x.terms))
        chosen = sum(map(words, sliding)) * lanes * memory.width
        return Supply(totals[False], totals[True], sum(map(words, packed)), chosen, bankings)

    def _use(
        self, patterns: Sequence[Pattern], shapes: Sequence[Shape], latency: int
    ) -> Counter[tuple[tuple[Loop, ...], bool]]:
        """For each loop, the reads and the writes of an iteration.

        With a `latency` the words are wide, so an iteration may read what the last one wrote.
        """
        use: Counter[tuple[tuple[Loop, ...], bool]] = Counter()
        nests = [self.remaining(x.loops) for x in patterns]
        stored = {loops for loops, x in zip(nests, patterns, strict=True) if x.writes}
        for pattern, shape, loops in zip(patterns, shapes, nests, strict=True):
            cycles: float = words(shape)
            around = loops[:-1] or loops
            stride = abs(shape.stride(loops[-1]) or 0) if loops else 0
            if pattern.writes:
                if latency and 0 < stride == words(shape) - 1:
                    cycles = stride * (1 + 1 / self.trips(loops[-1]))
            elif loops and not any(x[: len(around)] == around for x in stored):
                cycles = min(cycles, self._once(shape, loops), self._through_windows(shape, loops))
            elif latency and loops and loops in stored and stride < len(shape.offsets):
                cycles += (latency + _UPDATE) * (shape.stride(loops[-1]) != 0)
            use[loops, pattern.writes] += cycles  # type: ignore[assignment]
        return use

    def _once(self, shape: Shape, loops: tuple[Loop, ...]) -> float:
        """A few words that the innermost loop does not move are loaded before it."""
        is_still = shape.stride(loops[-1]) == 0 and words(shape) == 1
        return 1 / self.trips(loops[-1]) if is_still else math.inf

    def _through_windows(self, shape: Shape, loops: tuple[Loop, ...]) -> float:
        outer, inner = (None, *loops)[-2], loops[-1]
        outer = None if self._durations.needs_interleaving(inner) else outer
        if not shape.offsets[1:] or not (windows := windows_of(shape, inner, outer)):
            return math.inf
        growth = 1 + max(x.columns for x in windows) / self.trips(inner)
        if outer:
            growth *= 1 + max(x.rows for x in windows) / self.trips(outer)
        return len(windows) * shape.scattered * growth

    def spans(self, patterns: Sequence[Pattern]) -> Iterator[Span]:
        """Of the accesses to one memory in one nest, from the widest scope to the narrowest."""
        if not (readable := self._subscripts.readable(patterns[0].memory)):
            return
        shapes = self.shapes(patterns)
        common = [x for x in patterns[0].loops if all(x in other.loops for other in patterns)]
        for depth, scope in enumerate([None, *self.remaining(common)]):
            around = [None, *common[: common.index(scope) + 1 if scope else 0]]
            outer = [tuple(x for x in shape.terms if x.loop in around) for shape in shapes]
            inner = [[x for x in shape.terms if x.loop not in around] for shape in shapes]
            runs = self.runs(self.remaining(common)[:depth])
            low, high = _hull(shapes, inner)
            likely = _hull(shapes, [list(map(self._likely, terms)) for terms in inner]).span + 1
            if any({*x} != {*outer[0]} for x in outer) or any(x.scattered > 1 for x in shapes):
                yield Span(scope, (), 0, readable, readable, runs)
            elif outer[0] and high - low < readable:
                yield Span(scope, outer[0], low, high - low + 1, likely, runs)
            else:
                low, high = (
                    (0, readable - 1) if outer[0] else (max(low, 0), min(high, readable - 1))
                )
                words = max(high - low + 1, 1)
                yield Span(scope, (), low, words, words if outer[0] else min(likely, words), runs)

    def _likely(self, term: Term) -> Term:
        if term.counts and term.loop:
            return term._replace(values=Interval(0, self.trips(term.loop) - 1))
        return term


def _hull(shapes: Sequence[Shape], terms: Sequence[Sequence[Term]]) -> Interval:
    reaches = list(zip(shapes, map(reach, terms), strict=True))
    return Interval(
        min(shape.offsets[0] + low for shape, (low, _) in reaches),
        max(shape.offsets[-1] + high for shape, (_, high) in reaches),
    )
