"""What has been decided of a kernel's hardware, before it is lowered."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from hlsgen.errors import Location
from hlsgen.ir.graph import Compute, Node, Region, Value
from hlsgen.ir.structure import Loop
from hlsgen.scheduling.modulo import Schedule
from hlsgen.scheduling.nests import Nest


@dataclass(eq=False)
class Unit:
    """One operation's hardware, for several sites."""

    logic: list[Compute]
    """From the operands to the result, which is the last one's."""
    operands: list[Value]
    latency: int
    interval: int | None = None
    """If it iterates."""
    cycles: dict[Value, list[int]] = field(default_factory=dict)
    lead: float = 0
    """The nanoseconds from a site's operands to a register."""
    settles: float = 0


class Binding(NamedTuple):
    unit: Unit
    rank: int
    """The lowest wins the unit."""
    lost: int
    """The cycles that it may lose to others."""
    flips: int
    """The bits of its operands that the unit must get inverted."""


@dataclass(frozen=True)
class Scheduled:
    nest: Nest
    schedule: Schedule
    follows: tuple[Nest, ...] = ()
    """The regions before it in its home that have a port or a unit that it needs."""


class Refusal(NamedTuple):
    """Why an innermost loop whose every part takes a known time is in no static region."""

    location: Location | None
    reason: str


@dataclass(frozen=True)
class Plan:
    iterating: frozenset[Compute] = frozenset()
    """These get a small unit that takes one operation at a time."""
    regions: tuple[Scheduled, ...] = ()
    """In program order."""
    shared: Mapping[Compute, Binding] = field(default_factory=dict)
    left_dynamic: tuple[Refusal, ...] = ()


class Pace(NamedTuple):
    """A loop's interval, if each conditional takes its quicker arm, and if its slower."""

    best: int
    worst: int


Paces = Mapping[Loop, Pace]
Strikes = Mapping[Loop | None, int]
"""How many plans have slowed each loop, or else the whole call."""


def assumed_trips(trips: int | None, is_outermost: bool) -> int:
    """Few for an inner loop, so that what it costs to begin one counts for much."""
    return trips or (256 if is_outermost else 4)


class Static(Node):
    """A static region: it waits for all its inputs, and then gives all its outputs at once."""

    has_effect = True

    def __init__(self, scheduled: Scheduled, outputs: list[Value], tokens: list[Value]) -> None:
        inputs = [*scheduled.schedule.flat.parameters, *tokens]
        super().__init__(inputs, [*outputs, Value(0)], scheduled.nest.loops[0].location)
        self.scheduled = scheduled

    @property
    def done(self) -> Value:
        return self.outputs[-1]


@contextmanager
def regions_in_place(plan: Plan) -> Iterator[None]:
    """Meanwhile, a `Static` node stands in the function for each of the plan's nests."""
    homes = {x.nest.home: (x.nest.home.nodes, x.nest.home.results) for x in plan.regions}
    statics: dict[Node, Static] = {}
    for region in plan.regions:
        nest = region.nest
        outputs = [Value(x.width, x.name) for x in nest.results] if nest.is_kernel else nest.results
        tokens = [statics[earlier.root].done for earlier in region.follows]
        statics[nest.root] = static = Static(region, outputs, tokens)
        if nest.is_kernel:
            nest.home.nodes, nest.home.results = [nest.root], static.outputs
    for home in homes:
        home.nodes = [statics.get(node, node) for node in home.nodes]
    try:
        yield
    finally:
        for home, (nodes, results) in homes.items():
            _restore(home, nodes, results)


def _restore(home: Region, nodes: list[Node], results: list[Value]) -> None:
    home.nodes, home.results = nodes, results
    for node in nodes:
        for output in node.outputs:
            output.node = node
