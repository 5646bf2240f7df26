"""Leaves each parameter and result of a subroutine only the bits that something uses.

Needs nothing. A parameter that is always the same constant becomes that constant, a result that
only repeats a parameter becomes the argument, and a subroutine that nothing calls is removed.
Sound because every call is in sight.
"""

from collections import defaultdict

from hlsgen.ir import operations as op
from hlsgen.ir.graph import Compute, Constant, Node, Region, Value
from hlsgen.ir.structure import regions_of, substitute
from hlsgen.ir.subroutines import Invoke, Subroutine, calls_in, subroutines_of
from hlsgen.passes.builder import Builder
from hlsgen.passes.program import Program


def trim_calls(program: Program) -> bool:
    body, subroutines = program.function.body, subroutines_of(program.function)
    if not subroutines:
        return False
    own = [node for node in body.nodes if not isinstance(node, Subroutine)]
    calls = calls_in(Region(own))
    for caller in reversed(subroutines):
        if not calls[caller]:
            continue  # It never runs, so its own calls do not count.
        for callee, sites in calls_in(caller.body).items():
            calls[callee] += sites
    called = [subroutine for subroutine in subroutines if calls[subroutine]]
    body.nodes = [*called, *own]
    substitute(body, _echoes([call for subroutine in called for call in calls[subroutine]]))
    trimmer = _Trimmer(body)
    for subroutine in called:
        trimmer.trim(subroutine, calls[subroutine])
    return trimmer.finish() or called != subroutines


def _echoes(calls: list[Invoke]) -> dict[Value, Value]:
    """Each result that is just one of its call's arguments."""
    echoes = {}
    for call in calls:
        arguments = dict(zip(call.subroutine.body.arguments, call.arguments, strict=True))
        for result, returned in zip(call.results, call.subroutine.exit.results, strict=True):
            if returned in arguments:
                echoes[result] = arguments[returned]
    return echoes


class _Trimmer:
    """Cuts a value where it is passed, and extends it again where it arrives."""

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
                self._narrow_arrival(parameters, number, bits, entry)
                for call in calls:
                    self._narrow_input(call, number, bits)
        for number, result in reversed(list(enumerate(subroutine.exit.results))):
            if (bits := max(self._used[call.results[number]] for call in calls)) < result.width:
                self._narrow_input(subroutine.exit, number, bits)
                for call in calls:
                    self._narrow_arrival(call.outputs, number, bits, self._after[call])

    def _narrow_input(self, node: Node, number: int, bits: int) -> None:
        """Of a call or a return. With no bits, it is removed."""
        builder, whole = self._before[node], node.inputs[number]
        builder.location, self._changed = node.location, True
        node.inputs[number : number + 1] = [builder.resize(whole, bits)] if bits else []

    def _narrow_arrival(
        self, values: list[Value], number: int, bits: int, builder: Builder
    ) -> None:
        """A parameter, or a call's result. `builder` extends it for its users."""
        whole = values.pop(number)
        if bits:
            values.insert(number, Value(bits, whole.name))
            values[number].node = whole.node
            self._replaced[whole] = builder.resize(values[number], whole.width)

    def finish(self) -> bool:
        if not self._changed:
            return False
        for region in regions_of(self._body):
            region.nodes = [
                new
                for node in region.nodes
                for new in (*self._before[node].nodes, node, *self._after[node].nodes)
            ]
        substitute(self._body, self._replaced)
        return True
