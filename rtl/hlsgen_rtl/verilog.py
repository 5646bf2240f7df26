"""An Amaranth design as a flat netlist of word operations, and that netlist as Verilog.

This is the one module that reads Amaranth's private netlist. The Verilog is printed here because
Amaranth's Yosys can neither flatten a design nor write operands of equal widths.
"""

import gc
import operator
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from amaranth.hdl import Const, Elaboratable, Fragment, Signal, Value
from amaranth.lib import wiring

from hlsgen_rtl.ports import Circuit

__all__ = ["component_to_verilog", "to_verilog"]

# Private, and so without type information.
_ir: Any = import_module("amaranth.hdl._ir")
_nir: Any = import_module("amaranth.hdl._nir")


# The netlist.


@dataclass(eq=False, slots=True, repr=False)
class Node:
    """An unsigned word. Operands have equal widths, but for shift amounts and conditions.

    `op` is a key of `MEANINGS`, or `const`, `input`, `register`, `slice`, `cat` (low part first),
    `sext`, `ashr`, `slt`, `not` or `read`. `value` is a constant's bits, a register's initial
    value, a slice's lowest bit or the number of the memory read. Division by 0 gives 0.
    """

    op: str
    width: int
    args: tuple["Node", ...] = ()
    value: int = 0


@dataclass(frozen=True)
class Write:
    """Replaces the bits of a word from `low` up. Of two writes in a cycle, the later wins."""

    enable: Node
    address: Node
    data: Node
    low: int


@dataclass
class Memory:
    """Past its depth, it reads as 0 and ignores writes."""

    name: str
    width: int
    init: Sequence[int]
    attributes: Mapping[str, object]
    writes: list[Write] = field(default_factory=list)


@dataclass
class Netlist:
    nodes: list[Node]
    """Each after its operands."""
    inputs: list[Node]
    """The reset, then the inputs asked for."""
    outputs: list[Node]
    registers: dict[Node, Node]
    """Each register's next value."""
    read_registers: set[Node]
    """Those that are part of a memory."""
    memories: dict[int, Memory]
    names: dict[Node, str]
    traced: dict[tuple[str, ...], Node]

    def write_operands(self) -> list[Node]:
        writes = [write for memory in self.memories.values() for write in memory.writes]
        return [node for write in writes for node in (write.enable, write.address, write.data)]


