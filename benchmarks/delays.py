"""Measures the delay model of each fabric, and writes it to `hlsgen_boards/delays.json`.

    python benchmarks/delays.py [FABRIC...]

A probe is one primitive between registers. Probes of one size share a design, so that none is far
off the critical path, where the placer would neglect it. Each figure is the median of three seeds.
Nothing here places a 7-series part, so its probes are timed by `cell_timing.py`.
"""

import json
import operator
import statistics
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cell_timing
from amaranth.back.rtlil import convert  # type: ignore[import-untyped]
from amaranth.hdl import Module, Mux, Signal, Value
from amaranth.lib import wiring

import hlsgen_boards
from hlsgen_boards.devices import Device, device
from hlsgen_boards.flow import Flow, timing
from hlsgen_boards.harness import Harness
from hlsgen_boards.netlist import Netlist
from hlsgen_rtl.ports import Circuit, KernelPorts, MemoryPort, ScalarPort

MODELS = Path(hlsgen_boards.__file__).with_name("delays.json")
SEEDS = (1, 2, 3)
RAM = MemoryPort("ram", "ram", 10, 32, reads=True, writes=False, depth=1024)
BARE_REGISTERS = 5


@dataclass(frozen=True)
class Fabric:
    device: Device
    dsp_width: int
    registered_dsps: bool = False


def _with_part(name: str, options: str) -> Device:
    """A die of the same speed that is quicker to route, or large enough for the probes."""
    return replace(device(name), nextpnr=options, luts=7680, brams=32)


FABRICS = {
    "ecp5-6": Fabric(device("ecp5-25f"), 18),
    "ecp5-8": Fabric(_with_part("ecp5-45f-8", "--25k --speed 8"), 18),
    "ecp5-5g": Fabric(_with_part("ecp5-5g-45f", "--um5g-25k --speed 8"), 18),
    "ice40-up": Fabric(device("ice40-up5k"), 16, registered_dsps=True),
    # These have no DSPs, so their multipliers are made of small ones in LUTs.
    "ice40-hx": Fabric(device("ice40-hx8k"), 8),
    "ice40-lp": Fabric(_with_part("ice40-lp1k", "--lp8k --package cm225"), 8),
    "gw1n": Fabric(device("gw1n-9"), 18, registered_dsps=True),
    "gw2a": Fabric(device("gw2a-18"), 18, registered_dsps=True),
    # A DSP48E1 is 25 x 18 signed, so its narrower side holds 17 unsigned bits.
    "xc7": Fabric(device("xc7"), 17),
}


@dataclass(frozen=True)
class Probe:
    primitive: str
    size: int
    operand_widths: Sequence[int]
    result_width: int
    apply: Callable[..., Value]

    @property
    def name(self) -> str:
        return f"{self.primitive}_{self.size}"

    @property
    def operands(self) -> list[ScalarPort]:
        return [ScalarPort(f"{self.name}_{i}", w) for i, w in enumerate(self.operand_widths)]


def probe_groups(fabric: Fabric) -> Iterator[list[Probe]]:
    def word_probes(bits: int) -> list[Probe]:
        return [
            Probe("add", bits, (bits, bits), bits, operator.add),
            Probe("compare", bits, (bits, bits), 1, operator.lt),
            Probe("equal", bits, (bits, bits), 1, operator.eq),
            Probe("select", bits, (1, bits, bits), bits, Mux),
            Probe("shift", bits, (bits, (bits - 1).bit_length()), bits, operator.rshift),
        ]

    def logic(inputs: int) -> Probe:
        return Probe("logic", inputs, (inputs,), 1, lambda x: x.xor())

    width = fabric.dsp_width
    registers = [Probe("register", i, (1,), 1, operator.inv) for i in range(BARE_REGISTERS)]
    yield [*word_probes(8), logic(4), logic(16), Probe("select", 1, (1, 1, 1), 1, Mux), *registers]
    yield [*word_probes(32), logic(64)]
    yield word_probes(64)
    yield [Probe("dsp", width, (width, width), 2 * width, operator.mul)]


class Probes(wiring.Component):
    """Each probe's logic and result register is a submodule, and so is the RAM's register."""

    address: Signal
    ram_rd_en: Signal
    ram_rd_addr: Signal
    ram_rd_data: Signal

    def __init__(self, probes: Sequence[Probe], with_ram: bool) -> None:
        self._probes = probes
        inputs = [operand for probe in probes for operand in probe.operands]
        results = [ScalarPort(probe.name, probe.result_width) for probe in probes]
        if with_ram:
            inputs.append(ScalarPort("address", RAM.address_width))
            results.append(ScalarPort("word", RAM.data_width))
        self.ports = KernelPorts(tuple(inputs), tuple(results), (RAM,) if with_ram else ())
        super().__init__(self.ports.members())

    def elaborate(self, platform: object) -> Module:
        m = Module()
        values = {
            probe.name: probe.apply(*(getattr(self, port.name) for port in probe.operands))
            for probe in self._probes
        }
        if self.ports.memories:
            m.d.comb += [self.ram_rd_en.eq(1), self.ram_rd_addr.eq(self.address)]
            values["word"] = self.ram_rd_data
        for name, value in values.items():
            m.submodules[f"probe_{name}"] = part = Module()
            result = Signal.like(getattr(self, name), reset_less=True)
            part.d.sync += result.eq(value)
            m.d.comb += getattr(self, name).eq(result)
        return m


