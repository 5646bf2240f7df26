"""Works out which wires each channel carries: those that something after it needs."""

from hlsgen.ir.graph import Compute, Constant, Value
from hlsgen.lowering import elements as el


def route(dataflow: el.Dataflow) -> None:
    carried: dict[Value, dict[Value, None]] = {
        channel: {} for element in dataflow.elements for channel in element.outputs
    }
    needed: dict[el.Operator, set[Value]] = {}
    pending = [read for element in dataflow.elements for read in element.reads()]
    for element in dataflow.elements:
        if isinstance(element, el.Operator):
            needed[element] = set()
            pending += _need(element, element.state.repeat, needed) if element.state else []
    while pending:
        channel, wire = pending.pop()
        if wire in dataflow.steady:
            dataflow.needed.add(wire)
        elif not isinstance(wire, Constant) and wire.width and wire not in carried[channel]:
            carried[channel][wire] = None
            source = el.producer(channel)
            if isinstance(source, el.Operator):
                pending += _need(source, wire, needed)
            else:
                pending += source.sources(wire)
    dataflow.wires = {channel: list(wires) for channel, wires in carried.items()}
    for operator, values in needed.items():
        dataflow.needed.update(held for x, held in operator.steady.items() if x in values)
        operator.body = _in_order(operator, values)
        if operator.state:
            variables = operator.state.variables
            operator.state.variables = {x: pair for x, pair in variables.items() if x in values}


def _need(
    operator: el.Operator, wire: Value, needed: dict[el.Operator, set[Value]]
) -> list[el.Carried]:
    """What the operator must take from its inputs in order to have `wire`."""
    taken, pending, state = [], [wire], operator.state
    while pending:
        if (value := pending.pop()) in needed[operator] or not value.width:
            continue
        needed[operator].add(value)
        if value in operator.computes:
            pending += operator.computes[value].inputs
        elif value in operator.origins:
            taken.append(el.Carried(operator.inputs[operator.origins[value]], value))
        elif state and value in state.variables:
            initial, after = state.variables[value]
            taken += [el.Carried(operator.inputs[-1], initial)] if state.has_entry else []
            pending.append(after)
    return taken


def _in_order(operator: el.Operator, needed: set[Value]) -> list[Compute]:
    placed: dict[Value, Compute] = {}
    pending = [value for value in operator.computes if value in needed]
    while pending:
        node = operator.computes[pending[-1]]
        missing = [x for x in node.inputs if x in operator.computes and x not in placed]
        if missing:
            pending += missing
        else:
            placed[pending.pop()] = node
    return list(placed.values())
