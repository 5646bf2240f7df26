"""Interleaving: lets several invocations of a latency-bound inner loop circulate at once.

Needs state edges and the final arithmetic, and only sets `Loop.interleave`. The loop must only
read memory, and no later iteration of the loop around it may need its results to begin. Sound
because its invocations are then independent: each does just what it would have done alone, and a
reorder buffer hands on their results in program order.
"""

import networkx as nx

from hlsgen.analysis.nesting import Context
from hlsgen.analysis.recurrences import flow_graph, longest_path, port_use, recurrences
from hlsgen.ir.effects import Load, end_of
from hlsgen.ir.graph import Compute, Value
from hlsgen.ir.structure import Conditional, Loop, captures
from hlsgen.passes.program import Program
from hlsgen.target.options import Options

_SLOW_RECURRENCE = 3
"""Fewer cycles than this do not repay the area."""
_LOOP_REGISTERS = 2
"""Cycles that a trip round the loop takes beside its body's: at its head and on its back edge."""
_MOST_INVOCATIONS = 256
"""Without `--interleave`. Each takes a place for the loop's variables, and one to be reordered."""


def interleave(program: Program) -> bool:
    ranges, nesting, options = program.ranges, program.nesting, program.options
    flows: dict[Loop, _Flow] = {}
    changed = False
    for loop, context in nesting.context.items():
        if not (isinstance(loop, Loop) and context.loops and only_reads(loop)):
            continue
        wanted = invocations_to_fill(loop, options)
        # An invocation that ends early keeps its place until all before it have ended.
        wanted *= 2 if wanted > 1 and loop not in ranges.trips else 1
        available = 1
        for outer in reversed(context.loops):
            if available >= wanted:
                break
            if outer not in flows:
                flows[outer] = _Flow(outer)
            if not flows[outer].is_independent(loop, context):
                break
            available *= ranges.most_trips.get(outer, _MOST_INVOCATIONS)
        count = 1 << (min(wanted, available) - 1).bit_length()
        count = min(count, 1 << (options.interleave or _MOST_INVOCATIONS).bit_length() - 1)
        changed |= count != (loop.interleave or 1)
        loop.interleave = count if count > 1 else None
        if loop.interleave:
            # Its results now leave together, so each waits for all that the loop needs.
            for outer in filter(flows.__contains__, context.loops):
                flows[outer].graph.update(flow_graph(loop))
    return changed


def may_interleave(loop: Loop, program: Program) -> bool:
    """As far as can be told before there are state edges."""
    context, options = program.nesting.context[loop], program.options
    if "interleave" in options.disable or options.interleave == 1 or not context.loops:
        return False
    return only_reads(loop) and _Flow(context.loops[-1]).is_independent(loop, context)


def only_reads(loop: Loop) -> bool:
    return all(
        isinstance(node, Compute | Conditional) or (isinstance(node, Load) and not node.checks)
        for node in loop.body.walk()
    )


def invocations_to_fill(loop: Loop, options: Options) -> int:
    """How many invocations keep the loop's busiest port busy."""
    busiest = max(port_use(loop.body, {}).values(), default=1)
    slowest = max((longest_path(loop, cycle, options) for cycle in recurrences(loop)), default=0)
    if slowest < max(2 * busiest, _SLOW_RECURRENCE):
        return 1
    trip = longest_path(loop, None, options) + _LOOP_REGISTERS
    # Under a clock, steps do not fill their cycles: allow half as many again.
    return (trip + trip // 2 * options.is_clocked) // busiest


class _Flow:
    """What waits for what in an outer loop. It is made once, for all the loops within."""

    def __init__(self, outer: Loop) -> None:
        self.graph = flow_graph(outer)
        self._has_streams = any(map(end_of, outer.body.walk()))
        components = enumerate(nx.strongly_connected_components(self.graph))
        self._component = {value: number for number, values in components for value in values}

    def is_independent(self, loop: Loop, context: Context) -> bool:
        """Whether an invocation of `loop` can begin without the results of those before."""
        if self._has_streams:
            return False
        guards = [node.condition for node, _ in context.guards]
        tests = [around.repeat for around in context.loops]
        needed = {
            x for x in (*loop.inputs, *captures(loop.body), *guards, *tests) if x in self.graph
        }
        cycles = {self._component.get(output) for output in loop.outputs}
        if any(self._component.get(value, -1) in cycles for value in needed):
            return False
        return not self._reaches(set(loop.outputs), needed)

    def _reaches(self, sources: set[Value], targets: set[Value]) -> bool:
        """Searches from both ends in turn, as one of them is mostly soon exhausted."""
        forwards, backwards = list(sources), list(targets)
        while forwards and backwards:
            for pending, seen, goal, edges in (
                (forwards, sources, targets, self.graph.succ),
                (backwards, targets, sources, self.graph.pred),
            ):
                for value in edges[pending.pop()]:
                    if value in goal:
                        return True
                    if value not in seen:
                        seen.add(value)
                        pending.append(value)
        return False
