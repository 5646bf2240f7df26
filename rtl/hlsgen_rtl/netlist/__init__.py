"""An Amaranth design as a flat netlist of word operations, for printing and for simulation.

`_amaranth` turns statements into a `Description`, whose terms still refer to signals. `_reader`
follows those references from the outputs back, and so makes only the logic that is needed.
"""

from hlsgen_rtl.netlist._amaranth import assign, may_go_unused, new_signal, preload, simulator_state
from hlsgen_rtl.netlist._nodes import SECTION_MARK, Memory, Netlist, Node, Place, Write, evaluate
from hlsgen_rtl.netlist._reader import elaborating, flatten
from hlsgen_rtl.netlist._replicas import replicate

__all__ = [
    "SECTION_MARK",
    "Memory",
    "Netlist",
    "Node",
    "Place",
    "Write",
    "assign",
    "elaborating",
    "evaluate",
    "flatten",
    "may_go_unused",
    "new_signal",
    "preload",
    "replicate",
    "simulator_state",
]
