"""Rough counts of cycles, by which loops and arrays are reshaped before there is a circuit."""

import math
from collections import Counter
from collections.abc import Callable, Iterable

from hlsgen.analysis.extremes import extreme_of
from hlsgen.analysis.ranges import step_of
from hlsgen.analysis.recurrences import path_cycles, recurrences
from hlsgen.analysis.subscripts import Subscripts
from hlsgen.ir import operations as op
from hlsgen.ir.effects import Access, Get, Load, Put
from hlsgen.ir.graph import Compute, Node, Value
from hlsgen.ir.storage import Port
from hlsgen.ir.structure import Conditional, Loop
from hlsgen.target.options import Options


def _only_accumulates(cycle: set[Value]) -> bool:
    """Unrolled, such a recurrence becomes a tree, with one operation left on it."""
    computed = (x.node for x in cycle if isinstance(x.node, Compute))
    logic = [x for x in computed if x.operation is not op.SELECT or x.inputs[0] in cycle]
    kinds = {op.ADD if x.operation is op.SUB else x.operation for x in logic}
    is_loaded = any(isinstance(x.node, Load) for x in cycle)
    return not is_loaded and len(kinds) <= 1 and all(kind.associative for kind in kinds)


class Durations:
    def __init__(self, subscripts: Subscripts, options: Options) -> None:
        self.subscripts, self.options = subscripts, options
        self._chains: dict[Loop, float] = {}
        self._paces: dict[Loop, int] = {}

    def is_innermost(self, loop: Loop) -> bool:
        return not self.subscripts.inner[loop]

    def chain(self, loop: Loop) -> float:
        """The cycles that each iteration's own logic adds to the loop's slowest recurrence."""
        if loop not in self._chains:
            cycles = (x for x in recurrences(loop) if not self._is_counter(x, loop))
            kept = extreme.offers if (extreme := extreme_of(loop)) else {}
            slow = (x for x in cycles if x.isdisjoint(kept) and not _only_accumulates(x))
            self._chains[loop] = max((path_cycles(loop, x, self.options) for x in slow), default=0)
        return self._chains[loop]

    def _is_counter(self, cycle: set[Value], loop: Loop) -> bool:
        return loop.repeat in cycle and loop in self.subscripts.counts

    def runs(self, loops: Iterable[Loop]) -> int:
        return math.prod(map(self.subscripts.likely_trips, loops))

    def port_use(self, nodes: Iterable[Node]) -> Counter[Port]:
        use: Counter[Port] = Counter()
        for node in nodes:
            if isinstance(node, Access):
                use[node.port] += 1
            elif isinstance(node, Conditional):
                use += self.port_use(node.if_true.nodes) | self.port_use(node.if_false.nodes)
            elif isinstance(node, Loop):
                inner = self.port_use(node.body.nodes)
                use += Counter({port: n * self.runs([node]) for port, n in inner.items()})
        return use

    def cycles(self, nodes: list[Node], limits: Callable[[Port], bool] = lambda _: True) -> int:
        """If their loops overlap as far as those ports allow."""
        ports = (n for port, n in self.port_use(nodes).items() if limits(port))
        loops = (
            self.runs([node]) * self.pace(node, limits)
            if isinstance(node, Loop)
            else max(self.cycles(arm.nodes, limits) for arm in node.regions)
            for node in nodes
            if isinstance(node, Loop | Conditional)
        )
        ends = Counter((x.stream, type(x)) for x in nodes if isinstance(x, Put | Get))
        return max([1, *ports, *loops, *ends.values()])

    def pace_with_banks(self, loop: Loop) -> int:
        """If the memories on chip had all the ports that it could use, and buses were full."""
        if loop not in self._paces:
            bus_lanes = self.options.bus_lanes
            self._paces[loop] = self.pace(
                loop, lambda port: not port.memory.kind.is_on_chip and bus_lanes(port.memory) == 1
            )
        return self._paces[loop]

    def pace(self, loop: Loop, limits: Callable[[Port], bool] = lambda _: True) -> int:
        """Of one iteration."""
        is_alone = self.is_innermost(loop) and not self.interleaved_nest(loop)
        return max(self.cycles(loop.body.nodes, limits), math.ceil(self.chain(loop)) * is_alone)

    def needs_interleaving(self, loop: Loop) -> bool:
        """Then its invocations must stay independent, which line buffers would not leave them."""
        return self.chain(loop) > 1 and self.interleaved_nest(loop) is not None

    def interleaved_nest(self, loop: Loop) -> Loop | None:
        """The loop, or the nest that reduces with it, if its invocations seem to be independent."""
        subscripts = self.subscripts
        for outer in reversed(subscripts.nesting.context[loop].loops):
            if not all(isinstance(x, Load) for x in subscripts.within[loop]):
                return None
            if any(isinstance(x, Put | Get) for x in outer.body.nodes):
                return None
            carried = (x.after for x in outer.variables if x.before.width and not step_of(x))
            if not any(x.node is loop for x in subscripts.nesting.sources(carried, outer)):
                return loop
            if any(x is not loop and not isinstance(x, Compute) for x in outer.body.nodes):
                return None
            loop = outer
        return None
