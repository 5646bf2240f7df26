"""One simulated call, as a notebook shows it."""

from collections.abc import Iterator
from typing import NamedTuple

from hlsgen.compiler import Compiled
from hlsgen.report.markup import counted, render
from hlsgen.report.profile import Profile, Rate
from hlsgen.report.stalls import Stalls
from hlsgen_sim import Outcome


class _LoopTime(NamedTuple):
    line: int
    source: str
    depth: int
    """How many loops are around it."""
    rate: Rate | None


def _loop_times(compiled: Compiled, outcome: Outcome) -> Iterator[_LoopTime]:
    stalls = Stalls(Profile(compiled, [outcome]))
    loops = compiled.graph.loops[bool(compiled.calls) :]
    for loop in loops:
        place, depth = loop.location, sum(map(loop.is_within, loops)) - 1
        source = "".join(place.excerpt()[:1]).strip() if place else ""
        yield _LoopTime(place.line if place else 0, source, depth, stalls.rate(loop))


def as_text(compiled: Compiled, outcome: Outcome, result: object) -> str:
    did, cycles = "ran" if result is None else f"gave {result}", counted(outcome.cycles, "cycle")
    lines = [f"{compiled.interface.name} {did} in {cycles}, and matches software"]
    for line, source, depth, rate in _loop_times(compiled, outcome):
        spent = "never entered"
        if rate:
            spent = f"{counted(rate.iterations, 'iteration')} in {'at least ' * rate.is_bound}"
            spent += f"{counted(rate.cycles, 'cycle')}, II {rate}"
        lines.append(f"{'  ' * (depth + 1)}line {line}, `{source}` {spent}")
    return "\n".join(lines)


def as_html(compiled: Compiled, outcome: Outcome, result: object) -> str:
    return render(
        "call.html",
        kernel=compiled.interface.name,
        result=result,
        cycles=outcome.cycles,
        loops=list(_loop_times(compiled, outcome)),
    )
