"""Elements that begin a loop's iterations, and the one that ends an interleaved loop."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from hlsgen.dataflow.delays import ALWAYS, LUT_RAM, STEERING, Delays
from hlsgen.dataflow.element import Area, Carried, Channel, Ports, Settling, names_of, width_of
from hlsgen.dataflow.roles import Obstacle, Wait
from hlsgen.dataflow.steering import Merging, steered_ready
from hlsgen.dataflow.wiring import Wiring
from hlsgen.ir.graph import Value
from hlsgen.target.options import Options
from hlsgen_rtl import loops
from hlsgen_rtl.handshake import fires
from hlsgen_rtl.hierarchy import replica

_REORDER_LUTS_PER_SLOT = 9
"""Its flag, two decoders' outputs, and a share of the mux that reads the flags."""
_TURN = Obstacle(Wait.INTERLEAVING, "their turn among the loop's runs")


@dataclass(eq=False, kw_only=True)
class Header(Merging):
    ports = Ports(("entry", "back"), ("o",))
    handshake_gates = STEERING
    begins_iterations = True

    @property
    def entry(self) -> Channel:
        return self.inputs[0]

    @property
    def back(self) -> Channel:
        return self.inputs[1]

    @property
    def subject(self) -> str:
        return ", ".join(names_of(self.offered())[:3])

    def area(self, options: Options) -> Area:
        return Area(4 + self.output.width, 1)

    def ready_settles(self, channel: Channel, delays: Delays) -> float:
        return steered_ready(self, delays)


@dataclass(eq=False, kw_only=True)
class LoopMux(Header):
    """Passes a token from its entry, then those from its back edge while they say `repeat`."""

    repeat: Value

    def build(self, w: Wiring) -> None:
        mux = w.add(replica(loops.LoopMux, self.output.width))
        w.take(self.entry, mux.i, self.side(0))
        w.take(self.back, mux.back, self.side(1))
        w.m.d.comb += mux.repeat.eq(w.bits(self.back, self.repeat))
        w.give(mux.o, self.output, self.offered())

    def reads(self) -> Iterable[Carried]:
        return [Carried(self.back, self.repeat)]

    def wires_settle(self, output: Channel, delays: Delays) -> Mapping[Value, float]:
        return delays.chosen(self, output, delays.steering(self))


@dataclass(eq=False, kw_only=True)
class LoopConstant(Header):
    """Offers the token from its entry again for each iteration."""

    repeat: Value

    capacity = 1

    def build(self, w: Wiring) -> None:
        constant = w.add(replica(loops.LoopConstant, self.output.width))
        w.take(self.entry, constant.i, self.side(0))
        w.take(self.back, constant.repeat, [self.repeat])
        w.give(constant.o, self.output, self.offered())

    def area(self, options: Options) -> Area:
        return Area(3, self.output.width + 1)

    def reads(self) -> Iterable[Carried]:
        return [Carried(self.back, self.repeat)]

    def sources(self, wire: Value) -> Iterable[Carried]:
        return [Carried(self.entry, self.choices[wire][0])]

    def head_start(self, channel: Channel) -> int:
        return int(channel is self.entry)

    def passes_ready(self, channel: Channel) -> bool:
        return channel is self.back


@dataclass(eq=False, kw_only=True)
class Tagger(Header):
    """The header of an interleaved loop. It receives a token as each invocation retires."""

    tag: Value

    obstacle = _TURN

    def build(self, w: Wiring) -> None:
        tagger = w.add(replica(loops.Tagger, width_of(self.offered()), 1 << self.tag.width))
        w.take(self.entry, tagger.i, self.side(0))
        w.take(self.back, tagger.back, [*self.side(1), self.tag])
        w.give(tagger.o, self.output, [*self.offered(), self.tag])
        retires, _ = w.handshakes[self.receives[0]]
        w.m.d.comb += tagger.retired.eq(retires)

    def reads(self) -> Iterable[Carried]:
        return [Carried(self.back, self.tag)]

    def avoidable(self, arrival: Callable[[Channel], int]) -> Channel:
        """With enough invocations in flight, a new one fills each gap."""
        return self.back

    def wires_settle(self, output: Channel, delays: Delays) -> Mapping[Value, float]:
        return delays.chosen(self, output, delays.valid[output])


@dataclass(eq=False, kw_only=True)
class Reorder(Merging):
    """Hands on the results of an interleaved loop's invocations in the order that they began."""

    tag: Value

    ports = Ports(("i",), ("o",))
    latency = 1
    obstacle = _TURN

    def build(self, w: Wiring) -> None:
        reorder = w.add(replica(loops.Reorder, self.output.width, self.capacity))
        w.take(self.input, reorder.i, [*self.side(0), self.tag])
        w.give(reorder.o, self.output, self.offered())
        retires, _ = w.handshakes[self.sends[0]]
        w.m.d.comb += retires.eq(fires(reorder.o))

    def area(self, options: Options) -> Area:
        return Area(_REORDER_LUTS_PER_SLOT * self.capacity, self.capacity + self.output.width)

    @property
    def capacity(self) -> int:
        return 1 << self.tag.width

    def reads(self) -> Iterable[Carried]:
        return [Carried(self.input, self.tag)]

    def passes_ready(self, channel: Channel) -> bool:
        return False

    def storage_settles(self, output: Channel, delays: Delays) -> Settling:
        read = (1 + LUT_RAM) * delays.gate
        return Settling(read, read)

    def ready_settles(self, channel: Channel, delays: Delays) -> float:
        return ALWAYS
