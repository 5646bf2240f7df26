"""Numbers as the circuit holds them: little-endian bits, with the spare ones zero."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hlsgen.ir.operations import from_float, mask, to_float, to_signed
from hlsgen.ir.storage import bytes_for
from hlsgen.language.types import ScalarType, StreamType


def encode(number: Any, wanted: ScalarType) -> int:
    return from_float(number, wanted.width) if wanted.is_float else int(number) & mask(wanted.width)


def decode(bits: int, wanted: ScalarType) -> Any:
    if wanted.is_float:
        return to_float(bits, wanted.width)
    if wanted.family == "bool":
        return bool(bits)
    return to_signed(bits, wanted.width) if wanted.is_signed else bits


def encode_item(item: Any, wanted: StreamType) -> int:
    """That of a packet is a pair, whose `last` goes above its value."""
    if not wanted.has_last:
        return encode(item, wanted.element)
    return encode(item[0], wanted.element) | int(item[1]) << wanted.element.width


def decode_item(bits: int, wanted: StreamType) -> Any:
    is_last, data = divmod(bits, 1 << wanted.element.width)
    value = decode(data, wanted.element)
    return (value, bool(is_last)) if wanted.has_last else value


def encode_array(data: NDArray[Any], element: ScalarType) -> bytes:
    size = bytes_for(element.width)
    if data.dtype == object:
        return b"".join(encode(x, element).to_bytes(size, "little") for x in data.flat)
    if not element.fills_dtype:
        data = data & mask(element.width)
    return data.astype(element.dtype.newbyteorder("<"), copy=False).tobytes()


def decode_array(raw: memoryview, element: ScalarType, shape: tuple[int, ...]) -> NDArray[Any]:
    """Spare bits that are not zero give a value outside the type, and so a mismatch."""
    size = bytes_for(element.width)
    if element.dtype == object:
        words = [int.from_bytes(raw[at : at + size], "little") for at in range(0, len(raw), size)]
        data = np.array(words, object)
    else:
        data = np.frombuffer(raw, element.dtype.newbyteorder("<")).astype(element.dtype)
    if element.is_signed and (data.dtype == object or not element.fills_dtype):
        sign = 1 << (element.width - 1)
        data = (data ^ sign) - sign
    return data.reshape(shape)
