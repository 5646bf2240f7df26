"""How long logic takes on a family of devices."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # Importing Amaranth would slow down whatever only lists devices.
    from hlsgen_rtl.steps import Path, Primitive


@dataclass(frozen=True)
class DelayModel:
    """Delays in nanoseconds, routing included."""

    register: float
    """What every register-to-register path costs, with no logic on it."""
    ram_read: float
    """How much later than a register's a block RAM's output settles."""
    primitives: Mapping[Primitive, Sequence[tuple[int, float]]]
    """(size, delay) points in rising order, less `register`."""
    dsp_width: int
    """The widest unsigned operands of one hardware multiplier."""
    registered_dsps: bool
    """Paths through a DSP are not timed, so it needs registers on both sides."""

    def delay(self, path: Path) -> float:
        return sum(self._interpolate(primitive, size) for primitive, size in path)

    def _interpolate(self, primitive: Primitive, size: int) -> float:
        sizes, delays = zip(*self.primitives[primitive], strict=True)
        if size <= sizes[0] or len(sizes) == 1:
            return float(delays[0])
        above = min(bisect_left(sizes, size), len(sizes) - 1)
        slope = (delays[above] - delays[above - 1]) / (sizes[above] - sizes[above - 1])
        return float(delays[above] + max(slope, 0) * (size - sizes[above]))
