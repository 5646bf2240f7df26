"""Operators whose hardware is the user's own.

One of fixed latency is a pure operation like any other, whose meaning is what its hardware gives.
One whose latency varies might never answer for operands that the program does not give it. So it
is used by an effect, which no pass speculates.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pickle import PicklingError
from typing import NoReturn

from hlsgen.errors import Failure, Location
from hlsgen.ir.effects import Effect
from hlsgen.ir.graph import Compute, Node, Region, Value
from hlsgen.ir.operations import Operation, mask
from hlsgen_rtl.external import Operator, Survey


@dataclass(frozen=True, eq=False)
class External:
    name: str
    operand_widths: tuple[int, ...]
    width: int
    latency: int | None
    """None if it varies."""
    build: Callable[[], Operator] = field(repr=False)
    survey: Survey = field(repr=False)
    run: Callable[[int], int | None] = field(repr=False)
    """What the hardware gives for packed operands, if it answers."""

    def __reduce__(self) -> NoReturn:
        raise PicklingError("no key of a cache could tell when the user's hardware changes")

    @property
    def least_round_trip(self) -> int:
        """Cycles from the operands of one whose latency varies to the register of its result."""
        return 1 + (self.survey.least_latency or 0)

    def packed(self, operands: Sequence[int]) -> int:
        """With the first in the lowest bits."""
        bits = 0
        for operand, width in reversed([*zip(operands, self.operand_widths, strict=True)]):
            bits = bits << width | operand
        return bits

    def unpacked(self, bits: int) -> Iterator[int]:
        for width in self.operand_widths:
            yield bits & mask(width)
            bits >>= width

    def apply(self, operands: Sequence[int]) -> int:
        if (result := self.run(self.packed(operands))) is None:
            raise Failure(f"the hardware of `{self.name}` gives no result")
        return result

    @cached_property
    def operation(self) -> Operation:
        return Operation(
            f"{self.name}.external",
            lambda widths, result: (tuple(widths), result) == (self.operand_widths, self.width),
            lambda operands, *_: self.apply(operands),
            external=self,
        )

    def node(self, operands: Sequence[Value], output: Value, location: Location | None) -> Node:
        if self.latency is None:
            return Delegate(self, operands, output, location)
        return Compute(self.operation, operands, output, location)


class Delegate(Effect):
    """Gives operands to an external operator, and waits for its result."""

    attributes = ("external",)

    has_effect = False

    def __init__(
        self,
        external: External,
        operands: Sequence[Value],
        output: Value,
        location: Location | None,
    ) -> None:
        super().__init__(operands, [output], location)
        self.external = external


def externals_in(region: Region) -> list[External]:
    found = (
        x.external if isinstance(x, Delegate) else x.operation.external
        for x in region.walk()
        if isinstance(x, Compute | Delegate)
    )
    return [*dict.fromkeys(filter(None, found))]
