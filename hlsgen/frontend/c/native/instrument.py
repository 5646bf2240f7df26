"""Rewrites the flat kernel so that its native run is logged, checked and fully defined.

Nothing here is shared with the translation to hardware but the placing of objects.
"""

import re
from dataclasses import dataclass

import networkx as nx

from hlsgen.errors import Location
from hlsgen.frontend.c.channels import Key, Role, role_of
from hlsgen.frontend.c.kernel import Kernel
from hlsgen.frontend.c.llvm import passes, types
from hlsgen.frontend.c.llvm.module import Function
from hlsgen.frontend.c.llvm.syntax import CASTS, Instruction, Operand
from hlsgen.frontend.c.llvm.types import Kind, Type
from hlsgen.frontend.c.objects import TRANSFERS, Objects, Origins, passed_on
from hlsgen.frontend.c.signature import ENTRY

_FILL_SIZE = 4096
_DECLARATIONS = f"""
@hlsgen_fill = external global [{_FILL_SIZE} x i8]
@hlsgen.item = internal global [{_FILL_SIZE} x i8] zeroinitializer, align 64
declare void @hlsgen_access(i32, i32, ptr, i64, i64, i32)
declare ptr @hlsgen_read_ahead(i32, i32, ptr, i64, i64)
declare void @hlsgen_use(ptr)
declare void @hlsgen_place(i32, ptr)
declare void @hlsgen_iterate(i32, i32)
declare void @hlsgen_divide(i32, i32)
declare void @hlsgen_unreachable(i32)
declare void @hlsgen_put(i32, i64, ptr)
declare void @hlsgen_request(i32, i64, i32, ptr)
declare void @hlsgen_get(i32, i64, ptr)
declare void @hlsgen_divert(ptr)
"""


@dataclass(frozen=True)
class Site:
    """An instruction that the runtime may name."""

    location: Location | None
    stored: Type = types.VOID


def queue_key(key: Key) -> int:
    decoupled, number = key
    return 2 * number + decoupled


