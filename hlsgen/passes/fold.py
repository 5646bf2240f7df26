"""Folding: applies the algebraic rules, and removes control flow that decides nothing.

Needs nothing. A conditional on a constant and a loop that never repeats are inlined, and outputs
and variables that repeat another value give way to it. Sound because each rule holds for all
operands, a condition is known within its own arms, and an undefined value may be any value.
"""

from collections import defaultdict

from hlsgen.ir import operations as op
from hlsgen.ir.graph import FALSE, TRUE, Compute, Constant, Region, Undefined, Value
from hlsgen.ir.structure import Conditional, Loop, Variable, captures, substitute
from hlsgen.ir.subroutines import Subroutine
from hlsgen.ir.verifier import UnknownStructure
from hlsgen.passes.builder import Builder
from hlsgen.passes.program import Program
from hlsgen.passes.rules import inverse_of


def fold(program: Program) -> bool:
    folder = _Folder()
    folder.region(program.function.body)
    return folder.changed


def _defined_in(region: Region) -> set[Value]:
    return {*region.arguments, *(value for node in region.nodes for value in node.outputs)}


def _changing(loop: Loop) -> set[Value]:
    """The variables that may leave their initial values. Swapping equal ones changes neither."""
    initials = {variable.before: variable.initial for variable in loop.variables}
    takers: dict[Value, list[Value]] = defaultdict(list)
    changing = []
    for initial, before, after, _ in loop.variables:
        takers[after].append(before)
        if initials.get(after, after) != initial:
            changing.append(before)
    for before in changing:
        changing += takers.pop(before, ())
    return set(changing)


def _used_first(loop: Loop) -> list[Variable]:
    """Of two that end alike, the one to keep is that which the loop itself needs."""
    if len({*loop.body.results[1:]}) == len(loop.outputs):
        return loop.variables
    used = {*captures(Region(loop.body.nodes, [], loop.body.results))}
    return sorted(loop.variables, key=lambda variable: variable.before not in used)


class _Folder:
    def __init__(self) -> None:
        self.replaced: dict[Value, Value] = {}
        self.changed = False

    def resolve(self, value: Value) -> Value:
        while value in self.replaced:
            value, self.changed = self.replaced[value], True
        return value

    def region(self, region: Region) -> None:
        builder = Builder()
        self._inline(region, builder)
        self.changed |= builder.nodes != region.nodes
        region.nodes = builder.nodes

    def _inline(self, region: Region, builder: Builder) -> None:
        for node in region.nodes:
            node.substitute(self.resolve)
            if isinstance(node, Compute):
                if (value := builder.add(node)) is not node.output:
                    self.replaced[node.output] = value
            elif isinstance(node, Conditional):
                self._conditional(node, builder)
            elif isinstance(node, Loop):
                self._loop(node, builder)
            elif isinstance(node, Subroutine):
                self.region(node.body)
                builder.nodes.append(node)
            elif node.regions:
                raise UnknownStructure(node, "folding")
            else:
                builder.nodes.append(node)
        region.results = [self.resolve(value) for value in region.results]

    def _conditional(self, node: Conditional, builder: Builder) -> None:
        if inverse := inverse_of(node.condition):
            self.changed = True
            node.inputs, node.if_true, node.if_false = (
                [self.resolve(inverse)],
                node.if_false,
                node.if_true,
            )
        condition = node.condition
        if isinstance(condition, Constant):
            arm = node.if_true if condition.bits else node.if_false
            self._inline(arm, builder)
            self.replaced.update(zip(node.outputs, arm.results, strict=True))
            return
        for arm, known in (node.if_true, TRUE), (node.if_false, FALSE):
            self.replaced[condition] = known
            self.region(arm)
            del self.replaced[condition]
        builder.location = node.location
        inner = _defined_in(node.if_true) | _defined_in(node.if_false)
        kept: dict[tuple[Value, Value], Value] = {}
        for if_true, if_false, output in node.choices:
            pair = if_true, if_false
            trivial = if_true == if_false or {*pair} == {TRUE, FALSE}
            if inner.isdisjoint(pair) and (trivial or any(isinstance(x, Undefined) for x in pair)):
                self.replaced[output] = builder.emit(op.SELECT, condition, *pair)
            elif kept.setdefault(pair, output) is not output:
                self.replaced[output] = kept[pair]
        if any(output in self.replaced for output in node.outputs):
            self.changed = True
            node.prune(lambda output: output not in self.replaced)
        builder.nodes.append(node)

    def _loop(self, node: Loop, builder: Builder) -> None:
        self.region(node.body)
        if isinstance(node.repeat, Constant) and not node.repeat.bits:
            self.replaced.update(zip(node.body.arguments, node.inputs, strict=True))
            self._inline(node.body, builder)
            self.replaced.update((v.output, v.after) for v in node.variables)
            return
        inner, changing = _defined_in(node.body), _changing(node)
        same: dict[Value, Value] = {}
        seen: dict[tuple[Value, Value], Value] = {}
        outputs: dict[Value, Value] = {}
        for initial, before, after, output in _used_first(node):
            if before not in changing:
                same[before] = self.replaced[output] = initial
                continue
            if seen.setdefault((initial, after), before) is not before:
                same[before] = seen[initial, after]
            if after not in inner:
                self.replaced[output] = after
            elif outputs.setdefault(after, output) is not output:
                self.replaced[output] = outputs[after]
        if same:
            self.changed = True
            node.variables = [each for each in node.variables if each.before not in same]
            substitute(node.body, same)
        self.changed |= _toggle_swapped(node)
        builder.nodes.append(node)


def _toggle_swapped(loop: Loop) -> bool:
    """Two constants that change places become choices by one bit, so what tests them is related."""
    by_before = {x.before: x for x in loop.variables if isinstance(x.initial, Constant)}
    swapped = [
        (one, other)
        for one in by_before.values()
        if (other := by_before.get(one.after)) and other.after is one.before and other is not one
    ]
    if not swapped:
        return False
    builder, odd = Builder(loop.location), Value(1, "swapped")
    loop.add_variable(FALSE, odd, builder.invert(odd))
    chosen = {x.before: builder.emit(op.SELECT, odd, y.initial, x.initial) for x, y in swapped}
    loop.body.nodes[:0] = builder.nodes
    substitute(loop.body, chosen)
    return True
