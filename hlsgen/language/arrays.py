"""Arrays as a kernel sees them in software: every index is checked, and every store converts."""

import math
import sys
from collections.abc import Iterator
from typing import Any, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from hlsgen import limits
from hlsgen.errors import Location, Refused
from hlsgen.language.faults import BadArgument, IndexFault, ValueFault
from hlsgen.language.spellings import Array
from hlsgen.language.types import ScalarType, element_type, size

T = TypeVar("T")
Place = tuple[int, ...]


class FromEnd(int):
    """A negative index that was written as a literal, and so counts from the end."""


def checked_index(index: object, length: int, name: str) -> int:
    if not isinstance(index, int):
        raise Refused(
            f"an index must be an integer, not {type(index).__name__}",
            remedy="index one element at a time, and convert a float with `int(x)`",
        )
    position = index + length if isinstance(index, FromEnd) else int(index)
    if not 0 <= position < length:
        raise IndexFault(f"index {index} is out of range for {name}, whose length is {length}")
    return position


def caller() -> Location:
    """The line, outside this package, that is now running."""
    frame = sys._getframe(1)
    while frame.f_globals.get("__package__") == __package__ and frame.f_back:
        frame = frame.f_back
    return Location(frame.f_code.co_filename, frame.f_lineno)


class View:
    """An array or one of its rows. `name` is how messages refer to it."""

    def __init__(self, name: str, element: ScalarType, data: NDArray[Any]) -> None:
        self.name = name
        self.element = element
        self.data = data
        self.shape: tuple[int, ...] = data.shape
        self._fetch: Any = data.__getitem__ if element.is_float else data.item
        self._convert = element.convert
        # An integer index below these needs no further thought.
        self._plain_reads = len(data) if data.ndim == 1 else 0
        self._plain_writes = self._plain_reads if data.flags.writeable else 0

    def __repr__(self) -> str:
        return repr(self.data)

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: Any) -> Any:
        if type(index) is int and 0 <= index < self._plain_reads:
            return self._fetch(index)
        place = self._locate(index)
        return self._load(place) if len(place) == len(self.shape) else self._row(place)

    def __setitem__(self, index: Any, value: Any) -> None:
        if type(index) is int and 0 <= index < self._plain_writes:
            self.data[index] = self._convert(value)
            return
        place = self._locate(index)
        if len(place) < len(self.shape):
            raise Refused("a whole row cannot be assigned", remedy="copy it in a loop")
        self._store(place, value)

    def _locate(self, index: Any) -> Place:
        indices = index if isinstance(index, tuple) else (index,)
        if len(indices) > len(self.shape):
            raise Refused(f"{len(indices)} indices for {self.name}, which takes {len(self.shape)}")
        for position, length in zip(indices, self.shape, strict=False):
            if type(position) is not int or not 0 <= position < length:
                pairs = zip(indices, self.shape, strict=False)
                return tuple(checked_index(*pair, self.name) for pair in pairs)
        return indices

    def _row(self, place: Place) -> "View":
        return View(f"a row of {self.name}", self.element, self.data[place])

    def _load(self, place: Place) -> Any:
        return self._fetch(place)

    def _store(self, place: Place, value: Any) -> None:
        if not self.data.flags.writeable:
            raise BadArgument(
                f"{self.name} is read-only, but the kernel stores to it",
                remedy="pass a writable array, a list or a bytearray",
            )
        self.data[place] = self._convert(value)


class Table(View):
    """A constant array. If `weak`, its elements are Python floats, not NumPy's."""

    def __init__(self, name: str, element: ScalarType, data: NDArray[Any], weak: bool) -> None:
        data.flags.writeable = False
        super().__init__(name, element, data)
        self.weak = weak
        if weak:
            self._fetch = data.item

    def _row(self, place: Place) -> View:
        return Table(self.name, self.element, self.data[place], self.weak)

    def _store(self, place: Place, value: Any) -> None:
        raise Refused(
            f"{self.name} is a constant table, so it cannot be stored to",
            remedy="pass it as an argument, or make a local array with `zeros`",
        )


class TracedView(View):
    """Remembers which elements were read, and which line last wrote each."""

    def __init__(self, name: str, element: ScalarType, data: NDArray[Any]) -> None:
        super().__init__(name, element, data)
        self._plain_reads = self._plain_writes = 0
        self.was_read = np.zeros(data.shape, np.bool_)
        self.writers = np.full(data.shape, None)

    def _row(self, place: Place) -> View:
        row = type(self)(f"a row of {self.name}", self.element, self.data[place])
        row.was_read, row.writers = self.was_read[place], self.writers[place]
        return row

    def _load(self, place: Place) -> Any:
        self.was_read[place] = True
        return super()._load(place)

    def _store(self, place: Place, value: Any) -> None:
        super()._store(place, value)
        self.writers[place] = caller()


class _Uninitialised(TracedView):
    def _load(self, place: Place) -> Any:
        if self.writers[place] is None:
            raise ValueFault(
                f"element {list(place)} of {self.name} is read before it is written",
                remedy="write it first, or make the array with `zeros`",
            )
        return self._fetch(place)


def _local(view: type[View], spelling: object, sizes: tuple[int, ...]) -> Any:
    element = element_type(spelling)
    if not sizes:
        raise Refused("a local array needs a size", remedy="write, say, `zeros(i32, 16)`")
    shape = [size(item, "an array's size") for item in sizes]
    remedy = "pass it as an argument"
    limits.check(math.prod(shape), limits.ON_CHIP_WORDS, "elements in a local array", None, remedy)
    return view("a local array", element, np.zeros(shape, element.dtype))


@overload
def zeros(element: type[T], length: int, /) -> "Array[T]": ...
@overload
def zeros(element: type[T], rows: int, columns: int, /) -> "Array[T, Any, Any]": ...
@overload
def zeros(element: type[T], /, *sizes: int) -> "Array[T, Any, Any, Any, Any]": ...
def zeros(element: Any, /, *sizes: int) -> Any:
    """A local array of constant size, cleared each time that this runs."""
    return _local(View, element, sizes)


@overload
def empty(element: type[T], length: int, /) -> "Array[T]": ...
@overload
def empty(element: type[T], rows: int, columns: int, /) -> "Array[T, Any, Any]": ...
@overload
def empty(element: type[T], /, *sizes: int) -> "Array[T, Any, Any, Any, Any]": ...
def empty(element: Any, /, *sizes: int) -> Any:
    """A local array of constant size. An element must be written before it is read."""
    return _local(_Uninitialised, element, sizes)
