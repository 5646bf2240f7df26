"""Keeps on chip the part of an argument that a nest would fetch again and again.

Needs memories, and no state edges yet. A loop copies the words in before the first access, of the
whole nest or of each iteration of one of its loops, and another copies back those that were stored.
Sound because every access in between goes to the copy, and only words that are known to exist are
read.
"""

import math
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from hlsgen.analysis.affine import Affine
from hlsgen.analysis.patterns import Pattern, patterns_of
from hlsgen.analysis.traffic import Span, Traffic
from hlsgen.errors import Location
from hlsgen.ir import operations as op
from hlsgen.ir.effects import Load, Store
from hlsgen.ir.graph import FALSE, POINTER_WIDTH, TRUE, Constant, Node, Region, Value
from hlsgen.ir.storage import Memory, Place
from hlsgen.ir.structure import Loop
from hlsgen.passes.builder import Builder
from hlsgen.passes.parallel.counters import add_counter, end_after
from hlsgen.passes.parallel.editor import Editor
from hlsgen.passes.parallel.lanes import widen
from hlsgen.passes.program import Program

_GAIN = 1.1
_GAIN_UNASKED = 1.5
"""How many times as quick a nest must become, with `--parallel` and without."""
_BITS_UNASKED = 8 * 4096
"""The most that a copy takes without `--parallel`."""
_OVERHEAD = 4
"""The cycles that it takes to begin a copy, beside its memory's latency."""


class Copy(NamedTuple):
    span: Span
    lanes: int
    """The elements that are copied in a cycle."""
    cycles: float
    """At the port, in all."""
    startup: float
    """Those of them during which nothing is computed."""


