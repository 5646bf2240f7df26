"""Nests that treat each element alone. Like every stage, each gives its lines and its result."""

from tests.fuzz.shapes.nests.affine import Affine
from tests.fuzz.shapes.nests.operands import Operands
from tests.fuzz.shapes.nests.sweeps import Site
from tests.fuzz.shapes.tree import Assign, Binary


class Maps(Operands):
    def copy(self, site, source, target=None):
        target = target or self.target(site, source.sizes)

        def body(inner, *indices):
            return [Assign(target.at(*indices), self.adjusted(inner, source.at(*indices)))]

        return self.nest(site, tuple(map(min, source.sizes, target.sizes)), body, 5), target

    def elementwise(self, site, source):
        """A map, a copy or a fill. Its last index has an offset and a stride on either side."""
        dice, (*rows, size) = self.dice, source.sizes
        is_in_place = dice.chance(20)
        reads = self._spacing(size)
        writes = (0, 1) if site.covers else self._spacing(size)
        count = (size - 1 - reads[0]) // abs(reads[1]) + 1
        if is_in_place:
            target, count = source, min(count, (size - 1 - writes[0]) // abs(writes[1]) + 1)
        else:
            target = self.target(site, (*rows, writes[0] + (count - 1) * abs(writes[1]) + 1))
        kind = dice.weighted({"copy": 4, "map": 4, "pair": 3, "fill": 1})

        def spaced(index, offset, stride):
            return index * stride + offset + (count - 1) * max(-stride, 0)

        def body(inner, *indices):
            *row, index = indices
            value = source.at(*row, spaced(index, *reads))
            match kind:
                case "fill":
                    value = self.scalar(dice.pick([site, inner]))
                case "map":
                    value = self.adjusted(inner, value, 100)
                case "pair":
                    other = self.grid(site, (*rows, count)).at(*indices)
                    value = self.combine(self.operator(), value, other)
            return self.store(inner, target.at(*row, spaced(index, *writes)), value)

        return self.nest(site, (*rows, count), body), target

    def _spacing(self, size):
        offset = min(self.dice.pick([0, 0, 1, 1, 2, 3, 5]), size - 1)
        return offset, self.dice.weighted({1: 14, 2: 2, 3: 1, -1: 2})

    def interleaving(self, site, source):
        """Each iteration stores several neighbours."""
        *rows, size = source.sizes
        ways = self.dice.between(2, 3)
        target = self.target(site, (*rows, size * ways))

        def body(inner, *indices):
            *row, index = indices
            places = (target.at(*row, index * ways + n) for n in self.shuffled(range(ways)))
            return [Assign(x, self.adjusted(inner, source.at(*indices), 60)) for x in places]

        return self.nest(site, source.sizes, body), target

    def transpose(self, site, source):
        """In place, it undoes itself unless its loops are triangular."""
        is_in_place = self.dice.chance(15)
        sizes = len(source.sizes) * (min(source.sizes),) if is_in_place else source.sizes
        target = source if is_in_place else self.target(site, sizes[::-1])

        def body(inner, *indices):
            value = self.adjusted(inner, source.at(*indices))
            return self.store(inner, target.at(*indices[::-1]), value)

        return self.nest(site, sizes, body, 50), target

    def lookup(self, site, source, table=None):
        """It reads a table by its data and by its counter, often twice in an iteration."""
        dice, target = self.dice, self.target(site, source.sizes)
        table = table or self.table(source)

        def body(inner, *indices):
            (size,), value = table.sizes, source.at(*indices)
            places = [indices[-1], indices[-1] * -1 + (size - 1)]
            if not self.is_floating:
                mask = (1 << size.bit_length() - 1) - 1
                keys = value, Binary(">>", value, 1)
                places += [Affine.of(Binary("&", key, mask), 0, mask) for key in keys]
            for place in self.shuffled(places)[: dice.between(1, 3)]:
                value = self.combine(self.operator(), value, table.at(place))
            return [Assign(target.at(*indices), value)]

        return self.nest(site, source.sizes, body), target

    def table(self, source):
        return self.grid(Site(), (source.sizes[-1] + self.dice.below(9),), "table")
