"""Cuts the ready paths that are too long. Ready runs backwards, and cutting it costs no cycle."""

from hlsgen import dataflow as df
from hlsgen.dataflow.delays import ALWAYS, FANOUT
from hlsgen.lowering.timing import settle
from hlsgen.target.options import Options


def cut_ready_paths(graph: df.Graph, options: Options) -> None:
    """Prefers a second slot in a buffer that is there already to a new one."""
    delays, consumers = settle(graph, options), graph.consumers()
    limit = options.budget - FANOUT * options.gate
    passing = {x for x in graph.elements if any(map(x.passes_ready, x.inputs))}
    order = graph.in_order(lambda element, _: element in passing)
    behind: dict[df.Channel, float] = {}
    """The logic that a channel's ready meets on its way back to the nearest buffer."""
    settles: dict[df.Channel, float] = {}
    for element in order:
        goes_on = element in passing and not element.is_buffer
        farthest = max(behind[x] for x in element.inputs) if goes_on else 0
        behind |= dict.fromkeys(element.outputs, farthest + delays.handshake(element))
        if element not in passing:
            settles |= {x: element.ready_settles(x, delays) for x in element.inputs}

    for element in reversed(order):
        if element not in passing and (element.inputs or not element.outputs):
            continue
        step = delays.handshake(element)
        time = max(settles[channel] for channel in element.outputs) + step
        if element.is_buffer and time + behind[element.input] > limit and element.cut_ready():
            time = 0
        elif not element.is_rigid:
            for channel in element.outputs:
                if settles[channel] > max(limit - step, 2 * options.gate):
                    graph.insert_buffer(consumers[channel], channel).transparent = True
                    settles[channel] = 0
            time = max(settles[channel] for channel in element.outputs) + step
        for channel in element.inputs:
            if time == ALWAYS and element.ready_follows_outputs:
                settles[channel] = ALWAYS
            else:
                through = time if element.passes_ready(channel) else ALWAYS
                settles[channel] = max(through, element.ready_settles(channel, delays))
