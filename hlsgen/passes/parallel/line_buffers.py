"""Line buffers: a window that slides over an array fetches each word once.

Needs memories, and no state edges yet. One load is left, at the window's leading corner. Its word
goes through a line for each row above, and through a register for each column behind. The loops
begin early enough to fill those, and do nothing else until then. Sound because the loops do not
write the array, and the added loads lie between words that exist.
"""

import math
from collections import Counter
from typing import NamedTuple

from hlsgen.analysis.patterns import Pattern, patterns_of
from hlsgen.analysis.windows import Window, windows_of
from hlsgen.ir import operations as op
from hlsgen.ir.effects import Exchange, Load
from hlsgen.ir.graph import TRUE, Node, Undefined, Value
from hlsgen.ir.storage import Memory, Place
from hlsgen.ir.structure import Loop, substitute
from hlsgen.passes.builder import Builder
from hlsgen.passes.parallel.counters import FIRST
from hlsgen.passes.parallel.editor import Editor, guarded
from hlsgen.passes.parallel.extension import Extension
from hlsgen.passes.program import Program

_GAIN = 1.1
_LONG_FILL = 1.2
_MOST_PRELOADED = 4
"""Up to so many columns of one row are better left to `reuse-loads`, which adds no iteration."""


class _Plan(NamedTuple):
    inner: Loop
    outer: Loop | None
    windows: list[tuple[Pattern, Window]]
    may_run_once: bool
    """The inner loop may, and a line needs two words at least."""

    @property
    def rows(self) -> int:
        return max(window.rows for _, window in self.windows)

    @property
    def columns(self) -> int:
        least = int(self.may_run_once and self.rows > 0)
        return max(least, *(window.columns for _, window in self.windows))


def buffer_lines(program: Program) -> bool:
    subscripts, editor = program.subscripts, Editor(program)
    loops = [x for x in subscripts.within if not subscripts.inner[x] and subscripts.within[x][1:]]
    if not (plans := [plan for loop in loops if (plan := _plan(loop, program))]):
        return False
    editor.let_stray(dict.fromkeys(x.memory for plan in plans for x, _ in plan.windows))
    prepared = [_Slider(plan, editor, program) for plan in plans]
    editor.finish()
    replaced: dict[Value, Value] = {}
    for slider in prepared:
        replaced |= slider.make()
    substitute(program.function.body, replaced)
    return True


def _plan(inner: Loop, program: Program) -> _Plan | None:
    subscripts = program.subscripts
    loads = (x for x in subscripts.within[inner] if isinstance(x, Load))
    patterns = [x for x in patterns_of(loads, subscripts) if x.shape.offsets[1:]]
    if not patterns or inner not in subscripts.counts:
        return None
    plans = []
    for outer in dict.fromkeys([None, _outer(inner, program)]):
        windows = [(x, each) for x in patterns for each in _windows(x, inner, outer, program)]
        if any(window.lags.keys() - {window.lead} for _, window in windows):
            plan = _Plan(inner, outer, windows, program.ranges.trips.get(inner, 1) == 1)
            plans += [plan] * (bool(plan.rows) == bool(outer))
    best = min(plans, key=lambda plan: _cycles(plan, program), default=None)
    if best is None or _ports_are_quicker(best, program):
        return None
    gain = 1 if best.columns > _MOST_PRELOADED and not best.rows else _GAIN
    return (
        best
        if gain * _cycles(best, program) <= _cycles_with_reuse(inner, patterns, program)
        else None
    )


def _ports_are_quicker(plan: _Plan, program: Program) -> bool:
    """With `--parallel`, an array on chip gets read ports if lines would take long to fill."""
    options, trips = program.options, program.subscripts.likely_trips
    bits = (len(x.shape.offsets) * x.memory.width * (x.memory.depth or 0) for x, _ in plan.windows)
    return (
        options.parallel > 1
        and all(x.memory.place in (Place.LOCAL, Place.TABLE) for x, _ in plan.windows)
        and max(bits) <= options.affordable_bits
        and _iterations(plan, program) > _LONG_FILL * trips(plan.inner)
    )


