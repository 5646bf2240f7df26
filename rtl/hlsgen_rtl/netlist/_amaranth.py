"""Reads Amaranth's fragments, and makes its commonest objects quickly.

This is the one module that touches Amaranth's private API.
`tests/rtl/test_amaranth_api.py` lists what it relies on.
"""

from collections.abc import Iterator, Mapping, Sequence
from importlib import import_module
from typing import Any

from amaranth.hdl import (
    ClockDomain,
    ClockSignal,
    Const,
    DomainError,
    Elaboratable,
    Format,
    Fragment,
    Instance,
    IOBufferInstance,
    Module,
    ResetSignal,
    Signal,
    Value,
)

from hlsgen_rtl.netlist import _operators as operators
from hlsgen_rtl.netlist._description import (
    ONLY_SYNC,
    Assignment,
    Description,
    Register,
    Scope,
    Storage,
    Wire,
)
from hlsgen_rtl.netlist._nodes import SECTION_MARK, Memory, Node, Write

# Private, and so without type information.
_ast: Any = import_module("amaranth.hdl._ast")
_mem: Any = import_module("amaranth.hdl._mem")

_HERE = (__file__, 0)
"""The source location of what is made here."""

Placed = Mapping[int, tuple[Description, Sequence[Signal]]]
"""The template and the ports of each replica, by the `id` of the empty fragment in its place."""


def may_go_unused(elaboratable: Any) -> None:
    """Stops Amaranth's warning that this object, or any of this class, was never elaborated."""
    elaboratable._MustUse__silence = True


def preload(memory: Any, words: Sequence[int]) -> None:
    """Gives an unsigned memory its first words. Amaranth would take seconds to cast a million."""
    if len(words) > memory.depth or any(word >> memory.shape for word in words):
        raise ValueError(f"the words do not fit {memory.depth} of {memory.shape} bits")
    memory.init._raw[: len(words)] = words


def new_signal(width: int, name: str) -> Signal:
    """`Signal(width, name=name)`, without the casts that take most of that constructor's time."""
    return _signal(name, width, False, 0, False)


def copy_signal(original: Any) -> Signal:
    """Another signal of the same name, shape, initial value and reset."""
    return _signal(
        original.name, original._width, original._signed, original._init, original._reset_less
    )


def _signal(name: str, width: int, signed: bool, init: int, reset_less: bool) -> Signal:
    signal: Any = object.__new__(Signal)
    _ast.DUID.__init__(signal)
    signal.src_loc, signal.name, signal._width, signal._signed = _HERE, name, width, signed
    signal._init, signal._reset_less, signal._attrs, signal._decoder = init, reset_less, {}, None
    signal._format = object.__new__(Format)
    signal._format._chunks = ((signal, ""),)
    made: Signal = signal
    return made


def assign(m: Module, target: Value, value: Value, domain: str = "comb") -> None:
    """`m.d[domain] += target.eq(value)`, without Amaranth's search for conflicts bit by bit.

    They are still refused when the whole design is read, by Amaranth or by `flatten`.
    """
    statement = object.__new__(_ast.Assign)
    statement.src_loc = _HERE
    statement._lhs = target if type(target) is Signal else Value.cast(target)
    statement._rhs = value if type(value) is Signal else Value.cast(value)
    module: Any = m
    module._flush_ctrl()
    module._statements.setdefault(domain, []).append(statement)


def simulator_state(simulator: Any) -> tuple[object, ...]:
    """The value of every signal and memory in Amaranth's own simulator."""
    slots = simulator._engine._state.slots
    return tuple(slot.curr if hasattr(slot, "curr") else tuple(slot.data) for slot in slots)


def empty_fragment() -> Any:
    return Fragment()


def elaborate(design: Elaboratable) -> list[Any]:
    """The design's fragments, the top one first."""
    fragments: list[Any] = [Fragment.get(design, None)]
    for fragment in fragments:
        fragments += [child for child, _, _ in fragment.subfragments]
    return fragments


