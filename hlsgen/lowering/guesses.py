"""Keeps an iteration from waiting for the guess that follows it.

A guessing datapath decides whether its loop goes on only once the iteration's token has been taken.
Slack matching lets a token wait where it is for part of an interval, but this one would wait for
ever if whatever must take it needs that decision.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable

from hlsgen import dataflow as df


def free_guesses(graph: df.Graph) -> None:
    for guessing in graph.all(df.GuessingDatapath):
        if not guessing.capacity and _waits_for_itself(guessing, graph):
            taker = graph.consumers()[guessing.output]
            graph.insert_buffer(taker, guessing.output).transparent = True


def _waits_for_itself(guessing: df.GuessingDatapath, graph: df.Graph) -> bool:
    consumers, loop = graph.consumers(), guessing.loop
    inside = {x for x in graph.elements if x.loop and loop and x.loop.is_within(loop)} - {guessing}
    users: dict[Hashable, list[df.Element]] = defaultdict(list)
    for element in inside:
        if element.attachment:
            users[element.attachment.resource].append(element)

    def taking_with(element: df.Element) -> list[df.Element]:
        return [] if element.capacity else [consumers[x] for x in element.outputs]

    def waiting_for(element: df.Element) -> list[df.Element]:
        """In the same iteration. A memory or a stream may make any of its users wait."""
        if element not in inside or (element.back_edge and element.loop is loop):
            return []
        others = users[element.attachment.resource] if element.attachment else []
        return [*others, *(consumers[x] for x in element.outputs + element.sends)]

    takers = _reached(consumers[guessing.output], taking_with)
    waiters = _reached(consumers[guessing.decisions], waiting_for)
    return not takers.isdisjoint(waiters)


def _reached(
    first: df.Element, onward: Callable[[df.Element], Iterable[df.Element]]
) -> set[df.Element]:
    found, pending = set(), [first]
    while pending:
        if (element := pending.pop()) not in found:
            found.add(element)
            pending += onward(element)
    return found