MEANINGS: dict[str, Callable[..., int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "smul": operator.mul,  # The same bits, but synthesis can trim sign-extended operands.
    "udiv": lambda a, b: b and a // b,
    "urem": lambda a, b: b and a % b,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "shl": lambda a, b: a << min(b, 1 << 16),
    "lshr": operator.rshift,
    "eq": operator.eq,
    "ult": operator.lt,
    "parity": int.bit_count,
    "mux": lambda condition, a, b: a if condition else b,
}


def evaluate(node: Node, values: Sequence[int]) -> int:
    """The value of an operation, given those of its operands."""

    def signed(index: int) -> int:
        sign = 1 << node.args[index].width >> 1
        return (values[index] ^ sign) - sign

    match node.op:
        case "const":
            result = node.value
        case "slice":
            result = values[0] >> node.value
        case "cat":
            result = 0
            for part, value in zip(reversed(node.args), reversed(values), strict=True):
                result = result << part.width | value
        case "sext":
            result = signed(0)
        case "ashr":
            result = signed(0) >> values[1]
        case "slt":
            result = signed(0) < signed(1)
        case "not":
            result = ~values[0]
        case _:
            result = MEANINGS[node.op](*values)
    return result & ((1 << node.width) - 1)


class _Builder:
    """Makes nodes, sharing equal ones and folding constants."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self._known: dict[tuple[str, int, tuple[Node, ...], int], Node] = {}

    def source(self, op: str, width: int, value: int = 0) -> Node:
        self.nodes.append(Node(op, width, (), value))
        return self.nodes[-1]

    def const(self, value: int, width: int) -> Node:
        return self.make("const", width, value=value & ((1 << width) - 1))

    def make(self, op: str, width: int, *args: Node, value: int = 0) -> Node:
        key = (op, width, args, value)
        node = self._known.get(key)
        if node is None:
            fresh = Node(*key)
            node = self._known[key] = (self._fold(fresh) if args else None) or fresh
            if node is fresh:
                self.nodes.append(node)
        return node

    def apply(self, op: str, *args: Node) -> Node:
        return self.make(op, args[-1 if op == "mux" else 0].width, *args)

    def invert(self, node: Node) -> Node:
        return self.apply("not", node)

    def equals(self, node: Node, value: int) -> Node:
        return self.make("eq", 1, node, self.const(value, node.width))

    def slice(self, node: Node, low: int, width: int) -> Node:
        return node if width == node.width else self.make("slice", width, node, value=low)

    def extend(self, node: Node, width: int, signed: bool = False) -> Node:
        if width <= node.width:
            return node
        if signed:
            return self.make("sext", width, node)
        return self.cat([node, self.const(0, width - node.width)])

    def cat(self, parts: Iterable[Node]) -> Node:
        merged: list[Node] = []
        for part in parts:
            if merged and part.op == merged[-1].op == "const":
                low = merged.pop()
                part = self.const(part.value << low.width | low.value, low.width + part.width)
            if part.width:
                merged.append(part)
        if len(merged) < 2:
            return merged[0] if merged else self.const(0, 0)
        return self.make("cat", sum(part.width for part in merged), *merged)

    def floor_divide(self, a: Node, b: Node, remainder: bool) -> Node:
        def negate_if(condition: Node, node: Node) -> Node:
            negated = self.apply("sub", self.const(0, node.width), node)
            return self.apply("mux", condition, negated, node)

        sign_a, sign_b = (self.slice(node, node.width - 1, 1) for node in (a, b))
        a, b, differ = negate_if(sign_a, a), negate_if(sign_b, b), self.apply("xor", sign_a, sign_b)
        rest = self.apply("urem", a, b)
        rounds = self.apply("and", differ, self.invert(self.equals(rest, 0)))
        if remainder:
            return negate_if(sign_b, self.apply("mux", rounds, self.apply("sub", b, rest), rest))
        quotient = self.apply("add", self.apply("udiv", a, b), self.extend(rounds, a.width))
        return negate_if(differ, quotient)

    def _fold(self, node: Node) -> Node | None:
        op, width, args = node.op, node.width, node.args
        if op == "read":
            return None
        known = [arg.value if arg.op == "const" else None for arg in args]
        if width == 0 or None not in known:
            return self.const(evaluate(node, [arg.value for arg in args]), width)
        first, last = args[0], args[-1]
        ones = (1 << last.width) - 1
        match op:
            case "not" if first.op == "not":
                return first.args[0]
            case "slice" if first.op == "slice":
                return self.slice(first.args[0], first.value + node.value, width)
            case "slice" if first.op == "cat":
                parts, low = [], node.value
                for part in first.args:
                    start, end = max(low, 0), min(low + width, part.width)
                    if start < end:
                        parts.append(self.slice(part, start, end - start))
                    low -= part.width
                return self.cat(parts)
            case "mux" if known[0] is not None or args[1] is last:
                return args[1] if known[0] else last
            case "mux" if width == 1 and None not in known[1:]:
                return first if known[1] else self.invert(first)
            case "and" | "or" | "xor" | "add" | "mul" | "smul" | "eq" if known[0] is not None:
                return self.make(op, width, last, first)
            case "and" | "or" if first is last:
                return first
            case "xor" | "sub" | "eq" | "ult" | "slt" if first is last:
                return self.const(op == "eq", width)
            case "and" | "or" if known[1] in (0, ones):
                return first if (known[1] == 0) == (op == "or") else last
            case "xor" | "add" | "sub" if known[1] == 0:
                return first
            case "mul" | "smul" | "udiv" | "urem" if known[1] == 0:
                return last
            case "shl" | "lshr" | "ashr" | "udiv" | "urem" if known[0] == 0:
                return first
            case "eq" if ones == 1 and known[1] is not None:
                return first if known[1] else self.invert(first)
            case "eq" if first.op == "cat" and known[1] is not None:
                top = first.args[-1]
                if top.op == "const" and top.value != known[1] >> first.width - top.width:
                    return self.const(0, 1)
            case "ult" if known[1] == 0 or known[0] == ones:
                return self.const(0, 1)
            case "shl" if known[1] is not None:
                shift = min(known[1], width)
                return self.cat([self.const(0, shift), self.slice(first, 0, width - shift)])
            case "lshr" | "ashr" if known[1] is not None:
                shift = min(known[1], width - (op == "ashr"))
                return self.extend(self.slice(first, shift, width - shift), width, op == "ashr")
        return None


class _FalseLoop(Exception):
    """Words feed one another in a ring, which may open once they are split into bits."""


_BITWISE = {"~": "not", "&": "and", "|": "or", "^": "xor"}
_ARITHMETIC = {"+": "add", "-": "sub", "u//": "udiv", "u%": "urem"}
_SHIFTS = {"<<": "shl", "u>>": "lshr", "s>>": "ashr"}
_WIDEST_SIGNED_PRODUCT = 512  # Verilator's limit.


class _Reader(_Builder):
    """Turns the cells that the outputs depend on into nodes.

    Amaranth numbers each bit, or net: 0 and 1 are constants, a negative one stands for another,
    and the rest are `cell << 16 | bit`. Recursion here stays in Python frames, which need no C
    stack: hence lists, not generators.
    """

    def __init__(self, nir: Any) -> None:
        super().__init__()
        self.nir = nir
        self.clock: int | None = None
        self.registers: dict[Node, Node] = {}
        self.read_registers: set[Node] = set()
        self.memories: dict[int, Memory] = {}
        self.located = {bit: (self.const(bit, 1), 0) for bit in (0, 1)}
        self._words: dict[tuple[int, ...], Node] = {}
        self._pending: list[tuple[Any, Node | Memory]] = []
        self._open: dict[int, int] = {}
        self._split: set[int] = set()
        self._unmatched: dict[int, list[Node]] = {}
        self._exclusive: dict[int, int] = {}
        self._write_ports: dict[int, list[Any]] = {}
        for cell in nir.cells:
            if isinstance(cell, _nir.SyncWritePort):
                self._write_ports.setdefault(cell.memory, []).append(cell)

    def resolve(self, net: int) -> int:
        aliases = []
        while net < 0:
            aliases.append(net)
            net = self.nir.connections[net]
            if len(aliases) > len(self.nir.connections):
                raise self._loop()
        for alias in aliases:
            self.nir.connections[alias] = net
        return net

    def place(self, node: Node, nets: Iterable[int]) -> None:
        self.located.update((net, (node, bit)) for bit, net in enumerate(nets))

    def root(self, nets: Sequence[int]) -> Node:
        while True:
            try:
                return self._word(nets)
            except _FalseLoop:
                self._open.clear()

    def finish(self) -> None:
        """Reads what feeds the registers and memories met so far, and those met on the way."""
        while self._pending:
            cell, target = self._pending.pop()
            if (
                self.resolve(cell.clk) != self.clock
                or cell.clk_edge != "pos"
                or self.resolve(getattr(cell, "arst", 0))
            ):
                raise ValueError(
                    "only the `sync` domain's rising edge, with a synchronous reset, is supported"
                )
            if isinstance(target, Memory):
                if self._may_reach(cell.memory, self.root(cell.addr)):
                    target.writes += self._writes(cell)
            elif isinstance(cell, _nir.FlipFlop):
                self.registers[target] = self.root(cell.data)
            else:
                word = self._read_through(cell)
                self.registers[target] = self.apply("mux", self.root([cell.en]), word, target)
                self.read_registers.add(target)

    def _loop(self) -> Exception:
        self.nir.check_comb_cycles()  # Raises, and names the path.
        return ValueError("the design has a combinational cycle")

    def _word(self, nets: Sequence[int]) -> Node:
        key = tuple(nets)
        if key not in self._words:
            runs: list[list[Any]] = []  # A node, its lowest bit, a width, and copies of the top.
            for net in key:
                node, bit = self.located.get(net) or self._locate(net)
                run = runs[-1] if runs else None
                if run and run[0] is node and bit == run[1] + run[2] and not run[3]:
                    run[2] += 1
                elif run and run[0] is node and bit == run[1] + run[2] - 1:
                    run[3] += 1
                else:
                    runs.append([node, bit, 1, 0])
            self._words[key] = self.cat(
                self.extend(self.slice(node, low, width), width + copies, signed=True)
                for node, low, width, copies in runs
            )
        return self._words[key]

    def _locate(self, net: int) -> tuple[Node, int]:
        net = self.resolve(net)
        if net not in self.located:
            index, bit = net >> 16, net & 0xFFFF
            cell = self.nir.cells[index]
            low, high = self._extent(index, cell, bit)
            first = index << 16 | low
            if first in self._open:
                ring = list(self._open)
                wide = {n >> 16 for n in ring[ring.index(first) :] if self._open[n] > 1}
                if not wide:
                    raise self._loop()
                self._split |= wide
                raise _FalseLoop
            self._open[first] = high - low
            node = self._cell(index, cell, low, high)
            del self._open[first]
            self.place(node, range(first, first + node.width))
        return self.located[net]

    def _extent(self, index: int, cell: Any, bit: int) -> tuple[int, int]:
        """The bits to make along with `bit`; empty if the cell's output is made whole."""
        if index in self._split or isinstance(cell, _nir.PriorityMatch):
            return bit, bit + 1
        if isinstance(cell, _nir.AssignmentList):
            cuts = {0, len(cell.default)}
            for assignment in cell.assignments:
                cuts |= {assignment.start, assignment.start + len(assignment.value)}
            return max(cut for cut in cuts if cut <= bit), min(cut for cut in cuts if cut > bit)
        if isinstance(cell, _nir.Operator) and (cell.operator in _BITWISE or cell.operator == "m"):
            return 0, cell.width
        return 0, 0

    def _cell(self, index: int, cell: Any, low: int, high: int) -> Node:
        match type(cell).__name__:
            case "Operator" if cell.operator in _BITWISE:
                operands = [self._word(nets[low:high]) for nets in cell.inputs]
                return self.apply(_BITWISE[cell.operator], *operands)
            case "Operator" if cell.operator == "m":
                choices = [self._word(nets[low:high]) for nets in cell.inputs[1:]]
                return self.apply("mux", self._word(cell.inputs[0]), *choices)
            case "Operator":
                return self._operator(cell.operator, [self._word(nets) for nets in cell.inputs])
            case "AssignmentList":
                node = self._word(cell.default[low:high])
                for step in cell.assignments:
                    if step.start <= low < step.start + len(step.value):
                        value = self._word(step.value[low - step.start : high - step.start])
                        node = self.apply("mux", self._word([step.cond]), value, node)
                return node
            case "Matches":
                node = self.const(0, 1)
                for pattern in cell.patterns:
                    bits = zip(cell.value, reversed(pattern), strict=True)
                    tested = self._word([net for net, digit in bits if digit != "-"])
                    wanted = int("0" + pattern.replace("-", ""), 2)
                    node = self.apply("or", node, self.equals(tested, wanted))
                return node
            case "PriorityMatch":
                return self._priority(index, cell, low)
            case "Part":
                value = self.extend(self._word(cell.value), cell.width, cell.value_signed)
                offset = self._word(cell.offset)
                offset = self.extend(offset, offset.width + (cell.stride - 1).bit_length())
                if cell.stride > 1:
                    offset = self.apply("mul", offset, self.const(cell.stride, offset.width))
                shifted = self.apply("ashr" if cell.value_signed else "lshr", value, offset)
                return self.slice(shifted, 0, cell.width)
            case "FlipFlop" | "SyncReadPort" as kind:
                width, init = (len(cell.data), cell.init) if kind == "FlipFlop" else (cell.width, 0)
                register = self.source("register", width, init & ((1 << width) - 1))
                self._pending.append((cell, register))
                return register
            case "AsyncReadPort":
                return self._read(cell.memory, self._word(cell.addr))
            case kind:
                what = "a clock used as data" if kind == "Top" else f"an Amaranth {kind}"
                raise ValueError(f"{what} is not supported")

    def _operator(self, symbol: str, operands: list[Node]) -> Node:
        a, b = operands[0], operands[-1]
        match symbol:
            case "-" if len(operands) == 1:
                return self.apply("sub", self.const(0, a.width), a)
            case "b" | "r|":
                return self.invert(self.equals(a, 0))
            case "r&":
                return self.equals(a, -1)
            case "r^":
                return self.make("parity", 1, a)
            case "*":
                signs = {self.slice(node, node.width - 1, 1) for node in operands}
                signed = signs != {self.const(0, 1)} and a.width <= _WIDEST_SIGNED_PRODUCT
                return self.apply("smul" if signed else "mul", a, b)
            case "s//" | "s%":
                return self.floor_divide(a, b, remainder=symbol == "s%")
            case "==":
                return self.make("eq", 1, a, b)
            case "!=":
                return self.invert(self.make("eq", 1, a, b))
            case "u<" | "s<" | "u>=" | "s>=" | "u>" | "s>" | "u<=" | "s<=":
                if symbol[1:] in (">", "<="):
                    a, b = b, a
                less = self.make(f"{symbol[0]}lt", 1, a, b)
                return self.invert(less) if symbol.endswith("=") else less
        return self.apply(_ARITHMETIC.get(symbol) or _SHIFTS[symbol], a, b)

    def _priority(self, index: int, cell: Any, bit: int) -> Node:
        if index not in self._unmatched:
            self._unmatched[index] = [self._word([cell.en])]
            self._exclusive[index] = self._count_exclusive(cell.inputs)
        unmatched = self._unmatched[index]
        rivals = 0 if bit < self._exclusive[index] else bit
        while len(unmatched) <= rivals:
            rival = self._word([cell.inputs[len(unmatched) - 1]])
            unmatched.append(self.apply("and", unmatched[-1], self.invert(rival)))
        return self.apply("and", unmatched[rivals], self._word([cell.inputs[bit]]))

    def _count_exclusive(self, cases: Sequence[int]) -> int:
        """How many of a switch's first cases are distinct constants, and so need no priority."""
        seen: set[str] = set()
        for count, net in enumerate(cases):
            patterns = getattr(self.nir.cells[self.resolve(net) >> 16], "patterns", ["-"])
            if any("-" in pattern or pattern in seen for pattern in patterns):
                return count
            seen.update(patterns)
        return len(cases)

    def _may_reach(self, index: int, address: Node) -> bool:
        return bool(self.nir.cells[index].depth > (address.value if address.op == "const" else 0))

    def _read(self, index: int, address: Node) -> Node:
        cell = self.nir.cells[index]
        if not self._may_reach(index, address):
            return self.const(0, cell.width)
        if index not in self.memories:
            name = "_".join([*self.nir.modules[cell.module_idx].name[1:], cell.name])
            init = [word & ((1 << cell.width) - 1) for word in cell.init]
            memory = self.memories[index] = Memory(name, cell.width, init, cell.attributes)
            self._pending += [(port, memory) for port in self._write_ports.get(index, [])[::-1]]
        return self.make("read", cell.width, self.extend(address, 1), value=index)

    def _writes(self, port: Any) -> list[Write]:
        enables = [self.resolve(net) for net in port.en]
        cuts = [bit for bit, net in enumerate(enables) if bit == 0 or net != enables[bit - 1]]
        address = self.extend(self.root(port.addr), 1)
        return [
            Write(self.root([enables[low]]), address, self.root(port.data[low:high]), low)
            for low, high in zip(cuts, [*cuts[1:], len(enables)], strict=True)
        ]

    def _read_through(self, port: Any) -> Node:
        """What a synchronous port reads, given the writes that it sees in the same cycle."""
        address = self.extend(self.root(port.addr), 1)
        word = self._read(port.memory, address)
        for index in port.transparent_for:
            lanes = []
            for write in self._writes(self.nir.cells[index]):
                hit = self.apply("and", write.enable, self.make("eq", 1, address, write.address))
                old = self.slice(word, write.low, write.data.width)
                lanes.append(self.apply("mux", hit, write.data, old))
            word = self.cat(lanes)
        return word

    def live(self, roots: list[Node]) -> set[Node]:
        live: set[Node] = set()
        memories: set[int] = set()
        while roots:
            node = roots.pop()
            if node not in live:
                live.add(node)
                roots += node.args
                if node.op == "register":
                    roots.append(self.registers[node])
                elif node.op == "read" and node.value not in memories:
                    memories.add(node.value)
                    for write in self.memories[node.value].writes:
                        roots += [write.enable, write.address, write.data]
        return live

    def names(self) -> dict[Node, str]:
        """Names nodes after signals of the modules that compute them."""
        names: dict[Node, str] = {}
        for index, module in enumerate(self.nir.modules):
            for signal, name in module.signal_names.items():
                nets = self.nir.signals[signal]
                net = self.resolve(nets[0]) if nets else 0
                if net > 1 and self.nir.cells[net >> 16].module_idx == index:
                    node, bit = self.located.get(net) or self.located[0]
                    if bit == 0 and node.width == len(nets):
                        names.setdefault(node, "_".join([*module.name[1:], name]))
        return names


@contextmanager
def elaborating() -> Iterator[None]:
    """Lifts the recursion limit, and pauses the garbage collector, which would find nothing."""
    limit, collecting = sys.getrecursionlimit(), gc.isenabled()
    sys.setrecursionlimit(max(limit, 10_000_000))
    gc.disable()
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
        if collecting:
            gc.enable()


@elaborating()
def flatten(
    design: Elaboratable,
    inputs: Sequence[Value],
    outputs: Sequence[Value],
    *,
    named: bool = False,
    trace: bool = False,
) -> Netlist:
    """The logic that `outputs` depend on, without `Print` and `Assert` statements.

    `named` fills `Netlist.names`; `trace` keeps every signal, in `Netlist.traced`.
    """
    ports = [(f"in${i}", signal, _ir.PortDirection.Input) for i, signal in enumerate(inputs)]
    fragment: Any = Fragment.get(design, None)
    prepared = fragment.prepare(ports=ports, hierarchy=("top",))
    nir = _nir.Netlist()
    emitter = _ir.NetlistEmitter(nir, prepared)
    emitter.emit_signal_fields = lambda: None  # Slow, and only for waveform viewers.
    emitter.emit_fragment(prepared.fragment, None)
    reader = _Reader(nir)

    def nets(signal: Value | None) -> list[int]:
        known = isinstance(signal, Signal) and signal in nir.signals
        return [reader.resolve(net) for net in nir.signals[signal]] if known else []

    def read(value: Value) -> Node:
        if bits := nets(value):
            return reader.root(bits)
        constant = value.init if isinstance(value, Signal) else Const.cast(value).value
        return reader.const(constant, len(value))

    sync = prepared.fragment.domains.get("sync")
    reader.clock = next(iter(nets(sync and sync.clk)), None)
    sources = [reader.source("input", width) for width in (1, *map(len, inputs))]
    for node, signal in zip(sources, [sync and sync.rst, *inputs], strict=True):
        # A design that declares `sync` itself has its own reset.
        reader.place(node, [net for net in nets(signal) if 1 < net < 1 << 16])
    results = [read(value) for value in outputs]
    traced = {
        (*module.name, name): read(signal)
        for module in (nir.modules if trace else ())
        for signal, name in module.signal_names.items()
        if len(signal) and nets(signal) != [reader.clock]
    }
    reader.finish()
    live = reader.live([*results, *traced.values()])
    return Netlist(
        nodes=[node for node in reader.nodes if node in live],
        inputs=sources,
        outputs=results,
        registers={node: after for node, after in reader.registers.items() if node in live},
        read_registers=reader.read_registers,
        memories={
            node.value: reader.memories[node.value]
            for node in reader.nodes
            if node.op == "read" and node in live
        },
        names=reader.names() if named else {},
        traced=traced,
    )


# The Verilog.

_STREAM_PINS = {"valid": "tvalid", "ready": "tready", "payload": "tdata"}
_FORMATS = {
    "add": "({} + {})",
    "sub": "({} - {})",
    "mul": "({} * {})",
    "smul": "$unsigned($signed({}) * $signed({}))",
    "udiv": "(|{1} ? {0} / {1} : {1})",
    "urem": "(|{1} ? {0} % {1} : {1})",
    "and": "({} & {})",
    "or": "({} | {})",
    "xor": "({} ^ {})",
    "not": "(~{})",
    "shl": "({} << {})",
    "lshr": "({} >> {})",
    "ashr": "$unsigned($signed({}) >>> {})",
    "eq": "({} == {})",
    "ult": "({} < {})",
    "slt": "($signed({}) < $signed({}))",
    "parity": "(^{})",
    "mux": "({} ? {} : {})",
}
_LONGEST_INLINE = 60
_WORDS_PER_INITIAL = 256  # Yosys reads one block in quadratic time.


@dataclass(frozen=True)
class Pin:
    name: str
    signal: Value
    is_input: bool


def pins(component: wiring.Component) -> list[Pin]:
    """The members of a component under their Verilog names. Those of no width have no pin."""
    found = []
    for path, member, value in component.signature.flatten(component):
        *outer, last = map(str, path)
        name = "_".join([*outer, _STREAM_PINS.get(last, last) if outer else last])
        signal, is_input = Value.cast(value), member.flow == wiring.In
        if len(signal) and not (is_input and isinstance(signal, Const)):
            found.append(Pin(name, signal, is_input))
    return found


def _literal(value: int, width: int) -> str:
    return f"{width}'h{value:x}"


def _range(width: int) -> str:
    return f"[{width - 1}:0] " if width > 1 else ""


def _bare(expression: str) -> str:
    return expression[1:-1] if expression.startswith("(") else expression


def _simulated(line: str) -> list[str]:
    return ["`ifndef SYNTHESIS", line, "`endif"]


class VerilogModule:
    """The `text` of a module, and names for a test bench to reach inside it.

    The `watched` signals are kept even if no output depends on them.
    """

    def __init__(self, component: wiring.Component, name: str, watched: Sequence[Value] = ()):
        ports = pins(component)
        self._taken = {"clk", "rst"}
        for identifier in (name, *(pin.name for pin in ports)):
            if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_$]*", identifier):
                raise ValueError(f"{identifier!r} is not a Verilog name")
        for pin in ports:
            if pin.name in self._taken:
                raise ValueError(f"two ports of {name} are named {pin.name}")
            self._taken.add(pin.name)
        self._taken.add(name)
        inputs = [pin for pin in ports if pin.is_input]
        outputs = [pin for pin in ports if not pin.is_input]
        self.netlist = netlist = flatten(
            component,
            [pin.signal for pin in inputs],
            [*(pin.signal for pin in outputs), *watched],
            named=True,
        )
        self.watched = netlist.outputs[len(outputs) :]
        self._text = dict(zip(netlist.inputs, ["rst", *(pin.name for pin in inputs)], strict=True))
        self._arrays = {key: self._name(memory.name) for key, memory in netlist.memories.items()}

        header = ["input wire clk", "input wire rst"] + [
            f"{'input' if pin.is_input else 'output'} wire {_range(len(pin.signal))}{pin.name}"
            for pin in ports
        ]
        body = [line for key in netlist.memories for line in self._declare_memory(key)]
        body += self._declare_nodes()
        body += [self._update(register) for register in netlist.nodes if register.op == "register"]
        body += [line for key in netlist.memories for line in self._write_memory(key)]
        for pin, node in zip(outputs, netlist.outputs, strict=False):
            body.append(f"assign {pin.name} = {self._text[node]};")
        self.text = "\n".join(
            [
                "// Generated by hlsgen.",
                f"module {name} (",
                ",\n".join(f"  {port}" for port in header),
                ");",
                *(line if line.startswith("`") else f"  {line}" for line in body),
                "endmodule\n",
            ]
        )

    def reference(self, instance: str, node: Node) -> str:
        """An expression, outside `instance`, for a register, a write's operand or an output."""
        return self._text[node] if node.op == "const" else f"{instance}.{self._text[node]}"

    def _name(self, hint: str) -> str:
        # No keyword ends in an underscore and a number.
        stem = re.sub(r"[^A-Za-z0-9]+", "_", hint).strip("_")[-80:]
        stem = stem if stem[:1].isalpha() else f"n{stem}"
        name = f"{stem}_{len(self._taken)}"
        while name in self._taken:
            name += "0"
        self._taken.add(name)
        return name

    def _declare_memory(self, key: int) -> list[str]:
        memory, name = self.netlist.memories[key], self._arrays[key]
        depth, lines = max(len(memory.init), 2), []
        for attribute, value in memory.attributes.items():
            if not re.fullmatch(r"\w+=[\w, -]*", f"{attribute}={value}", re.ASCII):
                raise ValueError(f"the attribute {attribute}={value!r} cannot be put in Verilog")
            text = int(value) if isinstance(value, int) else f'"{value}"'
            lines.append(f"(* {attribute} = {text} *)")
        lines.append(f"reg [{memory.width - 1}:0] {name} [0:{depth - 1}];")
        if not any(memory.init):
            index, zero = self._name("index"), _literal(0, memory.width)
            loop = f"for ({index} = 0; {index} < {depth}; {index} = {index} + 1)"
            clear = f"initial {loop} {name}[{index}] = {zero};"
            return [*lines, f"integer {index};", clear]
        words = [f"  {name}[{i}] = {_literal(w, memory.width)};" for i, w in enumerate(memory.init)]
        for start in range(0, len(words), _WORDS_PER_INITIAL):
            lines += ["initial begin", *words[start : start + _WORDS_PER_INITIAL], "end"]
        return lines

    def _declare_nodes(self) -> list[str]:
        netlist, lines = self.netlist, []
        uses = Counter([arg for node in netlist.nodes for arg in node.args])
        uses.update(netlist.registers.values())
        wired = {*netlist.outputs, *netlist.write_operands()}
        wired |= {node.args[0] for node in netlist.nodes if node.op in ("slice", "sext", "read")}
        self._branches = self._find_branches(uses, wired)
        for node in netlist.nodes:
            if node.op == "input" or node in self._branches:
                continue
            expression = self._expression(node)
            inline = node.op == "slice" or (uses[node] == 1 and node not in netlist.names)
            inline &= node not in wired and len(expression) <= _LONGEST_INLINE
            limit = self._limit(node)
            if node.op == "const" or (inline and node.op != "register" and not limit):
                self._text[node] = expression
                continue
            name = self._text[node] = self._name(netlist.names.get(node, ""))
            declared = f"{_range(node.width)}{name}"
            if node in netlist.read_registers:
                # A block RAM's output has no initial value; to give it one costs logic.
                lines += [f"reg {declared};", *_simulated(f"initial {name} = {expression};")]
            elif node.op == "register":
                lines.append(f"reg {declared} = {expression};")
            elif limit:
                guarded = f"{limit} ? {expression} : {_literal(0, node.width)}"
                lines += ["`ifdef SYNTHESIS", f"wire {declared} = {expression};"]
                lines += ["`else", f"wire {declared} = {guarded};", "`endif"]
            else:
                lines.append(f"wire {declared} = {_bare(expression)};")
        return lines

    def _find_branches(self, uses: Mapping[Node, int], wired: set[Node]) -> set[Node]:
        """The last two muxes before each register: as `if`s, they show its reset and enable."""
        branches = set()
        for node in self.netlist.registers.values():
            for _ in range(2):
                if node.op == "mux" and uses[node] == 1 and node not in wired:
                    branches.add(node)
                    node = node.args[2]
        return branches

    def _limit(self, node: Node) -> str | None:
        """The condition under which a read is in range, if it can be out of range."""
        if node.op != "read":
            return None
        (address,), depth = node.args, len(self.netlist.memories[node.value].init)
        if depth >> address.width:
            return None
        return f"{self._text[address]} < {_literal(depth, address.width)}"

    def _expression(self, node: Node) -> str:
        args = [self._text[arg] for arg in node.args]
        match node.op:
            case "const" | "register":
                return _literal(node.value, node.width)
            case "slice":
                high = node.value + node.width - 1
                return f"{args[0]}[{high}:{node.value}]" if node.width > 1 else f"{args[0]}[{high}]"
            case "cat":
                # Verilator refuses very long lines.
                rows = [", ".join(args[::-1][row : row + 16]) for row in range(0, len(args), 16)]
                return "{" + ",\n    ".join(rows) + "}"
            case "sext":
                width = node.args[0].width
                if width == 1:
                    return f"{{{node.width}{{{args[0]}}}}}"
                return f"{{{{{node.width - width}{{{args[0]}[{width - 1}]}}}}, {args[0]}}}"
            case "read":
                return f"{self._arrays[node.value]}[{args[0]}]"
            case "udiv" if node.width > 64:
                # Icarus 11 can give 0 for a wide division by 1.
                a, b = args
                return f"(|({b} >> 1) ? {a} / {b} : |{b} ? {a} : {b})"
        return _FORMATS[node.op].format(*args)

    def _update(self, register: Node) -> str:
        name, node, arms = self._text[register], self.netlist.registers[register], []
        while node in self._branches:
            condition, value, node = node.args
            arms.append(
                f"if ({_bare(self._text[condition])}) {name} <= {_bare(self._text[value])};"
            )
        if node is not register or not arms:
            arms.append(f"{name} <= {_bare(self._text[node])};")
        return "always @(posedge clk)\n    " + "\n    else ".join(arms)

    def _write_memory(self, key: int) -> list[str]:
        memory, lines = self.netlist.memories[key], []
        for write in memory.writes:
            target = f"{self._arrays[key]}[{self._text[write.address]}]"
            if write.data.width < memory.width:
                target += f"[{write.low + write.data.width - 1}:{write.low}]"
            lines.append(f"  if ({self._text[write.enable]}) {target} <= {self._text[write.data]};")
        return ["always @(posedge clk) begin", *lines, "end"] if lines else []


def component_to_verilog(component: wiring.Component, name: str) -> str:
    """One self-contained Verilog-2005 module, with `clk`, `rst` and the component's members.

    Nested members are joined with `_`; a stream's become `NAME_tvalid`, `_tready` and `_tdata`.
    """
    return VerilogModule(component, name).text


def channel_signals(circuit: Circuit) -> list[Value]:
    """The valid and then the ready of each inner channel."""
    return [signal for pair in circuit.channels.values() for signal in pair]


def circuit_module(circuit: Circuit) -> VerilogModule:
    return VerilogModule(circuit.component, circuit.name, channel_signals(circuit))


def to_verilog(circuit: Circuit) -> str:
    """The circuit as one self-contained module, named `circuit.name`."""
    return circuit_module(circuit).text
