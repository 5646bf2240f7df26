"""Indices and bounds that are sums of multiples of counters, with the range that they keep to."""

from dataclasses import dataclass
from functools import reduce

from tests.fuzz.shapes.formulas import Term
from tests.fuzz.shapes.tree import Binary, plus


@dataclass(frozen=True)
class Affine:
    terms: tuple[tuple[int, Term], ...] = ()
    """Each with its weight."""
    constant: int = 0

    @classmethod
    def of(cls, value, low, high):
        return cls(((1, Term(value, low, high)),))

    def __add__(self, other):
        if isinstance(other, int):
            return Affine(self.terms, self.constant + other)
        return Affine(self.terms + other.terms, self.constant + other.constant)

    def __sub__(self, other):
        return self + other * -1

    def __mul__(self, factor):
        terms = tuple((weight * factor, term) for weight, term in self.terms if factor)
        return Affine(terms, self.constant * factor)

    @property
    def low(self):
        return self.constant + sum(min(n * x.low, n * x.high) for n, x in self.terms)

    @property
    def high(self):
        return -(self * -1).low

    @property
    def value(self):
        """C may compute it in an unsigned type, if no part of it is negative."""
        if self.constant >= 0 and all(n > 0 and x.low >= 0 for n, x in self.terms):
            return self._written(lambda term: term.value)
        return self.signed

    @property
    def signed(self):
        return self._written(lambda term: term.signed)

    def tested(self, size):
        """The same index, once a test has shown that it lies below `size` and not below zero."""
        return Affine.of(self.signed, 0, size - 1)

    def _written(self, value_of):
        total, constant = None, self.constant
        for weight, term in self.terms:
            part = value_of(term) if abs(weight) == 1 else Binary("*", value_of(term), abs(weight))
            if total is None and weight < 0:
                total, constant = constant, 0
            total = part if total is None else Binary("+" if weight > 0 else "-", total, part)
        return constant if total is None else plus(total, constant)


def edge_tests(index, size):
    """Those that keep it within an array."""
    tests = [Binary(">=", index.signed, 0)] * (index.low < 0)
    return tests + [Binary("<", index.signed, size)] * (index.high >= size)


def all_of(tests):
    return reduce(lambda x, y: Binary("and", x, y), tests) if tests else None
