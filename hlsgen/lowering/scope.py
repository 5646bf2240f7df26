"""The elements of one region, and the channels that its values arrive on.

Each source of tokens in a region has a bit. A value's key has the bits of the sources that it
waits for. Pure operations with the same key can only ever fire together, so they form one
operator; and whatever needs several values takes them from the operator of their joint key.
"""

from collections.abc import Iterable
from itertools import count
from typing import TypeVar

from hlsgen.errors import Location
from hlsgen.ir import operations as op
from hlsgen.ir.graph import Compute, Constant, Value
from hlsgen.lowering.bundles import Bundling, is_subset, unextended
from hlsgen.lowering.elements import Element, Operator, Ring

AnyElement = TypeVar("AnyElement", bound=Element)


class Scope:
    def __init__(
        self,
        elements: list[Element],
        bundling: Bundling,
        ring: Ring | None,
        held: dict[Value, Value],
        location: Location | None,
        is_arm: bool = False,
    ) -> None:
        self.is_arm = is_arm
        self.elements, self.bundling, self.ring, self.location = elements, bundling, ring, location
        self.held = held
        """The registers that stand in for some outer values here."""
        self.control = 0
        """The key of what has nothing else to wait for."""
        self.keys: dict[Value, int] = {}
        self.computed: dict[Value, Compute] = {}
        self.channels: dict[int, Value] = {}
        """The channel of each source, by its key."""
        self._sources = count()
        self._adopted: dict[int, int] = {}
        self._operators: dict[int, Operator] = {}

    def add(self, element: AnyElement, **fields: object) -> AnyElement:
        vars(element).update({"ring": self.ring, **fields})
        self.elements.append(element)
        return element

    def source(self, after: int, values: Iterable[Value] = ()) -> int:
        """The key of a new source of `values`, which offers only once those of `after` have."""
        key = after | 1 << next(self._sources)
        self.keys.update(dict.fromkeys(values, key))
        return key

    def adopt(self, source: int, values: Iterable[Value]) -> None:
        """Makes a source wait for `values`, which may come later in the region."""
        self._adopted[source] = self.key_of(values)

    def key_of(self, values: Iterable[Value]) -> int:
        key = 0
        for value in map(unextended, values):
            if value not in self.held and not self.bundling.is_steady(value):
                key |= self.keys[value]
        return key

    def closed(self, key: int) -> int:
        key = key or self.control
        while True:
            grown = key
            for source, awaited in self._adopted.items():
                grown |= awaited if key & source else 0
            if grown == key:
                return key
            key = grown

    def operand(self, value: Value) -> Value:
        return self.held.get(value, value)

    def gather(self, values: Iterable[Value], also: int = 0) -> Value:
        """A channel that carries these values, once they and the sources of `also` have come."""
        values = list(values)
        operator = self.operator(self.key_of(values) | also)
        self.provide(operator, values)
        return operator.output

    def operator(self, key: int) -> Operator:
        key = self.closed(key)
        if key not in self._operators:
            self._operators[key] = self.add(Operator(None))
        return self._operators[key]

    def provide(self, operator: Operator, values: Iterable[Value]) -> None:
        pending = [(operator, value) for value in values]
        while pending:
            operator, value = pending.pop()
            known = value in operator.computes or value in operator.origins
            if known or isinstance(value, Constant) or not value.width:
                continue
            node = value.node
            if value in self.held or (self.bundling.is_steady(value) and node is None):
                operator.steady[value] = self.operand(value)
            elif isinstance(node, Compute) and self._computes_in(operator, node):
                operator.computes[value] = node
                if node.operation not in op.RESIZES:
                    operator.location = operator.location or node.location
                pending += [(operator, operand) for operand in node.inputs]
            elif self.keys[value] in self.channels and value not in self.computed:
                operator.origins[value] = _link(operator, self.channels[self.keys[value]])
            elif (home := self.operator(self.keys[value])) is not operator:
                operator.origins[value] = _link(operator, home.output)
                pending.append((home, value))

    def _computes_in(self, operator: Operator, node: Compute) -> bool:
        value = node.output
        if value is not unextended(value) or self.bundling.is_steady(value):
            return True
        return value in self.computed and self.operator(self.keys[value]) is operator

    def finish(self) -> None:
        """Joins to each operator the sources that it must wait for but takes no wire from."""
        offered = {channel: self.closed(key) for key, channel in self.channels.items()}
        offered |= {operator.output: key for key, operator in self._operators.items()}
        ranked = sorted(offered, key=lambda channel: -offered[channel].bit_count())
        for key, operator in self._operators.items():
            covered = sum(own for own in self._adopted if self.closed(own) == key)
            for channel in operator.inputs:
                covered |= offered[channel]
            for channel in ranked if covered != key else ():
                inner = offered[channel]
                if (
                    is_subset(inner, key)
                    and not is_subset(inner, covered)
                    and channel is not operator.output
                ):
                    _link(operator, channel)
                    covered |= inner
            operator.location = operator.location or self.location


def _link(operator: Operator, channel: Value) -> int:
    if channel not in operator.inputs:
        operator.inputs.append(channel)
    return operator.inputs.index(channel)
