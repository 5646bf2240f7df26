"""Subroutines: chooses which stay, inlines the rest, and trims the ports of those that stay.

`subroutines` and `inline` need pointers that are not yet converted. Inlining is sound because a
subroutine uses nothing from outside but the addresses of arrays, and cannot call itself.
"""

from collections import Counter, defaultdict
from dataclasses import replace
from itertools import count

from hlsgen import limits
from hlsgen.analysis.inlining import Helper
from hlsgen.ir import operations as op
from hlsgen.ir.directives import FULLY
from hlsgen.ir.graph import Compute, Constant, Node, Region, Value
from hlsgen.ir.pointers import Offset, Read, Write
from hlsgen.ir.storage import Array, Ends
from hlsgen.ir.structure import Function, Loop, clone, regions_of, substitute
from hlsgen.ir.subroutines import Invoke, Subroutine, calls_in, subroutines_of
from hlsgen.passes.builder import Builder
from hlsgen.passes.program import Program


def choose_subroutines(program: Program) -> bool:
    """Keeps those that are worth sharing. It changes no meaning."""
    function = program.function
    subroutines = subroutines_of(function)
    # Were the two ends of a channel to take turns at a helper, one could wait for ever.
    if not subroutines or any(stream.ends is Ends.BOTH for stream in function.streams):
        return False
    survey = _Survey(program)
    for subroutine in subroutines:
        subroutine.is_kept = survey.helper(subroutine).is_worth_sharing and survey.may_keep(
            subroutine
        )
    kept = [subroutine for subroutine in subroutines if subroutine.is_kept]
    function.notes += [
        f"`{subroutine.name}` is one circuit, at which its calls take turns; "
        "`--disable subroutines` makes a copy for each"
        for subroutine in kept
    ]
    return bool(kept)


class _Survey:
    def __init__(self, program: Program) -> None:
        function, self._ranges, self._nesting = program.function, program.ranges, program.nesting
        self._calls = calls_in(function.body)
        self._arrays = {array.address for array in function.arrays}
        self._copies: Counter[Node | None] = Counter({None: 1})
        self._unrolled: Counter[Node | None] = Counter({None: 1})
        self._in_loop: set[Node | None] = set()
        for subroutine in reversed(subroutines_of(function)):
            for call in self._calls[subroutine]:
                context, copies = self._nesting.context[call], 1
                for loop in context.loops:
                    copies *= self._factor(loop) or 1
                self._copies[subroutine] += self._copies[context.subroutine]
                self._unrolled[subroutine] += self._unrolled[context.subroutine] * copies
                if context.loops or context.subroutine in self._in_loop:
                    self._in_loop.add(subroutine)
        self._sizes: dict[Subroutine, int] = {}
        self._looping: set[Subroutine] = set()
        self._stateful: set[Subroutine] = set()

    def _factor(self, loop: Loop) -> int | None:
        if loop.directives.unroll != FULLY:
            return loop.directives.unroll or 1
        return loop.directives.most_trips or self._ranges.trips.get(loop)

    def may_keep(self, subroutine: Subroutine) -> bool:
        """Not if it unrolls a loop whose count only its callers know."""
        return all(self._factor(x) for x in subroutine.body.walk() if isinstance(x, Loop))

    def helper(self, subroutine: Subroutine) -> Helper:
        """Those that it calls must have been decided."""
        nodes = list(subroutine.body.walk())
        callees = [node.subroutine for node in nodes if isinstance(node, Invoke)]
        inlined = sum(self._sizes[callee] for callee in callees if not callee.is_kept)
        self._sizes[subroutine] = len(nodes) + inlined
        if any(isinstance(node, Loop) for node in nodes) or self._looping.intersection(callees):
            self._looping.add(subroutine)
        read, written = (
            {self._fixed(node.inputs[0]) for node in nodes if isinstance(node, kind)} - {None}
            for kind in (Read, Write)
        )
        if read & written or self._stateful.intersection(callees):
            self._stateful.add(subroutine)
        has_loop = subroutine in self._looping
        return Helper(
            self._sizes[subroutine],
            self._copies[subroutine],
            self._unrolled[subroutine],
            is_serial=has_loop and subroutine in self._stateful,
            is_pipelined=not has_loop and subroutine in self._in_loop,
        )

    def _fixed(self, pointer: Value) -> tuple[Value, int] | None:
        """The array and the byte that a pointer names, if they are the same in every call."""
        node = pointer.node
        if isinstance(node, Offset) and isinstance(index := node.inputs[1], Constant):
            start = self._fixed(node.inputs[0])
            return start and (start[0], start[1] + index.bits * node.scale)
        if isinstance(node, Subroutine):
            number = node.body.arguments.index(pointer)
            places = {self._fixed(call.arguments[number]) for call in self._calls[node]}
            return places.pop() if len(places) == 1 else None
        return (pointer, 0) if pointer in self._arrays else None


