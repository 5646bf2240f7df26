"""A progress counter, by which one loop follows another, and the elements that use it."""

from dataclasses import dataclass

from amaranth.hdl import Module

from hlsgen.dataflow.accesses import Sharing
from hlsgen.dataflow.delays import Delays
from hlsgen.dataflow.element import Ahead, Area, Channel, Element, Ports
from hlsgen.dataflow.roles import Family, Obstacle, Wait
from hlsgen.dataflow.wiring import Wiring
from hlsgen.target.options import Options
from hlsgen_rtl.handshake import data_register


@dataclass(eq=False, kw_only=True)
class Following(Sharing):
    """Sends its operand to its counter."""

    progress: int

    family = Family.MEMORY

    def build(self, w: Wiring) -> None:
        w.send(self._gate(w, w.packed(self.input, self.operands)).o, self.sends[0])


@dataclass(eq=False, kw_only=True)
class Advance(Following):
    pass


@dataclass(eq=False, kw_only=True)
class Await(Following):
    def logic_ahead(self, channel: Channel, delays: Delays) -> Ahead:
        return Ahead(delays.issue(self) + delays.options.delay((("add", self.operands[0].width),)))

    def ready_settles(self, channel: Channel, delays: Delays) -> float:
        arrival = max([delays.valid[channel], *delays.data[channel].values()])
        return arrival + self.logic_ahead(channel, delays).every_wire

    @property
    def obstacle(self) -> Obstacle:
        return Obstacle(Wait.MEMORY_ORDER, "the loop that this one follows")


@dataclass(eq=False, kw_only=True)
class Progress(Element):
    """Keeps the last value from its first links. The others are ready once it has reached theirs.

    State edges let only one advance it at a time.
    """

    advances: int = 0

    ports = Ports()
    family = Family.MEMORY

    def build(self, w: Wiring) -> None:
        m, width = w.add(Module()), self.receives[0].width
        reached = data_register(width, "reached")
        for number, link in enumerate(self.receives):
            (valid, ready), value = w.handshakes[link], w.packed(link, link.wires)
            if number < self.advances:
                m.d.comb += ready.eq(1)
                with m.If(valid):
                    m.d.sync += reached.eq(value)
            else:
                m.d.comb += ready.eq(~(reached - value)[width - 1])

    def area(self, options: Options) -> Area:
        width = self.receives[0].width
        return Area(width * (len(self.receives) - 1), width)
