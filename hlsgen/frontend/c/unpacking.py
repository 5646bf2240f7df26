"""Passes a local struct that holds pointers to a candidate member by member.

Were its address passed, the struct would stay in memory, and no one could tell where the pointers
in it lead. So each call loads the members that the candidate touches, and stores those that it
writes; the candidate works on a copy. LLVM can then keep both in registers.

Sound if nothing else reaches the struct during the call. No other unpacked parameter may lead to
it, and `survivors` finds any whose address is still used in some other way.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count, pairwise
from typing import TYPE_CHECKING

from hlsgen.frontend.c.llvm import results
from hlsgen.frontend.c.llvm.module import Function, Module
from hlsgen.frontend.c.llvm.syntax import Instruction, Operand, plain
from hlsgen.frontend.c.llvm.types import Type
from hlsgen.frontend.c.origins import HOLDS_POINTERS, Origins, fits
from hlsgen.ir.operations import to_signed

if TYPE_CHECKING:
    from hlsgen.frontend.c.kernel import Stage


@dataclass(frozen=True)
class _Member:
    offset: int
    type: Type

    @property
    def end(self) -> int:
        return self.offset + self.type.stored_size


Members = dict[_Member, bool]
"""Those that a candidate touches through one parameter, and whether it writes each."""


def _constant_offset(instruction: Instruction) -> int | None:
    """In bytes, of a `getelementptr`."""
    indices = []
    for operand in instruction.operands[1:]:
        if operand.bits is None:
            return None
        indices.append(to_signed(operand.bits, operand.type.width))
    type_, total = instruction.pointee, sum(indices[:1]) * instruction.pointee.size
    for index in indices[1:]:
        type_, offset = type_.member(index)
        total += offset
    return total


def _with_list(line: str, symbol: str, old: list[Operand], new: Iterable[str]) -> str:
    """A call or a header, with other arguments or parameters."""
    opening = line.index(f"{symbol}(") + len(symbol) + 1
    return line[:opening] + ", ".join(new) + line[old[-1].start + len(old[-1].text) :]


class Unpacking:
    def __init__(self, flat: "Stage", origins: Origins) -> None:
        self._flat = flat
        self._structs: dict[str, set[str]] = defaultdict(set)
        """The local variables that each candidate is given."""
        self.unpacked: dict[str, dict[int, Members]] = defaultdict(dict)
        """By candidate, and the position of the parameter."""
        self.unsuitable: dict[str, str] = {}
        self.carrying_state: set[str] = set()
        """The candidates that update the same struct in every call."""
        self._numbers = count()
        self._declarations: dict[str, None] = {}
        for symbol in flat.candidates:
            for position, structs in origins.holders_passed_to(symbol).items():
                members = self._members(flat.hardware[symbol], position)
                is_alone = structs.isdisjoint(self._structs[symbol])
                if members is None or not is_alone or not structs <= origins.definitions.keys():
                    self.unsuitable[symbol] = HOLDS_POINTERS
                    continue
                self._structs[symbol] |= structs
                self.unpacked[symbol][position] = members
                if len(structs) == 1 and any(members.values()):
                    self.carrying_state.add(symbol)
        for call in flat.instructions():
            if call.callee in self.unpacked and not fits(call, flat.hardware[call.callee]):
                self.unsuitable[call.callee] = HOLDS_POINTERS

    def survivors(self, unpacked: "Stage") -> dict[str, str]:
        """The candidates that are unsuitable because a struct of theirs is still in memory."""
        left = {each.name for each in unpacked.instructions() if each.opcode == "alloca"}
        return {x: HOLDS_POINTERS for x, structs in self._structs.items() if structs & left}

    def _members(self, function: Function, position: int) -> Members | None:
        """None unless the parameter is used only to reach members, of which none overlap."""
        offsets = {function.parameters[position].name: 0}
        members: Members = defaultdict(bool)
        for each in (each for label in function.order for each in function.blocks[label]):
            for place, operand in enumerate(each.operands):
                if (start := offsets.get(operand.name)) is None:
                    continue
                if each.opcode == "load":
                    members[_Member(start, each.type)] |= False
                elif each.opcode == "store" and place == 1:
                    members[_Member(start, each.operands[0].type)] = True
                elif each.opcode == "getelementptr" and (by := _constant_offset(each)) is not None:
                    offsets[each.name] = start + by
                elif place in self.unpacked.get(each.callee, ()):
                    for inner, is_written in self.unpacked[each.callee][place].items():
                        members[_Member(start + inner.offset, inner.type)] |= is_written
                else:
                    return None
        # A phi may come before the pointer that it is given, and so was passed over.
        phis = (each for each in function.instructions() if each.opcode == "phi")
        if any(operand.name in offsets for phi in phis for operand in phi.operands):
            return None
        ordered = sorted(members, key=lambda member: member.offset)
        overlap = any(one.end > other.offset for one, other in pairwise(ordered))
        if overlap or any(member.offset < 0 for member in ordered):
            return None
        return {member: members[member] for member in ordered}

    def text(self) -> str:
        """The program, with every such struct unpacked."""
        module = self._flat.module
        module = Module(module.edited(self._call, self.unpacked, self._flat.hardware))
        for symbol in self.unpacked:
            module = self._callee(module, symbol)
        return "\n".join([module.text, *self._declarations])

    def _fresh(self, pointer: Operand) -> str:
        """Named after the struct, since the circuit's signals are named after variables."""
        stem = plain(pointer.name).partition(".")[0]
        is_plain = stem.isascii() and stem.isidentifier()
        return f"%{stem if is_plain else ''}.member{next(self._numbers)}"

    def _load(self, lines: list[str], pointer: Operand, member: _Member) -> str:
        address, value = self._address(lines, pointer, member), self._fresh(pointer)
        lines.append(f"{value} = load {member.type}, ptr {address}, align 1")
        return f"{member.type} {value}"

    def _store(self, lines: list[str], pointer: Operand, member: _Member, value: str) -> None:
        address = self._address(lines, pointer, member)
        lines.append(f"store {member.type} {value}, ptr {address}, align 1")

    def _address(self, lines: list[str], pointer: Operand, member: _Member) -> str:
        address = self._fresh(pointer)
        lines.append(f"{address} = getelementptr i8, {pointer}, i64 {member.offset}")
        return address

    def _written(self, symbol: str, operands: list[Operand]) -> list[tuple[Operand, _Member]]:
        return [
            (operands[position], member)
            for position, members in self.unpacked[symbol].items()
            for member, is_written in members.items()
            if is_written
        ]

    def _call(self, call: Instruction) -> list[str] | None:
        if call.callee not in self.unpacked:
            return None
        lines: list[str] = []
        arguments = []
        for position, operand in enumerate(call.operands):
            if (members := self.unpacked[call.callee].get(position)) is None:
                arguments.append(str(operand))
            else:
                arguments += [self._load(lines, operand, member) for member in members]
        lines.append(_with_list(call.line, call.callee, call.operands, arguments))
        for pointer, member in self._written(call.callee, call.operands):
            value = self._fresh(pointer)
            lines.append(f"{value} = {results.take(member.type, self._declarations)}")
            self._store(lines, pointer, member, value)
        return lines

    def _callee(self, module: Module, symbol: str) -> Module:
        function = module.function(symbol)
        prologue: list[str] = []
        parameters = []
        for position, old in enumerate(function.parameters):
            if (members := self.unpacked[symbol].get(position)) is None:
                parameters.append(str(old))
                continue
            size = max((member.end for member in members), default=1)
            prologue.append(f"{old.text} = alloca [{size} x i8], align 64")
            for member in members:
                value = self._fresh(old)
                parameters.append(f"{member.type} {value}")
                self._store(prologue, old, member, value)

        def give_members(instruction: Instruction) -> list[str] | None:
            if instruction.opcode != "ret":
                return None
            lines: list[str] = []
            for pointer, member in self._written(symbol, function.parameters):
                value = self._load(lines, pointer, member)
                lines.append(results.give(member.type, value, self._declarations))
            return [*lines, instruction.line]

        module = Module(module.edited(give_members, ["ret"], [symbol]))
        module = Module(module.with_prologue(symbol, prologue))
        header = _with_list(function.header, symbol, function.parameters, parameters)
        return Module(module.text.replace(function.header, header))
