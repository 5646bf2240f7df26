"""Builds the one loop that carries out a state machine's steps.

Every block runs under a predicate, and selects join the paths. No code is copied, as no block runs
twice in a step. The state is one-hot.
"""

from collections import defaultdict
from collections.abc import Iterable
from itertools import zip_longest
from typing import NamedTuple

from networkx.utils import UnionFind

from hlsgen.ir import operations as op
from hlsgen.ir.effects import Emit, Put, Take
from hlsgen.ir.graph import FALSE, TOKEN, TRUE, Compute, Node, Region, Undefined, Value
from hlsgen.ir.storage import Stream
from hlsgen.ir.structure import Conditional, Loop, clone, substitute
from hlsgen.passes.builder import Builder
from hlsgen.passes.streams.steps import Block, Edge, Steps

_Values = dict[Value, Value]
"""What stands for each value of the nest, on one path."""


class _Option(NamedTuple):
    when: Value
    value: Value


class _Arrival(NamedTuple):
    when: Value
    values: _Values
    items: dict[Stream, int]
    """The most that the step has put so far."""


def _nothing(width: int) -> Value:
    return Undefined(width) if width else TOKEN


class MachineLoop:
    def __init__(self, nest: Loop, steps: Steps) -> None:
        self._nest, self._steps = nest, steps
        self._b = Builder(nest.location)
        self._arrivals: dict[Block, list[_Arrival]] = defaultdict(list)
        self._slots: dict[Stream, dict[int, list[_Option]]] = defaultdict(dict)
        self._puts: dict[Stream, Put] = {}

    def build(self) -> list[Node]:
        """The nodes that replace the nest, whose own are used up."""
        steps, loop = self._steps, Loop(self._nest.location)
        loop.copies = self._nest.copies
        steps.entry.is_state = not self._begins_plainly()
        self._live = steps.live_values()
        preamble, first, initial = self._run_to_first_state()
        bits, registers = self._state_bits(), self._registers()
        self._take(bits, registers)
        for block in steps.in_order():
            if self._arrivals[block] or block.is_state:
                self._run(block, self._begun.pop(block) if block.is_state else None)
        self._emit()
        for state, bit in bits.items():
            if bit.node is None and bit != TRUE:
                after = self._any(x.when for x in self._arrivals[state])
                loop.add_variable(TRUE if state is first else FALSE, bit, after)
        for register in dict.fromkeys(registers.values()):
            members = {x for x in registers if registers[x] is register}
            given = (initial[x] for x in self._live[first] if x in members)
            after = self._choose(self._options(steps.states, members), register)
            loop.add_variable(next(given, _nothing(register.width)), register, after)
        for output in self._nest.outputs:
            after = self._choose(self._options([steps.exit], {output}), _nothing(output.width))
            loop.add_variable(_nothing(output.width), Value(output.width), after, output)
        loop.repeat = self._b.invert(self._any(x.when for x in self._arrivals[steps.exit]))
        loop.body.nodes = self._b.nodes
        return [*preamble, loop]

    def _begins_plainly(self) -> bool:
        """Whether only pure operations, and no branch, come before the first state."""
        block = self._steps.entry
        while not block.is_state:
            if block.edges[1:] or not all(isinstance(x, Compute) for x in block.nodes):
                return False
            block = block.edges[0].target
        return True

    def _run_to_first_state(self) -> tuple[list[Node], Block, _Values]:
        block, nodes = self._steps.entry, list[Node]()
        values: _Values = {}
        while not block.is_state:
            nodes += clone(Region(block.nodes), values).nodes
            block, values = block.edges[0].target, self._across(block.edges[0], values)
        return nodes, block, values

    def _across(self, edge: Edge, values: _Values) -> _Values:
        sources = {x: edge.passed.get(x, x) for x in self._live[edge.target]}
        return {x: values.get(source, source) for x, source in sources.items()}

    def _state_bits(self) -> dict[Block, Value]:
        first, *others = self._steps.states
        bits = {state: Value(1, "state") for state in others}
        if others[1:]:
            return {first: Value(1, "state"), **bits}
        return {first: self._b.invert(bits[others[0]]) if others else TRUE, **bits}

    def _registers(self) -> _Values:
        """Values that are passed to one another share a register, unless a state needs both."""
        needed_in: dict[Value, set[Block]] = defaultdict(set)
        for state in self._steps.states:
            for value in self._live[state]:
                needed_in[value].add(state)
        kept, groups = list(needed_in), UnionFind()
        own = {value for values in self._live.values() for value in values}
        for edge in (edge for block in self._steps.blocks for edge in block.edges):
            for pair in (pair for pair in edge.passed.items() if own.issuperset(pair)):
                one, other = (needed_in[groups[x]] for x in pair)
                if one.isdisjoint(other):
                    groups.union(*pair)
                    needed_in[groups[pair[0]]] = one | other
        registers: _Values = {}
        for value in kept:
            register = registers.setdefault(groups[value], Value(value.width))
            register.name = register.name or value.name
        return {value: registers[groups[value]] for value in kept}

    def _take(self, bits: dict[Block, Value], registers: _Values) -> None:
        takes: dict[Stream, Take] = {}
        self._begun: dict[Block, _Arrival] = {}
        for state, bit in bits.items():
            values = {value: registers[value] for value in self._live[state]}
            if get := state.get:
                if get.stream not in takes:
                    reading = {x for x in bits if x.get and x.get.stream is get.stream}
                    item = Value(get.output.width, get.output.name)
                    when = self._in_one_of(reading, bits)
                    takes[get.stream] = Take(get.stream, when, item, get.location)
                values[get.output] = takes[get.stream].output
            self._begun[state] = _Arrival(bit, values, {})
        self._b.nodes += takes.values()

    def _in_one_of(self, states: set[Block], bits: dict[Block, Value]) -> Value:
        if 2 * len(states) <= len(bits):
            return self._any(bit for state, bit in bits.items() if state in states)
        return self._b.invert(self._any(bit for x, bit in bits.items() if x not in states))

    def _merge(self, block: Block) -> _Arrival:
        arrivals, items = self._arrivals[block], dict[Stream, int]()
        for stream, count in (pair for arrival in arrivals for pair in arrival.items.items()):
            items[stream] = max(count, items.get(stream, 0))
        values = {x: self._choose(self._options([block], {x}), None) for x in self._live[block]}
        return _Arrival(self._any(x.when for x in arrivals), values, items)

    def _run(self, block: Block, begun: _Arrival | None) -> None:
        when, values, items = begun or self._merge(block)
        b, body = self._b, Region(block.nodes)
        substitute(body, values)
        outputs = [x for node in body.nodes if not isinstance(node, Put) for x in node.outputs]
        if when == TRUE:
            puts = self._bring_out_puts(body)
            b.nodes += body.nodes
        else:
            guard = Conditional(when, body, Region(), self._nest.location)
            values |= {x: guard.add_choice(x, _nothing(x.width)) for x in outputs}
            puts = self._bring_out_puts(Region([guard]))
            b.nodes += [guard] if body.nodes or guard.outputs else []
        for stream, options in puts.items():
            for number, option in enumerate(options, items.get(stream, 0)):
                self._slots[stream].setdefault(number, []).append(option)
        items = items | {x: items.get(x, 0) + len(options) for x, options in puts.items()}
        tests = [TRUE]
        if block.condition:
            tests = [condition := values.get(block.condition, block.condition), b.invert(condition)]
        for edge, test in zip(block.edges, tests, strict=True):
            if (taken := b.emit(op.AND, when, test)) != FALSE:
                self._arrivals[edge.target].append(
                    _Arrival(taken, self._across(edge, values), items)
                )

    def _bring_out_puts(self, region: Region) -> dict[Stream, list[_Option]]:
        """Removes the puts, and gives each item with whether it is put."""
        found: dict[Stream, list[_Option]] = defaultdict(list)
        for node in region.nodes:
            if isinstance(node, Put):
                self._puts.setdefault(node.stream, node)
                found[node.stream].append(_Option(TRUE, node.inputs[0]))
            elif isinstance(node, Conditional):
                taken, skipped = map(self._bring_out_puts, node.regions)
                for stream in taken | skipped:
                    absent = _Option(FALSE, Undefined(stream.width))
                    for pair in zip_longest(taken[stream], skipped[stream], fillvalue=absent):
                        found[stream].append(_Option(*map(node.add_choice, *pair)))
        region.nodes = [node for node in region.nodes if not isinstance(node, Put)]
        return found

    def _emit(self) -> None:
        for stream, slots in self._slots.items():
            operands = []
            for _, options in sorted(slots.items()):
                operands += self._any(x.when for x in options), self._choose(options, None)
            self._b.nodes.append(Emit(stream, operands, self._puts[stream].location))

    def _options(self, targets: Iterable[Block], members: set[Value]) -> list[_Option]:
        return [
            _Option(arrival.when, arrival.values[value])
            for target in targets
            for value in self._live[target]
            if value in members
            for arrival in self._arrivals[target]
        ]

    def _choose(self, options: list[_Option], usual: Value | None) -> Value:
        """At most one option holds. If none does, any value will do."""
        conditions: dict[Value, list[Value]] = defaultdict(list)
        for when, value in options:
            if not isinstance(value, Undefined):
                conditions[value].append(when)
        if not conditions:
            return usual or options[0].value
        chosen = usual if usual in conditions else max(conditions, key=lambda x: len(conditions[x]))
        assert chosen
        others = [_Option(self._any(whens), x) for x, whens in conditions.items() if x != chosen]
        return self._tree([*others, _Option(FALSE, chosen)]).value

    def _tree(self, options: list[_Option]) -> _Option:
        """The last option stands where no other holds."""
        if not options[1:]:
            return options[0]
        middle = len(options) // 2
        one, other = self._tree(options[:middle]), self._tree(options[middle:])
        either = self._b.emit(op.OR, one.when, other.when)
        if one.value.width:
            return _Option(either, self._b.emit(op.SELECT, one.when, one.value, other.value))
        self._b.nodes.append(node := Conditional(one.when, Region(), Region(), self._nest.location))
        return _Option(either, node.add_choice(one.value, other.value))

    def _any(self, bits: Iterable[Value]) -> Value:
        level = list(bits) or [FALSE]
        while level[1:]:
            pairs = zip_longest(level[::2], level[1::2], fillvalue=FALSE)
            level = [self._b.emit(op.OR, *pair) for pair in pairs]
        return level[0]
