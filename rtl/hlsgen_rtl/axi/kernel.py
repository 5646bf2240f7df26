"""A kernel's circuit with AXI on every side."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from amaranth.hdl import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hlsgen_rtl.axi.budget import EXTRA_LATENCY, Budget
from hlsgen_rtl.axi.buses import axi4, axi4_lite
from hlsgen_rtl.axi.manager import AxiManager
from hlsgen_rtl.axi.packed import PackedManager
from hlsgen_rtl.axi.registers import ControlRegisters, RegisterMap, base_name
from hlsgen_rtl.ports import Circuit, KernelPorts, MemoryPort

REGISTERS_NAME = "control"


def manager_name(port: MemoryPort) -> str:
    return f"{port.name}_manager"


def pass_through(
    m: Module,
    ports: KernelPorts,
    outer: wiring.Component,
    inner: wiring.Component,
    *,
    stream_prefix: str = "",
    ram_prefix: str = "",
) -> None:
    """Joins the streams and the RAM ports of a wrapper, with prefixes, to those that it wraps."""
    for channel in ports.streams:
        outside = getattr(outer, stream_prefix + channel.name)
        wiring.connect(m, wiring.flipped(outside), getattr(inner, channel.name))
    for name, pin in ports.ram_pins().items():
        outside, inside = getattr(outer, ram_prefix + name), getattr(inner, name)
        m.d.comb += inside.eq(outside) if pin.flow is In else outside.eq(inside)


class AxiKernel(wiring.Component):
    """Wraps a circuit as a peripheral.

    Members: `s_axi_control` (AXI4-Lite), `interrupt` (the control register's done bit),
    `m_axi_NAME` (AXI4) for each request and response port, and the circuit's streams under their
    own names. So are its RAM ports if it `exposes_rams`; otherwise they are refused.
    Submodules: `kernel`, `REGISTERS_NAME`, and the `manager_name` of each bus.

    `latency` is the bus's, in cycles from an address to its data. `in_flight` gives the requests
    that the circuit can leave unanswered on a port, by its name: more make for longer bursts.
    Capacity: those, and at least `latency + EXTRA_LATENCY`, as far as `AxiManager` allows.
    Combinational paths: only the circuit's own, between its streams and RAM ports.
    """

    s_axi_control: Any
    interrupt: Signal

    def __init__(
        self,
        circuit: Circuit,
        *,
        latency: int = 1,
        in_flight: Mapping[str, int] = MappingProxyType({}),
        exposes_rams: bool = False,
    ) -> None:
        rams = [port.name for port in circuit.ports.memories if port.protocol == "ram"]
        if rams and not exposes_rams:
            raise ValueError(f"{rams[0]} is a RAM, which AXI cannot carry")
        self._circuit = circuit
        least = latency + EXTRA_LATENCY
        self.budgets = {
            port.name: Budget(latency, max(in_flight.get(port.name, 0), least))
            for port in circuit.ports.buses
        }
        self._registers = RegisterMap(circuit.ports)
        members = {
            "s_axi_control": In(axi4_lite(self._registers.address_width)),
            "interrupt": Out(1),
        }
        for port in circuit.ports.buses:
            members[f"m_axi_{port.name}"] = Out(axi4(port))
        members |= circuit.ports.ram_pins()
        for channel in circuit.ports.streams:
            if channel.name in members:
                raise ValueError(f"with AXI, a stream cannot be named {channel.name}")
            members |= channel.members()
        super().__init__(members)

    def elaborate(self, platform: object) -> Module:
        m, ports = Module(), self._circuit.ports
        kernel: Any = self._circuit.component
        m.submodules.kernel = kernel
        m.submodules[REGISTERS_NAME] = control = ControlRegisters(self._registers)
        wiring.connect(m, wiring.flipped(self.s_axi_control), control.bus)
        managers = [self._attach(m, port) for port in ports.buses]
        # These answer a write before the bus does.
        packed = [manager for manager in managers if isinstance(manager, PackedManager)]
        m.d.comb += self.interrupt.eq(control.done)
        if ports.is_free_running:
            self._launch(m, control, packed)
        else:
            self._call(m, control, packed)
        m.d.comb += [getattr(kernel, p.name).eq(control.arguments[p.name]) for p in ports.inputs]
        m.d.comb += [control.results[p.name].eq(getattr(kernel, p.name)) for p in ports.results]
        for number, (port, manager) in enumerate(zip(ports.buses, managers, strict=True)):
            m.d.comb += control.errors[number].eq(manager.error)
            if base := base_name(port):
                m.d.comb += manager.base.eq(control.arguments[base])
        pass_through(m, ports, self, kernel)
        return m

    def _call(self, m: Module, control: ControlRegisters, packed: list[PackedManager]) -> None:
        kernel: Any = self._circuit.component
        m.d.comb += [manager.drain.eq(kernel.done_valid) for manager in packed]
        m.d.comb += [
            kernel.start_valid.eq(control.start_valid),
            control.start_ready.eq(kernel.start_ready),
            control.finished.eq(kernel.done_valid & kernel.done_ready),
            kernel.done_ready.eq(Cat(manager.drained for manager in packed).all()),
        ]

    def _launch(self, m: Module, control: ControlRegisters, packed: list[PackedManager]) -> None:
        """A free-running kernel waits for `start`, if it has arguments to be written first."""
        ports, may_begin = self._circuit.ports, self._circuit.may_begin
        m.d.comb += [control.start_ready.eq(1), *(manager.drain.eq(1) for manager in packed)]
        if may_begin is not None and (ports.inputs or ports.buses):
            m.d.comb += may_begin.eq(control.start_valid)

    def _attach(self, m: Module, port: MemoryPort) -> AxiManager | PackedManager:
        def pin(suffix: str) -> Any:
            return getattr(self._circuit.component, f"{port.name}_{suffix}")

        manager = (PackedManager if port.lanes > 1 else AxiManager)(port, self.budgets[port.name])
        m.submodules[manager_name(port)] = manager
        wiring.connect(m, wiring.flipped(getattr(self, f"m_axi_{port.name}")), manager.bus)
        m.d.comb += [
            manager.request.valid.eq(pin("req_valid")),
            pin("req_ready").eq(manager.request.ready),
            pin("resp_valid").eq(manager.response.valid),
            manager.response.ready.eq(pin("resp_ready")),
        ]
        for field in ("addr", "write", "data", "strb"):
            if f"{port.name}_req_{field}" in port.members():
                m.d.comb += manager.request.payload[field].eq(pin(f"req_{field}"))
        if port.reads:
            m.d.comb += pin("resp_data").eq(manager.response.payload)
        return manager
