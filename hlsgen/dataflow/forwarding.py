"""The two ends of an address queue that forwards: one before its load, and one after."""

from collections.abc import Iterable
from dataclasses import dataclass

from hlsgen.dataflow.accesses import LONGEST_ADDRESS_QUEUE
from hlsgen.dataflow.delays import Delays
from hlsgen.dataflow.element import (
    Ahead,
    Area,
    Carried,
    Channel,
    Consumer,
    Element,
    Ports,
    Settling,
    SteadyState,
)
from hlsgen.dataflow.roles import Family, Obstacle, Wait
from hlsgen.dataflow.wiring import Wiring
from hlsgen.ir.graph import Value
from hlsgen.ir.storage import Memory
from hlsgen.target.options import Options
from hlsgen_rtl import forwarding
from hlsgen_rtl.handshake import fires
from hlsgen_rtl.hierarchy import replica


@dataclass(eq=False, kw_only=True)
class Match(Consumer):
    """Its operands are the load's address and the store's. It hears as each store is issued."""

    memory: Memory
    address: Value
    distance: Value
    depth: int = 2

    ports = Ports(("i",), ("address", "distance"))
    family = Family.MEMORY
    has_effect = is_buffer = True
    latency = capacity = 1

    def build(self, w: Wiring) -> None:
        matcher = w.add(replica(forwarding.StoreMatcher, self.address.width, self.depth))
        w.take(self.input, matcher.i, self.operands)
        w.give(matcher.address, self.outputs[0], [self.address])
        w.give(matcher.distance, self.outputs[1], [self.distance])
        w.m.d.comb += matcher.leaves.eq(w.handshakes[self.receives[0]][0])

    def area(self, options: Options) -> Area:
        bits = self.depth * self.address.width
        return Area(bits / 2 + 3 * self.depth, bits + 2 * self.depth + self.address.width)

    @property
    def subject(self) -> str:
        return self.memory.name

    def logic_ahead(self, channel: Channel, delays: Delays) -> Ahead:
        return Ahead(delays.options.delay((("equal", self.address.width),)) + delays.gate)

    def storage_settles(self, output: Channel, delays: Delays) -> Settling:
        encoder = delays.options.delay((("logic", 2 * self.depth),))
        return Settling(encoder * (output is self.outputs[1]), delays.handshake(self))

    def size(self, steady: SteadyState, options: Options) -> None:
        forward = self.receives[0].producer
        store = forward.receives[0].producer
        stay = steady.time[store] - steady.time[self] + steady.lost[store]
        self.depth = min(steady.slots(self.loop, stay + 1) + 1, LONGEST_ADDRESS_QUEUE)
        self.distance.width = forwarding.distance_width(self.depth)

    @property
    def obstacle(self) -> Obstacle:
        queue = f"the address queue of `{self.memory.name}`"
        return Obstacle(Wait.MEMORY_ORDER, f"room in {queue}", queue=queue)


@dataclass(eq=False, kw_only=True)
class Forward(Element):
    """Receives the store's data, and tells its `Match` of each."""

    memory: Memory
    word: Value
    distance: Value
    result: Value
    depth: int = 2

    ports = Ports(("word", "distance"), ("o",))
    family = Family.MEMORY
    has_effect = is_buffer = True
    latency = capacity = 1

    def build(self, w: Wiring) -> None:
        part = w.add(replica(forwarding.Forwarder, self.result.width, self.depth))
        w.take(self.inputs[0], part.word, [self.word])
        w.take(self.inputs[1], part.distance, [self.distance])
        w.receive(self.receives[0], part.stored)
        w.give(part.o, self.output, [self.result])
        w.m.d.comb += w.handshakes[self.sends[0]][0].eq(fires(part.stored))

    def area(self, options: Options) -> Area:
        counters = 4 * self.depth.bit_length()
        return Area(
            self.result.width * (1 + self.depth // 32) + 2 * counters, counters + self.result.width
        )

    @property
    def subject(self) -> str:
        return self.memory.name

    def reads(self) -> Iterable[Carried]:
        return map(Carried, self.inputs, (self.word, self.distance))

    def head_start(self, channel: Channel) -> int:
        return int(channel is self.inputs[1])

    def logic_ahead(self, channel: Channel, delays: Delays) -> Ahead:
        is_word = channel is self.inputs[0]
        return Ahead(delays.select(self.output) if is_word else 2 * delays.gate)

    def ready_settles(self, channel: Channel, delays: Delays) -> float:
        """It compares the distance with the stores that are owed."""
        return max(delays.valid[self.input], 2 * delays.gate) + delays.gate

    def size(self, steady: SteadyState, options: Options) -> None:
        (match,) = (x for x in steady.graph.all(Match) if self.sends[0] in x.receives)
        self.depth = match.depth

    @property
    def obstacle(self) -> Obstacle:
        queue = f"the address queue of `{self.memory.name}`"
        return Obstacle(Wait.MEMORY_ORDER, f"an earlier store to `{self.memory.name}`", queue=queue)
