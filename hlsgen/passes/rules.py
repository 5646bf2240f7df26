"""Algebraic rules. Each gives a simpler value equal to a node's result, or None."""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

from hlsgen.ir import operations as op
from hlsgen.ir.graph import FALSE, TRUE, Compute, Constant, Undefined, Value, made_by

if TYPE_CHECKING:
    from hlsgen.passes.builder import Builder

Rule = Callable[["Builder", Compute], Value | None]
_RULES: list[tuple[Callable[[op.Operation], bool], Rule]] = []

_INTEGER_TESTS = (op.EQ, op.NE, op.ULT, op.ULE, op.SLT, op.SLE)
_REVERSED_OPPOSITE = {op.EQ: op.NE, op.ULT: op.ULE, op.SLT: op.SLE}
_REVERSED_OPPOSITE |= {opposite: test for test, opposite in _REVERSED_OPPOSITE.items()}


@cache
def rules_for(operation: op.Operation) -> list[Rule]:
    """In the order in which they are tried. A new operation gets those that its traits allow."""
    return [rule for applies, rule in _RULES if applies(operation)]


def _rule_if(applies: Callable[[op.Operation], bool]) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        _RULES.append((applies, rule))
        return rule

    return register


def _rule(*operations: op.Operation) -> Callable[[Rule], Rule]:
    return _rule_if(operations.__contains__)


def _bits(value: Value) -> int | None:
    return value.bits if isinstance(value, Constant) else None


def _exponent(value: Value) -> int | None:
    bits = _bits(value)
    return bits.bit_length() - 1 if bits and not bits & bits - 1 else None


def inverse_of(value: Value) -> Value | None:
    """`x`, if `value` is `~x`."""
    operands = made_by(value, op.XOR)
    return operands[0] if operands and _bits(operands[1]) == op.mask(value.width) else None


@_rule(op.COPY)
def copy(_: "Builder", node: Compute) -> Value | None:
    return node.inputs[0]


@_rule_if(lambda _: True)
def constant_operands(_: "Builder", node: Compute) -> Value | None:
    bits = [value.bits for value in node.inputs if isinstance(value, Constant)]
    if len(bits) < len(node.inputs):
        return None
    width = node.output.width
    return Constant(width, node.operation.evaluate(bits, node.inputs[0].width, width))


@_rule_if(lambda operation: operation.commutative)
def constant_goes_right(b: "Builder", node: Compute) -> Value | None:
    left, right = node.inputs
    if not isinstance(left, Constant):
        return None
    return b.emit(node.operation, right, left, width=node.output.width)


@_rule(op.ADD, op.MUL, op.AND, op.OR, op.XOR, op.UDIV, *op.SHIFTS)
def neutral_operand(_: "Builder", node: Compute) -> Value | None:
    left, right = node.inputs
    neutral = {op.MUL: 1, op.UDIV: 1, op.AND: op.mask(left.width)}.get(node.operation, 0)
    return left if _bits(right) == neutral else None


@_rule(op.MUL, op.AND, op.OR)
def absorbing_operand(_: "Builder", node: Compute) -> Value | None:
    right = node.inputs[1]
    absorbing = op.mask(right.width) if node.operation is op.OR else 0
    return Constant(right.width, absorbing) if _bits(right) == absorbing else None


@_rule(op.SUB, op.AND, op.OR, op.XOR, *_INTEGER_TESTS)
def equal_operands(_: "Builder", node: Compute) -> Value | None:
    left, right = node.inputs
    if left is not right:
        return None
    if node.operation in (op.AND, op.OR):
        return left
    return Constant(node.output.width, node.operation in (op.EQ, op.ULE, op.SLE))


@_rule(op.SUB)
def subtract_constant(b: "Builder", node: Compute) -> Value | None:
    left, right = node.inputs
    return b.emit(op.ADD, left, -right.bits) if isinstance(right, Constant) else None


@_rule_if(lambda operation: operation.associative)
def gather_constants(b: "Builder", node: Compute) -> Value | None:
    left, right = node.inputs
    inner = made_by(left, node.operation)
    if inner and isinstance(inner[1], Constant) and isinstance(right, Constant):
        return b.emit(node.operation, inner[0], b.emit(node.operation, inner[1], right))
    return None


@_rule(op.MUL, op.UDIV, op.UREM)
def unsigned_power_of_two(b: "Builder", node: Compute) -> Value | None:
    left, right = node.inputs
    if (exponent := _exponent(right)) is None:
        return None
    if node.operation is op.UREM:
        return b.emit(op.AND, left, op.mask(exponent))
    return b.shift(op.SHL if node.operation is op.MUL else op.LSHR, left, exponent)


@_rule(op.SDIV, op.SREM)
def signed_power_of_two(b: "Builder", node: Compute) -> Value | None:
    left, right = node.inputs
    exponent = _exponent(right)
    if exponent is None or exponent == left.width - 1:
        return None
    # A shift rounds down, so a negative dividend first moves up by the divisor less one.
    bias = b.emit(op.AND, b.shift(op.ASHR, left, left.width - 1), op.mask(exponent))
    biased = b.emit(op.ADD, left, bias)
    if node.operation is op.SDIV:
        return b.shift(op.ASHR, biased, exponent)
    return b.emit(op.SUB, b.emit(op.AND, biased, op.mask(exponent)), bias)


