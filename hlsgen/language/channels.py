"""Queues in software: explicit channels, which are unbounded here, and stream arguments."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from hlsgen import limits
from hlsgen.errors import Location, Refused
from hlsgen.language.arrays import View, caller
from hlsgen.language.faults import Fault
from hlsgen.language.spellings import Array
from hlsgen.language.types import ScalarType, StreamType, element_type, size

T = TypeVar("T")
Items = deque[tuple[Any, Location]]
"""Each item, with the line that sent it."""

DEFAULT_DEPTH = 16

_opened: ContextVar[list[Items]] = ContextVar("opened")


@contextmanager
def all_items_read() -> Iterator[None]:
    """Fails if a channel that is made in the block still holds an item at its end."""
    opened: list[Items] = []
    token = _opened.set(opened)
    try:
        yield
    finally:
        _opened.reset(token)
    for items in filter(None, opened):
        count = "1 item" if len(items) == 1 else f"{len(items):,} items"
        raise Fault(
            f"the call ends with {count} left unread in this channel",
            items[0][1],
            "take one `response` for each `request`, and one `get` for each `put`",
        )


def _open(depth: int) -> Items:
    limits.check(size(depth, "a depth"), limits.DEPTH, "items in a channel", None, "use fewer")
    items: Items = deque()
    _opened.get([]).append(items)
    return items


class Fifo(Generic[T]):
    """A queue that holds at least `depth` items in the circuit."""

    def __init__(self, element: type[T], depth: int = DEFAULT_DEPTH) -> None:
        self._convert = element_type(element).convert
        self._items = _open(depth)

    def put(self, value: float, /) -> None:
        self._items.append((self._convert(value), caller()))

    def get(self) -> T:
        if not self._items:
            raise Fault("`get` finds the queue empty", remedy="`put` must come first")
        item: T = self._items.popleft()[0]
        return item


class Decoupled(Generic[T]):
    """Loads from `array`, asked for in one place and taken, in order, in another."""

    def __init__(self, array: "Array[T, Any, Any, Any, Any]", depth: int = DEFAULT_DEPTH) -> None:
        self._array = array
        self._items = _open(depth)

    def request(self, *index: int) -> None:
        item = self._array[index if len(index) != 1 else index[0]]
        if isinstance(item, View):
            raise Refused("a request is for one element", remedy="give an index for each dimension")
        self._items.append((item, caller()))

    def response(self) -> T:
        if not self._items:
            raise Fault("`response` finds no request waiting", remedy="`request` must come first")
        item: T = self._items.popleft()[0]
        return item


class InStream(Generic[T]):
    """A parameter that the kernel reads in order. The caller passes a list or a deque."""

    def __init__(self, name: str, items: deque[T]) -> None:
        self._name = name
        self._items = items

    def get(self) -> T:
        if not self._items:
            raise Fault(f"the stream `{self._name}` has run dry", remedy="pass more items")
        return self._items.popleft()

    if not TYPE_CHECKING:

        def __class_getitem__(cls, element):
            return StreamType(element_type(element), is_input=True)


class OutStream(Generic[T]):
    """A parameter that the kernel appends to. The caller passes a list or a deque."""

    def __init__(self, element: ScalarType, items: deque[T]) -> None:
        self._convert = element.convert
        self._items = items

    def put(self, value: float, /) -> None:
        self._items.append(self._convert(value))

    if not TYPE_CHECKING:

        def __class_getitem__(cls, element):
            return StreamType(element_type(element), is_input=False)