class Instrumented:
    """The program's `text`, in which calls of the kernel go to `hlsgen_divert`.

    `hlsgen.runner` runs the kernel itself. Objects are numbered in their order.
    """

    def __init__(self, kernel: Kernel, objects: Objects) -> None:
        self._debug = kernel.flat.debug
        self._function = function = kernel.flat.entry
        self._numbers = {each.symbol: number for number, each in enumerate(objects)}
        self._origins = Origins(function)
        self._read_ahead = _read_ahead(function)
        self._location = kernel.signature.location
        self._lines: list[str] = []
        self._globals: list[str] = []
        self._fills: list[Type] = []
        self._temporaries = 0
        self.sites = [Site(self._location)]
        self._loops = {
            header: self._debug.loop(branch)[0] or self._debug.place(branch)
            for branch, header in function.back_edges()
        }
        self.loop_count = len(self._loops)

        module, signature = kernel.flat.module, kernel.signature
        text = module.text.replace(module.definitions[f"@{ENTRY}"], self._entry())
        text = text.replace(module.definitions[kernel.symbol], signature.stub("hlsgen_divert"))
        parts = [text, signature.runner("hlsgen.runner"), *self._globals, _DECLARATIONS]
        self.text = passes.without_debug_information("\n".join(parts))

    def _entry(self) -> str:
        for label, block in self._function.blocks.items():
            self._lines.append(f"{label[1:]}:")
            phis = sum(instruction.opcode == "phi" for instruction in block)
            for position, instruction in enumerate(block):
                self._location = self._debug.place(instruction) or self._location
                if position == phis and label in self._loops:
                    site = self._site(self._loops[label])
                    self._call("iterate", site, f"i32 {list(self._loops).index(label)}")
                self._instruction(instruction)
        prologue = [
            f"%fill.{number} = load {type_}, ptr getelementptr "
            f"(i8, ptr @hlsgen_fill, i64 {number * 8 % (_FILL_SIZE // 2)}), align 1"
            for number, type_ in enumerate(self._fills)
        ]
        prologue += [
            f"call void @hlsgen_place(i32 {number}, ptr {symbol})"
            for symbol, number in self._numbers.items()
            if symbol not in self._origins.definitions
        ]
        label, *body = self._lines
        return "\n".join([self._function.header, label, *prologue, *body, "}"])

    def _site(self, location: Location | None = None, stored: Type = types.VOID) -> str:
        self.sites.append(Site(location or self._location, stored))
        return f"i32 {len(self.sites) - 1}"

    def _let(self, expression: str) -> str:
        self._temporaries += 1
        self._lines.append(f"%native.{self._temporaries} = {expression}")
        return f"%native.{self._temporaries}"

    def _call(self, function: str, *arguments: str) -> None:
        self._lines.append(f"call void @hlsgen_{function}({', '.join(arguments)})")

    def _wide(self, operand: Operand) -> str:
        return operand.text if operand.type.width == 64 else self._let(f"zext {operand} to i64")

    def _object(self, pointer: Operand) -> str:
        """The number of the object that `pointer` was derived from in this run, or -1."""
        origins = self._origins.of(pointer)
        if len(origins) > 1:
            return _shadow("object", pointer.name)
        return str(self._numbers.get(next(iter(origins), ""), -1))

    def _track(self, instruction: Instruction) -> None:
        """Follows at run time a pointer that may lead into several objects."""
        sources = [self._object(source) for source in passed_on(instruction)]
        if instruction.opcode == "phi":
            choice = _phi("i32", sources, instruction.labels)
        elif instruction.opcode == "select":
            choice = f"select {instruction.operands[0]}, i32 {sources[0]}, i32 {sources[1]}"
        else:
            choice = f"add i32 {sources[0]}, 0"
        self._lines.append(f"{_shadow('object', instruction.name)} = {choice}")

    def _follow_overruns(self, instruction: Instruction) -> None:
        """Beside each value that was read ahead goes the fault that its use would be, or null."""
        overruns = [
            _shadow("overrun", operand.name) if operand.name in self._read_ahead else "null"
            for operand in instruction.operands
        ]
        carries = instruction.name in self._read_ahead
        if not carries or instruction.opcode == "load":
            for overrun in overruns:
                if overrun != "null":
                    self._call("use", f"ptr {overrun}")
        if not carries:
            return
        if instruction.opcode == "load":
            (pointer,) = instruction.operands
            source = (
                f"call ptr @hlsgen_read_ahead({self._site()}, i32 {self._object(pointer)}, "
                f"{pointer}, i64 {instruction.type.stored_size}, i64 {instruction.alignment})"
            )
        elif instruction.opcode == "phi":
            source = _phi("ptr", overruns, instruction.labels)
        else:
            source = f"bitcast ptr {overruns[0]} to ptr"
        self._lines.append(f"{_shadow('overrun', instruction.name)} = {source}")

    def _access(self, pointer: Operand, size: object, alignment: int, stored: Type | None) -> None:
        self._call(
            "access",
            self._site(stored=stored or types.VOID),
            f"i32 {self._object(pointer)}",
            str(pointer),
            f"i64 {size}",
            f"i64 {alignment}",
            f"i32 {int(stored is not None)}",
        )

    def _with_fills(self, instruction: Instruction) -> str:
        """The instruction's line, with the runtime's filler in place of undefined operands."""
        line = instruction.line
        operands = instruction.operands[: 2 if instruction.opcode == "shufflevector" else None]
        for operand in reversed(operands):
            if operand.undefined and operand.type.size <= _FILL_SIZE // 2:
                name = f"%fill.{len(self._fills)}"
                self._fills.append(operand.type)
                line = line[: operand.start] + name + line[operand.start + len(operand.text) :]
        return line

    def _instruction(self, instruction: Instruction) -> None:
        opcode, operands, name = instruction.opcode, instruction.operands, instruction.name
        line = self._with_fills(instruction)
        if instruction.intrinsic.startswith("lifetime"):
            return
        self._follow_overruns(instruction)
        if role := role_of(instruction):
            self._channel(instruction, role)
            return
        if opcode == "alloca" and name in self._numbers:
            self._local(instruction)
            return
        if opcode in ("load", "store"):
            stored = operands[0].type if opcode == "store" else None
            size = (stored or instruction.type).stored_size
            if name not in self._read_ahead:
                self._access(operands[-1], size, instruction.alignment, stored)
            line = re.sub(r", align \d+", ", align 1", line) if " atomic " not in line else line
        elif instruction.intrinsic in TRANSFERS:
            target, source, length = operands[:3]
            if source.type.kind is Kind.POINTER:
                self._access(source, self._wide(length), source.alignment, None)
            self._access(target, self._wide(length), target.alignment, types.VOID)
        elif opcode in ("sdiv", "udiv", "srem", "urem"):
            line = f"{name} = {self._division(opcode, *operands)}"
        elif opcode in ("fptosi", "fptoui") and instruction.type.lane.width <= 64:
            line = f"{name} = {self._to_integer(operands[0], instruction.type)}"
        elif instruction.intrinsic in ("minnum", "maxnum"):
            line = f"{name} = {self._extreme(instruction.intrinsic, *operands)}"
        elif opcode == "unreachable":
            self._call("unreachable", self._site())
        self._lines.append(line)
        if len(self._origins.of(Operand(instruction.type, name))) > 1:
            self._track(instruction)

    def _local(self, alloca: Instruction) -> None:
        """Off the stack, a local array may be large, and has an address that outlasts the call."""
        number = self._numbers[alloca.name]
        count = alloca.operands[0].bits if alloca.operands else 1
        self._globals.append(
            f"@hlsgen.local.{number} = internal global [{count} x {alloca.pointee}] "
            f"zeroinitializer, align {alloca.alignment}"
        )
        self._lines.append(f"{alloca.name} = getelementptr i8, ptr @hlsgen.local.{number}, i64 0")
        self._call("place", f"i32 {number}", f"ptr {alloca.name}")

    def _channel(self, call: Instruction, role: Role) -> None:
        number, item = call.operands
        doubled = self._let(f"shl i64 {self._wide(number)}, 1")
        key = "i64 " + self._let(f"or i64 {doubled}, {int(role.decoupled)}")
        if role.takes:
            self._call("get", self._site(), key, "ptr @hlsgen.item")
        elif role is Role.REQUEST:
            self._call("request", self._site(), key, f"i32 {self._object(item)}", str(item))
        else:
            self._lines.append(f"store {item}, ptr @hlsgen.item")
            self._call("put", self._site(), key, "ptr @hlsgen.item")
        if call.name:
            self._lines.append(f"{call.name} = load {call.type}, ptr @hlsgen.item")

    def _division(self, opcode: str, dividend: Operand, divisor: Operand) -> str:
        """Reports a zero divisor, and wraps where the most negative number is divided by -1."""
        type_, lanes = dividend.type, dividend.type.count or 1
        flags = type_.with_lane(types.BIT)
        zero = self._let(f"icmp eq {divisor}, zeroinitializer")
        zero = self._let(f"icmp ne i{lanes} {self._let(f'bitcast {flags} {zero} to i{lanes}')}, 0")
        self._call("divide", self._site(), "i32 " + self._let(f"zext i1 {zero} to i32"))
        if opcode[0] == "u":
            return f"{opcode} {dividend}, {divisor.text}"
        negates = self._let(f"icmp eq {divisor}, {type_.splat(-1)}")
        negated = self._let(f"sub {type_} zeroinitializer, {dividend.text}")
        top = self._let(f"select {flags} {negates}, {type_} {negated}, {dividend}")
        bottom = self._let(f"select {flags} {negates}, {type_} {type_.splat(1)}, {divisor}")
        return f"{opcode} {type_} {top}, {bottom}"

    def _to_integer(self, number: Operand, target: Type) -> str:
        """Truncates, then wraps. NaN and infinity give 0."""
        source, flags = number.type, number.type.with_lane(types.BIT)
        wide = target.with_lane(types.integer(64))
        rest = self._let(f"frem {number}, {source.splat('0x43F0000000000000')}")  # 2 ** 64
        negative = self._let(f"fcmp olt {source} {rest}, zeroinitializer")
        opposite = self._let(f"fneg {source} {rest}")
        size = self._let(f"select {flags} {negative}, {source} {opposite}, {source} {rest}")
        whole = self._let(f"call {wide} @llvm.fptoui.sat({source} {size})")
        negated = self._let(f"sub {wide} zeroinitializer, {whole}")
        signed = self._let(f"select {flags} {negative}, {wide} {negated}, {wide} {whole}")
        return f"{'bitcast' if wide == target else 'trunc'} {wide} {signed} to {target}"

    def _extreme(self, name: str, first: Operand, second: Operand) -> str:
        """C lets `fmin(0.0, -0.0)` be either. The circuit gives the first."""
        flags = first.type.with_lane(types.BIT)
        wins = self._let(f"fcmp {'olt' if name == 'minnum' else 'ogt'} {second}, {first.text}")
        is_nan = self._let(f"fcmp uno {first}, {first.text}")
        return f"select {flags} {self._let(f'or {flags} {wins}, {is_nan}')}, {second}, {first}"


def _phi(type_: str, values: list[str], labels: list[str]) -> str:
    pairs = zip(values, labels, strict=True)
    return f"phi {type_} " + ", ".join(f"[ {value}, {label} ]" for value, label in pairs)


def _shadow(subject: str, name: str) -> str:
    """The variable that says something of the variable `name`."""
    return f'%"{subject} of ' + name[1:].strip('"') + '"'


def _read_ahead(function: Function) -> set[str]:
    """The loads whose values are saved for later, and the casts and phis that carry them.

    `next = a[i + 1]` reads past the end in a loop's last round. That is a fault only if the
    value is then used.
    """
    flow: nx.DiGraph[str] = nx.DiGraph()
    loads, phis = set(), set()
    for each in function.instructions():
        if each.opcode == "load":
            loads.add(each.name)
        elif each.opcode == "phi" or each.opcode in CASTS:
            flow.add_edges_from((source.name, each.name) for source in each.operands if source.name)
            if each.opcode == "phi":
                phis.add(each.name)

    def reached(graph: "nx.DiGraph[str]", starts: set[str]) -> set[str]:
        return {name for layer in nx.bfs_layers(graph, starts & set(graph)) for name in layer}

    return reached(flow, loads & reached(flow.reverse(), phis))
