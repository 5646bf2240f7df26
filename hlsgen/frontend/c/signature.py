"""The kernel's parameters as C declares them, whatever the machine's calling convention.

Clang splits a small struct over registers and passes a large one by address. Three adapters hide
that. The *entry* takes one pointer or one integer for each C parameter, and has the kernel inlined.
A *frame* holds the arguments and the result as bytes. The *stub*, which takes the kernel's place
in the program, fills a frame, and the *runner* calls the entry on one.
"""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from hlsgen import limits
from hlsgen.errors import Location, Refused
from hlsgen.frontend.c.llvm import types
from hlsgen.frontend.c.llvm.debug import CType, DebugInfo
from hlsgen.frontend.c.llvm.module import Function
from hlsgen.frontend.c.llvm.syntax import Operand, plain
from hlsgen.frontend.c.llvm.types import Kind, Type

ENTRY = "hlsgen.entry"
_REGISTER = 8
"""The bytes from one piece of a split value to the next."""


@dataclass
class Slot:
    """A parameter or the result."""

    name: str
    ctype: CType
    pieces: list[Operand]
    """The parameters of the compiled kernel that carry it."""
    offset: int
    """In the frame."""
    location: Location | None
    element: np.dtype[Any] | None = None
    """For a pointer parameter, what it points to, without array dimensions."""
    size: int | None = None
    """For a pointer parameter, the bytes that it is declared to point to."""

    @property
    def symbol(self) -> str:
        """Its name in the entry."""
        return f"%slot.{self.offset}"

    @property
    def room(self) -> int:
        return types.round_up(self.ctype.dtype.itemsize + 1, 2 * _REGISTER)

    @property
    def type(self) -> Type:
        """Its type in the entry."""
        if self.ctype.pointee is not None:
            return types.POINTER
        return types.integer(self.ctype.width) if self.ctype.width else types.VOID

    @property
    def by_address(self) -> bool:
        if not self.pieces or self.pieces[0].type.kind is not Kind.POINTER:
            return False
        return self.ctype.pointee is None and ".coerce" not in self.pieces[0].name

    def read(self, frame: bytes) -> int:
        bits = int.from_bytes(frame[self.offset : self.offset + self.room], "little")
        return bits & ((1 << self.ctype.width) - 1)


