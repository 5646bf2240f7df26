"""Elements that stand where a state machine takes and puts, and where a program polls."""

from collections.abc import Mapping
from dataclasses import dataclass

from amaranth.hdl import Cat

from hlsgen.dataflow.accesses import Put, Sharing
from hlsgen.dataflow.buffers import queue_area
from hlsgen.dataflow.delays import Delays
from hlsgen.dataflow.element import (
    Ahead,
    Area,
    Channel,
    Element,
    Passage,
    Ports,
    Settling,
    Stay,
)
from hlsgen.dataflow.roles import Attachment, Family, Service
from hlsgen.dataflow.wiring import Wiring
from hlsgen.ir.graph import Value
from hlsgen.ir.storage import Stream
from hlsgen.target.options import Options
from hlsgen_rtl.handshake import fires, link
from hlsgen_rtl.hierarchy import replica
from hlsgen_rtl.serialiser import Serialiser

_SERIALISER_LATENCY = 2


@dataclass(eq=False, kw_only=True)
class Head(Element):
    """Offers a stream's items to the datapath of a state machine, which takes them as it needs."""

    stream: Stream
    result: Value
    may_prefetch: bool = False
    """Nothing could tell if it took an item early."""

    ports = Ports((), ("item",))
    family = Family.CHANNEL

    def build(self, w: Wiring) -> None:
        w.join(item := self.receives[0], self.output)
        w.drive(self.output, [self.result], w.packed(item, item.wires))

    def area(self, options: Options) -> Area:
        return Area(0, 0)

    @property
    def subject(self) -> str:
        return self.stream.name

    @property
    def label(self) -> str:
        return f"get {self.stream.name}"

    @property
    def is_rigid(self) -> bool:
        return not self.may_prefetch

    def storage_settles(self, output: Channel, delays: Delays) -> Settling:
        depth = self.stream.depth
        return Settling(delays.queue_output(output, depth), delays.gate * (depth > 2))

    def wires_settle(self, output: Channel, delays: Delays) -> Mapping[Value, float]:
        return {}

    def make_room(self, output: Channel, stay: Stay) -> bool:
        return True

    def waits_for(self) -> Passage:
        return Passage(self.stream, 0)

    @property
    def attachment(self) -> Attachment:
        return Attachment(self.stream, Service.GET)


@dataclass(eq=False, kw_only=True)
class Emit(Put):
    """Its operands are pairs: whether to put an item, and the item."""

    @property
    def slots(self) -> int:
        return len(self.operands) // 2

    def build(self, w: Wiring) -> None:
        gate, (items,) = self._gate(w, w.packed(self.input, self.operands)), self.sends
        if self.slots > 1:
            serialiser = w.add(replica(Serialiser, self.stream.width, self.slots))
            link(w.m, gate.o, serialiser.i)
            w.send(serialiser.o, items)
            return
        (valid, ready), puts = w.handshakes[items], gate.o.payload[0]
        w.drive(items, items.wires, gate.o.payload[1:])
        w.m.d.comb += [valid.eq(gate.o.valid & puts), gate.o.ready.eq(ready | ~puts)]

    def area(self, options: Options) -> Area:
        if self.slots == 1:
            return super().area(options)
        queue = queue_area(self.stream.width + self.slots, self.slots + 2, options)
        bits = self.stream.width * (self.slots + 1)
        return Area(queue.luts + bits / 2, queue.ffs + bits)

    def ready_settles(self, channel: Channel, delays: Delays) -> float:
        decides = (delays.data[channel].get(wire, 0) for wire in self.operands[::2])
        return max(decides) + delays.gate * (1 if self.slots == 1 else 2)

    def logic_ahead(self, channel: Channel, delays: Delays) -> Ahead:
        return Ahead(delays.gate, dict.fromkeys(self.operands[::2], 3 * delays.gate))

    def fills(self) -> Passage:
        return Passage(self.stream, 1 + _SERIALISER_LATENCY * (self.slots > 1))


@dataclass(eq=False, kw_only=True)
class Poll(Sharing):
    """Looks at its stream's valid, or with `full` at its ready, and offers the opposite.

    With an `item`, it also takes the one that it finds. With an operand, it puts that if it can.
    """

    stream: Stream
    full: bool = False
    result: Value
    item: Value | None = None

    ports = Ports(("i",), ("answer", "done"))
    family = Family.CHANNEL

    def build(self, w: Wiring) -> None:
        (end,) = self.sends if self.full else self.receives
        valid, ready = w.handshakes[end]
        answer = ~(ready if self.full else valid)
        items = [self.item] if self.item else []
        gate = self._gate(w, Cat(answer, w.packed(end, end.wires if items else [])))
        w.give(gate.o, self.output, [self.result, *items])
        if items:
            w.m.d.comb += ready.eq(fires(gate.o))
        if self.operands:
            w.drive(end, end.wires, w.packed(self.input, self.operands))
            w.m.d.comb += valid.eq(fires(gate.o))
        if log := w.outside.answers.get((self.stream, self.full)):
            w.m.d.comb += gate.blocked.eq(~log.ready)
            w.asked[self.stream, self.full].append((fires(gate.o), answer))

    @property
    def subject(self) -> str:
        return self.stream.name

    @property
    def label(self) -> str:
        return f"{'full' if self.full else 'empty'} {self.stream.name}"

    def passes_ready(self, channel: Channel) -> bool:
        return True

    def storage_settles(self, output: Channel, delays: Delays) -> Settling:
        data = delays.queue_output(output, self.stream.depth) if self.item else 0
        answer = delays.valid[self.input] + 3 * delays.gate if self.operands else 2 * delays.gate
        return Settling(max(data, answer), delays.gate)

    def fills(self) -> Passage | None:
        return Passage(self.stream, 1) if self.operands else None

    @property
    def attachment(self) -> Attachment:
        if not self.full:
            return Attachment(self.stream, Service.GET)
        return Attachment(self.stream, Service.PUT if self.operands else Service.ASK_FULL)
