"""A kernel as tasks that run at once, and the streams that join them."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from hlsgen import dataflow as df
from hlsgen.compiler import Compiled
from hlsgen.errors import Location
from hlsgen.ir import tasks as ir
from hlsgen.ir.effects import StreamEnd, end_of
from hlsgen.ir.graph import Node, Region
from hlsgen.ir.storage import Ends, Stream
from hlsgen.ir.structure import Loop
from hlsgen.report.summary import varies


@dataclass(eq=False)
class TaskNode:
    """A statement of a `tasks()` block, or an outermost loop that uses a stream."""

    name: str
    location: Location | None
    is_declared: bool = False
    loops: list[df.Loop] = field(default_factory=list)
    sites: dict[StreamEnd, list[df.Loop | None]] = field(default_factory=dict)
    """For each end that it uses, the innermost loop around each use."""
    ii: str = ""
    """That of the slowest of the innermost loops in which it gets or puts, by itself."""

    @property
    def inputs(self) -> list[Stream]:
        return [x.stream for x in self.sites if x.reads and not self._keeps(x.stream)]

    @property
    def outputs(self) -> list[Stream]:
        return [x.stream for x in self.sites if not x.reads and not self._keeps(x.stream)]

    def _keeps(self, stream: Stream) -> bool:
        return StreamEnd(stream, True) in self.sites and StreamEnd(stream, False) in self.sites


class Edge(NamedTuple):
    """A stream argument stands for its own far end."""

    stream: Stream
    writer: TaskNode | Stream
    reader: TaskNode | Stream


class TaskGraph(NamedTuple):
    tasks: list[TaskNode]
    edges: list[Edge]

    @property
    def streams(self) -> list[Stream]:
        return list(dict.fromkeys(edge.stream for edge in self.edges))

    @property
    def ports(self) -> list[Stream]:
        return [stream for stream in self.streams if stream.ends is not Ends.BOTH]

    def task_around(self, loop: df.Loop) -> TaskNode | None:
        return next((task for task in self.tasks if loop in task.loops), None)


def network_of(compiled: Compiled) -> TaskGraph | None:
    """None unless several tasks are declared, or loops are joined by a channel."""
    tasks = _Finder(compiled).tasks()
    users: dict[StreamEnd, list[TaskNode | Stream]] = defaultdict(list)
    for task in tasks:
        task.ii = _interval(task, compiled)
        for end in task.sites:
            users[end].append(task)
    edges = []
    for stream in compiled.function.streams:
        writers = [stream] if stream.ends is Ends.INPUT else users[StreamEnd(stream, False)]
        readers = [stream] if stream.ends is Ends.OUTPUT else users[StreamEnd(stream, True)]
        edges += [Edge(stream, writer, reader) for writer in writers for reader in readers]
    is_joined = any(x.stream.ends is Ends.BOTH and x.writer is not x.reader for x in edges)
    is_concurrent = is_joined or any(task.is_declared for task in tasks)
    return (
        TaskGraph(tasks, edges) if is_concurrent and sum(bool(x.loops) for x in tasks) > 1 else None
    )


class _Finder:
    def __init__(self, compiled: Compiled) -> None:
        self._function = function = compiled.function
        loops = (node for node in function.body.walk() if isinstance(node, Loop))
        self._lowered = dict(zip(loops, compiled.graph.loops, strict=True))
        self._found: dict[ir.Task | Node, TaskNode] = {}
        self._rest = TaskNode(function.name, function.location)

    def tasks(self) -> list[TaskNode]:
        self._visit(self._function.body, self._rest, None)
        tasks = [x for x in self._found.values() if x.is_declared and (x.sites or x.loops)]
        others = [x for x in self._found.values() if not x.is_declared and x.sites]
        # What only primes a channel before the tasks begin would clutter the drawing.
        if not tasks:
            tasks, others = others, []
        for task in *others, self._rest:
            if task.sites.keys() - {end for each in tasks for end in each.sites}:
                tasks.append(task)
        for number, task in enumerate(x for x in tasks if not x.name):
            task.name = f"loop {number + 1}"
        return tasks

    def _visit(self, region: Region, owner: TaskNode, around: df.Loop | None) -> None:
        for node in region.nodes:
            task, loop = owner, around
            if (declared := ir.task_of(node)) and declared.is_declared:
                task = TaskNode(declared.name, declared.location, is_declared=True)
                task = self._found.setdefault(declared, task)
            elif isinstance(node, Loop):
                if owner is self._rest:
                    task = self._found[node] = TaskNode("", node.location)
                task.loops.append(loop := self._lowered[node])
            elif (end := end_of(node)) and not end.is_relays:
                task.sites.setdefault(StreamEnd(end.stream.declared, end.reads), []).append(loop)
            for inner in node.regions:
                self._visit(inner, task, loop)


def _interval(task: TaskNode, compiled: Compiled) -> str:
    talking = [x for x in task.loops if any(x in loops for loops in task.sites.values())]
    loops = talking or task.loops
    innermost = [x for x in loops if not any(y is not x and y.is_within(x) for y in loops)]
    if not innermost:
        return ""
    reports = dict(zip(compiled.graph.loops, compiled.loops, strict=True))
    slowest = max(innermost, key=lambda loop: reports[loop].own_ii)
    return f"{reports[slowest].own_ii:,}" + "+" * varies(slowest, compiled.graph)
