"""A synthesised netlist: its area, and which part of the design each cell came from.

Yosys flattens the design before it maps it, so parts are marked beforehand. Registers, carry
chains, DSPs and RAMs keep their marks. LUTs are made afresh and may span several parts: each goes
to the part whose output it drives or, failing that, to the nearest part that it feeds.
"""

import json
import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hlsgen_boards.devices import Family

GLUE = "(kernel)"
"""The part for whatever a kernel holds outside its submodules."""

_MARK = "hlsgen_part:"

# For each resource, the cell types that use it, and how many of it each takes.
_CELLS: Mapping[Family, Mapping[str, Mapping[str, int]]] = {
    "ecp5": {
        "luts": {"LUT4": 1, "CCU2C": 2},
        "ffs": {"TRELLIS_FF": 1},
        "dsps": {"MULT18X18D": 1},
        "brams": {"DP16KD|PDPW16KD": 1},
        "lut_rams": {"TRELLIS_DPR16X4": 1},
    },
    "ice40": {
        "luts": {"SB_LUT4": 1},
        "ffs": {"SB_DFF.*": 1},
        "dsps": {"SB_MAC16": 1},
        "brams": {"SB_RAM40_4K.*": 1},
    },
    "gowin": {
        "luts": {r"LUT\d|ALU": 1},
        "ffs": {"DFF.*": 1},
        "dsps": {"MULT9X9|MULT18X18": 1, "MULT36X36": 4},
        "brams": {"(SP|SDP|DP)(X9)?B?|pROM.*": 1},
        "lut_rams": {"RAM16S.*": 1},
    },
    "xc7": {
        "luts": {r"LUT\d|INV": 1},
        "ffs": {"FD.E.*": 1},
        "dsps": {"DSP48E1": 1},
        "brams": {"RAMB18E1": 1, "RAMB36E1": 2},
        "lut_rams": {r"RAM\d.*|SRL.*": 1},
    },
}


@dataclass(frozen=True)
class Area:
    luts: int = 0
    ffs: int = 0
    dsps: int = 0
    brams: int = 0
    lut_rams: int = 0


def mark_parts(rtlil: str, kernel: str) -> str:
    """Marks cells and outputs with their part. `kernel` is a module's name, as `top.kernel`.

    A part is a submodule of the kernel or, in parentheses, a module outside the kernel.
    """
    lines = []
    part = GLUE
    for line in rtlil.splitlines():
        words = line.split() or [""]
        if words[:2] == ["attribute", "\\src"]:
            continue
        if words[0] == "module":
            part = _part_of_module(words[1][1:], kernel)
        elif words[0] in ("cell", "process", "switch", "memory"):
            lines.append(f'attribute \\src "{_MARK}{part.encode().hex()}"')
        elif words[0] == "wire" and "output" in words and part != GLUE:
            lines.append(f'attribute \\hlsgen_driver "{_MARK}{part.encode().hex()}"')
        lines.append(line)
    return "\n".join(lines) + "\n"


def _part_of_module(module: str, kernel: str) -> str:
    if module == kernel:
        return GLUE
    if module.startswith(f"{kernel}."):
        return module.removeprefix(f"{kernel}.").partition(".")[0]
    return f"({module.split('.')[: kernel.count('.') + 1][-1]})"


def _marked(attribute: str) -> str | None:
    found = re.search(f"{_MARK}([0-9a-f]+)", attribute)
    return bytes.fromhex(found[1]).decode() if found else None


def _bits(cell: Mapping[str, Any], direction: str) -> Iterator[int]:
    for port, bits in cell["connections"].items():
        if cell["port_directions"][port] == direction:
            yield from (bit for bit in bits if isinstance(bit, int))


class Netlist:
    """The module `top` of a Yosys JSON file, made from RTLIL that went through `mark_parts`."""

    def __init__(self, file: Path, family: Family, kernel: str) -> None:
        top = json.loads(file.read_bytes())["modules"]["top"]
        self._family = family
        self._kernel = kernel
        self._nets = top["netnames"]
        self._cells = {name: cell for name, cell in top["cells"].items() if cell["connections"]}
        self._drivers = {
            bit: name for name, cell in self._cells.items() for bit in _bits(cell, "output")
        }
        self._parts = self._spread(self._marks())

    def _marks(self) -> dict[str, str]:
        parts: dict[str, str] = {}
        for net in self._nets.values():
            if part := _marked(net["attributes"].get("hlsgen_driver", "")):
                parts |= {self._drivers[bit]: part for bit in net["bits"] if bit in self._drivers}
        for name, cell in self._cells.items():
            # A mapped RAM loses its attributes, but is named MODULE.MEMORY.ROW.COLUMN.
            if ram := re.fullmatch(r"(.*?)\.?[^.]+\.\d+\.\d+", name):
                parts[name] = _part_of_module(f"top.{ram[1]}".rstrip("."), self._kernel)
            elif part := _marked(cell["attributes"].get("src", "")):
                parts[name] = part
        return parts

    def _spread(self, parts: dict[str, str]) -> dict[str, str]:
        queue = deque(parts)
        while queue:
            reader = queue.popleft()
            for bit in _bits(self._cells[reader], "input"):
                driver = self._drivers.get(bit)
                if driver is not None and driver not in parts:
                    parts[driver] = parts[reader]
                    queue.append(driver)
        return parts

    def area(self) -> Area:
        return self._area(cell["type"] for cell in self._cells.values())

    def area_by_part(self) -> dict[str, Area]:
        """Every cell is in one part, so the parts add up to `area()`."""
        types = defaultdict(list)
        for name, cell in self._cells.items():
            types[self._parts.get(name, GLUE)].append(cell["type"])
        areas = {part: self._area(types[part]) for part in sorted(types)}
        return {part: area for part, area in areas.items() if area != Area()}

    def _area(self, cell_types: Iterable[str]) -> Area:
        used = Counter[str]()
        for cell_type, count in Counter(cell_types).items():
            for resource, weights in _CELLS[self._family].items():
                for pattern, weight in weights.items():
                    if re.fullmatch(pattern, cell_type):
                        used[resource] += weight * count
        return Area(**used)

    def part_driving(self, net: str) -> str | None:
        """For a net as nextpnr names it; None for one that nextpnr made."""
        name, index = net, 0
        if net not in self._nets and (indexed := re.fullmatch(r"(.*)\[(\d+)\]", net)):
            name, index = indexed[1], int(indexed[2])
        if name not in self._nets:
            return None
        wire = self._nets[name]
        driver = self._drivers.get(wire["bits"][index - wire.get("offset", 0)])
        return None if driver is None else self._parts.get(driver, GLUE)

    def part_holding(self, cell: str) -> str | None:
        """For a cell as nextpnr names it, which is by adding to our name."""
        prefixes = (cell[:length] for length in range(len(cell), 0, -1))
        return next((self._parts[name] for name in prefixes if name in self._parts), None)
