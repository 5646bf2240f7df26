"""Sliding windows: loads that fetch again what earlier iterations of two loops have fetched."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from hlsgen.analysis.patterns import Shape
from hlsgen.ir.structure import Loop

_WIDEST_GAP = 4
"""Rows or columns between two loads of one window. Each takes a line, or a register."""


class Window(NamedTuple):
    lead: int
    """The offset of the one load that is left."""
    lags: dict[int, tuple[int, int]]
    """For each offset: how many rows and columns earlier that load fetched its word."""

    @property
    def rows(self) -> int:
        return max(rows for rows, _ in self.lags.values())

    @property
    def columns(self) -> int:
        return max(columns for _, columns in self.lags.values())


def _clusters(numbers: Iterable[int]) -> dict[int, int]:
    """For each, the greatest that is joined to it by short gaps."""
    ordered = sorted({*numbers}, reverse=True)
    heads = {ordered[0]: ordered[0]}
    for larger, smaller in pairwise(ordered):
        heads[smaller] = heads[larger] if larger - smaller <= _WIDEST_GAP else smaller
    return heads


def _windows(offsets: tuple[int, ...], across: int, down: int) -> list[Window]:
    cells: dict[int, dict[int, tuple[int, int]]] = {}
    for offset in offsets:
        distance = offset - offsets[len(offsets) // 2]
        if 0 < abs(down) < abs(across):
            column = round(distance / across)
            row, phase = divmod(offset - column * across, down)
        else:
            row = round(distance / down) if down else 0
            column, phase = divmod(offset - row * down, across)
        cells.setdefault(phase, {})[offset] = row, column
    windows: dict[int, Window] = {}
    for phase, found in cells.items():
        tops, ends = (_clusters(cell[axis] for cell in found.values()) for axis in (0, 1))
        for offset, (row, column) in found.items():
            lead = tops[row] * down + ends[column] * across + phase
            lags = windows.setdefault(lead, Window(lead, {})).lags
            lags[offset] = tops[row] - row, ends[column] - column
    return list(windows.values())


def windows_of(shape: Shape, inner: Loop, outer: Loop | None) -> list[Window]:
    """As few as give all its offsets. None if the loops do not move it by constants."""
    if not (across := shape.stride(inner)):
        return []
    flat = _windows(shape.offsets, across, 0)
    down = shape.stride(outer) if outer else None
    return min(flat, _windows(shape.offsets, across, down), key=len) if down else flat
