"""Divides nodes of one region into processes, which run at once as far as their operands allow."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

from hlsgen.ir.effects import Advance, Await, end_of
from hlsgen.ir.graph import Node, Region
from hlsgen.ir.storage import Stream
from hlsgen.ir.structure import captures
from hlsgen.ir.tasks import task_of


@dataclass(eq=False)
class Process:
    nodes: list[Node]
    follows: frozenset["Process"]
    """Those that must have ended before it begins."""
    streams: set[Stream] = field(default_factory=set)


def processes_of(nodes: Sequence[Node]) -> list[Process]:
    """Each task, and each node that uses a stream, is one. Other nodes go by what they follow."""
    processes: list[Process] = []
    quiet: dict[frozenset[Process], Process] = {}
    makers: dict[Hashable, Process] = {}
    for node in nodes:
        inner = list(Region([node]).walk())
        needs = [*captures(Region([node])), *(x.progress for x in inner if isinstance(x, Await))]
        direct = {makers[x] for x in needs if x in makers}
        follows = frozenset(direct).union(*(process.follows for process in direct))
        streams = {end.stream for x in inner if (end := end_of(x))}
        if streams or task_of(node):
            processes.append(process := Process([node], follows, streams))
        else:
            talkers = frozenset(x for x in follows if x not in quiet.values())
            if talkers not in quiet:
                processes.append(quiet.setdefault(talkers, Process([], frozenset())))
            (process := quiet[talkers]).nodes.append(node)
            process.follows |= follows - {process}
        made = [*node.outputs, *(x.progress for x in inner if isinstance(x, Advance))]
        makers |= dict.fromkeys(made, process)
    return processes
