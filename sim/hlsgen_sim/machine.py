"""A netlist compiled to machine code."""

import operator
import time
from collections.abc import Callable, Iterable, Sequence

from hlsgen_rtl.netlist import Memory, Netlist, Node, Write, elaborating, evaluate
from hlsgen_sim import wide
from hlsgen_sim.layout import Block, Field, Layout, Pins, pack, size_of
from hlsgen_sim.native import Function, Library, Pointer, Word, container

_NODES_PER_FUNCTION = 200
"""LLVM takes time quadratic in a block's length, and each cut costs stores and loads."""
_PATIENCE = 20
"""Optimising takes as long as 5 quick builds and saves a quarter of the running time. So it has
paid for itself after 5 / (1/4) quick builds' worth of running, and is done once that has passed."""
_SOURCES = ("const", "input", "register")


class Machine:
    """The state of a netlist, and code that advances it.

    `settle` computes the outputs from the inputs; `step` does so and then passes a clock edge.
    Only `outputs` are computed; `peek` reaches any other node of the netlist.
    """

    def __init__(self, netlist: Netlist, outputs: Sequence[Node]) -> None:
        self.netlist = netlist
        self.pins = Pins.of((n.width for n in netlist.inputs[1:]), (n.width for n in outputs))
        self.io = Block(self.pins.size)
        began = time.perf_counter()
        with elaborating():
            self._program = program = _Program(netlist, outputs, self.pins)
        self.state = Block(program.layout.size)
        for node, field in (program.registers | program.constants).items():
            self.state[field] = node.value
        for key, memory in netlist.memories.items():
            if any(memory.init):
                words, start = pack(memory.init, memory.width), program.memories[key]
                self.state.bytes[start : start + len(words)] = words
        self._load(optimise=False)
        self._credit: float | None = _PATIENCE * (time.perf_counter() - began)

    def _load(self, optimise: bool) -> None:
        self._library = Library(self._program.functions, optimise)
        self.step_address = self._library.address("step")
        self._settle, self._steps = map(self._library.function, ("settle", "steps"))

    def optimise(self) -> None:
        if self._credit is not None:
            self._load(optimise=True)
            self._credit = None

    def charge(self, seconds: float) -> None:
        """Notes time spent running, and recompiles once that is worth it."""
        if self._credit is not None:
            self._credit -= seconds
            if self._credit < 0:
                self.optimise()

    def settle(self) -> None:
        self._settle(self.io.address, self.state.address)

    def step(self, cycles: int = 1) -> None:
        self._steps(self.io.address, self.state.address, cycles)

    def snapshot(self) -> bytes:
        """The registers, and the writes to memories in the last cycle."""
        return self.state.bytes[: self._program.snapshot_size].tobytes()

    def peek(self, nodes: Iterable[Node]) -> list[int]:
        """The present values of any nodes, interpreted."""
        program, values = self._program, dict[Node, int]()
        for node in self.netlist.nodes:
            operands = [values[arg] for arg in node.args]
            if node.op == "input":
                values[node] = self.io[program.inputs[node]]
            elif node.op == "register":
                values[node] = self.state[program.registers[node]]
            elif node.op == "read":
                offset = program.memories[node.value] + operands[0] * size_of(node.width)
                values[node] = self.state[Field(offset, node.width)]
            else:
                values[node] = evaluate(node, operands)
        return [values[node] for node in nodes]


