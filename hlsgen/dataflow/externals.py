"""An external operator whose latency varies."""

from dataclasses import dataclass

from hlsgen.dataflow.buffers import queue_area
from hlsgen.dataflow.delays import Delays
from hlsgen.dataflow.element import Ahead, Area, Channel, Consumer, Ports, Settling, Stay
from hlsgen.dataflow.roles import Family, Obstacle, Wait
from hlsgen.dataflow.wiring import Wiring
from hlsgen.ir.externals import External
from hlsgen.ir.graph import Value
from hlsgen.target import externals
from hlsgen.target.options import Options
from hlsgen_rtl.access import DecoupledLoad
from hlsgen_rtl.handshake import link
from hlsgen_rtl.hierarchy import replica


@dataclass(eq=False, kw_only=True)
class Delegate(Consumer):
    """Gives it operands only with room for the result, which goes straight into a register.

    So no path runs through it, whatever its handshakes do within a cycle.
    """

    external: External
    result: Value
    capacity: int = 1

    ports = Ports(("i",), ("o",))
    family = Family.LOGIC
    is_buffer = True
    ignores_clock = True

    @property
    def latency(self) -> int:
        return self.external.least_round_trip

    def build(self, w: Wiring) -> None:
        sizes = sum(self.external.operand_widths), self.result.width, self.capacity
        site = w.add(replica(DecoupledLoad, *sizes, transparent=False))
        unit = w.add(self.external.build(), "_external", f"external {self.subject}")
        w.take(self.input, site.i, self.operands)
        link(w.m, site.request, unit.i)
        link(w.m, unit.o, site.response)
        w.give(site.o, self.output, [self.result])

    def area(self, options: Options) -> Area:
        luts, ffs = queue_area(self.result.width, self.capacity, options)
        return Area(luts + self.external.survey.luts, ffs + self.external.survey.ffs)

    @property
    def subject(self) -> str:
        return self.external.name

    @property
    def label(self) -> str:
        return self.subject

    def passes_ready(self, channel: Channel) -> bool:
        return False

    def logic_ahead(self, channel: Channel, delays: Delays) -> Ahead:
        return Ahead(externals.delay(self.external.survey.entry, delays.options))

    def storage_settles(self, output: Channel, delays: Delays) -> Settling:
        return Settling(delays.queue_output(output, self.capacity), delays.gate)

    def make_room(self, output: Channel, stay: Stay) -> bool:
        self.capacity = stay.room
        return True

    @property
    def obstacle(self) -> Obstacle:
        return Obstacle(Wait.UNIT, f"the external `{self.subject}`")
