"""Advice to do more in each cycle: `--parallel`, and `--bus-width` to bring the data."""

from collections import defaultdict
from collections.abc import Iterator

from hlsgen import dataflow as df
from hlsgen import limits
from hlsgen.compiler import Compiled
from hlsgen.errors import Location
from hlsgen.ir.effects import Access, Effect, Load, Store, end_of
from hlsgen.ir.graph import Compute, Node, Value
from hlsgen.ir.storage import Memory, Place
from hlsgen.ir.structure import Decision, Loop
from hlsgen.report.decisions import is_copied_at, lanes_by_nest
from hlsgen.target.options import BUS_WIDTHS

_STEP = 4
"""How many times wider the advice would make a loop."""
_COSTS = "It costs area, so compare the two, or sweep them with `hlsgen explore`."


class Widening:
    def __init__(self, compiled: Compiled) -> None:
        self._function, self._options = compiled.function, compiled.options
        self._lanes = lanes_by_nest(compiled.function)
        self._memories: dict[df.Loop | None, set[Memory]] = defaultdict(set)
        for element in compiled.graph.elements:
            if element.access:
                self._memories[element.loop].add(element.access[0])
        self._innermost: dict[Location | None, list[Loop]] = defaultdict(list)
        for node in compiled.function.body.walk():
            if isinstance(node, Loop) and not any(isinstance(x, Loop) for x in node.body.walk()):
                self._innermost[node.location].append(node)

    def for_loop(self, loop: df.Loop) -> Iterator[str]:
        """For an innermost loop that only its ports keep from going faster, if anything does."""
        sources, outside = self._innermost[loop.location], self._outside(loop)
        if "parallel" in self._options.disable or not (sources and all(map(_is_regular, sources))):
            return
        if copied := self.copied_by(loop):
            yield from self._wider_bus(copied, "The port of `{}` sets the pace of the copy.")
        elif self._options.parallel == 1:
            yield self._first_lanes(outside)
        elif lanes := self._lanes_of(loop):
            if not lanes.hindrance and self._options.parallel < limits.LANES:
                more = min(2 * self._options.parallel, limits.LANES)
                yield f"The option is what limits its lanes: `--parallel {more}` allows more."
            for memory in (x for x in outside if x is lanes.memory):
                yield from self._wider_bus(memory, "The port of `{}` cannot feed more lanes.")

    def copied_by(self, loop: df.Loop) -> Memory | None:
        """The array that it moves to or from the chip, if the compiler added it for that."""
        copied = (x for x in self._outside(loop) if is_copied_at(self._function, x, loop.location))
        return next(copied, None)

    def _outside(self, loop: df.Loop) -> list[Memory]:
        used = self._memories[loop]
        return [x for x in self._function.memories if x in used and x.place is Place.OUTSIDE]

    def _first_lanes(self, outside: list[Memory]) -> str:
        text = f"`--parallel {_STEP}` does up to {_STEP} iterations' work in a cycle"
        wanted = min(max((_STEP * _element_bits(x) for x in outside), default=0), BUS_WIDTHS[-1])
        if wanted > (self._options.bus_width or 0):
            text += f", and `--bus-width {wanted}` lets each port move as many elements"
        return f"{text}. {_COSTS}"

    def _wider_bus(self, memory: Memory, why: str) -> Iterator[str]:
        now = max(self._options.bus_width or 0, _element_bits(memory))
        if now < BUS_WIDTHS[-1]:
            option = f"`--bus-width {min(_STEP * now, BUS_WIDTHS[-1])}`"
            yield f"{why.format(memory.name)} {option} moves more neighbouring elements in a cycle."

    def _lanes_of(self, loop: df.Loop | None) -> Decision | None:
        while loop and loop.location not in self._lanes:
            loop = loop.outer
        return self._lanes[loop.location] if loop else None


def _element_bits(memory: Memory) -> int:
    return 8 * max(memory.word_size // memory.lanes, 1)


def _is_regular(loop: Loop) -> bool:
    """Counters alone give its test and its addresses, and its accesses need no order."""
    nodes = set(loop.body.walk())
    effects = [x for x in nodes if isinstance(x, Effect)]
    accesses = [x for x in effects if isinstance(x, Access) and not end_of(x)]
    if len(accesses) < len(effects):
        return False
    stored = {x.memory for x in accesses if isinstance(x, Store)}
    if any(x.memory.ordering and x.memory in stored for x in accesses if isinstance(x, Load)):
        return False
    return _are_counted([loop.repeat, *(x.address for x in accesses)], loop, nodes)


def _are_counted(values: list[Value], loop: Loop, nodes: set[Node]) -> bool:
    """Whether they follow by pure operations from what the loop was given."""
    nexts = {x.before: x.after for x in loop.variables}
    seen = set(values)
    while values:
        value = values.pop()
        if value.node in nodes and not isinstance(value.node, Compute):
            return False
        sources = value.node.inputs if value.node and value.node in nodes else []
        new = {*sources, nexts.get(value, value)} - seen
        seen |= new
        values += new
    return True
