"""What a simulation's counters say about loops and memories."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from hlsgen import dataflow as df
from hlsgen.compiler import Compiled
from hlsgen.errors import Location
from hlsgen.ir.storage import Memory, Port
from hlsgen.report.counters import counters
from hlsgen_sim import Outcome

_TOLERANCE = 1.1
"""A loop that measures within this factor of its prediction needs no explaining."""


class Rate(NamedTuple):
    iterations: int
    cycles: int
    is_bound: bool
    """Other loops share the call, so `cycles` counts only those in which this one held a token."""

    @property
    def ii(self) -> float:
        return self.cycles / self.iterations

    def keeps_up_with(self, predicted_ii: int) -> bool:
        return self.ii <= _TOLERANCE * predicted_ii

    def beats(self, predicted_ii: int) -> bool:
        return not self.is_bound and self.ii * _TOLERANCE < predicted_ii

    def __str__(self) -> str:
        return "≥ " * self.is_bound + f"{self.ii:,.2f}"


class Guess(NamedTuple):
    location: Location | None
    what: str
    """Completes "guesses that"."""
    iterations: int
    failures: int


def guesses(compiled: Compiled, profile: "Profile | None") -> list[Guess]:
    """Without a profile, their counts are 0."""
    transfers = profile.transfers if profile else Counter[df.Channel]()
    iterations = profile.iterations if profile else Counter[df.Loop | None]()
    return [
        Guess(x.location, x.guess[0], iterations[x.loop], transfers[x.guess[1]])
        for x in compiled.graph.elements
        if x.guess
    ]


class Profile:
    """The counters of one or more calls, added up."""

    def __init__(self, compiled: Compiled, outcomes: Sequence[Outcome]) -> None:
        self.compiled = compiled
        self.calls = len(outcomes)
        self.call_cycles = sum(outcome.cycles for outcome in outcomes)
        """As the calls report them."""
        calls = counters(compiled, outcomes)
        self.cycles = sum(call.cycles for call in calls)
        """Those that the counters cover."""
        self.transfers, self.stalls = Counter[df.Channel](), Counter[df.Channel]()
        for call in calls:
            for channel, activity in call.activity.items():
                self.transfers[channel] += activity.transfers
                self.stalls[channel] += activity.stalls
        self.requests = {
            memory: sum(outcome.requests[port.name] for outcome in outcomes)
            for memory, port in compiled.interface.memories.items()
        }
        self.accesses = Counter[tuple[Memory, bool]]()
        """By memory, and by whether they write."""
        self._turns = Counter[Port]()
        self.iterations, self._busy = Counter[df.Loop | None](), Counter[df.Loop | None]()
        for element in compiled.graph.elements:
            if access := element.access:
                self.accesses[access] += self.firings(element)
                self._turns[port_of(element)] += self.firings(element)
            loop = element.loop
            if isinstance(element, df.Head):
                continue  # An item may be on offer long before its loop begins.
            # A loop's exit lies outside it, yet sends every iteration but the last to a sink.
            is_exit = element.leaves is not None
            for channel in element.outputs[is_exit:]:
                transfers = self.transfers[channel]
                self.iterations[loop] = max(self.iterations[loop], transfers)
                self._busy[loop] = max(self._busy[loop], transfers + self.stalls[channel])
        self._polling = {x.loop for x in compiled.graph.all(df.Poll)}
        for loop, report in zip(compiled.graph.loops, compiled.loops, strict=True):
            # It went on polling after the call's last cycle.
            if compiled.graph.is_free_running and self.polls_in(loop):
                self.iterations[loop] = min(self.iterations[loop], self.cycles // report.ii)
        self._siblings = Counter(x.outer for x in compiled.graph.loops if self.iterations[x])

    def firings(self, element: df.Element) -> int:
        return max((self.transfers[x] for x in element.inputs + element.outputs), default=0)

    @property
    def filling(self) -> int:
        """The most cycles that all the calls can have spent in filling and draining."""
        return self.calls * self.longest_path

    @cached_property
    def longest_path(self) -> int:
        """No path through the circuit is longer than all its elements in a row, a cycle apart."""
        return sum(x.latency + 1 for x in self.compiled.graph.elements)

    def polls_in(self, loop: df.Loop) -> bool:
        return loop in self._polling

    def occupied(self, loop: df.Loop) -> int:
        """The cycles in which it held a token, at least."""
        return self._busy[loop]

    def rate(self, loop: df.Loop) -> Rate | None:
        """None if the loop never ran."""
        if not self.iterations[loop]:
            return None
        alone = self._is_alone(loop)
        return Rate(self.iterations[loop], self.cycles if alone else self._busy[loop], not alone)

    def _is_alone(self, loop: df.Loop | None) -> bool:
        return loop is None or (self._siblings[loop.outer] == 1 and self._is_alone(loop.outer))

    def port_cycles(self, memory: Memory, writes: bool) -> int:
        """The cycles that accesses took of the port for writes, or of the busiest for reads."""
        if not memory.kind.is_ram:
            return self.requests[memory]
        if writes:
            return self.accesses[memory, True]
        ports = (x for x in self._turns if x.memory is memory and x != memory.port_for(writes=True))
        return max(map(self._turns.__getitem__, ports), default=0)

    def cycles_at_port(self, access: df.Element) -> int:
        """The cycles that all accesses took of the port that this one uses."""
        port = port_of(access)
        return self._turns[port] if port.memory.kind.is_ram else self.requests[port.memory]


def port_of(element: df.Element) -> Port:
    """Of an access. One that goes through a queue names no port of its own."""
    assert element.access
    return element.port or element.access[0].port_for(writes=element.access[1])
