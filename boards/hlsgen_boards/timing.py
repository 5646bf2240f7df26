"""How long logic takes on a family of devices."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from hlsgen_rtl.steps import Path, Primitive


@dataclass(frozen=True)
class DelayModel:
    """Delays in nanoseconds, routing included."""

    register: float
    """What every register-to-register path costs, with no logic on it."""
    ram_read: float
    """How much later than a register's a block RAM's output settles."""
    primitives: Mapping[Primitive, Sequence[tuple[int, float]]]
    """Measured (size, delay) points in rising order, less `register`."""
    dsp_width: int
    """The widest unsigned operands of one hardware multiplier."""
    registered_dsps: bool
    """Paths through a DSP are not timed, so it needs registers on both sides."""

    def delay(self, path: Path) -> float:
        return sum(self._interpolate(primitive, size) for primitive, size in path)

    def _interpolate(self, primitive: Primitive, size: int) -> float:
        sizes, delays = zip(*self.primitives[primitive], strict=True)
        if size <= sizes[-1] or len(sizes) == 1:
            return float(np.interp(size, sizes, delays))
        slope = (delays[-1] - delays[-2]) / (sizes[-1] - sizes[-2])
        return float(delays[-1] + max(slope, 0) * (size - sizes[-1]))
