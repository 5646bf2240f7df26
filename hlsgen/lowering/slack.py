"""Slack matching: gives each channel room for the tokens that wait on it at the full rate.

A token that waits for less than one interval needs no buffer, as whatever offered it can hold
it. Nor does one on a recurrence, which only ever has one token.
"""

import math
from collections.abc import Hashable, Mapping
from functools import partial

from hlsgen import dataflow as df
from hlsgen.dataflow.element import Stay
from hlsgen.lowering.guesses import free_guesses
from hlsgen.lowering.throughput import Edge, Throughput, Times
from hlsgen.target.options import Options

_CONTROL_BITS = 4
"""What a buffer costs beside its data: a valid bit, and three LUTs."""
_ENTRY_SKEW = 16
"""Beyond two loads, the cycles by which parts of an inner loop may begin before the rest. It is
the depth of a LUT RAM, so the buffers that this takes are of the smallest size."""


def match_slack(graph: df.Graph, options: Options) -> None:
    _Slack(graph, options).place()
    free_guesses(graph)


def _tokens_per_call(loop: df.Loop | None) -> float:
    return 1 if loop is None else (loop.trips or math.inf) * _tokens_per_call(loop.outer)


class _Slack:
    def __init__(self, graph: df.Graph, options: Options) -> None:
        self.graph, self.options = graph, options
        self.model = model = Throughput(graph)
        self.fastest = model.best_intervals()
        self.lost: Mapping[df.Element, int] = model.arbitration()
        self.slowest, _ = model.intervals(True, lambda edge: self.lost[edge.source])
        self.time = self._earliest_times()
        self._postpone()
        self.released = {element: time + self.lost[element] for element, time in self.time.items()}
        """When each element lets go of its inputs."""
        recurrences = [
            (loop, members)
            for loop, each in model.recurrences.items()
            for members in each
            if loop.invocations == 1
        ]
        self.recurrence: dict[tuple[df.Loop | None, df.Element], int] = {
            (loop, element): number
            for number, (loop, members) in enumerate(recurrences)
            for element in members
        }
        self.ends = [max(self.time[x] for x in members) for _, members in recurrences]
        """When the last element of each recurrence fires."""

    def _delay(self, edge: Edge) -> int:
        return self.model.delay(edge, self.slowest, sizing=True) + self.lost[edge.source]

    def _earliest_times(self) -> dict[df.Element, int]:
        times = Times(self.model, self.model.order, self._delay)
        times.settle()
        self._wait_for_fillers(times)
        times.settle()
        for loop in self.graph.loops:
            self._begin_together(loop, times)
        times.settle()
        return times.of

    def _wait_for_fillers(self, times: Times) -> None:
        """Streams and load-store queues make elements wait in ways that no channel shows."""
        fillers: dict[Hashable, tuple[df.Element, int]] = {}
        for element in self.graph.elements:
            if filled := element.fills():
                fillers[filled.identity] = element, filled.cycles
            elif (awaited := element.waits_for()) and awaited.identity in fillers:
                filler, cycles = fillers[awaited.identity]
                times.settle(times.position[filler])
                times.put_off(element, times.of[filler] + cycles + awaited.cycles)

    def _begin_together(self, loop: df.Loop, times: Times) -> None:
        """The whole loop waits for a value that comes later than loads alone would make it."""
        headers = [x for x in self.model.members[loop] if x.loop is loop and x.begins_iterations]
        entries = [e for x in headers for e in self.model.into[x] if e.source.loop is loop.outer]
        times.settle(max((times.position[edge.source] for edge in entries), default=-1))
        start = max((times.of[edge.source] + self._delay(edge) for edge in entries), default=0)
        skew = 2 * self.options.latency + _ENTRY_SKEW if loop.outer else 0
        for header in headers:
            times.put_off(header, start - skew)

    def _cost(self, edge: Edge) -> float:
        """Of each cycle that a token waits on this edge."""
        loop = edge.source.loop
        return 0 if loop is None else (edge.channel.width + _CONTROL_BITS) / self.fastest[loop]

    def _used(self, element: df.Element) -> list[Edge]:
        return [x for x in self.model.out_of[element] if not isinstance(x.target, df.Sink)]

    def _postpone(self) -> None:
        """Fires an element later where its inputs are cheaper to keep than its outputs."""
        for element in reversed(self.model.order):
            inputs, outputs = self.model.into[element], self._used(element)
            if element.is_movable and sum(map(self._cost, outputs)) >= sum(map(self._cost, inputs)):
                latest = min((self.time[x.target] - self._delay(x) for x in outputs), default=0)
                self.time[element] = max(self.time[element], latest)

    def place(self) -> None:
        for element in reversed(self.model.order):
            # A region begins its next invocation only with room for the last one's result.
            is_region = isinstance(element, df.StaticRegion)
            edges = self.model.out_of[element] if is_region else self._used(element)
            for edge in () if element.back_edge else edges:
                self._make_room(edge)
        for element in self.model.order:
            element.size(self, self.options)

    def slots(self, loop: df.Loop | None, cycles: int) -> int:
        """For tokens that each take up a slot for so many cycles."""
        if loop is None:
            return 1
        return int(min(max(-(-cycles // self.fastest[loop]), 1), _tokens_per_call(loop)))

    def _is_on_recurrence(self, edge: Edge, loop: df.Loop | None) -> bool:
        number = self.recurrence.get((loop, edge.source))
        return number is not None and number == self.recurrence.get((loop, edge.target))

    def _make_room(self, edge: Edge) -> None:
        source, loop = edge.source, edge.source.loop
        wait = max(self.released[edge.target] - self.time[source] - self._delay(edge), 0)
        cycles = source.latency_to(edge.channel) + self.lost[source] + wait
        is_alone = self._is_on_recurrence(edge, loop)
        stay = Stay(cycles, partial(self.slots, loop), is_alone, waits=wait > 0)
        if source.make_room(edge.channel, stay):
            return
        if wait and not stay.is_alone and loop is not None:
            self._buffer_or_wait(edge, loop, wait)
        else:
            self._let_wait(source, wait if loop is not None else 0)

    def _buffer_or_wait(self, edge: Edge, loop: df.Loop, wait: int) -> None:
        source, interval = edge.source, self.fastest[loop]
        # How long the source can hold a token without holding up the next.
        spare = interval - max(source.latency_to(edge.channel), 1)
        if source.leaves or isinstance(source, df.Rename):
            spare = 0  # An exit that waits holds up the inner loop's next invocation.
        elif (number := self.recurrence.get((loop, source))) is not None:
            spare = min(spare, self.ends[number] - self.time[source] - 1)
        if wait <= spare:
            self._let_wait(source, wait)
            return
        buffer = self.graph.insert_buffer(edge.target, edge.channel)
        if not self.options.is_clocked and self._is_on_outer_recurrence(edge):
            # The wait may be shorter than feared, and then a register would slow that loop.
            buffer.transparent, buffer.capacity = True, self.slots(loop, wait + 1)
        elif wait - interval <= max(spare, 0):
            self._let_wait(source, max(wait - interval, 0))
        else:
            buffer.capacity = self.slots(loop, wait + 1)

    def _is_on_outer_recurrence(self, edge: Edge) -> bool:
        loop = edge.source.loop
        while loop is not None and (loop := loop.outer) is not None:
            if self._is_on_recurrence(edge, loop):
                return True
        return False

    def _let_wait(self, source: df.Element, wait: int) -> None:
        if not source.latency:
            self.released[source] = max(self.released[source], self.time[source] + wait)
