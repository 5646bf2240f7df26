"""Nests that add up along some of their loops: products, convolutions and reductions."""

import math

from tests.fuzz.shapes.nests.affine import Affine, all_of, edge_tests
from tests.fuzz.shapes.nests.operands import Operands
from tests.fuzz.shapes.tree import Assign, Binary, If, Let

_MOST_TERMS = 1200
"""That a product adds up in one call, unless its source alone is nearly so large."""


class Sums(Operands):
    def gather(self, site, target, sizes, term):
        """Gives each element of `target` a sum over loops of these sizes.

        `term` takes the element's indices and those of the loops. It gives a value, and a test
        without which that must not be computed, or None.
        """
        dice, operator, rank = self.dice, self.operator(), len(target.sizes)

        def add(inner, total, kept, summed):
            value, test = term(kept, summed)
            if test is None and dice.chance(6):
                test = self.test(inner, value)
            update = [Assign(total, self.combine(operator, total, value))]
            return [If(test, update)] if test else update

        def in_a_variable(outer, *kept):
            total, place = self.accumulator(target), target.at(*kept)
            start = dice.pick([0, 0, self.scalar(outer), 0 if site.covers else place])
            loops = self.nest(outer, sizes, lambda inner, *summed: add(inner, total, kept, summed))
            finish = self.store(outer, place, self.adjusted(outer, total))
            return [Let(total, start), *loops, *finish]

        def in_place(outer, *row):
            """The loops of `row` are around both the clearing and the sums."""
            rest = target.sizes[len(row) :]

            def clear(_, *indices):
                return [Assign(target.at(*row, *indices), 0)]

            def update(inner, *indices):
                summed, kept = indices[: len(sizes)], (*row, *indices[len(sizes) :])
                return add(inner, target.at(*kept), kept, summed)

            clearing = self.nest(outer, rest, clear) if site.covers or dice.chance(35) else []
            return clearing + self.nest(outer, (*sizes, *rest), update, 35)

        if dice.chance(28):
            return self.nest(site, target.sizes, in_a_variable, 30), target
        shared = dice.pick([0, 0, 0, rank - 1, rank - 1, rank - 1, rank])
        return self.nest(site, target.sizes[:shared], in_place), target

    def _extra_size(self, site, source, most):
        room = _MOST_TERMS // (site.runs * math.prod(source.sizes))
        return max(min(self.size(5, most), room), 2)

    def _maybe_transposed(self, rows, columns):
        if self.dice.chance(30):
            matrix = self.coefficients((columns, rows))
            return lambda row, column: matrix.at(column, row)
        return self.coefficients((rows, columns)).at

    def matrix_product(self, site, source):
        (rows, depth), columns = source.sizes, self._extra_size(site, source, 12)
        by_itself = columns <= rows and self.dice.chance(15)
        right = None if by_itself else self._maybe_transposed(depth, columns)

        def term(kept, summed):
            (i, j), (k,) = kept, summed
            return self.product(source.at(i, k), right(k, j) if right else source.at(j, k)), None

        return self.gather(site, self.target(site, (rows, columns)), (depth,), term)

    def matrix_vector(self, site, source):
        """The source is the matrix, which may be transposed, or else the vector."""
        if not source.sizes[1:]:
            (depth,), rows = source.sizes, self._extra_size(site, source, 16)
            matrix, vector = self._maybe_transposed(rows, depth), source
        else:
            way = self.dice.pick([1, -1])
            rows, depth = source.sizes[::way]
            matrix, vector = lambda *x: source.at(*x[::way]), self.coefficients((depth,))

        def term(kept, summed):
            return self.product(matrix(*kept, *summed), vector.at(*summed)), None

        return self.gather(site, self.target(site, (rows,)), (depth,), term)

    def convolution(self, site, source):
        """Of three dimensions, one holds channels. A padded one tests for the edges."""
        dice, has_channels = self.dice, len(source.sizes) == 3
        channels, sizes = source.sizes[:has_channels], source.sizes[has_channels:]
        stride, dilation = dice.weighted({1: 5, 2: 1}), dice.weighted({1: 6, 2: 1})
        widths = [2, 3, 3] if sizes[1:] else [3, 4, 5, 7, 9]
        window = [min(dice.pick(widths), (size - 1) // dilation + 1) for size in sizes]
        spans, is_padded = [(width - 1) * dilation for width in window], dice.chance(30)
        reached = [size - span * (not is_padded) for size, span in zip(sizes, spans, strict=True)]
        filters = [dice.between(2, 3) for _ in channels]
        weights = self.coefficients((*filters, *channels, *window))

        def term(kept, summed):
            indices, tests = [], []
            axes = zip(kept[has_channels:], summed[has_channels:], spans, sizes, strict=True)
            for position, tap, span, size in axes:
                index = position * stride + tap * dilation - span // 2 * is_padded
                tests += edge_tests(index, size)
                indices.append(index.tested(size) if is_padded else index)
            pixel = source.at(*summed[:has_channels], *indices)
            return self.product(pixel, weights.at(*kept[:has_channels], *summed)), all_of(tests)

        target = self.target(site, (*filters, *(-(-size // stride) for size in reached)))
        return self.gather(site, target, (*channels, *window), term)

    def reduction(self, site, source):
        """Along one axis, or of everything into a result."""
        sizes, axis = source.sizes, self.dice.below(len(source.sizes))

        def term(kept, summed):
            return source.at(*kept[:axis], *summed, *kept[axis:]), None

        def into_result(inner, *indices):
            total, value = self.total(), self.adjusted(inner, source.at(*indices))
            return [Assign(total, self.combine(self.operator(), total, value))]

        if not sizes[1:] or self.dice.chance(30):
            return self.nest(site, sizes, into_result), source
        target = self.target(site, sizes[:axis] + sizes[axis + 1 :])
        return self.gather(site, target, (sizes[axis],), term)

    def plane_sums(self, site):
        """Of floats, each over two loops."""
        self.is_floating, dice = True, self.dice
        source = self.grid(site, [dice.between(3, 6), dice.between(2, 4), dice.between(9, 17)])
        target = self.target(site, source.sizes[:1])

        def plane(outer, index):
            total = self.accumulator(target)

            def add(inner, *rest):
                value = self.adjusted(inner, source.at(index, *rest))
                return [Assign(total, Binary("+", Binary("+", total, value), self.scalar(inner)))]

            loops = self.nest(outer, source.sizes[1:], add)
            return [Let(total, 0), *loops, Assign(target.at(index), total)]

        return self.sweep(site, source.sizes[0], plane)

    def extremes(self, site, source):
        """The least or greatest of each row, with its place. The relation settles ties."""
        target, relation = self.target(site, source.sizes[:-1] or (1,)), self.dice.pick("<>")
        relation += self.dice.pick(["", "="])

        def row(outer, *leading):
            best, place = self.name("best", source.array.type), self.result()

            def step(_, index):
                value = source.at(*leading, index)
                return [
                    If(
                        Binary(relation, value, best),
                        [Assign(best, value), Assign(place, index.signed)],
                    )
                ]

            loop = self.sweep(outer, source.sizes[-1], step)
            return [
                Let(best, self.scalar(outer)),
                *loop,
                Assign(target.at(*leading or [Affine()]), best),
            ]

        return self.nest(site, source.sizes[:-1], row), target

    def prefix_sums(self, site, source):
        """The running value begins anew in each row, or goes on through all."""
        target = source if self.dice.chance(25) else self.target(site, source.sizes)
        total, split = self.accumulator(target), self.dice.below(len(source.sizes))

        def row(outer, *leading):
            def step(inner, *rest):
                value = self.combine(self.operator(), total, source.at(*leading, *rest))
                return [Assign(total, value), *self.store(inner, target.at(*leading, *rest), total)]

            return [Let(total, 0), *self.nest(outer, source.sizes[split:], step)]

        return self.nest(site, source.sizes[:split], row), target
