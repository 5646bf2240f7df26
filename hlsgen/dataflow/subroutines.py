"""The ends of a subroutine, and its calls.

Each `Call` is linked to the one `Entry` and the one `Exit`. State edges let only one call be under
way, so the entry never has to choose between two, and the exit need not know which one it answers.
"""

from dataclasses import dataclass, field

from hlsgen.dataflow.delays import ALWAYS, FANOUT, Delays
from hlsgen.dataflow.element import Ahead, Area, Channel, Consumer, Element, Ports, width_of
from hlsgen.dataflow.roles import Obstacle, Wait
from hlsgen.dataflow.wiring import Wiring
from hlsgen.ir.graph import Value
from hlsgen.target.options import Options
from hlsgen_rtl import buffers, steering
from hlsgen_rtl.handshake import link
from hlsgen_rtl.hierarchy import replica
from hlsgen_rtl.subroutines import CallSite


@dataclass(eq=False, kw_only=True)
class Call(Consumer):
    """Sends its operands to a subroutine's entry, and receives its results from the exit."""

    subroutine: str
    results: list[Value] = field(default_factory=list)
    sites: int = 1
    """How many calls the subroutine has."""

    ports = Ports(("i",), ("o",))
    has_effect = is_buffer = True
    capacity = 1
    # The least that a call takes: a cycle to enter, one to return, and one to hand on its results.
    latency, interval = 2, 3

    def build(self, w: Wiring) -> None:
        site = w.add(replica(CallSite, width_of(self.operands), width_of(self.results)))
        w.take(self.input, site.i, self.operands)
        w.send(site.request, self.sends[0])
        w.receive(self.receives[0], site.response)
        w.give(site.o, self.output, self.results)

    def area(self, options: Options) -> Area:
        return Area(4 + width_of(self.operands) / 2, 2 + width_of(self.results))

    @property
    def subject(self) -> str:
        return self.subroutine

    @property
    def pace(self) -> str:
        return f"a call of the subroutine `{self.subroutine}` (counted as {self.interval} cycles)"

    @property
    def obstacle(self) -> Obstacle:
        return Obstacle(Wait.UNIT, f"the subroutine `{self.subroutine}`")

    def passes_ready(self, channel: Channel) -> bool:
        return False

    def logic_ahead(self, channel: Channel, delays: Delays) -> Ahead:
        """The entry's multiplexer: for each bit, it looks at a valid and a bit of each call."""
        return Ahead(delays.gate + delays.options.delay((("logic", 2 * self.sites),)))

    def ready_settles(self, channel: Channel, delays: Delays) -> float:
        return delays.valid[channel] + self.logic_ahead(channel, delays).every_wire


@dataclass(eq=False, kw_only=True)
class Entry(Element):
    """Receives the arguments of each call, and offers them from a register."""

    subroutine: str
    parameters: list[Value] = field(default_factory=list)

    ports = Ports((), ("o",))
    has_effect = True

    def build(self, w: Wiring) -> None:
        width = width_of(self.parameters)
        merge = w.add(steering.Arbiter(width, len(self.receives), may_stall=False), "_merge")
        register = w.add(replica(buffers.Fifo, width, 1))
        for call, way in zip(self.receives, merge.i, strict=True):
            w.receive(call, way)
        link(w.m, merge.o, register.i)
        w.give(register.o, self.output, self.parameters)

    def area(self, options: Options) -> Area:
        return Area(2, 1 + width_of(self.parameters))

    @property
    def subject(self) -> str:
        return self.subroutine


@dataclass(eq=False, kw_only=True)
class Exit(Consumer):
    """Sends its operands to every call. The one that is under way keeps them."""

    subroutine: str

    ports = Ports(("i",))
    has_effect = stalls_only_for_outputs = True

    def build(self, w: Wiring) -> None:
        valid, ready = w.handshakes[self.input]
        # The call that is under way has room for its results.
        w.m.d.comb += ready.eq(1)
        for call in self.sends:
            w.m.d.comb += w.handshakes[call][0].eq(valid)
            w.drive(call, call.wires, w.packed(self.input, self.operands))

    def area(self, options: Options) -> Area:
        return Area(0, 0)

    @property
    def subject(self) -> str:
        return self.subroutine

    def logic_ahead(self, channel: Channel, delays: Delays) -> Ahead:
        return Ahead(FANOUT * delays.gate)

    def ready_settles(self, channel: Channel, delays: Delays) -> float:
        return ALWAYS
