"""Removes the storage that only a stall could fill, where nothing can stall.

A channel is free if its ready is always high. That is proved backwards, from the elements that take
every token. Synthesis drops the enables that such a ready drives, but cannot see that a queue stays
empty.
"""

from collections import Counter

from hlsgen import dataflow as df


def remove_stall_storage(graph: df.Graph) -> None:
    users = Counter(element.port for element in graph.elements)
    consumers = graph.consumers()
    free: set[df.Channel] = set()
    removed = set()
    for element in reversed(graph.in_order(lambda _, channel: not channel.producer.back_edge)):
        if element.outputs and element.output in free:
            element.never_stalled()
            if isinstance(element, df.Buffer) and element.transparent:
                consumer = consumers[element.input] = consumers[element.output]
                consumer.replace_input(element.output, element.input)
                removed.add(element)
        is_alone = element.port is None or users[element.port] == 1
        if is_alone and free.issuperset(element.outputs) and element.stalls_only_for_outputs:
            free.update(element.inputs)
    graph.elements = [element for element in graph.elements if element not in removed]
