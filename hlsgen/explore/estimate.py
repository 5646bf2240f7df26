"""A rough area from the dataflow graph, to rank points without synthesis.

It counts four-input LUTs and flip-flops as on an ECP5, and leaves DSPs and block RAMs to
`report.blocks`.
"""

from hlsgen.compiler import Compiled
from hlsgen.dataflow import Area


def estimate(compiled: Compiled) -> Area:
    areas = [element.area(compiled.options) for element in compiled.graph.elements]
    arguments = sum(port.width for port in compiled.interface.ports.inputs)
    return Area(sum(area.luts for area in areas), arguments + sum(area.ffs for area in areas))
