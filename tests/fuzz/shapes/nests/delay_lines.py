"""Filters that move their last samples along an array."""

from dataclasses import replace

from tests.fuzz.shapes.nests.affine import Affine
from tests.fuzz.shapes.nests.operands import Operands
from tests.fuzz.shapes.nests.sweeps import Site
from tests.fuzz.shapes.tree import Assign, If, Let, Take


class DelayLines(Operands):
    def delay_line(self, site, source):
        dice, distance = self.dice, self.dice.pick([1, 1, 1, 2, 3])
        length = distance + dice.pick([self.size(5, 12), self.size(5, 12), self.size(16, 36)])
        line = self.grid(Site(), (length,), dice.weighted({"local": 9, "parameter": 1}))
        if not self.oddly(20):
            # Only a shift of the whole array can move its origin instead.
            line.array.shape, line = [length], replace(line, origin=0)
        target, moves_up = self.target(site, source.sizes), dice.chance(50)

        def body(inner, *indices):
            total, sample = self.accumulator(target), source.at(*indices)
            if self.has_streams and dice.chance(15):
                sample = Take(self.stream("input", distance * inner.runs))
            ends = range(distance) if moves_up else range(length - distance, length)
            update = self._shift(inner, line, distance, moves_up)
            for end in ends:
                update.append(Assign(line.at(Affine(constant=end)), sample))
                sample = sample if isinstance(sample, Take) else self.adjusted(inner, sample, 100)
            if dice.chance(12):
                update = [If(self.test(inner, source.at(*indices)), update)]
            first, second = [update, self._taps(inner, line, total)][:: dice.pick([1, 1, -1])]
            return [Let(total, 0), *first, *second, Assign(target.at(*indices), total)]

        return self.nest(site, source.sizes, body), target

    def _shift(self, site, line, distance, moves_up):
        """At times it is partial, or runs the way that smears one word over the rest."""

        def move(_, index):
            lower, upper = line.at(index), line.at(index + distance)
            return [Assign(upper, lower) if moves_up else Assign(lower, upper)]

        site = replace(site, covers=not self.dice.chance(10))
        return self.sweep(site, line.sizes[0] - distance, move, moves_up != self.dice.chance(7))

    def _taps(self, site, line, total):
        dice, (length,), operator = self.dice, line.sizes, self.operator()

        def add(value):
            return Assign(total, self.combine(operator, total, value))

        def weigh(_, index):
            return [add(self.product(line.at(index), self.coefficients((length,)).at(index)))]

        if dice.chance(45):
            return self.sweep(site, length, weigh)
        places = self.shuffled(range(length))[: dice.between(1, 4)]
        return [add(self.adjusted(site, line.at(Affine(constant=x)))) for x in places]
