"""When data and valid settle on each channel, and registers for the paths that are too long."""

from hlsgen import dataflow as df
from hlsgen.dataflow.delays import FANOUT, Delays
from hlsgen.target.options import Options


def open_back_edges(graph: df.Graph) -> None:
    """Every back edge cuts ready. It need not cut valid if each way round has a register."""
    consumers = graph.consumers()
    for buffer in graph.all(df.Buffer):
        if buffer.back_edge and buffer.loop is not None:
            outermost = buffer.loop
            while outermost.outer is not None:
                outermost = outermost.outer
            pending, seen = [buffer.output], set()
            while pending and buffer not in seen:
                consumer = consumers[channel := pending.pop()]
                passes = consumer is buffer or consumer.passes_valid(channel)
                if passes and consumer not in seen and consumer.leaves is not outermost:
                    seen.add(consumer)
                    pending += consumer.outputs
            buffer.transparent = buffer not in seen and buffer.capacity == 2


def settle(graph: df.Graph, options: Options) -> Delays:
    """Finds when every signal settles, and cuts nothing."""
    delays = Delays(graph.elements, options)
    for element in graph.in_order_of_valid():
        _propagate(element, delays)
    return delays


def cut_forward_paths(graph: df.Graph, options: Options) -> bool:
    """Tells whether it added a cycle anywhere."""
    delays, order, changed = Delays(graph.elements, options), graph.in_order_of_valid(), False
    for element in order:
        changed |= _register_late_inputs(graph, element, delays, passing=True)
        _propagate(element, delays)
    for element in order:
        changed |= _register_late_inputs(graph, element, delays, passing=False)
        latency = element.latency
        element.reschedule(delays)
        changed |= element.latency != latency
    return changed


def _register_late_inputs(
    graph: df.Graph, element: df.Element, delays: Delays, passing: bool
) -> bool:
    """Of those through which valid passes, or of the others."""
    if element.takes_late_inputs:
        return False
    inputs = [x for x in element.inputs if element.passes_valid(x) == passing]
    late = [x for x in inputs if not x.producer.is_rigid and _is_late(element, x, delays)]
    for channel in late:
        source = channel.producer
        _propagate(source if source.cut_valid() else graph.insert_buffer(element, channel), delays)
    return bool(late)


def _is_late(element: df.Element, channel: df.Channel, delays: Delays) -> bool:
    """A register is of use only if more than a gate lies before it, or for a valid, two."""
    gate, budget, valid = delays.gate, delays.options.budget, delays.valid[channel]
    if valid > 2 * gate and valid + (1 + FANOUT) * gate > budget:
        return True
    wires = {wire: time for wire, time in delays.data[channel].items() if time > gate}
    if not wires:
        return False
    every_wire, some_wires = element.logic_ahead(channel, delays)
    # What passes through must still reach a register afterwards.
    budget -= gate * element.passes_valid(channel)
    return any(time + max(every_wire, some_wires.get(x, 0)) > budget for x, time in wires.items())


def _propagate(element: df.Element, delays: Delays) -> None:
    """Finds when the element's outputs settle."""
    passing = [delays.valid[x] for x in element.inputs if element.passes_valid(x)]
    valid = max(*passing, delays.steering(element)) + delays.handshake(element) if passing else 0
    for channel in element.outputs:
        stored = element.storage_settles(channel, delays)
        delays.valid[channel] = max(valid, stored.valid)
        arrival = element.wires_settle(channel, delays)
        delays.data[channel] = {x: max(arrival.get(x, 0), stored.data) for x in channel.wires}
