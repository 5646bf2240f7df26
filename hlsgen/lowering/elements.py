"""The nodes of the lowered graph.

Here a node's inputs and outputs are channels. A channel carries tokens, and with each token any
number of wires: values of the structured graph that travel together. An element names the wires
that it reads; `wires.route` works out what each channel must then carry. Constants, and values
that stand still for as long as they are needed, are operands too, but no channel carries them.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

from hlsgen.errors import Location
from hlsgen.ir.graph import Compute, Node, Value
from hlsgen.ir.storage import Channel, Memory
from hlsgen.ir.structure import Function


class Carried(NamedTuple):
    channel: Value
    wire: Value


@dataclass(eq=False)
class Ring:
    """What is left of a loop: the elements in it, and how fast it can go."""

    location: Location | None
    outer: "Ring | None"
    trips: int | None
    runs: int
    """How many runs circulate at once."""
    port_use: dict[bool, tuple[int, Memory | None]]
    """At worst (True) and at best: the cycles of an iteration's busiest port, and its memory."""
    conditional: bool
    """Some iterations of the outer loop may skip it."""

    def is_within(self, other: "Ring") -> bool:
        return self is other or (self.outer is not None and self.outer.is_within(other))


class Element(Node):
    ring: Ring | None = None
    """The innermost loop whose every iteration may send a token to its outputs."""
    latency = 0
    """Cycles from taking its inputs to offering its first output."""

    def __init__(self, inputs: Iterable[Value], outputs: int, location: Location | None) -> None:
        super().__init__(inputs, [Value(0) for _ in range(outputs)], location)

    def reads(self) -> Iterable[Carried]:
        """The wires that it needs in order to work at all."""
        return ()

    def sources(self, wire: Value) -> Iterable[Carried]:
        """The wires that it needs in order to offer `wire`."""
        return ()

    def latency_to(self, output: Value) -> int:
        return self.latency

    def latency_from(self, position: int) -> int:
        """Cycles by which that input must lead the others."""
        return 0


class Passing(Element):
    """Offers the wires of its first input as they are."""

    def sources(self, wire: Value) -> Iterable[Carried]:
        return [Carried(self.inputs[0], wire)]


class Start(Element):
    has_effect = True


class Sink(Element):
    pass


class Fork(Passing):
    attributes = ("lazy",)
    lazy = False


class Buffer(Passing):
    attributes: ClassVar[tuple[str, ...]] = ("capacity", "transparent")
    capacity = 1
    transparent = False
    back_edge = False
    """It closes a loop, so it always cuts ready."""

    def latency_to(self, output: Value) -> int:
        return int(not self.transparent)


class Branch(Passing):
    """Its outputs are the true one and the false one."""

    condition: Value
    leaves: Ring | None = None
    """The loop whose exit it is."""

    def reads(self) -> Iterable[Carried]:
        return [Carried(self.inputs[0], self.condition)]


class Merging(Element):
    """Offers wires that each come from one of its last inputs."""

    choices: dict[Value, tuple[Value, ...]]
    """For each wire, what those inputs give for it."""

    def sources(self, wire: Value) -> Iterable[Carried]:
        options = self.choices.get(wire, ())
        return map(Carried, self.inputs[len(self.inputs) - len(options) :], options)


class Mux(Merging):
    """Its inputs are the select, the true side and the false side."""

    condition: Value

    def reads(self) -> Iterable[Carried]:
        return [Carried(self.inputs[0], self.condition)]


class Header(Merging):
    """Begins iterations. Its inputs are the loop's entry and a back edge."""

    repeat: Value

    def reads(self) -> Iterable[Carried]:
        return [Carried(self.inputs[1], self.repeat)]


class LoopMux(Header):
    pass


class LoopConstant(Header):
    def sources(self, wire: Value) -> Iterable[Carried]:
        return [Carried(self.inputs[0], self.choices[wire][0])]

    def latency_from(self, position: int) -> int:
        return int(position == 0)


class Admit(Header):
    """The header of an interleaved loop."""

    tag: Value

    def reads(self) -> Iterable[Carried]:
        return [Carried(self.inputs[1], self.tag)]


class Reorder(Merging):
    latency = 1
    admit: Admit

    def reads(self) -> Iterable[Carried]:
        return [Carried(self.inputs[0], self.admit.tag)]


class Rename(Merging):
    """Gives a loop's last values the names of its outputs. It costs nothing."""


@dataclass
class State:
    """Loop variables that an operator holds itself, and updates each time that it fires."""

    repeat: Value
    variables: dict[Value, tuple[Value, Value]]
    """For each: its initial value, and its next."""
    has_entry: bool
    """The operator's last input begins each run. Without it the initial values are constants."""
    runs_again: bool
    """The loop may run more than once in a call."""


