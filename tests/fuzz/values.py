"""The types and names that a random kernel may use, and data to call it with."""

import math
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Scalar:
    kind: str
    """One of `i`, `u`, `f` and `b`."""
    width: int

    def __str__(self):
        if self.kind == "b":
            return "bool"
        if self.width in (8, 16, 32, 64):
            return f"{self.kind}{self.width}"
        return f"{'Int' if self.kind == 'i' else 'UInt'}[{self.width}]"

    @property
    def is_float(self):
        return self.kind == "f"

    @property
    def is_odd(self):
        return self.width not in (8, 16, 32, 64)

    @property
    def dtype(self):
        if self.kind == "b" or self.width > 64:
            return "bool" if self.kind == "b" else "object"
        name = {"i": "int", "u": "uint", "f": "float"}[self.kind]
        return f"np.{name}{max(8, 1 << (self.width - 1).bit_length())}"

    @property
    def ends(self):
        low = -(1 << self.width - 1) if self.kind == "i" else 0
        return low, low + (1 << self.width) - 1

    def holds(self, low, high):
        return self.ends[0] <= low and high <= self.ends[1]

    def wrap(self, number):
        return (number - self.ends[0]) % (1 << self.width) + self.ends[0]

    def sample(self, dice):
        """Small values make comparisons go both ways; extreme ones find wrong widths."""
        if self.kind == "b":
            return dice.chance(50)
        if self.is_float:
            if dice.chance(10):
                return dice.pick([0.0, -0.0, math.inf, -math.inf, math.nan, 1e-40, 3e38, 0.1])
            return dice.between(-80, 80) / dice.pick([1, 4, 7])
        low, high = self.ends
        match dice.below(5):
            case 0 | 1:
                return dice.between(max(low, -4), min(high, 8))
            case 2:
                return dice.pick([low, high, low + 1, high - 1, high // 2, high // 2 + 1])
        return dice.between(low, high)


def integer_type(dice):
    width = dice.weighted({8: 8, 16: 6, 32: 8, 64: 2, 3: 1, 5: 1, 12: 2, 20: 1, 33: 1, 0: 1})
    if not width:
        return dice.pick([Scalar("b", 1), Scalar("u", 1), Scalar("i", 2), Scalar("i", 70)])
    return Scalar(dice.pick("iu"), width)


@dataclass(frozen=True)
class Variable:
    name: str
    type: Scalar


@dataclass(frozen=True)
class Bounded:
    """An expression whose values the generator knows to lie in `low..high`."""

    text: str
    low: int
    high: int


@dataclass(frozen=True)
class Array:
    name: str
    type: Scalar
    shape: tuple[int, ...]
    writable: bool = True
    below: int | None = None
    """If it holds indices, a bound on them."""


@dataclass(frozen=True)
class Scope:
    """What a statement may use, and what it may do."""

    variables: tuple[Variable, ...] = ()
    """These may be assigned."""
    values: tuple[Variable, ...] = ()
    """These may only be read."""
    counters: tuple[Bounded, ...] = ()
    """Of the loops around, outermost first."""
    counts: tuple[Bounded, ...] = ()
    """Small parameters."""
    arrays: tuple[Array, ...] = ()
    exits: tuple[str, ...] = ()
    """The statements that may leave a block early."""
    runs: int = 1
    """The most times that a statement here runs in one call."""
    depth: int = 0
    in_helper: bool = False

    def but(self, **changes):
        return replace(self, **changes)

    def inside(self, trips=1, counter=None, **changes):
        counters = (*self.counters, counter) if counter else self.counters
        return self.but(
            counters=counters, runs=self.runs * max(trips, 1), depth=self.depth + 1, **changes
        )

    def read_only(self):
        """Nothing in this scope depends on what the kernel has done so far."""
        arrays = tuple(array for array in self.arrays if not array.writable)
        return self.but(variables=(), values=(), arrays=arrays, exits=())
