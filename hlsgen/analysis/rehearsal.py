"""Finds how deep channels must be, by running a kernel with its circuit's concurrency.

Needs all state edges. Nests run at once unless one needs another's results, and each runs in
program order. The circuit is at least as free, so it cannot deadlock where this does not. A channel
grows only when it stands on a cycle of waits.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from itertools import product
from typing import Any

import networkx as nx

from hlsgen import limits
from hlsgen.analysis.nesting import Nesting
from hlsgen.errors import Failure
from hlsgen.ir.calls import Call
from hlsgen.ir.effects import Allocate, Emit, Poll, StreamEnd, Take, end_of
from hlsgen.ir.graph import Compute, Constant, Node, Region, Value
from hlsgen.ir.interpreter import Interpreter
from hlsgen.ir.processes import processes_of
from hlsgen.ir.storage import Ends, Stream
from hlsgen.ir.structure import Conditional, Function, Loop, made_from, regions_of
from hlsgen.ir.tasks import Task
from hlsgen.network import Coroutine, Network, Queue, Wait

_ITERATIONS = 3_000_000
"""Of a call that has deadlocked. It bounds the wait for the message to some tens of seconds."""
_QUIET_ITERATIONS = 10_000, 400_000
"""The least and the most with no channel grown, after which all are taken to be deep enough."""


class _TightNetwork(Network):
    def increment(self, queue: Queue) -> int:
        return max(queue.room // 32, 1)


class _PacedNetwork(_TightNetwork):
    """Offers an item of the input only when all else has stopped, and `fed` has room for it all.

    A free-running circuit then puts out all that software does, wherever its input ends.
    """

    def __init__(self, fed: Collection[Queue]) -> None:
        super().__init__(is_free_running=True)
        self._fed, self._is_asked, self._is_offered = fed, False, False

    def await_item(self) -> None:
        self._is_asked, self._is_offered = True, False
        self.wait(Wait(lambda: self._is_offered))

    def may_matter(self, writer: Coroutine) -> bool:
        return writer.wait is not None and writer.wait.queue in self._fed

    def unblock(self) -> bool:
        if super().unblock():
            return True
        self._is_offered, self._is_asked = self._is_asked, False
        return self._is_offered


class _Rehearsal(Interpreter):
    def depths(self, call: Call) -> dict[Stream, int]:
        """Of the channels that had to grow, as far as the run came."""
        self._waiting = {}
        with suppress(Failure):
            self(call)
        inner = (x for x in self._function.streams if x.ends is Ends.BOTH)
        return {x: self._queues[x].room for x in inner if self._queues[x].room > x.depth}

    def _new_network(self) -> Network:
        return _TightNetwork(is_free_running=True)

    def _begin(self, call: Call) -> None:
        super()._begin(call)
        for stream, queue in self._queues.items():
            queue.may_grow = stream.declared is stream

    def _spans(self, region: Region) -> list[list[Node]]:
        talkers = [x for x in region.nodes if any(map(end_of, Region([x]).walk()))]
        is_concurrent = sum(bool(node.regions) for node in talkers) > 1
        has_loops = any(isinstance(x, Loop) for x in Region(talkers).walk())
        # A full load-store queue holds up accesses that no edge joins.
        is_concurrent &= not any(isinstance(node, Allocate) for node in region.nodes)
        return [region.nodes] if is_concurrent and has_loops else super()._spans(region)


def needed_depths(function: Function, call: Call) -> dict[Stream, int]:
    """What would have been enough for this call."""
    return _Rehearsal(function, _ITERATIONS).depths(call)


def depths_for_any_call(
    function: Function, nesting: Nesting, trips: Mapping[Loop, int]
) -> dict[Stream, int]:
    """For the channels with no stated depth, as far as constants decide the traffic."""
    if not any(stream.may_grow for stream in function.streams):
        return {}
    if not (reconverging := _reconverging(function, nesting)):
        return {}
    loops = (x for x in nesting.context if isinstance(x, Loop))
    frame = sum(math.prod(trips.get(x, 1) for x in (*nesting.context[y].loops, y)) for y in loops)
    least, most = _QUIET_ITERATIONS
    rehearsal = _Blind(function, min(least + 3 * frame, most), reconverging)
    depths = rehearsal.depths(Call(defaultdict(int)))
    return {x: depth for x, depth in depths.items() if depth < limits.DEPTH}


def _reconverging(function: Function, nesting: Nesting) -> set[Stream]:
    """The channels that are not the only way between their two nests. Others may have any depth."""
    sites: dict[StreamEnd, list[Node]] = defaultdict(list)
    for node in nesting.context:
        if (end := end_of(node)) and end.stream.ends is Ends.BOTH:
            sites[end].append(node)
    graph: nx.MultiGraph = nx.MultiGraph()
    for stream in (end.stream for end in list(sites) if end.reads):
        pairs = product(sites[StreamEnd(stream, False)], sites[StreamEnd(stream, True)])
        graph.add_edges_from({nesting.parting(*pair) for pair in pairs}, stream=stream)
    for region in regions_of(function.body):
        for process in processes_of(region.nodes) if any(x in graph for x in region.nodes) else ():
            earlier = (x.nodes[0] for x in process.follows if x.nodes[0] in graph)
            graph.add_edges_from([(x, process.nodes[0]) for x in earlier])
    bridges = {frozenset(pair) for pair in nx.bridges(graph)}
    edges: list[tuple[Node, Node, Stream | None]] = list(graph.edges(data="stream"))
    return {
        stream
        for *pair, stream in edges
        if stream and not (frozenset(pair) in bridges and all(node.regions for node in pair))
    }


class _Unknown(dict[Value, Any]):
    def __missing__(self, value: Value) -> int | None:
        return 1 if isinstance(value, Task) else value.bits if isinstance(value, Constant) else None


class _Blind(_Rehearsal):
    """Knows no argument and no item. A loop whose count it cannot tell goes on.

    If it cannot tell whether an item moves, it assumes so. On one of the `reconverging` channels
    that could upset the balance, so there it gives up.
    """

    def __init__(
        self, function: Function, quiet_iterations: int, reconverging: Collection[Stream]
    ) -> None:
        super().__init__(function, quiet_iterations)
        self._reconverging = reconverging
        self._queues = {stream: Queue(stream.depth) for stream in function.streams}
        for stream, queue in self._queues.items():
            queue.may_grow = stream.may_grow
        inputs = [stream for stream in function.streams if stream.ends is Ends.INPUT]
        self._paced = inputs if function.is_free_running and not inputs[1:] else []
        self._pacer = _PacedNetwork({self._queues[x] for x in _fed_by(self._paced, function)})
        self._talkers = {x for x in function.body.walk() if any(map(end_of, Region([x]).walk()))}
        self._needed = self._talkers | set(self._deciders())

    def _deciders(self) -> Iterator[Node]:
        pending = [value for node in self._talkers for value in _steering(node)]
        seen = set(pending)
        for value in pending:
            if isinstance(value.node, Compute | Conditional | Loop):
                yield value.node
                fresh = set(made_from(value)) - seen
                pending += fresh
                seen |= fresh

    def _begin(self, call: Call) -> None:
        self._values = _Unknown()  # type: ignore[assignment]

    def _new_network(self) -> Network:
        return self._pacer

    def _end(self, call: Call) -> None:
        pass

    def _spans(self, region: Region) -> list[list[Node]]:
        spans = super()._spans(region)
        return [span for span in spans if span[1:] or span[0] in self._needed]

    def _carry_out(self, node: Node) -> None:
        if node not in self._needed:
            return
        operands: list[Any] = [self._values[value] for value in node.inputs]
        if isinstance(node, Compute) and None not in operands:
            super()._carry_out(node)
        else:
            results = self._blindly(node, operands) or [None] * len(node.outputs)
            self._values.update(zip(node.outputs, results, strict=True))

    def _blindly(self, node: Node, operands: list[Any]) -> list[Any]:
        steering = [self._values[value] for value in _steering(node)]
        match node:
            case Loop():
                return self._loop(node, operands)
            case Conditional() if operands[0] is not None:
                return self._execute(node, operands)
            case Conditional() if loops := [arm for arm in node.regions if _has_loop(arm)]:
                return self._run(loops[0]) if node in self._talkers else []
        if None in steering or isinstance(node, Poll):
            if any(end.stream in self._reconverging for end in _ends_in(Region([node]))):
                raise Failure("the traffic depends on data")
        if isinstance(node, Conditional):
            self._run(max(node.regions, key=lambda arm: len(_ends_in(arm))))
        elif (end := end_of(node)) and not (isinstance(node, Poll) and not node.moves):
            for _ in range(sum(x != 0 for x in steering) if steering else 1):
                self._move(node, end)
        return []

    def _move(self, node: Node, end: StreamEnd) -> None:
        queue = self._queues[end.stream]
        if end.stream in self._paced:
            self._pacer.await_item()
        elif end.stream.ends is Ends.BOTH and end.reads:
            self._take(node, end.stream)
        elif end.stream.ends is Ends.BOTH:
            room = queue.room
            self._network.put(queue, None)
            if queue.room > room:
                self._left = self._iterations

    def _repeats(self, loop: Loop, repeat: Any) -> bool:
        return loop in self._talkers if repeat is None else bool(repeat)


def _fed_by(inputs: list[Stream], function: Function) -> set[Stream]:
    """The channels of the outermost loops that read these, and so on."""
    graph: nx.DiGraph = nx.DiGraph()
    for node, context in Nesting(function).context.items():
        if (end := end_of(node)) and context.loops:
            pair = end.stream, context.loops[0]
            graph.add_edge(*(pair if end.reads else pair[::-1]))
    reached = (x for stream in inputs if stream in graph for x in nx.descendants(graph, stream))
    return {x for x in reached if isinstance(x, Stream)}


def _steering(node: Node) -> list[Value]:
    """What decides how often it uses a stream."""
    if isinstance(node, Conditional | Loop):
        return list(node.control())
    return node.inputs[:-1:2] if isinstance(node, Take | Emit) else []


def _ends_in(region: Region) -> list[StreamEnd]:
    return list(filter(None, map(end_of, region.walk())))


def _has_loop(region: Region) -> bool:
    return any(isinstance(node, Loop) for node in region.walk())
