"""A netlist compiled to machine code."""

import operator
import time
from collections.abc import Callable, Iterable, Sequence

from hlsgen_rtl.netlist import Memory, Netlist, Node, Write, elaborating, evaluate
from hlsgen_sim.layout import Block, Field, Layout, Pins, pack, size_of
from hlsgen_sim.native import Function, Library, Pointer, Word, container

_NODES_PER_FUNCTION = 200
"""LLVM takes quadratic time on a long block."""
_PATIENCE = 20
"""Quick builds' worth of running before it pays to optimise: that costs five, and saves 25%."""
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
        for register, field in program.registers.items():
            self.state[field] = register.value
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
        homes |= {node: (1, field) for node, field in self.registers.items()}
        for node in order:
            for arg in node.args:
                if arg.op != "const" and arg not in homes and part_of[arg] != part_of[node]:
                    if arg not in stores:
                        stores[arg] = [(1, self.layout.field(arg.width))]
                    homes[arg] = stores[arg][0]

        def operand(node: Node) -> Word:
            if node.op == "const":
                return code.const(node.value, container(node.width))
            if node in computed:
                return computed[node]
            # Loading again is cheaper than keeping the value in a register until it spills.
            block, field = homes[node]
            return code.pointers[block][field]

        functions = []
        for start in range(0, len(order), _NODES_PER_FUNCTION):
            code = Function(f"logic{start}", 2)
            computed: dict[Node, Word] = {}
            for node in order[start : start + _NODES_PER_FUNCTION]:
                if node.op in _SOURCES:
                    word = operand(node)
                elif node.op == "read":
                    size = size_of(node.width)
                    place = self._word_at(code, node.value, operand(node.args[0]), size)
                    word = computed[node] = place.load(size).to(container(node.width))
                else:
                    word = computed[node] = _compute(node, [operand(arg) for arg in node.args])
                for block, field in stores.get(node, ()):
                    code.pointers[block][field] = word
            functions.append(code)
        return functions

    def _word_at(self, code: Function, key: int, address: Word, size: int) -> Pointer:
        return code.pointers[1] + self.memories[key] + address * size

    def _writes(self, netlist: Netlist) -> list[Function]:
        writes = [(key, m, write) for key, m in netlist.memories.items() for write in m.writes]
        functions, share = [], _NODES_PER_FUNCTION // 4
        for start in range(0, len(writes), share):
            functions.append(Function(f"writes{start}", 2))
            for key, memory, write in writes[start : start + share]:
                self._write(functions[-1], key, memory, write)
        return functions

    def _write(self, code: Function, key: int, memory: Memory, write: Write) -> None:
        state, size = code.pointers[1], size_of(memory.width)
        address = state[self._saved[write.address]]
        with code.when(state.flag(self._saved[write.enable]) & (address < len(memory.init))):
            place, data = self._word_at(code, key, address, size), state[self._saved[write.data]]
            if write.data.width < memory.width:
                old = place.load(size).to(container(memory.width))
                lane = ((1 << write.data.width) - 1) << write.low
                data = old & ~lane | old.like(data) << write.low
            place.store(size, data)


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


def _compute(node: Node, operands: list[Word]) -> Word:
    """An operation on words whose spare bits are 0, and whose result's are too."""
    a, b, width, bits = operands[0], operands[-1], node.width, container(node.width)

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
        case "mux":
            return a.choose(operands[1], b)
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
