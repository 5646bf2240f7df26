"""What an expression stands for while a kernel is translated."""

import math
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any, Self

import numpy as np

from hlsgen.frontend.python.terms import Op, Term
from hlsgen.ir.operations import from_float
from hlsgen.ir.storage import Stream
from hlsgen.language.arrays import Table
from hlsgen.language.types import ArrayType, ScalarType


class Number(IntEnum):
    """A number's type at run time. Two combine into the greater, as in NumPy 2."""

    INTEGER = 0
    WEAK = 1
    """Python's own float."""
    F32 = 2
    F64 = 3

    @property
    def format(self) -> int:
        """The width of its floating-point format, if it has one."""
        return (0, 64, 32, 64)[self]

    def __str__(self) -> str:
        return ("an integer", "a Python float", "an f32", "an f64")[self]


@dataclass(frozen=True)
class Kind:
    """The types that a number may have, by the path that led to it.

    After `total = 0` and a loop of `total += a[i]`, it is an integer or an f32. The circuit holds
    it in the format of the greatest. With no types, it is a variable that is not assigned yet.
    """

    types: frozenset[Number]
    exact: bool = True
    """If it is an integer or a Python float, an f32 holds it exactly."""
    zero: bool = True
    """If it is an integer or a Python float, it is zero."""

    @classmethod
    def of(cls, *types: Number) -> Self:
        strong = all(number > Number.WEAK for number in types)
        return cls(frozenset(types), exact=strong, zero=strong)

    @property
    def format(self) -> int:
        return max(self.types, default=Number.INTEGER).format

    def __str__(self) -> str:
        return " or ".join(map(str, sorted(self.types)))


INTEGER = Kind.of(Number.INTEGER)
NOTHING = Kind.of()


def kind_of(element: ScalarType, weak: bool = False) -> Kind:
    if not element.is_float:
        return INTEGER
    return Kind.of(Number.WEAK if weak else Number.F32 if element.width == 32 else Number.F64)


@dataclass(frozen=True)
class Scalar:
    term: Term
    kind: Kind = INTEGER
    constant: Any = None
    """Its value, if that is known."""

    @classmethod
    def of(cls, number: Any) -> Self:
        if isinstance(number, int | np.bool_):
            number, types = int(number), Number.INTEGER
            term = Term(Op.CONSTANT, [], detail=number)
        else:
            types = {np.float32: Number.F32, np.float64: Number.F64}.get(type(number), Number.WEAK)
            term = Term(Op.CONSTANT, [], detail=from_float(number, types.format))
            term.opaque = types.format
        if types > Number.WEAK:
            return cls(term, Kind.of(types), number)
        return cls(term, Kind(frozenset([types]), _fits_f32(number), number == 0), number)

    @classmethod
    def undefined(cls, kind: Kind = NOTHING) -> Self:
        return cls(Term(Op.UNDEFINED, [], opaque=kind.format), kind)


def _fits_f32(number: float) -> bool:
    if abs(number) > float(np.finfo(np.float32).max):
        return abs(number) == math.inf
    return number != number or float(np.float32(number)) == number


@dataclass(frozen=True)
class Layout:
    """What two arrays must share to be held by one variable, but for their lengths."""

    type: ArrayType
    weak: bool = False


@dataclass(frozen=True)
class ArrayReference:
    layout: Layout
    pointer: Term
    length: Scalar
    table: Table | None = None
    """Its contents, if they are known."""

    @property
    def type(self) -> ArrayType:
        return self.layout.type


@dataclass(frozen=True, eq=False)
class Queue:
    """A `Fifo`, a `Decoupled` or a stream."""

    channel: Stream
    element: Layout
    methods: tuple[str, ...]
    array: ArrayReference | None = None


@dataclass(frozen=True)
class QueueChoice:
    """One of a list of channels, by an index that is known only at run time."""

    queues: tuple[Queue, ...]
    index: Scalar

    @property
    def methods(self) -> tuple[str, ...]:
        return tuple(x for x in self.queues[0].methods if all(x in q.methods for q in self.queues))


@dataclass(frozen=True)
class Method:
    queue: Queue | QueueChoice
    name: str


@dataclass(frozen=True)
class Conflict:
    """What a variable holds where paths that disagree about it meet. Only a use is an error."""

    reason: str
    remedy: str


class Unset:
    """What a variable holds at the top of a loop that is the first to assign it."""


UNSET = Unset()


def is_constant(value: object) -> bool:
    """Whether it is a number that is known, or a tuple of such."""
    if isinstance(value, tuple):
        return all(map(is_constant, value))
    return isinstance(value, Scalar) and value.constant is not None


def form_of(value: object) -> object:
    """All of a value that is fixed in the circuit."""
    match value:
        case Scalar():
            return value.kind
        case ArrayReference():
            return value.layout
        case tuple():
            return tuple(map(form_of, value))
    return value


def common_form(one: object, other: object) -> object:
    if one is other or other is UNSET or isinstance(one, Conflict):
        return one
    if one is UNSET or isinstance(other, Conflict):
        return other
    match one, other:
        case Kind(), Kind():
            types = one.types | other.types
            if types >= {Number.F32, Number.F64}:
                return Conflict("an f32 or an f64", "annotate it with one type")
            return Kind(types, one.exact and other.exact, one.zero and other.zero)
        case Layout(), Layout():
            shorn = [replace(x, type=replace(x.type, length=None)) for x in (one, other)]
            if shorn[0] == shorn[1]:
                return one if one == other else shorn[0]
        case tuple(), tuple() if len(one) == len(other):
            forms = tuple(map(common_form, one, other))
            return next((form for form in forms if isinstance(form, Conflict)), forms)
        case ScalarType(), ScalarType() if one == other:
            return one
    if NOTHING in (one, other):
        return other if one == NOTHING else one
    if one is None or other is None:
        return Conflict("a value or None", "give it a value on every path")
    if describe(one) == describe(other):
        return Conflict(f"{describe(one)} or another", "only numbers and arrays can be chosen")
    return Conflict(f"{describe(one)} or {describe(other)}", "use a separate name for each")


def describe(value: object) -> str:
    """A value or its form, for a message."""
    match form := form_of(value):
        case Kind():
            return str(form) or "a number"
        case Layout():
            return f"an {form.type}"
        case tuple():
            return f"a tuple of {len(form)}"
        case Queue() | QueueChoice():
            return "a channel"
        case ScalarType():
            return "a type"
        case None:
            return "None"
    name = type(value).__name__
    name = "function" if callable(value) or name in ("Definition", "Method") else name
    return f"{'an' if name[0] in 'aeiou' else 'a'} {name}"
