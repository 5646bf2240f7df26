"""Where a static region reaches what it shares with the rest of the circuit.

A tap is only wiring. It passes on the region's request, which always wins its arbiter, and passes
back the answer. Its output tells a simulation of each request, and goes to a sink.
"""

from dataclasses import dataclass

from amaranth.hdl import Cat, Const
from amaranth.hdl import Value as Bits

from hlsgen.dataflow.element import Area, Channel, Element, Ports
from hlsgen.dataflow.roles import GOES_ON, Attachment, Family, Service
from hlsgen.dataflow.sharing import Site
from hlsgen.dataflow.wiring import Wiring
from hlsgen.ir.storage import Memory, Port
from hlsgen.target.options import Options


@dataclass(eq=False, kw_only=True)
class Tap(Element):
    """Its first links are those with its region."""

    ports = Ports((), ("fired",))
    has_effect = True

    def build(self, w: Wiring) -> None:
        order, *responses = self.receives
        valid, _ = w.handshakes[order]
        w.m.d.comb += w.handshakes[self.output][0].eq(valid)
        if self.sends:
            request = self.sends[-1]
            w.m.d.comb += w.handshakes[request][0].eq(valid)
            w.drive(request, request.wires, self._payload([w.bits(order, x) for x in order.wires]))
        for response in responses:
            w.drive(self.sends[0], self.sends[0].wires, w.packed(response, response.wires))

    def _payload(self, operands: list[Bits]) -> Bits:
        return Cat(operands)

    def area(self, options: Options) -> Area:
        return Area(0, 0)


@dataclass(eq=False, kw_only=True)
class Tick(Tap):
    """Marks the iterations of one loop of a region."""

    label = ""
    begins_iterations = True


@dataclass(eq=False, kw_only=True)
class Refutation(Tap):
    """Marks an iteration that its region wrongly guessed was not the last."""

    label = ""

    @property
    def guess(self) -> tuple[str, Channel]:
        return GOES_ON, self.output


@dataclass(eq=False, kw_only=True)
class ScheduledAccess(Tap):
    memory: Memory
    writes: bool = False
    copy: int = 0
    """Which read port it uses."""

    family = Family.MEMORY

    def _payload(self, operands: list[Bits]) -> Bits:
        """A whole word is written with every lane."""
        is_whole = self.writes and len(operands[-1]) == 1
        return Cat(*operands[:2], Const(-1, self.memory.word_size)) if is_whole else Cat(operands)

    @property
    def subject(self) -> str:
        return self.memory.name

    @property
    def label(self) -> str:
        return f"{'store' if self.writes else 'load'} {self.subject}"

    @property
    def access(self) -> tuple[Memory, bool]:
        return self.memory, self.writes

    @property
    def port(self) -> Port:
        return self.memory.port_for(self.writes, self.copy)

    @property
    def attachment(self) -> Attachment:
        if not self.writes:
            return Attachment(self.memory, Service.READ)
        return Attachment(self.memory, Service.WRITE, self.receives[0].wires[-1].width > 1)


@dataclass(eq=False, kw_only=True)
class ScheduledUse(Site, Tap):
    def _payload(self, operands: list[Bits]) -> Bits:
        return self.for_unit(operands)
