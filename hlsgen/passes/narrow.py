"""Bit-width narrowing.

Needs ranges, and each operation's narrowing rule. Afterwards a value has no more bits than its
range takes, nor than its users look at. Each node is redone at that width, from the low bits of
its operands, and extended again; folding then cancels the extensions against the truncations.
Sound because the low bits that a user demands always keep their old values, so the ranges of the
old program stay true for them.
"""

from hlsgen.analysis.ranges import Ranges
from hlsgen.ir import operations as op
from hlsgen.ir.effects import Access, Announce, Load
from hlsgen.ir.graph import Compute, Constant, Node, Region, Undefined, Value
from hlsgen.ir.narrowing import Narrowed, Use, fit
from hlsgen.ir.structure import Conditional, Function, Loop, Structural, regions_of, substitute
from hlsgen.ir.subroutines import Invoke, Return, Subroutine
from hlsgen.ir.verifier import UnknownStructure
from hlsgen.passes.builder import Builder
from hlsgen.passes.program import Program


def fold_ranges(program: Program) -> bool:
    """Replaces each value whose range is one number by that number."""
    body, ranges = program.function.body, program.ranges
    known: dict[Value, Value] = {}
    for region in regions_of(body):
        for value in (*region.results, *(x for node in region.nodes for x in node.inputs)):
            if isinstance(value.node, Compute) and value.width and not ranges[value].span:
                known[value] = Constant(value.width, ranges[value].low)
    substitute(body, known)
    return bool(known)


def narrow_addresses(program: Program) -> bool:
    """Cuts each address to the width of its memory's port, which holds any that is in bounds.

    A load that strays beyond an argument's fence reads the first word.
    """
    changed = False
    loads = (x for x in program.function.body.walk() if isinstance(x, Load) and x.memory.fence)
    straying = {load for load in loads if _may_stray(load, program.ranges)}
    for region in regions_of(program.function.body):
        builder = Builder()
        for node in region.nodes:
            if isinstance(node, Access | Announce):
                builder.location = node.location
                changed |= node.inputs[0].width != node.memory.address_width
                address = builder.resize(node.inputs[0], node.memory.address_width)
                if node in straying:
                    exists = builder.emit(op.ULT, address, node.memory.fence or 0)
                    address = builder.emit(op.SELECT, exists, address, 0)
                node.inputs[0] = address
            builder.nodes.append(node)
        region.nodes = builder.nodes
    return changed


def _may_stray(load: Load, ranges: Ranges) -> bool:
    fence = load.memory.fence or 0
    return fence < 1 << load.memory.address_width and ranges.view(load.address, False).high >= fence


def narrow(program: Program) -> bool:
    body, narrower = program.function.body, _Narrower(program.function, program.ranges)
    if not any(map(narrower.improves, body.walk())):
        return False
    narrower.region(body)
    return True


