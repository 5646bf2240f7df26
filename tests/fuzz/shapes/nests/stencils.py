"""Windows that slide over an array, with their taps written out."""

from itertools import chain, product

from tests.fuzz.shapes.nests.affine import all_of, edge_tests
from tests.fuzz.shapes.nests.operands import Operands
from tests.fuzz.shapes.tree import Assign, Binary, Choice, If, Send


class Stencils(Operands):
    def _window(self, sizes):
        """The offsets of its taps from its first corner, and the greatest in each dimension."""
        dice, dilation = self.dice, self.dice.weighted({1: 8, 2: 2, 3: 1, 5: 1})
        widths = {1: [2, 3, 5, 6, 7, 9, 11], 2: [1, 2, 3, 3, 3, 3, 3, 4], 3: [1, 2, 3]}[len(sizes)]
        spans = [min((dice.pick(widths) - 1) * dilation, size // 2) for size in sizes]
        cells = list(product(*(range(0, span + 1, dilation) for span in spans)))
        taps = self.shuffled(cells)[
            : dice.between(2, 4) if self.is_floating else dice.between(3, 11)
        ]
        return sorted(taps) if dice.chance(70) else taps, spans

    def _weighed(self, site, taps):
        total, *others = taps
        operator = self.operator()
        for tap in others:
            weighed = Binary("*", tap, self.constant()) if self.dice.chance(25) else tap
            total = self.combine(operator, total, weighed)
        return self.adjusted(site, total)

    def stencil(self, site, source, target=None):
        """A given target is as large as the source. In place, iterations depend on one another."""
        dice, (taps, spans) = self.dice, self._window(source.sizes)
        strides = [dice.pick([2, 2, 3]) if dice.chance(10) else 1 for _ in spans]
        counts = [
            (n - x - 1) // y + 1 for n, x, y in zip(source.sizes, spans, strides, strict=True)
        ]
        ways = {"packed": 5, "centred": 3 * (not site.covers), "in place": 2}
        way = "centred" if target else dice.weighted(ways | {"stream": 2 * self.has_streams})
        if way in ("in place", "stream"):
            target = source
        target = target or self.target(site, counts if way == "packed" else source.sizes)
        centre = [dice.pick([span // 2, dice.below(span + 1)]) for span in spans]

        def body(inner, *indices):
            def moved(offsets):
                return (i * x + y for i, x, y in zip(indices, strides, offsets, strict=True))

            value = self._weighed(inner, [source.at(*moved(tap)) for tap in taps])
            if way == "stream":
                send = [Send(self.stream("output"), value)]
                return [If(self.test(inner, value), send)] if dice.chance(15) else send
            place = target.at(*(indices if way == "packed" else moved(centre)))
            return self.store(inner, place, value)

        return self.nest(site, counts, body, 10), target

    def padded_stencil(self, site, source):
        """It visits every element. Either each tap tests for the edges, or the whole window."""
        sizes, (taps, spans) = source.sizes, self._window(source.sizes)
        target = self.target(site, sizes)

        def body(inner, *indices):
            reads, tests = [], []
            for tap in taps:
                axes = zip(indices, tap, spans, sizes, strict=True)
                moved = [(i + (offset - span // 2), size) for i, offset, span, size in axes]
                reads.append(source.at(*(index.tested(size) for index, size in moved)))
                tests.append([test for each in moved for test in edge_tests(*each)])
            place, inside = target.at(*indices), all_of([*dict.fromkeys(chain(*tests))])
            if inside and self.dice.chance(50):
                edge = [Assign(place, source.at(*indices))] * (site.covers or self.dice.chance(60))
                return [If(inside, [Assign(place, self._weighed(inner, reads))], edge)]
            pairs = zip(reads, tests, strict=True)
            reads = [Choice(all_of(each), x, self.constant()) if each else x for x, each in pairs]
            return [Assign(place, self._weighed(inner, reads))]

        return self.nest(site, sizes, body, 10), target
