"""The arrays of a nest, and the arithmetic on their elements."""

import math

from tests.fuzz.shapes.nests.grids import Grid
from tests.fuzz.shapes.nests.sweeps import Site, Sweeps
from tests.fuzz.shapes.tree import (
    I32,
    Assign,
    Binary,
    Cast,
    Channel,
    Choice,
    If,
    Intrinsic,
    Let,
    Real,
)
from tests.fuzz.values import Scalar


class Operands(Sweeps):
    """A program's elements are all floats or all integers, so no conversion is undefined."""

    def __init__(self, dice, *, streams):
        super().__init__(dice)
        self.has_streams, self.is_floating = streams, dice.chance(10)
        self._usual = self._integer_type()
        self._flat = dice.pick([0, 0, 50, 100])
        """The percentage of the matrices that are laid out in one dimension."""
        self._may_overlap = dice.chance(10)

    def _integer_type(self):
        dice = self.dice
        if dice.chance(18):
            return Scalar(dice.pick("iu"), dice.pick([3, 5, 7, 9, 12, 12, 17, 24]))
        return Scalar(dice.pick("iu"), dice.weighted({32: 5, 16: 6, 8: 7, 64: 1}))

    def element_type(self):
        if self.is_floating:
            return self.float
        return self._integer_type() if self.dice.chance(35) else self._usual

    def size(self, low, high):
        size = self.dice.between(low, high)
        return 1 << size.bit_length() - 1 if self.dice.chance(25) and size >= 8 else size

    def grid(self, site, sizes, place="parameter"):
        dice = self.dice
        is_framed = place == "parameter" and site.frame is not None and dice.chance(85)
        sizes = (site.frame.high + 1, *sizes) if is_framed else tuple(sizes)
        array = self.new_array(self.element_type(), place=place)
        array.shared = self._may_overlap and place == "parameter"
        array.persists = dice.chance(50)
        array.shape = [*sizes[:-1], sizes[-1] + (dice.pick([1, 2, 3]) if self.oddly(20) else 0)]
        grid = Grid(array, sizes)
        if dice.chance(self._flat):
            pitches = tuple(math.prod(array.shape[n + 1 :]) for n in range(len(sizes)))
            origin, given = dice.between(1, 5) if self.oddly(20) else 0, None
            if sizes[1:] and place == "parameter" and self.oddly(20):
                given = self.parameter(I32, [*3 * [pitches[0]], pitches[0] - 1, 1])
            array.shape = [origin + math.prod(array.shape)]
            grid = Grid(array, sizes, pitches, origin, given)
        return grid.row(site.frame) if is_framed else grid

    def target(self, site, sizes):
        return self.grid(site, sizes, site.place)

    def coefficients(self, sizes):
        """They are the same in every frame."""
        return self.grid(Site(), sizes, self.dice.pick(["parameter", "parameter", "table"]))

    def stream(self, kind, items=0):
        scalar = self.float if self.is_floating else self.word()
        self.kernel.channels.append(Channel(self.fresh("stream"), scalar, kind, items))
        return self.kernel.channels[-1]

    def accumulator(self, target):
        is_wider = not self.is_floating and self.dice.chance(40)
        return self.name("sum", I32 if is_wider else target.type)

    def total(self):
        return self.result(self.is_floating)

    def constant(self):
        if self.is_floating:
            return Real(self.float, self.dice.pick([0.5, 2.0, -1.0, 0.1]))
        return self.dice.pick([2, 3, 5, -1, 4, 7])

    def scalar(self, site):
        """A value that comes from no array."""
        match self.dice.weighted({"constant": 3, "given": 3, "counter": 2 * bool(site.indices)}):
            case "constant":
                return self.constant()
            case "given":
                return self.invariant(self.is_floating)
        index = self.dice.pick(site.indices).signed
        return Cast(self.float, index) if self.is_floating else index

    def operator(self):
        return self.dice.weighted({"+": 10, "-": 2, "max": 2, "^": 2 * (not self.is_floating)})

    def combine(self, operator, left, right):
        if operator == "max":
            return Intrinsic("max", self.float if self.is_floating else I32, (left, right))
        return Binary(operator, left, right)

    def product(self, left, right):
        """Others stand in for some multipliers, which take long to build."""
        return Binary(self.dice.pick("**+" if self.is_floating else "***^+"), left, right)

    def adjusted(self, site, value, percent=30):
        if not self.dice.chance(percent):
            return value
        match self.dice.weighted({"mix": 5, "scale": 2, "clip": 2, "shift": 2 - self.is_floating}):
            case "mix":
                return self.combine(self.operator(), value, self.scalar(site))
            case "clip":
                return self.combine("max", value, self.constant())
            case "shift" if not self.is_floating:
                return Binary(">>", value, self.dice.between(1, 2))
        return Binary("*", value, self.constant())

    def test(self, site, value):
        """Of the value, or of a counter."""
        dice = self.dice
        if site.indices and dice.chance(45):
            index = dice.pick(site.indices)
            others = [dice.between(index.low, index.high), dice.pick(site.indices).signed]
            return Binary(dice.pick(["<", ">=", "!=", "=="]), index.signed, dice.pick(others))
        if self.is_floating or dice.chance(50):
            return Binary(dice.pick("<>"), value, self.constant())
        return Binary("!=", Binary("&", value, dice.pick([1, 2, 3])), 0)

    def store(self, site, place, value):
        """At times only if a test holds, or of another value if it does not."""
        dice = self.dice
        if not dice.chance(12):
            return [Assign(place, value)]
        name = self.name("value", place.array.type)
        test, other = self.test(site, name), self.scalar(site)
        match dice.weighted({"skip": 4 * (not site.covers), "else": 1, "choice": 1}):
            case "skip":
                store = If(test, [Assign(place, name)])
            case "else":
                store = If(test, [Assign(place, name)], [Assign(place, other)])
            case _:
                store = Assign(place, Choice(test, name, other))
        return [Let(name, value), store]
