"""The steps from a structured function to a buffered dataflow graph, in order."""

from collections import Counter
from collections.abc import Callable

from hlsgen.ir.structure import Function
from hlsgen.lowering import elements as el
from hlsgen.lowering import materialise, wires
from hlsgen.lowering.lower import lower
from hlsgen.lowering.ready import cut_ready_paths
from hlsgen.lowering.schedule import schedule
from hlsgen.lowering.slack import match_slack
from hlsgen.lowering.throughput import Throughput
from hlsgen.lowering.timing import Timing, passes_valid
from hlsgen.passes.dead_nodes import eliminate_dead_nodes
from hlsgen.target.options import Options

STAGES = ("lower", "materialise", "buffer")

_ROUNDS = 4
"""Buffers for slack and for ready have delays of their own, which may call for more registers."""


def build_dataflow(
    function: Function, options: Options, observe: Callable[[str, Function], None]
) -> el.Dataflow:
    dataflow = lower(function, options)
    graph = dataflow.function
    eliminate_dead_nodes(graph)
    materialise.erase_wires(graph)
    observe("lower", graph)
    materialise.add_forks_and_sinks(graph)
    materialise.simplify_forks(graph)
    materialise.make_forks_lazy(graph)
    observe("materialise", graph)

    wires.route(dataflow)
    _choose_loads(dataflow, options)
    for element in dataflow.elements:
        if isinstance(element, el.Operator):
            schedule(element, {}, options)
    _open_back_edges(dataflow)
    _place_buffers(dataflow, options)
    materialise.verify_channels(graph)
    observe("buffer", graph)
    dataflow.loops = Throughput(dataflow, options).report()
    return dataflow


def _place_buffers(dataflow: el.Dataflow, options: Options) -> None:
    if not options.mhz:
        match_slack(dataflow, options)
        return
    timing = Timing(dataflow, options)
    timing.cut_forward_paths()
    for rounds_left in reversed(range(_ROUNDS)):
        match_slack(dataflow, options)
        timing.settle()
        cut_ready_paths(timing)
        if not rounds_left or not timing.cut_forward_paths():
            break


def _choose_loads(dataflow: el.Dataflow, options: Options) -> None:
    readers = Counter(
        x.memory for x in dataflow.elements if isinstance(x, el.LoadSite | el.Send) and x.memory
    )
    for load in dataflow.elements:
        if isinstance(load, el.LoadSite):
            is_ram = options.is_ram(load.memory)
            load.as_register = is_ram and readers[load.memory] == 1
            # Under a clock, what comes from outside goes straight into a register.
            load.transparent = is_ram or not options.mhz
            load.latency += not load.transparent


def _open_back_edges(dataflow: el.Dataflow) -> None:
    """Every back edge cuts ready. It need not cut valid if each way round has a register."""
    consumers = dataflow.consumers()
    for buffer in dataflow.elements:
        if isinstance(buffer, el.Buffer) and buffer.back_edge:
            pending, seen = [buffer.output], set()
            while pending and buffer not in seen:
                consumer = consumers[channel := pending.pop()]
                passes = consumer is buffer or passes_valid(
                    consumer, consumer.inputs.index(channel)
                )
                if passes and consumer not in seen:
                    seen.add(consumer)
                    pending += consumer.outputs
            buffer.transparent = buffer not in seen and buffer.capacity == 2
