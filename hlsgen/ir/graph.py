"""Values, nodes and regions.

A region lists its nodes in program order. A node may use any value that is defined before it,
in its own region or in one that encloses it.
"""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Self

from hlsgen.errors import Location
from hlsgen.ir.operations import Operation, mask

POINTER_WIDTH = 64


class Value:
    """A vector of bits. One with no bits is a state token."""

    __slots__ = ("name", "node", "use", "width")

    def __init__(self, width: int, name: str = "") -> None:
        self.width = width
        self.name = name
        """In the source, if it has one there."""
        self.use = ""
        """What it serves as. That stands in for a name in dumps and in the Verilog."""
        self.node: Node | None = None

    @property
    def label(self) -> str:
        return self.name or self.use

    def __repr__(self) -> str:
        return f"<{self.name or 'value'}:{self.width}>"


class Constant(Value):
    """A value that belongs to no region. Constants with the same bits are equal."""

    __slots__ = ("bits",)

    def __init__(self, width: int, bits: int) -> None:
        super().__init__(width)
        self.bits = bits & mask(width)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Constant) or type(other) is not type(self):
            return False
        return (self.width, self.bits) == (other.width, other.bits)

    def __hash__(self) -> int:
        return hash((self.width, self.bits))

    def __repr__(self) -> str:
        return f"<{self.bits}:{self.width}>"


class Undefined(Constant):
    """What a variable holds before it is assigned: a pass may take it for any value."""

    __slots__ = ()

    def __init__(self, width: int) -> None:
        super().__init__(width, 0)


TOKEN = Constant(0, 0)
"""The state token that waits for nothing."""
TRUE = Constant(1, 1)
FALSE = Constant(1, 0)

Substitution = Callable[[Value], Value]


class Node:
    """Takes inputs and defines outputs. A structural node also holds regions."""

    has_effect = False
    """The node must run even if nothing uses its outputs."""
    attributes: ClassVar[tuple[str, ...]] = ()
    """The fields that the text form shows, beside inputs and outputs."""

    def __init__(
        self, inputs: Iterable[Value], outputs: Iterable[Value], location: Location | None
    ) -> None:
        self.inputs = list(inputs)
        self.outputs: list[Value] = []
        self.location = location
        for output in outputs:
            self.define(output)

    def define(self, output: Value) -> Value:
        output.node = self
        self.outputs.append(output)
        return output

    @property
    def output(self) -> Value:
        return self.outputs[0]

    @property
    def regions(self) -> Sequence["Region"]:
        return ()

    def substitute(self, replacement: Substitution) -> None:
        """Replaces this node's own inputs, and nothing in its regions."""
        self.inputs = [replacement(value) for value in self.inputs]

    def duplicate(self, replacement: Substitution) -> Self:
        """A copy of a node without regions, with replaced inputs and new outputs."""
        twin = copy.copy(self)
        twin.substitute(replacement)
        twin.outputs = []
        for output in self.outputs:
            twin.define(Value(output.width, output.name))
        return twin


class Compute(Node):
    """Applies a pure operation."""

    def __init__(
        self,
        operation: Operation,
        inputs: Iterable[Value],
        output: Value,
        location: Location | None = None,
    ) -> None:
        super().__init__(inputs, [output], location)
        self.operation = operation


@dataclass(eq=False)
class Region:
    nodes: list[Node] = field(default_factory=list)
    arguments: list[Value] = field(default_factory=list)
    results: list[Value] = field(default_factory=list)

    def walk(self) -> Iterator[Node]:
        """Every node at any depth, in program order, a structural node before its contents."""
        pending = [iter(self.nodes)]
        while pending:
            node = next(pending[-1], None)
            if node is None:
                pending.pop()
                continue
            yield node
            if node.regions:
                pending.extend(iter(region.nodes) for region in reversed(node.regions))


def nothing(width: int) -> Value:
    """What a path gives where no value is needed."""
    return Undefined(width) if width else TOKEN


def made_by(value: Value, *operations: Operation) -> list[Value]:
    """The operands of the node that computes `value`, if it applies one of `operations`."""
    node = value.node
    return node.inputs if isinstance(node, Compute) and node.operation in operations else []
