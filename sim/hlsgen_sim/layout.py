"""Blocks of memory that Python and compiled code share."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

import numpy as np


@cache
def size_of(width: int) -> int:
    """The bytes that hold `width` bits: 1, 2, 4 or a multiple of 8."""
    return 1 << max((width - 1).bit_length() - 3, 0) if width <= 64 else -(-width // 64) * 8


@dataclass(frozen=True)
class Field:
    """A little-endian number in a block. Its spare bits are always 0."""

    offset: int
    width: int

    @property
    def size(self) -> int:
        return size_of(self.width)


class Layout:
    """Places fields one after another, aligned."""

    def __init__(self) -> None:
        self.size = 0

    def reserve(self, size: int, alignment: int = 8) -> int:
        offset = self.size + -self.size % alignment
        self.size = offset + size
        return offset

    def field(self, width: int = 64) -> Field:
        size = size_of(width)
        return Field(self.reserve(size, min(size, 8)), width)


class Block:
    """Zeroed bytes at a fixed address."""

    def __init__(self, size: int) -> None:
        self.array = np.zeros(size, np.uint8)
        self.bytes = self.array.data
        self.address = self.array.ctypes.data

    def __getitem__(self, field: Field) -> int:
        return int.from_bytes(self.bytes[field.offset : field.offset + field.size], "little")

    def __setitem__(self, field: Field, value: int) -> None:
        bits = int(value) & ((1 << field.width) - 1)
        self.bytes[field.offset : field.offset + field.size] = bits.to_bytes(field.size, "little")


def pack(values: Iterable[int], width: int) -> bytes:
    size, mask = size_of(width), (1 << width) - 1
    return b"".join((int(value) & mask).to_bytes(size, "little") for value in values)


def unpack(data: bytes, width: int) -> list[int]:
    size = size_of(width)
    return [int.from_bytes(data[at : at + size], "little") for at in range(0, len(data), size)]


@dataclass(frozen=True)
class Pins:
    """Where a device's pins lie in a block: the reset and the inputs, then the outputs."""

    inputs: tuple[Field, ...]
    outputs: tuple[Field, ...]
    input_size: int
    size: int

    @classmethod
    def of(cls, input_widths: Iterable[int], output_widths: Iterable[int]) -> "Pins":
        layout = Layout()
        inputs = tuple(map(layout.field, (1, *input_widths)))
        input_size = layout.reserve(0)
        outputs = tuple(map(layout.field, output_widths))
        return cls(inputs, outputs, input_size, layout.reserve(0))

    @property
    def reset(self) -> Field:
        return self.inputs[0]
