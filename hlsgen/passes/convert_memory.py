"""Memory conversion: accesses through pointers become accesses to words of named memories.

Needs points-to analysis, and leaves no `Offset` or pointer access. Beside each pointer the pass
computes which array it does point into, and how far; the pointer itself stays only if something
else needs it. An access with several possible arrays is steered among their memories. One that
cannot be shown to lie within a word is split. An explicit request stays one if its whole stream
reads whole words of one memory; otherwise it becomes a load and a put.

Sound because an offset never takes a pointer out of its array, and arrays that may overlap share
one memory. A port for each array is an idea of jlm's HLS back end; requests that are apart from
their responses are DAE4HLS's.
"""

from collections import defaultdict
from collections.abc import Callable

from hlsgen.analysis.points_to import Elsewhere, PointsTo, Target, step_alignment
from hlsgen.ir import operations as op
from hlsgen.ir.effects import Load, Put, Request, Store
from hlsgen.ir.graph import POINTER_WIDTH, TRUE, Compute, Constant, Region, Undefined, Value
from hlsgen.ir.pointers import Offset, PointerAccess, Prefetch, Write
from hlsgen.ir.storage import Array, Memory, Place, Stream, bytes_for
from hlsgen.ir.structure import Conditional, Function, Loop, substitute
from hlsgen.ir.subroutines import Invoke, Subroutine
from hlsgen.ir.verifier import UnknownStructure
from hlsgen.passes.builder import Builder
from hlsgen.passes.memory_layout import Layout, width_of
from hlsgen.passes.program import Program
from hlsgen.target.options import Options

_ON_OFFSETS = {op.EQ: op.EQ, op.NE: op.NE, op.ULT: op.SLT, op.ULE: op.SLE, op.SUB: op.SUB}


def convert_memory(program: Program) -> bool:
    _Converter(program.function, program.options).run()
    return True


def _log2(power: int) -> int:
    return power.bit_length() - 1


