"""Loop nests that have one loop at each level, and so can run as a single loop."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from hlsgen.analysis.ranges import conjuncts
from hlsgen.ir import operations as op
from hlsgen.ir.graph import Compute, Constant, Node, Region, Value, made_by
from hlsgen.ir.structure import Conditional, Loop


def has_loop(nodes: Iterable[Node]) -> bool:
    return any(isinstance(node, Loop) for node in Region(list(nodes)).walk())


@dataclass(eq=False)
class Nest:
    """A loop, a conditional that guards one, or a whole kernel."""

    home: Region
    nodes: list[Node]
    """One of its home's, or all."""
    results: list[Value]
    is_once: bool
    """It is invoked at most once in a call."""
    is_kernel: bool = False

    @property
    def root(self) -> Node:
        return self.nodes[0]

    def walk(self) -> Iterator[Node]:
        return Region(self.nodes).walk()

    @cached_property
    def spine(self) -> list[Loop | Conditional]:
        """Its loops and their guards, outermost first. Empty if some level has two loops."""
        spine: list[Loop | Conditional] = []
        nodes = self.nodes
        while inner := [node for node in nodes if has_loop([node])]:
            if inner[1:] or not isinstance(inner[0], Loop | Conditional):
                return []
            spine.append(inner[0])
            nodes = [node for region in inner[0].regions for node in region.nodes]
        return spine

    @cached_property
    def loops(self) -> list[Loop]:
        return [node for node in self.spine if isinstance(node, Loop)]


def _unresized(value: Value) -> Value:
    while operands := made_by(value, *op.RESIZES):
        value = operands[0]
    return value


def _compared(condition: Value) -> set[Value]:
    tests = (part.node for part in conjuncts(condition))
    comparisons = (x for x in tests if isinstance(x, Compute) and x.operation.compares)
    return {_unresized(x) for test in comparisons for x in test.inputs}


def counts_trips(guard: Conditional, loop: Loop) -> bool:
    """Whether it tests the loop's bounds, and so is seldom false."""
    bounds = _compared(loop.repeat) | set(map(_unresized, loop.inputs))
    # `exit-tests` may have moved a bound by a constant.
    bounds |= {_unresized(x) for bound in bounds for x in made_by(bound, op.ADD, op.SUB)}
    return any(not isinstance(x, Constant) for x in bounds & _compared(guard.condition))
