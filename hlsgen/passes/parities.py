"""Emits a value that is affine over GF(2) as `parities` nodes, with its late leaves shallowest."""

from collections import defaultdict
from collections.abc import Container, Iterable

from hlsgen import limits
from hlsgen.analysis.bit_forms import BitForm
from hlsgen.ir import operations as op
from hlsgen.ir.graph import Compute, Constant, Node, Value
from hlsgen.passes.builder import Builder
from hlsgen.target import units

Columns = dict[tuple[Value, int], int]
"""For bits of words, the bits of a sum that each flips."""

_LEAST_SHARERS = 3
"""The trees that must read a common term before it is worth a gate of its own."""


def allowed_luts(gates: int, result_bits: int, sets_pace: bool) -> int:
    """The most that trees may take in place of so many two-input xors.

    Those that set a loop's pace may take twice as much as those that only save latency.
    """
    return (gates + 2 * result_bits) * (2 if sets_pace else 1)


def tree_luts(nodes: Iterable[Node]) -> float:
    return sum(
        units.luts(x) for x in nodes if isinstance(x, Compute) and x.operation is op.PARITIES
    )


def emit_form(b: Builder, form: BitForm, late: Container[Value], merging: bool) -> Value:
    """With `merging`, bits that always come together, as in `crc ^ word`, are xored first."""
    columns = {
        (leaf, bit): column
        for leaf in form.matrices
        for bit, column in enumerate(form.columns(leaf))
        if column
    }
    late_words = {leaf for leaf in form.matrices if leaf in late}
    if merging:
        _merge_equal_columns(b, columns, late_words)
    total = _staged_sum(b, columns, late_words) if columns else Constant(form.width, 0)
    return b.emit(op.XOR, b.resize(total, form.width), form.constant)


def _merge_equal_columns(b: Builder, columns: Columns, late: set[Value]) -> None:
    groups = defaultdict(list)
    for term, column in columns.items():
        groups[column].append(term)
    merged = {
        column: terms
        for column, terms in groups.items()
        if len(terms) > 1 and column.bit_count() >= _LEAST_SHARERS
        if not late or any(word in late for word, _ in terms)
    }
    if not merged:
        return
    members = {term: 1 << n for n, terms in enumerate(merged.values()) for term in terms}
    common = _staged_sum(b, members, late)
    for term in members:
        del columns[term]
    columns |= {(common, n): column for n, column in enumerate(merged)}
    if late:
        late.add(common)


def _staged_sum(b: Builder, columns: Columns, late: set[Value]) -> Value:
    """What is early is summed apart, so it can be pipelined, and adds one term to each tree."""
    early = {term: column for term, column in columns.items() if term[0] not in late}
    rows = 0
    for column in early.values():
        rows |= column
    is_deep = sum(column.bit_count() for column in early.values()) > rows.bit_count()
    if is_deep and len(early) < len(columns):
        ahead = _sum(b, early)
        columns = {term: column for term, column in columns.items() if term not in early}
        columns |= {(ahead, n): 1 << n for n in range(ahead.width) if rows >> n & 1}
    return _sum(b, columns)


def _sum(b: Builder, columns: Columns) -> Value:
    """It reads only the part of each word that it needs, in slices whose matrices fit a value."""
    width = max(columns.values()).bit_length()
    most = limits.WIDTH // width
    slices: dict[tuple[Value, int], dict[int, int]] = defaultdict(dict)
    for (word, bit), column in columns.items():
        slices[word, bit // most][bit] = column
    operands: list[Value] = []
    for (word, _), bits in slices.items():
        start, count = min(bits), max(bits) - min(bits) + 1
        matrix = sum(column << (bit - start) * width for bit, column in bits.items())
        operands += b.resize(b.shift(op.LSHR, word, start), count), Constant(count * width, matrix)
    return b.emit(op.PARITIES, *operands, width=width)
