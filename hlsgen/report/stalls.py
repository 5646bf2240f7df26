"""Traces stalls to their causes.

One slow element stalls every channel that leads to it, so a stalled channel says little of where
the fault lies. From each, we follow what it waits for: downstream while the consumer's own output
is stalled, then upstream along the input that came last, until an element that takes time of its
own. The counters are totals, so the path is the usual one, not that of every cycle.
"""

from collections import Counter, defaultdict
from dataclasses import replace
from typing import NamedTuple

from hlsgen import dataflow as df
from hlsgen.dataflow.roles import Wait
from hlsgen.errors import Location
from hlsgen.ir.storage import Memory, Stream
from hlsgen.lowering.limits import Limit
from hlsgen.report.profile import Profile, Rate

_SATURATED = 0.9
"""The share of a loop's cycles in which a port must be in use to be what holds the loop up."""
_BUFFER = "buffer"
FOLLOWING = "another loop"
"""The kind of a wait for a loop that runs beside this one, and ahead of it."""


class Cause(NamedTuple):
    kind: str
    """As `LoopReport.limit`, or one that only a simulation shows, such as `empty channel`."""
    what: str
    """What tokens wait for."""
    location: Location | None
    loop: df.Loop | None = None
    """The loop, if that is what they wait for."""
    memory: Memory | None = None
    """The memory, if they wait for its port, its answer, or a store to the same element."""
    stream: Stream | None = None
    """The stream, if they wait for an item of it or for room in it."""


