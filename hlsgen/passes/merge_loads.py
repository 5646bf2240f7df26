"""Reads a RAM's word once, as an iteration begins, where several conditionals would each read it.

Needs memories, and no state edges yet. That is the shape of a merge, which compares two heads and
then copies one. Sound because reading a RAM has no effect, the address is kept within the RAM, and
no store to it comes earlier in the iteration. Conditions that the loop does not change still guard
the load, so it conflicts with no store that they rule out.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from hlsgen.analysis.affine import Affine
from hlsgen.analysis.nesting import Nesting
from hlsgen.ir import operations as op
from hlsgen.ir.effects import Load, Store
from hlsgen.ir.graph import Node, Region, Undefined, Value
from hlsgen.ir.storage import Memory
from hlsgen.ir.structure import Conditional, Loop, regions_of, substitute
from hlsgen.ir.subroutines import Invoke
from hlsgen.passes.builder import Builder
from hlsgen.passes.program import Program

_MOST_WORDS = 2
"""Of one RAM. An iteration that needs only one of them reads them all."""
_MOST_STORES = 16
"""To one RAM in a loop. Each is compared with every load."""


def merge_loads(program: Program) -> bool:
    body = program.function.body
    loops = (node for node in body.walk() if isinstance(node, Loop))
    groups = [(loop, loads) for loop in loops for loads in _repeated(loop, program)]
    replaced: dict[Value, Value] = {}
    for loop, loads in groups:
        nodes, word = _merged(loop, loads, program)
        loop.body.nodes[:0] = nodes
        replaced |= {load.output: word for load in loads}
    merged = {load for _, loads in groups for load in loads}
    for region in regions_of(body) if merged else ():
        region.nodes = [node for node in region.nodes if node not in merged]
    substitute(body, replaced)
    return bool(replaced)


def _repeated(loop: Loop, program: Program) -> Iterator[list[Load]]:
    """The conditional loads of each word that one path through an innermost loop reads twice."""
    nesting, dependences = program.nesting, program.dependences
    words: dict[tuple[Memory, Affine], list[Load]] = defaultdict(list)
    stores: dict[Memory, list[Store]] = defaultdict(list)
    for node in loop.body.walk():
        if isinstance(node, Loop | Invoke):
            return
        if isinstance(node, Store):
            stores[node.memory].append(node)
        elif isinstance(node, Load) and node.memory.kind.is_ram:
            words[node.memory, dependences.address(node)].append(node)
    repeated: dict[Memory, list[list[Load]]] = defaultdict(list)
    for (memory, address), loads in words.items():
        if (
            not nesting.always_runs(loads[0], loop)
            and any(nesting.may_precede(*pair) for pair in pairwise(loads))
            and all(x.node is loop or loop not in nesting.loops_of(x) for x, _ in address.terms)
            and (_fills_its_addresses(memory) or dependences.is_in_bounds(loads[0]))
            and len(stores[memory]) <= _MOST_STORES
            and not any(nesting.may_precede(x, load) for x in stores[memory] for load in loads)
        ):
            repeated[memory].append(loads)
    for groups in repeated.values():
        loads = [load for group in groups for load in group]
        # Else a word that is seldom needed would take a turn at the port in every iteration.
        if len(groups) <= _MOST_WORDS and _always_reads(
            loop.body, loads, _guards(loop, loads, nesting)
        ):
            yield from groups


def _guards(loop: Loop, loads: list[Load], nesting: Nesting) -> list[tuple[Value, bool]]:
    """The conditions in the loop that they all need, and that it does not change."""
    first, *others = (nesting.context[load].conditions for load in loads)
    return [
        guard
        for guard in first[len(nesting.context[loop].guards) :]
        if loop not in nesting.loops_of(guard[0]) and all(guard in each for each in others)
    ]


def _always_reads(region: Region, loads: list[Load], guards: list[tuple[Value, bool]]) -> bool:
    """Whether each path that passes the guards has one of the loads."""

    def reads(node: Node) -> bool:
        if not isinstance(node, Conditional):
            return node in loads
        arms = zip(node.regions, (True, False), strict=True)
        taken = (arm for arm, holds in arms if (node.condition, not holds) not in guards)
        return all(_always_reads(arm, loads, guards) for arm in taken)

    return any(map(reads, region.nodes))


def _fills_its_addresses(memory: Memory) -> bool:
    """By its declared size. With `--depth`, a call may bring a shorter array."""
    size = memory.word_size << memory.address_width
    return not memory.shared and memory.arrays[0].size == size


def _merged(loop: Loop, loads: list[Load], program: Program) -> tuple[list[Node], Value]:
    dependences, first = program.dependences, loads[0]
    builder, memory = Builder(first.location), first.memory
    address = builder.affine(dependences.address(first))
    if not dependences.is_in_bounds(first):
        address = builder.emit(op.AND, address, op.mask(memory.address_width))
    word = Value(memory.width, first.output.name)
    nodes = [*builder.nodes, Load(memory, address, word, first.location)]
    for condition, holds in _guards(loop, loads, program.nesting):
        order = slice(None, None, 1 if holds else -1)
        if_true, if_false = [Region(nodes), Region()][order]
        guard = Conditional(condition, if_true, if_false, first.location)
        nodes, word = [guard], guard.add_choice(*[word, Undefined(word.width)][order])
    return nodes, word
