"""The choices that shape a circuit."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import ClassVar

import numpy as np

from hlsgen import limits
from hlsgen.errors import Refused
from hlsgen.ir.storage import Memory, MemoryKind, Ordering, Place, Protocol, bytes_for
from hlsgen.ir.structure import Function
from hlsgen_boards import devices
from hlsgen_boards.protocol import BAUD
from hlsgen_boards.timing import DelayModel
from hlsgen_rtl.axi import EXTRA_LATENCY
from hlsgen_rtl.steps import Path

MEMORIES = ("port", "ram", "axi", "pragmas")
ORDERINGS = ("auto", *(ordering.value for ordering in Ordering))
PORT_STYLES = ("hlsgen", "amba")
BUS_WIDTHS = (8, 16, 32, 64, 128, 256, 512)

OVERLAP_CALLS = "overlap-calls"
"""A name for `disable` that is no pass. A board has it, as its shell makes one call at a time."""
_BAUDS = 300, 100_000_000
_WIDEST = limits.WIDTH // 8
"""The bytes in a word of a partitioned argument."""
_MARGIN = 0.88
"""The share of the clock period that paths are planned for; routing varies by the rest."""
_CROWDED_MARGIN = 0.64
"""The same in a circuit that is spread over much of its device."""


def choose(option: str, choice: object, choices: Sequence[str]) -> None:
    if choice not in choices:
        raise Refused(f"{option} cannot be {choice!r}", remedy=f"choose from {', '.join(choices)}")


def count(option: str, number: object, least: int, most: int) -> None:
    if isinstance(number, bool) or not isinstance(number, int) or not least <= number <= most:
        raise Refused(f"{option} must be a whole number from {least} to {most:,}, not {number!r}")


def plain_numbers(choices: object) -> None:
    """Turns a frozen dataclass's NumPy numbers into Python's."""
    given = vars(choices)
    given.update({name: x.item() for name, x in given.items() if isinstance(x, np.generic)})


@dataclass(frozen=True)
class Options:
    memory: str = "port"
    latency: int = 1
    ordering: str = "auto"
    device: str = devices.DEFAULT_DEVICE
    mhz: float = 50
    disable: Sequence[str] = ()
    depth: Mapping[str, int] = field(default_factory=dict)
    may_alias: Sequence[Sequence[str]] = ()
    unroll: int | None = None
    """The factor for innermost loops that ask for none."""
    interleave: int | None = None
    """The most invocations of an inner loop in flight."""
    parallel: int = 1
    """The most iterations of a nest whose work is done in one cycle."""
    bus_width: int | None = None
    """The bits of each array argument's data port, where its elements have fewer."""
    port_style: str = "hlsgen"
    """It changes only the pins of the Verilog's top module."""
    baud: int = BAUD
    """The rate of a board's link to the host."""

    is_crowded: ClassVar[bool] = False
    """No choice of the user's: the circuit is spread over much of its device."""

    def __post_init__(self) -> None:
        plain_numbers(self)
        choose("memory", self.memory, MEMORIES)
        choose("ordering", self.ordering, ORDERINGS)
        choose("port-style", self.port_style, PORT_STYLES)
        choose("device", self.device, [device.name for device in devices.devices()])
        count("latency", self.latency, 1, limits.DEPTH)
        if not isinstance(self.mhz, int | float) or not 0 <= self.mhz <= 1000:
            raise Refused(f"mhz must be a number from 0 to 1,000, not {self.mhz!r}")
        if self.memory == "ram" and self.latency != 1:
            raise Refused("a RAM port has a latency of 1", remedy="use `--memory port`")
        if not isinstance(self.depth, Mapping):
            raise Refused(f"depth must map names of arrays to sizes, not be {self.depth!r}")
        for name, depth in self.depth.items():
            count(f"the depth of `{name}`", depth, 1, limits.ARRAY_WORDS)
        if any(len(group) < 2 for group in self.may_alias):
            raise Refused("may-alias takes two arrays or more", remedy="write `--may-alias a,b`")
        if self.unroll is not None:
            count("unroll", self.unroll, 1, limits.DEPTH)
        if self.interleave is not None:
            count("interleave", self.interleave, 1, limits.RUNS)
        count("parallel", self.parallel, 1, limits.LANES)
        count("baud", self.baud, *_BAUDS)
        if self.bus_width is not None:
            count("bus-width", self.bus_width, BUS_WIDTHS[0], BUS_WIDTHS[-1])
            choose("bus-width", str(self.bus_width), list(map(str, BUS_WIDTHS)))

    @cached_property
    def crowded(self) -> "Options":
        return _Crowded(**{x.name: getattr(self, x.name) for x in fields(self)})

    @cached_property
    def delays(self) -> DelayModel:
        return devices.device(self.device).delays

    @cached_property
    def period(self) -> float:
        """In nanoseconds. With no clock target it has no bound."""
        return 1000 / self.mhz if self.mhz else math.inf

    @property
    def skips_passes(self) -> bool:
        return any(name != OVERLAP_CALLS for name in self.disable)

    @property
    def is_clocked(self) -> bool:
        return math.isfinite(self.period)

    @cached_property
    def budget(self) -> float:
        """The nanoseconds of logic that fit between two registers."""
        return (
            _CROWDED_MARGIN if self.is_crowded else _MARGIN
        ) * self.period - self.delays.register

    @cached_property
    def gate(self) -> float:
        """The delay of one small gate, such as a handshake's."""
        return self.delay((("logic", 4),))

    @cached_property
    def _known_delays(self) -> dict[Path, float]:
        return {}

    def delay(self, path: Path) -> float:
        if path not in self._known_delays:
            self._known_delays[path] = self.delays.delay(path)
        return self._known_delays[path]

    @property
    def affordable_bits(self) -> int:
        """The block RAM that the compiler may add for one array: a quarter of the device's."""
        device = devices.device(self.device)
        return device.brams * device.bram_bits // 4

    def bus_lanes(self, memory: Memory) -> int:
        """How many of its words the bus to an array argument carries at once."""
        if memory.place is not Place.OUTSIDE:
            return 1
        size = (self.bus_width or 0) // 8
        if self.follows_pragmas and memory.kind is MemoryKind.RAM:
            array = memory.arrays[0]
            size = max(size, min(bytes_for(8 * array.neighbours * array.element_size), _WIDEST))
        return max(size // memory.word_size, 1)

    def read_delay(self, memory: Memory) -> float:
        """When a RAM's word settles. From a wide bus, it has time only to reach a register."""
        if self.bus_lanes(memory) == 1 or not self.is_clocked:
            return self.delays.ram_read
        return max(self.budget - self.gate, self.delays.ram_read)

    @property
    def follows_pragmas(self) -> bool:
        return self.memory == "pragmas"

    def has_registers(self, function: Function) -> bool:
        """Whether the circuit is wrapped as an AXI peripheral."""
        return self.memory == "axi" or (self.follows_pragmas and function.wants_registers)

    def protocol(self, memory: Memory) -> Protocol | None:
        """What its array asks for, if that counts."""
        is_own_port = memory.place is Place.OUTSIDE and not memory.shared
        return memory.arrays[0].protocol if self.follows_pragmas and is_own_port else None

    def _kind(self, memory: Memory, has_registers: bool) -> MemoryKind:
        if memory.place is not Place.OUTSIDE:
            return MemoryKind(memory.place.value)
        if not self.follows_pragmas:
            return MemoryKind(self.memory)
        if memory.shared:
            return MemoryKind.AXI if has_registers else MemoryKind.PORT
        is_axi = self.protocol(memory) is Protocol.AXI and memory.width <= limits.AXI_WIDTH
        return MemoryKind.AXI if is_axi else MemoryKind.RAM

    def equip(self, memory: Memory, has_registers: bool = False) -> Memory:
        """Gives a new memory its kind and its latency. The shared one follows `has_registers`."""
        kind = self._kind(memory, has_registers)
        adapter = EXTRA_LATENCY if kind is MemoryKind.AXI else 0
        memory.kind, memory.latency = kind, 1 if kind.is_ram else self.latency + adapter
        return memory


class _Crowded(Options):
    is_crowded = True
