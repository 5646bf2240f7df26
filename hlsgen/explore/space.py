"""The points to try: the values that the user lists, or a few that matter to this kernel."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product

from hlsgen import limits
from hlsgen.compiler import Compiled, to_text
from hlsgen.errors import Refused
from hlsgen.explore.points import Choices
from hlsgen.ir.storage import Ends
from hlsgen.target.options import ORDERINGS, Options, count

MOST_POINTS = 10_000
_CLOCKS = (6, 12, 25, 50, 100, 200)
_ADDITIONS_PER_CYCLE = 2.4
"""The fastest default clock leaves time for this many register-to-register additions."""
_DEPTH_STEP = 4
_LANES = (4, 16)


@dataclass(frozen=True)
class Axes:
    """An empty axis takes its default."""

    mhz: Sequence[float] = ()
    ordering: Sequence[str] = ()
    unroll: Sequence[int] = ()
    interleave: Sequence[int | None] = ()
    channel_depth: Sequence[tuple[str, Sequence[int]]] = ()
    """The depths for each named channel. With no name, they are for all the others at once."""
    parallel: Sequence[int] = ()
    bus_width: Sequence[int | None] = ()


def _clocks(options: Options) -> list[int]:
    period = _ADDITIONS_PER_CYCLE * (options.delay((("add", 32),)) + options.delays.register)
    return [mhz for mhz in _CLOCKS if 1000 / mhz >= period][-2:]


def _orderings(compiled: Compiled) -> Sequence[str]:
    """For one memory, `auto` is one of the others."""
    ordered = len(compiled.function.orderings)
    return [x for x in ORDERINGS if (ordered != 1 if x == "auto" else ordered)]


def _depths(axes: Axes, compiled: Compiled) -> list[list[dict[str, int]]]:
    """Independent axes, each a list of settings of some channels."""
    function = compiled.function
    declared = {x.name: x.depth for x in function.streams if x.ends is Ends.BOTH}
    if not axes.channel_depth:
        return [
            [
                {name: min(math.ceil(n * scale), limits.DEPTH) for name, n in declared.items()}
                for scale in (1 / _DEPTH_STEP, 1, _DEPTH_STEP)
            ]
        ]
    given = dict(axes.channel_depth)
    for name, depths in given.items():
        if not declared or (name and name not in declared):
            raise Refused(
                f"`{function.name}` has no channel" + f" `{name}`" * bool(name),
                remedy=f"its channels are {', '.join(declared)}" if declared else "",
            )
        for depth in depths:
            count("a channel's depth", depth, 1, limits.DEPTH)
    others = [name for name in declared if name not in given]
    return [
        [dict.fromkeys([name] if name else others, depth) for depth in depths]
        for name, depths in given.items()
    ]


def useful_lanes(
    axes: Axes, compiled: Compiled, compile_with: Callable[[Options], Compiled]
) -> list[int]:
    """A few values of `parallel`, each of which changes the circuit on the widest bus swept."""
    if axes.parallel or axes.unroll or not compiled.graph.loops:
        return []
    widest = max(filter(None, axes.bus_width), default=None)
    options = replace(compiled.options, bus_width=widest, unroll=min(axes.unroll, default=1))
    last = to_text((compile_with(options) if widest or axes.unroll else compiled).graph)
    useful = []
    for lanes in _LANES:
        try:
            circuit = to_text(compile_with(replace(options, parallel=lanes)).graph)
        except Refused:
            break  # It has grown past a size limit.
        if circuit != last:
            useful.append(lanes)
        last = circuit
    return useful


def _widths(axes: Axes, compiled: Compiled, lanes: Sequence[int]) -> list[tuple[int, int]]:
    """Pairs of `unroll` and `parallel`. Both copy a loop's body, so defaults are not crossed."""
    factors = axes.unroll or ((1, 2) if compiled.graph.loops else (1,))
    if axes.parallel:
        return list(product(factors, axes.parallel))
    return [(factor, 1) for factor in factors] + [(min(factors), each) for each in lanes]


def grid(axes: Axes, compiled: Compiled, lanes: Sequence[int] = ()) -> list[Choices]:
    """Every combination. `compiled` is the kernel with the default of each axis.

    `lanes` are the values of `parallel` to try beside 1, if its axis is empty.
    """
    loops = compiled.graph.loops
    values: list[Sequence] = [
        axes.mhz or _clocks(compiled.options),
        axes.ordering or _orderings(compiled),
        _widths(axes, compiled, lanes),
        axes.interleave or ((1, None) if any(loop.invocations > 1 for loop in loops) else (None,)),
        axes.bus_width or (None,),
        *_depths(axes, compiled),
    ]
    size = math.prod(map(len, values))
    limits.check(size, MOST_POINTS, "points in the sweep", None, "list fewer values")
    distinct: dict[str, Choices] = {}
    for mhz, ordering, (unroll, parallel), interleave, bus_width, *depths in product(*values):
        merged = {name: depth for each in depths for name, depth in each.items()}
        choices = Choices(float(mhz), ordering, unroll, interleave, merged, parallel, bus_width)
        choices.applied_to(compiled.options)  # Refuses a bad value before any point is run.
        distinct[repr(choices)] = choices
    return list(distinct.values())
