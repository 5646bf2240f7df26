"""Works out which wires each channel carries: those that something after it needs."""

from hlsgen import dataflow as df
from hlsgen.ir.graph import Compute, Constant, Value


def route(graph: df.Graph) -> None:
    """Also drops the operations, loop variables and arrays' addresses that nothing needs."""
    carried: dict[df.Channel, dict[Value, None]] = {
        channel: {} for element in graph.elements for channel in element.outputs
    }
    invariants, used = graph.invariants(), set[Value]()
    needs = {datapath: _Needs(datapath, used) for datapath in graph.all(df.Datapath)}
    pending = [read for element in graph.elements for read in element.reads()]
    for datapath, need in needs.items():
        if state := datapath.state:
            pending += (
                x for y in (state.repeat, *state.optional.values()) for x in need.sources(y)
            )
    while pending:
        channel, wire = pending.pop()
        if wire in invariants:
            used.add(wire)
        elif not isinstance(wire, Constant) and wire.width and wire not in carried[channel]:
            carried[channel][wire] = None
            source = channel.producer
            pending += (needs[source] if isinstance(source, df.Datapath) else source).sources(wire)
    for channel, wires in carried.items():
        channel.wires = list(wires)
    for need in needs.values():
        need.prune()
    graph.arrays = [array for array in graph.arrays if array.address in used]


class _Needs:
    """The values that one datapath must have. Those that it is not given are added to `used`."""

    def __init__(self, datapath: df.Datapath, used: set[Value]) -> None:
        self._datapath, self._used = datapath, used
        self._computes = {node.output: node for node in datapath.body}
        self._needed: set[Value] = set()

    def sources(self, wire: Value) -> list[df.Carried]:
        """What more it must take from its inputs in order to have `wire`."""
        datapath, taken, pending = self._datapath, [], [wire]
        while pending:
            if (value := pending.pop()) in self._needed or not value.width:
                continue
            self._needed.add(value)
            if value in self._computes:
                pending += self._computes[value].inputs
            elif value in datapath.takes:
                taken.append(df.Carried(datapath.inputs[datapath.takes[value]], value))
            elif datapath.state and value in datapath.state.variables:
                initial, after = datapath.state.variables[value]
                taken += [df.Carried(datapath.entry, initial)] if datapath.entry else []
                pending.append(after)
            else:
                self._used.add(value)
        return taken

    def prune(self) -> None:
        datapath, needed = self._datapath, self._needed
        datapath.body = self._in_order()
        datapath.takes = {x: number for x, number in datapath.takes.items() if x in needed}
        datapath.held = {x: held for x, held in datapath.held.items() if x in needed}
        if state := datapath.state:
            state.variables = {x: pair for x, pair in state.variables.items() if x in needed}

    def _in_order(self) -> list[Compute]:
        """Each after its operands."""
        placed: dict[Value, Compute] = {}
        pending = [value for value in reversed(self._computes) if value in self._needed]
        while pending:
            node = self._computes[pending[-1]]
            if missing := [x for x in node.inputs if x in self._computes and x not in placed]:
                pending += missing
            else:
                placed[pending.pop()] = node
        return list(placed.values())
