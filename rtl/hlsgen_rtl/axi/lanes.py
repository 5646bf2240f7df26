"""The fields of a request, and the lanes of a word."""

from amaranth.hdl import Cat, Mux, Value
from amaranth.lib import data

from hlsgen_rtl.ports import MemoryPort

_POINTER_INDEX_WIDTH = 32


def is_signed(port: MemoryPort) -> bool:
    """Of its addresses: a bare pointer may be indexed backwards."""
    return port.depth is None and (port.lanes > 1 or port.address_width >= _POINTER_INDEX_WIDTH)


def request_layout(port: MemoryPort) -> data.StructLayout:
    """A field that the port lacks has no bits."""
    return data.StructLayout(
        {
            "addr": port.address_width,
            "write": int(port.reads and port.writes),
            "data": port.data_width * port.writes,
            "strb": port.word_size * port.strobes,
        }
    )


def writes(port: MemoryPort, request: data.View) -> Value:
    return Value.cast(request.write if port.reads and port.writes else port.writes)


def strobes_of(port: MemoryPort, request: data.View) -> Value:
    return Value.cast(request.strb if port.strobes else (1 << port.word_size) - 1)


def rotated(word: Value, lanes: Value, *, up: bool) -> Value:
    """`word` has `2 ** len(lanes)` lanes."""
    for bit in range(len(lanes)):
        distance = len(word) >> len(lanes) - bit
        word = Mux(lanes[bit], word.rotate_left(distance if up else -distance), word)
    return word


def blended(choices: Value, chosen: Value, other: Value) -> Value:
    """Each bit of `choices` takes an equal part of the result from `chosen`."""
    width = len(chosen) // len(choices)
    return Cat(
        Mux(choices[n], chosen.word_select(n, width), other.word_select(n, width))
        for n in range(len(choices))
    )
