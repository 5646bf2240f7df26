"""Nests whose iterations depend on one another, in directions that may forbid a jam or a swap."""

from dataclasses import replace

from tests.fuzz.shapes.nests.operands import Operands
from tests.fuzz.shapes.tree import Assign


class Recurrences(Operands):
    def wavefront(self, site, source):
        """An element takes from one that is up to three places away in each dimension."""
        dice, sizes = self.dice, source.sizes
        distances = [dice.pick([0, 1, 1, -1, -1, 2, 3]) for _ in sizes]
        distances = [x if abs(x) < size else 0 for x, size in zip(distances, sizes, strict=True)]

        def body(inner, *indices):
            place, other = (
                source.at(*(i + max(way * x, 0) for i, x in zip(indices, distances, strict=True)))
                for way in (1, -1)
            )
            value = self.combine(self.operator(), other, dice.pick([place, self.scalar(inner)]))
            return self.store(inner, place, value)

        counts = [size - abs(x) for x, size in zip(distances, sizes, strict=True)]
        return self.nest(site, counts, body, 30), source

    def elimination(self, site, source):
        """Each pivot's row and column update the whole matrix, themselves included."""

        def body(inner, k, i, j):
            place, term = source.at(i, j), self.product(source.at(i, k), source.at(k, j))
            return self.store(inner, place, self.combine(self.operator(), place, term))

        return self.nest(site, (min(*source.sizes, 6), *source.sizes), body, 30), source

    def scatter(self, site, source):
        """As in a product of polynomials, many iterations reach one element."""
        dice, (*rows, size) = self.dice, source.sizes
        taps, stride = dice.between(2, 6), dice.pick([1, 1, 2])
        # It reads its target, so that must begin with known contents.
        place = "parameter" if site.place == "parameter" else "local"
        target = self.target(replace(site, place=place), (*rows, (size - 1) * stride + taps))
        weights = self.coefficients((taps,))

        def body(_, tap, *indices):
            place = target.at(*indices[:-1], indices[-1] * stride + tap)
            value = self.product(source.at(*indices), weights.at(tap))
            return [Assign(place, value if dice.chance(20) else self.combine("+", place, value))]

        return self.nest(site, (taps, *source.sizes), body, 80), target
