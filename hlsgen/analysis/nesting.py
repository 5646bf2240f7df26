"""Where each node and value stands in the nest of regions."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from hlsgen.ir.graph import Node, Region, Value
from hlsgen.ir.structure import Conditional, Function, Loop, made_from
from hlsgen.ir.subroutines import Subroutine
from hlsgen.ir.verifier import UnknownStructure


@dataclass(frozen=True)
class Context:
    loops: tuple[Loop, ...] = ()
    """Outermost first."""
    guards: tuple[tuple[Conditional, bool], ...] = ()
    """The conditionals around, and which of their arms this is."""
    subroutine: Subroutine | None = None
    holders: tuple[Node, ...] = ()
    """All of those, outermost first."""

    @property
    def conditions(self) -> list[tuple[Value, bool]]:
        """What its guards test, and whether that holds here."""
        return [(node.condition, taken) for node, taken in self.guards]


class Nesting:
    def __init__(self, function: Function) -> None:
        self.context: dict[Node, Context] = {}
        self.order: dict[Node, int] = {}
        """Position in program order."""
        self._loops: dict[Value, tuple[Loop, ...]] = {}
        self._visit(function.body, Context())

    def _visit(self, region: Region, context: Context) -> None:
        self._loops.update(dict.fromkeys(region.arguments, context.loops))
        for node in region.nodes:
            self.context[node], self.order[node] = context, len(self.order)
            self._loops.update(dict.fromkeys(node.outputs, context.loops))
            inner = replace(context, holders=(*context.holders, node)) if node.regions else context
            if isinstance(node, Loop):
                self._visit(node.body, replace(inner, loops=(*context.loops, node)))
            elif isinstance(node, Conditional):
                for arm, taken in (node.if_true, True), (node.if_false, False):
                    self._visit(arm, replace(inner, guards=(*context.guards, (node, taken))))
            elif isinstance(node, Subroutine):
                self._visit(node.body, Context(subroutine=node, holders=(node,)))
            elif node.regions:
                raise UnknownStructure(node, "the analysis of nesting")

    def loops_of(self, value: Value) -> tuple[Loop, ...]:
        """The loops in whose every iteration the value is defined anew."""
        return self._loops.get(value, ())

    def sources(self, values: Iterable[Value], loop: Loop) -> Iterator[Value]:
        """These and all that they are made from within one iteration, nearest first."""
        pending = list(dict.fromkeys(values))
        seen = set(pending)
        for value in pending:
            if loop in self.loops_of(value) and value.node is not loop:
                yield value
                fresh = [x for x in dict.fromkeys(made_from(value)) if x not in seen]
                pending += fresh
                seen.update(fresh)

    def is_available(self, value: Value, node: Node) -> bool:
        """Whether a node that stands just before this one may use the value."""
        if (source := value.node) is None:
            return True
        there, here, loops = self.context[source], self.context[node], self.loops_of(value)
        return (
            self.order[source] < self.order[node]
            and there.guards == here.guards[: len(there.guards)]
            and loops == here.loops[: len(loops)]
        )

    def outermost(self, node: Node, loop: Loop | None) -> Node:
        """The node of that loop's body, or of the function's, that is or holds this one."""
        depth = len(self.context[loop].holders) + 1 if loop else 0
        return (*self.context[node].holders, node)[depth]

    def parting(self, one: Node, other: Node) -> tuple[Node, Node]:
        """The outermost two nodes that differ, of those that are or hold them."""
        paths = ((*self.context[x].holders, x) for x in (one, other))
        return next((a, b) for a, b in zip(*paths, strict=False) if a is not b)

    def common_loops(self, one: Node, other: Node) -> tuple[Loop, ...]:
        others = self.context[other].loops
        return tuple(loop for loop in self.context[one].loops if loop in others)

    def may_precede(self, first: Node, second: Node) -> bool:
        """Whether both may run, in this order, in one iteration of the loops around both.

        What a subroutine does is ordered by its calls, so it precedes only more of the same.
        """
        if self.context[first].subroutine is not self.context[second].subroutine:
            return False
        return self.order[first] < self.order[second] and not self.are_exclusive(first, second)

    def are_exclusive(self, one: Node, other: Node, loop: Loop | None = None) -> bool:
        """Whether they need opposite outcomes of a test, which `loop` does not make anew."""
        needed = self.context[other].conditions
        return any(
            (condition, not holds) in needed and loop not in self.loops_of(condition)
            for condition, holds in self.context[one].conditions
        )

    def always_runs(self, node: Node, loop: Loop) -> bool:
        """Whether `node` runs in every iteration of `loop`, which holds it."""
        return self.context[node].guards == self.context[loop].guards
