"""A nest as one loop with no branches, which is what the modulo scheduler works on."""

from dataclasses import dataclass, field

from hlsgen.ir.effects import Access
from hlsgen.ir.graph import FALSE, Compute, Node, Value
from hlsgen.ir.lookahead import Guess
from hlsgen.ir.structure import Loop

Guards = frozenset[tuple[Value, bool]]
"""Conditions, and whether each holds."""


def are_exclusive(one: Guards, other: Guards) -> bool:
    return any((condition, not holds) in other for condition, holds in one)


class Phi(Node):
    """Gives its initial value in the first iteration, and then the last iteration's `after`."""

    def __init__(self, initial: Value, name: str = "") -> None:
        super().__init__([initial, initial], [Value(initial.width, name)], None)

    @property
    def initial(self) -> Value:
        return self.inputs[0]

    @property
    def after(self) -> Value:
        return self.inputs[1]

    @after.setter
    def after(self, value: Value) -> None:
        self.inputs[1] = value


class Tap(Node):
    """Reaches out of the region, `when` that is 1: to a RAM, or to a shared unit.

    A tap whose source is a loop only counts that loop's iterations, for the report. One whose
    source is a guess says that it has failed, which ends the iterations behind.
    """

    def __init__(
        self,
        source: Access | Compute | Loop | Guess,
        when: Value,
        operands: list[Value],
        token: Value,
        result: Value | None,
        guards: Guards,
    ) -> None:
        outputs = [result, Value(0)] if result else [Value(0)]
        super().__init__([when, *operands, token], outputs, source.location)
        self.source, self.when, self.operands = source, when, operands
        self.result, self.guards = result, guards

    @property
    def done(self) -> Value:
        return self.outputs[-1]


@dataclass
class FlatLoop:
    parameters: dict[Value, Value] = field(default_factory=dict)
    """For each value from outside, the one that stands for it."""
    prologue: list[Node] = field(default_factory=list)
    """What runs once in each invocation."""
    phis: list[Phi] = field(default_factory=list)
    body: list[Node] = field(default_factory=list)
    repeat: Value = FALSE
    results: list[Value] = field(default_factory=list)
    """As the last iteration leaves them."""

    @property
    def taps(self) -> list[Tap]:
        return [node for node in self.prologue + self.body if isinstance(node, Tap)]

    @property
    def steady(self) -> set[Value]:
        """What changes only from one invocation to the next."""
        return {*self.parameters.values(), *(x for node in self.prologue for x in node.outputs)}

    def prune(self) -> None:
        """Removes what neither a result nor an effect needs."""
        effects = (tap.done for tap in self.taps if not isinstance(tap.source, Compute))
        live: set[Node] = set()
        pending = [self.repeat, *self.results, *effects]
        while pending:
            if (node := pending.pop().node) and node not in live:
                live.add(node)
                pending += node.inputs
        self.prologue = [node for node in self.prologue if node in live]
        self.phis = [phi for phi in self.phis if phi in live]
        self.body = [node for node in self.body if node in live]
