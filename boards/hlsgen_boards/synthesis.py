"""How large and how fast a kernel is on a device."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from amaranth.back.rtlil import convert  # type: ignore[import-untyped]
from amaranth.lib.wiring import Component

from hlsgen_boards import tools
from hlsgen_boards.devices import Device
from hlsgen_boards.errors import BadUsage
from hlsgen_boards.flow import NEXTPNR, Flow, PathStep, Timing, timing, untimed
from hlsgen_boards.harness import Harness
from hlsgen_boards.netlist import Area, Netlist
from hlsgen_boards.tools import Progress
from hlsgen_rtl.ports import Circuit

_MODEST_DEPTH = 1024


@dataclass(frozen=True, kw_only=True)
class Synthesis(Area):
    mhz: float
    """The clock that was aimed at; 0 for none."""
    fmax_mhz: float | None
    """None where only area can be had."""
    critical_path: tuple[PathStep, ...]
    """The parts on the slowest path, in order. Names in parentheses are no kernel's submodules."""
    area_by_part: Mapping[str, Area]
    notes: tuple[str, ...]
    """What to keep in mind when reading the figures."""

    @property
    def misses_timing(self) -> bool:
        return self.fmax_mhz is not None and self.fmax_mhz < self.mhz


def synthesise(
    circuit: Circuit,
    device: Device,
    mhz: float,
    *,
    wrapper: Component | None = None,
    seeds: Sequence[int] = (1, 2, 3),
    progress: Progress | None = None,
) -> Synthesis:
    """The area of the kernel, and its median Fmax over `seeds` with block RAMs attached.

    A `wrapper` holds the circuit as its submodule `kernel`, and is measured with it. Its other
    submodules are parts, in parentheses.

    With no seeds, or on `xc7`, there is only the area. Raises `DoesNotFit`, but missed timing is a
    result like any other.
    """
    if not 0 <= mhz < math.inf:
        raise BadUsage(f"a clock cannot run at {mhz} MHz", "give a positive frequency, or 0")
    whole, path_to_kernel = (wrapper, ".kernel") if wrapper else (circuit.component, "")
    routed = bool(seeds and device.nextpnr)
    if routed:
        tools.find(NEXTPNR[device.family])
    with TemporaryDirectory(prefix="hlsgen-") as folder:
        flow = Flow(device, Path(folder), progress)
        flow.say(f"synthesising {circuit.name} for {device.name}")
        alone = flow.synthesise(convert(whole, emit_src=False), f"top{path_to_kernel}")
        area = alone.area()
        median = None
        notes: list[str] = []
        if routed:
            depths, notes = _depths(circuit, device, area)
            harness = Harness(circuit, depths, wrapper)
            flow.say("synthesising it again with its RAMs and registered ports")
            text = convert(harness, ports=harness.pins, emit_src=False)
            attached = flow.synthesise(text, f"top.kernel{path_to_kernel}")
            median = _median_timing(flow, attached, mhz, seeds)
            notes += untimed(device, attached.area())
        elif not device.nextpnr:
            notes = [
                f"the area on {device.name} is from Yosys alone; nothing is placed or timed",
                f"the delay model of {device.name} comes from Yosys's cell timings, "
                "and is not checked by placement",
            ]
    return Synthesis(
        **asdict(area),
        mhz=mhz,
        fmax_mhz=median.fmax_mhz if median else None,
        critical_path=median.critical_path if median else (),
        area_by_part=alone.area_by_part(),
        notes=tuple(notes),
    )


def _depths(circuit: Circuit, device: Device, area: Area) -> tuple[dict[str, int], list[str]]:
    """The words in each attached RAM, and a note on each that is not the array's own size.

    The arrays are no part of the kernel, so they shrink until they fit beside it.
    """
    rams = [port for port in circuit.ports.memories if port.protocol == "ram"]
    depths = {port.name: port.depth or min(_MODEST_DEPTH, 1 << port.address_width) for port in rams}

    def blocks() -> int:
        return sum(device.blocks_for(port.data_width, depths[port.name]) for port in rams)

    while blocks() > device.brams - area.brams and max(depths.values(), default=0) > 2:
        deepest = max(depths, key=depths.__getitem__)
        depths[deepest] = 1 << (depths[deepest] - 1).bit_length() - 1
    notes = [
        f"{port.name} "
        + (f"is too large for {device.name}" if port.depth else "has no known size")
        + f", so it was timed with a RAM of {depths[port.name]} words"
        for port in rams
        if depths[port.name] != port.depth
    ]
    return depths, notes


def _median_timing(flow: Flow, netlist: Netlist, mhz: float, seeds: Sequence[int]) -> Timing:
    timings = []
    for number, seed in enumerate(seeds, 1):
        flow.say(f"placing and routing ({number} of {len(seeds)})")
        timings.append(timing(flow.route(flow.unpinned_options(), mhz, seed), netlist))
    return sorted(timings, key=lambda each: each.fmax_mhz)[(len(timings) - 1) // 2]
