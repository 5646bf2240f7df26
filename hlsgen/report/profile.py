"""What a simulation's counters say about loops and memories."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from hlsgen.elaborate.compiled import Compiled
from hlsgen.ir.graph import Value
from hlsgen.ir.storage import Memory
from hlsgen.lowering import elements as el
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


def access_of(element: el.Element) -> tuple[Memory, bool] | None:
    """The memory that each of the element's tokens accesses, and whether it is written."""
    match element:
        case el.LoadSite() | el.StoreSite():
            return element.memory, isinstance(element, el.StoreSite)
        case el.Send(memory=Memory() as memory):
            return memory, False
        case el.Queued(role="load_address" | "store_data"):
            return element.memory, element.role == "store_data"
    return None


class Profile:
    """The counters of one or more calls, added up."""

    def __init__(self, compiled: Compiled, outcomes: Sequence[Outcome]) -> None:
        self.compiled = compiled
        self.calls = len(outcomes)
        self.cycles = sum(outcome.cycles for outcome in outcomes)
        self.transfers, self.stalls = Counter[Value](), Counter[Value]()
        for outcome in outcomes:
            for name, activity in outcome.activity.items():
                self.transfers[compiled.channels[name]] += activity.transfers
                self.stalls[compiled.channels[name]] += activity.stalls
        self.requests = {
            memory: sum(outcome.requests[port.name] for outcome in outcomes)
            for memory, port in compiled.interface.memories.items()
        }
        self.accesses = Counter[tuple[Memory, bool]]()
        """By memory, and by whether they write."""
        self.iterations, self._busy = Counter[el.Ring | None](), Counter[el.Ring | None]()
        for element in compiled.dataflow.elements:
            if access := access_of(element):
                self.accesses[access] += self.firings(element)
            ring = element.ring
            # A loop's exit lies outside it, yet sends every iteration but the last to a sink.
            is_exit = isinstance(element, el.Branch) and element.leaves is not None
            for channel in element.outputs[is_exit:]:
                transfers = self.transfers[channel]
                self.iterations[ring] = max(self.iterations[ring], transfers)
                self._busy[ring] = max(self._busy[ring], transfers + self.stalls[channel])
        self._siblings = Counter(x.outer for x in compiled.dataflow.rings if self.iterations[x])

    def firings(self, element: el.Element) -> int:
        return max(self.transfers[channel] for channel in (*element.inputs, *element.outputs))

    def rate(self, ring: el.Ring) -> Rate | None:
        """None if the loop never ran."""
        if not self.iterations[ring]:
            return None
        alone = self._is_alone(ring)
        return Rate(self.iterations[ring], self.cycles if alone else self._busy[ring], not alone)

    def _is_alone(self, ring: el.Ring | None) -> bool:
        return ring is None or (self._siblings[ring.outer] == 1 and self._is_alone(ring.outer))

    def port_cycles(self, memory: Memory, writes: bool) -> int:
        """The cycles that accesses took of the port that a read, or a write, would use."""
        if self.compiled.options.is_ram(memory):
            return self.accesses[memory, writes]
        return self.requests[memory]
