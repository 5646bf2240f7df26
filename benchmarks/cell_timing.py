"""Times a 7-series netlist that nothing has placed, from the cell timings in Yosys's library."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from hlsgen_boards import tools

NET_NS = 0.3
"""The wire delay that `synth_xilinx` gives ABC9 for xc7: a mapper's setting, not a measurement."""

_DSP_REGISTERS = ("AREG", "BREG", "CREG", "DREG", "ADREG", "MREG", "PREG")

Json = Mapping[str, Any]


class Pin(NamedTuple):
    port: str
    bit: int


@dataclass
class CellTiming:
    """In nanoseconds. Where the library gives a figure for each mode, this has the slowest."""

    through: dict[Pin, list[tuple[Pin, float]]] = field(default_factory=lambda: defaultdict(list))
    """For each output, the inputs that reach it without a clock."""
    after_clock: dict[Pin, float] = field(default_factory=lambda: defaultdict(float))
    setup: dict[Pin, float] = field(default_factory=lambda: defaultdict(float))


def read_library(cell_types: Iterable[str], folder: Path) -> dict[str, CellTiming]:
    """The timing of each type of cell. A DSP's is that with none of its registers in use."""
    unregistered = " ".join(f"-set {register} 0" for register in _DSP_REGISTERS)
    script = [
        "read_verilog -lib -nowb -specify +/xilinx/cells_sim.v",
        "setattr -mod -unset blackbox =DSP48E1",  # Or `chparam` would ignore it.
        f"chparam {unregistered} =DSP48E1",
        "write_json library.json",
    ]
    tools.run("yosys", ["-q", "-p", "; ".join(script)], folder, None)
    modules = json.loads((folder / "library.json").read_bytes())["modules"]
    return {name: _cell_timing(modules[name]) for name in cell_types if name in modules}


def _cell_timing(module: Json) -> CellTiming:
    pins = {
        net: Pin(name, bit)
        for name, port in module["ports"].items()
        for bit, net in enumerate(port["bits"])
    }
    timing = CellTiming()
    for rule in module["cells"].values():
        sources, sinks = (
            [pins[net] for net in rule["connections"].get(end, ()) if net in pins]
            for end in ("SRC", "DST")
        )
        parameters = rule["parameters"]
        if rule["type"] == "$specify2":
            for sink in sinks:
                timing.through[sink] += [(source, _slowest(parameters)) for source in sources]
        elif rule["type"] == "$specify3":
            for sink in sinks:
                timing.after_clock[sink] = max(timing.after_clock[sink], _slowest(parameters))
        elif rule["type"] == "$specrule" and parameters["TYPE"] == "$setup":
            for source in sources:
                timing.setup[source] = max(timing.setup[source], _slowest(parameters))
    return timing


def _slowest(parameters: Json) -> float:
    picoseconds = ("T_RISE_MAX", "T_FALL_MAX", "T_LIMIT_MAX")
    # A port that the cell's mode leaves unused has an undefined figure.
    return max(int(parameters.get(name, "0").replace("x", "0"), 2) for name in picoseconds) / 1000


def bare_period(library: Mapping[str, CellTiming]) -> float:
    """That of one flip-flop wired to another."""
    flip_flop = library["FDRE"]
    return flip_flop.after_clock[Pin("Q", 0)] + NET_NS + flip_flop.setup[Pin("D", 0)]


def cell_periods(cells: Mapping[str, Json], library: Mapping[str, CellTiming]) -> dict[str, float]:
    """The shortest clock period that each clocked cell of a Yosys JSON module allows."""
    dsps = [cell for cell in cells.values() if cell["type"] == "DSP48E1"]
    if any(int(dsp["parameters"][register], 2) for dsp in dsps for register in _DSP_REGISTERS):
        raise ValueError("a DSP has taken in a register, which hides the path through it")
    drivers = {net: (cell, pin) for cell in cells.values() for pin, net in _outputs(cell)}

    @cache
    def settles(net: int) -> float:
        cell, pin = drivers[net]
        timing = library[cell["type"]]
        if pin in timing.after_clock:
            return timing.after_clock[pin]
        if pin not in timing.through:
            raise ValueError(f"the library does not time {pin.port} of {cell['type']}")
        return max(arrives(cell, source) + ns for source, ns in timing.through[pin])

    def arrives(cell: Json, pin: Pin) -> float:
        nets = cell["connections"].get(pin.port, ())
        if pin.bit >= len(nets) or nets[pin.bit] not in drivers:  # A constant, or a port.
            return float("-inf")
        return settles(nets[pin.bit]) + (NET_NS if _is_routed(cell["type"], pin) else 0)

    return {
        name: max(arrives(cell, pin) + ns for pin, ns in setup.items())
        for name, cell in cells.items()
        if cell["connections"] and (setup := library[cell["type"]].setup)
    }


def _outputs(cell: Json) -> Iterator[tuple[Pin, int]]:
    for port, nets in cell["connections"].items():
        if cell["port_directions"][port] == "output":
            yield from ((Pin(port, bit), net) for bit, net in enumerate(nets))


def _is_routed(cell_type: str, pin: Pin) -> bool:
    """Other nets that may stay within a slice, as from a LUT to its flip-flop, count as routed."""
    along_carry_chain = cell_type == "CARRY4" and pin.port == "CI"
    into_wide_mux = cell_type in ("MUXF7", "MUXF8") and pin.port != "S"
    return not (along_carry_chain or into_wide_mux)
