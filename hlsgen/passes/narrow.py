"""Bit-width narrowing.

A value needs no more bits than its range takes, nor than its users look at. Each node is redone
at that width, from the low bits of its operands, and extended again; folding then cancels the
extensions against the truncations. The low bits that a user demands always keep their old
values, so the ranges of the old program stay true for them.
"""

from hlsgen.analysis.ranges import Ranges
from hlsgen.ir import operations as op
from hlsgen.ir.effects import Access, Announce
from hlsgen.ir.graph import Compute, Constant, Node, Region, Undefined, Value
from hlsgen.ir.structure import Conditional, Function, Loop, Structural, regions_of, substitute
from hlsgen.passes.builder import Builder

_UNSIGNED = {op.SLT: op.ULT, op.SLE: op.ULE, op.SDIV: op.UDIV, op.SREM: op.UREM}


def fold_ranges(function: Function) -> None:
    """Replaces each value whose range is one number by that number."""
    ranges = Ranges(function)
    computed = (node.output for node in function.body.walk() if isinstance(node, Compute))
    known = {
        x: Constant(x.width, ranges[x].low) for x in computed if x.width and not ranges[x].span
    }
    substitute(function.body, dict[Value, Value](known))


def narrow_addresses(function: Function) -> None:
    """Cuts each address to the width of its memory's port."""
    for region in regions_of(function.body):
        builder = Builder()
        for node in region.nodes:
            if isinstance(node, Access | Announce):
                builder.location = node.location
                node.inputs[0] = builder.resize(node.inputs[0], node.memory.address_width)
            builder.nodes.append(node)
        region.nodes = builder.nodes


def narrow(function: Function) -> None:
    _Narrower(function).region(function.body)


class _Narrower:
    def __init__(self, function: Function) -> None:
        self.ranges = Ranges(function)
        self.demand: dict[Value, int] = {}
        self.replaced: dict[Value, Value] = {}
        self._propagate_demand(function)

    def _fit(self, *values: Value) -> tuple[int, bool]:
        """The fewest bits that hold all these values, and whether to extend them by sign."""
        return min(
            (max(self.ranges[value].bits(value.width, signed) for value in values), signed)
            for signed in (False, True)
        )

    def _kept(self, *values: Value) -> tuple[int, bool]:
        """As `_fit`, but no more bits than are demanded."""
        bits, signed = self._fit(*values)
        demanded = max(self.demand.get(value, 1) for value in values)
        return (bits, signed) if bits < demanded else (demanded, False)

    def _plan(self, node: Compute) -> tuple[op.Operation, list[int], bool]:
        """The operation to use, its operands' widths, and whether its result extends by sign."""
        operation, widths = node.operation, [value.width for value in node.inputs]
        if operation.floating or operation is op.JOIN:
            if operation in (op.UTOF, op.STOF):
                widths = [self.ranges[node.inputs[0]].bits(widths[0], operation is op.STOF)]
            return operation, widths, False
        bits, signed = self._kept(node.output)
        last = node.inputs[-1]
        if operation is op.AND and isinstance(last, Constant) and not signed:
            bits = max((last.bits & op.mask(bits)).bit_length(), 1)
        if operation.modular or operation in op.RESIZES:
            return operation, [min(bits, width) for width in widths], signed
        if operation is op.SELECT:
            return operation, [1, bits, bits], signed
        if operation in op.SHIFTS:
            count = self.ranges[last].bits(last.width, signed=False)
            if operation is op.SHL:
                return operation, [bits, count], signed
            fits = self.ranges[node.inputs[0]].bits(widths[0], operation is op.ASHR)
            reached = self.demand.get(node.output, 1) + self.ranges.view(last, False).high
            return operation, [min(fits, reached), count], operation is op.ASHR
        return self._plan_whole_operands(node)

    def _plan_whole_operands(self, node: Compute) -> tuple[op.Operation, list[int], bool]:
        """Comparisons and divisions."""
        operation, width = node.operation, node.inputs[0].width
        if all(self.ranges.view(value, True).low >= 0 for value in node.inputs):
            operation = _UNSIGNED.get(operation, operation)
        signed = operation in _UNSIGNED
        bits = max(self.ranges[value].bits(width, signed) for value in node.inputs)
        if operation in (op.EQ, op.NE):
            bits = self._fit(*node.inputs)[0]
        elif node.operation in (op.UDIV, op.SDIV):
            # Dividing by 0 fills the whole width, and the least number over -1 needs another bit.
            divisor = self.ranges.view(node.inputs[1], signed)
            bits = width if divisor.low <= 0 <= divisor.high else min(bits + signed, width)
        return operation, [bits, bits], signed

    def _propagate_demand(self, function: Function) -> None:
        sources: dict[Value, list[Value]] = {}
        partners: dict[Value, list[Value]] = {}
        pending = [(value, value.width) for value in function.body.results]
        for node in function.body.walk():
            if isinstance(node, Structural):
                sources.update((value, [*made_from]) for value, made_from in node.crossings())
                pending += [(value, 1) for value in node.control()]
            elif not isinstance(node, Compute):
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
                pending += zip(value.node.inputs, self._plan(value.node)[1], strict=True)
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
                plans = [
                    self._kept(output) if output.width else (0, False) for output in node.outputs
                ]
                node.substitute(lambda value: self.replaced.get(value, value))
                for arm in node.regions:
                    self.region(arm, widths=[bits for bits, _ in plans])
                self._finish(node, plans, builder)
            elif isinstance(node, Loop):
                self._loop(node, builder)
            else:
                node.substitute(lambda value: self.replaced.get(value, value))
                builder.nodes.append(node)
        widths = widths or [value.width for value in region.results]
        region.results = [
            self._low(builder, *pair) for pair in zip(region.results, widths, strict=True)
        ]
        region.nodes = builder.nodes

    def _compute(self, node: Compute, builder: Builder) -> None:
        operation, widths, signed = self._plan(node)
        operands = [self._low(builder, *pair) for pair in zip(node.inputs, widths, strict=True)]
        width = node.output.width
        if operation in op.RESIZES:
            kept = builder.resize(operands[0], self._kept(node.output)[0], operation is op.SEXT)
        else:
            kept = builder.emit(operation, *operands, width=width if operation.floating else None)
        kept.name = kept.name or node.output.name
        self.replaced[node.output] = builder.resize(kept, width, signed)

    def _loop(self, loop: Loop, builder: Builder) -> None:
        variables = loop.variables
        plans = [self._loop_plan(v.before, v.output) for v in variables]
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
