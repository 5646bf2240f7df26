"""State edges, and the pass that first lays them: one for each array.

Order as a value that flows through the regions comes from the RVSDG (Reissmann, Meyer, Bahmann and
Själander, TECS 2020).
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass

from hlsgen.analysis.footprints import Footprint, Footprints
from hlsgen.ir import operations as op
from hlsgen.ir.effects import Access, Announce, Effect, Get, Load, Request, Store
from hlsgen.ir.graph import TOKEN, Node, Region, Value
from hlsgen.ir.storage import Memory, Stream
from hlsgen.ir.structure import Function, Loop
from hlsgen.ir.subroutines import Subroutine, calls_in, subroutines_of
from hlsgen.passes.builder import Builder
from hlsgen.passes.carry import State, carry
from hlsgen.passes.program import Program


@dataclass(frozen=True)
class Edge:
    """Holds the token of whichever effect last signalled it."""

    name: Hashable
    fresh_in: Loop | None = None
    """Each iteration of this loop begins with nothing to wait for."""
    as_of: Loop | None = None
    """To a waiter: it holds what it did when this loop's iteration began."""


class Order:
    """Which effects signal each edge, and which wait for it."""

    def __init__(self) -> None:
        self.signals: dict[Node, dict[Edge, None]] = defaultdict(dict)
        self.waits: dict[Node, dict[Edge, None]] = defaultdict(dict)
        self.joins: dict[Node, list[Edge]] = defaultdict(list)
        """The edges that take an effect's token beside those that they hold."""

    def add(self, first: Effect, second: Effect, fresh_in: Loop | None, as_of: Loop | None) -> None:
        self.signals[first][Edge(first, fresh_in)] = None
        self.waits[second][Edge(first, fresh_in, as_of)] = None

    def chain(self, name: Hashable, effects: list[Effect]) -> None:
        """Keeps effects in program order. One alone is in order with itself."""
        for effect in effects if len(effects) > 1 else ():
            self.signals[effect][Edge(name)] = self.waits[effect][Edge(name)] = None

    def take_turns(self, function: Function, footprints: Footprints) -> None:
        """Orders each call with all that it may conflict with, other calls included.

        A subroutine returns only once its effects are done, so the order holds for those too.
        """
        subroutines = subroutines_of(function)
        own = Region([node for node in function.body.nodes if not isinstance(node, Subroutine)])
        for caller in (*subroutines, None) if subroutines else ():
            body = caller.body if caller else own
            effects = [node for node in body.walk() if isinstance(node, Effect)]
            for callee, calls in calls_in(body).items():
                returned, pending = Edge((callee, "returned")), Edge((callee, "pending"))
                for call in calls:
                    for edge in returned, pending:
                        self.signals[call][edge] = self.waits[call][edge] = None
                for effect in effects:
                    conflicts = footprints.of(effect).conflicts_with(footprints.subroutines[callee])
                    if conflicts and returned not in self.signals[effect]:
                        self.waits[effect][returned] = None
                        self.joins[effect].append(pending)
            if caller:
                self._return_last(caller, effects[:-1], footprints.of_kernel)

    def _return_last(
        self, subroutine: Subroutine, effects: list[Effect], kernel: Footprint
    ) -> None:
        finished = Edge((subroutine, "finished"))
        self.waits[subroutine.exit][finished] = self.signals[subroutine.exit][finished] = None
        for effect in effects:
            if not isinstance(effect, Announce) and (
                not isinstance(effect, Load) or effect.memory in kernel.changed
            ):
                self.joins[effect].append(finished)

    def connect(self, function: Function) -> bool:
        """Replaces all state edges, and tells whether there were or now are any.

        Each goes only through the regions that need it.
        """
        effects = (node for node in function.body.walk() if isinstance(node, Effect))
        if not self.signals and all(effect.after == TOKEN for effect in effects):
            return False
        edges = {edge: TOKEN for signalled in self.signals.values() for edge in signalled}
        fresh: dict[Loop | None, list[Edge]] = defaultdict(list)
        snapshots: dict[Loop | None, dict[Edge, None]] = defaultdict(dict)
        for edge in edges:
            fresh[edge.fresh_in].append(edge)
        for waited in self.waits.values():
            for edge in waited:
                snapshots[edge.as_of][edge] = None

        def enter(loop: Loop, state: State[Edge]) -> None:
            for edge in fresh[loop]:
                state[edge] = TOKEN
            for edge in snapshots[loop]:
                state[edge] = state[Edge(edge.name, edge.fresh_in)]

        def visit(node: Node, state: State[Edge]) -> list[Node]:
            builder = Builder(node.location)
            if isinstance(node, Effect):
                waited = dict.fromkeys(state[edge] for edge in self.waits[node])
                node.after = _join(builder, waited)
            builder.nodes.append(node)
            if isinstance(node, Effect):
                for edge in self.signals[node]:
                    state[edge] = node.done
                for edge in self.joins[node]:
                    state[edge] = _join(builder, [state[edge], node.done])
            return builder.nodes

        carry(function.body, edges, visit, enter)
        return True


def _join(builder: Builder, tokens: Iterable[Value]) -> Value:
    tokens = [token for token in tokens if token != TOKEN] or [TOKEN]
    return builder.emit(op.JOIN, *tokens, width=0) if tokens[1:] else tokens[0]


def accesses_by_memory(function: Function) -> dict[Memory, list[Access]]:
    """In program order."""
    found: dict[Memory, list[Access]] = {memory: [] for memory in function.memories}
    for node in function.body.walk():
        if isinstance(node, Access):
            found[node.memory].append(node)
    return found


def thread_state(program: Program) -> bool:
    """Puts all accesses to a memory, and the responses to its requests, in program order.

    Needs memories. Afterwards the edges alone keep all the order that matters, so nodes may run as
    soon as their inputs arrive. Sound because memories do not overlap, and loads from a memory
    that nothing writes need no order.
    """
    function, order = program.function, Order()
    order.take_turns(function, program.footprints)
    gets: dict[Stream, list[Get]] = defaultdict(list)
    for node in function.body.walk():
        if isinstance(node, Get):
            gets[node.stream].append(node)
    for memory, accesses in accesses_by_memory(function).items():
        streams = dict.fromkeys(x.stream for x in accesses if isinstance(x, Request))
        responses = [get for stream in streams for get in gets[stream]]
        if responses or any(isinstance(access, Store) for access in accesses):
            order.chain(memory, [*accesses, *responses])
    return order.connect(function)
