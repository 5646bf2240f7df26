"""Translates expressions."""

import ast
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from hlsgen.errors import Refused
from hlsgen.frontend.python.arithmetic import Arithmetic
from hlsgen.frontend.python.builder import Builder
from hlsgen.frontend.python.flow import Flow, Forecast, Path, Variables
from hlsgen.frontend.python.storage import Storage
from hlsgen.frontend.python.subroutines import Subroutines
from hlsgen.frontend.python.values import (
    NOTHING,
    UNSET,
    ArrayReference,
    Conflict,
    Method,
    Queue,
    QueueChoice,
    Scalar,
    describe,
)
from hlsgen.language import syntax
from hlsgen.language.arrays import Table
from hlsgen.language.constants import tabulate
from hlsgen.language.definitions import Definition
from hlsgen.language.software import Watch

_UNSUPPORTED: dict[type[ast.AST], tuple[str, str]] = {
    ast.Slice: ("a slice", "pass the array with an offset and a count"),
    ast.Dict: ("a dictionary", "use an array or a constant table"),
    ast.Set: ("a set", "use an array of bool"),
    ast.Lambda: ("a lambda inside a kernel", "define the helper outside"),
    ast.NamedExpr: ("`:=`", "assign in a statement of its own"),
    ast.Starred: ("`*` unpacking", "name each item"),
    ast.JoinedStr: ("a string", "use `bytes`, or an array of u8"),
    ast.Yield: ("`yield`", "take an `OutStream[T]`, and `put` to it"),
    ast.YieldFrom: ("`yield`", "take an `OutStream[T]`, and `put` to it"),
    **dict.fromkeys(
        (ast.SetComp, ast.DictComp, ast.GeneratorExp),
        ("this comprehension", "write a loop, over an array from `zeros` if need be"),
    ),
}


@dataclass
class Frame:
    """One inlined copy of a function."""

    definition: Definition
    caller: "Frame | None" = None
    callers: tuple[int, ...] = ()
    """The lines of the calls that led here."""
    key: tuple[Hashable, ...] = ()
    """Tells this copy from others, in the same way in each translation."""
    variables: Variables = field(default_factory=dict)
    returns: list[Path] = field(default_factory=list)
    breaks: list[Path] = field(default_factory=list)
    continues: list[Path] = field(default_factory=list)