class Stalls:
    """Channels that wait for one cause wait together, so it counts for the longest of them."""

    def __init__(self, profile: Profile) -> None:
        self._profile, self._stalls = profile, profile.stalls
        graph = profile.compiled.graph
        self._consumers = graph.consumers()
        self._reports = dict(zip(graph.loops, profile.compiled.loops, strict=True))
        self._outer = {loop.outer for loop in graph.loops}
        self._awaits = graph.all(df.Await)
        self._known: dict[tuple[df.Channel, bool], Cause] = {}
        self.by_cause = Counter[Cause]()
        self.by_loop: dict[df.Loop, Counter[Cause]] = defaultdict(Counter)
        self._busy = Counter[df.Loop]()
        for channel, cycles in profile.stalls.items():
            # A token outside all loops is only waiting for them to end.
            if cycles and (loop := channel.producer.loop):
                cause = _on_its_line(self._trace(channel))
                if cause.loop and (cause.loop is loop or not cause.loop.is_within(loop)):
                    continue  # The loop has yet to begin, or is done.
                if isinstance(channel.producer, df.Head) and cause.kind in (
                    _BUFFER,
                    Wait.EMPTY_CHANNEL,
                ):
                    continue  # The machine is in a state that does not read this stream.
                self._busy[loop] = max(self._busy[loop], profile.transfers[channel] + cycles)
                self.by_loop[loop][cause] = max(self.by_loop[loop][cause], cycles)
                # A loop takes its time for causes within it, which are counted already.
                if cause.kind != "inner loop":
                    self.by_cause[cause] = max(self.by_cause[cause], cycles)
        for head in graph.all(df.Head):
            self._count_starving(head)

    def _count_starving(self, head: df.Head) -> None:
        """A state machine with no item makes no token, so no channel stalls to show its wait."""
        profile, loop = self._profile, head.loop
        if not (loop and (rate := profile.rate(loop))):
            return
        # Only an endless loop, or one that is alone, is known to be there for the whole call.
        if rate.is_bound and not profile.compiled.graph.is_free_running:
            return
        empty = profile.cycles - profile.transfers[head.output] - self._stalls[head.output]
        waits = self.by_loop[loop]
        blocked = max((n for x, n in waits.items() if x.kind == Wait.FULL_CHANNEL), default=0)
        idle = profile.cycles - rate.iterations * self._reports[loop].ii - blocked
        if (cycles := min(empty, idle)) > profile.filling:
            cause = _on_its_line(_item(head))
            waits[cause] = max(waits[cause], cycles)
            self.by_cause[cause] = max(self.by_cause[cause], cycles)
            self._busy[loop] = profile.cycles

    def rate(self, loop: df.Loop) -> Rate | None:
        """As `Profile.rate`, without the time that the loop waits for others beside it."""
        rate = self._profile.rate(loop)
        if rate and rate.is_bound:
            return rate._replace(cycles=max(self._busy[loop], rate.iterations))
        return rate

    def _trace(self, channel: df.Channel) -> Cause:
        trail: dict[tuple[df.Channel, bool], None] = {}
        step: Cause | tuple[df.Channel, bool] = channel, True
        while not isinstance(step, Cause):
            if step in self._known:
                step = self._known[step]
            elif step in trail:
                circle = [x.producer for x, _ in list(trail)[list(trail).index(step) :]]
                loads = (_latency(x, x.loads_from) for x in circle if x.loads_from)
                step = self._predicted(circle[0]) or next(loads, _recurrence(circle[0]))
            else:
                trail[step] = None
                channel, is_stalled = step
                step = self._why_stalled(channel) if is_stalled else self._why_late(channel)
        self._known.update(dict.fromkeys(trail, step))
        return step

    def _why_stalled(self, channel: df.Channel) -> Cause | tuple[df.Channel, bool]:
        element, stalls = self._consumers[channel], self._stalls
        if channel is element.entry or isinstance(element, df.StaticRegion):
            return _loop(element.home)
        worst = max(element.outputs, key=lambda output: stalls[output], default=None)
        if worst is not None and 2 * stalls[worst] >= stalls[channel]:
            return worst, True
        if element.obstacle and element.obstacle.kind is Wait.INTERLEAVING:
            return self._refusal(element)
        if others := [x for x in _awaited(element) if x is not channel]:
            return self._latest(others), False
        # With nothing else to stop it, an element is full only of what its consumers leave.
        if worst is not None and stalls[worst] and not self._has_rivals(element):
            if element.ready_follows_outputs or 10 * stalls[worst] >= stalls[channel]:
                return worst, True
        return self._refusal(element)

    def _predicted(self, element: df.Element) -> Cause | None:
        """What the compiler found to limit the element's loop, if it runs at that pace."""
        if element.loop and (rate := self._profile.rate(element.loop)):
            report = self._reports[element.loop]
            # What an outer loop takes beyond its prediction is its inner loops' time, unless
            # this element is slow enough to account for it.
            own = self._profile.firings(element) * element.latency
            is_nested = element.loop in self._outer and 2 * own < rate.cycles
            if report.ii > 1 and (is_nested or rate.keeps_up_with(report.ii)):
                return Cause(report.limit, report.reason, report.culprit or report.location)
        return None

    def _has_rivals(self, element: df.Element) -> bool:
        access, profile = element.access, self._profile
        return access is not None and profile.cycles_at_port(element) > profile.firings(element)

    def _is_saturated(self, element: df.Element) -> bool:
        access, profile = element.access, self._profile
        rate = element.loop and profile.rate(element.loop)
        if not (access and rate):
            return False
        return profile.cycles_at_port(element) >= _SATURATED * rate.cycles

    def _is_contended(self, element: df.Element) -> bool:
        report = element.loop and self._reports[element.loop]
        return bool(report and report.limit is Limit.PORT and self._has_rivals(element))

    def _latest(self, channels: list[df.Channel]) -> df.Channel:
        """Of inputs that are taken together, the one that waits least came last."""
        used = [x for x in channels if self._profile.transfers[x]]
        return min(used or channels, key=lambda channel: self._stalls[channel])

    def _why_late(self, channel: df.Channel) -> Cause | tuple[df.Channel, bool]:
        element = channel.producer
        if element.leaves:
            return _loop(element.leaves)
        if isinstance(element, df.Head):
            return _item(element)
        if isinstance(element, df.Await) and self._stalls[element.input] > self._stalls[channel]:
            return self._refusal(element)
        # An element that only keeps tokens in order is late because of the tokens before.
        if element.obstacle and element.obstacle.kind not in (Wait.MEMORY_ORDER, Wait.INTERLEAVING):
            return self._refusal(element)
        if element.access:
            return self._why_access_is_late(channel, element.access[0])
        if element.latency > 1:
            return Cause("latency", f"logic that takes {element.latency} cycles", element.location)
        inputs = _awaited(element)
        return (self._latest(inputs), False) if inputs else _recurrence(element)

    def _why_access_is_late(
        self, channel: df.Channel, memory: Memory
    ) -> Cause | tuple[df.Channel, bool]:
        element, profile = channel.producer, self._profile
        in_flight = profile.firings(element) * max(element.latency, 1)
        is_held = element.awaits_stores or self._is_contended(element)
        if 2 * self._stalls[element.input] >= (profile.firings(element) if is_held else in_flight):
            return element.input, True
        if element.keeps_order(channel):
            what = f"this access to `{memory.name}`, which must come first"
            return Cause("memory order", what, element.location)
        # A load is given only the room that its loop's pace needs. If answers wait in that room,
        # the next is late because of them.
        if element.is_paced and 4 * self._stalls[channel] >= profile.transfers[channel]:
            return channel, True
        # In a loop that follows another, it is late mostly because it was asked late.
        for gate in self._awaits:
            if element.loop and gate.loop and element.loop.is_within(gate.loop):
                if self._stalls[gate.input] > in_flight:
                    return self._refusal(gate)
        return self._predicted(element) or _latency(element, memory)

    def _refusal(self, element: df.Element) -> Cause:
        """Why an element that has its inputs, and whose outputs are free, does not fire."""
        place = element.location
        obstacle = element.obstacle
        if obstacle and isinstance(element, df.Await):
            return Cause(FOLLOWING, obstacle.what, place)
        # A request for a decoupled load needs its memory's port as well as room.
        if obstacle and obstacle.kind is not Wait.FULL_CHANNEL:
            return Cause(obstacle.kind, obstacle.what, place, stream=obstacle.stream)
        if access := element.access:
            name = access[0].name
            is_saturated = self._is_saturated(element)
            if element.awaits_stores and not is_saturated:
                what = f"an earlier store to the same element of `{name}`"
                return Cause("memory order", what, place, memory=access[0])
            # Each cycle that it loses at the arbiter is one that another access wins.
            won = self._profile.cycles_at_port(element) - self._profile.firings(element)
            if won and (is_saturated or self._stalls[element.inputs[0]] <= won):
                what = f"the port of `{name}`, which other accesses use"
                return Cause("port", what, place, memory=access[0])
            if not obstacle:
                slow = Cause("latency", f"the memory of `{name}` to take a request", place)
                return self._predicted(element) or slow
        if obstacle:
            return Cause(obstacle.kind, obstacle.what, place, stream=obstacle.stream)
        return self._predicted(element) or Cause(_BUFFER, "room in a buffer", place)


def _awaited(element: df.Element) -> list[df.Channel]:
    """The inputs that it needs in every iteration."""
    return [channel for channel in element.inputs if channel is not element.entry]


def _on_its_line(cause: Cause) -> Cause:
    return cause._replace(location=cause.location and replace(cause.location, column=0))


def _item(head: df.Head) -> Cause:
    what = f"an item in `{head.stream.name}`"
    return Cause(Wait.EMPTY_CHANNEL, what, head.location, stream=head.stream)


def _loop(loop: df.Loop | None) -> Cause:
    return Cause("inner loop", "this loop to end", loop.location if loop else None, loop)


def _latency(load: df.Element, memory: Memory) -> Cause:
    what = f"the answer to a load from `{memory.name}`"
    return Cause("latency", what, load.location, memory=memory)


def _recurrence(element: df.Element) -> Cause:
    place = element.loop.location if element.loop else element.location
    return Cause("recurrence", "the iteration before", place)
