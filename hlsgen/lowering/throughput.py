"""How often each loop can begin an iteration, and when each element then fires.

In the steady state, token k of a loop passes an element at `time + k * ii`. A path takes the sum
of its latencies, and a back edge gives back one `ii`; so the least `ii` is that at which no cycle
takes any time. An inner loop counts as a delay of all its iterations, or of one if their number
is not known.
"""

from collections import Counter, defaultdict
from collections.abc import Callable
from typing import NamedTuple

import networkx as nx

from hlsgen.errors import Location
from hlsgen.ir.graph import Value
from hlsgen.lowering import elements as el
from hlsgen.lowering.timing import in_order
from hlsgen.target.options import Options

Intervals = dict[el.Ring, int]


class Edge(NamedTuple):
    source: el.Element
    channel: Value
    target: el.Element
    latency: int

    @property
    def is_back(self) -> bool:
        return isinstance(self.source, el.Buffer) and self.source.back_edge


def _is_forward(element: el.Element, position: int) -> bool:
    source = element.inputs[position].node
    return not (isinstance(source, el.Buffer) and source.back_edge)


class Throughput:
    def __init__(self, dataflow: el.Dataflow, options: Options) -> None:
        self.dataflow, self.options = dataflow, options
        self.order = in_order(dataflow, _is_forward)
        self.into: dict[el.Element, list[Edge]] = {
            target: [
                Edge(source, x, target, source.latency_to(x) + target.latency_from(n))
                for n, x in enumerate(target.inputs)
                for source in [el.producer(x)]
            ]
            for target in self.order
        }
        self.members: dict[el.Ring, list[el.Element]] = defaultdict(list)
        """The elements in each loop, at any depth."""
        for element in self.order:
            ring = element.ring
            while ring is not None:
                self.members[ring].append(element)
                ring = ring.outer
        self.cycles = {ring: self._find_cycles(ring) for ring in dataflow.rings}
        """For each loop, the sets of elements that its own back edges tie together."""

    def _find_cycles(self, ring: el.Ring) -> list[list[el.Element]]:
        graph: nx.DiGraph = nx.DiGraph()
        graph.add_edges_from((e.source, e.target) for x in self.members[ring] for e in self.into[x])
        closing = {x for x in graph if isinstance(x, el.Buffer) and x.back_edge and x.ring is ring}
        if not closing:
            return []
        components = [
            c for c in nx.strongly_connected_components(graph) if not closing.isdisjoint(c)
        ]
        return [[x for x in self.members[ring] if x in component] for component in components]

    def delay(self, edge: Edge, intervals: Intervals, sizing: bool = False) -> int:
        """When sizing buffers, a loop that may be skipped counts for one iteration."""
        source = edge.source
        if edge.is_back and source.ring is not None:
            return edge.latency - intervals[source.ring] * source.ring.runs
        if isinstance(source, el.Branch) and (ring := source.leaves):
            trips = 1 if sizing and ring.conditional else ring.trips or 1
            return edge.latency + (trips * ring.runs - 1) * intervals[ring]
        return edge.latency

    def times(
        self,
        elements: list[el.Element],
        delay: Callable[[Edge], int | None],
        earliest: dict[el.Element, int] | None = None,
    ) -> tuple[dict[el.Element, int], list[Edge]]:
        """The earliest times, or else a cycle that takes time. `delay` may leave edges out."""
        times = dict.fromkeys(elements, 0) | (earliest or {})
        edges = [
            (edge, cycles)
            for element in elements
            for edge in self.into[element]
            if edge.source in times and (cycles := delay(edge)) is not None
        ]
        cause: dict[el.Element, Edge] = {}
        moved = None
        for _ in range(sum(edge.is_back for edge, _ in edges) + 2):
            moved = None
            for edge, cycles in edges:
                if times[edge.source] + cycles > times[edge.target]:
                    times[edge.target] = times[edge.source] + cycles
                    cause[edge.target], moved = edge, edge.target
            if moved is None:
                return times, []
        trail: list[el.Element] = []
        while moved in cause and moved not in trail:
            trail.append(moved)
            moved = cause[moved].source
        return times, [cause[x] for x in trail[trail.index(moved) if moved in trail else 0 :]]

    def intervals(
        self, worst: bool, extra: Callable[[Edge], int | None] = lambda _: 0
    ) -> tuple[Intervals, dict[el.Ring, list[Edge]]]:
        """Each loop's interval, and the cycle that sets it, if a cycle does."""
        intervals: Intervals = {}
        critical: dict[el.Ring, list[Edge]] = {}

        def delay(edge: Edge) -> int | None:
            added = extra(edge)
            return None if added is None else added + self.delay(edge, intervals)

        for ring in reversed(self.dataflow.rings):
            intervals[ring] = max(cycles for cycles, _ in self._resources(ring, intervals, worst))
            for elements in self.cycles[ring]:
                low = high = intervals[ring]
                while cycle := self.times(elements, delay)[1]:
                    low, high, critical[ring] = high + 1, 2 * high, cycle
                    intervals[ring] = high
                while low < high:
                    intervals[ring] = middle = (low + high) // 2
                    if cycle := self.times(elements, delay)[1]:
                        low, critical[ring] = middle + 1, cycle
                    else:
                        high = middle
                intervals[ring] = high
        return intervals, critical

    def _resources(
        self, ring: el.Ring, intervals: Intervals, worst: bool
    ) -> list[tuple[int, object]]:
        """The cycles of an iteration that each port, unit and inner loop is busy for."""
        inner = [x for x in self.dataflow.rings if x.outer is ring and (worst or not x.conditional)]
        units = [x for x in self.members[ring] if isinstance(x, el.Unit) and x.ring is ring]
        return [
            *((intervals[x] * (x.trips or 1), x) for x in inner),
            ring.port_use[worst],
            *((unit.interval, unit) for unit in units if worst),
        ]

    def best_intervals(self) -> Intervals:
        """The intervals if every conditional takes its quicker side, and runs are never short."""
        times, _ = self.times(self.order, lambda edge: None if edge.is_back else edge.latency)
        slow = {
            max(self.into[x][1:], key=lambda edge: times[edge.source] + edge.latency)
            for x in self.order
            if isinstance(x, el.Mux)
        }
        slow |= {self.into[x][1] for x in self.order if isinstance(x, el.Admit)}
        return self.intervals(False, lambda edge: None if edge in slow else 0)[0]

    def arbitration(self) -> Counter[el.Element]:
        """The cycles that an access may lose to the others on its port."""
        sites = [x for x in self.order if isinstance(x, el.LoadSite | el.StoreSite)]

        def port(site: el.LoadSite | el.StoreSite) -> object:
            return site.memory, site.ring, self.options.is_ram(site.memory) and type(site)

        rivals = Counter(map(port, sites))
        return Counter({site: rivals[port(site)] - 1 for site in sites})

    def report(self) -> list[el.LoopReport]:
        intervals, critical = self.intervals(worst=True)
        reports = []
        for ring in self.dataflow.rings:
            ii = intervals[ring]
            _, busiest = max(self._resources(ring, intervals, True), key=lambda pair: pair[0])
            limit, reason, culprit = "none", "", None
            if ring in critical:
                limit, reason, culprit = _explain(critical[ring])
            elif isinstance(busiest, el.Ring):
                limit, culprit = "inner loop", busiest.location
                reason = "an inner loop" + " (counted as one iteration)" * (busiest.trips is None)
            elif isinstance(busiest, el.Unit):
                limit, culprit = "unit", busiest.location
                reason = f"one `{busiest.compute.operation.name}` unit, which takes {ii} cycles"
            elif ii > 1 and (memory := ring.port_use[True][1]):
                sites = (x for x in self.dataflow.sites_of(memory) if x in self.members[ring])
                limit, culprit = "port", next((x.location for x in sites), None)
                reason = f"{ii} accesses to `{memory.name}`, whose port takes one a cycle"
            reports.append(el.LoopReport(ring.location, ii, limit, reason, culprit, ring.runs))
        return reports


