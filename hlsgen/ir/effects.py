"""Nodes that touch a memory or a stream.

Each waits for a state token, its last input, and yields one, its last output. Until the
`thread-state` pass connects these, program order alone orders them.
"""

from collections.abc import Iterable
from typing import NamedTuple

from hlsgen.errors import Location
from hlsgen.ir.graph import POINTER_WIDTH, TOKEN, TRUE, Constant, Node, Value, made_by
from hlsgen.ir.operations import SHL
from hlsgen.ir.storage import Memory, Port, Stream


class Effect(Node):
    has_effect = True

    def __init__(
        self, inputs: Iterable[Value], outputs: Iterable[Value], location: Location | None
    ) -> None:
        super().__init__([*inputs, TOKEN], [*outputs, Value(0)], location)

    @property
    def after(self) -> Value:
        return self.inputs[-1]

    @after.setter
    def after(self, token: Value) -> None:
        self.inputs[-1] = token

    @property
    def done(self) -> Value:
        """Arrives once the memory or stream has accepted the operation."""
        return self.outputs[-1]


class Put(Effect):
    attributes = ("stream",)

    def __init__(self, stream: Stream, data: Value, location: Location | None) -> None:
        super().__init__([data], [], location)
        self.stream = stream


class Get(Effect):
    """Takes the oldest item: one that was put, or the response to a request."""

    attributes = ("stream",)

    def __init__(self, stream: Stream, output: Value, location: Location | None) -> None:
        super().__init__([], [output], location)
        self.stream = stream


class Take(Get):
    """A state machine's get, made only if its operand is 1. It comes first in its loop."""

    def __init__(
        self, stream: Stream, when: Value, output: Value, location: Location | None
    ) -> None:
        super().__init__(stream, output, location)
        self.inputs.insert(0, when)

    @property
    def when(self) -> Value:
        return self.inputs[0]


class Emit(Put):
    """A state machine's puts. Each item follows a bit that says whether it is put."""

    def __init__(self, stream: Stream, operands: list[Value], location: Location | None) -> None:
        Effect.__init__(self, operands, [], location)
        self.stream = stream


class Poll(Effect):
    """Gives 1 if a get would wait, or with `full`, a put. It never waits itself.

    With a second output, it also gets the item that it finds. With an operand, it also puts that
    if there is room.
    """

    attributes = ("stream", "full")

    def __init__(
        self, stream: Stream, full: bool, output: Value, location: Location | None
    ) -> None:
        super().__init__([], [output], location)
        self.stream = stream
        self.full = full

    @property
    def moves(self) -> bool:
        return bool(self.inputs[1:] or self.outputs[2:])


class Access(Effect):
    """Touches one word of a memory.

    The address has 64 bits until `narrow-addresses`: cut to the memory's size, indices that
    differ could no longer be told apart.
    """

    memory: Memory

    @property
    def address(self) -> Value:
        return self.inputs[0]

    @property
    def port(self) -> Port:
        return self.memory.port_for(writes=False)

    @property
    def is_checked(self) -> bool:
        """Whenever it runs, its address is within its array."""
        return not self.memory.tolerates_strays

    @property
    def has_signed_address(self) -> bool:
        """A pointer may be indexed backwards. An address that is cut to an array's size may not."""
        is_cut = self.address.width < POINTER_WIDTH
        return not self.memory.shared and not (is_cut and self.memory.depth)


class Load(Access):
    attributes = ("memory", "checks", "trails", "copy")

    has_effect = False

    def __init__(
        self, memory: Memory, address: Value, output: Value, location: Location | None
    ) -> None:
        super().__init__([address], [output], location)
        self.memory = memory
        self.checks: tuple[int, ...] = ()
        """The address queues that must not hold its address when it is issued."""
        self.trails = False
        """It reads a work queue, and its loop's `Reach` keeps it behind that loop's stores."""
        self.copy: int | None = None
        """Which read port of a memory on chip it uses, if not the first."""

    @property
    def port(self) -> Port:
        return self.memory.port_for(writes=False, copy=self.copy or 0)


class Exchange(Access):
    """Gives a line's word, and leaves `data` there. No two in a row have one address."""

    attributes = ("memory",)

    def __init__(
        self, memory: Memory, address: Value, data: Value, location: Location | None
    ) -> None:
        super().__init__([address, data], [Value(data.width, data.name)], location)
        self.memory = memory


class Request(Access):
    """A load whose value goes into a stream."""

    attributes = ("memory", "stream")

    def __init__(
        self, memory: Memory, stream: Stream, address: Value, location: Location | None
    ) -> None:
        super().__init__([address], [], location)
        self.memory = memory
        self.stream = stream


class StreamEnd(NamedTuple):
    stream: Stream
    reads: bool

    @property
    def is_relays(self) -> bool:
        """Whether a relay is at this end."""
        return (self.stream.sink if self.reads else self.stream.source) is not None


def end_of(node: Node) -> StreamEnd | None:
    """The end of a stream that it works on."""
    if isinstance(node, Poll):
        return StreamEnd(node.stream, not node.full)
    if isinstance(node, Put | Request | Get):
        return StreamEnd(node.stream, isinstance(node, Get))
    return None


class Store(Access):
    """Writes the bytes that `strobe` marks. A strobe of one bit marks the whole word, or none.

    With no byte marked it is not made, and may have any address.
    """

    attributes = ("memory", "queue")

    def __init__(
        self, memory: Memory, address: Value, data: Value, strobe: Value, location: Location | None
    ) -> None:
        super().__init__([address, data, strobe], [], location)
        self.memory = memory
        self.queue: int | None = None
        """The address queue that its address leaves when it is issued."""

    @property
    def data(self) -> Value:
        return self.inputs[1]

    @property
    def strobe(self) -> Value:
        return self.inputs[2]

    @property
    def is_whole(self) -> bool:
        return self.strobe.width == 1

    @property
    def overwrites(self) -> bool:
        """It always writes the whole word."""
        return self.strobe == TRUE

    @property
    def is_checked(self) -> bool:
        marks = (made_by(self.strobe, SHL) or [self.strobe])[0]
        return isinstance(marks, Constant) and marks.bits != 0

    @property
    def port(self) -> Port:
        return self.memory.port_for(writes=True)


class Announce(Effect):
    """Enters the address of a store that is yet to come into that store's address queue."""

    attributes = ("memory", "queue", "forwards")

    def __init__(
        self, memory: Memory, queue: int, address: Value, location: Location | None
    ) -> None:
        super().__init__([address], [], location)
        self.memory = memory
        self.queue = queue
        self.forwards = False
        """One load checks the queue, just as often. It gets the store's data, and never waits."""


class Advance(Effect):
    """Sets a progress counter, which tells how far one loop has come to another that follows it."""

    attributes = ("progress",)

    def __init__(self, progress: int, value: Value, location: Location | None) -> None:
        super().__init__([value], [], location)
        self.progress = progress


class Await(Effect):
    """Waits until a progress counter has reached a value: their difference is not negative.

    In program order it never has to wait.
    """

    attributes = ("progress",)

    def __init__(self, progress: int, value: Value, location: Location | None) -> None:
        super().__init__([value], [], location)
        self.progress = progress


class Allocate(Effect):
    """Gives the memory's next `count` accesses their places in its load-store queue."""

    attributes = ("memory", "count")

    def __init__(self, memory: Memory, count: int, location: Location | None) -> None:
        super().__init__([], [], location)
        self.memory = memory
        self.count = count
