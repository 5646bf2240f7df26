"""The conditions under which a state machine takes a path, and the logic that tests them."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import zip_longest
from typing import NamedTuple

from hlsgen.ir import operations as op
from hlsgen.ir.graph import FALSE, TRUE, Compute, Constant, Region, Undefined, Value, made_by
from hlsgen.ir.structure import Conditional
from hlsgen.passes.builder import Builder
from hlsgen.passes.rules import inverse_of

Cube = tuple[tuple[Value, bool], ...]
"""Bits, each with the value that it must have."""

_WIDEST_FLAG = 8
"""Of a value that may say which way a path came, as the structurer's variables do."""
_DEEPEST = 12
"""Operations through which one is looked into."""


class Option(NamedTuple):
    when: Cube
    value: Value


def given(cube: Cube, bit: Value, holds: bool) -> Cube | None:
    """The cube with one more condition. None if they cannot both hold."""
    if (known := _known(bit, dict(cube), _DEEPEST)) is not None:
        return cube if known == holds else None
    bit = resolved(bit, cube)
    if inverse := inverse_of(bit):
        return given(cube, inverse, not holds)
    if not (parts := made_by(bit, op.AND if holds else op.OR)):
        return (*cube, (bit, holds))
    partly = given(cube, parts[0], holds)
    return None if partly is None else given(partly, parts[1], holds)


def resolved(value: Value, cube: Cube) -> Value:
    """The simplest value that it equals while the cube holds."""
    facts = dict(cube)
    while choices := made_by(value, op.SELECT):
        if (taken := _known(choices[0], facts, _DEEPEST)) is None:
            break
        value = choices[1 if taken else 2]
    bits = None if isinstance(value, Constant) else _known(value, facts, _DEEPEST)
    return value if bits is None else Constant(value.width, bits)


def _known(value: Value, facts: dict[Value, bool], depth: int) -> int | None:
    if isinstance(value, Constant) or value in facts:
        return value.bits if isinstance(value, Constant) else int(facts[value])
    node = value.node
    if not (depth and isinstance(node, Compute) and 0 < value.width <= _WIDEST_FLAG):
        return None
    first = _known(node.inputs[0], facts, depth - 1)
    if node.operation is op.SELECT:
        return None if first is None else _known(node.inputs[1 if first else 2], facts, depth - 1)
    operands = [first, *(_known(x, facts, depth - 1) for x in node.inputs[1:])]
    if len(numbers := [x for x in operands if x is not None]) == len(operands):
        return node.operation.evaluate(numbers, node.inputs[0].width, value.width)
    deciding = {op.AND: 0, op.OR: op.mask(value.width)}.get(node.operation)
    return deciding if deciding in numbers else None


def _fewer(cubes: Iterable[Cube]) -> list[Cube]:
    """Two that differ only in their last condition need none there."""
    found: dict[Cube, None] = {}
    for cube in cubes:
        while cube and (other := (*cube[:-1], (cube[-1][0], not cube[-1][1]))) in found:
            del found[other]
            cube = cube[:-1]
        found[cube] = None
    return list(found)


class Logic(Builder):
    def any(self, cubes: Iterable[Cube]) -> Value:
        products = (self._tree(op.AND, map(self._literal, x), TRUE) for x in _fewer(cubes))
        return self._tree(op.OR, products, FALSE)

    def _literal(self, condition: tuple[Value, bool]) -> Value:
        return condition[0] if condition[1] else self.invert(condition[0])

    def _tree(self, operation: op.Operation, bits: Iterable[Value], neutral: Value) -> Value:
        level = list(bits) or [neutral]
        while level[1:]:
            pairs = zip_longest(level[::2], level[1::2], fillvalue=neutral)
            level = [self.emit(operation, *pair) for pair in pairs]
        return level[0]

    def choose(self, options: list[Option], usual: Value | None = None) -> Value:
        """At most one option holds. If none does, any value will do."""
        cubes: dict[Value, list[Cube]] = defaultdict(list)
        for when, value in options:
            if not isinstance(value, Undefined):
                cubes[value].append(when)
        if not cubes:
            return usual or options[0].value
        last = usual if usual in cubes else max(cubes, key=lambda x: len(cubes[x]))
        assert last
        others = [(self.any(whens), x) for x, whens in cubes.items() if x != last]
        return self._among([*others, (FALSE, last)])[1]

    def _among(self, options: list[tuple[Value, Value]]) -> tuple[Value, Value]:
        """Whether any holds, and its value. The last stands where no other holds."""
        if not options[1:]:
            return options[0]
        middle = len(options) // 2
        (first, one), (second, other) = self._among(options[:middle]), self._among(options[middle:])
        either = self.emit(op.OR, first, second)
        if one.width:
            return either, self.emit(op.SELECT, first, one, other)
        self.nodes.append(node := Conditional(first, Region(), Region(), self.location))
        return either, node.add_choice(one, other)
