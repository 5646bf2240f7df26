"""Whole kernels: one nest, or several that feed one another."""

import math
from dataclasses import replace
from functools import partial, reduce

from tests.fuzz.shapes.nests.affine import Affine
from tests.fuzz.shapes.nests.delay_lines import DelayLines
from tests.fuzz.shapes.nests.maps import Maps
from tests.fuzz.shapes.nests.recurrences import Recurrences
from tests.fuzz.shapes.nests.stencils import Stencils
from tests.fuzz.shapes.nests.sums import Sums
from tests.fuzz.shapes.nests.sweeps import Site
from tests.fuzz.shapes.tree import Assign, Binary, Declare

_MOST_DELAYED = 130
"""Samples in one call. Each may take a pass over the whole line."""


class Nests(Maps, Sums, Stencils, Recurrences, DelayLines):
    def program(self):
        kinds = {
            self.single: 18,
            self.chain: 13,
            self.frames: 16,
            self.filter: 13,
            self.product_alone: 19,
            self.stencil_alone: 16,
            self.time_steps: 4,
            self.shared_table: 2,
            self.plane_sums: 5,
            self.long_filter: 3,
        }
        self.kernel.body = self.dice.weighted(kinds)(Site())
        return self.kernel

    def source(self, site):
        """It is smaller within a loop."""
        ranks = {1: [(24, 130)], 2: [(6, 14), (7, 20)], 3: [(2, 4), (4, 7), (5, 9)]}
        if site.indices:
            ranks = {1: [(10, 40)], 2: [(3, 6), (5, 9)], 3: [(2, 2), (3, 4), (5, 6)]}
        ranges = ranks[self.dice.weighted({1: 7, 2: 11, 3: 2})]
        return self.grid(site, [self.size(*each) for each in ranges])

    def stage(self, site, source, is_light=False):
        """A nest that reads `source`, and the array that holds its results."""
        rank, heavy = len(source.sizes), 1 if is_light else 3
        stages = {
            self.elementwise: 16,
            self.interleaving: 2,
            self.transpose: 4 * (rank > 1),
            self.lookup: 3,
            self.stencil: 20,
            self.padded_stencil: 4,
            self.reduction: 7,
            self.prefix_sums: 4,
            self.extremes: 6 * (not site.covers),
            self.wavefront: 5,
            self.scatter: heavy,
            self.elimination: heavy * (rank == 2),
            self.matrix_product: 7 * heavy * (rank == 2),
            self.matrix_vector: 3 * heavy * (rank < 3),
            self.convolution: heavy * (12 if rank == 3 else 2),
            self.delay_line: 4 * (site.runs * math.prod(source.sizes) <= _MOST_DELAYED),
        }
        return self.dice.weighted(stages)(site, source)

    def single(self, site):
        return self.stage(site, self.source(site))[0]

    def product_alone(self, site):
        source = self.grid(site, [self.size(5, 11), self.size(5, 13)])
        return self.dice.pick([self.matrix_product, self.matrix_vector])(site, source)[0]

    def stencil_alone(self, site):
        """It is large enough to repay the filling of its lines."""
        sizes = (
            [self.size(9, 18), self.size(12, 30)] if self.dice.chance(75) else [self.size(60, 200)]
        )
        stencil = self.dice.weighted({self.stencil: 7, self.padded_stencil: 1, self.convolution: 1})
        return stencil(site, self.grid(site, sizes))[0]

    def filter(self, site):
        return self.delay_line(site, self.grid(site, [self.size(8, 40)]))[0]

    def long_filter(self, site):
        """It has multipliers enough to crowd a device."""
        self.is_floating, taps, count = False, self.dice.between(16, 18), self.size(8, 20)
        source, target = self.grid(site, [count + taps]), self.target(site, (count,))
        weights = self.grid(site, [taps])

        def step(_, index):
            pairs = ((source.at(index + n), weights.at(Affine(constant=n))) for n in range(taps))
            products = (Binary("*", *pair) for pair in pairs)
            return [Assign(target.at(index), reduce(partial(Binary, "+"), products))]

        return self.sweep(site, count, step)

    def chain(self, site):
        sizes = self.dice.pick([[self.size(90, 300)], [self.size(10, 18), self.size(8, 20)]])
        source = self.grid(site, sizes) if self.dice.chance(70) else self.source(site)
        declarations, lines, _ = self._linked(site, source)
        return declarations + lines

    def _linked(self, site, source):
        """Declarations of scratch arrays, two or three nests, and the argument that they end in."""
        dice, declarations, lines = self.dice, [], []
        for number in range(dice.pick([1, 1, 1, 2])):
            place = dice.weighted({"declared": 10, "local": 2, "parameter": 2})
            is_cleared = dice.chance(15)
            here = replace(site, place=place, covers=place == "declared" and not is_cleared)
            if dice.chance(25 if number else 40):
                stage, result = self.copy(here, source)
            else:
                stage, result = self.stage(here, source, is_light=True)
            if result is not source and result.array.place == "declared":
                declarations.append(Declare(result.array, is_cleared))
            lines, source = lines + stage, result
        stage, result = self.stage(site, source, is_light=True)
        if result.array.place != "parameter":
            more, result = self.copy(site, result)
            stage += more
        return declarations, lines + stage, result

    def frames(self, site):
        """A chain within a loop, whose iterations may depend on one another or not."""
        dice, before = self.dice, []

        def body(inner, index):
            inner = replace(inner, frame=index)
            source = self.source(
                replace(inner, frame=None) if (feeds := dice.chance(25)) else inner
            )
            declarations, lines, result = self._linked(inner, source)
            if feeds:
                lines += self._fed_back(inner, result, source)
            if dice.chance(50):
                return declarations + lines
            before.extend(declarations)
            return lines

        loop = self.sweep(site, dice.between(3, 7), body)
        return before + loop

    def _fed_back(self, site, result, source):
        if len(result.sizes) == len(source.sizes) and self.dice.chance(60):
            return self.copy(site, result, source)[0]
        place, value = (
            grid.at(*(Affine(constant=self.dice.below(size)) for size in grid.sizes))
            for grid in (source, result)
        )
        return [Assign(place, value)]

    def time_steps(self, site):
        """To another array and back."""

        def body(inner, _):
            state = self.source(self.dice.pick([site, site, inner]))
            other = self.grid(inner, state.sizes, self.dice.pick(["parameter", "local"]))
            back = self.dice.pick([self.stencil, self.stencil, self.copy])
            return self.stencil(inner, state, other)[0] + back(inner, other, state)[0]

        return self.sweep(site, self.dice.between(2, 5), body)

    def shared_table(self, site):
        """Its readers may run at once, unless one needs the results of another."""
        source, lines = self.source(site), []
        table = self.table(source)
        for number in range(self.dice.between(2, 3)):
            if number and self.dice.chance(70):
                source = self.grid(site, source.sizes)
            loop, source = self.lookup(site, source, table)
            lines += loop
        return lines