class _Narrower:
    def __init__(self, function: Function, ranges: Ranges) -> None:
        self.ranges = ranges
        self.demand: dict[Value, int] = {}
        self.replaced: dict[Value, Value] = {}
        self._plans: dict[tuple[Compute, int], Narrowed] = {}
        self._propagate_demand(function)

    def _kept(self, *values: Value) -> tuple[int, bool]:
        """The fewest bits that give what is demanded of the values, and if by their sign."""
        demanded = max(self.demand.get(value, 1) for value in values)
        return fit([self.ranges.ranged(value) for value in values], demanded)

    def _plan(self, node: Compute) -> Narrowed:
        demanded = self.demand.get(node.output, 1)
        if (node, demanded) not in self._plans:
            operands = [self.ranges.ranged(value) for value in node.inputs]
            use = Use(operands, self.ranges.ranged(node.output), demanded)
            self._plans[node, demanded] = node.operation.narrow(use)
        return self._plans[node, demanded]

    def improves(self, node: Node) -> bool:
        if isinstance(node, Compute):
            widths = [value.width for value in node.inputs]
            plan = self._plan(node)
            return plan.as_unsigned or (plan.operands, plan.result) != (widths, node.output.width)
        plans = self._output_plans(node) if isinstance(node, Conditional | Loop) else []
        return any(bits != x.width for (bits, _), x in zip(plans, node.outputs, strict=False))

    def _output_plans(self, node: Conditional | Loop) -> list[tuple[int, bool]]:
        if isinstance(node, Loop):
            return [self._loop_plan(each.before, each.output) for each in node.variables]
        return [self._kept(output) if output.width else (0, False) for output in node.outputs]

    def _propagate_demand(self, function: Function) -> None:
        sources: dict[Value, list[Value]] = {}
        passed: dict[Value, list[Value]] = {}
        partners: dict[Value, list[Value]] = {}
        pending = [(value, value.width) for value in function.body.results]
        for node in function.body.walk():
            if isinstance(node, Structural):
                sources.update((value, [*made_from]) for value, made_from in node.crossings())
                pending += [(value, 1) for value in node.control()]
            elif isinstance(node, Invoke):
                for value, source in node.crossings():
                    passed.setdefault(value, []).append(source)
            elif not isinstance(node, Compute | Return):
                pending += [(value, value.width) for value in node.inputs]
            if isinstance(node, Loop):
                for variable in node.variables:
                    partners[variable.before] = partners[variable.output] = [
                        variable.before,
                        variable.output,
                    ]
        while pending:
            value, bits = pending.pop()
            if isinstance(value, Constant) or bits <= self.demand.get(value, 0):
                continue
            self.demand[value] = bits
            if isinstance(value.node, Compute):
                pending += zip(value.node.inputs, self._plan(value.node).operands, strict=True)
            elif value in passed:
                pending += [(source, bits) for source in passed[value]]
            elif value in sources:
                kept = self._kept(*partners.get(value, [value]))[0]
                pending += [(source, min(bits, kept)) for source in sources[value]]

    def _low(self, builder: Builder, value: Value, bits: int) -> Value:
        if isinstance(value, Undefined):
            return Undefined(bits)
        return builder.resize(self.replaced.get(value, value), bits)

    def region(
        self, region: Region, builder: Builder | None = None, widths: list[int] | None = None
    ) -> None:
        """Narrows the region's nodes, and its results to `widths`."""
        builder = builder or Builder()
        for node in region.nodes:
            builder.location = node.location
            if isinstance(node, Compute):
                self._compute(node, builder)
            elif isinstance(node, Conditional):
                plans = self._output_plans(node)
                node.substitute(lambda value: self.replaced.get(value, value))
                for arm in node.regions:
                    self.region(arm, widths=[bits for bits, _ in plans])
                self._finish(node, plans, builder)
            elif isinstance(node, Loop):
                self._loop(node, builder)
            elif isinstance(node, Subroutine):
                self.region(node.body)
                builder.nodes.append(node)
            elif node.regions:
                raise UnknownStructure(node, "narrowing")
            else:
                node.substitute(lambda value: self.replaced.get(value, value))
                builder.nodes.append(node)
        widths = widths or [value.width for value in region.results]
        region.results = [
            self._low(builder, *pair) for pair in zip(region.results, widths, strict=True)
        ]
        region.nodes = builder.nodes

    def _compute(self, node: Compute, builder: Builder) -> None:
        plan, operation = self._plan(node), node.operation
        if plan.as_unsigned:
            assert operation.unsigned, f"`{operation.name}` declares no unsigned twin"
            operation = operation.unsigned
        pairs = zip(node.inputs, plan.operands, strict=True)
        operands = [self._low(builder, *pair) for pair in pairs]
        if operation in op.RESIZES:
            kept = builder.resize(operands[0], plan.result, operation is op.SEXT)
        else:
            kept = builder.emit(operation, *operands, width=plan.result)
        kept.name = kept.name or node.output.name
        self.replaced[node.output] = builder.resize(kept, node.output.width, plan.signed)

    def _loop(self, loop: Loop, builder: Builder) -> None:
        plans = self._output_plans(loop)
        widths = [bits for bits, _ in plans]
        loop.inputs = [self._low(builder, *pair) for pair in zip(loop.inputs, widths, strict=True)]
        inner = Builder(loop.location)
        loop.body.arguments = self._replace(loop, loop.body.arguments, plans, inner)
        self.region(loop.body, inner, [1, *widths])
        self._finish(loop, plans, builder)

    def _loop_plan(self, before: Value, output: Value) -> tuple[int, bool]:
        if not before.width:
            return 0, False
        return self._kept(*([x for x in (before, output) if x in self.demand] or [before]))

    def _finish(self, node: Node, plans: list[tuple[int, bool]], builder: Builder) -> None:
        builder.nodes.append(node)
        node.outputs = self._replace(node, node.outputs, plans, builder)

    def _replace(
        self, node: Node, values: list[Value], plans: list[tuple[int, bool]], builder: Builder
    ) -> list[Value]:
        narrowed = []
        for value, (bits, signed) in zip(values, plans, strict=True):
            narrowed.append(Value(bits, value.name))
            narrowed[-1].node = node
            self.replaced[value] = builder.resize(narrowed[-1], value.width, signed)
        return narrowed
