"""Cycle-accurate simulation of kernel circuits, on four engines that agree."""

from hlsgen_sim.errors import (
    AddressError,
    MissingTool,
    OutOfCycles,
    ProtocolError,
    SimulationError,
    Stuck,
)
from hlsgen_sim.model import CompiledDesign
from hlsgen_sim.simulator import ENGINES, Activity, Outcome, Simulator

__all__ = [
    "ENGINES",
    "Activity",
    "AddressError",
    "CompiledDesign",
    "MissingTool",
    "OutOfCycles",
    "Outcome",
    "ProtocolError",
    "SimulationError",
    "Simulator",
    "Stuck",
]
