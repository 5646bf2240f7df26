"""The whole compiler, from a control-flow graph to a circuit."""

import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

from hlsgen import limits
from hlsgen.elaborate.elaborator import channel_names, circuit_of
from hlsgen.elaborate.interface import Interface, interface_of
from hlsgen.elaborate.wiring import part_names
from hlsgen.errors import Location
from hlsgen.frontend.structurer import structure
from hlsgen.ir.cfg import Procedure
from hlsgen.ir.graph import Value
from hlsgen.ir.structure import Function
from hlsgen.lowering import elements as el
from hlsgen.lowering.pipeline import STAGES as LOWERING_STAGES
from hlsgen.lowering.pipeline import build_dataflow
from hlsgen.passes.pipeline import OPTIONAL, PASSES, run_passes
from hlsgen.target.options import Options, choose
from hlsgen_rtl.ports import Circuit

Observer = Callable[[str, Function], None]
"""Sees the function after each stage, by name. It must not change it."""

STAGES = ("structure", *PASSES, *LOWERING_STAGES)
_FRAMES_PER_LEVEL = 12


@dataclass(frozen=True)
class Compiled:
    options: Options
    dataflow: el.Dataflow
    interface: Interface

    def new_circuit(self) -> Circuit:
        return circuit_of(self.dataflow, self.interface, self.options)

    @cached_property
    def channels(self) -> dict[str, Value]:
        """By their names in the circuit."""
        return {name: channel for channel, name in channel_names(self.dataflow).items()}

    @cached_property
    def parts(self) -> dict[str, tuple[str, Location | None]]:
        """The kind and the source of each of the circuit's submodules, by name."""
        function = self.dataflow.function
        parts = {"call": ("call", function.location)}
        for element, name in part_names(self.dataflow).items():
            parts[name] = parts[f"{name}_gate"] = name.rstrip("0123456789"), element.location
        for number, channel in enumerate(function.channels):
            for suffix in "", "_merge":
                parts[f"channel{number}{suffix}"] = "channel", channel.location
        for number, memory in enumerate(function.memories):
            place = memory.arrays[0].location if memory.arrays else function.location
            for suffix, kind in ("", "port"), ("_ram", "ram"), ("_queue", "load-store queue"):
                parts[f"memory{number}{suffix}"] = kind, place
        return parts


@contextmanager
def _room_to_work() -> Iterator[None]:
    """Passes recurse once for each level of nesting, and make no garbage worth collecting."""
    limit, collecting = sys.getrecursionlimit(), gc.isenabled()
    sys.setrecursionlimit(limit + _FRAMES_PER_LEVEL * limits.NESTING)
    gc.disable()
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
        if collecting:
            gc.enable()


def compile_procedure(
    procedure: Procedure, options: Options, observe: Observer = lambda _stage, _function: None
) -> Compiled:
    for name in options.disable:
        choose("a disabled pass", name, list(OPTIONAL))
    with _room_to_work():
        function = structure(procedure)
        observe("structure", function)
        for name in run_passes(function, options):
            observe(name, function)
        dataflow = build_dataflow(function, options, observe)
    return Compiled(options, dataflow, interface_of(dataflow, options))
