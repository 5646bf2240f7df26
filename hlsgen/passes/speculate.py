"""Speculation: a loop with a slow exit test guesses that it goes on.

Needs memories, and no state edges yet. Some iterations may then run after the true last one. Sound
because those change nothing: a new variable says whether an iteration is real, and guards every
effect, inner loop and result. The loads that the test needs cannot wait for that, so each is made
only if its address is within the array's declared size, as any real one is.
"""

import networkx as nx

from hlsgen.analysis.ranges import conjuncts
from hlsgen.analysis.recurrences import flow_graph, longest_path, port_use
from hlsgen.ir import operations as op
from hlsgen.ir.effects import Effect, Load, Store
from hlsgen.ir.graph import POINTER_WIDTH, TRUE, Compute, Constant, Node, Region, Undefined, Value
from hlsgen.ir.lookahead import Guess, Lookahead
from hlsgen.ir.structure import Conditional, Loop, substitute
from hlsgen.passes.builder import Builder
from hlsgen.passes.interleave import may_interleave
from hlsgen.passes.program import Program
from hlsgen.target import units

_SLOW_TEST = 3
"""Cycles. A quicker test leaves too little to gain."""
_SLOW_INNER_TEST = 8
"""A guessing loop takes a cycle longer to end. Invoked again and again, that must be little."""
_MOST_PAIRS = 64
"""Of a store and a load of the test. Each is a question for the dependence analysis."""


def speculate(program: Program) -> bool:
    loops = (node for node in program.function.body.walk() if isinstance(node, Loop))
    tests = [(loop, test) for loop in loops if (test := _slow_test(loop, program))]
    plans = [(loop, test, _quick_parts(loop, program)) for loop, test in tests]
    replaced: dict[Value, Value] = {}
    for loop, test, quick in plans:
        _guess(loop, test, quick, replaced)
    substitute(program.function.body, replaced)
    return bool(plans)


def _slow_test(loop: Loop, program: Program) -> set[Value]:
    """All that the loop's test is made from, if it is worth running ahead of, and safe to."""
    repeat, options = loop.repeat, program.options
    if isinstance(repeat, Constant) or isinstance(repeat.node, Lookahead):
        return set()
    if loop in program.ranges.trips or not all(map(_is_plain, loop.body.walk())):
        return set()
    graph = _unsteered(loop)
    test = {
        x for x in (repeat, *nx.ancestors(graph, repeat)) if loop in program.nesting.loops_of(x)
    }
    loads = [x.node for x in test if isinstance(x.node, Load)]
    # Under a clock, a word goes into a register before it can steer the loop.
    cycles = longest_path(loop, test, options) + (options.is_clocked and bool(loads))
    is_inner = bool(program.nesting.context[loop].loops)
    if cycles < (_SLOW_INNER_TEST if is_inner else _SLOW_TEST):
        return set()
    cycles_left = (
        longest_path(loop, members, options)
        for members in nx.strongly_connected_components(graph)
        if len(members) > 1
    )
    if cycles < 2 * max([1, *cycles_left, *port_use(loop.body, {}).values()]):
        return set()
    is_safe = _may_load_early(loads, loop, program) and not _has_other_sources(test)
    return test if is_safe and not may_interleave(loop, program) else set()


def _unsteered(loop: Loop) -> nx.DiGraph:
    """What waits for what, if no variable waits for the test."""
    graph, repeat = flow_graph(loop), loop.repeat
    graph.add_node(repeat)
    graph.remove_edges_from((repeat, x.before) for x in loop.variables if x.after is not repeat)
    return graph


def _is_plain(node: Node) -> bool:
    """An inner loop would hide the test's time, and leave no gain."""
    return isinstance(node, Compute | Conditional | Effect)


def _has_other_sources(test: set[Value]) -> bool:
    return any(isinstance(x.node, Effect) and not isinstance(x.node, Load) for x in test)


def _may_load_early(loads: list[Load], loop: Loop, program: Program) -> bool:
    """A load that waited for an earlier iteration's store would wait for that one's test."""
    stores = [node for node in loop.body.walk() if isinstance(node, Store)]
    pairs = [(store, load) for store in stores for load in loads if store.memory is load.memory]
    return (
        all(_words(load) for load in loads)
        and len(pairs) <= _MOST_PAIRS
        and not any(program.dependences.may_collide(*pair, loop) for pair in pairs)
    )


def _words(load: Load) -> int:
    """By its array's declared size. With `--depth`, a call may bring a shorter array."""
    memory = load.memory
    return 0 if memory.shared else -(-(memory.arrays[0].size or 0) // memory.word_size)


def _quick_parts(loop: Loop, program: Program) -> list[Value]:
    """Conditions that hold if the loop goes on, and that only plain logic leads to, as to a count.

    Widths are not final yet, so each operation is judged by itself.
    """
    graph, options = _unsteered(loop), program.options

    def is_quick(value: Value) -> bool:
        if (node := value.node) is loop or loop not in program.nesting.loops_of(value):
            return True
        return isinstance(node, Compute) and not units.steps(node, options)[1:]

    parts = (x for x in _implied(loop.repeat) if x in graph)
    return [x for x in parts if all(map(is_quick, (x, *nx.ancestors(graph, x))))]


def _implied(condition: Value) -> list[Value]:
    """Its conjuncts. One that is chosen, as by `and` in the source, implies what chooses it."""
    found = list(conjuncts(condition))
    for part in found:
        if isinstance(node := part.node, Conditional):
            if node.if_false.results[node.outputs.index(part)] == Constant(1, 0):
                found += conjuncts(node.condition)
    return found


def _guess(loop: Loop, test: set[Value], quick: list[Value], replaced: dict[Value, Value]) -> None:
    is_real, variables = Value(1, "is_real"), loop.variables
    _guard(loop.body, test, is_real)
    builder = Builder(loop.location)
    early: Value = TRUE
    for part in quick:
        early = builder.emit(op.AND, early, part)
    for variable in variables:
        last = Value(variable.before.width, variable.output.name)
        after = builder.emit(op.SELECT, is_real, variable.after, last)
        replaced[variable.output] = loop.add_variable(Undefined(last.width), last, after)
    loop.add_variable(TRUE, is_real, builder.emit(op.AND, is_real, loop.repeat))
    guess = Guess(early, loop.repeat, loop.location)
    loop.body.nodes += [*builder.nodes, guess]
    loop.repeat = guess.output


def _guard(region: Region, test: set[Value], is_real: Value) -> None:
    builder = Builder()
    for node in region.nodes:
        builder.location = node.location
        if isinstance(node, Conditional):
            for arm in node.regions:
                _guard(arm, test, is_real)
        elif isinstance(node, Load) and (node.output in test or _words(node)):
            address = builder.resize(node.address, POINTER_WIDTH)
            node = _only_if(builder.emit(op.ULT, address, _words(node)), node)
        elif isinstance(node, Effect):
            node = _only_if(is_real, node)
        builder.nodes.append(node)
    region.nodes = builder.nodes


def _only_if(condition: Value, node: Effect) -> Conditional:
    inner = node.duplicate(lambda value: value)
    guard = Conditional(condition, Region([inner]), Region(), node.location)
    for result, output in zip(inner.outputs[:-1], node.outputs, strict=False):
        guard.add_choice(result, Undefined(result.width), output)
    return guard
