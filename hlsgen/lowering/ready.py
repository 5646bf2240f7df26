"""Cuts the ready paths that are too long. Ready runs backwards, and cutting it costs no cycle."""

import math

from hlsgen.ir.graph import Value
from hlsgen.lowering import elements as el
from hlsgen.lowering.timing import ENABLE, Timing, in_order

_ALWAYS = -math.inf
"""When a ready that is tied high settles."""


def _passes_ready(element: el.Element) -> bool:
    if isinstance(element, el.Buffer):
        return element.capacity == 1 and not element.transparent
    if isinstance(element, el.LoadSite):
        return element.as_register
    registered = el.Unit | el.Reorder | el.Queued | el.StoreSite | el.Send
    return bool(element.outputs) and not isinstance(element, registered)


def cut_ready_paths(timing: Timing) -> None:
    """Prefers a second slot in a register that is there already to a new skid buffer."""
    dataflow = timing.dataflow
    limit = timing.options.budget - ENABLE * timing.gate
    consumers = dataflow.consumers()
    order = in_order(dataflow, lambda element, _: _passes_ready(element))
    behind: dict[Value, float] = {}
    settles: dict[Value, float] = {}
    for element in order:
        through = _passes_ready(element) and not isinstance(element, el.Buffer | el.LoadSite)
        farthest = max((behind[x] for x in element.inputs), default=0) if through else 0
        behind |= dict.fromkeys(element.outputs, farthest + timing.step(element))
        if not _passes_ready(element):
            settles |= {x: _own_ready(timing, element, x) for x in element.inputs}

    for element in filter(_passes_ready, reversed(order)):
        step = timing.step(element)
        time = max(settles[channel] for channel in element.outputs) + step
        if isinstance(element, el.Buffer) and time + behind[element.inputs[0]] > limit:
            element.capacity, time = 2, 0
        elif not (isinstance(element, el.Fork) and element.lazy):
            for channel in element.outputs:
                if settles[channel] > max(limit - step, 2 * timing.gate):
                    dataflow.insert_buffer(consumers[channel], channel).transparent = True
                    settles[channel] = 0
            time = max(settles[channel] for channel in element.outputs) + step
        for channel in element.inputs:
            tied = time == _ALWAYS and len(element.inputs) == 1
            tied &= isinstance(element, el.Passing | el.Rename)
            settles[channel] = time if tied else max(time, _own_ready(timing, element, channel))
        if isinstance(element, el.Operator) and element.state and not element.state.runs_again:
            settles |= dict.fromkeys(element.inputs[len(element.joined) :], 0)


def _own_ready(timing: Timing, element: el.Element, channel: Value) -> float:
    """When that input's ready could settle, if those of the element's outputs came at once."""
    match element:
        case el.Sink() | el.Finish() | el.Reorder():
            return _ALWAYS
        case el.LoadSite() if element.checks:
            return max([timing.valid[channel], *timing.data[channel].values()]) + timing.issue(
                element
            )
        case el.Site() if timing.sharing(element) > 1:
            return timing.valid[channel] + timing.issue(element)
        case el.Operator() if element.state and channel not in element.joined:
            return timing.through(element).get(element.state.repeat, 0) + timing.handshake
    times = [timing.valid[x] for x in element.inputs] if len(element.inputs) > 1 else []
    if isinstance(element, el.Branch | el.Mux | el.Header):
        times += [timing.data[x].get(wire, 0) for x, wire in element.reads()]
    return max(times, default=0) + timing.step(element)