def periods(report: Mapping[str, Any], netlist: Netlist) -> dict[str, float]:
    """The shortest clock period that each part's registers allow."""
    arrivals: dict[str, float] = defaultdict(float)
    for net in report["detailed_net_timings"]:
        for endpoint in net["endpoints"]:
            part = netlist.part_holding(endpoint["cell"]) or ""
            arrivals[part] = max(arrivals[part], endpoint["delay"][-1])
    # Arrivals leave out the setup time, which the critical path shows.
    setup = 1000 / timing(report, netlist).fmax_mhz - max(arrivals.values())
    return {part.removeprefix("probe_"): arrival + setup for part, arrival in arrivals.items()}


def routed_periods(flow: Flow, rtlil: str) -> dict[str, float]:
    netlist = flow.synthesise(rtlil, "top.kernel")
    options = [*flow.unpinned_options(), "--detailed-timing-report"]
    runs = [periods(flow.route(options, 500, seed), netlist) for seed in SEEDS]
    ns = {part: statistics.median(run[part] for run in runs) for part in runs[0]}
    if "register_0" in ns:
        ns["register"] = statistics.median(ns[f"register_{i}"] for i in range(BARE_REGISTERS))
    return ns


class BareDspFlow(Flow):
    """Keeps a probe's registers out of a 7-series DSP, so that the path through it is timed."""

    def _synth_command(self) -> str:
        return f"scratchpad -set xilinx_dsp.multonly 1; {super()._synth_command()}"


def unplaced_periods(flow: Flow, rtlil: str) -> dict[str, float]:
    netlist = BareDspFlow(flow.device, flow.folder).synthesise(rtlil, "top.kernel")
    cells = json.loads((flow.folder / "top.json").read_bytes())["modules"]["top"]["cells"]
    library = cell_timing.read_library({cell["type"] for cell in cells.values()}, flow.folder)
    # With no LUT in the register's share, primitives in series add up to their whole path.
    ns = {"register": cell_timing.bare_period(library)}
    for cell, period in cell_timing.cell_periods(cells, library).items():
        part = (netlist.part_holding(cell) or "").removeprefix("probe_")
        ns[part] = max(ns.get(part, 0), period)
    return ns


def measure(fabric: Fabric) -> dict[str, object]:
    ns: dict[str, float] = {}
    groups = list(probe_groups(fabric))
    time_probes = routed_periods if fabric.device.nextpnr else unplaced_periods
    for probes in groups:
        component = Probes(probes, with_ram=probes is groups[1])
        harness = Harness(Circuit("probes", component.ports, component), {RAM.name: 1024})
        with TemporaryDirectory() as folder:
            flow = Flow(fabric.device, Path(folder))
            ns |= time_probes(flow, convert(harness, ports=harness.pins))

    register = ns["register"]
    # A bare register's path has room for a LUT that a second primitive in series does not get.
    level = ns["logic_16"] - ns["logic_4"]
    primitives: dict[str, list[tuple[int, float]]] = defaultdict(list)
    for probe in sorted((probe for probes in groups for probe in probes), key=lambda p: p.size):
        if probe.primitive != "register":
            points = primitives[probe.primitive]
            # Placement is noisy, and a larger operator is never really faster.
            floor = points[-1][1] if points else level
            untimed = probe.primitive == "dsp" and fabric.registered_dsps
            delay = floor if untimed and probe.name not in ns else ns[probe.name] - register
            points.append((probe.size, round(max(delay, floor), 2)))
    if fabric.device.family == "gowin":  # nextpnr does not time its RAM's output.
        ns["word"] = register + device("ecp5-85f").delays.ram_read
    return {
        "register": round(register, 2),
        "ram_read": round(ns["word"] - register, 2),
        "dsp_width": fabric.dsp_width,
        "registered_dsps": fabric.registered_dsps,
        "primitives": dict(sorted(primitives.items())),
    }


def save(name: str, model: Mapping[str, object]) -> None:
    models = json.loads(MODELS.read_bytes()) | {name: model}
    rows = (f"  {json.dumps(name)}: {json.dumps(model)}" for name, model in models.items())
    MODELS.write_text("{\n" + ",\n".join(rows) + "\n}\n")


def main() -> None:
    for name in sys.argv[1:] or FABRICS:
        model = measure(FABRICS[name])
        print(name, model, flush=True)
        save(name, model)


if __name__ == "__main__":
    main()