class Signature:
    def __init__(
        self, symbol: str, function: Function, debug: DebugInfo, lengths: dict[str, int]
    ) -> None:
        self._symbol = symbol
        self._function = function
        self.location = debug.location(function.debug)
        if function.variadic:
            raise Refused(
                "a kernel cannot take a variable number of arguments",
                self.location,
                "pass the values in an array",
            )
        pieces: list[list[Operand]] = []
        for piece in function.parameters:
            if re.search(r'\.coerce[1-9]"?$', piece.name):
                pieces[-1].append(piece)
            else:
                pieces.append([piece])
        subprogram = debug.fields(function.debug)
        result, *_ = debug.items(debug.fields(subprogram["type"])["types"]) or ["null"]
        hidden = pieces.pop(0) if pieces and "sret" in pieces[0][0].attributes else []
        self.result = Slot("result", debug.type(result), hidden, 0, self.location)
        self.parameters: list[Slot] = []
        self.frame_size = self.result.room
        for node in debug.items(subprogram.get("retainedNodes", "")):
            fields = debug.fields(node)
            if "arg" not in fields or not (ctype := debug.type(fields["type"])).width:
                continue
            name = plain(fields.get("name", f'"argument_{fields["arg"]}"'))
            slot = Slot(name, ctype, pieces.pop(0), self.frame_size, debug.location(node))
            if ctype.pointee is not None:
                target = debug.type(ctype.pointee)
                slot.element = target.dtype.base
                if name in lengths and target.complete:
                    slot.size = lengths[name] * target.dtype.itemsize
            self.parameters.append(slot)
            self.frame_size += slot.room
        for slot in (self.result, *self.parameters):
            what = f"bits in `{slot.name}`"
            limits.check(slot.ctype.width, limits.WIDTH, what, slot.location, "pass a pointer")

    def entry(self) -> str:
        lines: list[str] = []
        arguments = []
        result, returned = self.result, self._function.result
        lines.append(f"%result = alloca [{result.room} x i8], align 64")
        if result.by_address:
            arguments.append(f"ptr sret({result.pieces[0].attributes['sret']}) %result")
        for slot in self.parameters:
            arguments += _unpack(slot, lines)
        call = f"call {returned} {self._symbol}({', '.join(arguments)}) alwaysinline"
        if returned.kind is Kind.VOID:
            lines.append(call)
        else:
            lines.append(f"%returned = {call}")
        if result.type.kind is Kind.VOID:
            lines.append("ret void")
        elif returned == result.type:
            lines.append(f"ret {returned} %returned")
        else:
            if returned.kind is not Kind.VOID:
                lines.append(f"store {returned} %returned, ptr %result")
            lines += _load(result, "%value", "%result")
            lines.append(f"ret {result.type} %value")
        parameters = ", ".join(f"{slot.type} {slot.symbol}" for slot in self.parameters)
        return _define(f"define {result.type} @{ENTRY}({parameters}) {{", lines)

    def runner(self, name: str) -> str:
        lines = []
        for slot in self.parameters:
            lines.append(f"{slot.symbol}.at = getelementptr i8, ptr %frame, i64 {slot.offset}")
            lines += _load(slot, slot.symbol, f"{slot.symbol}.at")
        arguments = ", ".join(f"{slot.type} {slot.symbol}" for slot in self.parameters)
        call = f"call {self.result.type} @{ENTRY}({arguments})"
        if self.result.type.kind is Kind.VOID:
            lines.append(call)
        else:
            lines += [f"%value = {call}", f"store {self.result.type} %value, ptr %frame, align 1"]
        return _define(f"define void @{name}(ptr %frame) {{", [*lines, "ret void"])

    def stub(self, handler: str) -> str:
        lines = [f"%the.frame = alloca [{self.frame_size} x i8], align 64"]
        for slot in self.parameters:
            for index, piece in enumerate(slot.pieces):
                at, offset = f"{slot.symbol}.{index}", slot.offset + index * _REGISTER
                lines.append(f"{at} = getelementptr i8, ptr %the.frame, i64 {offset}")
                if slot.by_address:
                    lines.append(_copy(slot, at, piece.name))
                else:
                    lines.append(f"store {piece}, ptr {at}, align 1")
        lines.append(f"call void @{handler}(ptr %the.frame)")
        if self.result.by_address:
            lines.append(_copy(self.result, self.result.pieces[0].name, "%the.frame"))
        returned = self._function.result
        if returned.kind is Kind.VOID:
            lines.append("ret void")
        else:
            lines += [f"%the.value = load {returned}, ptr %the.frame", f"ret {returned} %the.value"]
        return _define(self._function.header, lines)


def _define(header: str, lines: list[str]) -> str:
    return "\n".join([header, "the.start:", *(f"  {line}" for line in lines), "}\n"])


def _copy(slot: Slot, target: str, source: str) -> str:
    size = slot.ctype.dtype.itemsize
    return f"call void @llvm.memcpy.p0.p0.i64(ptr {target}, ptr {source}, i64 {size}, i1 false)"


def _load(slot: Slot, name: str, address: str) -> list[str]:
    whole = types.integer(slot.ctype.dtype.itemsize * 8)
    if slot.type.width == whole.width:
        return [f"{name} = load {slot.type}, ptr {address}, align 1"]
    return [
        f"{name}.whole = load {whole}, ptr {address}, align 1",
        f"{name} = trunc {whole} {name}.whole to {slot.type}",
    ]


def _unpack(slot: Slot, lines: list[str]) -> list[str]:
    """The kernel's arguments for one parameter of the entry. They go by way of memory."""
    name = slot.symbol
    if [piece.type for piece in slot.pieces] == [slot.type]:
        return [f"{slot.type} {name}"]
    whole = types.integer(slot.ctype.dtype.itemsize * 8)
    widen = "bitcast" if whole == slot.type else "zext"
    lines += [
        f"{name}.copy = alloca [{slot.room} x i8], align 64",
        f"{name}.whole = {widen} {slot.type} {name} to {whole}",
        f"store {whole} {name}.whole, ptr {name}.copy, align {slot.pieces[0].alignment}",
    ]
    if slot.by_address:
        byval = slot.pieces[0].attributes.get("byval")
        return [f"ptr byval({byval}) {name}.copy" if byval else f"ptr {name}.copy"]
    for index, piece in enumerate(slot.pieces):
        lines += [
            f"{name}.{index}.at = getelementptr i8, ptr {name}.copy, i64 {index * _REGISTER}",
            f"{name}.{index} = load {piece.type}, ptr {name}.{index}.at, align 1",
        ]
    return [f"{piece.type} {name}.{index}" for index, piece in enumerate(slot.pieces)]
