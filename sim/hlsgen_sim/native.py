"""A thin way to write LLVM functions from Python, and to compile them.

It prints text directly: llvmlite's own builder would take longer than LLVM does to compile it.
"""

import ctypes
import weakref
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from threading import Thread
from typing import Any

import llvmlite
import llvmlite.binding as llvm

from hlsgen_sim.cache import Entry
from hlsgen_sim.layout import Field

_DECLARATIONS = (
    "declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)",
    "declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)",
)
_LINES_PER_MODULE = 20_000
"""LLVM holds a whole module in memory, at some 300 bytes a line."""


def container(width: int) -> int:
    """The width at which a value is computed. LLVM's quick selector rejects odd widths."""
    return max(-(-width // 64), 1) * 64


def _binary(instruction: str, bits: int | None = None) -> Callable[["Word", "Word | int"], "Word"]:
    def method(self: "Word", other: "Word | int") -> "Word":
        text = f"{instruction} i{self.bits} {self.text}, {self.like(other).text}"
        return self.code.value(text, bits or self.bits)

    return method


@dataclass(slots=True, eq=False)
class Word:
    """An unsigned integer in a function. The left operand gives the width; tests give one bit."""

    code: "Function"
    text: str
    bits: int

    __add__ = _binary("add")
    __sub__ = _binary("sub")
    __mul__ = _binary("mul")
    __floordiv__ = _binary("udiv")
    __mod__ = _binary("urem")
    __and__ = _binary("and")
    __or__ = _binary("or")
    __xor__ = _binary("xor")
    __lshift__ = _binary("shl")
    __rshift__ = _binary("lshr")
    __lt__ = _binary("icmp ult", 1)
    __le__ = _binary("icmp ule", 1)
    equals = _binary("icmp eq", 1)
    differs = _binary("icmp ne", 1)
    signed_less = _binary("icmp slt", 1)
    signed_shift = _binary("ashr")

    def __str__(self) -> str:
        return f"i{self.bits} {self.text}"

    def __invert__(self) -> "Word":
        return self ^ -1

    def like(self, other: "Word | int") -> "Word":
        return other.to(self.bits) if isinstance(other, Word) else self.code.const(other, self.bits)

    def to(self, bits: int) -> "Word":
        if bits == self.bits:
            return self
        return self.code.value(f"{'zext' if bits > self.bits else 'trunc'} {self} to i{bits}", bits)

    def low(self, width: int) -> "Word":
        return self if width >= self.bits else self & ((1 << width) - 1)

    def choose(self, a: "Word", b: "Word | int") -> "Word":
        """`a` if the lowest bit is set, else `b`."""
        return self.code.value(f"select {self.to(1)}, {a}, {a.like(b)}", a.bits)

    def choose_place(self, a: "Pointer", b: "Pointer") -> "Pointer":
        return Pointer(self.code, self.code.define(f"select {self.to(1)}, {a}, {b}"))

    def pointer(self) -> "Pointer":
        return Pointer(self.code, self.code.define(f"inttoptr {self} to ptr"))


@dataclass(slots=True, eq=False)
class Pointer:
    """An address in a function. Indexing by a field loads or stores it."""

    code: "Function"
    text: str

    def __str__(self) -> str:
        return f"ptr {self.text}"

    def __add__(self, offset: Word | int) -> "Pointer":
        index = offset if isinstance(offset, Word) else f"i64 {offset}"
        return Pointer(self.code, self.code.define(f"getelementptr i8, ptr {self.text}, {index}"))

    def load(self, size: int) -> Word:
        return self.code.value(f"load i{8 * size}, ptr {self.text}, align 1", 8 * size)

    def store(self, size: int, value: Word | int) -> None:
        word = value.to(8 * size) if isinstance(value, Word) else self.code.const(value, 8 * size)
        self.code.emit(f"store {word}, {self}, align 1")

    def __getitem__(self, field: Field) -> Word:
        return (self + field.offset).load(field.size).to(container(field.width))

    def __setitem__(self, field: Field, value: Word | int) -> None:
        (self + field.offset).store(field.size, value)

    def flag(self, field: Field) -> Word:
        return (self + field.offset).load(1).to(1)

    def copy_from(self, source: "Pointer", size: int) -> None:
        self.code.emit(f"call void @llvm.memcpy.p0.p0.i64({self}, {source}, i64 {size}, i1 0)")

    def clear(self, size: int) -> None:
        self.code.emit(f"call void @llvm.memset.p0.i64({self}, i8 0, i64 {size}, i1 0)")


class Function:
    """A function of some pointers and then some 64-bit words, which returns a word."""

    def __init__(self, name: str, pointers: int, words: int = 0, *, inline: bool = True) -> None:
        self.name = name
        self.pointers = [Pointer(self, f"%p{index}") for index in range(pointers)]
        self.words = [Word(self, f"%w{index}", 64) for index in range(words)]
        self._attributes = "nounwind" if inline else "nounwind noinline"
        self._locals: list[str] = []
        self.lines: list[str] = []

    @property
    def prototype(self) -> str:
        parameters = ", ".join(map(str, [*self.pointers, *self.words]))
        return f"i64 @{self.name}({parameters}) {self._attributes}"

    def __str__(self) -> str:
        head = f"define {self.prototype} {{"
        return "\n".join([head, *self._locals, *self.lines, "ret i64 0", "}"])

    def emit(self, line: str) -> None:
        self.lines.append(line)

    def define(self, instruction: str) -> str:
        """Gives the name of its result."""
        name = f"%{len(self.lines) + 1}"  # Numbers need no symbol table. The entry block is 0.
        self.lines.append(f"{name} = {instruction}")
        return name

    def value(self, instruction: str, bits: int) -> Word:
        return Word(self, self.define(instruction), bits)

    def const(self, value: int, bits: int = 64) -> Word:
        value &= (1 << bits) - 1
        return Word(self, f"u0x{value:x}" if value >> 63 else f"{value:d}", bits)

    def local(self, size: int) -> Pointer:
        name = f"%local{len(self._locals)}"
        self._locals.append(f"{name} = alloca [{size} x i8], align 8")
        return Pointer(self, name)

    def call(self, callee: "Function | Pointer", *args: Pointer | Word | int) -> Word:
        target = f"@{callee.name}" if isinstance(callee, Function) else callee.text
        listed = ", ".join(str(self.const(arg) if isinstance(arg, int) else arg) for arg in args)
        return self.value(f"call i64 {target}({listed})", 64)

    def leave(self, result: Word | int) -> None:
        self.emit(f"ret {result.to(64) if isinstance(result, Word) else self.const(result)}")
        self.emit(f"unreached{len(self.lines)}:")

    def begin_block(self) -> None:
        label = f"block{len(self.lines)}"
        self.emit(f"br label %{label}\n{label}:")

    @contextmanager
    def when(self, condition: Word) -> Iterator[None]:
        flag, label = condition.to(1), len(self.lines)
        self.emit(f"br {flag}, label %then{label}, label %end{label}\nthen{label}:")
        yield
        self.emit(f"br label %end{label}\nend{label}:")

    @contextmanager
    def repeat(self, count: Word | int) -> Iterator[Word]:
        """A loop, with its index."""
        counter = self.local(8)
        counter.store(8, 0)
        label = f"loop{len(self.lines)}"
        self.emit(f"br label %{label}\n{label}:")
        index = counter.load(8)
        with self.when(index < count):
            yield index
            counter.store(8, index + 1)
            self.emit(f"br label %{label}\nunreached{len(self.lines)}:")


@cache
def _host() -> tuple[Any, str, str]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    features = llvm.get_host_cpu_features().flatten()
    return llvm.Target.from_triple(llvm.get_process_triple()), llvm.get_host_cpu_name(), features


def _dispose(*resources: Any) -> None:
    for resource in resources:
        resource.close()


def _modules(functions: Sequence[Function]) -> Iterator[str]:
    """Each defines some of the functions, and declares the others."""
    ends = accumulate(len(code.lines) for code in functions)
    homes = {code: end // _LINES_PER_MODULE for code, end in zip(functions, ends, strict=True)}
    for module in dict.fromkeys(homes.values()):
        parts = (str(x) if homes[x] == module else f"declare {x.prototype}" for x in functions)
        yield "\n".join([*_DECLARATIONS, *parts])


def _object_code(text: str, machine: Any) -> bytes:
    built: Future[bytes] = Future()

    def build() -> None:
        try:
            with llvm.create_context() as context, llvm.parse_assembly(text, context) as module:
                module.triple = llvm.get_process_triple()
                code = machine.emit_object(module)
            built.set_result(code)
        except Exception as error:
            built.set_exception(error)

    # LLVM is deaf to Ctrl-C, but a thread that waits for it is not.
    Thread(target=build, daemon=True).start()
    return built.result()


class Library:
    """Compiled functions, which last as long as this object does."""

    def __init__(self, functions: Sequence[Function], optimise: bool) -> None:
        target, cpu, features = _host()
        machine = target.create_target_machine(cpu, features, opt=int(optimise), jit=True)
        triple, versions = llvm.get_process_triple(), (llvmlite.__version__, llvm.llvm_version_info)
        settings = repr((triple, cpu, features, versions, optimise))
        objects = []
        for text in _modules(functions):
            entry = Entry("machine code", settings, text)
            if (built := entry.load()) is None:
                entry.store(built := _object_code(text, machine))
            objects.append(built)
        context = llvm.create_context()
        empty = llvm.parse_assembly("", context)
        empty.triple = triple
        self._engine = llvm.create_mcjit_compiler(empty, machine)
        # The engine owns the module, and must go before the context does.
        weakref.finalize(self, _dispose, self._engine, context)
        for built in objects:
            self._engine.add_object_file(llvm.ObjectFileRef.from_data(built))
        self._engine.finalize_object()
        self._arities = {code.name: len(code.pointers) + len(code.words) for code in functions}

    def address(self, name: str) -> int:
        return int(self._engine.get_function_address(name))

    def function(self, name: str) -> Callable[..., int]:
        signature = ctypes.CFUNCTYPE(ctypes.c_uint64, *[ctypes.c_uint64] * self._arities[name])
        return signature(self.address(name))
