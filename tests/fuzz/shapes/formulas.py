"""Random values and indices, and the parameters and arrays that they need."""

import itertools
from dataclasses import dataclass, replace

from tests.fuzz.shapes.tree import (
    I32,
    Array,
    Binary,
    Cast,
    Choice,
    Element,
    Helper,
    Intrinsic,
    Kernel,
    Let,
    Name,
    Ratio,
    Real,
    Truncation,
    plus,
)
from tests.fuzz.values import Scalar

_MOST_ELEMENTS = {1: 1 << 17, 2: 512}
"""In each dimension, by rank."""
_CONSTANTS = [1, 2, 3, 5, 7, 8, 10, 100, 127, 128, 255, -1, -3, -128]
_COMPARISONS = ["<", ">", "==", "!=", "<=", ">="]


@dataclass(frozen=True)
class Term:
    """An expression whose values lie in `low..high`."""

    value: object
    low: int
    high: int

    @classmethod
    def fixed(cls, number):
        return cls(number, number, number)

    @property
    def signed(self):
        """Safe beside a negative number, which C would convert to a wide unsigned type."""
        scalar = getattr(self.value, "type", None)
        wide = scalar and scalar.kind == "u" and scalar.width >= 32
        return Cast(I32, self.value) if wide else self.value

    def cast(self, scalar):
        ends = (self.low, self.high) if scalar.holds(self.low, self.high) else scalar.ends
        return Term(Cast(scalar, self.value), *ends)

    def add(self, other, weight=1):
        scaled = other.signed if abs(weight) == 1 else Binary("*", other.signed, abs(weight))
        low, high = sorted([weight * other.low, weight * other.high])
        value = Binary("+" if weight > 0 else "-", self.signed, scaled)
        if self.value == 0 and weight > 0:
            value = scaled
        return Term(value, self.low + low, self.high + high)

    def shifted(self, offset):
        return Term(plus(self.value, offset), self.low + offset, self.high + offset)


@dataclass(frozen=True)
class Scope:
    counters: tuple[Term, ...] = ()
    """Outermost first."""
    values: tuple[Name, ...] = ()
    """Integers that may be read."""
    runs: int = 1
    """The most times that a statement here runs in one call."""
    loads: bool = True

    def knowing(self, *names):
        return replace(self, values=(*self.values, *names))

    def without_loads(self):
        return replace(self, loads=False)


def masked(value, size):
    mask = (1 << size.bit_length() - 1) - 1
    return Term(Binary("&", value, mask), 0, mask)


