"""The types of the kernel language, and what annotations mean."""

import math
import operator
import typing
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal, TypeAlias

import numpy as np

from hlsgen import limits
from hlsgen.errors import Refused
from hlsgen.language.faults import ValueFault

FLOATS = (float, np.floating)


def truncate(number: Any) -> int:
    """`int(number)`, for numbers only."""
    if not isinstance(number, FLOATS):
        return int(operator.index(int(number) if isinstance(number, np.bool_) else number))
    if not math.isfinite(number):
        raise ValueFault(f"{number} cannot be converted to an integer")
    return int(number)


def _real(number: Any) -> Any:
    return number if isinstance(number, FLOATS) else truncate(number)


@dataclass(frozen=True, repr=False)
class ScalarType:
    """Calling it converts a number, as going into a place of this type does."""

    family: Literal["signed", "unsigned", "bool", "float"]
    width: int

    def __repr__(self) -> str:
        if self.family == "bool":
            return "bool"
        if self.width in (8, 16, 32, 64):
            return {"signed": "i", "unsigned": "u", "float": "f"}[self.family] + str(self.width)
        return f"{'Int' if self.is_signed else 'UInt'}[{self.width}]"

    def __call__(self, number: Any) -> Any:
        return self.convert(number)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.family, self.width)

    @property
    def is_float(self) -> bool:
        return self.family == "float"

    @property
    def is_signed(self) -> bool:
        return self.family == "signed"

    @property
    def lowest(self) -> int:
        return -(1 << (self.width - 1)) if self.is_signed else 0

    @property
    def highest(self) -> int:
        return self.lowest + (1 << self.width) - 1

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        """The narrowest that holds this type. Past 64 bits, it holds Python integers."""
        if self.family == "bool":
            return np.dtype(np.bool_)
        code = {"signed": "i", "unsigned": "u", "float": "f"}[self.family]
        size = next((size for size in (1, 2, 4, 8) if 8 * size >= self.width), None)
        return np.dtype(f"{code}{size}" if size else object)

    @property
    def fills_dtype(self) -> bool:
        """Every value of the dtype is a value of this type."""
        return self.family == "bool" or self.width in (8, 16, 32, 64)

    @cached_property
    def convert(self) -> Callable[[Any], Any]:
        if self.family == "bool":
            return lambda number: bool(_real(number))
        if self.is_float:
            real = self.dtype.type
            return lambda number: number if type(number) is real else real(_real(number))
        lowest, highest, modulus = self.lowest, self.highest, 1 << self.width

        def wrap(number: Any) -> int:
            whole = number if type(number) is int else truncate(number)
            return whole if lowest <= whole <= highest else (whole - lowest) % modulus + lowest

        return wrap


BOOL = ScalarType("bool", 1)
I64 = ScalarType("signed", 64)
F32 = ScalarType("float", 32)
F64 = ScalarType("float", 64)


@dataclass(frozen=True, repr=False)
class ArrayType:
    element: ScalarType
    length: int | None
    row: tuple[int, ...] = ()
    """The sizes of the dimensions after the first."""

    def __repr__(self) -> str:
        sizes = (self.length, *self.row) if self.length is not None or self.row else ()
        return f"Array[{', '.join(map(repr, (self.element, *sizes)))}]"


@dataclass(frozen=True, repr=False)
class StreamType:
    element: ScalarType
    is_input: bool
    has_last: bool = False

    def __repr__(self) -> str:
        kind = "Packets" if self.has_last else "Stream"
        return f"{'In' if self.is_input else 'Out'}{kind}[{self.element}]"


ParameterType: TypeAlias = ScalarType | ArrayType | StreamType
Declared: TypeAlias = "ParameterType | tuple[Declared, ...] | None"
"""What an annotation says. None says nothing."""


def scalar_type(spelling: object) -> ScalarType | None:
    """The scalar type that `spelling` names, if it names one. `int` alone does not."""
    if isinstance(spelling, ScalarType):
        return spelling
    if typing.get_origin(spelling) is Annotated:
        return next(filter(None, map(scalar_type, reversed(typing.get_args(spelling)))), None)
    if spelling is bool or spelling is np.bool_:
        return BOOL
    if spelling is float or spelling is np.float64:
        return F64
    if spelling is np.float32:
        return F32
    if isinstance(spelling, type) and spelling in _NUMPY_INTEGERS:
        dtype = np.dtype(spelling)
        return ScalarType("signed" if dtype.kind == "i" else "unsigned", 8 * dtype.itemsize)
    return None


_NUMPY_INTEGERS = {np.dtype(code).type for code in "bhilqBHILQ"}


def element_type(spelling: object) -> ScalarType:
    element = I64 if spelling is int else scalar_type(spelling)
    if element is None:
        raise Refused(
            f"{getattr(spelling, '__name__', spelling)} is not a type of element",
            remedy="use a type such as i32, UInt[12], bool or f32",
        )
    return element


def declared(annotation: object, *, bare_int: ScalarType | None) -> Declared:
    if annotation is int:
        return bare_int
    if isinstance(annotation, ArrayType | StreamType):
        return annotation
    if typing.get_origin(annotation) is tuple and ... not in typing.get_args(annotation):
        return tuple(declared(item, bare_int=bare_int) for item in typing.get_args(annotation))
    return scalar_type(annotation)


def size(spelling: Any, what: str) -> int:
    """A positive integer, written as it is or as a `Literal`."""
    if typing.get_origin(spelling) is Literal and len(typing.get_args(spelling)) == 1:
        (spelling,) = typing.get_args(spelling)
    if isinstance(spelling, bool) or not isinstance(spelling, int | np.integer) or spelling < 1:
        raise Refused(f"{what} must be a positive integer, not {spelling!r}")
    return int(spelling)


def integer_type(signed: bool, spelling: object) -> ScalarType:
    width = size(spelling, "a width")
    limits.check(width, limits.WIDTH, "bits in an integer", None, "use an array of words")
    return ScalarType("signed" if signed else "unsigned", width)


def array_type(element: object, first: object = None, *rest: object) -> ArrayType:
    if None in rest:
        raise Refused(
            "only the first size of an array may be None",
            remedy="give the other sizes, or use one dimension and index it as `a[i * width + j]`",
        )
    length = None if first is None else size(first, "an array's size")
    row = tuple(size(item, "an array's size") for item in rest)
    elements = (length or 1) * math.prod(row)
    limits.check(elements, limits.ARRAY_WORDS, "elements in an array", None, "split the array")
    return ArrayType(element_type(element), length, row)
