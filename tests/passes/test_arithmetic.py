"""Folding, narrowing and strength reduction, on every input at small widths."""

from itertools import product

import pytest

from hlsgen.ir import operations as op
from hlsgen.ir.graph import Compute
from hlsgen.ir.text import from_text
from hlsgen.passes import rules
from tests.passes.support import results, transformed

BINARY = [x for x in op.OPERATIONS.values() if x.accepts([3, 3], 3) or x.accepts([3, 3], 1)]


def kernel(parameters, *lines):
    """Its result is %r."""
    return "\n".join([f"kernel f({parameters}) {{", *lines, "yield %r", "}"])


def apply(operation, output, width, *operands):
    return f"{output}:{1 if operation.compares else width} = {operation.name} {', '.join(operands)}"


def check(text, *passes):
    before, after = from_text(text), transformed(text, *passes)
    used = {x for node in before.body.walk() for x in node.inputs}
    parameters = before.body.arguments
    for bits in product(*(range(1 << x.width if x in used else 1) for x in parameters)):
        scalars = {x.name: value for x, value in zip(parameters, bits, strict=True)}
        assert results(after, **scalars) == results(before, **scalars), (text, scalars)
    return after


def foldable():
    for width in 1, 3:
        parameters = f"%x:{width}, %y:{width}, %c:1"
        constants = [f"{bits}:{width}" for bits in range(1 << width)]
        yield kernel(parameters, f"%r:{width} = copy %x")
        for operation in BINARY:
            pairs = [("%x", "%x"), (constants[-1], constants[1])]
            for pair in pairs + [(k, "%x")[::order] for k in constants for order in (1, -1)]:
                yield kernel(parameters, apply(operation, "%r", width, *pair))
            if operation.compares:
                test = apply(operation, "%t", width, "%x", "%y")
                yield kernel(parameters, test, "%r:1 = xor %t, 1:1")
                for k in constants:
                    for inner in f"select %c, {constants[1]}, {constants[-1]}", "zext %c":
                        lines = f"%t:{width} = {inner}", apply(operation, "%r", width, "%t", k)
                        if width > 1:
                            yield kernel(parameters, *lines)
            elif operation.associative or operation in op.SHIFTS:
                for one, other in product(constants, repeat=2):
                    first = apply(operation, "%t", width, "%x", one)
                    yield kernel(parameters, first, apply(operation, "%r", width, "%t", other))
    for count, shift, width in product(("%x, %y, %x", "1:2, 2:2, 3:2"), range(7), (1, 2, 3)):
        lines = f"%t:6 = concat {count}", f"%s:6 = lshr %t, {shift}:3", f"%r:{width} = trunc %s"
        yield kernel("%x:2, %y:2", *lines)
    inner = "%n:1 = xor %c, 1:1", "%s:1 = select %c, %x, %y"
    for condition, *arms in product(["%c", "%n", "0:1", "1:1"], *[["%x", "%s", "0:1", "1:1"]] * 2):
        yield kernel("%x:1, %y:1, %c:1", *inner, apply(op.SELECT, "%r", 1, condition, *arms))
    for first, second, middle, last in product(op.RESIZES, op.RESIZES, range(1, 6), range(1, 7)):
        if first.accepts([3], middle) and second.accepts([middle], last):
            yield kernel("%x:3", apply(first, "%t", middle, "%x"), apply(second, "%r", last, "%t"))


def test_every_folding_rule_fires_and_is_right(monkeypatch):
    every = {operation: rules.rules_for(operation) for operation in op.OPERATIONS.values()}
    silent = {(operation, rule) for operation, each in every.items() for rule in each}
    silent = {(x, rule.__name__) for x, rule in silent if not x.floating and x is not op.JOIN}

    def watched(rule):
        def run(builder, node):
            if (value := rule(builder, node)) is not None:
                silent.discard((node.operation, rule.__name__))
            return value

        return run

    monkeypatch.setattr(rules, "rules_for", lambda operation: map(watched, every[operation]))
    for text in foldable():
        check(text, "fold")
    for operation, width in (op.ZEXT, 4), (op.SEXT, 4), (op.TRUNC, 2):
        check(kernel("", apply(operation, "%r", width, "5:3")), "fold")
    # A copy is gone before any other rule sees it.
    assert silent == {(op.COPY, "constant_operands")}


OPERANDS = ["zext {}", "sext {}", "and {}s, 5:5", "or {}s, 12:5", "copy 3:5", "copy 31:5"]


@pytest.mark.parametrize("operation", [*BINARY, op.SELECT], ids=lambda operation: operation.name)
def test_narrowing_keeps_results(operation):
    uses = ["%r:7 = sext %t"] + ["%r:2 = trunc %t", "%r:5 = lshr %t, 1:1"] * (
        not operation.compares
    )
    narrowed = False
    for left, right, use in product(OPERANDS, OPERANDS, uses):
        text = kernel(
            "%x:2, %y:2",
            *("%xs:5 = sext %x", "%ys:5 = sext %y", "%c:1 = ult %x, %y"),
            *(f"%a:5 = {left.format('%x')}", f"%b:5 = {right.format('%y')}"),
            apply(operation, "%t", 5, *["%c"] * (operation is op.SELECT), "%a", "%b"),
            use,
        )
        nodes = check(text, "fold", "narrow").body.nodes
        narrowed |= any(x.output.name == "t" and x.inputs[-1].width < 5 for x in nodes)
    assert narrowed


@pytest.mark.parametrize("operation", [op.MUL, *op.DIVISIONS], ids=lambda operation: operation.name)
def test_strength_reduction_by_every_constant(operation):
    for bits in range(32):
        line = apply(operation, "%t", 5, "%x", f"{bits}:5")
        text = kernel("%x:5", "%r:5 = loop 0:5 {", "^ %v:5", line, "yield 0:1, %t", "}")
        nodes = check(text, "strength", "dead-nodes").body.walk()
        if 1 < bits < 16:
            assert not any(isinstance(x, Compute) and x.operation is operation for x in nodes)


@pytest.mark.parametrize("resize", ["%m:5 = zext", "%m:5 = sext", "%m:2 = trunc"])
def test_a_stepped_product_follows_a_counter_that_wraps(resize):
    width = resize[3]
    for start, step, trips in product(range(8), (1, 3, 7), (2, 5)):
        lines = f"""%e:3, %f:3, %r:{width} = loop {start}:3, 1:3, 0:{width} {{
            ^ %i:3, %n:3, %sum:{width}
            {resize} %i
            %product:{width} = mul %m, %x
            %total:{width} = add %sum, %product
            %next:3 = add %i, {step}:3
            %counted:3 = add %n, 1:3
            %more:1 = ule %counted, {trips}:3
            yield %more, %next, %counted, %total
        }}"""
        check(
            kernel("%y:2", f"%x:{width} = {'copy' if width == '2' else 'sext'} %y", lines),
            "strength",
        )
