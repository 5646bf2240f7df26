"""Each loop's initiation interval, and what sets it, in the source's terms."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from hlsgen import dataflow as df
from hlsgen.dataflow.element import names_of
from hlsgen.errors import Location
from hlsgen.lowering.throughput import Edge, Throughput


class Limit(StrEnum):
    NONE = "none"
    PORT = "port"
    RECURRENCE = "recurrence"
    MEMORY_ORDER = "memory order"
    UNIT = "unit"
    INNER_LOOP = "inner loop"


@dataclass
class LoopReport:
    location: Location | None
    ii: int
    """Cycles from one iteration to the next, if it takes the slowest path."""
    limit: Limit
    reason: str
    culprit: Location | None
    invocations: int
    cycle: list[Edge]
    """The slowest way round it, if that is what sets its interval."""
    is_static: bool = False

    @property
    def line(self) -> int:
        return self.location.line if self.location else 0


_Explanation = tuple[Limit, str, Location | None]


def report_loops(graph: df.Graph, dynamic: Sequence[LoopReport] = ()) -> list[LoopReport]:
    """A schedule does not say what limits it, so `dynamic` does: the report without regions."""
    model = Throughput(graph)
    intervals, critical = model.intervals(worst=True)
    reports = []
    for number, loop in enumerate(graph.loops):
        ii, cycle = intervals[loop], critical.get(loop, [])
        _, busiest = max(model.busy(loop, intervals, worst=True), key=lambda pair: pair[0])
        why = _explain_cycle(cycle) if cycle else _explain_busy(busiest, ii, model.members[loop])
        report = LoopReport(loop.location, ii, *why, loop.invocations, cycle)
        if loop.period > loop.worst.cycles and not model.inner[loop]:
            report = dynamic[number]
        reports.append(replace(report, ii=ii, is_static=loop.period > 0))
    return reports


def _explain_busy(
    busiest: df.Loop | df.PortUse | df.Element, ii: int, members: list[df.Element]
) -> _Explanation:
    if isinstance(busiest, df.Loop):
        reason = "an inner loop" + " (counted as one iteration)" * (busiest.trips is None)
        return Limit.INNER_LOOP, reason, busiest.location
    if isinstance(busiest, df.Element):
        limit = Limit.RECURRENCE if isinstance(busiest, df.Recurrence) else Limit.UNIT
        return limit, busiest.pace, busiest.location
    if ii == 1 or busiest.memory is None:
        return Limit.NONE, "", None
    places = [x.location for x in members if x.access and x.access[0] is busiest.memory]
    reason = f"{ii} accesses to `{busiest.memory.name}`, whose port takes one a cycle"
    return Limit.PORT, reason, min(filter(None, places), default=None)


def _explain_cycle(cycle: list[Edge]) -> _Explanation:
    sources = [edge.source for edge in cycle]
    for edge in cycle:
        if isinstance(access := edge.source, df.Access) and edge.channel is access.done:
            reason = f"accesses to `{access.memory.name}` that may conflict, and so stay in order"
            if any(isinstance(x, df.Announce) for x in sources):
                reason = f"checking the address queue of `{access.memory.name}` in program order"
            stores = (x for x in sources if isinstance(x, df.Store))
            return Limit.MEMORY_ORDER, reason, next(stores, access).location
    if bound := next((x for x in sources if isinstance(x, df.MovingBound)), None):
        return Limit.RECURRENCE, "the test of its work queue, whose items overlap", bound.location
    carried = (wire for x in sources if isinstance(x, df.Header) for wire in x.choices)
    names = [f"`{name}`" for name in sorted(names_of(carried))]
    what = f"the recurrence of {', '.join(names[:3])}" if names else "a recurrence"
    slowest = max(cycle, key=lambda edge: (not edge.source.is_plumbing, edge.latency)).source
    if unit := next((x for x in sources if x.interval > 1), None):
        return Limit.RECURRENCE, f"{what}, through {unit.pace}", unit.location
    if any(x.leaves for x in sources):
        return Limit.INNER_LOOP, f"{what}, through an inner loop", slowest.location
    if slowest.access:
        reason = f"{what}, through a load from `{slowest.access[0].name}`"
        return Limit.RECURRENCE, reason, slowest.location
    logic = (x for x in sources if not x.is_plumbing and x.latency)
    place = max(logic, key=lambda element: element.latency, default=slowest).location
    return Limit.RECURRENCE, f"{what}, whose logic does not fit in one clock cycle", place
