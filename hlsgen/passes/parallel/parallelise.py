"""Unrolls and jams the loops of each nest, until it does `--parallel` iterations' work in a cycle.

Needs memories, and no state edges yet. A loop that only moves data is unrolled as far as its bus is
wide, whatever the option. Lanes past a loop's last iteration are masked. Sound because an unrolled
loop keeps its iterations in order, and a jammed one has none that depend on one another.
"""

from hlsgen.ir.graph import Node
from hlsgen.ir.storage import Memory
from hlsgen.ir.structure import Decision, Loop
from hlsgen.passes.parallel.editor import Editor
from hlsgen.passes.parallel.factors import Estimate, Nest
from hlsgen.passes.parallel.lanes import Unrolling, only_moves, unroll_loops
from hlsgen.passes.program import Program


def parallelise(program: Program) -> bool:
    options = program.options
    if options.parallel == 1 and not options.bus_width:
        return False
    subscripts, editor = program.subscripts, Editor(program)
    chosen: list[Unrolling] = []
    loops = [x for x in program.nesting.context if isinstance(x, Loop)]
    for innermost in (x for x in loops if not subscripts.inner[x]):
        lanes = max(options.parallel // (innermost.copies or 1), _bus_lanes(innermost, program))
        if lanes == 1:
            if options.parallel > 1:
                text = _describe_full(innermost.copies or 1)
                editor.tell(innermost.location, text, lanes=innermost.copies)
            continue
        nest = Nest(innermost, program)
        estimate = nest.best(lanes)
        if estimate.factors or options.parallel > 1:
            program.function.decisions.append(_describe(nest, estimate, lanes))
        for loop, factor in estimate.factors.items():
            jams = nest.jams(loop, estimate.factors)
            chosen.append(Unrolling(loop, factor, jams, nest.is_whole(loop, factor)))
    return unroll_loops(editor, program, chosen)


def _bus_lanes(loop: Loop, program: Program) -> int:
    if loop.copies or not only_moves(loop, program):
        return 1
    return max(program.options.bus_lanes(x.memory) for x in program.subscripts.within[loop])


def _describe_full(copies: int) -> str:
    return f"{copies} iterations side by side already; more would need `--parallel {2 * copies}`"


def _copies(loop: Loop) -> str:
    return f"{loop.copies} from loops that were unrolled already"


def _line(node: Node) -> str:
    return f"line {node.location.line}" if node.location else "no line"


def _describe(nest: Nest, estimate: Estimate, allowed: int) -> Decision:
    lanes = estimate.lanes * (nest.loops[0].copies or 1)
    text = f"{lanes} iterations side by side" if lanes > 1 else "one iteration at a time"
    steps = [
        f"{_line(loop)} unrolled"
        + " and jammed" * nest.jams(loop, estimate.factors)
        + (" fully" if nest.is_whole(loop, factor) else f" by {factor}")
        for loop, factor in estimate.factors.items()
    ]
    steps += [_copies(nest.loops[0])] if nest.loops[0].copies else []
    text += f" ({', '.join(steps)})" * bool(steps)
    hindrance, memory = _hindrance(nest, estimate) if 2 * estimate.lanes <= allowed else ("", None)
    if hindrance:
        text += f"; no more, as {hindrance}" if lanes > 1 else f", as {hindrance}"
    return Decision(nest.loops[-1].location, text, lanes, hindrance, memory)


def _hindrance(nest: Nest, estimate: Estimate) -> tuple[str, Memory | None]:
    blocked = [
        f"the loop on {_line(loop)} {obstacle}"
        for loop in nest.loops
        if (obstacle := nest.obstacle(loop, nest.jams(loop, estimate.factors)))
    ]
    if estimate.limit is None or len(blocked) == len(nest.loops):
        return blocked[0] if blocked else "that is all that it has", None
    if isinstance(estimate.limit, Memory):
        return f"the port of `{estimate.limit.name}` sets the pace", estimate.limit
    return "a recurrence sets the pace", None