class Operator(Element):
    """Pure operations that fire together, with one controller for them all."""

    def __init__(self, location: Location | None) -> None:
        super().__init__([], 1, location)
        self.computes: dict[Value, Compute] = {}
        self.origins: dict[Value, int] = {}
        """The input that brings each wire."""
        self.steady: dict[Value, Value] = {}
        """For each value that stands still here, the register that holds it."""
        self.state: State | None = None
        self.body: list[Compute] = []
        """The computes that are needed, each after its operands."""
        self.cycles: dict[Compute, list[int]] = {}
        """The cycle of each of their steps."""

    @property
    def joined(self) -> Sequence[Value]:
        """The inputs that it takes each time it fires."""
        return self.inputs[:-1] if self.state and self.state.has_entry else self.inputs

    def latency_from(self, position: int) -> int:
        return int(position >= len(self.joined))


class Consumer(Element):
    """Reads operands from its one input."""

    operands: Sequence[Value] = ()

    def reads(self) -> Iterable[Carried]:
        return [Carried(self.inputs[0], operand) for operand in self.operands]


class Finish(Consumer):
    has_effect = True


class Hold(Consumer):
    """Keeps its operands for the rest of the call, so that a loop need not carry them."""

    latency = 1
    held: Sequence[Value]


class Unit(Consumer):
    """An operation that iterates."""

    compute: Compute
    interval: int


class Site(Consumer):
    """Uses something that others use too. Its last output is a state token."""

    has_effect = True
    tokens = 0
    """How many state tokens it can keep."""

    def latency_to(self, output: Value) -> int:
        return 1 if output is self.outputs[-1] else self.latency


class LoadSite(Site):
    has_effect = False
    memory: Memory
    result: Value
    checks: tuple[int, ...] = ()
    capacity = 1
    transparent = True
    """A response may be used in the cycle that it comes."""
    as_register = False
    """It is a RAM's only reader, and issues a read when the last one's data is being taken."""


class StoreSite(Site):
    """Its operands are the address, unless an address queue keeps that, the data and the strobe."""

    memory: Memory
    queue: int | None = None


class Enqueue(Consumer):
    """Announces an address, and offers a state token at once."""

    has_effect = True
    memory: Memory
    queue: int
    depth = 1


class Send(Site):
    """Puts an item in a channel, or an address in a decoupled load."""

    channel: Channel
    memory: Memory | None = None


class Receive(Site):
    channel: Channel
    result: Value


class Allocation(Element):
    """Opens a group in a load-store queue."""

    attributes = ("memory",)
    has_effect = True
    memory: Memory
    group: list["Queued"]
    compute = 0
    """The most cycles from a value loaded through this queue to one stored through it."""


class OrderRegister(Buffer):
    """Carries a state token from one allocation towards the next."""

    attributes = ("memory",)
    capacity = 2
    memory: Memory


class Queued(Consumer):
    """Hands a load-store queue one thing: a load's address, a store's address, or its data."""

    has_effect = True
    memory: Memory
    role: str
    result: Value


MEMORY_USERS = LoadSite, StoreSite, Send, Queued, Enqueue


@dataclass
class LoopReport:
    location: Location | None
    ii: int
    """Cycles from one iteration to the next, if it takes the slowest path."""
    limit: str
    """What sets it: `none`, `port`, `recurrence`, `memory order`, `unit` or `inner loop`."""
    reason: str
    culprit: Location | None
    runs: int

    @property
    def line(self) -> int:
        return self.location.line if self.location else 0


@dataclass(eq=False)
class Dataflow:
    function: Function
    """Its body holds the elements."""
    parameters: list[Value]
    steady: set[Value]
    rings: list[Ring]
    """Each before those within it."""
    wires: dict[Value, list[Value]] = field(default_factory=dict)
    """What each channel carries."""
    needed: set[Value] = field(default_factory=set)
    """The steady values that something reads."""
    loops: list[LoopReport] = field(default_factory=list)

    @property
    def elements(self) -> list[Element]:
        return self.function.body.nodes  # type: ignore[return-value]

    def consumers(self) -> dict[Value, Element]:
        return {channel: element for element in self.elements for channel in element.inputs}

    def sites_of(self, memory: Memory) -> list[Element]:
        return [x for x in self.elements if isinstance(x, MEMORY_USERS) and x.memory is memory]

    def width(self, channel: Value) -> int:
        return sum(wire.width for wire in self.wires[channel])

    def insert_buffer(self, consumer: Element, channel: Value) -> Buffer:
        buffer = Buffer([channel], 1, consumer.location)
        buffer.ring = producer(channel).ring
        consumer.inputs[consumer.inputs.index(channel)] = buffer.output
        self.wires[buffer.output] = self.wires[channel]
        self.elements.append(buffer)
        return buffer


def producer(channel: Value) -> Element:
    assert isinstance(channel.node, Element)
    return channel.node
