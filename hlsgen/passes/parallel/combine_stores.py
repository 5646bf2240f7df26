"""Writes a wide word once, where each iteration stores to its end and the next to its beginning.

Needs memories, and no state edges yet. The first of those stores waits in variables, and the loop
gets one more iteration for the last, if it needs that. Sound because nothing else in the loop may
touch that word.
"""

from hlsgen.ir import operations as op
from hlsgen.ir.effects import Store
from hlsgen.ir.graph import POINTER_WIDTH, Compute, Constant, Undefined, Value
from hlsgen.ir.structure import Loop
from hlsgen.passes.builder import Builder
from hlsgen.passes.parallel.counters import inductions, stepped
from hlsgen.passes.parallel.editor import Editor
from hlsgen.passes.parallel.extension import Extension
from hlsgen.passes.program import Program


def combine_stores(program: Program) -> bool:
    subscripts, editor = program.subscripts, Editor(program)
    loops = [x for x in subscripts.within if not subscripts.inner[x]]
    found = {loop: pairs for loop in loops if (pairs := _pairs(loop, program))}
    lasts = {
        loop: editor.last(editor.ahead_of(loop), loop)
        for loop, pairs in found.items()
        if not all(_ends_empty(leading, loop, program) for leading, _ in pairs)
    }
    editor.straighten((x for loop in lasts for x in subscripts.within[loop]), lasts)
    editor.finish()
    for loop, last in lasts.items():
        extension = Extension(loop, last, late=1)
        extension.close(extension.is_real)
        editor.splice(loop, [*extension.before, loop])
    for loop, pairs in found.items():
        for pair in pairs:
            _combine(loop, *pair)
    return bool(found)


def _pairs(loop: Loop, program: Program) -> list[tuple[Store, Store]]:
    """Each leading store's word is the trailing one's of the next iteration."""
    subscripts, collide = program.subscripts, program.dependences.may_collide_within
    partial = [x for x in loop.body.nodes if isinstance(x, Store) and not x.is_whole]
    if not partial[1:] or loop not in subscripts.counts:
        return []
    by_word = {(x.memory, subscripts.of(x)): x for x in partial}
    called, pairs = program.footprints.of_others(loop.body).touched, []
    for (memory, word), trailing in by_word.items():
        moving = [x for x in word.terms if subscripts.changes_in(x) is loop]
        leading = by_word.get((memory, word.shifted(subscripts.stride(word, loop))))
        if moving != [subscripts.number(loop)] or not leading or memory in called:
            continue
        others = {x for x in subscripts.within[loop] if x.memory is memory} - {leading, trailing}
        if not any(collide(leading, other, loop) for other in others):
            pairs.append((leading, trailing))
    return pairs


def _ends_empty(store: Store, loop: Loop, program: Program) -> bool:
    """Whether it marks no lane in the last iteration."""
    if not (trips := program.ranges.trips.get(loop)):
        return False
    b, last = Builder(), Constant(POINTER_WIDTH, trips - 1)
    known = {x: stepped(b, *counter, last) for x, counter in inductions(loop).items()}
    for node in (x for x in loop.body.nodes if isinstance(x, Compute)):
        known[node.output] = b.add(node.duplicate(lambda value: known.get(value, value)))
    return known.get(store.strobe) == Constant(store.strobe.width, 0)


def _combine(loop: Loop, leading: Store, trailing: Store) -> None:
    b, nodes = Builder(trailing.location), loop.body.nodes
    data, strobe = Value(leading.data.width, "held"), Value(leading.strobe.width)
    loop.add_variable(Undefined(data.width), data, leading.data)
    loop.add_variable(Constant(strobe.width, 0), strobe, leading.strobe)
    marks = [b.field(trailing.strobe, byte, 1) for byte in range(strobe.width)]
    mask = b.concat([b.resize(mark, 8, signed=True) for mark in marks])
    new, old = b.emit(op.AND, trailing.data, mask), b.emit(op.AND, data, b.invert(mask))
    trailing.inputs[1:3] = b.emit(op.OR, new, old), b.emit(op.OR, trailing.strobe, strobe)
    nodes.remove(leading)
    nodes[nodes.index(trailing) : nodes.index(trailing)] = b.nodes