class Formulas:
    def __init__(self, dice):
        self.dice, self.kernel = dice, Kernel()
        self.float = Scalar("f", dice.weighted({32: 11, 64: 1}))
        self._numbers = itertools.count()
        # Many faults need one oddity in plain surroundings, so these two are drawn per program.
        self._plain = dice.chance(50)
        self._casts = dice.pick([10, 70, 95])
        """The percentage of the counters in values that are narrowed."""

    def oddly(self, percent):
        """Whether a loop or an index departs from the usual."""
        return self.dice.chance(percent // 10 if self._plain else percent)

    def fresh(self, prefix):
        return f"{prefix}{next(self._numbers)}"

    def name(self, prefix, scalar):
        return Name(self.fresh(prefix), scalar)

    def word(self):
        return Scalar(self.dice.pick("iiu"), self.dice.weighted({32: 9, 16: 6, 8: 4, 64: 1}))

    def holder(self, low, high):
        """A type for `low..high`, which often has no room to spare."""
        width = self.dice.weighted({32: 5, 0: 2, 8: 5, 16: 2, 64: 1})
        kind = self.dice.pick("iu") if low >= 0 else "i"
        widths = [x for x in (8, 16, 32, 64) if x >= width] if width else range(2, 32)
        return next(Scalar(kind, x) for x in widths if Scalar(kind, x).holds(low, high))

    def parameter(self, scalar, values=None):
        name = self.name("n" if values else "k", scalar)
        self.kernel.scalars[name] = values
        return name

    def invariant(self, floating=False):
        known = [x for x in self.kernel.scalars if x.type.is_float == floating]
        if known and self.dice.chance(50):
            return self.dice.pick(known)
        return self.parameter(self.float if floating else self.word())

    def result(self, floating=False):
        """A variable that the kernel returns."""
        known = [x.variable for x in self.kernel.results if x.variable.type.is_float == floating]
        if known and self.dice.chance(85):
            return self.dice.pick(known)
        name = self.name("total", self.float if floating else self.word())
        self.kernel.results.append(Let(name, self.dice.pick([0, 0, 1, 77])))
        return name

    def new_array(self, scalar, rank=1, **details):
        array = Array(self.fresh("a"), scalar, rank * [1], **details)
        self.kernel.arrays.append(array)
        return array

    def array(self, floating=False, rank=1, reuse=60):
        known = [x for x in self.kernel.arrays if x.shared and len(x.shape) == rank]
        known = [x for x in known if x.type.is_float == floating]
        if known and self.dice.chance(reuse):
            return self.dice.pick(known)
        return self.new_array(self.float if floating else self.word(), rank)

    def at(self, array, *terms):
        """The element at these indices, once they are moved into the array."""
        indices, most = [], _MOST_ELEMENTS[len(terms)]
        for axis, term in enumerate(terms):
            term = term.shifted(-min(term.low, 0))
            if term.high >= most:
                term = masked(term.value, self.dice.pick([256, 64, most]))
            array.shape[axis] = max(array.shape[axis], term.high + 1)
            indices.append(term.value)
        return Element(array, tuple(indices))

    def cell(self, array, row, column):
        """Of a matrix, which may be laid out row by row in an array of one dimension."""
        if array.shape[1:]:
            return self.at(array, row, column)
        width = column.high - min(column.low, 0) + 1
        if row.low >= 0 and self.dice.chance(30):
            stride = self.parameter(I32, [width, width, width - 1, 1])
            return self.at(
                array, Term(Binary("*", row.signed, stride), 0, row.high * width).add(column)
            )
        return self.at(array, Term.fixed(0).add(row, width).add(column))

    def counter(self, scope, narrowed=None):
        """One of the counters, or a cast of it to about as many bits as it needs."""
        dice = self.dice
        if not scope.counters:
            return Term.fixed(dice.below(3))
        term = scope.counters[-1] if dice.chance(70) else dice.pick(scope.counters)
        if not (dice.chance(self._casts) if narrowed is None else narrowed):
            return term
        needed = min(max(term.high.bit_length(), 3), 16)
        width = dice.pick([8, 8, 16, *5 * [needed], needed - 1, needed + 1])
        return term.cast(Scalar(dice.pick("iiiu"), width))

    def index(self, scope):
        dice, term = self.dice, self.counter(scope, narrowed=self.oddly(25))
        if self.oddly(40):
            match dice.weighted({"scaled": 3, "sum": 2 * len(scope.counters[1:]), "ring": 1}):
                case "scaled":
                    term = Term.fixed(0).add(term, dice.pick([2, -1, 3, -1, 4]))
                case "sum":
                    term = term.add(dice.pick(scope.counters), dice.pick([1, 1, -1, 2]))
                case "ring":
                    term = masked(plus(term.value, dice.below(9)), dice.pick([4, 16, 128, 256]))
        return term.shifted((dice.pick([1, 1, 2]) if self.oddly(60) else 0) - min(term.low, 0))

    def element(self, scope, floating=False, reuse=60):
        if scope.counters[1:] and self.dice.chance(50):
            array = self.array(floating, self.dice.pick([1, 2]), reuse)
            row, column = scope.counters[-2:][:: self.dice.pick([1, 1, -1])]
            return self.cell(array, row, column)
        return self.at(self.array(floating, reuse=reuse), self.index(scope))

    def indirect(self, scope, size):
        """An index below `size` from an array that nothing else uses."""
        if self.dice.chance(30):
            keys = self.new_array(self.word(), shared=False)
            return masked(self.at(keys, self.index(scope)), size)
        scalar = self.dice.pick([Scalar("u", 8 if size <= 256 else 16), I32])
        indices = self.new_array(scalar, below=size, shared=False)
        return Term(self.at(indices, self.index(scope)), 0, size - 1)

    def leaf(self, scope):
        """It is never a literal, as C compilers fold what is undefined on those."""
        weights = dict.fromkeys(["counter", "multiple"], 4 * bool(scope.counters))
        weights |= {"load": 4 * scope.loads, "invariant": 1}
        match self.dice.weighted(weights | {"value": 6 * bool(scope.values)}):
            case "counter":
                return self.counter(scope).value
            case "multiple":
                return Binary("*", self.counter(scope).value, self.invariant())
            case "load":
                return self.element(scope, reuse=75)
            case "value":
                return self.dice.pick(scope.values)
        return self.invariant()

    def integer(self, scope, depth=1):
        dice = self.dice
        if depth <= 0:
            return self.leaf(scope)
        if depth == 1 and dice.chance(20):
            return self.leaf(scope)
        weights = {"sum": 6, "scaled": 3, "constant": 4, "bits": 2, "product": 1, "shift": 2}
        weights |= {"chain": 2, "cast": 1, "choice": 2, "intrinsic": 1, "divide": 1, "helper": 3}
        left = self.integer(scope, depth - 1)
        match dice.weighted(weights):
            case "sum":
                return Binary(dice.pick("++-"), left, self.leaf(scope))
            case "scaled":
                return Binary("*", left, self.invariant())
            case "constant":
                return Binary(dice.pick("**+&"), left, dice.pick(_CONSTANTS))
            case "bits":
                return Binary(dice.pick("^&|"), left, self.leaf(scope))
            case "product":
                return Binary("*", left, self.leaf(scope))
            case "shift":
                count = self.leaf(scope.without_loads()) if dice.chance(40) else dice.between(1, 7)
                return Binary(dice.pick([">>", ">>", "<<"]), left, count)
            case "chain":
                operator = dice.pick("++^")
                for _ in range(3):
                    left = Binary(operator, left, self.leaf(scope.without_loads()))
                return left
            case "cast":
                return Cast(Scalar(dice.pick("iu"), dice.pick([8, 16, 5, 12])), left)
            case "choice":
                return Choice(self.condition(scope), left, dice.pick(_CONSTANTS))
            case "intrinsic":
                function = dice.pick(["min", "max", "abs"])
                others = () if function == "abs" else (self.leaf(scope),)
                return Intrinsic(function, I32, (left, *others))
            case "divide":
                narrow = Cast(Scalar(dice.pick("iu"), dice.pick([8, 8, 16])), left)
                return Binary(dice.pick("/%"), narrow, dice.pick([3, 4, 7, 10]))
        return Helper(self.fresh("helper"), self.word(), self.integer(scope, depth))

    def quotient(self, scope, scalar):
        """By a divisor that is known only at run time, and may be -1."""
        dividend, divisor = (Cast(scalar, self.leaf(scope)) for _ in range(2))
        divisor = Binary("|", divisor, 1)
        if scalar.kind == "i" and self.dice.chance(50):
            dividend = self.parameter(scalar, [scalar.ends[0], scalar.ends[1], -7, 100])
            divisor = self.parameter(scalar, [-1, -1, 3, -2])
        return Binary(self.dice.pick("/%"), dividend, divisor)

    def condition(self, scope):
        dice = self.dice
        comparison = dice.pick(_COMPARISONS)
        looping = bool(scope.counters)
        match dice.weighted({"counter": 3 * looping, "edge": 4 * looping, "bit": 2, "values": 3}):
            case "edge":
                return self.bounds_check(scope)
            case "counter":
                term = self.counter(scope)
                edges = [0, term.low, term.high, term.high - 1, (term.low + term.high) // 2]
                return Binary(comparison, term.value, dice.pick(edges))
            case "bit":
                return Binary("!=", Binary("&", self.leaf(scope), dice.pick([1, 2, 3])), 0)
        return Binary(comparison, self.leaf(scope), self.leaf(scope.without_loads()))

    def bounds_check(self, scope):
        """It always holds, or fails only at an edge. The analysis of ranges must tell which."""
        term, margin = self.index(scope), self.dice.pick([0, 0, 0, 1])
        if self.dice.chance(30):
            return Binary(">=", term.value, term.low + margin)
        return Binary("<", term.value, term.high + 1 - margin)

    def real_leaf(self, scope):
        match self.dice.weighted({"load": 6 * scope.loads, "invariant": 3, "integer": 1}):
            case "load":
                return self.element(scope, floating=True, reuse=75)
            case "integer":
                scalar = Scalar(self.dice.pick("iu"), self.dice.pick([8, 16, 32]))
                return Cast(self.float, Cast(scalar, self.leaf(scope)))
        return self.invariant(floating=True)

    def real(self, scope, left, costly=1):
        """One operation on `left`. Each takes long to build, and a division the longest."""
        dice, right = self.dice, lambda: self.real_leaf(scope)
        weights = {"+": 8, "-": 3, "*": 5, "constant": 2, "extreme": 5, "choice": 4, "abs": 1}
        weights |= dict.fromkeys(["/", "sqrt", "convert"], costly)
        match kind := dice.weighted(weights | {"helper": 2, "norm": 2, "halve": 1}):
            case "constant":
                return Binary("*", left, Real(self.float, dice.pick([0.5, -1.0, 0.1, 2.0])))
            case "halve":
                return Ratio(left, Real(self.float, dice.pick([2.0, -8.0, 0.25])))
            case "norm":
                square = Binary("*", other := right(), other)
                return Binary("+", Intrinsic("abs", self.float, (left,)), square)
            case "extreme":
                return Intrinsic(dice.pick(["min", "max"]), self.float, (left, right()))
            case "choice":
                return Choice(Binary(dice.pick(_COMPARISONS), left, other := right()), left, other)
            case "/":
                return Ratio(left, right())
            case "abs" | "sqrt":
                return Intrinsic(kind, self.float, (left,))
            case "convert":
                return Cast(self.float, Cast(Scalar("f", 96 - self.float.width), left))
            case "helper":
                return Helper(self.fresh("helper"), self.float, self.real(scope, left))
        return Binary(kind, left, right())

    def truncation(self, value):
        cast = Truncation(self.word(), value)
        return Helper(self.fresh("helper"), cast.type, cast) if self.dice.chance(30) else cast