def _iterations(plan: _Plan, program: Program) -> float:
    """For each invocation that the inner loop had."""
    trips = program.subscripts.likely_trips
    return (1 + plan.rows / trips(plan.outer) if plan.outer else 1) * (
        trips(plan.inner) + plan.columns
    )


def _outer(inner: Loop, program: Program) -> Loop | None:
    """The loop around, if each of its iterations runs this one just as often."""
    subscripts, nesting = program.subscripts, program.nesting
    outer = next(reversed(nesting.context[inner].loops), None)
    if outer is None or outer not in subscripts.counts or subscripts.inner[outer][1:]:
        return None
    if program.durations.needs_interleaving(inner):
        return None
    count, guards = subscripts.counts[inner], nesting.context[inner].conditions
    needed = [condition for condition, _ in guards[len(nesting.context[outer].guards) :]]
    needed += [] if inner in program.ranges.trips else [count.start.value, count.bound.value]
    return outer if all(nesting.is_available(x, outer) for x in needed) else None


def _windows(pattern: Pattern, inner: Loop, outer: Loop | None, program: Program) -> list[Window]:
    memory, subscripts, nodes = pattern.memory, program.subscripts, (outer or inner).body.walk()
    if any(memory in program.footprints.of(node).changed for node in nodes):
        return []
    if memory in program.shared_by_tasks:
        return []
    windows = windows_of(pattern.shape, inner, outer)
    rows = sum(window.rows for window in windows)
    if rows * subscripts.most_trips(inner) * memory.width > program.options.affordable_bits:
        return []
    if readable := subscripts.readable(memory):
        # A window that is mostly outside its array would keep the port busy for nothing.
        low, high = subscripts.bounds(pattern.form.shifted(pattern.shape.offsets[0]))
        is_seldom = 2 * (min(high, readable) - max(low, 0)) < min(high - low, readable)
        return [] if is_seldom else windows
    # Else only what lies between words that are read is known to exist.
    corners = ({(0, 0), (x.rows, x.columns)} <= {*x.lags.values()} for x in windows)
    is_sure = all(program.nesting.always_runs(load, inner) for load in pattern.accesses)
    strides = (pattern.shape.stride(loop) or 0 for loop in (inner, outer) if loop and rows)
    return windows if is_sure and all(corners) and math.prod(strides) > 0 else []


def _pace(loop: Loop, saved: Counter[Memory], program: Program) -> float:
    durations = program.durations
    moving = (x for x in loop.body.nodes if not _is_still(x, loop, program))
    use = durations.port_use(moving)
    use.subtract({memory.port_for(writes=False): loads for memory, loads in saved.items()})
    # Any other memory on chip will get the read ports that it needs.
    lasting = (
        n for port, n in use.items() if port.memory in saved or not port.memory.kind.is_on_chip
    )
    return max([durations.pace(loop, lambda _: False), *lasting])


def _is_still(node: Node, loop: Loop, program: Program) -> bool:
    return isinstance(node, Load) and loop not in program.nesting.loops_of(node.address)


def _cycles(plan: _Plan, program: Program) -> float:
    """For each invocation of the inner loop."""
    saved = Counter[Memory]()
    for pattern, window in plan.windows:
        saved[pattern.memory] += len(window.lags) - 1
    return _iterations(plan, program) * _pace(plan.inner, saved, program)


def _cycles_with_reuse(loop: Loop, patterns: list[Pattern], program: Program) -> float:
    saved = Counter[Memory]()
    for pattern in patterns:
        offsets, stride = {*pattern.shape.offsets}, pattern.shape.stride(loop)
        if stride and all(program.nesting.always_runs(x, loop) for x in pattern.accesses):
            saved[pattern.memory] += sum(offset + stride in offsets for offset in offsets)
    preloaded = max(saved.values(), default=0)
    return program.subscripts.likely_trips(loop) * _pace(loop, saved, program) + preloaded


