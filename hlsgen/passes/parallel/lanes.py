"""Copies of a loop's body that run side by side, each under a mask.

This is how an SPMD compiler vectorises (Pharr and Mark, InPar 2012). Where lanes may disagree, a
conditional gives way to masks; an inner loop stays one loop, with variables for each lane.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple, TypeVar

import networkx as nx

from hlsgen.analysis.extremes import Extreme, extreme_of
from hlsgen.analysis.recurrences import flow_graph
from hlsgen.ir import operations as op
from hlsgen.ir.effects import Load, Store
from hlsgen.ir.graph import TRUE, Compute, Constant, Node, Region, Value, made_by
from hlsgen.ir.structure import Conditional, Loop, Variable
from hlsgen.passes.builder import Builder
from hlsgen.passes.parallel.counters import (
    FIRST,
    add_counter,
    end_after,
    finish_counters,
    inductions,
    stepped,
)
from hlsgen.passes.parallel.editor import Editor, guarded
from hlsgen.passes.program import Program

_Simple = TypeVar("_Simple", bound=Node)
_Values = dict[Value, Value]
_Offer = tuple[Value, _Values]
"""A mask, and what its lane offers to each variable."""
_ACCUMULATING = {op.ADD: op.ADD, op.SUB: op.ADD, op.OR: op.OR, op.XOR: op.XOR}
"""Operations by their families. Each leaves its first operand as it is, if its second is 0."""


class Unrolling(NamedTuple):
    loop: Loop
    factor: int
    jams: bool = False
    is_whole: bool = False


def can_mask(loop: Loop) -> bool:
    return all(isinstance(x, Compute | Load | Store | Conditional | Loop) for x in loop.body.walk())


def only_moves(loop: Loop, program: Program) -> bool:
    """Whether it stores, and only what it loads or does not change."""

    def is_moved(value: Value) -> bool:
        value = (made_by(value, *op.RESIZES) or [value])[0]
        return isinstance(value.node, Load) or loop not in program.nesting.loops_of(value)

    stored = [x.data for x in program.subscripts.within[loop] if isinstance(x, Store)]
    counters = inductions(loop)
    return bool(stored) and all(map(is_moved, stored)) and {*counters} == {*loop.body.arguments}


def varying_in(loop: Loop) -> set[Value]:
    """What may differ from one iteration to another."""
    graph = flow_graph(loop)
    counters = [x for x in loop.body.arguments if x in graph]
    return {value for layer in nx.bfs_layers(graph, counters) for value in layer}


def unroll_loops(editor: Editor, program: Program, chosen: list[Unrolling]) -> bool:
    """Those of one nest come innermost first."""
    lasts = {x.loop: editor.last(editor.ahead_of(x.loop), x.loop) for x in chosen}
    accesses = dict.fromkeys(x for loop in lasts for x in program.subscripts.within[loop])
    for loop in {x for access in accesses for x in program.nesting.context[access].loops}:
        editor.remember_trips(loop)
    editor.straighten(accesses, lasts)
    editor.let_stray(dict.fromkeys(x.memory for x in accesses if isinstance(x, Load)))
    editor.finish()
    for loop, factor, jams, is_whole in chosen:
        editor.splice(loop, widen(loop, factor, lasts[loop], jams, is_whole))
    return bool(chosen)


def widen(loop: Loop, factor: int, last: Value, jams: bool, is_whole: bool = False) -> list[Node]:
    """What takes the place of a counted loop, so that each iteration does `factor` of its own.

    If it `jams`, they must not depend on one another. A `last` that is no constant needs a factor
    that is a power of two, unless the loop `is_whole`: it has no more iterations than that.
    """
    outside, b = Builder(loop.location), Builder(loop.location)
    old, counters, varying = loop.body, inductions(loop), varying_in(loop) if jams else None
    extreme = extreme_of(loop)
    carried = finish_counters(outside, loop, last)
    loop.body = Region(b.nodes, results=[TRUE])
    loop.variables = []
    number = add_counter(loop)
    last_turn = FIRST if is_whole else outside.emit(op.UDIV, last, factor)
    last_lane = last if is_whole else outside.emit(op.UREM, last, factor)
    turn = FIRST if last_turn == FIRST else number
    is_full, first = b.emit(op.NE, turn, last_turn), b.emit(op.MUL, turn, factor)

    masks, twins = [], []
    for lane in range(factor):
        exists = outside.emit(op.ULE, Constant(last.width, lane), last_lane) if lane else TRUE
        masks.append(b.emit(op.OR, is_full, exists))
        place = b.emit(op.ADD, first, lane)
        twins.append({x: stepped(b, *counter, place) for x, counter in counters.items()})
    state = {x.before: x.initial if last_turn == FIRST else x.before for x in carried}
    if jams:
        _Lanes(twins, varying).copy(b, old.nodes, masks)
    else:
        state = _in_turn(
            b, old.nodes, carried, state, list(zip(twins, masks, strict=True)), extreme
        )

    if last_turn == FIRST:
        results = (Compute(op.COPY, [state[x.before]], x.output, loop.location) for x in carried)
        return [*outside.nodes, *b.nodes[1:], *results]
    for variable in carried:
        loop.add_variable(
            variable.initial, variable.before, state[variable.before], variable.output
        )
    end_after(loop, number, last_turn)
    most = loop.directives.most_trips
    loop.directives = replace(loop.directives, most_trips=most and -(-most // factor))
    return [*outside.nodes, loop]


def _in_turn(
    b: Builder,
    nodes: list[Node],
    carried: list[Variable],
    state: _Values,
    lanes: list[tuple[_Values, Value]],
    extreme: Extreme | None,
) -> _Values:
    """Each lane begins with what the last has left. Gives what they all leave."""
    offers, first = [], state
    for counters, mask in lanes:
        lane = _Lanes([counters | state], None)
        lane.copy(b, nodes, [mask])
        state = {
            x.before: _choose(b, mask, lane.twin(0, x.after), state[x.before]) for x in carried
        }
        if extreme:
            offers.append((mask, {x: lane.twin(0, offer) for x, offer in extreme.offers.items()}))
    return (
        state | _better(b, extreme, (TRUE, first), _best(b, extreme, offers))[1]
        if extreme
        else state
    )


def _best(b: Builder, extreme: Extreme, offers: list[_Offer]) -> _Offer:
    """By a tree, in which ties go as they would in turn."""
    if not (half := len(offers) // 2):
        return offers[0]
    return _better(b, extreme, _best(b, extreme, offers[:half]), _best(b, extreme, offers[half:]))


def _better(b: Builder, extreme: Extreme, earlier: _Offer, later: _Offer) -> _Offer:
    (is_real, old), (exists, new), key = earlier, later, next(iter(extreme.offers))
    holds = b.emit(extreme.test, *[new[key], old[key]][:: 1 if extreme.offer_is_left else -1])
    takes = b.emit(op.AND, holds if extreme.takes_if else b.invert(holds), exists)
    return is_real, {x: b.emit(op.SELECT, takes, new[x], old[x]) for x in new}


def _choose(b: Builder, condition: Value, new: Value, old: Value) -> Value:
    """What is added to `old` is masked, and not the sum, so that sums can become trees."""
    if condition == TRUE or new == old:
        return new
    if not (steps := _steps(old, new)):
        return b.emit(op.SELECT, condition, new, old)
    (operation, total), *others = steps
    if others and operation is op.SUB:
        operation, total = op.ADD, b.emit(op.SUB, 0, total)
    for step, operand in others:
        total = b.emit(step, total, operand)
    return b.emit(operation, old, b.emit(op.SELECT, condition, total, 0))


def _steps(old: Value, new: Value) -> list[tuple[op.Operation, Value]]:
    """The operations of one family, with their operands, that lead from one to the other."""
    family = _ACCUMULATING.get(new.node.operation) if isinstance(new.node, Compute) else None
    users: dict[Value, tuple[Compute, int]] = {}
    pending = [new] if family else []
    while pending and old not in users:
        node = pending.pop().node
        if isinstance(node, Compute) and _ACCUMULATING.get(node.operation) is family:
            for side, operand in enumerate(node.inputs[: 1 + node.operation.commutative]):
                if operand not in users:
                    users[operand] = node, side
                    pending.append(operand)
    steps = []
    while old in users:
        node, side = users[old]
        steps.append((node.operation, node.inputs[1 - side]))
        old = node.output
    return steps


class _Lanes:
    def __init__(self, twins: list[dict[Value, Value]], varying: Collection[Value] | None) -> None:
        """With `varying`, all else is computed once for all lanes."""
        self._twins, self._varying = twins, varying

    def twin(self, lane: int, value: Value) -> Value:
        return self._twins[lane].get(value, value)

    def _lanes(self, value: Value) -> range:
        is_shared = self._varying is not None and value not in self._varying
        return range(1 if is_shared else len(self._twins))

    def _define(self, value: Value, twins: list[Value]) -> None:
        for lane, own in enumerate(self._twins):
            own[value] = twins[lane % len(twins)]

    def copy(self, b: Builder, nodes: list[Node], masks: list[Value]) -> None:
        for node in nodes:
            b.location = node.location
            if isinstance(node, Compute):
                lanes = self._lanes(node.output)
                self._define(node.output, [b.add(self._duplicate(node, x)) for x in lanes])
            elif isinstance(node, Load):
                self._load(b, node, masks)
            elif isinstance(node, Store):
                for lane, mask in enumerate(masks):
                    store = self._duplicate(node, lane)
                    store.inputs[2] = b.emit(op.SELECT, mask, store.strobe, 0)
                    b.nodes.append(store)
            elif isinstance(node, Loop):
                self._loop(b, node, masks)
            elif isinstance(node, Conditional):
                has_loop = any(isinstance(x, Loop) for x in Region([node]).walk())
                (self._guard if has_loop else self._flatten)(b, node, masks)

    def _duplicate(self, node: _Simple, lane: int) -> _Simple:
        return node.duplicate(lambda value: self.twin(lane, value))

    def _load(self, b: Builder, node: Load, masks: list[Value]) -> None:
        lanes = self._lanes(node.output)
        if len(lanes) < len(masks):
            wanted = masks[0]
            for mask in masks[1:]:
                wanted = b.emit(op.OR, wanted, mask)
            masks = [wanted]
        loads = [self._duplicate(node, lane) for lane in lanes]
        self._define(node.output, [load.output for load in loads])
        for load, mask in zip(loads, masks, strict=True):
            b.nodes.append(load if node.memory.tolerates_strays else guarded(load, mask))

    def _flatten(self, b: Builder, node: Conditional, masks: list[Value]) -> None:
        conditions = [self.twin(lane, node.condition) for lane in range(len(masks))]
        for arm, holding in (
            (node.if_true, conditions),
            (node.if_false, [*map(b.invert, conditions)]),
        ):
            self.copy(
                b, arm.nodes, [b.emit(op.AND, *pair) for pair in zip(holding, masks, strict=True)]
            )
        for *sides, output in node.choices:
            pairs = {x: [self.twin(x, side) for side in sides] for x in self._lanes(output)}
            self._define(output, [_choose(b, conditions[x], *pair) for x, pair in pairs.items()])

    def _guard(self, b: Builder, node: Conditional, masks: list[Value]) -> None:
        arms = [Builder(node.location) for _ in node.regions]
        for inner, arm in zip(arms, node.regions, strict=True):
            self.copy(inner, arm.nodes, masks)
        if_true, if_false = (Region(inner.nodes) for inner in arms)
        b.nodes.append(
            guard := Conditional(self.twin(0, node.condition), if_true, if_false, node.location)
        )
        for one, other, output in node.choices:
            pairs = ((self.twin(x, one), self.twin(x, other)) for x in self._lanes(output))
            self._define(output, [guard.add_choice(*pair) for pair in pairs])

    def _loop(self, b: Builder, node: Loop, masks: list[Value]) -> None:
        loop, inner = Loop(node.location), Builder(node.location)
        loop.directives, loop.copies = node.directives, node.copies
        lanes = {
            x: max(self._lanes(x.before), self._lanes(x.output), key=len) for x in node.variables
        }
        befores = {x: [Value(x.before.width, x.before.name) for _ in lanes[x]] for x in lanes}
        for variable, values in befores.items():
            self._define(variable.before, values)
        self.copy(inner, node.body.nodes, masks)
        loop.body.nodes, loop.repeat = inner.nodes, self.twin(0, node.repeat)
        for (initial, _, after, output), values in befores.items():
            self._define(
                output,
                [
                    loop.add_variable(self.twin(lane, initial), before, self.twin(lane, after))
                    for lane, before in enumerate(values)
                ],
            )
        b.nodes.append(loop)
