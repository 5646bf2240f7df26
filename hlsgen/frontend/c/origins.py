"""Which objects each pointer in a kernel may lead into."""

from collections.abc import Mapping
from functools import cached_property

from hlsgen.frontend.c.llvm.module import Function
from hlsgen.frontend.c.llvm.shields import UNSPECIFIED
from hlsgen.frontend.c.llvm.syntax import Instruction, Operand
from hlsgen.frontend.c.llvm.types import Kind

UNKNOWN = "?"
"""The origin of a pointer that was loaded or made from an integer, such as the null pointer."""
HOLDS_POINTERS = "it is passed a local variable that holds pointers, and that must stay in memory"


def fits(call: Instruction, callee: Function) -> bool:
    return [x.type for x in callee.parameters] == [x.type for x in call.operands]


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

    `functions` are the candidates for subroutines, and last the kernel.
    """

    def __init__(self, functions: Mapping[str, Function]) -> None:
        *_, kernel = functions.values()
        self._functions = functions
        self._instructions = [x for function in functions.values() for x in function.instructions()]
        self.definitions = {each.name: each for each in self._instructions if each.name}
        self._known = {each.name: frozenset([each.name]) for each in kernel.parameters}
        self._handed: dict[str, list[Operand]] = {}
        """What each pointer that enters or leaves a candidate may be."""
        self._receivers: dict[int, str] = {}
        """The name that takes each such operand, by its identity."""
        for call in self._calls():
            callee = functions[call.callee]
            names = [result.name for result in call.results]
            returns = (x for x in callee.instructions() if x.opcode == "ret")
            pairs = [pair for x in returns for pair in zip(names, x.operands, strict=False)]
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
        """Whether it enters or leaves a candidate, as a pointer whose origins stay known."""
        name = self._receivers.get(id(operand))
        return name is not None and UNKNOWN not in self._known[name]

    @cached_property
    def _holders(self) -> frozenset[str]:
        """The local variables in which a pointer is stored."""
        stores = (each.operands for each in self._instructions if each.opcode == "store")
        written = (self.of(place) for value, place in stores if value.type.kind is Kind.POINTER)
        return frozenset(self.definitions).intersection(frozenset[str]().union(*written))

    def _passed_to(self, symbol: str) -> dict[int, frozenset[str]]:
        """The origins of a candidate's pointer parameters, by position."""
        parameters = enumerate(self._functions[symbol].parameters)
        return {n: self._known[x.name] for n, x in parameters if x.name in self._handed}

    def holders_passed_to(self, symbol: str) -> dict[int, frozenset[str]]:
        """Those of its parameters that may lead to a local variable that holds a pointer."""
        return {n: x for n, x in self._passed_to(symbol).items() if x & self._holders}

    def _compared(self) -> frozenset[str]:
        """The objects that need addresses, for a comparison or a difference of pointers."""
        found: set[str] = set()
        for each in self._instructions:
            if each.opcode in ("icmp", "sub") and not self.compares_object_with_null(each):
                pointers = [self.behind(operand) or operand for operand in each.operands]
                if pointers[0].type.kind is Kind.POINTER and not self.same_object(*pointers):
                    found.update(*map(self.of, pointers))
        return frozenset(found)

    def blurring(self) -> dict[str, str]:
        """The candidates that hide where some pointer leads, which inlining would show, and how."""
        compared, found = self._compared(), {}
        for call in self._calls():
            symbol, callee = call.callee, self._functions[call.callee]
            mixed = [origins for origins in self._passed_to(symbol).values() if len(origins) > 1]
            if not fits(call, callee):
                found[symbol] = "a call's arguments do not match its parameters"
            elif callee.result.kind is Kind.STRUCT:
                found[symbol] = "it returns a struct"
            elif self.holders_passed_to(symbol):
                found[symbol] = HOLDS_POINTERS
            elif any(UNKNOWN in origins for origins in mixed):
                found[symbol] = "it is passed both an array and a null or loaded pointer"
            elif any(origins <= compared for origins in mixed):
                found[symbol] = "it is passed different arrays, and pointers into them are compared"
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