class _Slider:
    """It is prepared while the analyses hold, and made once the editor has finished."""

    def __init__(self, plan: _Plan, editor: Editor, program: Program) -> None:
        self._plan, self._editor, subscripts = plan, editor, program.subscripts
        whole = plan.outer or plan.inner
        self._lasts = {
            x: editor.last(editor.ahead_of(whole), x) for x in (plan.inner, plan.outer) if x
        }
        self._holders = program.nesting.context[plan.inner].holders
        self._line_words = subscripts.most_trips(plan.inner) + plan.columns
        windowed = {load for pattern, _ in plan.windows for load in pattern.accesses}
        editor.straighten((x for x in subscripts.within[whole] if x not in windowed), self._lasts)
        editor.removed |= windowed
        self._ahead = Builder(plan.inner.location)
        self._leads = [editor.emit(self._ahead, x.form.shifted(y.lead)) for x, y in plan.windows]
        self._offsets = {load: subscripts.of(load).constant for load in windowed}

    def make(self) -> dict[Value, Value]:
        """Gives what stands for each load."""
        plan, inner, replaced = self._plan, self._plan.inner, dict[Value, Value]()
        row: Value = FIRST
        if plan.outer:
            rows = self._extend(plan.outer, plan.rows)
            rows.close(rows.is_real, (inner, *self._holders))
            row = rows.number
        columns = self._extend(inner, plan.columns)
        b, column = columns.body, columns.number
        b.nodes += self._ahead.nodes

        def has_filled(rows: int, columns: int) -> Value:
            return b.emit(op.AND, b.emit(op.ULE, rows, row), b.emit(op.ULE, columns, column))

        for (pattern, window), address in zip(plan.windows, self._leads, strict=True):
            memory, b.location = pattern.memory, pattern.accesses[0].location
            load = Load(memory, address, word := Value(memory.width), b.location)
            is_due = has_filled(plan.rows - window.rows, plan.columns - window.columns)
            b.nodes.append(guarded(load, TRUE if memory.tolerates_strays else is_due))
            cells = self._delay(b, memory, window, word, column)
            members = (x for x in pattern.accesses if self._offsets[x] in window.lags)
            replaced |= {x.output: cells[window.lags[self._offsets[x]]] for x in members}
        columns.close(has_filled(plan.rows, plan.columns))
        return replaced

    def _delay(
        self, b: Builder, memory: Memory, window: Window, word: Value, column: Value
    ) -> dict[tuple[int, int], Value]:
        """The word that was fetched each number of rows and columns ago."""
        inner, cells = self._plan.inner, {}
        for row in range(window.rows + 1):
            if row:
                name = f"{memory.name}_line"
                line = self._editor.new_memory(
                    name, Place.LINE, memory.width, self._line_words, b.location
                )
                b.nodes.append(exchange := Exchange(line, column, word, b.location))
                word = exchange.output
            cells[row, 0] = word
            for lag in range(1, window.columns + 1):
                cells[row, lag] = Value(memory.width, f"{memory.name}_window")
                inner.add_variable(Undefined(memory.width), cells[row, lag], cells[row, lag - 1])
        if window.rows or window.columns:
            size = f"{window.rows + 1} x {window.columns + 1}"
            lines = f", with {window.rows} line buffer{'s' * (window.rows > 1)}" * bool(window.rows)
            self._editor.tell(inner.location, f"a {size} window slides over `{memory.name}`{lines}")
        return cells

    def _extend(self, loop: Loop, early: int) -> Extension:
        extension = Extension(loop, self._lasts[loop], early)
        self._editor.splice(loop, [*extension.before, loop])
        return extension
