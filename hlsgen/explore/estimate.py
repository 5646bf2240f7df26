"""A rough area from the dataflow graph, to rank points without synthesis.

It counts four-input LUTs and flip-flops as on an ECP5, and leaves out DSPs and block RAMs.
"""

from collections import Counter
from typing import NamedTuple

from hlsgen.elaborate.compiled import Compiled
from hlsgen.ir import operations as op
from hlsgen.ir.graph import Compute, Constant
from hlsgen.ir.storage import Ends
from hlsgen.lowering import elements as el
from hlsgen.lowering.timing import in_block_ram
from hlsgen.target import units
from hlsgen.target.options import Options

_FLOAT_LUTS_PER_BIT = {op.FADD: 22, op.FSUB: 22, op.FMUL: 18, op.FTOI: 10, op.UTOF: 10, op.STOF: 11}
_OTHER_FLOAT_LUTS_PER_BIT = 3
_DIVIDER_CELLS_PER_BIT = 5
_REORDER_LUTS_PER_RUN = 9
_ARBITER_LUTS_PER_SITE = 50
_LUT_RAM_WORDS = 16


class Area(NamedTuple):
    luts: float
    ffs: float


def _operation(node: Compute) -> float:
    operation, width = node.operation, max(x.width for x in (*node.inputs, node.output))
    by_constant = any(isinstance(x, Constant) for x in node.inputs)
    if operation is op.JOIN or units.is_wiring(node):
        return 0
    if operation.floating:
        return width * _FLOAT_LUTS_PER_BIT.get(operation, _OTHER_FLOAT_LUTS_PER_BIT)
    if operation in op.DIVISIONS:
        return 2 * width * width
    if operation in op.SHIFTS:
        return width * (width - 1).bit_length()
    if operation in (op.AND, op.OR, op.XOR, op.EQ, op.NE):
        return width / (4 if by_constant else 1.5)
    return width


def _queue(width: int, capacity: int, options: Options) -> Area:
    pointers = 3 * capacity.bit_length()
    if capacity <= 2:
        return Area(3 + width * (capacity - 1), (width + 1) * capacity)
    if in_block_ram(width, capacity, options):
        return Area(2 * pointers, pointers + width)
    return Area(2 * pointers + width * (capacity // _LUT_RAM_WORDS) / 2, pointers)


def _element(element: el.Element, compiled: Compiled) -> Area:
    dataflow, options = compiled.dataflow, compiled.options
    width = max(map(dataflow.width, element.outputs), default=0)
    match element:
        case el.Operator():
            kept = sum(x.width for x in element.state.variables) if element.state else 0
            logic = sum(map(_operation, element.body))
            widest = max([width, *map(dataflow.width, element.inputs)])
            return Area(len(element.inputs) + logic + kept, kept + element.latency * (widest + 1))
        case el.Buffer():
            area = _queue(width, element.capacity, options)
            return (
                Area(3 + width, area.ffs) if element.transparent and element.capacity < 3 else area
            )
        case el.Fork():
            return Area(2 * len(element.outputs), len(element.outputs))
        case el.LoadSite():
            return _queue(element.memory.width, element.capacity + element.transparent, options)
        case el.Enqueue():
            bits = element.depth * element.memory.address_width
            return Area(1.5 * bits, bits + element.depth)
        case el.Queued():
            entries = options.latency_of(element.memory) + 3
            return Area(entries * (element.memory.address_width + 2), 3 * entries)
        case el.Unit():
            return Area(_DIVIDER_CELLS_PER_BIT * width, _DIVIDER_CELLS_PER_BIT * width)
        case el.Reorder():
            runs = 1 << element.admit.tag.width
            return Area(_REORDER_LUTS_PER_RUN * runs, runs + width)
        case el.Hold():
            return Area(2, sum(x.width for x in element.held))
        case el.LoopConstant():
            return Area(3, width + 1)
        case el.Mux() | el.Header():
            return Area(4 + width, 1)
        case el.Sink() | el.Rename():
            return Area(0, 0)
    return Area(3, 1)


def estimate(compiled: Compiled) -> Area:
    dataflow, options = compiled.dataflow, compiled.options
    areas = [_element(element, compiled) for element in dataflow.elements]
    inside = (x for x in dataflow.function.channels if x.ends is Ends.BOTH)
    areas += [_queue(x.width, x.depth, options) for x in inside]
    sites = Counter(
        x.memory for x in dataflow.elements if isinstance(x, el.LoadSite | el.StoreSite)
    )
    areas += [
        Area((n - 1) * (x.address_width + _ARBITER_LUTS_PER_SITE), 4 * (n - 1))
        for x, n in sites.items()
    ]
    ports = compiled.interface.ports
    areas.append(Area(5, sum(port.width for port in (*ports.inputs, *ports.results))))
    return Area(sum(area.luts for area in areas), sum(area.ffs for area in areas))
