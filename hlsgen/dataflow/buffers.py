"""Elements that hold tokens."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from hlsgen.dataflow.delays import Delays, in_block_ram
from hlsgen.dataflow.element import (
    Area,
    Channel,
    Consumer,
    Passing,
    Ports,
    Settling,
    Stay,
    width_of,
)
from hlsgen.dataflow.roles import Family
from hlsgen.dataflow.wiring import Wiring
from hlsgen.ir.graph import Value
from hlsgen.ir.storage import Memory
from hlsgen.target.options import Options
from hlsgen_rtl import buffers
from hlsgen_rtl.handshake import data_register
from hlsgen_rtl.hierarchy import replica

_LUT_RAM_WORDS = 16


def queue_area(width: int, capacity: int, options: Options) -> Area:
    pointers = 3 * capacity.bit_length()
    if capacity <= 2:
        return Area(3 + width * (capacity - 1), (width + 1) * capacity)
    if in_block_ram(width, capacity, options):
        return Area(2 * pointers, pointers + width)
    return Area(2 * pointers + width * (capacity // _LUT_RAM_WORDS) / 2, pointers)


@dataclass(eq=False, kw_only=True)
class Buffer(Passing):
    capacity: int = 1
    transparent: bool = False
    """A token that finds it empty passes in the same cycle."""
    back_edge: bool = False

    ports = Ports(("i",), ("o",))
    family = Family.BUFFER
    is_plumbing = True
    takes_late_inputs = is_buffer = True

    def build(self, w: Wiring) -> None:
        width, wires = self.output.width, self.output.wires
        block_ram = in_block_ram(width, self.capacity, w.options)
        part = replica(
            buffers.buffer, width, self.capacity, transparent=self.transparent, block_ram=block_ram
        )
        w.take(self.input, w.add(part).i, wires)
        w.give(part.o, self.output, wires)

    def area(self, options: Options) -> Area:
        area = queue_area(self.output.width, self.capacity, options)
        is_skid = self.transparent and self.capacity <= 2
        return area._replace(luts=3 + self.output.width) if is_skid else area

    @property
    def label(self) -> str:
        return f"{'queue' if self.transparent else 'register'} {self.capacity}"

    @property
    def latency(self) -> int:
        return int(not self.transparent)

    def passes_ready(self, channel: Channel) -> bool:
        return self.capacity == 1 and not self.transparent

    def storage_settles(self, output: Channel, delays: Delays) -> Settling:
        valid = delays.gate if self.capacity > 2 else 0
        return Settling(delays.queue_output(output, self.capacity), valid)

    def wires_settle(self, output: Channel, delays: Delays) -> Mapping[Value, float]:
        return delays.chosen(self, output, 0) if self.transparent else {}

    def cut_valid(self) -> bool:
        if not self.transparent:
            return False
        # It cut ready before, and a second slot keeps it so.
        self.transparent, self.capacity = False, max(self.capacity, 2)
        return True

    def cut_ready(self) -> bool:
        self.capacity = max(self.capacity, 2)
        return True

    def make_room(self, output: Channel, stay: Stay) -> bool:
        if not self.transparent and not stay.is_alone and stay.slots(stay.cycles) > 1:
            self.capacity = max(self.capacity, stay.slots(stay.cycles + 1))
        return not self.transparent

    def never_stalled(self) -> None:
        self.capacity = 1


@dataclass(eq=False, kw_only=True)
class OrderRegister(Buffer):
    """Carries a state token from one allocation in a load-store queue towards the next."""

    memory: Memory
    capacity: int = 2


@dataclass(eq=False, kw_only=True)
class Hold(Consumer):
    """Keeps its operands for the rest of the call, as invariants that a loop need not carry."""

    held: list[Value] = field(default_factory=list)

    ports = Ports(("i",), ("o",))
    latency = capacity = 1

    def build(self, w: Wiring) -> None:
        token = w.add(replica(buffers.Register, 0))
        w.take(self.input, token.i)
        w.give(token.o, self.output)
        for operand, invariant in zip(self.operands, self.held, strict=True):
            kept = data_register(operand.width, f"held_{operand.label}")
            with w.m.If(token.i.valid):
                w.m.d.sync += kept.eq(w.bits(self.input, operand))
            w.m.d.comb += w.bits(None, invariant).eq(kept)

    def area(self, options: Options) -> Area:
        return Area(2, width_of(self.held))
