"""How often each loop can begin an iteration, and when each element then fires.

In the steady state, token k of a loop passes an element at `time + k * ii`. A path takes the sum
of its latencies, and a back edge gives back one `ii`; so the least `ii` is that at which no cycle
takes any time. An inner loop counts as a delay of all its iterations, or of one if their number
is not known.
"""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import networkx as nx

from hlsgen import dataflow as df
from hlsgen.ir.graph import Value

Intervals = dict[df.Loop, int]

_MOST_CONDITIONS = 5
"""Each doubles the paths through a loop that are tried."""


class Edge(NamedTuple):
    source: df.Element
    channel: df.Channel
    target: df.Element
    latency: int


class Times:
    """The earliest time of each element: the longest path to it.

    The elements must be in order, but for back edges. The first that has moved is always looked at
    next, so a loop settles before what follows it is disturbed.
    """

    def __init__(
        self, model: "Throughput", elements: list[df.Element], delay: Callable[[Edge], int | None]
    ) -> None:
        """`delay` may leave edges out."""
        self.of = dict.fromkeys(elements, 0)
        self.position = {element: number for number, element in enumerate(elements)}
        self._edges = [
            [
                (edge, cycles)
                for edge in model.out_of[element]
                if edge.target in self.of and (cycles := delay(edge)) is not None
            ]
            for element in elements
        ]
        self._moved = list(range(len(elements)))
        self._is_moved = [True] * len(elements)
        self._cause: dict[df.Element, Edge] = {}

    def put_off(self, element: df.Element, time: int) -> bool:
        if time <= self.of[element]:
            return False
        self.of[element], position = time, self.position[element]
        self._cause.pop(element, None)
        if not self._is_moved[position]:
            self._is_moved[position] = True
            heapq.heappush(self._moved, position)
        return True

    def settle(self, last: float = math.inf) -> list[Edge]:
        """Settles the times up to that position, or else gives a cycle that takes time."""
        while self._moved and self._moved[0] <= last:
            position = heapq.heappop(self._moved)
            self._is_moved[position] = False
            for edge, cycles in self._edges[position]:
                if self.put_off(edge.target, self.of[edge.source] + cycles):
                    self._cause[edge.target] = edge
                    if edge.source.back_edge and (cycle := self._cycle_behind(edge)):
                        return cycle
        return []

    def _cycle_behind(self, back: Edge) -> list[Edge]:
        trail, element, loop = {back.target: back}, back.source, back.source.loop
        while element not in trail:
            is_inside = loop and element.loop and element.loop.is_within(loop)
            if not is_inside or element not in self._cause:
                return []
            trail[element] = self._cause[element]
            element = trail[element].source
        return list(trail.values())[list(trail).index(element) :]


def _known_trips(loop: df.Loop) -> int:
    return loop.trips or 1


