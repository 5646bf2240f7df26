"""A chart of how full a FIFO was as a call went on."""

from itertools import groupby
from typing import NamedTuple

from hlsgen_sim.gauges import Fill


class Chart(NamedTuple):
    """It is drawn in units of cycles and items, with the items counted down from `height`."""

    cycles: int
    peak: int
    height: int
    """The depth, or the peak if the FIFO was rounded up and held more."""
    outline: str
    """An SVG path."""


def chart(fill: Fill, depth: int, cycles: int) -> Chart:
    peak = max(fill.peaks, default=0)
    height, steps, end = max(peak, depth), [], 0
    for level, run in groupby(fill.peaks):
        end += fill.period * len(list(run))
        steps.append(f"V{height - level}H{min(end, cycles)}")
    return Chart(cycles, peak, height, f"M0 {height}{''.join(steps)}V{height}")