class _Program:
    """Lays out the state, and writes functions of `(pins, state)`.

    Next values go to a second copy of the registers, which the clock edge copies over the first.
    """

    def __init__(self, netlist: Netlist, outputs: Sequence[Node], pins: Pins) -> None:
        self.layout = layout = Layout()
        self.inputs = dict(zip(netlist.inputs, pins.inputs, strict=True))
        self.registers = {n: layout.field(n.width) for n in netlist.nodes if n.op == "register"}
        register_size = layout.reserve(0)
        operands = dict.fromkeys(netlist.write_operands())
        self._saved = {node: layout.field(node.width) for node in operands}
        self.snapshot_size = layout.size
        shadow = layout.reserve(register_size)
        wide_nodes = list(filter(wide.is_wide, netlist.nodes))
        self.constants = {n: layout.field(n.width) for n in wide_nodes if n.op == "const"}
        # Each memory has a word for every address, and those past its depth stay 0.
        self.memories = {
            key: layout.reserve(
                size_of(memory.width) << max((len(memory.init) - 1).bit_length(), 1)
            )
            for key, memory in netlist.memories.items()
        }

        # What to store, and where: in the pins (0) or the state (1).
        stores: dict[Node, list[tuple[int, Field]]] = {}
        for node, field in zip(outputs, pins.outputs, strict=True):
            stores.setdefault(node, []).append((0, field))
        for register, field in self.registers.items():
            after = Field(shadow + field.offset, field.width)
            stores.setdefault(netlist.registers[register], []).append((1, after))
        for node, field in self._saved.items():
            stores.setdefault(node, []).append((1, field))

        logic = self._logic(netlist.nodes, stores)
        writes = self._writes(netlist)
        settle, step, steps = Function("settle", 2), Function("step", 2), Function("steps", 2, 1)
        for part in logic:
            settle.call(part, *settle.pointers)
        for part in (settle, *writes):
            step.call(part, *step.pointers)
        step.pointers[1].copy_from(step.pointers[1] + shadow, register_size)
        with steps.repeat(steps.words[0]):
            steps.call(step, *steps.pointers)
        self.functions = [*logic, *writes, settle, step, steps]
        self.functions += wide.routines().values() if wide_nodes else ()

    def _logic(
        self, nodes: list[Node], stores: dict[Node, list[tuple[int, Field]]]
    ) -> list[Function]:
        needed = set(stores)
        for node in reversed(nodes):
            if node in needed:
                needed.update(node.args)
        order = [n for n in nodes if n in stores or (n in needed and n.op not in _SOURCES)]
        part_of = {node: index // _NODES_PER_FUNCTION for index, node in enumerate(order)}
        homes = {node: (0, field) for node, field in self.inputs.items()}
        homes |= {node: (1, field) for node, field in (self.registers | self.constants).items()}
        kept = [node for node in order if wide.is_wide(node)]
        for node in order:
            kept += [a for a in node.args if a.op not in _SOURCES and part_of[a] != part_of[node]]
        for node in kept:
            if node not in homes:
                if node not in stores:
                    stores[node] = [(1, self.layout.field(node.width))]
                homes[node] = stores[node][0]

        def place(home: tuple[int, Field]) -> Pointer:
            return code.pointers[home[0]] + home[1].offset

        def as_stored(node: Node) -> Word:
            if node.op == "const":
                return code.const(node.value, 8 * size_of(node.width))
            if node in computed:
                return computed[node]
            # Loading again is cheaper than keeping the value in a register until it spills.
            if node not in addresses:
                addresses[node] = place(homes[node])
            return addresses[node].load(size_of(node.width))

        def operand(node: Node) -> Word:
            if node.op == "const":
                return code.const(node.value, container(node.width))
            return as_stored(node).to(container(node.width))

        def row(read: Node) -> Pointer:
            return self._word_at(code, read.value, operand(read.args[0]), size_of(read.width))

        def in_registers(node: Node) -> Word:
            if node.op in _SOURCES:
                return as_stored(node)
            if node.op == "read":
                word = row(node).load(size_of(node.width))
            elif node.op in wide.INSPECTIONS and wide.is_wide(node.args[0]):
                word = wide.inspect(code, node, [place(homes[arg]) for arg in node.args])
            else:
                fetch = as_stored if node.op in _AT_ANY_SIZE else operand
                word = _compute(node, [fetch(arg) for arg in node.args])
            computed[node] = word.to(8 * size_of(node.width))
            return computed[node]

        def in_memory(node: Node) -> Pointer:
            result = place(homes[node])
            if node.op == "read":
                result.copy_from(row(node), size_of(node.width))
            elif node.op in wide.OPERATIONS:
                operands = [place(homes[x]) if wide.is_wide(x) else operand(x) for x in node.args]
                wide.compute(code, node, operands, result)
            elif node.op not in _SOURCES:
                result.store(size_of(node.width), in_registers(node))
            return result

        functions = []
        for start in range(0, len(order), _NODES_PER_FUNCTION):
            code = Function(f"logic{start}", 2)
            computed: dict[Node, Word] = {}
            addresses: dict[Node, Pointer] = {}
            for node in order[start : start + _NODES_PER_FUNCTION]:
                if wide.is_wide(node):
                    result = in_memory(node)
                    for copy in stores.get(node, ()):
                        if copy != homes[node]:
                            place(copy).copy_from(result, size_of(node.width))
                else:
                    if any(x.width > 64 for x in (node, *node.args)):
                        # The quick selector leaves this, and its block so far, to the slow one.
                        code.begin_block()
                    word = in_registers(node)
                    for block, field in stores.get(node, ()):
                        code.pointers[block][field] = word
            functions.append(code)
        return functions

    def _word_at(self, code: Function, key: int, address: Word, size: int) -> Pointer:
        return code.pointers[1] + self.memories[key] + address * size

    def _writes(self, netlist: Netlist) -> list[Function]:
        writes = [(key, m, write) for key, m in netlist.memories.items() for write in m.writes]
        functions, share = [], _NODES_PER_FUNCTION // 4  # A write is about four nodes' code.
        for start in range(0, len(writes), share):
            functions.append(Function(f"writes{start}", 2))
            for key, memory, write in writes[start : start + share]:
                self._write(functions[-1], key, memory, write)
        return functions

    def _write(self, code: Function, key: int, memory: Memory, write: Write) -> None:
        state, size = code.pointers[1], size_of(memory.width)
        address = state[self._saved[write.address]]
        with code.when(state.flag(self._saved[write.enable]) & (address < len(memory.init))):
            place, saved = self._word_at(code, key, address, size), self._saved[write.data]
            if saved.width == memory.width and wide.is_wide(write.data):
                place.copy_from(state + saved.offset, size)
            elif saved.width == memory.width:
                place.store(size, state[saved])
            elif write.low % 8 == 0 and saved.width == 8 * saved.size:
                (place + write.low // 8).store(saved.size, state[saved])
            else:
                old = place.load(size).to(container(memory.width))
                lane = ((1 << saved.width) - 1) << write.low
                place.store(size, old & ~lane | old.like(state[saved]) << write.low)


_WRAPPING: dict[str, Callable[[Word, Word], Word]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "smul": operator.mul,
}
_EXACT: dict[str, Callable[[Word, Word], Word]] = {
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "eq": Word.equals,
    "ult": operator.lt,
}
_AT_ANY_SIZE = frozenset((*_EXACT, "add", "sub", "not", "mux", "slice", "cat"))
"""These take operands as they are stored, which spares LLVM an extension and a truncation."""


def _compute(node: Node, operands: list[Word]) -> Word:
    """An operation on words whose spare bits are 0, and whose result's are too."""
    a, b, width = operands[0], operands[-1], node.width
    bits = 8 * size_of(width) if node.op in _AT_ANY_SIZE else container(width)

    def signed(word: Word) -> Word:
        spare = word.bits - node.args[0].width
        return (word << spare).signed_shift(spare) if spare else word

    if node.op in _EXACT:
        return _EXACT[node.op](a, b).to(bits)
    if node.op in _WRAPPING:
        return _WRAPPING[node.op](a, b).low(width)
    match node.op:
        case "not":
            return a ^ ((1 << width) - 1)
        case "mux" if width == 1:
            return b ^ (a & (operands[1] ^ b))
        case "mux":  # x86 would choose between bytes by a branch.
            return a.choose(operands[1].to(max(bits, 32)), b)
        case "slice":
            word = (a >> node.value if node.value else a).to(bits)
            return word if node.value + width == node.args[0].width else word.low(width)
        case "cat":
            word, low = a.to(bits), node.args[0].width
            for part, operand in zip(node.args[1:], operands[1:], strict=True):
                if part.op != "const" or part.value:
                    word |= operand.to(bits) << low
                low += part.width
            return word
        case "sext":
            return signed(a.to(bits)).low(width)
        case "slt":
            return signed(a).signed_less(signed(b)).to(bits)
        case "parity":
            shift = 1 << (node.args[0].width - 1).bit_length()
            while shift := shift // 2:
                a ^= a >> shift
            return a.to(bits) & 1
        case "ashr":
            return signed(a).signed_shift((b < width).choose(b, width - 1)).low(width)
        case "shl" | "lshr":
            inside = b < width
            amount = inside.choose(b, 0)
            return inside.choose((a << amount).low(width) if node.op == "shl" else a >> amount, 0)
        case "udiv" | "urem":
            if bits == 128:  # LLVM would call a library that the process may not have.
                a, b = a.to(192), b.to(192)
            defined = b.differs(0)
            divisor = defined.choose(b, 1)
            return defined.choose(a // divisor if node.op == "udiv" else a % divisor, 0).to(bits)
    raise AssertionError(f"unknown operation {node.op}")
