"""Where a circuit does without handshakes, and which operations share a unit."""

from collections import Counter, defaultdict
from typing import NamedTuple

from hlsgen import dataflow as df
from hlsgen.errors import Location


class Static(NamedTuple):
    location: Location | None
    """Of its outermost loop."""
    loops: int
    ii: int
    depth: int
    """The cycles that one iteration takes."""
    is_kernel: bool


class Shared(NamedTuple):
    operation: str
    width: int
    sites: list[Location]

    @property
    def lines(self) -> list[int]:
        return sorted({site.line for site in self.sites})


def regions(graph: df.Graph) -> list[Static]:
    roots: dict[df.Loop | None, df.Loop] = {}
    for loop in graph.loops:
        if loop.period:
            roots[loop] = roots.get(loop.outer, loop)
    loops = Counter[df.Loop | None](roots.values())
    return [
        Static(x.location, loops[x.leaves], x.period, x.latency, x.is_kernel)
        for x in graph.all(df.StaticRegion)
    ]


def shared_units(graph: df.Graph) -> list[Shared]:
    sites = defaultdict(list)
    for element in graph.elements:
        if isinstance(element, df.Site) and element.location:
            sites[element.unit].append(element.location)
    units = graph.all(df.SharedUnit)
    return [Shared(x.subject, x.result.width, sorted(sites[x.number])) for x in units]
