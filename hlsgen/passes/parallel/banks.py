"""Banks: elements that an iteration uses together come to lie side by side in one wide word.

Needs memories, and no state edges yet. An array on chip may be dealt out in any of the ways of
`Banking`; an argument keeps its order, and is packed as far as its bus allows. Accesses to one word
become one. Sound because each element keeps one place, a store marks only its own lanes, and an
access moves only past those that cannot touch its element. Elements of one word then keep their
order, so an array that tasks share is left alone.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, partial

import numpy as np

from hlsgen.analysis.affine import Affine
from hlsgen.analysis.banking import Banking, padded
from hlsgen.analysis.neighbours import Ration
from hlsgen.analysis.patterns import Pattern, patterns_of
from hlsgen.analysis.traffic import Traffic
from hlsgen.ir.effects import Access, Load, Store
from hlsgen.ir.graph import TRUE, Node, Region, Undefined
from hlsgen.ir.storage import Memory, Place
from hlsgen.ir.structure import Conditional, Loop, regions_of
from hlsgen.passes.parallel.editor import Editor, resize
from hlsgen.passes.parallel.packing import Member, Packer
from hlsgen.passes.program import Program


def choose_banks(program: Program) -> bool:
    subscripts, editor = program.subscripts, Editor(program)
    pace = cache(partial(_pace, program=program))
    chosen = {x: banking for x in subscripts.accesses if (banking := _banking(x, pace, program))}
    editor.let_stray(chosen)
    packers = {memory: Packer(editor, subscripts, memory, x) for memory, x in chosen.items()}
    for region in regions_of(program.function.body) if chosen else ():
        for memory, packer in packers.items():
            for group in _groups(region, memory, editor, program):
                packer.pack(group)
    for memory, banking in chosen.items():
        place, told = memory.arrays[0].location, program.function.decisions
        told[:] = [x for x in told if x[:2] != (place, _describe(memory))]
        _reshape(memory, banking)
        editor.tell(place, _describe(memory))
    return editor.finish()


def _pace(loop: Loop, program: Program) -> int:
    """That which banks cannot quicken."""
    subscripts, traffic = program.subscripts, Traffic(program.durations)
    patterns: dict[Memory, list[Pattern]] = defaultdict(list)
    for pattern in patterns_of(subscripts.within[loop], subscripts):
        if pattern.memory.place is Place.OUTSIDE:
            patterns[pattern.memory].append(pattern)
    runs = traffic.runs([*program.nesting.context[loop].loops, loop])
    ports = (traffic.supply(x, is_on_chip=False).cycles(memory) for memory, x in patterns.items())
    return max([program.durations.pace(loop, lambda _: False), *(int(x // runs) for x in ports)])


def _banking(memory: Memory, pace: Callable[[Loop], int], program: Program) -> Banking | None:
    accesses, is_on_chip = program.subscripts.accesses[memory], memory.place is not Place.OUTSIDE
    if not accesses[1:] or not all(isinstance(x, Load | Store) for x in accesses):
        return None
    if not is_on_chip and (memory.shared or program.options.bus_lanes(memory) == 1):
        return None
    patterns = patterns_of(accesses, program.subscripts)
    if not any(x.shape.offsets[1:] for x in patterns) or memory in program.shared_by_tasks:
        return None
    supply = Traffic(program.durations).supply(patterns, is_on_chip, pace)
    return next(iter(supply.bankings), None)


def _describe(memory: Memory) -> str:
    if memory.place is Place.OUTSIDE:
        return f"`{memory.name}` is accessed {memory.lanes} elements at a time"
    return f"`{memory.name}` is split into {memory.lanes} banks"


def _members(region: Region, memory: Memory, program: Program) -> Iterator[Member | None]:
    """None stands for anything else that touches the memory."""
    for node in region.nodes:
        if isinstance(node, Access):
            if node.memory is memory:
                yield Member(node, node, TRUE)
        elif isinstance(node, Conditional) and (load := _only_load(node)):
            if load.memory is memory:
                yield Member(node, load, node.condition)
        elif any(memory in program.footprints.of(x).touched for x in Region([node]).walk()):
            yield None


def _only_load(node: Conditional) -> Load | None:
    match node.if_true, node.if_false:
        case Region([Load() as load], _, [word]), Region([], _, [Undefined()]) if (
            word is load.output
        ):
            return load
    return None


def _groups(
    region: Region, memory: Memory, editor: Editor, program: Program
) -> Iterator[list[Member]]:
    """Loads that may all be made with the first, and stores that may all be made with the last."""
    subscripts, ration = program.subscripts, Ration(program.dependences)
    groups: dict[tuple[bool, Affine], list[Member]] = defaultdict(list)
    written: set[Affine] = set()

    def is_overwritten(access: Access) -> bool:
        form = subscripts.of(access)
        unlike = (x for (writes, x) in groups if writes and x.terms != form.terms)
        return form in written or any(
            ration.may_collide(store.access, access) for x in unlike for store in groups[True, x]
        )

    for member in _members(region, memory, program):
        if member and member.access in editor.removed:
            continue
        if member is None or is_overwritten(member.access):
            yield from groups.values()
            groups.clear()
            written.clear()
        if member:
            ration.meet_access()
            form, writes = subscripts.of(member.access), isinstance(member.access, Store)
            group = groups[writes, Affine(form.terms)]
            if group and not _can_join(member, group[0].node, program):
                yield group[:]
                group.clear()
            group.append(member)
            written |= {form} if writes else set()
    yield from groups.values()


def _can_join(member: Member, first: Node, program: Program) -> bool:
    is_free = member.access.memory.tolerates_strays
    return is_free or program.nesting.is_available(member.guard, first)


def _reshape(memory: Memory, banking: Banking) -> None:
    lanes, size = padded(banking.banks), memory.word_size
    depth = memory.depth and banking.depth(memory.depth)
    memory.width, memory.lanes = 8 * size * lanes, memory.lanes * banking.banks
    if memory.place is Place.OUTSIDE:
        memory.fence = memory.fence and banking.depth(memory.fence)
        if depth:
            memory.depth, memory.address_width = depth, max(depth - 1, 1).bit_length()
        return
    assert depth
    if memory.contents:
        elements = np.frombuffer(
            memory.contents.ljust(depth * banking.banks * size, b"\0"), f"V{size}"
        )
        words = np.zeros((depth // banking.block, banking.block, lanes), elements.dtype)
        words[:, :, : banking.banks] = elements.reshape(-1, banking.banks, banking.block).swapaxes(
            1, 2
        )
        memory.contents = words.tobytes()
    resize(memory, depth)
