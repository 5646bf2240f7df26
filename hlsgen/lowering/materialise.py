"""Materialisation, as in Dynamatic: afterwards every channel has exactly one consumer."""

from collections import Counter, defaultdict

from hlsgen import dataflow as df
from hlsgen.lowering.wires import route


def materialise(graph: df.Graph) -> None:
    add_forks_and_sinks(graph)
    make_forks_lazy(graph)
    route(graph)


def _takes_items(element: df.Element) -> bool:
    return any(isinstance(channel.producer, df.Head) for channel in element.inputs)


def remove_dead_elements(graph: df.Graph) -> None:
    live: set[df.Element] = set()
    pending = [x for x in graph.elements if x.has_effect or _takes_items(x)]
    while pending:
        if (element := pending.pop()) not in live:
            live.add(element)
            pending += (channel.producer for channel in element.inputs)
    graph.elements = [element for element in graph.elements if element in live]


def remove_idle_datapaths(graph: df.Graph) -> None:
    """Those that only pass on their one input."""
    idle = {
        x.output: x.input
        for x in graph.all(df.Datapath)
        if len(x.inputs) == 1 and not x.body and x.state is None
    }
    graph.elements = [x for x in graph.elements if idle.keys().isdisjoint(x.outputs)]
    for element in graph.elements:
        for position, channel in enumerate(element.inputs):
            while channel in idle:
                channel = element.inputs[position] = idle[channel]


def _fork(graph: df.Graph, channel: df.Channel, outputs: list[df.Channel]) -> df.Fork:
    source = channel.producer
    fork = df.Fork(inputs=[channel], outputs=outputs, loop=source.loop, location=source.location)
    return graph.add(fork)


def add_forks_and_sinks(graph: df.Graph) -> None:
    """A channel with no use gets a sink, and one with several an eager fork."""
    uses = defaultdict(list)
    for element in graph.elements:
        for position, channel in enumerate(element.inputs):
            uses[channel].append((element, position))
    for source in list(graph.elements):
        for channel in source.outputs:
            if not uses[channel]:
                graph.add(df.Sink(inputs=[channel], loop=source.loop, location=source.location))
            elif len(uses[channel]) > 1:
                fork = _fork(graph, channel, [df.Channel() for _ in uses[channel]])
                for (user, position), output in zip(uses[channel], fork.outputs, strict=True):
                    user.inputs[position] = output


def make_forks_lazy(graph: df.Graph) -> None:
    """A state token goes on towards the next allocation only as this one takes it.

    With the register on that path, no later allocation comes first, or in the same cycle. The
    fork's other outputs stay eager, behind a buffer, since they may wait for this very group.
    """
    consumers = graph.consumers()
    for fork in graph.all(df.Fork):
        queues = {
            output: consumer.memory
            for output in fork.outputs
            if isinstance(consumer := consumers[output], df.Allocate | df.OrderRegister)
        }
        paths = Counter(queues.values())
        if not (lazy := [output for output, memory in queues.items() if paths[memory] > 1]):
            continue
        eager = [output for output in fork.outputs if output not in lazy]
        fork.lazy, fork.outputs = True, lazy
        if eager:
            slot = df.Buffer(
                inputs=[fork.add_output(df.Channel())],
                outputs=[] if eager[1:] else eager,
                transparent=True,
                loop=fork.loop,
                location=fork.location,
            )
            graph.add(slot)
            if eager[1:]:
                _fork(graph, slot.output, eager)
