"""Surroundings in which a kernel can be timed on three pins."""

from collections.abc import Mapping, Sequence

from amaranth.hdl import (
    Cat,
    ClockDomain,
    ClockSignal,
    Elaboratable,
    Module,
    ResetSignal,
    Signal,
    Value,
)
from amaranth.lib.wiring import Component, In

from hlsgen_boards.ram import BlockRam
from hlsgen_rtl.ports import Circuit


class Harness(Elaboratable):
    """A block RAM on each `ram` port, of the depth given, and a register on every other signal.

    A `wrapper` holds the circuit, and stands in its place.
    """

    def __init__(
        self, circuit: Circuit, depths: Mapping[str, int], wrapper: Component | None = None
    ) -> None:
        self._circuit = circuit
        self._component = wrapper or circuit.component
        self._depths = depths
        self.pins = [Signal(name=name) for name in ("clk", "i", "o")]

    def elaborate(self, platform: object) -> Module:
        m = Module()
        clk, i, o = self.pins
        m.domains.sync = ClockDomain("sync")
        m.d.comb += ClockSignal().eq(clk)
        m.submodules.kernel = kernel = self._component
        members = {
            "__".join(map(str, path)): (member, Value.cast(value))
            for path, member, value in kernel.signature.flatten(kernel)
        }
        driven: list[Value] = [ResetSignal()]
        observed: list[Value] = []
        for port in self._circuit.ports.memories:
            if port.protocol != "ram":
                continue
            m.submodules[f"ram_{port.name}"] = ram = BlockRam(port, self._depths[port.name])
            ram.serve(m, kernel)
            for name in port.members():
                _, value = members.pop(name)
                if name.endswith("_addr"):
                    observed.append(value[len(ram.rd_addr) :])
            # A RAM that nothing writes, or nothing reads, would be optimised away.
            if port.writes:
                observed.append(ram.rd_data)
            else:
                driven += [ram.wr_lanes, ram.wr_addr, ram.wr_data]
            if not port.reads:
                driven += [ram.rd_en, ram.rd_addr]
        for member, value in members.values():
            (driven if member.flow == In else observed).append(value)
        m.submodules.ports = _scan_chain(i, driven, observed, o)
        return m


def _scan_chain(i: Value, driven: Sequence[Value], observed: Sequence[Value], o: Value) -> Module:
    """Registers that no optimiser can remove: each is set from `i`, or has an effect on `o`."""
    m = Module()
    sources = Signal(len(Cat(driven)), reset_less=True)
    captured = Signal(len(Cat(observed)), reset_less=True)
    digest = Signal.like(captured)
    m.d.sync += [
        # Were it a plain shift, a kernel's input register would merge with the next stage.
        sources.eq(Cat(i, sources) ^ sources),
        captured.eq(Cat(observed)),
        digest.eq((digest << 1) ^ captured),
    ]
    m.d.comb += [Cat(driven).eq(sources), o.eq(digest[-1])]
    return m
