"""Gives each channel that has no stated depth one with which the kernel cannot deadlock.

Needs all state edges. Sound because a deeper channel changes no result.
"""

from hlsgen import limits
from hlsgen.analysis.rehearsal import depths_for_any_call
from hlsgen.passes.program import Program

_SPARE_SLOTS = 16
"""For the items that come while the other way's are in a pipeline."""


def size_channels(program: Program) -> bool:
    depths = depths_for_any_call(program.function, program.nesting, program.ranges.trips)
    for stream, depth in depths.items():
        stream.depth = min(depth + _SPARE_SLOTS, limits.DEPTH)
    return bool(depths)
