"""Slack matching: gives each channel room for the tokens that wait on it at the full rate.

A token that waits for less than one interval needs no buffer, as whatever offered it can hold
it. Nor does one on a recurrence, which only ever has one token.
"""

import math
from collections import Counter, defaultdict

from hlsgen.ir.storage import Channel
from hlsgen.lowering import elements as el
from hlsgen.lowering.throughput import Edge, Throughput
from hlsgen.target.options import Options

_CONTROL_BITS = 4
"""What a buffer costs beside its data."""
_LONGEST_ADDRESS_QUEUE = 128
_ENTRY_SKEW = 16
"""Beyond two loads: how far parts of an inner loop may get ahead of the last to begin."""


def match_slack(dataflow: el.Dataflow, options: Options) -> None:
    _Slack(dataflow, options).place()


def _begins_runs(element: el.Element) -> bool:
    return isinstance(element, el.Header) or (
        isinstance(element, el.Operator) and bool(element.state)
    )


def _tokens_per_call(ring: el.Ring | None) -> float:
    return 1 if ring is None else (ring.trips or math.inf) * _tokens_per_call(ring.outer)


class _Slack:
    def __init__(self, dataflow: el.Dataflow, options: Options) -> None:
        self.dataflow, self.options = dataflow, options
        self.model = model = Throughput(dataflow, options)
        self.fastest = model.best_intervals()
        self.lost = model.arbitration()
        self.slowest, _ = model.intervals(True, lambda edge: self.lost[edge.source])
        self.time = self._earliest_times()
        self.out_of: dict[el.Element, list[Edge]] = defaultdict(list)
        for edges in model.into.values():
            for edge in edges:
                self.out_of[edge.source].append(edge)
        self.recurrence: dict[tuple[el.Ring | None, el.Element], list[el.Element]] = {
            (ring, element): cycle
            for ring, cycles in model.cycles.items()
            for cycle in cycles
            for element in cycle
            if ring.runs == 1
        }

    def _delay(self, edge: Edge) -> int:
        return self.model.delay(edge, self.slowest, sizing=True) + self.lost[edge.source]

    def _earliest_times(self) -> dict[el.Element, int]:
        """Channels and load-store queues make elements wait in ways that no edge shows."""
        time, _ = self.model.times(self.model.order, self._delay)
        senders: dict[Channel, el.Send] = {}
        for site in self.dataflow.elements:
            if isinstance(site, el.Send):
                senders[site.channel] = site
            elif isinstance(site, el.Receive) and (send := senders.get(site.channel)):
                latency = self.options.latency_of(send.memory) if send.memory else 0
                time[site] = max(time[site], time[send] + latency + 1)
                time, _ = self.model.times(self.model.order, self._delay, time)
            elif isinstance(site, el.Allocation):
                for place, queued in enumerate(site.group):
                    time[queued] = max(time[queued], time[site] + 1 + place // 2)
                time, _ = self.model.times(self.model.order, self._delay, time)
        for ring in self.dataflow.rings:
            entries = [x for x in self.model.members[ring] if x.ring is ring and _begins_runs(x)]
            arrivals = (
                time[edge.source] + self._delay(edge)
                for x in entries
                for edge in self.model.into[x]
                if edge.source.ring is ring.outer
            )
            # The whole loop waits for a value that comes later than loads alone would make it.
            start = max(arrivals, default=0) - (2 * self.options.latency + _ENTRY_SKEW) * bool(
                ring.outer
            )
            if early := {x: start for x in entries if time[x] < start}:
                time, _ = self.model.times(self.model.order, self._delay, time | early)
        return time

    def _cost(self, edge: Edge) -> float:
        """Of each cycle that a token waits on this edge."""
        ring = edge.source.ring
        bits = self.dataflow.width(edge.channel) + _CONTROL_BITS
        return 0 if ring is None else bits / self.fastest[ring]

    def _postpone(self) -> None:
        """Fires an element later where its inputs are cheaper to keep than its outputs."""
        for element in reversed(self.model.order):
            outputs = [x for x in self.out_of[element] if not isinstance(x.target, el.Sink)]
            movable = isinstance(element, el.Operator | el.Fork | el.Branch | el.Merging)
            movable |= isinstance(element, el.LoadSite) and element.as_register
            if movable and sum(map(self._cost, outputs)) >= sum(
                map(self._cost, self.model.into[element])
            ):
                latest = min((self.time[x.target] - self._delay(x) for x in outputs), default=0)
                self.time[element] = max(self.time[element], latest)

    def place(self) -> None:
        self._postpone()
        self.released = {element: time + self.lost[element] for element, time in self.time.items()}
        """When each element lets go of its inputs."""
        for element in reversed(self.model.order):
            for edge in self.out_of[element]:
                if not edge.is_back and not isinstance(edge.target, el.Sink):
                    self._make_room(edge)
        stores = {x.queue: x for x in self.model.order if isinstance(x, el.StoreSite)}
        writers = Counter(x.memory for x in self.model.order if isinstance(x, el.StoreSite))
        for element in self.model.order:
            if isinstance(element, el.Enqueue) and element.ring:
                store = stores[element.queue]
                stay = self.time[store] - self.time[element]
                # Without a slot, the store's ready would reach back to whatever feeds the address.
                direct = (
                    stay <= 0 and self.options.is_ram(store.memory) and writers[store.memory] == 1
                )
                slots = self._slots(element.ring, stay + 1 + self.lost[store])
                element.depth = 0 if direct else min(slots, _LONGEST_ADDRESS_QUEUE)
            elif isinstance(element, el.Allocation):
                loaded = [self.time[x] + x.latency for x in element.group if x.outputs]
                stored = [self.time[x] for x in element.group if x.role == "store_data"]
                element.compute = max(max(stored, default=0) - min(loaded, default=1 << 60), 0)

    def _slots(self, ring: el.Ring | None, stay: int) -> int:
        """For tokens that each take up a slot for so many cycles."""
        if ring is None:
            return 1
        return int(min(max(-(-stay // self.fastest[ring]), 1), _tokens_per_call(ring)))

    def _make_room(self, edge: Edge) -> None:
        source, ring = edge.source, edge.source.ring
        wait = max(self.released[edge.target] - self.time[source] - self._delay(edge), 0)
        cycle = self.recurrence.get((ring, source))
        alone = cycle is not None and self.recurrence.get((ring, edge.target)) is cycle
        stay = source.latency_to(edge.channel) + self.lost[edge.source] + wait
        if isinstance(source, el.Site) and edge.channel is source.outputs[-1]:
            source.tokens = min(self._slots(ring, stay + 1), 2 if alone else stay + 1)
        elif isinstance(source, el.LoadSite) and not source.as_register:
            source.capacity = min(self._slots(ring, stay + 1), 2 if alone else stay + 1)
        elif isinstance(source, el.Fork) and source.lazy:
            return
        elif isinstance(source, el.Buffer) and not source.transparent:
            if not alone and self._slots(ring, stay) > 1:
                source.capacity = max(source.capacity, self._slots(ring, stay + 1))
        elif wait and not alone and ring is not None:
            self._buffer_or_hold(edge, ring, wait, cycle)
        else:
            self._hold(source, wait if ring is not None else 0)

    def _buffer_or_hold(
        self, edge: Edge, ring: el.Ring, wait: int, cycle: list[el.Element] | None
    ) -> None:
        source, interval = edge.source, self.fastest[ring]
        # How long the source can hold a token without holding up the next.
        spare = interval - max(source.latency_to(edge.channel), 1)
        if isinstance(source, el.Rename) or (isinstance(source, el.Branch) and source.leaves):
            spare = 0
        elif cycle is not None:
            spare = min(spare, max(self.time[x] for x in cycle) - self.time[source] - 1)
        if wait <= spare:
            self._hold(source, wait)
            return
        buffer = self.dataflow.insert_buffer(edge.target, edge.channel)
        if not self.options.mhz and self._is_on_outer_recurrence(edge):
            # The wait may be shorter than feared, and then a register would slow that loop.
            buffer.transparent, buffer.capacity = True, self._slots(ring, wait + 1)
        elif wait - interval <= max(spare, 0):
            self._hold(source, max(wait - interval, 0))
        else:
            buffer.capacity = self._slots(ring, wait + 1)

    def _is_on_outer_recurrence(self, edge: Edge) -> bool:
        ring = edge.source.ring
        while ring is not None and (ring := ring.outer) is not None:
            cycle = self.recurrence.get((ring, edge.source))
            if cycle is not None and self.recurrence.get((ring, edge.target)) is cycle:
                return True
        return False

    def _hold(self, source: el.Element, wait: int) -> None:
        if not source.latency:
            self.released[source] = max(self.released[source], self.time[source] + wait)
