"""Shift registers: a loop that moves an array along by a few words takes no time.

Needs memories, and no state edges yet. If the array is otherwise used at constant places, the loops
that shift or fill it are unrolled, so that `registers` takes it. Else it stays in its RAM, and its
origin moves in place of its words. Sound because every access is made relative to that origin.
"""

from collections.abc import Iterator

from hlsgen.analysis.banking import padded
from hlsgen.ir import operations as op
from hlsgen.ir.effects import Access, Load, Store
from hlsgen.ir.graph import FALSE, POINTER_WIDTH, TRUE, Compute, Constant, Node, Value
from hlsgen.ir.storage import Memory, Place
from hlsgen.ir.structure import Loop
from hlsgen.passes.builder import Builder
from hlsgen.passes.carry import State, carry
from hlsgen.passes.parallel.counters import FIRST
from hlsgen.passes.parallel.editor import Editor, resize
from hlsgen.passes.parallel.lanes import Unrolling, can_mask, only_moves, unroll_loops
from hlsgen.passes.program import Program

_WORDS_PER_TAP = 16
"""With fewer loads than one for so many words, a RAM is far smaller than registers."""
_LONGEST_SHIFT = 8
"""Each word that a shift leaves as it was must be copied."""


def make_shift_registers(program: Program) -> bool:
    accesses, called = (
        program.subscripts.accesses,
        program.footprints.of_others(program.function.body),
    )
    memories = [
        memory
        for memory in accesses
        if memory.place in (Place.LOCAL, Place.STATIC) and memory not in called.touched
        if all(isinstance(x, Load | Store) for x in accesses[memory])
    ]
    editor = Editor(program)
    if movers := {loop: x for memory in memories for x, loop in _movers(memory, program)}:
        for memory in movers.values():
            editor.tell(memory.arrays[0].location, f"`{memory.name}` is kept in registers")
        trips = program.ranges.trips
        return unroll_loops(
            editor, program, [Unrolling(x, trips[x], is_whole=True) for x in movers]
        )
    shifts = {memory: found for memory in memories if (found := _shifts(memory, program))}
    marks = {
        mark: (memory, distance)
        for memory, loops in shifts.items()
        for loop, distance in loops.items()
        for mark in _replace_shift(editor, program, memory, loop, distance)
    }
    editor.finish()
    if shifts:
        _move_origins(editor, list(shifts), marks)
    return bool(shifts)


def _movers(memory: Memory, program: Program) -> Iterator[tuple[Memory, Loop]]:
    """The loops to unroll, if that leaves every address a constant."""
    subscripts, context = program.subscripts, program.nesting.context
    accesses = subscripts.accesses[memory]
    moving = [x for x in accesses if subscripts.of(x).terms]
    taps = {subscripts.of(x) for x in accesses if isinstance(x, Load) and context[x].loops}
    if _WORDS_PER_TAP * sum(not form.terms for form in taps) < (memory.depth or 0):
        return
    loops = dict.fromkeys(context[x].loops[-1] if context[x].loops else None for x in moving)
    for access in moving:
        if not context[access].loops or [*subscripts.of(access).terms] != [
            subscripts.number(context[access].loops[-1])
        ]:
            return
    for loop in filter(None, loops):
        others = {x.memory.place for x in subscripts.within[loop] if x.memory is not memory}
        if loop not in program.ranges.trips or subscripts.inner[loop] or others - {Place.TABLE}:
            return
        if not (can_mask(loop) and only_moves(loop, program)):
            return
    yield from ((memory, loop) for loop in loops if loop)


def _shifts(memory: Memory, program: Program) -> dict[Loop, int]:
    """The loops that move all of it, each with the distance."""
    subscripts, found = program.subscripts, {}
    for store in subscripts.accesses[memory]:
        loops = program.nesting.context[store].loops
        if not (isinstance(store, Store) and store.overwrites and loops):
            continue
        loop, load = loops[-1], store.data.node
        if [x for x in loop.body.nodes if not isinstance(x, Compute)] != [load, store]:
            continue
        if not isinstance(load, Load) or load.memory is not memory:
            continue
        users = (x for x in loop.body.nodes if load.output in x.inputs)
        if (
            [*users] != [store]
            or load.output in loop.body.results
            or memory in program.shared_by_tasks
        ):
            continue
        source, target = subscripts.of(load), subscripts.of(store)
        distance, trips = target.constant - source.constant, program.ranges.trips.get(loop, 0)
        # It must run against the direction in which the words move.
        ahead = {subscripts.number(loop): -1 if distance > 0 else 1}
        is_whole = trips + abs(distance) == memory.depth and abs(distance) <= min(
            trips, _LONGEST_SHIFT
        )
        if distance and is_whole and source.terms == target.terms == ahead:
            found[loop] = distance
    return found


def _replace_shift(
    editor: Editor, program: Program, memory: Memory, loop: Loop, distance: int
) -> Iterator[Node]:
    """Gives the node at which the origin is to move."""
    assert memory.depth
    editor.removed.update(program.subscripts.within[loop])
    editor.tell(
        loop.location, f"`{memory.name}` is a shift register in RAM, so this loop takes no time"
    )
    b = editor.ahead_of(loop)
    b.nodes.append(mark := Compute(op.COPY, [FALSE], Value(1), loop.location))
    yield mark
    for index in range(distance) if distance > 0 else range(memory.depth + distance, memory.depth):
        word = Value(memory.width)
        b.nodes.append(Load(memory, Constant(POINTER_WIDTH, index + distance), word, loop.location))
        b.nodes.append(Store(memory, Constant(POINTER_WIDTH, index), word, TRUE, loop.location))


def _move_origins(
    editor: Editor, memories: list[Memory], marks: dict[Node, tuple[Memory, int]]
) -> None:
    body = editor.function.body
    origins: dict[Memory, Value] = {}
    keepers: dict[Memory, Memory] = {}
    for memory in memories:
        resize(memory, padded(memory.depth or 1))
        origins[memory], place = Constant(memory.address_width, 0), memory.arrays[0].location
        if memory.place is Place.STATIC:
            name, origins[memory] = f"{memory.name}_origin", Value(memory.address_width)
            keepers[memory] = editor.new_memory(name, Place.STATIC, memory.address_width, 1, place)
            body.nodes.insert(0, Load(keepers[memory], FIRST, origins[memory], place))

    def visit(node: Node, state: State[Memory]) -> list[Node]:
        b = Builder(node.location)
        if node in marks:
            memory, distance = marks[node]
            state[memory] = b.emit(op.SUB, state[memory], distance)
            return b.nodes
        if isinstance(node, Access) and node.memory in origins:
            index = b.resize(node.address, node.memory.address_width)
            node.inputs[0] = b.resize(b.emit(op.ADD, state[node.memory], index), POINTER_WIDTH)
        return [*b.nodes, node]

    final = carry(body, origins, visit)
    for memory, keeper in keepers.items():
        body.nodes.append(Store(keeper, FIRST, final[memory], TRUE, memory.arrays[0].location))
