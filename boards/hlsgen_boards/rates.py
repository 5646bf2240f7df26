"""The rates that a board's line can run at, and the rings that keep it busy."""

from hlsgen_boards import protocol
from hlsgen_boards.catalogue import Board, Bridge
from hlsgen_boards.errors import BadUsage
from hlsgen_boards.uart import LEAST_DIVISOR
from hlsgen_rtl.ports import KernelPorts

_TOLERANCE = 0.015
"""How far a bridge may be from the rate asked for. The shell's receiver takes 2% and more."""
_RING_SECONDS = 0.03
"""A ring is no longer than the line could fill in this time, at a byte an item."""
_MOST_SLOTS = 1 << 15


def check_positive(baud: int) -> None:
    if not baud > 0:
        raise BadUsage(f"a line cannot run at {baud} baud", "choose another rate")


def divisor(board: Board, mhz: float, baud: int) -> float:
    """The cycles in a bit. Refuses a rate that the board's bridge or this clock cannot make."""
    check_positive(baud)
    if board.bridge:
        _check_bridge(board.name, board.bridge, baud)
    hertz = round(mhz * 1e6)
    if baud > (most := hertz // LEAST_DIVISOR):
        raise BadUsage(
            f"a {mhz:g} MHz clock cannot make {baud:,} baud: its limit is {most:,}",
            f"use --baud {_rates_near(board.bridge, most)[0] if board.bridge else most} or less, "
            f"or a clock of at least {LEAST_DIVISOR * baud / 1e6:g} MHz",
        )
    return hertz / baud


def cautions(board: Board, baud: int) -> list[str]:
    if board.bridge or baud <= protocol.BAUD:
        return []
    return [
        f"the limit of {board.name}'s serial bridge is not known: check that it makes {baud:,} baud"
    ]


def _check_bridge(board: str, bridge: Bridge, baud: int) -> None:
    whose = f"the {bridge.name} on {board}"
    if baud > bridge.baud:
        reason = f"{whose} cannot make {baud:,} baud: its limit is {bridge.baud:,}"
        raise BadUsage(reason, f"use --baud {bridge.baud} or less")
    below, above = _rates_near(bridge, baud)
    if min(baud - below, above - baud) > _TOLERANCE * baud:
        raise BadUsage(f"{whose} cannot make {baud:,} baud", f"use --baud {below} or {above}")


def _rates_near(bridge: Bridge, baud: int) -> tuple[int, int]:
    """From below and from above. An FTDI divides by 1, by 1.5, or by eighths from 2 up."""
    eighths = 8 * bridge.baud / baud
    step = 4 if eighths < 16 else 1
    fewer, more = eighths // step * step, -(-eighths // step) * step
    return int(8 * bridge.baud / more), int(8 * bridge.baud / fewer)


def ring_slots(ports: KernelPorts, baud: int, spare_bits: int) -> int:
    """A fast line needs long rings, to outlast USB's round trip. They leave a third spare."""
    item_bits = sum(8 * protocol.planes(port) for port in ports.streams)
    affordable = 2 * spare_bits // (3 * item_bits) if item_bits else 0
    slots = min(int(_RING_SECONDS * baud / 10), affordable, _MOST_SLOTS)
    return 1 << max(slots, protocol.SLOTS).bit_length() - 1
