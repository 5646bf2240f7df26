"""Freezes the numbers and tables that a kernel takes from its module or closure."""

from typing import Any

import numpy as np

from hlsgen.language.arrays import Table
from hlsgen.language.types import BOOL, F32, F64, FLOATS, ScalarType, scalar_type

_INTEGERS = (int, np.integer, np.bool_)


def freeze(name: str, value: object) -> object:
    """What a kernel sees of `value`. Anything that it has no use for is left as it is."""
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, _INTEGERS):
        return int(value)
    if isinstance(value, bytes | bytearray):
        value = np.frombuffer(value, np.uint8)
    if isinstance(value, np.ndarray) and value.ndim and (element := scalar_type(value.dtype.type)):
        return Table(f"`{name}`", element, np.array(value, element.dtype), weak=False)
    if (
        isinstance(value, tuple | list | np.ndarray)
        and (table := tabulate(name, value)) is not None
    ):
        return table
    return scalar_type(value) or value


def tabulate(name: str, rows: Any) -> Table | None:
    """Nested sequences of numbers as a table of the narrowest type, if they are rectangular."""
    try:
        cells = np.array(rows, dtype=object)
    except ValueError:
        return None
    if not cells.ndim:
        return None
    numbers = _leaves(rows, cells.ndim)
    if all(isinstance(number, _INTEGERS) for number in numbers):
        numbers = [int(number) for number in numbers]
        element, weak = _narrowest(min(numbers, default=0), max(numbers, default=0)), False
    elif all(isinstance(number, _INTEGERS + FLOATS) for number in numbers):
        types = {type(number) for number in numbers}
        element = F32 if np.float32 in types and np.float64 not in types else F64
        weak = not types & {np.float32, np.float64}
    else:
        return None
    return Table(f"`{name}`", element, np.array(numbers, element.dtype).reshape(cells.shape), weak)


def _leaves(rows: Any, depth: int) -> list[Any]:
    """Unlike an array of objects, keeps the NumPy types of the numbers."""
    leaves = [rows]
    for _ in range(depth):
        leaves = [item for row in leaves for item in row]
    return leaves


def _narrowest(lowest: int, highest: int) -> ScalarType:
    if lowest < 0:
        return ScalarType("signed", max(~lowest, highest).bit_length() + 1)
    return ScalarType("unsigned", max(highest.bit_length(), BOOL.width))
