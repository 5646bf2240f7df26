"""Declares a kernel's arrays and channels, and reaches into them."""

import math
from collections import defaultdict
from dataclasses import replace

from hlsgen import limits
from hlsgen.errors import Refused
from hlsgen.frontend.python.arithmetic import Arithmetic
from hlsgen.frontend.python.builder import Builder
from hlsgen.frontend.python.encoding import encode_array
from hlsgen.frontend.python.terms import Op, Step, Term
from hlsgen.frontend.python.values import ArrayReference, Layout, Scalar, kind_of
from hlsgen.frontend.python.widths import Widths
from hlsgen.ir.graph import POINTER_WIDTH
from hlsgen.ir.intervals import Interval
from hlsgen.ir.storage import Array, Place, Stream, bytes_for
from hlsgen.language.arrays import Table
from hlsgen.language.running import Lines
from hlsgen.language.types import ArrayType

LENGTHS = Interval(0, limits.ARRAY_WORDS - 1)


def row_size(wanted: ArrayType) -> int:
    return bytes_for(wanted.element.width) * math.prod(wanted.row)


class Storage:
    def __init__(self, builder: Builder, arithmetic: Arithmetic, taken: set[str]) -> None:
        self._builder = builder
        self._arithmetic = arithmetic
        self._taken = taken
        self._tables: dict[object, ArrayReference] = {}
        self.arrays: dict[Term, Array] = {}
        """By their addresses."""
        self.channels: list[Stream] = []
        self.made_at: dict[Lines, list[str]] = defaultdict(list)
        """The names of the channels that each place makes."""

    def unique(self, name: str) -> str:
        name = candidate = name.replace(".", "_")
        number = 1
        while candidate in self._taken:
            number += 1
            candidate = f"{name}_{number}"
        self._taken.add(candidate)
        return candidate

    def declare(
        self, name: str, place: Place, layout: Layout, length: Scalar, contents: bytes = b""
    ) -> ArrayReference:
        wanted, location = layout.type, self._builder.location
        if wanted.length is None:
            size, element_size = None, row_size(wanted)
        else:
            size, element_size = wanted.length * row_size(wanted), bytes_for(wanted.element.width)
        if size and place is not Place.OUTSIDE:
            what, remedy = "elements in a local array or a table", "pass it as an argument"
            limits.check(size // element_size, limits.ON_CHIP_WORDS, what, location, remedy)
        array = Array(name, place, size, element_size, contents, location)
        if wanted.row:
            array.row_size = wanted.row[-1] * bytes_for(wanted.element.width)
        pointer = Term(Op.INPUT, [], location, detail=array.address, opaque=POINTER_WIDTH)
        self.arrays[pointer] = array
        return ArrayReference(layout, pointer, length)

    def table(self, table: Table) -> ArrayReference:
        """Equal tables share one ROM."""
        length, *row = table.shape
        layout = Layout(ArrayType(table.element, length, tuple(row)), table.weak)
        contents = encode_array(table.data, table.element)
        if (layout, contents) not in self._tables:
            name = self.unique(table.name.strip("`"))
            array = self.declare(name, Place.TABLE, layout, Scalar.of(length), contents)
            self._tables[layout, contents] = replace(array, table=table)
        return self._tables[layout, contents]

    def offset(self, array: ArrayReference, index: Scalar) -> Term:
        detail = (row_size(array.type), array.type.length or limits.ARRAY_WORDS)
        return self._builder.add(
            Op.OFFSET, array.pointer, index.term, detail=detail, opaque=POINTER_WIDTH
        )

    def item(self, array: ArrayReference, index: Scalar) -> ArrayReference | Scalar:
        """A row, or the value of an element."""
        element, known = array.type.element, None
        if array.table and index.constant is not None and 0 <= index.constant < len(array.table):
            known = array.table[index.constant]
        if array.type.row:
            length, *row = array.type.row
            layout = replace(array.layout, type=ArrayType(element, length, tuple(row)))
            return ArrayReference(layout, self.offset(array, index), Scalar.of(length), known)
        if known is not None:
            return Scalar.of(known)
        pointer = self.offset(array, index)
        value = self._arithmetic.typed(Op.READ, element, pointer, detail=element.width)
        return replace(value, kind=kind_of(element, array.layout.weak))

    def store(self, array: ArrayReference, index: Scalar, value: Scalar) -> None:
        element = array.type.element
        data = self._arithmetic.convert(value, element)
        self._builder.add(Op.WRITE, self.offset(array, index), data.term, detail=element.width)

    def _origins(self, pointer: Term, since: int = 0) -> list[Term]:
        """The addresses of the arrays that it may point into, by way of terms made `since`."""
        seen, pending = {pointer: None}, [pointer]
        while pending:
            term = pending.pop()
            for operand in term.operands if term.serial >= since else ():
                if operand.opaque and operand not in seen:
                    seen[operand] = None
                    pending.append(operand)
        return [term for term in seen if term in self.arrays and term.serial >= since]

    def check(self, steps: list[Step], widths: Widths) -> None:
        """Refuses what only the finished graph shows."""
        for term in (term for step in steps for term in step.terms if widths.bits(term)):
            if term.op is Op.WRITE:
                for array in (self.arrays[x] for x in self._origins(term.operands[0])):
                    if array.place is Place.TABLE:
                        raise Refused(
                            f"`{array.name}` is a constant table, so it cannot be stored to",
                            term.location,
                            "pass it as an argument, or make a local array with `zeros`",
                        )
            elif term.op is Op.CARRIED and term.opaque and len(term.operands) > 1:
                for origin in self._origins(term.operands[1], since=term.serial):
                    if self.arrays[origin].place is Place.LOCAL:
                        raise Refused(
                            f"`{term.name}` keeps this array into the loop's next iteration, "
                            "which makes it afresh",
                            origin.location,
                            "make the arrays before the loop, and swap them: `a, b = b, a`",
                        )
