"""Loads, stores and block transfers, as accesses whose sizes are powers of two."""

from collections.abc import Iterator
from math import gcd

from hlsgen.frontend.c.translation.builder import Builder
from hlsgen.ir import operations as op
from hlsgen.ir.cfg import Block
from hlsgen.ir.graph import Constant, Value
from hlsgen.ir.pointers import Read, Write

_STRAIGHT_WORDS = 8
"""A longer transfer becomes a loop. Each word of a straight one is an access of its own.

Between two RAMs, a straight copy takes about 500 LUTs for 4 words, 1,500 for 8 and 2,000 for 16,
and a loop 140 for any length. Only the straight one adds no inner loop to the code around it.
"""


def _pieces(size: int, largest: int) -> Iterator[tuple[int, int]]:
    """The offset and size of each of the fewest pieces that cover `size` bytes."""
    offset = 0
    while offset < size:
        piece = min(largest, 1 << ((size - offset).bit_length() - 1))
        yield offset, piece
        offset += piece


def _accesses(width: int, alignment: int) -> Iterator[tuple[int, int]]:
    size = (width + 7) // 8
    return _pieces(size, size if size.bit_count() == 1 else min(alignment, 8))


def load(b: Builder, pointer: Value, width: int, alignment: int) -> Value:
    parts = []
    for offset, size in _accesses(width, alignment):
        parts.append(Value(size * 8))
        b.append(Read(b.offset(pointer, offset), parts[-1], gcd(alignment, offset), b.location))
    return b.resize(b.join(parts), width)


def store(b: Builder, pointer: Value, value: Value, alignment: int) -> None:
    for offset, size in _accesses(value.width, alignment):
        part = b.slice(value, offset * 8, size * 8)
        b.append(Write(b.offset(pointer, offset), part, gcd(alignment, offset), b.location))


class Transfer:
    """`memcpy`, `memmove` or, if `source` is a byte and no pointer, `memset`.

    Both pointers are aligned to `word`, and the length is known to be a multiple of `granule`.
    """

    def __init__(
        self, b: Builder, target: Value, source: Value, length: Value, word: int, granule: int
    ) -> None:
        self._b = b
        self._target = target
        self._source = source
        self._length = length
        self._word = word
        self._has_tail = granule % word != 0

    def build(self, may_overlap: bool) -> None:
        b, length = self._b, self._length
        if isinstance(length, Constant) and length.bits <= _STRAIGHT_WORDS * self._word:
            pieces = list(_pieces(length.bits, self._word))
            values = [self._fetch(offset, 1, size) for offset, size in pieces]
            for (offset, size), value in zip(pieces, values, strict=True):
                store(b, b.offset(self._target, offset), value, size)
        elif may_overlap:
            upwards, downwards, after = Block(), Block(), Block()
            b.branch(b(op.ULE, self._target, self._source), upwards, downwards)
            for block in (upwards, downwards):
                b.block = block
                self._loops(descending=block is downwards)
                b.jump(after)
            b.block = after
        else:
            self._loops(descending=False)

    def _fetch(self, index: Value | int, scale: int, size: int) -> Value:
        if self._source.width == 8:
            return self._b.join([self._source] * size)
        return load(self._b, self._b.offset(self._source, index, scale), size * 8, size)

    def _loops(self, descending: bool) -> None:
        b, length, word = self._b, self._length, self._word
        runs: list[tuple[Value | None, Value, int]] = [
            (None, b(op.LSHR, length, word.bit_length() - 1), word)
        ]
        if self._has_tail:
            runs.append((b(op.AND, length, -word), b(op.AND, length, word - 1), 1))
        for first, count, size in reversed(runs) if descending else runs:
            with b.counting(count) as step:
                index = b(op.SUB, b(op.SUB, count, 1), step) if descending else step
                if first is not None:
                    index = b(op.ADD, index, first)
                value = self._fetch(index, size, size)
                store(b, b.offset(self._target, index, size), value, size)