def inline(program: Program) -> bool:
    """Inlines every subroutine that is not kept."""
    function, subroutines = program.function, subroutines_of(program.function)
    if all(subroutine.is_kept for subroutine in subroutines):
        return False
    for subroutine in subroutines:
        subroutine.arrays = [*subroutine.arrays, *_inline_into(subroutine.body, function)]
    function.body.nodes = [
        node for node in function.body.nodes if not isinstance(node, Subroutine) or node.is_kept
    ]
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
            if not isinstance(node, Invoke) or node.subroutine.is_kept:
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


def trim_calls(program: Program) -> bool:
    """Leaves each parameter and result only the bits that something uses.

    Needs nothing. A parameter that is always the same constant becomes that constant, and a
    subroutine that nothing calls is removed. Sound because every call is in sight.
    """
    body, subroutines = program.function.body, subroutines_of(program.function)
    if not subroutines:
        return False
    own = [node for node in body.nodes if not isinstance(node, Subroutine)]
    calls = calls_in(Region(own))
    for caller in reversed(subroutines):
        for callee, sites in calls_in(caller.body).items() if calls[caller] else ():
            calls[callee] += sites
    called = [subroutine for subroutine in subroutines if calls[subroutine]]
    body.nodes = [*called, *own]
    trimmer = _Trimmer(body)
    for subroutine in called:
        trimmer.trim(subroutine, calls[subroutine])
    return trimmer.finish() or called != subroutines


class _Trimmer:
    def __init__(self, body: Region) -> None:
        self._body = body
        self._used: dict[Value, int] = defaultdict(int)
        """The low bits of each value that something uses."""
        for region in regions_of(body):
            self._used |= {value: value.width for value in region.results}
            for node in region.nodes:
                cuts = isinstance(node, Compute) and node.operation is op.TRUNC
                for value in node.inputs:
                    bits = node.output.width if cuts else value.width
                    self._used[value] = max(self._used[value], bits)
        self._before: dict[Node, Builder] = defaultdict(Builder)
        self._after: dict[Node, Builder] = defaultdict(Builder)
        self._replaced: dict[Value, Value] = {}
        self._changed = False

    def trim(self, subroutine: Subroutine, calls: list[Invoke]) -> None:
        parameters = subroutine.body.arguments
        for number in reversed(range(len(parameters))):
            given = {call.arguments[number] for call in calls}
            if len(given) == 1 and isinstance(constant := given.pop(), Constant):
                self._replaced[parameters[number]] = constant
                self._used[parameters[number]] = 0
            if (bits := self._used[parameters[number]]) < parameters[number].width:
                entry = self._before[subroutine.body.nodes[0]]
                self._receive(parameters, number, bits, entry)
                for call in calls:
                    self._send(call, number, bits)
        for number, result in reversed(list(enumerate(subroutine.exit.results))):
            if (bits := max(self._used[call.results[number]] for call in calls)) < result.width:
                self._send(subroutine.exit, number, bits)
                for call in calls:
                    self._receive(call.outputs, number, bits, self._after[call])

    def _send(self, node: Node, number: int, bits: int) -> None:
        builder, whole = self._before[node], node.inputs[number]
        builder.location, self._changed = node.location, True
        node.inputs[number : number + 1] = [builder.resize(whole, bits)] if bits else []

    def _receive(self, values: list[Value], number: int, bits: int, builder: Builder) -> None:
        whole = values.pop(number)
        if bits:
            values.insert(number, Value(bits, whole.name))
            values[number].node = whole.node
            self._replaced[whole] = builder.resize(values[number], whole.width)

    def finish(self) -> bool:
        for region in regions_of(self._body) if self._changed else ():
            region.nodes = [
                new
                for node in region.nodes
                for new in (*self._before[node].nodes, node, *self._after[node].nodes)
            ]
        substitute(self._body, self._replaced)
        return self._changed
