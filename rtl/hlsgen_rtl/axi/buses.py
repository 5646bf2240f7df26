"""The signals of AXI4 and AXI4-Lite, as a manager sees them, and small parts for both ends."""

from typing import Any

from amaranth.hdl import Module, Value
from amaranth.lib import fifo, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from hlsgen_rtl.buffers import BypassFifo, Register
from hlsgen_rtl.handshake import link
from hlsgen_rtl.ports import MemoryPort

ADDRESS_WIDTH = 64
LITE_WIDTH = 32
OKAY, SLVERR = 0b00, 0b10
INCR = 0b01

_NARROWEST_BUS = 4
"""Bytes. Common interconnects take no narrower bus, so smaller words use narrow transfers."""
_WIDEST_BUS = 128
_DEEPEST_LUT_FIFO, _DEEPEST_LUT_NOTES = 32, 64


def bus_size(port: MemoryPort) -> int:
    """The bytes in the data bus of a port."""
    if port.word_size > _WIDEST_BUS:
        raise ValueError(
            f"the words of {port.name} have {port.data_width} bits, "
            f"and AXI carries at most {8 * _WIDEST_BUS}"
        )
    return max(port.word_size, _NARROWEST_BUS)


def lane_width(port: MemoryPort) -> int:
    """The low bits of a word's address that say where on the data bus it travels."""
    return exact_log2(bus_size(port) // port.word_size)


def axi4(port: MemoryPort) -> wiring.Signature:
    """Channels that the port does not need are absent."""
    size = bus_size(port)
    address = {"id": 1, "addr": ADDRESS_WIDTH, "len": 8, "size": 3, "burst": 2}
    address |= {"lock": 1, "cache": 4, "prot": 3, "qos": 4}
    members: dict[str, wiring.Member] = {}
    if port.writes:
        members |= _channel("aw", address)
        members |= _channel("w", {"data": 8 * size, "strb": size, "last": 1})
        members |= _channel("b", {"id": 1, "resp": 2}, returns=True)
    if port.reads:
        members |= _channel("ar", address)
        members |= _channel("r", {"id": 1, "data": 8 * size, "resp": 2, "last": 1}, returns=True)
    return wiring.Signature(members)


def axi4_lite(address_width: int) -> wiring.Signature:
    return wiring.Signature(
        _channel("aw", {"addr": address_width, "prot": 3})
        | _channel("w", {"data": LITE_WIDTH, "strb": LITE_WIDTH // 8})
        | _channel("b", {"resp": 2}, returns=True)
        | _channel("ar", {"addr": address_width, "prot": 3})
        | _channel("r", {"data": LITE_WIDTH, "resp": 2}, returns=True)
    )


def _channel(
    prefix: str, fields: dict[str, int], *, returns: bool = False
) -> dict[str, wiring.Member]:
    along, against = (In, Out) if returns else (Out, In)
    members = {prefix + name: along(width) for name, width in (fields | {"valid": 1}).items()}
    return members | {f"{prefix}ready": against(1)}


class Channel:
    """One of a bus's five channels: `Channel(bus, "ar").valid` is `bus.arvalid`."""

    def __init__(self, bus: object, prefix: str) -> None:
        self._bus, self._prefix = bus, prefix

    def __getattr__(self, field: str) -> Any:
        return getattr(self._bus, self._prefix + field)


def moves(channel: stream.Interface | Channel) -> Value:
    return channel.valid & channel.ready


def add_fifo(
    m: Module, name: str, width: int, depth: int, *, registered: bool = False
) -> tuple[stream.Interface, stream.Interface]:
    """The two ends of a new queue, with no combinational path between them.

    Its latency is 1, or 2 if it is deep enough for a block RAM. That is slow to read, so if
    `registered`, a register follows it and makes that 3.
    """
    kind = fifo.SyncFIFOBuffered if depth > _DEEPEST_LUT_FIFO else fifo.SyncFIFO
    queue: Any = kind(width=width, depth=depth)
    m.submodules[name] = queue
    if not registered or depth <= _DEEPEST_LUT_FIFO:
        return queue.w_stream, queue.r_stream
    m.submodules[f"{name}_head"] = head = Register(width)
    link(m, queue.r_stream, head.i)
    return queue.w_stream, head.o


def add_notes(
    m: Module, name: str, width: int, depth: int
) -> tuple[stream.Interface, stream.Interface]:
    """The same for a few bits, with a latency of 1 and a registered output at any depth."""
    m.submodules[name] = queue = BypassFifo(width, depth, block_ram=depth > _DEEPEST_LUT_NOTES)
    m.submodules[f"{name}_head"] = head = Register(width)
    link(m, queue.o, head.i)
    return queue.i, head.o
