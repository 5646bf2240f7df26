"""Checks the rules of the dataflow graph. A breach is a fault in the compiler."""

from collections import Counter
from collections.abc import Iterator
from graphlib import CycleError

from hlsgen.dataflow.buffers import OrderRegister
from hlsgen.dataflow.datapaths import Datapath
from hlsgen.dataflow.element import ANY, Carried, Element
from hlsgen.dataflow.graph import Graph
from hlsgen.dataflow.queues import Allocate
from hlsgen.ir.graph import Constant


class Malformed(AssertionError):
    def __init__(self, element: Element, problem: str) -> None:
        super().__init__(f"{element.mnemonic()} at {element.location}: {problem}")


def _needs(element: Element) -> Iterator[Carried]:
    yield from element.reads()
    for output in element.outputs:
        yield from (source for wire in output.wires for source in element.sources(wire))
    if isinstance(element, Datapath):
        yield from (Carried(element.inputs[n], wire) for wire, n in element.takes.items())


def verify(graph: Graph) -> None:
    """The rules that hold from lowering on."""
    present, invariants = set(graph.elements), graph.invariants()
    carried = {(x, wire) for each in graph.elements for x in each.outputs for wire in x.wires}
    for element in graph.elements:
        for roles, channels in zip(element.ports, (element.inputs, element.outputs), strict=True):
            if roles is not ANY and len(roles) != len(channels):
                raise Malformed(element, f"it has {len(channels)} channels for the ports {roles}")
        if any(x.producer not in present for x in element.inputs + element.receives):
            raise Malformed(element, "nothing produces one of its inputs")
        for channel, wire in _needs(element):
            stands_still = isinstance(wire, Constant) or wire in invariants
            if wire.width and not stands_still and (channel, wire) not in carried:
                raise Malformed(element, f"its input does not carry {wire}")


def verify_channels(graph: Graph) -> None:
    """The rules that hold from materialisation on."""
    uses = Counter(x for element in graph.elements for x in element.inputs + element.receives)
    for element in graph.elements:
        for channel in element.outputs + element.sends:
            if uses[channel] != 1:
                raise Malformed(element, f"a channel has {uses[channel]} consumers")
    consumers = graph.consumers()
    for register in graph.all(OrderRegister):
        fork = register.input.producer
        siblings = [consumers[output] for output in fork.outputs] if fork.is_rigid else []
        if not any(isinstance(x, Allocate) and x.memory is register.memory for x in siblings):
            raise Malformed(register, "it does not share a lazy fork with its allocation")
        if register.transparent:
            raise Malformed(register, "no register stands before the next allocation")


def verify_cycles(graph: Graph) -> None:
    """Every cycle is cut in both directions."""
    for signal, sort in ("valid", graph.in_order_of_valid), ("ready", graph.in_order_of_ready):
        try:
            sort()
        except CycleError as error:
            raise Malformed(error.args[1][0], f"its {signal} depends on itself") from None