class Throughput:
    def __init__(self, graph: df.Graph, trips: Callable[[df.Loop], int] = _known_trips) -> None:
        self.graph, self.trips = graph, trips
        self.least: Intervals = {}
        """Bounds that come from outside a loop."""
        self.order = graph.in_order(lambda _, channel: not channel.producer.back_edge)
        self.into = {
            target: [
                Edge(x.producer, x, target, x.producer.latency_to(x) + target.head_start(x))
                for x in target.inputs
            ]
            for target in self.order
        }
        self.out_of: dict[df.Element, list[Edge]] = defaultdict(list)
        self.members: dict[df.Loop, list[df.Element]] = defaultdict(list)
        """The elements in each loop, at any depth."""
        for element in self.order:
            for edge in self.into[element]:
                self.out_of[edge.source].append(edge)
            loop = element.loop
            while loop is not None:
                self.members[loop].append(element)
                loop = loop.outer
        self.inner: dict[df.Loop | None, list[df.Loop]] = defaultdict(list)
        for loop in graph.loops:
            self.inner[loop.outer].append(loop)
        self.recurrences = {loop: self._find_recurrences(loop) for loop in graph.loops}
        """For each loop, the sets of elements that its own back edges tie together."""

    def _find_recurrences(self, loop: df.Loop) -> list[list[df.Element]]:
        members = self.members[loop]
        if not (closing := {x for x in members if x.back_edge and x.loop is loop}):
            return []
        edges = nx.DiGraph((e.source, e.target) for x in members for e in self.into[x])
        position = {element: number for number, element in enumerate(members)}
        return [
            sorted(component, key=position.__getitem__)
            for component in nx.strongly_connected_components(edges)
            if not closing.isdisjoint(component)
        ]

    def delay(self, edge: Edge, intervals: Intervals, sizing: bool = False) -> int:
        """When sizing buffers, a loop that may be skipped counts for one iteration."""
        source = edge.source
        if source.back_edge and source.loop is not None:
            return edge.latency - intervals[source.loop] * source.loop.invocations
        if loop := source.leaves:
            trips = 1 if sizing and loop.conditional else self.trips(loop)
            last = loop.period or intervals[loop]
            return edge.latency + trips * loop.invocations * intervals[loop] - last
        return edge.latency

    def intervals(
        self, worst: bool, extra: Callable[[Edge], int | None] = lambda _: 0
    ) -> tuple[Intervals, dict[df.Loop, list[Edge]]]:
        """Each loop's interval, and the cycle that sets it, if a cycle does."""
        intervals: Intervals = {}
        critical: dict[df.Loop, list[Edge]] = {}
        for loop in reversed(self.graph.loops):
            if cycle := self._find_interval(loop, intervals, worst, extra):
                critical[loop] = cycle
        return intervals, critical

    def _find_interval(
        self, loop: df.Loop, intervals: Intervals, worst: bool, extra: Callable[[Edge], int | None]
    ) -> list[Edge]:
        """Adds it to `intervals`, which has those of the inner loops. Gives the slowest cycle."""

        def delay(edge: Edge) -> int | None:
            added = extra(edge)
            return None if added is None else added + self.delay(edge, intervals)

        slowest, least = [], max(loop.period, self.least.get(loop, 0))
        intervals[loop] = max(least, *(x for x, _ in self.busy(loop, intervals, worst)))
        for elements in self.recurrences[loop]:
            while cycle := Times(self, elements, delay).settle():
                excess = sum(delay(edge) or 0 for edge in cycle)
                rounds = sum(x.source.back_edge and x.source.loop is loop for x in cycle)
                intervals[loop] += math.ceil(excess / (rounds * loop.invocations))
                slowest = cycle
        return slowest

    def busy(
        self, loop: df.Loop, intervals: Intervals, worst: bool
    ) -> list[tuple[int, df.Loop | df.PortUse | df.Element]]:
        """The cycles of an iteration that each inner loop, port and slow element is busy for."""
        inner = [x for x in self.inner[loop] if worst or not x.conditional]
        own = (x for x in self.members[loop] if x.loop is loop)
        paces = ((x.interval if worst else x.least_interval, x) for x in own)
        port = loop.worst if worst else loop.best
        return [
            *((intervals[x] * self.trips(x), x) for x in inner),
            (port.cycles, port),
            *((cycles, x) for cycles, x in paces if cycles > 1),
        ]

    def best_intervals(self) -> Intervals:
        """The intervals if every conditional takes its quicker arm, and no loop lacks work."""
        times = Times(self, self.order, lambda x: None if x.source.back_edge else x.latency)
        times.settle()

        def arrival(channel: df.Channel) -> int:
            return times.of[channel.producer] + channel.producer.latency_to(channel)

        avoided = {element.avoidable(arrival) for element in self.order}
        return self.intervals(False, lambda edge: None if edge.channel in avoided else 0)[0]

    def quickest_path(self, loop: df.Loop, bound: int) -> int:
        """An innermost loop's least interval, if each condition has one value in an iteration.

        `best_intervals` gives its `bound`, by letting each multiplexer take a side of its own.
        """
        muxes = [x for x in self.members[loop] if isinstance(x, df.Mux)]
        conditions = list(dict.fromkeys(mux.condition for mux in muxes))
        if self.inner[loop] or loop.invocations > 1 or len(conditions) > _MOST_CONDITIONS:
            return bound

        def interval(values: dict[Value, bool]) -> int:
            idle = {mux.inputs[1 + values[mux.condition]] for mux in muxes}
            found: Intervals = {}
            self._find_interval(loop, found, False, lambda x: None if x.channel in idle else 0)
            return found[loop]

        paths = product((True, False), repeat=len(conditions))
        return min(interval(dict(zip(conditions, path, strict=True))) for path in paths)

    def arbitration(self) -> Counter[df.Element]:
        """The cycles that an element may lose to others, at its port or its unit."""
        accesses = [x for x in self.order if isinstance(x, df.Access)]
        rivals = Counter((x.port, x.loop) for x in accesses)
        at_units = Counter({x: x.lost for x in self.order})
        return at_units + Counter({x: rivals[x.port, x.loop] - 1 for x in accesses})
