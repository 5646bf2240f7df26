"""Integer multiplication: partial products that each fit a DSP, then a tree of adders."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import combinations

from amaranth.hdl import Cat, Module, Value

from hlsgen_rtl.steps import Path, Step

from ._bits import Values, resize, wire

_MOST_TILED_BITS = 1 << 16
"""About the bits in all the partial products. They grow with the square of the width."""


@dataclass(frozen=True)
class _Term:
    """A number between `least` and `most`, whose lowest bit has the weight `2 ** offset`."""

    offset: int
    least: int
    most: int
    limit: int
    """The result's width: bits of that weight or more are dropped."""
    doubled: bool = False
    """Said of a limb that weighs twice what it does in its operand."""

    @classmethod
    def of_width(cls, offset: int, width: int, signed: bool, limit: int) -> "_Term":
        least = -(1 << width - 1) if signed else 0
        return cls(offset, least, least + (1 << width) - 1, limit)

    @property
    def width(self) -> int:
        needed = max(self.most, ~self.least, 0).bit_length() + (self.least < 0)
        return min(needed, self.limit - self.offset)

    @cached_property
    def end(self) -> int:
        return self.offset + self.width

    def read(self, bits: Value) -> Value:
        return bits.as_signed() if self.least < 0 else bits

    def __mul__(self, other: "_Term") -> "_Term":
        corners = [x * y for x in (self.least, self.most) for y in (other.least, other.most)]
        return _Term(self.offset + other.offset, min(corners), max(corners), self.limit)

    def __add__(self, higher: "_Term") -> "_Term":
        gap = higher.offset - self.offset
        least, most = self.least + (higher.least << gap), self.most + (higher.most << gap)
        return _Term(self.offset, least, most, self.limit)


_Row = list[tuple[_Term, _Term]]
"""Pairs of limbs whose products do not overlap, so that wires alone add them."""


def multiply(a_width: int, b_width: int, width: int, *, signed: bool, dsp_width: int) -> list[Step]:
    """The low `width` bits of `a * b`. The first step holds the DSPs and nothing else.

    In a very wide product each limb spans several DSPs, which synthesis must join with adders.
    """
    signed = signed and min(a_width, b_width) < width
    a_width, b_width = min(a_width, width), min(b_width, width)
    dsps = -(-a_width * b_width // (dsp_width * _MOST_TILED_BITS))
    a_limbs = _split(a_width, signed, dsps * dsp_width, width)
    b_limbs = _split(b_width, signed, dsps * dsp_width, width)
    limbs = [(a, b) for a in a_limbs for b in b_limbs if a.offset + b.offset < width]
    return _sum_products(limbs, width, dsps, dsp_width)


def square(width: int, *, dsp_width: int) -> list[Step]:
    """The whole product of two equal unsigned operands. Two limbs meet once, not twice."""
    limbs = _split(width, False, dsp_width, 2 * width)
    mixed = [(a, replace(b, offset=b.offset + 1, doubled=True)) for a, b in combinations(limbs, 2)]
    return _sum_products([(a, a) for a in limbs] + mixed, 2 * width, 1, dsp_width)


def _sum_products(
    limbs: Sequence[tuple[_Term, _Term]], width: int, dsps: int, dsp_width: int
) -> list[Step]:
    """Each limb spans `dsps` DSPs."""
    rows = _pack(limbs)
    terms = [_row_term(row) for row in rows]
    widest = max(limb.width for pair in limbs for limb in pair)
    joining: Path = (("add", 2 * widest),) * (dsps * dsps - 1).bit_length()
    steps = [Step((("dsp", min(widest, dsp_width)), *joining), partial(_multiply_limbs, rows))]
    while len(terms) > 1:
        # An odd one out is the lowest term, which would need the longest adder.
        alone = len(terms) % 2
        pairs = list(zip(terms[alone::2], terms[alone + 1 :: 2], strict=True))
        longest = max((low + high).end - high.offset for low, high in pairs)
        steps.append(Step((("add", longest),), partial(_add_pairs, pairs)))
        terms = terms[:alone] + [low + high for low, high in pairs]
    last, (total,) = steps.pop(), terms

    def extend(m: Module, values: Values) -> Values:
        (product,) = last.apply(m, values)
        return [resize(total.read(wire(m, product, "product")), width)]

    return [*steps, Step(last.path, extend)]


def _split(width: int, signed: bool, dsp_width: int, limit: int) -> list[_Term]:
    """Only the top limb has a sign. The others leave room for one, as they may meet such a limb."""
    limbs, offset, stride = [], 0, dsp_width - signed
    while width - offset > dsp_width:
        limbs.append(_Term.of_width(offset, stride, False, limit))
        offset += stride
    return [*limbs, _Term.of_width(offset, width - offset, signed, limit)]


def _pack(pairs: Sequence[tuple[_Term, _Term]]) -> list[_Row]:
    """Gives the rows in the order of their offsets."""
    rows: list[_Row] = []
    terms: list[_Term] = []
    for a, b in sorted(pairs, key=lambda pair: pair[0].offset + pair[1].offset):
        for number, term in enumerate(terms):
            if term.least == 0 and term.end <= a.offset + b.offset:
                rows[number].append((a, b))
                terms[number] += a * b
                break
        else:
            rows.append([(a, b)])
            terms.append(a * b)
    return rows


def _row_term(row: _Row) -> _Term:
    first, *others = (a * b for a, b in row)
    return sum(others, first)


def _multiply_limbs(rows: Sequence[_Row], m: Module, operands: Values) -> Values:
    results = []
    for row in rows:
        total = _row_term(row)
        pieces = []
        ends = [a.offset + b.offset for a, b in row[1:]] + [total.end]
        for (a, b), end in zip(row, ends, strict=True):
            width = end - a.offset - b.offset
            x, y = (
                limb.read(operand[limb.offset - limb.doubled :][: min(limb.width, width)])
                for limb, operand in zip((a, b), operands, strict=True)
            )
            pieces.append(resize(wire(m, x * y, "partial"), width))
        results.append(Cat(pieces))
    return results


def _add_pairs(pairs: Sequence[tuple[_Term, _Term]], m: Module, values: Values) -> Values:
    alone = len(values) % 2
    sums = list(values[:alone])
    for (low, high), x, y in zip(pairs, values[alone::2], values[alone + 1 :: 2], strict=True):
        gap, width = high.offset - low.offset, (low + high).width
        extended = wire(m, resize(low.read(x), width), "addend")
        upper = extended[gap:] + resize(high.read(y), width - gap)
        sums.append(Cat(extended[:gap], upper[: width - gap]))
    return sums
