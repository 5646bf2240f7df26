"""A kernel on classic Wishbone: its AXI buses, each behind a bridge."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2, exact_log2

from hlsgen_rtl.axi import AxiKernel
from hlsgen_rtl.axi.buses import (
    OKAY,
    SLVERR,
    Channel,
    add_fifo,
    axi4,
    axi4_lite,
    bus_size,
    moves,
)
from hlsgen_rtl.axi.kernel import pass_through
from hlsgen_rtl.axi.registers import WORD_SIZE, RegisterMap
from hlsgen_rtl.ports import KernelPorts, MemoryPort

_PAGE_BITS = 12
"""No AXI burst crosses 4 KB."""
_TURN_BITS = 4
"""An arbiter moves on only when `cyc` falls, so it falls after at most 16 transfers."""


class Region(NamedTuple):
    """Bytes that answer on the bus. `origin` is a multiple of a power of two that covers `size`."""

    origin: int
    size: int
    writable: bool = True

    def holds(self, address: Value) -> Value:
        bits = ceil_log2(self.size)
        is_near = address[bits:] == self.origin >> bits
        return is_near if self.size == 1 << bits else is_near & (address[:bits] < self.size)


def wishbone(address_width: int, size: int) -> wiring.Signature:
    """As its controller sees a bus of `size` bytes. `adr` is a byte address, less its low bits."""
    request = {"cyc": 1, "stb": 1, "we": 1, "adr": address_width - exact_log2(size)}
    request |= {"sel": size, "dat_w": 8 * size}
    members = {name: Out(width) for name, width in request.items()}
    return wiring.Signature(members | {"ack": In(1), "err": In(1), "dat_r": In(8 * size)})


class ControlBridge(wiring.Component):
    """Gives each Wishbone access to `ControlRegisters`. If they refuse it, `err` joins `ack`.

    Latency: that of the registers. Capacity: one access. Combinational paths: each way through it.
    """

    i: Any
    o: Any

    def __init__(self, address_width: int) -> None:
        i, o = wishbone(address_width, WORD_SIZE), axi4_lite(address_width)
        super().__init__({"i": In(i), "o": Out(o)})

    def elaborate(self, platform: object) -> Module:
        m, i, o = Module(), self.i, self.o
        # These registers take an address with its data, and no more while they answer.
        asks, address = i.cyc & i.stb & ~i.ack, i.adr << exact_log2(WORD_SIZE)
        m.d.comb += [
            *(o.awvalid.eq(asks & i.we), o.awaddr.eq(address)),
            *(o.wvalid.eq(asks & i.we), o.wdata.eq(i.dat_w), o.wstrb.eq(i.sel)),
            *(o.arvalid.eq(asks & ~i.we), o.araddr.eq(address)),
            *(o.bready.eq(1), o.rready.eq(1)),
            i.ack.eq(o.bvalid | o.rvalid),
            i.err.eq(o.bvalid & o.bresp[1]),
            i.dat_r.eq(o.rdata),
        ]
        return m


class MemoryBridge(wiring.Component):
    """Carries out the bursts of a port's manager, one at a time, on a Wishbone bus of `size` bytes.

    A beat that is wider than the bus takes several transfers, but none for a part that stores
    nothing. A burst fails if a transfer gets `err`. It also fails, and stays off the bus, unless it
    lies within one of the `regions`. The bus is never held while the manager keeps it waiting.

    Latency: the bus's for each transfer, and 1 more for each burst and each 16 transfers.
    Capacity: one burst, and two beats each way. Combinational paths: none between the two sides.
    """

    i: Any
    o: Any

    def __init__(
        self, port: MemoryPort, address_width: int, size: int, regions: Sequence[Region]
    ) -> None:
        if size > bus_size(port):
            raise ValueError(f"a bus of {size} bytes is wider than the beats of {port.name}")
        self._port, self._size, self._regions = port, size, regions
        self._step = min(port.word_size, size)

        self._address = Signal(address_width, name="address")
        self._beats_left = Signal(8, name="beats_left")
        self._busy = Signal(name="busy")
        self._writes = Signal(name="writes")
        self._failed = Signal(name="failed")
        super().__init__({"i": In(axi4(port)), "o": Out(wishbone(address_width, size))})

    def elaborate(self, platform: object) -> Module:
        m, port, o, address = Module(), self._port, self.o, self._address
        step_bits = exact_log2(self._step)
        part = address[exact_log2(self._size) : exact_log2(bus_size(port))]
        steps, rests = Signal(), Signal()
        ends_beat = steps & part.all()
        ends_burst = ends_beat & (self._beats_left == 0)

        can_step: Value = Const(0)
        m.d.comb += o.sel.eq(-1)
        if port.reads:
            can_step = self._read(m, steps, ends_beat)
        if port.writes:
            can_step = Mux(self._writes, self._write(m, part, ends_beat, ends_burst), can_step)
        is_due = self._busy & ~rests & can_step
        is_skipped = self._failed | (o.sel == 0)
        m.d.comb += [
            o.cyc.eq(is_due & ~is_skipped),
            o.stb.eq(o.cyc),
            o.we.eq(self._writes),
            o.adr.eq(address[exact_log2(self._size) :]),
            steps.eq(is_due & (is_skipped | o.ack | o.err)),
        ]
        m.d.sync += rests.eq(steps & address[step_bits : step_bits + _TURN_BITS].all())
        with m.If(steps):
            m.d.sync += address[:_PAGE_BITS].eq(address + self._step)
        with m.If(o.cyc & o.err):
            m.d.sync += self._failed.eq(1)
        with m.If(ends_beat):
            m.d.sync += self._beats_left.eq(self._beats_left - 1)
        with m.If(ends_burst):
            m.d.sync += self._busy.eq(0)
        self._begin_bursts(m)
        return m

    def _begin_bursts(self, m: Module) -> None:
        """Reads and writes take turns."""
        port, i = self._port, self.i
        is_free = ~self._busy & ~i.bvalid if port.writes else ~self._busy
        prefixes = ["ar"] * port.reads + ["aw"] * port.writes
        for prefix in prefixes:
            burst, writes = Channel(i, prefix), prefix == "aw"
            rivals = Cat(Channel(i, other).valid for other in prefixes if other != prefix)
            m.d.comb += burst.ready.eq(is_free & ~(rivals.any() & (self._writes == writes)))
            with m.If(moves(burst)):
                m.d.sync += [
                    self._busy.eq(1),
                    self._writes.eq(writes),
                    self._address.eq(burst.addr),
                    self._beats_left.eq(burst.len),
                    self._failed.eq(~self._is_allowed(burst, writes)),
                ]

    def _is_allowed(self, burst: Channel, writes: bool) -> Value:
        word_bits = exact_log2(self._port.word_size)
        last_word = (burst.addr[word_bits:_PAGE_BITS] + burst.len)[: _PAGE_BITS - word_bits]
        last = Cat(Const(1).replicate(word_bits), last_word, burst.addr[_PAGE_BITS:])
        regions = [region for region in self._regions if region.writable or not writes]
        return Cat(region.holds(burst.addr) & region.holds(last) for region in regions).any()

    def _read(self, m: Module, steps: Value, ends_beat: Value) -> Value:
        """Gives whether a beat has room. It keeps that room, for nothing else fills the queue."""
        i, o = self.i, self.o
        earlier = Signal(len(i.rdata) - len(o.dat_r))
        beat = Cat(earlier, o.dat_r)
        with m.If(steps):
            m.d.sync += earlier.eq(beat[len(o.dat_r) :])
        entry, beats = add_fifo(m, "read_beats", len(beat) + 2, 2)
        m.d.comb += [
            entry.valid.eq(ends_beat & ~self._writes),
            entry.payload.eq(Cat(beat, self._beats_left == 0, self._failed | o.err)),
            Cat(i.rdata, i.rlast).eq(beats.payload),
            i.rresp.eq(Mux(beats.payload[-1], SLVERR, OKAY)),
            i.rvalid.eq(beats.valid),
            beats.ready.eq(i.rready),
        ]
        return entry.ready

    def _write(self, m: Module, part: Value, ends_beat: Value, ends_burst: Value) -> Value:
        """Gives whether a beat has come."""
        i, o = self.i, self.o
        # W may come from a block RAM, which leaves no time for the SoC's arbiter and decoder.
        entry, beats = add_fifo(m, "write_beats", len(i.wdata) + len(i.wstrb), 2)
        data, strobes = beats.payload[: len(i.wdata)], beats.payload[len(i.wdata) :]
        m.d.comb += [
            entry.valid.eq(i.wvalid),
            entry.payload.eq(Cat(i.wdata, i.wstrb)),
            i.wready.eq(entry.ready),
            o.dat_w.eq(data.word_select(part, len(o.dat_w))),
            beats.ready.eq(ends_beat & self._writes),
            i.bresp.eq(Mux(self._failed, SLVERR, OKAY)),
        ]
        with m.If(self._writes):
            m.d.comb += o.sel.eq(strobes.word_select(part, len(o.sel)))
        m.d.sync += i.bvalid.eq(ends_burst & self._writes | i.bvalid & ~i.bready)
        return beats.valid


class WishboneKernel(wiring.Component):
    """Wraps an `AxiKernel` that has these `ports`, for a bus of at most `data_width` bits.

    Members: `control`, `interrupt`, `bus_NAME` for each manager, `stream_NAME` for each stream,
    and `ram_PIN` for each pin of a RAM port. The managers can reach only the `regions`.
    """

    control: Any
    interrupt: Signal

    def __init__(
        self,
        kernel: AxiKernel,
        ports: KernelPorts,
        *,
        address_width: int,
        data_width: int,
        regions: Sequence[Region],
    ) -> None:
        self._kernel, self._ports = kernel, ports
        self._address_width, self._regions = address_width, regions
        self._sizes = {port: transfer_size(port, data_width) for port in ports.buses}
        self._control_width = RegisterMap(ports).address_width
        members = {"control": In(wishbone(self._control_width, WORD_SIZE)), "interrupt": Out(1)}
        for port, size in self._sizes.items():
            members[f"bus_{port.name}"] = Out(wishbone(address_width, size))
        for channel in ports.streams:
            members[f"stream_{channel.name}"] = channel.members()[channel.name]
        super().__init__(members | {f"ram_{name}": pin for name, pin in ports.ram_pins().items()})

    def elaborate(self, platform: object) -> Module:
        m, kernel = Module(), self._kernel
        m.submodules.axi = kernel
        m.submodules.control_bridge = control = ControlBridge(self._control_width)
        wiring.connect(m, wiring.flipped(self.control), control.i)
        wiring.connect(m, control.o, kernel.s_axi_control)
        m.d.comb += self.interrupt.eq(kernel.interrupt)
        for port, size in self._sizes.items():
            bridge = MemoryBridge(port, self._address_width, size, self._regions)
            m.submodules[f"bridge_{port.name}"] = bridge
            wiring.connect(m, getattr(kernel, f"m_axi_{port.name}"), bridge.i)
            wiring.connect(m, bridge.o, wiring.flipped(getattr(self, f"bus_{port.name}")))
        pass_through(m, self._ports, self, kernel, stream_prefix="stream_", ram_prefix="ram_")
        return m


def transfer_size(port: MemoryPort, data_width: int) -> int:
    """The bytes in a port's Wishbone bus, where at most `data_width` bits are of use."""
    return min(bus_size(port), data_width // 8)