def cheapest_copy(
    patterns: list[Pattern], traffic: Traffic, program: Program, direct: float, pace: float
) -> Copy | None:
    """The smallest that lets a nest keep `pace`, or come nearest, if that beats `direct` cycles."""
    options, memory = program.options, patterns[0].memory
    gain = _GAIN if options.parallel > 1 else _GAIN_UNASKED
    if direct <= gain * pace or not _may_copy(patterns, program):
        return None
    room = min(options.affordable_bits, math.inf if options.parallel > 1 else _BITS_UNASKED)
    passes = 1 + any(x.writes for x in patterns)
    is_in_order = all(x.block == 1 for x in traffic.supply(patterns, is_on_chip=True).bankings)
    copies = []
    for span in traffic.spans(patterns):
        if span.words * memory.width <= room and _is_known(span, patterns, program):
            lanes = (
                min(options.bus_lanes(memory), 1 << span.words.bit_length() - 1)
                if is_in_order
                else 1
            )
            straddles = any(x % lanes for x in (span.low, *(term.weight for term in span.outer)))
            once = -(-span.likely // lanes) + straddles
            cycles = span.runs * once * (1 if memory.kind.is_ram else passes)
            startup = passes * (once + _OVERHEAD) + memory.latency
            copies.append(Copy(span, lanes, max(cycles, startup), startup))

    def total(copy: Copy) -> float:
        return max(copy.cycles, pace + copy.startup)

    least = min(map(total, copies), default=direct)
    good = [x for x in copies if total(x) <= 1.02 * least and gain * total(x) < direct]
    return min(good, key=lambda x: x.span.words, default=None)


def _may_copy(patterns: list[Pattern], program: Program) -> bool:
    memory, accesses = patterns[0].memory, [x for pattern in patterns for x in pattern.accesses]
    if "copy-in" in program.options.disable or all(x.writes for x in patterns):
        return False
    called = (x.touched for x in program.footprints.subroutines.values())
    if memory in program.shared_by_tasks or any(memory in touched for touched in called):
        return False
    nest = Region([patterns[0].loops[0]])
    if any(x.writes for x in patterns) and memory in program.footprints.of_others(nest).touched:
        return False
    # Unasked, a copy must be certain to repay its time.
    loops = {loop for pattern in patterns for loop in pattern.loops}
    if program.options.parallel == 1 and not all(map(program.subscripts.is_predictable, loops)):
        return False
    return all(isinstance(x, Load) or (isinstance(x, Store) and x.is_whole) for x in accesses)


def _fills(pattern: Pattern, span: Span, program: Program) -> bool:
    """Whether it always stores to every word of the span."""
    around, shape = (
        pattern.loops[: pattern.loops.index(span.scope) + 1 if span.scope else 0],
        pattern.shape,
    )
    whole = span.scope or pattern.loops[0]
    stores = (x for x in pattern.accesses if isinstance(x, Store) and x.overwrites)
    if sum(program.nesting.always_runs(x, whole) for x in stores) < len(pattern.accesses):
        return False
    size = len(shape.offsets)
    if shape.offsets != tuple(range(span.low, span.low + size)):
        return False
    for term in sorted((x for x in shape.terms if x.loop not in around), key=lambda x: x.weight):
        if not term.counts or term.loop not in program.ranges.trips or term.weight != size:
            return False
        size *= term.values.high + 1
    return size == span.words


def _ends(span: Span, patterns: list[Pattern], program: Program) -> tuple[Node, Node]:
    """The first and the last node of its scope that touch the memory."""
    if span.scope is None:
        return patterns[0].loops[0], patterns[0].loops[0]
    nesting = program.nesting
    nodes = [nesting.outermost(x, span.scope) for pattern in patterns for x in pattern.accesses]
    return min(nodes, key=nesting.order.__getitem__), max(nodes, key=nesting.order.__getitem__)


def _is_known(span: Span, patterns: list[Pattern], program: Program) -> bool:
    """Whether its place can be worked out before it is used."""
    atoms = [term.atom for term in span.outer if term.atom and not term.counts]
    first = atoms and _ends(span, patterns, program)[0]
    return all(first and program.nesting.is_available(atom.value, first) for atom in atoms)


def copy_in(program: Program) -> bool:
    subscripts, editor = program.subscripts, Editor(program)
    chosen = [each for nest in subscripts.inner[None] for each in _choose(nest, program)]
    editor.let_stray(dict.fromkeys(patterns[0].memory for patterns, _ in chosen))
    for patterns, copy in chosen:
        _keep_on_chip(editor, program, patterns, copy)
    return editor.finish()


def _choose(nest: Loop, program: Program) -> list[tuple[list[Pattern], Copy]]:
    """No copy is made for a pace that some other port would not keep."""
    subscripts, traffic = program.subscripts, Traffic(program.durations)
    use = program.durations.port_use([nest])
    pace: float = program.durations.cycles([nest], lambda _: False)
    if not any(port.memory.place is Place.OUTSIDE and use[port] > _GAIN * pace for port in use):
        return []
    patterns: dict[Memory, list[Pattern]] = defaultdict(list)
    outside = (x for x in subscripts.within[nest] if x.memory.place is Place.OUTSIDE)
    for pattern in patterns_of(outside, subscripts):
        patterns[pattern.memory].append(pattern)
    direct = {x: traffic.supply(each, is_on_chip=False).cycles(x) for x, each in patterns.items()}

    def copy_of(memory: Memory) -> Copy | None:
        return cheapest_copy(patterns[memory], traffic, program, direct[memory], pace)

    pace = max(pace, *(x.cycles - x.startup if (x := copy_of(m)) else direct[m] for m in patterns))
    return [(patterns[memory], copy) for memory in patterns if (copy := copy_of(memory))]


def _keep_on_chip(editor: Editor, program: Program, patterns: list[Pattern], copy: Copy) -> None:
    memory, span = patterns[0].memory, copy.span
    first, last = _ends(span, patterns, program)
    words, place = -(-span.words // copy.lanes) * copy.lanes, first.location
    local = editor.new_memory(f"{memory.name}_copy", Place.LOCAL, memory.width, words, place)
    stored, marks = [x for x in patterns if x.writes], None
    if stored and not any(_fills(x, span, program) for x in stored):
        marks = editor.new_memory(f"{memory.name}_written", Place.LOCAL, 1, words, place)
    start = Affine({term.atom: term.weight for term in span.outer if term.atom}, span.low)
    b = editor.ahead_of(first)
    base, final = editor.emit(b, start), _final(b, editor, program, patterns, copy, first, start)

    def fetch(b: Builder, number: Value) -> None:
        word = _load(b, memory, b.emit(op.ADD, base, number))
        b.nodes.append(Store(local, number, word, TRUE, place))
        b.nodes += [Store(marks, number, FALSE, TRUE, place)] if marks else []

    def write_back(b: Builder, number: Value) -> None:
        word, strobe = _load(b, local, number), _load(b, marks, number) if marks else TRUE
        b.nodes.append(Store(memory, b.emit(op.ADD, base, number), word, strobe, place))

    b.nodes += _copy_loop(fetch, final, copy.lanes, place)
    editor.after[last] += _copy_loop(write_back, final, copy.lanes, place) if stored else []
    for access in (x for pattern in patterns for x in pattern.accesses):
        index = editor.emit(editor.ahead_of(access), program.subscripts.of(access).plus(start, -1))
        access.inputs[0], access.memory = index, local
        if marks and isinstance(access, Store):
            editor.before[access].append(Store(marks, index, TRUE, access.strobe, access.location))
    if span.scope:
        program.function.scratch |= dict.fromkeys(filter(None, (local, marks)), span.scope)
    at = span.scope and span.scope.location
    each = f" for each iteration of line {at.line}" if at else ""
    text = f"{span.words:,} elements of `{memory.name}` are kept on chip{each}, as `{local.name}`"
    editor.tell(
        place, text + (f"; `{marks.name}` marks its stores" if marks else ""), memory=memory
    )


def _load(b: Builder, memory: Memory, address: Value) -> Value:
    b.nodes.append(load := Load(memory, address, Value(memory.width), b.location))
    return load.output


def _final(
    b: Builder,
    editor: Editor,
    program: Program,
    patterns: list[Pattern],
    copy: Copy,
    first: Node,
    start: Affine,
) -> Value:
    """The last word of the copy that is needed: an earlier one, if loops end early."""
    most: Value = Constant(POINTER_WIDTH, copy.span.words - 1)
    around = program.nesting.context[first].loops
    ends = [editor.highest(x.form.shifted(x.shape.offsets[-1]), around, first) for x in patterns]
    known = [end.plus(start, -1) for end in ends if end]
    if len(known) < len(ends) or not any(end.terms for end in known):
        return most
    needed: Value = Constant(POINTER_WIDTH, 0)
    for end in (editor.emit(b, x) for x in dict.fromkeys(known)):
        needed = b.emit(op.SELECT, b.emit(op.SLT, needed, end), end, needed)
    needed = b.emit(op.SELECT, b.emit(op.ULT, needed, most), needed, most)
    return b.resize(b.resize(needed, copy.span.words.bit_length()), POINTER_WIDTH)


def _copy_loop(
    move: Callable[[Builder, Value], None], final: Value, lanes: int, place: Location | None
) -> list[Node]:
    loop, b = Loop(place), Builder(place)
    loop.body = Region(b.nodes, results=[TRUE])
    move(b, number := add_counter(loop))
    end_after(loop, number, final)
    return widen(loop, lanes, final, jams=False) if lanes > 1 else [loop]