class _Converter:
    def __init__(self, function: Function, options: Options) -> None:
        self.function = function
        self.points_to = PointsTo(function)
        self.layout = Layout(function, self.points_to, options)
        self.tag_width = len(function.arrays).bit_length()
        self.parts: dict[Value, list[Value]] = {
            array.address: [Constant(self.tag_width, tag), Constant(POINTER_WIDTH, 0)]
            for tag, array in enumerate(function.arrays)
        }
        """For each pointer: the number of its array, and its offset there in units."""
        self.replaced: dict[Value, Value] = {
            array.address: Constant(POINTER_WIDTH, function.on_chip_address(array))
            for array in function.arrays
            if array.place is not Place.OUTSIDE
        }
        self.units = self._choose_units()
        writers: dict[Stream, list[Put | Prefetch]] = defaultdict(list)
        for node in function.body.walk():
            if isinstance(node, Put | Prefetch):
                writers[node.stream].append(node)
        self.direct = {stream for stream in writers if self._is_direct(stream, writers[stream])}

    def run(self) -> None:
        self._region(self.function.body)
        substitute(self.function.body, self.replaced)
        self.function.memories = list(self.layout.memory_of.values())

    def _arrays(self, pointer: Value) -> list[Array]:
        """The arrays that a pointer with an offset may point into; none for any other value."""
        if pointer.width != POINTER_WIDTH or self.layout.is_absolute(pointer):
            return []
        return [target for target in self.points_to.targets(pointer) if isinstance(target, Array)]

    def _choose_units(self) -> dict[Array, int]:
        """The bytes that offsets count: words if possible, so that no index is ever scaled."""
        memories = self.layout.memory_of
        units = {a: memories[a].word_size if a in memories else 1 for a in self.function.arrays}
        pointers = [
            (arrays, self.points_to.alignment(value))
            for node in self.function.body.walk()
            for value in (*node.outputs, *(x for inner in node.regions for x in inner.arguments))
            if (arrays := self._arrays(value))
        ]
        while True:
            before = dict(units)
            for arrays, alignment in pointers:
                units |= dict.fromkeys(arrays, min(alignment, *(units[a] for a in arrays)))
            if units == before:
                return units

    def _is_direct(self, stream: Stream, writers: list[Put | Prefetch]) -> bool:
        memories = set()
        for node in writers:
            if isinstance(node, Put) or self.layout.piece_size(node) < bytes_for(stream.width):
                return False
            memories |= {self.layout.memory_of[target] for target in self.layout.reached(node)}
        return [memory.width for memory in memories] == [stream.width]

    def _parts(self, pointer: Value) -> list[Value]:
        return self.parts.get(pointer) or [Undefined(self.tag_width), Undefined(POINTER_WIDTH)]

    def _region(self, region: Region) -> None:
        b = Builder()
        for node in region.nodes:
            b.location = node.location
            if isinstance(node, PointerAccess):
                self._access(b, node)
            elif isinstance(node, Offset):
                self._offset(b, node)
            else:
                if isinstance(node, Compute):
                    self._compute(b, node)
                elif isinstance(node, Conditional):
                    self._conditional(node)
                elif isinstance(node, Loop):
                    self._loop(node)
                elif isinstance(node, Subroutine):
                    self._subroutine(node)
                elif isinstance(node, Invoke):
                    self._call(node)
                elif node.regions:
                    raise UnknownStructure(node, "memory conversion")
                b.nodes.append(node)
        region.nodes = b.nodes

    def _offset(self, b: Builder, node: Offset) -> None:
        pointer, index = node.inputs[0], b.resize(node.inputs[1], POINTER_WIDTH, signed=True)
        distance = b.emit(op.MUL, index, node.scale)
        self.replaced[node.output] = b.emit(op.ADD, pointer, distance)
        if arrays := self._arrays(pointer):
            unit = self.units[arrays[0]]
            assert step_alignment(node) >= unit
            if node.scale % unit:
                distance = b.shift(op.ASHR, distance, _log2(unit))
            else:
                distance = b.emit(op.MUL, index, node.scale // unit)
            tag, offset = self._parts(pointer)
            self.parts[node.output] = [tag, b.emit(op.ADD, offset, distance)]

    def _compute(self, b: Builder, node: Compute) -> None:
        if node.operation is op.SELECT and self._arrays(node.output):
            pairs = zip(*map(self._parts, node.inputs[1:]), strict=True)
            self.parts[node.output] = [b.emit(op.SELECT, node.inputs[0], *pair) for pair in pairs]
        elif node.operation in _ON_OFFSETS and (arrays := self._arrays(node.inputs[0])):
            if all(self.points_to.targets(value) == {arrays[0]} for value in node.inputs):
                result = b.emit(
                    _ON_OFFSETS[node.operation], *(self.parts[x][1] for x in node.inputs)
                )
                if node.operation is op.SUB:
                    result = b.emit(op.MUL, result, self.units[arrays[0]])
                self.replaced[node.output] = result

    def _conditional(self, node: Conditional) -> None:
        for arm in node.regions:
            self._region(arm)
        for if_true, if_false, output in node.choices:
            if self._arrays(output):
                pairs = zip(self._parts(if_true), self._parts(if_false), strict=True)
                self.parts[output] = [node.add_choice(*pair) for pair in pairs]

    def _loop(self, node: Loop) -> None:
        variables = node.variables
        for variable in variables:
            if self._arrays(variable.before) or self._arrays(variable.output):
                self.parts[variable.before] = [Value(self.tag_width), Value(POINTER_WIDTH)]
        self._region(node.body)
        for initial, before, after, output in variables:
            if before in self.parts:
                triples = zip(*map(self._parts, (initial, before, after)), strict=True)
                self.parts[output] = [node.add_variable(*triple) for triple in triples]

    def _subroutine(self, node: Subroutine) -> None:
        """A pointer's parts follow the other parameters, or results."""
        for parameter in list(filter(self._arrays, node.body.arguments)):
            parts = Value(self.tag_width), Value(POINTER_WIDTH, parameter.name)
            self.parts[parameter] = list(map(node.add_parameter, parts))
        self._region(node.body)
        pointers = filter(self._arrays, node.exit.results)
        node.exit.inputs[-1:-1] = [part for x in pointers for part in self._parts(x)]

    def _call(self, node: Invoke) -> None:
        pairs = zip(node.subroutine.body.arguments, node.arguments, strict=False)
        node.inputs[-1:-1] = [
            part
            for parameter, argument in pairs
            if parameter in self.parts
            for part in self._parts(argument)
        ]
        done = node.outputs.pop()
        for result in list(filter(self._arrays, node.outputs)):
            self.parts[result] = [node.define(Value(x)) for x in (self.tag_width, POINTER_WIDTH)]
        node.define(done)

    def _access(self, b: Builder, access: PointerAccess) -> None:
        if isinstance(access, Prefetch) and access.stream in self.direct:
            (target,) = self.layout.reached(access)
            memory = self.layout.memory_of[target]
            address, _ = self._locate(b, access, target, 0)
            b.nodes.append(Request(memory, access.stream, address, access.location))
            return
        results = self._steer(b, access, self.layout.reached(access))
        if isinstance(access, Prefetch):
            b.nodes.append(Put(access.stream, results[0], access.location))
        else:
            self.replaced.update(zip(access.outputs, results, strict=True))

    def _steer(self, b: Builder, access: PointerAccess, targets: list[Target]) -> list[Value]:
        """Carries out the access on whichever target the pointer names, and gives what it read."""
        if not targets:
            return [] if isinstance(access, Write) else [Undefined(width_of(access))]
        if len(targets) == 1:
            return self._move(b, access, targets[0])
        halves = targets[: len(targets) // 2], targets[len(targets) // 2 :]
        named: Value = Constant(1, 0)
        for target in halves[0]:
            named = b.emit(op.OR, named, self._names(b, access.inputs[0], target))
        arms = []
        for half in halves:
            inner = Builder(access.location)
            arms.append(Region(inner.nodes, results=self._steer(inner, access, half)))
        choice = Conditional(named, arms[0], arms[1], access.location)
        b.nodes.append(choice)
        return [choice.define(Value(value.width)) for value in arms[0].results]

    def _names(self, b: Builder, pointer: Value, array: Target) -> Value:
        assert isinstance(array, Array)
        if self.layout.is_absolute(pointer):
            upper = self.function.on_chip_address(array) >> 32
            return b.emit(op.EQ, b.shift(op.LSHR, pointer, 32), upper)
        return b.emit(op.EQ, self._parts(pointer)[0], self.parts[array.address][0])

    def _locate(
        self, b: Builder, access: PointerAccess, target: Target, skip: int
    ) -> tuple[Value, Value]:
        """The word that holds the byte `skip` past the pointer, and that byte's lane in it."""
        pointer, size = access.inputs[0], self.layout.memory_of[target].word_size
        if target is Elsewhere.UNKNOWN:
            offset, unit = pointer, 1
        elif self.layout.is_absolute(pointer):
            assert isinstance(target, Array)
            offset, unit = b.emit(op.SUB, pointer, self.function.on_chip_address(target)), 1
        else:
            assert isinstance(target, Array)
            offset, unit = self._parts(pointer)[1], self.units[target]
        if skip % unit:
            offset, unit = b.emit(op.MUL, offset, unit), 1
        offset = b.emit(op.ADD, offset, skip // unit)
        lane = b.emit(op.MUL, b.emit(op.AND, offset, size // unit - 1), unit)
        return b.shift(op.ASHR, offset, _log2(size // unit)), lane

    def _move(self, b: Builder, access: PointerAccess, target: Target) -> list[Value]:
        memory, width = self.layout.memory_of[target], width_of(access)
        size, total = self.layout.piece_size(access), bytes_for(width)
        move: Callable[[Builder, Memory, Value, Value, int, Value], Value]
        move = _store if isinstance(access, Write) else _load
        result: Value = Constant(8 * total, 0)
        data = b.resize(access.inputs[1], 8 * total) if isinstance(access, Write) else result
        for skip in range(0, total, size):
            address, lane = self._locate(b, access, target, skip)
            if size == memory.word_size:
                lane = Constant(1, 0)
            piece = b.resize(b.shift(op.LSHR, data, 8 * skip), 8 * size)
            moved = b.resize(move(b, memory, address, lane, size, piece), 8 * total)
            result = b.emit(op.OR, result, b.shift(op.SHL, moved, 8 * skip))
        return [] if isinstance(access, Write) else [b.resize(result, width)]


def _lane_bits(b: Builder, lane: Value) -> Value:
    return b.shift(op.SHL, b.resize(lane, POINTER_WIDTH), 3)


def _load(b: Builder, memory: Memory, address: Value, lane: Value, size: int, _: Value) -> Value:
    load = Load(memory, address, Value(memory.width), b.location)
    b.nodes.append(load)
    return b.resize(b.emit(op.LSHR, load.output, _lane_bits(b, lane)), 8 * size)


def _store(
    b: Builder, memory: Memory, address: Value, lane: Value, size: int, data: Value
) -> Value:
    strobe: Value = TRUE
    word = b.resize(data, memory.width)
    if size < memory.word_size:
        strobe = b.emit(op.SHL, Constant(memory.word_size, op.mask(size)), lane)
        # Copies in every lane cost no logic, where a shift would.
        for doubling in range(_log2(memory.word_size // size)):
            word = b.emit(op.OR, word, b.shift(op.SHL, word, 8 * size << doubling))
    b.nodes.append(Store(memory, address, word, strobe, b.location))
    return data
