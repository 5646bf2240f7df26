"""Which objects each pointer in a kernel may lead into."""

from collections.abc import Mapping

from hlsgen.frontend.c.llvm.module import Function
from hlsgen.frontend.c.llvm.shields import UNSPECIFIED
from hlsgen.frontend.c.llvm.syntax import Instruction, Operand
from hlsgen.frontend.c.llvm.types import Kind

UNKNOWN = "?"
"""The origin of a pointer that was loaded or made from an integer, such as the null pointer."""


def passed_on(instruction: Instruction) -> list[Operand]:
    """The operands of which the pointer that `instruction` gives is one, or an offset of one."""
    if instruction.type.kind is not Kind.POINTER:
        return []
    match instruction.opcode:
        case "getelementptr" | "freeze":
            return instruction.operands[:1]
        case "select":
            return instruction.operands[1:]
        case "phi":
            return instruction.operands
    return []


class Origins:
    """For each pointer, the symbols of the objects that it may lead into.

    `functions` are the subroutines, and last the kernel.
    """

    def __init__(self, functions: Mapping[str, Function]) -> None:
        *_, kernel = functions.values()
        self._functions = functions
        self._instructions = [x for function in functions.values() for x in function.instructions()]
        self.definitions = {each.name: each for each in self._instructions if each.name}
        self._known = {each.name: frozenset([each.name]) for each in kernel.parameters}
        self._handed: dict[str, list[Operand]] = {}
        """What each pointer that enters or leaves a subroutine may be."""
        self._receivers: dict[int, str] = {}
        """The name that takes each such operand, by its identity."""
        for call in self._calls():
            callee = functions[call.callee]
            returns = (x for x in callee.instructions() if x.opcode == "ret" and call.name)
            pairs = [(call.name, operand) for x in returns for operand in x.operands]
            pairs += zip((x.name for x in callee.parameters), call.operands, strict=False)
            for name, operand in pairs:
                if operand.type.kind is Kind.POINTER:
                    self._handed.setdefault(name, []).append(operand)
                    self._receivers[id(operand)] = name
        derived = list(self._handed.items())
        for name, instruction in self.definitions.items():
            if instruction.opcode == "alloca":
                self._known[name] = frozenset([name])
            elif instruction.opcode == UNSPECIFIED:
                self._known[name] = frozenset()
            elif sources := passed_on(instruction):
                derived.append((name, sources))
        self._known |= {name: frozenset() for name, _ in derived}
        changed = True
        while changed:
            changed = False
            for name, sources in derived:
                origins = frozenset().union(*map(self.of, sources))
                changed |= origins != self._known[name]
                self._known[name] = origins

    def _calls(self) -> list[Instruction]:
        return [each for each in self._instructions if each.callee in self._functions]

    def is_handed_on(self, operand: Operand) -> bool:
        """Whether it enters or leaves a subroutine, as a pointer whose origins stay known."""
        name = self._receivers.get(id(operand))
        return name is not None and UNKNOWN not in self._known[name]

    def blurring(self) -> set[str]:
        """The subroutines that hide where some pointer leads, which inlining would show."""
        holders = frozenset[str]().union(
            *(
                self.of(each.operands[1])
                for each in self._instructions
                if each.opcode == "store" and each.operands[0].type.kind is Kind.POINTER
            )
        )
        in_registers = holders & self.definitions.keys()
        found = set()
        for call in self._calls():
            callee = self._functions[call.callee]
            fits = [x.type for x in callee.parameters] == [x.type for x in call.operands]
            reached = [self._known[x.name] for x in callee.parameters if x.name in self._handed]
            mixed = any(UNKNOWN in origins and len(origins) > 1 for origins in reached)
            packed = callee.result.kind is Kind.STRUCT
            if not fits or mixed or packed or any(in_registers & origins for origins in reached):
                found.add(call.callee)
        return found

    def of(self, pointer: Operand) -> frozenset[str]:
        if pointer.expression is not None and pointer.expression.opcode == "getelementptr":
            return self.of(pointer.expression.operands[0])
        if pointer.name.startswith("@"):
            return frozenset([pointer.name])
        if pointer.undefined:
            return frozenset()
        return self._known.get(pointer.name, frozenset([UNKNOWN]))

    def definition(self, operand: Operand) -> Instruction | None:
        return operand.expression or self.definitions.get(operand.name)

    def behind(self, operand: Operand) -> Operand | None:
        """The pointer of which `operand` is the address as an integer."""
        cast = self.definition(operand)
        return cast.operands[0] if cast and cast.opcode in ("ptrtoint", "ptrtoaddr") else None

    def same_object(self, first: Operand | None, second: Operand | None) -> bool:
        return bool(first and second and len(self.of(first) | self.of(second)) == 1)

    def compares_object_with_null(self, instruction: Instruction) -> bool:
        """Whether this tests for null a pointer that leads into a variable, and so never is."""
        if instruction.opcode != "icmp" or instruction.predicate not in ("eq", "ne"):
            return False
        pointer, null = sorted(instruction.operands, key=lambda operand: operand.text == "null")
        return null.text == "null" and all(
            origin.startswith("@") or origin in self.definitions for origin in self.of(pointer)
        )
