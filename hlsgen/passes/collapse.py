"""Makes one loop of a nest that reduces through a slow operation, so that it can be interleaved.

Needs state edges. The outer loop must hold only pure operations beside the inner one, which only
reads. Sound because those may run in every iteration: the outer variables move only as the inner
loop ends, and the inner ones then begin again.
"""

from hlsgen.ir import operations as op
from hlsgen.ir.graph import TRUE, Compute, Undefined, Value
from hlsgen.ir.structure import Loop, captures, substitute
from hlsgen.passes.builder import Builder
from hlsgen.passes.interleave import invocations_to_fill, only_reads
from hlsgen.passes.program import Program


def collapse(program: Program) -> bool:
    options, context = program.options, program.nesting.context
    if "interleave" in options.disable or options.interleave == 1:
        return False
    loops = [x for x in context if isinstance(x, Loop) and context[x].loops[1:] and only_reads(x)]
    pairs = [(context[x].loops[-1], x) for x in loops if _should_collapse(x, program)]
    for outer, inner in pairs:
        _collapse(outer, inner)
    return bool(pairs)


def _should_collapse(inner: Loop, program: Program) -> bool:
    outer = program.nesting.context[inner].loops[-1]
    if any(not isinstance(node, Compute) and node is not inner for node in outer.body.nodes):
        return False
    used = {*captures(inner.body), *inner.inputs, *outer.body.results}
    used.update(x for node in outer.body.walk() for x in node.inputs)
    if any(not x.width and x in used for loop in (outer, inner) for x in loop.body.arguments):
        return False
    nest = program.durations.interleaved_nest(inner)
    return nest not in (None, inner) and invocations_to_fill(inner, program.options) > 1


def _collapse(outer: Loop, inner: Loop) -> None:
    nodes, b = outer.body.nodes, Builder(inner.location)
    place, begins = nodes.index(inner), Value(1, "begins")
    b.nodes += nodes[:place]
    replaced = {x.output: x.after for x in inner.variables}
    kept = {x.before: x for x in inner.variables if x.before.width}
    for before, variable in kept.items():
        replaced[before] = b.emit(op.SELECT, begins, variable.initial, own := Value(before.width))
        kept[before] = variable._replace(initial=Undefined(before.width), before=own)
    b.nodes += [*inner.body.nodes, *nodes[place + 1 :]]
    outer.variables = [
        x._replace(after=b.emit(op.SELECT, inner.repeat, x.before, x.after))
        if x.before.width
        else x
        for x in outer.variables
    ]
    for initial, before, after, _ in kept.values():
        outer.add_variable(initial, before, after)
    outer.add_variable(TRUE, begins, b.invert(inner.repeat))
    outer.repeat = b.emit(op.OR, inner.repeat, outer.repeat)
    outer.body.nodes, outer.location = b.nodes, inner.location
    substitute(outer.body, replaced)
