"""Turns a nest that reads a stream into a state machine, which takes an item in each step.

Needs memory's state edges, but not yet those of streams. Afterwards the nest is one loop, with one
`Take` for each stream that steers it and one `Emit` for each that it writes. A step runs from one
get to the next, across the ends of loops too, so no cycle is lost between packets.

Sound because each step does what the nest did between those two gets. Only puts move, to the end of
their step, and no get lies between.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import count

import networkx as nx

from hlsgen.analysis.recurrences import flow_graph
from hlsgen.ir.effects import Advance, Allocate, Announce, Await, Get, Poll, Put, Request, end_of
from hlsgen.ir.graph import TRUE, Node, Region, nothing
from hlsgen.ir.lookahead import Lookahead
from hlsgen.ir.storage import Stream
from hlsgen.ir.structure import Conditional, Decision, Loop, captures, substitute
from hlsgen.ir.subroutines import Invoke
from hlsgen.ir.tasks import task_of
from hlsgen.passes.program import Program
from hlsgen.passes.streams.machine_loops import MachineLoop
from hlsgen.passes.streams.puts import count_puts
from hlsgen.passes.streams.relays import add_relays
from hlsgen.passes.streams.steps import LONGEST_BURST, Block, Steps, certain_puts, within

_MOST_STATES = 256
"""Each is a flip-flop, and a term in the next value of every variable that it changes."""
_FEW_TRIPS = 4


def make_state_machines(program: Program) -> bool:
    return bool(program.function.streams) and _Maker(program).region(program.function.body)


class _Maker:
    def __init__(self, program: Program) -> None:
        self._function, self._most_trips = program.function, program.ranges.most_trips
        nodes = list(self._function.body.walk())
        self._sites = Counter(filter(None, map(end_of, nodes)))
        self._blocks = count(-1, -1)
        self._decoupled = {node.stream for node in nodes if isinstance(node, Request)}

    def region(self, region: Region, is_in_loop: bool = False) -> bool:
        changed, nodes = False, []
        for node in region.nodes:
            if isinstance(node, Loop) and (replacement := self._replace(node, is_in_loop)):
                nodes += replacement
                changed = True
                continue
            for inner in node.regions:
                changed |= self.region(inner, is_in_loop or isinstance(node, Loop))
            nodes.append(node)
        region.nodes = nodes
        return changed

    def _replace(self, nest: Loop, is_in_loop: bool) -> list[Node]:
        if steps := self._plan(nest):
            if (states := len(steps.states)) > 1:
                text = f"a state machine of {states} states"
                self._function.decisions.append(Decision(nest.location, text))
            return MachineLoop(nest, steps).build()
        if is_in_loop or nest.repeat != TRUE or not self._function.is_free_running:
            return []
        relays, tasks = add_relays(nest, self._function, next(self._blocks))
        for task, relay in zip(tasks, relays, strict=False):
            inputs = {node.stream for node in relay.body.walk() if isinstance(node, Get)}
            task.if_true.nodes = MachineLoop(relay, Steps(relay, inputs)).build()
        if tasks:
            self.region(nest.body, is_in_loop=True)
            # They never come, and are now hidden in a task.
            substitute(self._function.body, {x: nothing(x.width) for x in nest.outputs})
        return [*tasks]

    def _plan(self, nest: Loop) -> Steps | None:
        nodes = list(nest.body.walk())
        ends = Counter(filter(None, map(end_of, nodes)))
        if not ends or len({end.stream for end in ends}) < len(ends):
            return None
        if any(
            isinstance(x, Request | Invoke | Poll | Advance | Await) or task_of(x) for x in nodes
        ):
            return None
        inputs = [end.stream for end in ends if end.reads and end.stream not in self._decoupled]
        leading = _steering(nest, inputs, set())
        if not leading and inputs and self._function.is_free_running:
            busiest = max((x for x in ends if x.stream in inputs), key=ends.__getitem__)
            leading = _steering(nest, inputs, {busiest.stream})
        if not leading:
            return None
        steps = Steps(nest, leading)
        if not _suits(nest, steps, leading) or self._would_wait_for_accesses(nest, steps):
            return None
        _split_bursts(steps)
        longest = _bursts(steps)
        if longest is None or len(steps.states) > _MOST_STATES:
            return None
        # A guard would part a queue's announcement from its accesses.
        guarded = set(steps.blocks) - set(steps.in_every_step())
        if any(isinstance(x, Announce | Allocate) for b in guarded for x in within(b.nodes)):
            return None
        for end in (x for x in ends if longest[x.stream] > 1):
            # A later put could overtake a burst.
            has_others = ends[end] < self._sites[end] and nest.repeat != TRUE
            if has_others or longest[end.stream] > LONGEST_BURST:
                return None
        return steps

    def _would_wait_for_accesses(self, nest: Loop, steps: Steps) -> bool:
        """Whether every step would, for the sake of an order that holds only between long loops."""
        for loop in (x for x in nest.body.walk() if isinstance(x, Loop) and steps.is_cut(x)):
            awaited = set(captures(Region(loop.body.nodes)))
            leaves_a_token = any(
                not x.after.width and x.before not in awaited for x in loop.variables
            )
            if leaves_a_token and self._most_trips.get(loop, _FEW_TRIPS + 1) > _FEW_TRIPS:
                return True
        return False


def _steering(nest: Loop, inputs: list[Stream], leading: set[Stream]) -> set[Stream]:
    """These streams, and the inputs whose items decide when any of them is read."""
    graph, gets = flow_graph(nest), [x for x in nest.body.walk() if isinstance(x, Get)]
    while True:
        tests = {
            test
            for node in within([nest])
            if isinstance(node, Loop | Conditional) and _steers(node, leading)
            for test in node.control()
            if test in graph
        }
        sources = set(nx.multi_source_dijkstra_path_length(graph.reverse(), tests) if tests else ())
        found = {get.stream for get in gets if get.output in sources and get.stream in inputs}
        if found <= leading:
            return leading
        leading = leading | found


def _steers(node: Node, leading: set[Stream]) -> bool:
    return any(
        (isinstance(x, Get) and x.stream in leading)
        or (isinstance(x, Loop) and any(map(end_of, x.body.walk())))
        for x in within([node])
    )


def _suits(nest: Loop, steps: Steps, leading: set[Stream]) -> bool:
    loops = [x for x in within([nest]) if isinstance(x, Loop) and steps.is_cut(x)]
    if any(isinstance(loop.repeat.node, Lookahead) for loop in loops):
        return False
    # Left apart, a loop that only puts runs beside the gets that put nothing.
    return not any(
        _has_idle_get(steps, node.stream)
        for loop in loops
        if not any(isinstance(x, Get) and x.stream in leading for x in loop.body.walk())
        for node in loop.body.walk()
        if isinstance(node, Put)
    )


def _onward(block: Block) -> Iterator[Block]:
    return (edge.target for edge in block.edges if not edge.target.is_state)


def _has_idle_get(steps: Steps, output: Stream) -> bool:
    """Whether some step takes an item and may put none to that stream."""
    may_skip: dict[Block, bool] = {}
    for block in reversed(steps.in_order()):
        ends = any(edge.target.is_state or may_skip[edge.target] for edge in block.edges)
        may_skip[block] = ends and output not in certain_puts(block.nodes)
    return any(may_skip[block] for block in steps.blocks if block.get)


def _split_bursts(steps: Steps) -> None:
    """An output that no step leaves idle sets the pace, so a second put may as well be a state."""
    outputs = {x.stream for b in steps.blocks for x in within(b.nodes) if isinstance(x, Put)}
    busy = {stream for stream in outputs if not _has_idle_get(steps, stream)}
    while place := next(_second_puts(steps, busy), None):
        steps.split(*place)


def _second_puts(steps: Steps, streams: set[Stream]) -> Iterator[tuple[Block, int]]:
    already: dict[Block, set[Stream]] = {}
    for block in steps.in_order():
        done = set(already.get(block, ()))
        for position, node in enumerate(block.nodes):
            if not done.isdisjoint(puts := certain_puts([node]) & streams):
                yield block, position
            done |= puts
        for target in _onward(block):
            already[target] = already.get(target, done) & done


def _bursts(steps: Steps) -> Counter[Stream] | None:
    """The most items that a step puts to each stream. None if a get may follow one of them."""
    before = {block: Counter[Stream]() for block in steps.blocks}
    longest = Counter[Stream]()
    for block in steps.in_order():
        if (after := count_puts(block.nodes, before[block])) is None:
            return None
        longest |= after
        for target in _onward(block):
            before[target] |= after
    return longest