@_rule(*op.SHIFTS)
def constant_shifts(b: "Builder", node: Compute) -> Value | None:
    left, right = node.inputs
    if not isinstance(right, Constant):
        return None
    if right.bits >= left.width and node.operation is not op.ASHR:
        return Constant(left.width, 0)
    inner = made_by(left, node.operation)
    if inner and isinstance(inner[1], Constant):
        return b.shift(node.operation, inner[0], inner[1].bits + right.bits)
    return None


@_rule(*op.RESIZES)
def resize_twice(b: "Builder", node: Compute) -> Value | None:
    inner, width = node.inputs[0].node, node.output.width
    if not isinstance(inner, Compute) or inner.operation not in op.RESIZES:
        return None
    if node.operation in (op.TRUNC, inner.operation) or inner.operation is op.ZEXT:
        return b.resize(inner.inputs[0], width, signed=inner.operation is op.SEXT)
    return None


@_rule(op.TRUNC)
def lane_of_concatenation(b: "Builder", node: Compute) -> Value | None:
    word, skipped = made_by(node.inputs[0], op.LSHR) or (node.inputs[0], FALSE)
    if not (lanes := made_by(word, op.CONCAT)) or not isinstance(skipped, Constant):
        return None
    lane, within = divmod(skipped.bits, lanes[0].width)
    if within or node.output.width > lanes[0].width or lane >= len(lanes):
        return None
    return b.resize(lanes[lane], node.output.width)


@_rule(op.SELECT)
def no_real_choice(_: "Builder", node: Compute) -> Value | None:
    condition, if_true, if_false = node.inputs
    if isinstance(condition, Constant):
        return if_true if condition.bits else if_false
    if if_true == if_false or isinstance(if_false, Undefined):
        return if_true
    return if_false if isinstance(if_true, Undefined) else None


@_rule(op.SELECT)
def select_on_inverse(b: "Builder", node: Compute) -> Value | None:
    condition, if_true, if_false = node.inputs
    inverse = inverse_of(condition)
    return inverse and b.emit(op.SELECT, inverse, if_false, if_true)


@_rule(op.SELECT)
def select_within_select(b: "Builder", node: Compute) -> Value | None:
    condition, *arms = node.inputs
    for side, arm in enumerate(arms):
        if (inner := made_by(arm, op.SELECT)) and inner[0] is condition:
            arms[side] = inner[1 + side]
            return b.emit(op.SELECT, condition, *arms)
    return None


@_rule(op.SELECT)
def select_as_logic(b: "Builder", node: Compute) -> Value | None:
    condition, if_true, if_false = node.inputs
    if if_false == FALSE:
        return b.emit(op.AND, condition, if_true)
    if if_true == TRUE:
        return b.emit(op.OR, condition, if_false)
    if if_true == FALSE:
        return b.emit(op.AND, b.invert(condition), if_false)
    return b.emit(op.OR, b.invert(condition), if_true) if if_false == TRUE else None


@_rule(op.ULT, op.ULE)
def test_against_zero(b: "Builder", node: Compute) -> Value | None:
    left, right = node.inputs
    if node.operation is op.ULT:
        return b.emit(op.NE, right, 0) if _bits(left) == 0 else None
    return b.emit(op.EQ, left, 0) if _bits(right) == 0 else None


@_rule(op.EQ, op.NE)
def test_of_one_bit(b: "Builder", node: Compute) -> Value | None:
    left, right = node.inputs
    if left.width > 1 or not isinstance(right, Constant):
        return None
    return left if bool(right.bits) == (node.operation is op.EQ) else b.invert(left)


@_rule(op.EQ, op.NE)
def test_of_extension(b: "Builder", node: Compute) -> Value | None:
    left, right = node.inputs
    if not (inner := made_by(left, op.ZEXT)) or not isinstance(right, Constant):
        return None
    if right.bits >> inner[0].width:
        return Constant(1, node.operation is op.NE)
    return b.emit(node.operation, inner[0], right.bits)


@_rule(*_INTEGER_TESTS)
def test_of_choice(b: "Builder", node: Compute) -> Value | None:
    left, right = node.inputs
    inner = made_by(left, op.SELECT)
    if not inner or not all(isinstance(value, Constant) for value in (*inner[1:], right)):
        return None
    return b.emit(op.SELECT, inner[0], *(b.emit(node.operation, arm, right) for arm in inner[1:]))


@_rule(op.XOR)
def inverted_test(b: "Builder", node: Compute) -> Value | None:
    test = node.inputs[0].node
    if node.inputs[1] == TRUE and isinstance(test, Compute) and test.operation in _INTEGER_TESTS:
        return b.emit(_REVERSED_OPPOSITE[test.operation], *reversed(test.inputs))
    return None