def translate(
    fragments: Sequence[Any], placed: Placed, inputs: Sequence[Value], outputs: Sequence[Value]
) -> Description:
    """The wires of a `sync` domain that the design does not declare are left undriven."""
    return _Translator(fragments, placed).translate(fragments[0], inputs, outputs)


def _width(value: Any) -> int:
    """`len(value)`, which would make and check a `Shape` for each signal in it."""
    kind = type(value)
    if kind is _ast.Concat:
        return sum([_width(part) for part in value.parts])
    width: int = value._width if kind is Signal else len(value)
    return width


def _is_section(fragment: Any) -> bool:
    first: Any = next(iter(fragment.statements.get("comb", ())), None)
    return type(first) is _ast.Assign and getattr(first.lhs, "name", None) == SECTION_MARK


class _Translator:
    """Recursion here stays in Python frames, which need no C stack: hence lists, not generators."""

    def __init__(self, fragments: Sequence[Any], placed: Placed) -> None:
        self.make = Description()
        self._placed = placed
        self._always = self.make.const(1, 1)
        # Values cannot be hashed. The fragments and the domains keep their identities distinct.
        self._numbers: dict[int, operators.Number] = {}
        self._global: dict[str, Any] = {
            name: domain
            for fragment in reversed(fragments)
            for name, domain in fragment.domains.items()
            if not domain.local or fragment is fragments[0]
        }
        self._assignments: dict[Node, list[Assignment]] = {}
        self._reset_less: set[Node] = set()
        self._enter(Scope(), {})

    def translate(self, top: Any, inputs: Sequence[Value], outputs: Sequence[Value]) -> Description:
        make = self.make
        make.declares_sync = "sync" in self._global
        sync = self._global.get("sync") or self._global.setdefault("sync", ClockDomain("sync"))
        make.clock = self._wire(sync.clk)
        if sync.rst is not None:
            make.reset = self._wire(sync.rst)
        self._fragment(top, Scope(), {})
        self._enter(Scope(), {})
        for signal in inputs:
            if not isinstance(signal, Signal):
                raise TypeError(f"only a signal can be an input, not {signal!r}")
            make.inputs.append(make.source("input", len(signal)))
            make.drive(self._wire(signal), 0, make.inputs[-1], Scope())
        make.outputs = [self._bits(value) for value in outputs]
        make.sort_pieces()
        return make

    def _enter(self, scope: Scope, domains: Mapping[str, Any]) -> None:
        self._scope, self._domains = scope, domains
        self._mentions = self.make.mentions.setdefault(scope, {})

    def _fragment(self, fragment: Any, scope: Scope, domains: Mapping[str, Any]) -> None:
        domains = {**domains, **fragment.domains} if fragment.domains else domains
        for index, (child, name, _) in enumerate(fragment.subfragments):
            self._fragment(child, scope.child(name or f"U${index}", _is_section(child)), domains)
        self._enter(scope, domains)
        if id(fragment) in self._placed:
            template, signals = self._placed[id(fragment)]
            ports = [self._wire(signal) for signal in signals]
            self.make.add_replica(template, ports, *self._clock_and_reset("sync"), scope)
        elif isinstance(fragment, _mem.MemoryInstance):
            self._memory(fragment)
        elif isinstance(fragment, Instance | IOBufferInstance):
            self._black_box(fragment)
        for domain, statements in fragment.statements.items():
            self._statements(statements, self._always)
            self._drive(domain)

    def _drive(self, domain: str) -> None:
        """Turns the assignments so far into drivers."""
        make, assigned, self._assignments = self.make, self._assignments, {}
        if domain == "comb":
            for wire, assignments in assigned.items():
                make.drive_at_once(wire, assignments, self._scope)
            return
        clock, reset = self._clock_and_reset(domain)
        for wire, assignments in assigned.items():
            own_reset = make.const(0, 1) if wire in self._reset_less else reset
            make.drive_on_clock(wire, assignments, clock, own_reset, self._scope)

    def _domain(self, name: str) -> Any:
        if name not in self._domains and name not in self._global:
            domain: Any = self._global.setdefault(name, ClockDomain(name))
            for wire in map(self._wire, (domain.clk, domain.rst)):
                self.make.drive(wire, 0, self.make.unsupported(ONLY_SYNC, 1), self._scope)
        return self._domains.get(name) or self._global[name]

    def _clock_and_reset(self, name: str) -> tuple[Node, Node]:
        domain = self._domain(name)
        reset = self.make.const(0, 1) if domain.rst is None else self._wire(domain.rst)
        if domain.clk_edge != "pos" or domain.async_reset:
            return self.make.unsupported(ONLY_SYNC, 1), reset
        return self._wire(domain.clk), reset

    def _statements(self, statements: Sequence[Any], condition: Node) -> None:
        for statement in statements:
            kind = type(statement)
            if kind is _ast.Assign:
                value = operators.fit(self.make, self._number(statement.rhs), _width(statement.lhs))
                self._assign(statement.lhs, 0, value, condition)
            elif kind is _ast.Switch:
                for taken, case in self._cases(statement, condition):
                    self._statements(case[1], taken)
            elif kind not in (_ast.Print, _ast.Property):
                raise ValueError(f"an Amaranth {kind.__name__} is not supported")

    def _cases(self, switch: Any, condition: Node) -> Iterator[tuple[Node, Any]]:
        patterns = [case[0] for case in switch.cases]
        taken = operators.conditions(self.make, condition, self._bits(switch.test), patterns)
        return zip(taken, switch.cases, strict=True)

    def _assign(self, target: Any, low: int, value: Node, condition: Node) -> None:
        """Sets the bits of `target` from `low` up, all of which exist."""
        make, kind = self.make, type(target)
        if not value.width:
            return
        if kind in (Signal, ClockSignal, ResetSignal):
            assignment = Assignment(condition, low, value)
            self._assignments.setdefault(self._bits(target), []).append(assignment)
        elif kind is _ast.Slice:
            self._assign(target.value, low + target.start, value, condition)
        elif kind is _ast.Operator:  # A change of signedness.
            self._assign(target.operands[0], low, value, condition)
        elif kind is _ast.Concat:
            for part in target.parts:
                low -= self._assign_within(part, low, value, condition)
        elif kind is _ast.SwitchValue:
            for taken, (_, element) in self._cases(target, condition):
                self._assign_within(element, low, value, taken)
        elif kind is _ast.Part:
            offset = self._bits(target.offset)
            starts = range(0, len(target.value), target.stride)[: 1 << offset.width]
            for index, start in enumerate(starts):
                taken = make.apply("and", condition, make.equals(offset, index))
                self._assign_within(target.value, low + start, value, taken)
        else:
            raise ValueError(f"an assignment to an Amaranth {kind.__name__} is not supported")

    def _assign_within(self, target: Any, low: int, value: Node, condition: Node) -> int:
        """Drops the bits that fall outside `target`, and gives its width."""
        width = _width(target)
        start, end = max(low, 0), min(low + value.width, width)
        if start < end:
            self._assign(target, start, self.make.slice(value, start - low, end - start), condition)
        return width

    def _wire(self, signal: Any) -> Node:
        number = self._numbers.get(id(signal))
        if number is None:
            wire = Node("wire", signal._width, (), signal._init & ((1 << signal._width) - 1))
            number = self._numbers[id(signal)] = wire, signal._signed
            self.make.wires[wire] = Wire(signal.name, self._scope)
            if signal._reset_less:
                self._reset_less.add(wire)
        self._mentions[number[0]] = None
        return number[0]

    def _bits(self, value: Any) -> Node:
        return self._wire(value) if type(value) is Signal else self._number(value)[0]

    def _number(self, value: Any) -> operators.Number:
        """Works out shapes on the way: `Value.shape` walks the whole expression each time."""
        kind = type(value)
        if kind is Signal:
            self._wire(value)
        elif kind is ClockSignal:
            return self._wire(self._domain(value.domain).clk), False
        elif kind is ResetSignal:
            if self._domain(value.domain).rst is None and not value.allow_reset_less:
                raise DomainError(f"the domain {value.domain} has no reset")
            return self._clock_and_reset(value.domain)[1], False
        elif id(value) not in self._numbers:
            self._numbers[id(value)] = self._expression(value)
        return self._numbers[id(value)]

    def _expression(self, value: Any) -> operators.Number:
        make, kind = self.make, type(value)
        if kind is Const:
            return make.const(value.value, len(value)), value.shape().signed
        if kind is _ast.Operator:
            operands = [self._number(operand) for operand in value.operands]
            if len(operands) == 1:
                return operators.unary(make, value.operator, *operands)
            return operators.binary(make, value.operator, *operands)
        if kind is _ast.Slice:
            return make.slice(self._bits(value.value), value.start, value.stop - value.start), False
        if kind is _ast.Concat:
            return make.cat([self._bits(part) for part in value.parts]), False
        if kind is _ast.Part:
            whole, offset = self._number(value.value), self._bits(value.offset)
            return operators.select_part(make, whole, offset, value.width, value.stride), False
        if kind is _ast.SwitchValue:
            arms = [self._number(arm) for _, arm in value.cases]
            return operators.choose(make, self._bits(value.test), [x for x, _ in value.cases], arms)
        reason = f"an Amaranth {kind.__name__} is not supported"
        return make.unsupported(reason, len(value)), value.shape().signed

    def _black_box(self, fragment: Any) -> None:
        reason = f"an Amaranth {type(fragment).__name__} is not supported"
        if not hasattr(fragment, "ports"):  # An I/O buffer.
            results = [fragment.i]
        else:
            results = [value for value, direction in fragment.ports.values() if direction == "o"]
        for value in results:
            if isinstance(value, Value):
                self._assign(value, 0, self.make.unsupported(reason, len(value)), self._always)
        self._drive("comb")

    def _memory(self, fragment: Any) -> None:
        make, words = self.make, fragment._data.init._raw
        ports = [*fragment._read_ports, *fragment._write_ports]
        width = len(ports[0]._data) if ports else 0
        if not width:
            return
        init = [word & ((1 << width) - 1) for word in words]
        writes = [self._lanes(port) for port in fragment._write_ports]
        memory = Memory("", width, init, fragment._attrs, [x for lanes in writes for x in lanes])
        clocks = [self._clock_and_reset(port._domain)[0] for port in fragment._write_ports]
        make.storages.append(Storage(memory, clocks, self._scope))
        for port in fragment._read_ports:
            address = make.extend(self._bits(port._addr), 1)
            word = make.make("read", width, address, value=len(make.storages) - 1)
            for index in port._transparent_for:
                word = make.cat([self._forward(lane, address, word) for lane in writes[index]])
            if port._domain != "comb":
                register = make.source("register", width)
                after = make.apply("mux", self._bits(port._en), word, register)
                clock, _ = self._clock_and_reset(port._domain)
                make.registers[register] = Register(after, clock, reads_memory=True)
                word = register
            self._assign(port._data, 0, word, self._always)
        self._drive("comb")

    def _lanes(self, port: Any) -> list[Write]:
        make, enables, data = self.make, self._bits(port._en), self._bits(port._data)
        address, size = make.extend(self._bits(port._addr), 1), data.width // enables.width
        return [
            Write(make.slice(enables, low // size, 1), address, make.slice(data, low, size), low)
            for low in range(0, data.width, size)
        ]

    def _forward(self, write: Write, address: Node, word: Node) -> Node:
        """A lane of `word`, or what is being written to it."""
        make = self.make
        hit = make.apply("and", write.enable, make.make("eq", 1, address, write.address))
        return make.apply("mux", hit, write.data, make.slice(word, write.low, write.data.width))
