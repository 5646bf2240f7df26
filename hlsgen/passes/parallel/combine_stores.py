"""Writes a wide word once, where each iteration stores to its end and the next to its beginning.

Needs memories, and no state edges yet. The later store's lanes wait in variables, and the last of
them are stored after the loop. Sound because nothing else in the loop may touch that word.
"""

from hlsgen.ir import operations as op
from hlsgen.ir.effects import Store
from hlsgen.ir.graph import Constant, Undefined, Value
from hlsgen.ir.structure import Loop
from hlsgen.passes.builder import Builder
from hlsgen.passes.parallel.editor import Editor
from hlsgen.passes.program import Program


def combine_stores(program: Program) -> bool:
    editor = Editor(program)
    loops = [x for x in program.subscripts.within if not program.subscripts.inner[x]]
    for loop, (leading, trailing) in [(x, pair) for x in loops for pair in _pairs(x, program)]:
        _combine(editor, loop, leading, trailing)
    return editor.finish()


def _pairs(loop: Loop, program: Program) -> list[tuple[Store, Store]]:
    """Each leading store's word is the trailing one's of the next iteration."""
    dependences, accesses = program.dependences, program.subscripts.within[loop]
    partial = [x for x in loop.body.nodes if isinstance(x, Store) and not x.is_whole]
    by_word = {(x.memory, dependences.address(x)): x for x in partial}
    pairs = []
    for trailing in partial:
        address = dependences.address(trailing)
        stride = dependences.stride(address, loop)
        if not stride or not (leading := by_word.get((trailing.memory, address.shifted(stride)))):
            continue
        others = (
            x for x in accesses if x.memory is leading.memory and x not in (leading, trailing)
        )
        is_called = leading.memory in program.footprints.of_calls(loop.body).touched
        if not is_called and not any(
            dependences.may_collide_within(leading, x, loop) for x in others
        ):
            pairs.append((leading, trailing))
    used = [store for pair in pairs for store in pair]
    return pairs if len(used) == len({*used}) else []


def _combine(editor: Editor, loop: Loop, leading: Store, trailing: Store) -> None:
    memory = leading.memory
    data, strobe = Value(memory.width, "held"), Value(memory.word_size)
    flushed = [
        loop.add_variable(
            Undefined(leading.address.width), Value(leading.address.width), leading.address
        ),
        loop.add_variable(Undefined(data.width), data, leading.data),
        loop.add_variable(Constant(strobe.width, 0), strobe, leading.strobe),
    ]
    editor.removed.add(leading)
    editor.after[loop].append(Store(memory, flushed[0], flushed[1], flushed[2], leading.location))
    b = editor.ahead_of(trailing)
    trailing.inputs[1] = _merged(b, trailing, data)
    trailing.inputs[2] = b.emit(op.OR, trailing.strobe, strobe)


def _merged(b: Builder, store: Store, held: Value) -> Value:
    """Its data, with the held bytes where it marks none."""
    marks = [b.field(store.strobe, byte, 1) for byte in range(store.strobe.width)]
    mask = b.concat([b.resize(mark, 8, signed=True) for mark in marks])
    return b.emit(op.OR, b.emit(op.AND, store.data, mask), b.emit(op.AND, held, b.invert(mask)))
