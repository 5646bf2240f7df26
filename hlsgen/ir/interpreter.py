"""Runs the region IR in program order, so that a wrong result can be pinned on one pass."""

from bisect import bisect_right
from collections import deque

from hlsgen.errors import CycleLimit, Failure
from hlsgen.ir.calls import Call
from hlsgen.ir.effects import (
    Access,
    Advance,
    Allocate,
    Announce,
    Await,
    Exchange,
    Get,
    Load,
    Put,
    Request,
    Store,
)
from hlsgen.ir.graph import POINTER_WIDTH, Compute, Constant, Node, Region, Value
from hlsgen.ir.lookahead import Guess, Reach
from hlsgen.ir.operations import SLT, ULT, mask, to_signed
from hlsgen.ir.pointers import Offset, Prefetch, Read, Write
from hlsgen.ir.storage import Ends, Place, Stream, bytes_for
from hlsgen.ir.structure import Conditional, Function, Loop
from hlsgen.ir.subroutines import Invoke, Return, Subroutine
from hlsgen_rtl.ports import Span


def interpret(function: Function, call: Call) -> list[int]:
    """The results of one call, starting from the function's initial state."""
    return Interpreter(function)(call)


class _Values(dict[Value, int]):
    def __missing__(self, value: Value) -> int:
        assert isinstance(value, Constant) or not value.width, f"{value} is used before it is set"
        return value.bits if isinstance(value, Constant) else 0


def _strays(load: Load, address: int) -> bool:
    memory = load.memory
    return memory.tolerates_strays and address >= (memory.fence or memory.depth or 0)


class Interpreter:
    """An executor. Like the circuit, it keeps on-chip arrays from call to call."""

    def __init__(self, function: Function, iterations: int = 100_000_000) -> None:
        self._function = function
        self._iterations = iterations
        self._on_chip = {
            array: Span(
                function.on_chip_address(array),
                memoryview(bytearray(array.contents.ljust(array.size or 0, b"\0"))),
            )
            for array in function.arrays
            if array.place is not Place.OUTSIDE
        }

    def __call__(self, call: Call) -> list[int]:
        function = self._function
        self._left = self._iterations
        self._spans = sorted([*call.memory, *self._on_chip.values()], key=lambda s: s.address)
        self._starts = [span.address for span in self._spans]
        self._values = _Values(
            {value: call.scalars[value.name] for value in function.body.arguments}
        )
        for array in function.arrays:
            on_chip = self._on_chip.get(array)
            self._values[array.address] = (
                on_chip.address if on_chip else call.bases.get(array.name, 0)
            )
        self._queues = {
            stream: deque(() if stream.ends is Ends.BOTH else call.streams[stream.name])
            for stream in function.streams
        }
        self._progress: dict[int, int] = {}
        results = self._run(function.body)
        for stream, items in self._queues.items():
            if stream.ends is not Ends.BOTH:
                call.streams[stream.name][:] = items
        return results

    def _run(self, region: Region) -> list[int]:
        values = self._values
        for node in region.nodes:
            operands = [values[value] for value in node.inputs]
            if isinstance(node, Compute):
                output = node.outputs[0]
                values[output] = node.operation.evaluate(
                    operands, node.inputs[0].width, output.width
                )
            else:
                values.update(zip(node.outputs, self._execute(node, operands), strict=False))
        return [values[value] for value in region.results]

    def _execute(self, node: Node, operands: list[int]) -> list[int]:
        match node:
            case Conditional():
                return self._run(node.if_true if operands[0] else node.if_false)
            case Loop():
                return self._loop(node, operands)
            case Invoke():
                callee = node.subroutine
                self._values.update(zip(callee.body.arguments, operands, strict=False))
                self._run(callee.body)
                return [self._values[result] for result in callee.exit.results]
            case Offset():
                step = to_signed(operands[1], node.inputs[1].width) * node.scale
                return [operands[0] + step & mask(POINTER_WIDTH)]
            case Read():
                return [self._read(node, operands[0], node.output.width)]
            case Load() if _strays(node, operands[0]):
                return [mask(node.output.width) // 3]
            case Load():
                return [self._read(node, self._locate(node, operands[0]), node.output.width)]
            case Exchange():
                address, width = self._locate(node, operands[0]), node.output.width
                word = self._read(node, address, width)
                self._write(node, address, operands[1], width, -1)
                return [word]
            case Advance():
                self._progress[node.progress] = operands[0]
            case Await():
                width = node.inputs[0].width
                lead = to_signed(self._progress[node.progress] - operands[0] & mask(width), width)
                assert lead >= 0, "it waits for what comes later"
            case Write():
                self._write(node, operands[0], operands[1], node.inputs[1].width, -1)
            case Store() if not operands[2]:
                pass
            case Store():
                strobe = operands[2] if node.strobe.width > 1 else -1
                address = self._locate(node, operands[0])
                self._write(node, address, operands[1], node.data.width, strobe)
            case Prefetch():
                self._queues[node.stream].append(self._read(node, operands[0], node.stream.width))
            case Request():
                address = self._locate(node, operands[0])
                self._queues[node.stream].append(self._read(node, address, node.memory.width))
            case Put():
                self._queues[node.stream].append(operands[0])
            case Get():
                return [self._take(node, node.stream)]
            case Guess():
                return [operands[0] & operands[1]]
            case Reach():
                return [(SLT if node.signed else ULT).evaluate(operands[:2], node.early.width, 1)]
            case _:
                assert isinstance(node, Announce | Allocate | Subroutine | Return), node
        return []

    def _loop(self, loop: Loop, carried: list[int]) -> list[int]:
        repeat = 1
        while repeat:
            self._left -= 1
            if self._left < 0:
                raise CycleLimit("this loop ran past the limit", loop.location)
            self._values.update(zip(loop.body.arguments, carried, strict=True))
            repeat, *carried = self._run(loop.body)
        return carried

    def _take(self, node: Node, stream: Stream) -> int:
        if not self._queues[stream]:
            raise Failure(f"channel `{stream.name}` is empty", node.location)
        return self._queues[stream].popleft()

    def _locate(self, access: Access, address: int) -> int:
        memory = access.memory
        words = to_signed(address, access.address.width) if access.has_signed_address else address
        start = 0 if memory.shared else self._values[memory.arrays[0].address]
        return start + words * memory.word_size

    def _bytes(self, node: Node, address: int, width: int) -> list[tuple[int, memoryview, int]]:
        """For each byte of a word that exists: its lane, and where it is kept."""
        found = []
        for lane in range(bytes_for(width)):
            if number := bisect_right(self._starts, address + lane):
                span = self._spans[number - 1]
                if address + lane - span.address < len(span.data):
                    found.append((lane, span.data, address + lane - span.address))
        if not found:
            raise Failure("an access lies outside every array", node.location)
        return found

    def _read(self, node: Node, address: int, width: int) -> int:
        lanes = self._bytes(node, address, width)
        return sum(data[at] << 8 * lane for lane, data, at in lanes) & mask(width)

    def _write(self, node: Node, address: int, bits: int, width: int, strobe: int) -> None:
        for lane, data, at in self._bytes(node, address, width):
            if strobe >> lane & 1:
                data[at] = bits >> 8 * lane & 0xFF
