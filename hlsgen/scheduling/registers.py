"""Looks for a schedule as quick as the one that was found, with fewer bits in registers."""

from collections import defaultdict

from hlsgen.ir.graph import Compute, Undefined, Value
from hlsgen.scheduling.modulo import Schedule, with_bypassed
from hlsgen.scheduling.postpone import postpone
from hlsgen.target import units
from hlsgen.target.options import Options

_MOST_TRIED = 4
"""Each costs a schedule, so only the widest variables are tried."""


def save_registers(schedule: Schedule, options: Options) -> Schedule:
    """A value that is used as soon as it comes round may make what leads to it begin too early."""
    postpone(best := schedule, options)
    unchosen = [x for x in best.flat.phis if isinstance(x.initial, Undefined) and x.output.width]
    for phi in sorted(unchosen, key=lambda phi: -phi.output.width)[:_MOST_TRIED]:
        trial = with_bypassed(best, [x for x in best.bypassed if x is not phi], options)
        if trial and trial.length <= best.length:
            postpone(trial, options)
            best = min(best, trial, key=_kept_bits)
    return best


def _kept_bits(s: Schedule) -> int:
    """Those that keep the loop's values from when they are computed until they are last read."""
    born = {phi.output: s.cycle(phi) for phi in s.flat.phis}
    born |= {x.output: s.ready[x.output][0] for x in s.flat.body}
    last: dict[Value, int] = defaultdict(int)
    reads = [(phi.after, s.cycle(phi) + s.interval) for phi in s.flat.phis]
    reads += [(value, s.cycle(node)) for node in s.flat.body for value in node.inputs]
    for value, cycle in reads:
        while value.width and isinstance(value.node, Compute) and units.is_wiring(value.node):
            value = value.node.inputs[0]
        last[value] = max(last[value], cycle)
    return sum(x.width * -((born[x] - last[x]) // s.interval) for x in born if x in last)
