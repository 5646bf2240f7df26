"""Lets a loop over a work queue begin an item while earlier items may still be adding to the queue.

Needs memories, and no state edges yet. The loop runs while `head < tail`, and each step of `tail`
stores at it. Sound because `tail` never falls: it cannot wrap while its stores stay within the
array. So a head below an earlier tail is below the latest one, and below every store that is still
to come.
"""

from itertools import product

from hlsgen.analysis.ranges import step_of
from hlsgen.analysis.recurrences import longest_path
from hlsgen.ir import operations as op
from hlsgen.ir.effects import Access, Load, Store
from hlsgen.ir.graph import Compute, Constant, Node, Value, made_by
from hlsgen.ir.lookahead import Reach
from hlsgen.ir.structure import Conditional, Loop, Variable, made_from
from hlsgen.ir.subroutines import Invoke
from hlsgen.passes.program import Program

_Conditions = frozenset[tuple[Value, bool]]
_MOST_VISITS = 256
"""To the values that lead to the tail. Each path through their choices counts by itself."""
_SLOW_ITEM = 12
"""Cycles from taking an item to adding one. Overlap costs a queue of one item about 6 for each."""
_LONGEST_STEP = 16
"""Pushes in a row, whose steps are folded into one."""
_UNSIZED_WIDTH = 32
"""A counter this wide cannot wrap within any array."""


def overlap_work_queues(program: Program) -> bool:
    loops = (node for node in program.function.body.walk() if isinstance(node, Loop))
    found = [(loop, queue) for loop in loops if (queue := _work_queue(loop, program))]
    for loop, (reach, loads) in found:
        loop.body.nodes.append(reach)
        loop.repeat = reach.output
        for load in loads:
            load.trails = True
    return bool(found)


def _unextended(value: Value) -> Value:
    while operands := made_by(value, op.ZEXT, op.SEXT):
        value = operands[0]
    return value


def _split(value: Value) -> tuple[Value, int]:
    """As another value and a constant that is added to it."""
    match made_by(value, op.ADD):
        case [base, Constant(bits=step)]:
            return _unextended(base), step
    return value, 0


def _work_queue(loop: Loop, program: Program) -> tuple[Reach, list[Load]] | None:
    """The loop's new test, and its loads at the head."""
    test = loop.repeat.node
    if not isinstance(test, Compute) or test.operation not in (op.ULT, op.SLT, op.NE):
        return None
    has_inner_loop = any(isinstance(node, Loop) for node in loop.body.walk())
    if not has_inner_loop and longest_path(loop, None, program.options) < _SLOW_ITEM:
        return None
    orders = [test.inputs, test.inputs[::-1]] if test.operation is op.NE else [test.inputs]
    for early, bound in orders:
        heads = (x for x in loop.variables if x.after is _unextended(early) and step_of(x) == 1)
        tails = [x for x in loop.variables if x.after is _unextended(bound)]
        for head, tail in product(heads, tails):
            is_unsigned = test.operation is not op.SLT or bool(made_by(bound, op.ZEXT))
            if test.operation is op.NE and not _starts_behind(head, tail):
                continue
            if loads := _pops(head, tail, is_unsigned, loop, program):
                signed = test.operation is op.SLT
                return Reach(loads[0].memory, early, bound, signed, test.location), loads
    return None


def _starts_behind(head: Variable, tail: Variable) -> bool:
    """Then it is unequal to the tail only while it is below it."""
    first, last = head.initial, tail.initial
    if not (isinstance(first, Constant) and isinstance(last, Constant)):
        return False
    return first.bits < last.bits < 1 << last.width - 1 and first.width == last.width


def _pops(
    head: Variable, tail: Variable, is_unsigned: bool, loop: Loop, program: Program
) -> list[Load]:
    """The loads at the head of a memory that the loop writes only at its tail, at each step."""
    context, nodes = program.nesting.context, list(loop.body.walk())
    tails, steps = _steps(tail, loop, program)
    if not steps or any(isinstance(node, Invoke) for node in nodes):
        return []
    accesses = [(x, _unextended(x.address)) for x in nodes if isinstance(x, Access)]
    pops = [
        load
        for load, index in accesses
        if isinstance(load, Load) and index is head.before and context[load].loops[-1] is loop
    ]

    def is_queue(load: Load) -> bool:
        stores = {
            x: _split(at) for x, at in accesses if isinstance(x, Store) and x.memory is load.memory
        }

        def fills(base: Value, words: int, node: Node, conditions: _Conditions) -> bool:
            """Whether that many words from `base` are stored whenever `node` counts."""
            holding = conditions.union(context[node].conditions)
            made = {
                at
                for store, at in stores.items()
                if context[store].loops == context[node].loops
                and holding >= {*context[store].conditions}
            }
            start, first = _split(base)
            return all(not made.isdisjoint([(base, n), (start, first + n)]) for n in range(words))

        return (
            all(base in tails and fills(base, n, x, frozenset()) for x, (base, n) in stores.items())
            and all(_cannot_wrap(store, tail.before.width, is_unsigned) for store in stores)
            and all(fills(*_split(step.output), step, conditions) for step, conditions in steps)
        )

    queue = next((load.memory for load in pops if is_queue(load)), None)
    return [load for load in pops if load.memory is queue]


def _cannot_wrap(store: Store, width: int, is_unsigned: bool) -> bool:
    """Whether a store at the tail's greatest value would be out of bounds, and so is never made.

    Without a size, that value is too large for any array, unless it serves as an index of -1.
    """
    if not store.is_checked:
        return False
    if depth := store.memory.depth:
        return depth < 1 << width - 1
    may_be_negative = width == store.address.width or bool(made_by(store.address, op.SEXT))
    return width >= _UNSIZED_WIDTH and not (is_unsigned and may_be_negative)


def _steps(
    tail: Variable, loop: Loop, program: Program
) -> tuple[set[Value], list[tuple[Compute, _Conditions]]]:
    """All that the tail is in an iteration, and each step with the conditions that keep it.

    Both are empty if it may change in any other way.
    """
    visits, steps = [(tail.after, _Conditions())], []
    for value, conditions in visits:
        node = value.node
        if value is tail.before:
            continue
        if (
            len(visits) > _MOST_VISITS
            or node is loop
            or loop not in program.nesting.loops_of(value)
        ):
            return set(), []
        first, *others = made_from(value)
        if isinstance(node, Loop):
            sources = [(x, _Conditions()) for x in others]
        elif isinstance(node, Conditional) or made_by(value, op.SELECT):
            sides = zip(others, (True, False), strict=True)
            sources = [(x, conditions | {(first, holds)}) for x, holds in sides]
        elif isinstance(node, Compute) and 0 < _split(value)[1] <= _LONGEST_STEP:
            steps.append((node, conditions))
            sources = [(first, conditions)]
        else:
            return set(), []
        visits += [source for source in sources if source not in visits]
    return {value for value, _ in visits}, steps
