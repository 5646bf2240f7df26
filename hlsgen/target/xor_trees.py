"""The hardware of `parities`: a balanced tree of four-input xors for each bit of the result."""

import operator
from collections.abc import Sequence
from functools import lru_cache, partial, reduce

from amaranth.hdl import Cat, Const, Module, Mux
from amaranth.hdl import Value as Bits

from hlsgen.ir.graph import Compute, Constant
from hlsgen.ir.operations import mask
from hlsgen.target.options import Options
from hlsgen_rtl.steps import Path, Step

_LUT_INPUTS = 4
_DEEPEST_MEASURED = 3
"""Past so many levels, a delay model extrapolates in inputs, not in levels."""

Gate = tuple[int, ...]
"""The positions of its inputs among the outputs of the level before. With one, it is a wire."""
Level = list[Gate]


def steps(node: Compute, options: Options) -> list[Step]:
    """As few steps as the clock allows, since a register between two holds every partial sum."""
    if not (levels := _levels_of(node)):
        fan_in = 2 * sum(word.width for word in node.inputs[::2])
        return [Step((("logic", fan_in),), partial(_any_matrix, node.output.width))]
    found: list[Step] = []
    while levels:
        count = len(levels)
        while count > 1 and options.delay(_path(levels[:count])) > options.budget:
            count -= 1
        found.append(Step(_path(levels[:count]), partial(_build, levels[:count], not found)))
        levels = levels[count:]
    return found


def luts(node: Compute) -> float:
    if not (levels := _levels_of(node)):
        return node.output.width * sum(word.width for word in node.inputs[::2]) / 2
    return sum(len(gate) > 1 for level in levels for gate in level)


def _path(levels: list[Level]) -> Path:
    """A tree is as slow as the full one of its depth."""
    depth = sum(any(len(gate) > 1 for gate in level) for level in levels)
    parts = (min(left, _DEEPEST_MEASURED) for left in range(depth, 0, -_DEEPEST_MEASURED))
    return tuple(("logic", _LUT_INPUTS**part) for part in parts)


def _build(levels: list[Level], is_first: bool, _: Module, operands: Sequence[Bits]) -> list[Bits]:
    words = operands[::2] if is_first else operands
    bits = [word[n] for word in words for n in range(len(word))]
    for level in levels:
        bits = [_xor([bits[n] for n in gate]) for gate in level]
    return [Cat(bits)]


def _xor(bits: list[Bits]) -> Bits:
    if len(bits) > 1:
        return Cat(bits).xor()
    return bits[0] if bits else Const(0, 1)


def _any_matrix(width: int, _: Module, operands: Sequence[Bits]) -> list[Bits]:
    columns = (
        Mux(word[n], matrix.shift_right(n * width)[:width], 0)
        for word, matrix in zip(operands[::2], operands[1::2], strict=True)
        for n in range(len(word))
    )
    return [reduce(operator.xor, columns)]


def _levels_of(node: Compute) -> list[Level] | None:
    """None unless its matrices are constant."""
    matrices = []
    for word, matrix in zip(node.inputs[::2], node.inputs[1::2], strict=True):
        if not isinstance(matrix, Constant):
            return None
        matrices.append((word.width, matrix.bits))
    return _levels(tuple(matrices), node.output.width)


@lru_cache(maxsize=4096)
def _levels(matrices: tuple[tuple[int, int], ...], width: int) -> list[Level]:
    """From each word's width and matrix. The last has a gate for each bit of the result."""
    columns = [bits >> n * width & mask(width) for count, bits in matrices for n in range(count)]
    fan_in = max(map(len, _rows(columns, width)))
    reach = 1
    while reach * _LUT_INPUTS < fan_in:
        reach *= _LUT_INPUTS
    levels = []
    while reach > 1:
        gates = _level(columns, width, reach)
        levels.append(list(gates))
        columns, reach = list(gates.values()), reach // _LUT_INPUTS
    return [*levels, list(map(tuple, _rows(columns, width)))]


def _rows(columns: Sequence[int], width: int) -> list[list[int]]:
    rows: list[list[int]] = [[] for _ in range(width)]
    for position, column in enumerate(columns):
        while column:
            rows[(column & -column).bit_length() - 1].append(position)
            column &= column - 1
    return rows


def _level(columns: list[int], width: int, reach: int) -> dict[Gate, int]:
    """Gates, each with the rows that read it, after which no row has more than `reach` terms."""
    gates, left = _shared_gates(columns)
    shared = _rows(list(gates.values()), width)
    for number, row in enumerate(_rows(left, width)):
        own: list[Gate] = []
        while len(shared[number]) + len(own) + len(row) > reach:
            own.append(tuple(row[:_LUT_INPUTS]))
            row = row[_LUT_INPUTS:]
        for gate in own + [(position,) for position in row]:
            gates[gate] = gates.get(gate, 0) | 1 << number
    return gates


_NEIGHBOURS = 64
"""The columns that are searched for one's partners. It keeps the time linear."""


def _shared_gates(columns: list[int]) -> tuple[dict[Gate, int], list[int]]:
    """Full gates that several rows read, and what they leave of each column.

    It is Paar's greedy method (ISIT 1997), with fours for pairs. A full gate deepens no tree.
    """
    gates: dict[Gate, int] = {}
    left = list(columns)
    for start in range(0, len(left), _NEIGHBOURS):
        near = list(range(start, min(start + _NEIGHBOURS, len(left))))
        while len(near) >= _LUT_INPUTS:
            gate, rows = list[int](), -1
            for _ in range(_LUT_INPUTS):
                best = max(((left[n] & rows).bit_count(), -n) for n in near if n not in gate)
                gate.append(-best[1])
                rows &= left[gate[-1]]
            if rows.bit_count() < 2:
                near.remove(gate[0])
                continue
            gates[tuple(sorted(gate))] = rows
            for n in gate:
                left[n] ^= rows
    return gates, left
