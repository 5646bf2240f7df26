"""Double buffers: an array that each iteration of a loop fills anew gets several frames in turn.

`find-scratch` needs memories, and records the arrays whose every load in an iteration reads what
that iteration has stored. `double-buffer` needs no state edges yet. Afterwards an iteration
conflicts only with those a whole turn of frames away, which `overlap` makes use of. Sound because
no word goes from one iteration to another, so they need not share it.
"""

import numpy as np
from numpy.typing import NDArray

from hlsgen.analysis.patterns import Shape, patterns_of, shape_of
from hlsgen.ir import operations as op
from hlsgen.ir.effects import Access, Load, Store
from hlsgen.ir.graph import POINTER_WIDTH, Node, Region
from hlsgen.ir.storage import Memory, Place
from hlsgen.ir.structure import Loop, captures, made_from
from hlsgen.passes.parallel.counters import inductions
from hlsgen.passes.parallel.editor import Editor, resize
from hlsgen.passes.program import Program
from hlsgen_boards import devices

_GAIN = 1.1
_HANDOVER = 4
"""The cycles from one loop's last access to the next one's first."""
_MOST_CELLS = 1 << 22
_LARGE = 4
"""Blocks of RAM. A larger array is not doubled if its reader can follow its writer."""
_MOST_PAIRS = 256


def find_scratch(program: Program) -> bool:
    nesting, found = program.nesting, {}
    for memory, accesses in program.subscripts.accesses.items():
        if memory.place is not Place.LOCAL or not all(
            isinstance(x, Load | Store) for x in accesses
        ):
            continue
        loops = nesting.common_loops(accesses[0], accesses[-1])
        if loops and _is_filled_first(accesses, loops[-1], program):
            found[memory] = loops[-1]
    program.function.scratch |= found
    return bool(found)


def _is_filled_first(accesses: list[Access], loop: Loop, program: Program) -> bool:
    nesting, subscripts = program.nesting, program.subscripts
    depth, around = accesses[0].memory.depth or 0, nesting.context[loop].loops
    filled, pending, stage = np.zeros(depth, bool), np.zeros(depth, bool), None
    for access in accesses:
        if stage is not (stage := nesting.outermost(access, loop)):
            filled |= pending
        form = subscripts.of(access)
        shape = shape_of(form, [form.constant], subscripts)
        if isinstance(access, Load):
            if (cells := _cells(shape, depth)) is None:
                cells = np.arange(depth)
            if not filled[cells].all():
                return False
        elif isinstance(access, Store) and access.overwrites and nesting.always_runs(access, loop):
            loops = [x.loop for x in shape.terms if x.counts and x.loop not in (*around, loop)]
            is_exact = len(loops) == len(shape.terms) and all(
                x in program.ranges.trips for x in loops
            )
            if is_exact and (cells := _cells(shape, depth)) is not None:
                pending[cells] = True
    return True


def _cells(shape: Shape, depth: int) -> NDArray[np.int64] | None:
    """The words that it may touch, unless there are too many ways to try."""
    cells = np.array(shape.offsets, object)
    for term in shape.terms:
        if len(cells) * (term.values.span + 1) > _MOST_CELLS or abs(term.weight) > _MOST_CELLS:
            return None
        if max(*map(abs, term.values), *map(abs, shape.offsets)) > _MOST_CELLS:
            return None
        steps = term.weight * np.arange(term.values.low, term.values.high + 1)
        cells = np.unique(np.add.outer(cells.astype(np.int64), steps))
    return np.asarray(cells[(cells >= 0) & (cells < depth)], np.int64)


def double_buffer(program: Program) -> bool:
    editor = Editor(program)
    chosen = {x: _frames(x, loop, program) for x, loop in program.function.scratch.items()}
    for memory, frames in chosen.items():
        if frames == 1:
            continue
        loop, bits = program.function.scratch[memory], memory.address_width * (memory.depth != 1)
        for access in program.subscripts.accesses[memory]:
            b = editor.ahead_of(access)
            frame = b.emit(op.AND, b.resize(editor.number(loop), POINTER_WIDTH), frames - 1)
            within = b.emit(op.AND, access.address, op.mask(bits))
            access.inputs[0] = b.emit(op.ADD, b.shift(op.SHL, frame, bits), within)
        resize(memory, frames << bits)
        editor.tell(loop.location, f"`{memory.name}` has {frames} buffers, so iterations overlap")
    return editor.finish()


def _frames(memory: Memory, loop: Loop, program: Program) -> int:
    """More than two hide the time of each handover, so a small array gets four."""
    nesting, accesses = program.nesting, program.subscripts.accesses.get(memory)
    if not accesses or not all(loop in nesting.context[x].loops for x in accesses):
        return 1
    stages = list(dict.fromkeys(nesting.outermost(x, loop) for x in accesses))
    if not stages[1:] or not _gains(stages, loop, program) or _is_serial(stages, loop, program):
        return 1
    bits, block = (
        memory.width << memory.address_width,
        devices.device(program.options.device).bram_bits,
    )
    if 2 * bits > program.options.affordable_bits:
        return 1
    if bits > _LARGE * block and _is_read_in_order(accesses, loop, program):
        return 1
    return 4 if 4 * bits <= block else 2


def _gains(stages: list[Node], loop: Loop, program: Program) -> bool:
    durations, nested = program.durations, Region(stages).walk()
    if program.subscripts.likely_trips(loop) < 2 or not any(isinstance(x, Loop) for x in nested):
        return False
    longer = (x for x in stages if x.regions)
    in_turn = sum(durations.cycles([x]) + _HANDOVER for x in longer) + sum(
        not x.regions for x in stages
    )
    return in_turn > _GAIN * durations.pace_with_banks(loop)


def _is_serial(stages: list[Node], loop: Loop, program: Program) -> bool:
    """Whether the first stage must wait for the last one of the iteration before, in any case."""
    first, last = Region(stages[:1]), Region(stages[-1:])
    sources = [*stages[0].inputs, *captures(first), loop.repeat]
    needed = {*sources, *(x for y in program.nesting.sources(sources, loop) for x in made_from(y))}
    carried = [
        x.after for x in loop.variables if x.before in needed and x.before not in inductions(loop)
    ]
    if any(x.node is stages[-1] for x in program.nesting.sources([*carried, loop.repeat], loop)):
        return True
    scratch = {memory for memory, owner in program.function.scratch.items() if owner is loop}
    stores = [x for x in last.walk() if isinstance(x, Store) and x.memory not in scratch]
    pairs = [
        (x, y) for y in first.walk() if isinstance(y, Load) for x in stores if x.memory is y.memory
    ]
    return len(pairs) > _MOST_PAIRS or any(
        program.dependences.may_collide(x, y, loop) for x, y in pairs
    )


def _is_read_in_order(accesses: list[Access], loop: Loop, program: Program) -> bool:
    depth = len(program.nesting.context[loop].loops) + 1
    return all(
        x.loops[depth:]
        and x.shape.stride(x.loops[depth]) == max(abs(y.weight) for y in x.shape.terms)
        for x in patterns_of(accesses, program.subscripts)
        if x.shape.terms
    )
