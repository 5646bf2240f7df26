"""The memory behind a port: a table of spans, and compiled code that reaches into them."""

from collections.abc import Iterator, Sequence

import numpy as np

from hlsgen_rtl.ports import MemoryPort, Span
from hlsgen_sim.layout import Field
from hlsgen_sim.native import Function, Pointer, Word

# A table is a row that holds the number of spans, then a row for each, in order of address.
_START, _LENGTH, _HOST = (Field(8 * column, 64) for column in range(3))
_ROW = 24


class SpanTable:
    """Spans that overlap are taken to be views of the same bytes."""

    def __init__(self, port: MemoryPort, spans: Sequence[Span]) -> None:
        # These keep their owners from resizing the buffers while compiled code points into them.
        self._views = [np.frombuffer(span.data, np.uint8) for span in spans]
        pieces = [
            piece
            for span, view in zip(spans, self._views, strict=True)
            for piece in _wrap(port, span.address, view.size, view.ctypes.data)
        ]
        rows, end = [], 0
        for start, length, host in sorted(pieces):
            covered = max(end - start, 0)
            if covered < length:
                rows.append((start + covered, length - covered, host + covered))
                end = start + length
        rows = rows or [(0, 0, 0)]
        self._rows = np.array([(len(rows), 0, 0), *rows], np.uint64)
        self.address = self._rows.ctypes.data


def _wrap(port: MemoryPort, start: int, length: int, host: int) -> Iterator[tuple[int, int, int]]:
    if start < 0:
        if port.byte_addressed:
            raise ValueError(f"a span of {port.name} has the negative byte address {start}")
        modulus = min(port.word_size << port.address_width, 1 << 64)
        if start < -modulus:
            raise ValueError(f"a span of {port.name} starts below every address of the port")
        below = min(-start, length)
        yield start + modulus, below, host
        start, length, host = 0, length - below, host + below
    yield start, length, host


def _locate() -> Function:
    """`(table, address, size)`: where those bytes are, or 0 if no one span holds them all."""
    code = Function("locate", 1, 2)
    (table,), (address, size) = code.pointers, code.words
    first, count = code.local(8), code.local(8)
    first.store(8, 1)
    count.store(8, table.load(8))
    with code.repeat(64):
        low, left = first.load(8), count.load(8)
        with code.when(left.equals(1)):
            row = table + low * _ROW
            offset, length = address - row[_START], row[_LENGTH]
            code.leave(
                ((offset < length) & (size <= length - offset)).choose(row[_HOST] + offset, 0)
            )
        half = left >> 1
        first.store(8, ((table + (low + half) * _ROW)[_START] <= address).choose(low + half, low))
        count.store(8, left - half)
    return code


def _gather() -> Function:
    """`(table, word, address, size)`: reads the bytes that exist; whether there were any."""
    code = Function("gather", 2, 2)
    (table, word), (address, size) = code.pointers, code.words
    found = code.local(8)
    found.store(8, 0)
    with code.repeat(size) as index:
        host = code.call(_LOCATE, table, address + index, 1)
        with code.when(host.differs(0)):
            (word + index).store(1, host.pointer().load(1))
            found.store(8, 1)
    code.leave(found.load(8))
    return code


def _scatter() -> Function:
    """`(table, word, strobes, address, size)`: writes the strobed bytes; whether that is legal."""
    code = Function("scatter", 3, 2)
    (table, word, strobes), (address, size) = code.pointers, code.words
    found = code.local(8)
    found.store(8, 0)
    with code.repeat(size) as index:
        host = code.call(_LOCATE, table, address + index, 1)
        with code.when(host.differs(0)):
            found.store(8, 1)
        with code.when((strobes + (index >> 3)).load(1).to(64) >> (index & 7)):
            with code.when(host.equals(0)):
                code.leave(0)
            host.pointer().store(1, (word + index).load(1))
    code.leave(found.load(8))
    return code


_LOCATE = _locate()
_GATHER, _SCATTER = _gather(), _scatter()
FUNCTIONS = (_LOCATE, _GATHER, _SCATTER)


def read(table: Pointer, address: Word, size: int, garbage: Word) -> tuple[Word, Word]:
    """Emits a read. Gives the word, and whether any of it exists."""
    code = table.code
    word, found = code.local(size), code.local(8)
    host = code.call(_LOCATE, table, address, size)
    found.store(8, 1)
    with code.when(host.differs(0)):
        word.store(size, host.pointer().load(size))
    with code.when(host.equals(0)):
        word.store(size, garbage)
        found.store(8, code.call(_GATHER, table, word, address, size))
    return word.load(size), found.load(8).to(1)


def write(table: Pointer, address: Word, size: int, data: Word, strobes: Word) -> Word:
    """Emits a write. Gives whether it was legal."""
    code = table.code
    word, lanes, legal = code.local(size), code.local(strobes.bits // 8), code.local(8)
    host = code.call(_LOCATE, table, address, size)
    whole = host.differs(0) & strobes.equals((1 << size) - 1)
    legal.store(8, 1)
    with code.when(whole):
        host.pointer().store(size, data)
    with code.when(~whole):
        word.store(size, data)
        lanes.store(strobes.bits // 8, strobes)
        legal.store(8, code.call(_SCATTER, table, word, lanes, address, size))
    return legal.load(8).to(1)