class Expressions(ABC):
    def __init__(self, kernel: Definition, forecast: Forecast) -> None:
        self.builder = Builder(kernel.location)
        self.arithmetic = Arithmetic(self.builder)
        self.flow = Flow(self.builder, self.arithmetic, forecast)
        self.storage = Storage(self.builder, self.arithmetic, {x.arg for x in kernel.parameters})
        self.subroutines = Subroutines(self.builder, self.storage, forecast)
        self.forecast = forecast
        self.frame = Frame(kernel)
        self.unassigned: list[Refused] = []
        """Reads of variables with no value, which a better forecast may yet give one."""

    @abstractmethod
    def call(self, node: ast.Call, name: str) -> object:
        """`name` is for an array or a channel that the call makes."""

    @abstractmethod
    def comprehension(self, node: ast.ListComp, name: str) -> tuple[object, ...]: ...

    def bind(
        self, signature: inspect.Signature, name: str, values: list[Any], named: dict[str, Any]
    ) -> inspect.BoundArguments:
        try:
            return signature.bind(*values, **named)
        except TypeError as error:
            raise self.builder.refusal(
                f"in a call of `{name}`: {error}", "check its parameters"
            ) from None

    def apply(
        self, handler: Callable[..., object], name: str, values: list[Any], named: dict[str, Any]
    ) -> object:
        bound = self.bind(inspect.signature(handler), name, values, named)
        return handler(*bound.args, **bound.kwargs)

    def at(self, node: ast.AST) -> None:
        self.builder.location = self.frame.definition.locate(node)

    def watch(self, node: ast.AST, name: str) -> Watch:
        frame = self.frame
        location = frame.definition.locate(node)
        return Watch(frame.definition, syntax.span_of(node), frame.callers, name, location)

    def watch_expression(self, node: Any) -> Watch:
        line = self.frame.definition.lines[node.lineno - 1].encode()
        end = node.end_col_offset if node.end_lineno == node.lineno else None
        return self.watch(node, line[node.col_offset : end].decode().strip())

    def evaluate(self, node: ast.expr, name: str = "") -> object:
        """A `Scalar`, an `ArrayReference`, a `Queue`, a tuple, or a constant such as a type."""
        self.at(node)
        value = self._evaluate(node, name)
        self.at(node)
        if isinstance(value, Conflict):
            subject = f"`{node.id}`" if isinstance(node, ast.Name) else "this"
            raise self.builder.refusal(
                f"{subject} is {value.reason}, by the path taken", value.remedy
            )
        return value

    def scalar(self, node: ast.expr) -> Scalar:
        return self.as_scalar(self.evaluate(node))

    def as_scalar(self, value: object) -> Scalar:
        if not isinstance(value, Scalar):
            remedies: dict[type, str] = {
                ArrayReference: "work on one element at a time",
                tuple: "unpack it, or annotate a tuple, as in `tuple[i32, i32]`",
            }
            raise self.builder.refusal(
                f"expected a number, not {describe(value)}",
                remedies.get(type(value), "a kernel computes with numbers"),
            )
        return value

    def as_integer(self, value: object, what: str) -> Scalar:
        scalar = self.as_scalar(value)
        if scalar.kind.format:
            raise self.builder.refusal(
                f"{what} must be an integer, not {scalar.kind}",
                "use `//`, or convert with `int(x)`",
            )
        return scalar

    def as_array(self, value: object) -> ArrayReference:
        if isinstance(value, tuple):
            numbers = _numbers(value)
            table = None if numbers is None else tabulate("table", numbers)
            if table is None:
                raise self.builder.refusal(
                    "to be looped over, or indexed by a variable, a tuple must hold constants of "
                    "one type",
                    "copy its items to a local array from `zeros`",
                )
            return self.storage.table(table)
        if not isinstance(value, ArrayReference):
            raise self.builder.refusal(
                f"expected an array, not {describe(value)}",
                "an array is a parameter, a rectangular table of numbers, or made by `zeros`",
            )
        return value

    def lift(self, constant: object) -> object:
        if isinstance(constant, int | float | np.float32):
            return Scalar.of(constant)
        if isinstance(constant, Table):
            return self.storage.table(constant)
        if isinstance(constant, np.ndarray):
            raise self.builder.refusal(
                f"an array of {constant.dtype} with shape {constant.shape} cannot be a table",
                "give it a dimension, and a dtype of integers or floats",
            )
        return constant

    def condition(self, node: ast.expr) -> Scalar:
        """0 or 1."""
        match node:
            case ast.BoolOp(op, [first, *others]):
                parts = [partial(self.condition, other) for other in others]
                return self._all_or_any(isinstance(op, ast.And), self.condition(first), parts)
            case ast.Compare() | ast.UnaryOp(ast.Not()):
                return self.scalar(node)
        return self.arithmetic.truth(self.scalar(node))

    def _all_or_any(
        self, is_all: bool, result: Any, parts: Iterable[Callable[[], Scalar]]
    ) -> Scalar:
        decided = partial(Scalar.of, int(not is_all))
        for part in parts:
            result = self.flow.choose(result, *((part, decided) if is_all else (decided, part)))
        return self.as_scalar(result)

    def _evaluate(self, node: ast.expr, label: str) -> object:
        arithmetic = self.arithmetic
        match node:
            case ast.Call():
                return self.call(node, label)
            case ast.ListComp():
                return self.comprehension(node, label)
            case ast.Constant(bytes(text)):
                return tuple(map(Scalar.of, text))
            case ast.Constant(constant):
                return self.lift(constant)
            case ast.Name(name):
                return self._variable(name)
            case ast.Tuple(items) | ast.List(items):
                return tuple([part for item in items for part in self._spread(item, label)])
            case ast.BinOp(left, op, right):
                first = self.evaluate(left, label)
                if isinstance(first, tuple) and isinstance(op, ast.Add):
                    return first + self._listed(right, label)
                return self.operate(self.as_scalar(first), node, right)
            case ast.UnaryOp(ast.Not(), operand):
                return arithmetic.negation(self.condition(operand))
            case ast.UnaryOp(op, operand):
                value = self.scalar(operand)
                self.at(node)
                if isinstance(op, ast.UAdd):
                    return value
                return (arithmetic.negative if isinstance(op, ast.USub) else arithmetic.invert)(
                    value
                )
            case ast.BoolOp():
                return self._first_decisive(node)
            case ast.Compare():
                return self._compare(node)
            case ast.IfExp(test, if_true, if_false):
                arms = (partial(self.evaluate, if_true), partial(self.evaluate, if_false))
                return self.flow.choose(self.condition(test), *arms)
            case ast.Subscript():
                return self.item(*self.element(node))
            case ast.Attribute(owner, name):
                return self._attribute(self.evaluate(owner), name)
        what, remedy = _UNSUPPORTED.get(type(node), ("this expression", "see docs/language.md"))
        raise self.builder.refusal(f"{what} is not supported", remedy)

    def _spread(self, item: ast.expr, label: str) -> tuple[object, ...]:
        if isinstance(item, ast.Starred):
            return self._listed(item.value, label)
        return (self.evaluate(item, label),)

    def _listed(self, node: ast.expr, label: str) -> tuple[object, ...]:
        if not isinstance(value := self.evaluate(node, label), tuple):
            raise self.builder.refusal(
                f"expected a list or a tuple, not {describe(value)}",
                "take the items apart first; that of an `InPackets` is a pair, `(item, last)`",
            )
        return value

    def operate(self, left: Scalar, node: ast.BinOp | ast.AugAssign, operand: ast.expr) -> Scalar:
        right = self.scalar(operand)
        self.at(node)
        watch = self.watch_expression(node) if isinstance(node.op, ast.LShift) else None
        return self.arithmetic.binary(type(node.op), left, right, watch)

    def _variable(self, name: str) -> object:
        definition = self.frame.definition
        if name not in definition.locals:
            if name not in definition.constants:
                raise self.builder.refusal(
                    f"`{name}` is not defined", "define it before the first call"
                )
            return self.lift(definition.constants[name])
        value = self.frame.variables.get(name, UNSET)
        if value is UNSET or (isinstance(value, Scalar) and value.kind == NOTHING):
            reason = f"`{name}` is read before it is assigned"
            self.unassigned.append(Refused(reason, self.builder.location, "give it a first value"))
            return Scalar.undefined()
        return value

    def _first_decisive(self, node: ast.BoolOp) -> object:
        """`and` and `or` give one of their operands."""
        result = self.scalar(node.values[0])
        for operand in node.values[1:]:
            arms = [partial(self.scalar, operand), partial(_itself, result)]
            ordered = arms if isinstance(node.op, ast.And) else arms[::-1]
            chosen = self.flow.choose(self.arithmetic.truth(result), *ordered)
            if not isinstance(chosen, Scalar):
                return chosen
            result = chosen
        return result

    def _compare(self, node: ast.Compare) -> Scalar:
        if len(node.ops) == 1 and isinstance(node.ops[0], ast.Is | ast.IsNot):
            sides = [self.evaluate(node.left), self.evaluate(node.comparators[0])]
            if any(side is None for side in sides):
                return Scalar.of((sides[0] is sides[1]) == isinstance(node.ops[0], ast.Is))
        if any(isinstance(op, ast.Is | ast.IsNot | ast.In | ast.NotIn) for op in node.ops):
            self.at(node)
            raise self.builder.refusal(
                "`in` and `is` are not supported", "compare numbers with `==`"
            )
        operands = [self.scalar(node.left)]

        def link(op: ast.cmpop, operand: ast.expr) -> Scalar:
            operands.append(self.scalar(operand))
            self.at(node)
            return self.arithmetic.compare(type(op), *operands[-2:])

        first, *others = (partial(link, *x) for x in zip(node.ops, node.comparators, strict=True))
        return self._all_or_any(True, first(), others)

    def _attribute(self, owner: object, name: str) -> object:
        if isinstance(owner, Queue | QueueChoice):
            if name not in owner.methods:
                methods = ", ".join(f"`{method}`" for method in owner.methods)
                raise self.builder.refusal(f"this channel has no `{name}`", f"it has {methods}")
            return Method(owner, name)
        if isinstance(owner, ArrayReference) and name == "shape":
            return (owner.length, *map(Scalar.of, owner.type.row))
        raise self.builder.refusal(
            f"`.{name}` is not supported on {describe(owner)}", "write it with operators and loops"
        )

    def element(self, node: ast.Subscript) -> tuple[object, list[object]]:
        """What is indexed, and its indices. One that counts from the end is a plain `int`."""
        owner = self.evaluate(node.value)
        indices: list[object] = []
        for part in node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]:
            index = (
                ast.literal_eval(part) if syntax.is_negative_literal(part) else self.evaluate(part)
            )
            indices += index if isinstance(index, tuple) else [index]
        self.at(node)
        return owner, indices

    def index(self, array: ArrayReference, index: object) -> Scalar:
        if isinstance(index, int):
            return self.arithmetic.binary(ast.Sub, array.length, Scalar.of(-index))
        return self.as_integer(index, "an index")

    def item(self, owner: object, indices: list[object]) -> object:
        for index in indices:
            if isinstance(owner, Scalar) and owner.kind != NOTHING:
                raise self.builder.refusal(
                    "a number cannot be indexed", "count the array's dimensions"
                )
            position = index.constant if isinstance(index, Scalar) else index
            size = len(owner) if isinstance(owner, tuple) else 0
            if isinstance(owner, tuple) and isinstance(position, int) and -size <= position < size:
                owner = owner[position]
            elif isinstance(owner, tuple) and owner and all(isinstance(x, Queue) for x in owner):
                owner = self._choose_queue(owner, index)
            else:
                array = self.as_array(owner)
                owner = self.storage.item(array, self.index(array, index))
        return owner

    def _choose_queue(self, queues: tuple[Queue, ...], index: object) -> QueueChoice:
        if self.builder.is_unrolled and self.forecast.could_expand:
            raise self.builder.refusal("this index is not yet a constant", "unroll the loop")
        return QueueChoice(queues, self.as_integer(self.lift(index), "an index"))

    def place(self, owner: object, indices: list[object]) -> tuple[ArrayReference, Scalar]:
        """One element, as its row and its index there."""
        if not indices:
            raise self.builder.refusal("an index is missing", "give an index for each dimension")
        row = self.item(owner, indices[:-1])
        if isinstance(row, tuple):
            raise self.builder.refusal(
                "a list in a kernel is a constant table, so it cannot be stored to",
                "make a local array with `zeros`",
            )
        array = self.as_array(row)
        if array.type.row:
            raise self.builder.refusal(
                "this is a whole row, not one element", "give an index for each dimension"
            )
        return array, self.index(array, indices[-1])


def _itself(value: Scalar) -> Scalar:
    return value


def _numbers(items: tuple[object, ...]) -> list[Any] | None:
    """The constants in nested tuples, if they are all of one type."""
    types: set[type] = set()

    def unwrap(item: object) -> Any:
        if isinstance(item, tuple):
            return [unwrap(part) for part in item]
        number = item.constant if isinstance(item, Scalar) else None
        types.add(type(number))
        return number

    numbers: list[Any] = unwrap(items)
    return numbers if len(types) <= 1 and type(None) not in types else None
