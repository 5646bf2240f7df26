"""Counted loops over an index, in the many ways that one can be written."""

from dataclasses import dataclass, replace

from tests.fuzz.shapes.formulas import Formulas
from tests.fuzz.shapes.nests.affine import Affine
from tests.fuzz.shapes.tree import I32, Binary, For, Let, While, increase, walk

_MOST_UNROLLED_FULLY = 12


@dataclass(frozen=True)
class Site:
    """Where a statement stands."""

    indices: tuple[Affine, ...] = ()
    """Of the loops around, outermost first."""
    runs: int = 1
    """The most times that it runs in one call."""
    place: str = "parameter"
    """Of the array that a nest here makes for its results."""
    covers: bool = False
    """Whether each loop must visit every index, and each store be made."""
    frame: Affine | None = None
    """The index of a loop around several nests, by which their arguments may be divided."""


class Sweeps(Formulas):
    def __init__(self, dice):
        super().__init__(dice)
        self._given_bounds = dice.pick([0, 0, 0, 30, 60, 100])
        """The percentage of the loops whose ends are parameters."""
        self._unrolled = dice.pick([0, 0, 0, 0, 15, 70])
        """The percentage of the innermost loops that ask for a factor."""
        self._lengths = {}

    def shuffled(self, items):
        left = list(items)
        return [left.pop(self.dice.below(len(left))) for _ in range(len(left))]

    def nest(self, site, sizes, body, shuffles=15):
        """`body` takes the site inside, and an index below each size, whatever the loops' order."""
        axes = range(len(sizes))
        order = self.shuffled(axes) if self.dice.chance(shuffles) else axes

        def level(inner, indices):
            if len(indices) == len(sizes):
                return body(inner, *(indices[axis] for axis in axes))
            axis = order[len(indices)]
            return self.sweep(inner, sizes[axis], lambda x, i: level(x, indices | {axis: i}))

        return level(site, {})

    def sweep(self, site, size, body, descends=None):
        dice = self.dice
        first, end = self._ends(site, size)
        step = dice.pick([2, 2, 3]) if not site.covers and self.oddly(12) else 1
        # The counter is this far ahead of the index.
        base = dice.pick([1, 1, 2, -1, -3, 120]) if self.oddly(25) else 0
        first, end = first + base, end + base
        relation = dice.weighted({"<": 7, "<=": 2, "!=": 2 * (step == 1 and first.high <= end.low)})
        start, stop = first, end - (relation == "<=")
        if self.oddly(20) if descends is None else descends:
            start, stop, step = end - 1, first - (relation != "<="), -step
            relation = relation.replace("<", ">")
        low = min(start.low, stop.low + min(step, 0))
        high = max(start.high, stop.high + max(step, 0))
        is_used_after = self.oddly(8)
        is_typed = is_used_after or self.oddly(35)
        counter = self.name("j", self.holder(low, high) if is_typed else None)
        index = Affine.of(counter, first.low, end.high - 1) - base
        self.kernel.iterations += site.runs * (size + 1)
        lines = body(replace(site, indices=(*site.indices, index), runs=site.runs * size), index)
        bound = stop.signed if low < 0 else stop.value
        if is_used_after:
            loop = While(Binary(relation, counter, bound), [*lines, increase(counter, step)])
            return [Let(counter, start.value), loop, increase(self.result(), counter)]
        may_be_whole = not (start.terms or stop.terms) and size <= _MOST_UNROLLED_FULLY
        factor = self._factor(lines, may_be_whole)
        return [For(counter, start.value, relation, bound, step, lines, factor)]

    def _ends(self, site, size):
        """The first index, and the one after the last. They may meet, or cross."""
        dice, first, end = self.dice, Affine(), Affine(constant=size)
        if site.covers:
            return first, end
        if dice.chance(self._given_bounds):
            end = self._length(size)
        if not self.oddly(30):
            return first, end
        edges = [index for index in site.indices if 0 < index.high < size]
        match dice.weighted({"late": 3, "given": 3, "triangle": 8 * bool(edges), "brief": 1}):
            case "late":
                first += min(dice.between(1, 3), size - 1)
            case "given":
                most = min(dice.pick([1, 3, 9]), size)
                start = self.parameter(self.holder(0, most), [0, 1, most, most // 2])
                first = Affine.of(start, 0, most)
            case "triangle":
                edge = dice.pick(edges)
                edge += dice.below(2) * (edge.low < size - 1)
                first, end = dice.pick([(first, edge), (edge, end)])
            case "brief":
                end = Affine(constant=1)
        return first, end

    def _length(self, size):
        """Loops of one size mostly share it, as they do in real kernels."""
        if size not in self._lengths or self.dice.chance(20):
            low = -2 if self.oddly(20) else 0
            values = [*6 * [size], size - 1, size - 1, self.dice.below(size), size // 2, 1, low]
            scalar = self.holder(low, size) if self.dice.chance(50) else I32
            self._lengths[size] = Affine.of(self.parameter(scalar, values), low, size)
        return self._lengths[size]

    def _factor(self, body, may_be_whole):
        if any(isinstance(x, For | While) for x in walk(body)):
            return self.dice.pick([1, 2]) if self.dice.chance(self._unrolled // 10) else None
        if not self.dice.chance(self._unrolled):
            return None
        return self.dice.weighted({2: 4, 4: 4, 3: 2, 8: 1, 5: 1, 1: 1, "fully": 2 * may_be_whole})