def _explain(cycle: list[Edge]) -> tuple[str, str, Location | None]:
    for edge in cycle:
        site = edge.source
        if isinstance(site, el.LoadSite | el.StoreSite) and edge.channel is site.outputs[-1]:
            stores = (x.source for x in cycle if isinstance(x.source, el.StoreSite))
            reason = f"accesses to `{site.memory.name}` that may conflict, and so stay in order"
            if any(isinstance(x.source, el.Enqueue) for x in cycle):
                reason = f"checking the address queue of `{site.memory.name}` in program order"
            return "memory order", reason, next(stores, site).location
    headers = (edge.source for edge in cycle if isinstance(edge.source, el.Header))
    names = sorted({f"`{wire.name}`" for x in headers for wire in x.choices if wire.name})
    what = f"the recurrence of {', '.join(names[:3])}" if names else "a recurrence"
    slowest = max(cycle, key=lambda edge: (not isinstance(edge.source, el.Buffer), edge.latency))
    source = slowest.source
    if any(isinstance(edge.source, el.Branch) and edge.source.leaves for edge in cycle):
        return "inner loop", f"{what}, through an inner loop", source.location
    if isinstance(source, el.LoadSite | el.Queued):
        return "recurrence", f"{what}, through a load from `{source.memory.name}`", source.location
    logic = [x.source for x in cycle if isinstance(x.source, el.Unit | el.Operator)]
    source = max(logic, key=lambda element: element.latency, default=source)
    return "recurrence", f"{what}, whose logic does not fit in one clock cycle", source.location
