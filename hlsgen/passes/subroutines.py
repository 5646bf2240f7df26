"""Decides which of a front end's candidates become subroutines, and inlines the rest.

Both steps need pointers that are not yet converted. Inlining is sound because a candidate uses
nothing from outside but the addresses of arrays, and cannot call itself.
"""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import count
from math import prod

from hlsgen import limits
from hlsgen.analysis.inlining import Helper
from hlsgen.ir.directives import FULLY
from hlsgen.ir.graph import Constant, Node, Region, Value
from hlsgen.ir.pointers import Offset, Read, Write
from hlsgen.ir.storage import Array, Ends
from hlsgen.ir.structure import Function, Loop, clone, regions_of, substitute
from hlsgen.ir.subroutines import Invoke, Subroutine, calls_in, subroutines_of
from hlsgen.passes.program import Program


def choose_subroutines(program: Program) -> bool:
    """Accepts each candidate that saves enough. It changes no meaning."""
    function = program.function
    candidates = subroutines_of(function)
    # Were the two ends of a channel to take turns at a helper, one could wait for ever.
    if not candidates or any(stream.ends is Ends.BOTH for stream in function.streams):
        return False
    survey = _Survey(program)
    bodies: dict[Subroutine, _Body] = {}
    for candidate in candidates:
        body = bodies[candidate] = survey.body(candidate, bodies)
        if not body.needs_callers and survey.helper(candidate, body).is_worth_a_subroutine:
            candidate.is_candidate = False
            function.notes.append(
                f"`{candidate.name}` is one circuit, at which its calls take turns; "
                "`--disable subroutines` makes a copy for each"
            )
    return not all(each.is_candidate for each in candidates)


@dataclass(frozen=True)
class _Body:
    """What a candidate does, together with those that it calls."""

    size: int
    """Its operations, once its loops are unrolled and its rejected callees inlined."""
    has_loop: bool
    """One that outlasts unrolling."""
    has_state: bool
    """Each call reads something that the one before may have written."""
    needs_callers: bool
    """It fully unrolls a loop whose count only a caller can know."""


class _Survey:
    """Measures each candidate: how many copies inlining would make, and what one copy holds."""

    def __init__(self, program: Program) -> None:
        function, self._ranges, self._nesting = program.function, program.ranges, program.nesting
        self._calls = calls_in(function.body)
        self._arrays = {array.address for array in function.arrays}
        # In these three, None stands for the kernel.
        self._copies: Counter[Node | None] = Counter({None: 1})
        self._unrolled_copies: Counter[Node | None] = Counter({None: 1})
        self._called_in_loop: set[Node | None] = set()
        for callee in reversed(subroutines_of(function)):
            for call in self._calls[callee]:
                context = self._nesting.context[call]
                caller = context.subroutine
                self._copies[callee] += self._copies[caller]
                self._unrolled_copies[callee] += self._unrolled_copies[caller] * self._repeats(call)
                if context.loops or caller in self._called_in_loop:
                    self._called_in_loop.add(callee)

    def body(self, candidate: Subroutine, decided: dict[Subroutine, _Body]) -> _Body:
        """`decided` has those that it calls."""
        nodes = list(candidate.body.walk())
        loops = [node for node in nodes if isinstance(node, Loop)]
        calls = {node: decided[node.subroutine] for node in nodes if isinstance(node, Invoke)}
        inlined = {call: body for call, body in calls.items() if call.subroutine.is_candidate}
        read, written = (
            {self._constant_place(node.inputs[0]) for node in nodes if isinstance(node, kind)}
            for kind in (Read, Write)
        )
        has_own_state = candidate.carries_state or bool(read & written - {None})
        return _Body(
            size=sum(map(self._repeats, nodes))
            + sum(self._repeats(call) * body.size for call, body in inlined.items()),
            has_loop=any(loop.directives.unroll != FULLY for loop in loops)
            or any(body.has_loop for body in calls.values()),
            has_state=has_own_state or any(body.has_state for body in calls.values()),
            needs_callers=any(self._unrolling_factor(loop) is None for loop in loops)
            or any(body.needs_callers for body in inlined.values()),
        )

    def helper(self, candidate: Subroutine, body: _Body) -> Helper:
        return Helper(
            body.size,
            self._copies[candidate],
            self._unrolled_copies[candidate],
            is_serial=body.has_loop and body.has_state,
            is_pipelined=not body.has_loop and candidate in self._called_in_loop,
        )

    def _unrolling_factor(self, loop: Loop) -> int | None:
        """Front ends propose no candidate whose `most_trips` rests on a parameter's type."""
        if loop.directives.unroll != FULLY:
            return loop.directives.unroll or 1
        return self._ranges.trips.get(loop) or loop.directives.most_trips

    def _repeats(self, node: Node) -> int:
        """The copies of it that unrolling the loops around it will make."""
        return prod(self._unrolling_factor(x) or 1 for x in self._nesting.context[node].loops)

    def _constant_place(self, pointer: Value) -> tuple[Value, int] | None:
        """The array and the byte that a pointer names, if they are the same in every call."""
        node = pointer.node
        if isinstance(node, Offset) and isinstance(index := node.inputs[1], Constant):
            start = self._constant_place(node.inputs[0])
            return start and (start[0], start[1] + index.bits * node.scale)
        if isinstance(node, Subroutine):
            number = node.body.arguments.index(pointer)
            places = {self._constant_place(call.arguments[number]) for call in self._calls[node]}
            return places.pop() if len(places) == 1 else None
        return (pointer, 0) if pointer in self._arrays else None


def inline(program: Program) -> bool:
    """Inlines whatever is still a candidate."""
    function, subroutines = program.function, subroutines_of(program.function)
    candidates = {each for each in subroutines if each.is_candidate}
    if not candidates:
        return False
    for subroutine in subroutines:
        subroutine.arrays = [*subroutine.arrays, *_inline_into(subroutine.body, function)]
    function.body.nodes = [node for node in function.body.nodes if node not in candidates]
    _inline_into(function.body, function)
    return True


def _twin(array: Array, taken: set[str]) -> Array:
    name = next(x for n in count(2) if (x := f"{array.name}_{n}") not in taken)
    taken.add(name)
    return replace(array, name=name)


def _inline_into(body: Region, function: Function) -> list[Array]:
    """Gives the arrays that it declared."""
    taken = {array.name for array in function.arrays}
    arrays: list[Array] = []
    replaced: dict[Value, Value] = {}
    size = sum(1 for _ in body.walk())
    for region in regions_of(body):
        nodes: list[Node] = []
        for node in region.nodes:
            if not isinstance(node, Invoke) or not node.subroutine.is_candidate:
                nodes.append(node)
                continue
            callee = node.subroutine
            original = Region(callee.body.nodes[:-1], results=callee.exit.results)
            size += sum(1 for _ in original.walk())
            remedy = "call large helpers from one place, in a loop"
            limits.check(
                size, limits.OPERATIONS, "operations after inlining", function.location, remedy
            )
            twins = dict(zip(callee.body.arguments, node.arguments, strict=True))
            for array in callee.arrays:
                arrays.append(_twin(array, taken))
                twins[array.address] = arrays[-1].address
            copy = clone(original, twins)
            nodes += copy.nodes
            replaced.update(zip(node.results, copy.results, strict=True))
        region.nodes = nodes
    substitute(body, replaced)
    function.arrays = [*function.arrays, *arrays]
    return arrays
