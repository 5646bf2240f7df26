"""What the host and the shell say to each other. `docs/boards.md` describes it."""

import enum
import hashlib
from binascii import crc_hqx
from collections.abc import Iterable

from hlsgen_boards.errors import BadUsage
from hlsgen_rtl.ports import KernelPorts, ScalarPort, StreamPort

VERSION = 1
BAUD = 115200

FLAG = 0x7E
"""Begins every request, and appears nowhere else in one."""
ESCAPE = 0x7D
"""Stands before a `FLAG` or `ESCAPE` in a request, which then has the bit `FLIP` inverted."""
FLIP = 0x20

OPERATION_BITS = 3
"""The rest of a command byte is a tag, which tells a reply from an earlier request's."""
OFFSET_BYTES = 3
MAX_TRANSFER = 256
FINGERPRINT_BYTES = 8
CYCLES_BYTES = 6

SLOTS = 256
"""In a stream's ring. A position is then one byte, which cannot change while it is being read."""
PLANE = 2 * SLOTS
"""Byte `n` of the items lies from offset `n * PLANE`, twice over, so a transfer may wrap round."""


class Operation(enum.IntEnum):
    """Each has the same effect twice as once, so any request can be sent again."""

    READ = 1
    WRITE = 2
    START = 3
    """Starts a call if the state is `IDLE`."""
    RELEASE = 4
    """Takes the state from `DONE` to `IDLE`. Empties the rings, unless it is `RUNNING`."""
    ABORT = 5
    """Resets the kernel and empties the rings, which makes the state `IDLE`."""
    COMMIT = 6
    """Sets the host's position in a ring to the offset. With no payload, it is whole or void."""
    STOP = 7
    """Takes a free-running kernel from `RUNNING` to `DONE`."""


class State(enum.IntEnum):
    IDLE = 0
    RUNNING = 1
    DONE = 2


class Region(enum.IntEnum):
    STATUS = 0
    """The state, the fingerprint, then the kernel's position in each ring."""
    SCALARS = 1
    """Written: the inputs. Read: the cycle count, then the results. Each is whole bytes."""
    FIRST_ARRAY = 2
    """The streams follow the arrays."""


def check_ports(ports: KernelPorts) -> None:
    """Refuses a kernel that the shell cannot hold."""
    if (count := len(ports.memories) + len(ports.streams)) > 256 - Region.FIRST_ARRAY:
        what = "arrays and streams" if ports.streams else "arrays"
        raise BadUsage(f"{count} {what} are too many for a board", "merge some")
    for port in ports.memories:
        if port.protocol != "ram":
            raise BadUsage(f"on a board, {port.name} must have RAM ports", "use --memory ram")
        if port.depth is None:
            remedy = f"declare its size, or give it with --depth {port.name}=N"
            raise BadUsage(f"the size of {port.name} is not known", remedy)


def fingerprint(ports: KernelPorts, identity: bytes) -> bytes:
    return hashlib.sha256(repr((VERSION, ports, identity)).encode()).digest()[:FINGERPRINT_BYTES]


def size(ports: Iterable[ScalarPort]) -> int:
    """The bytes that scalars take in `Region.SCALARS`."""
    return sum((port.width + 7) // 8 for port in ports)


def status_size(ports: KernelPorts) -> int:
    return 1 + FINGERPRINT_BYTES + len(ports.streams)


def stream_regions(ports: KernelPorts) -> Iterable[tuple[int, StreamPort]]:
    return enumerate(ports.streams, Region.FIRST_ARRAY + len(ports.memories))


def planes(port: StreamPort) -> int:
    """The bytes in an item."""
    return (port.item_width + 7) // 8


def checked(data: bytes) -> bytes:
    """`data` and its CRC-16/XMODEM."""
    return data + crc_hqx(data, 0).to_bytes(2, "big")


def request(command: int, region: int, offset: int, count: int, payload: bytes) -> bytes:
    """The header has a CRC of its own, so that a damaged write stays within its own bytes."""
    header = bytes([command, region, *offset.to_bytes(OFFSET_BYTES, "little"), count % 256])
    body = checked(header) + (checked(payload) if payload else b"")
    for special in (ESCAPE, FLAG):
        body = body.replace(bytes([special]), bytes([ESCAPE, special ^ FLIP]))
    return bytes([FLAG]) + body
