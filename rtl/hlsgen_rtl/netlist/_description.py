"""What a design says, before its signals are followed to their drivers.

A term is a `Node` that may also have one of these operations:

- `wire`: a signal. `value` is its initial value, which its undriven bits keep.
- `port`: its operand, which is a term of the replica with the number `value`.
- `unsupported`: an error if it is needed. `value` numbers the reason.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from amaranth.hdl import DriverConflict

from hlsgen_rtl.netlist._builder import Builder
from hlsgen_rtl.netlist._nodes import Memory, Node, Place

ONLY_SYNC = "only the `sync` domain's rising edge, with a synchronous reset, is supported"


class Scope(NamedTuple):
    """Where a submodule is."""

    path: tuple[str, ...] = ()
    section: Place = ()
    local: tuple[str, ...] = ()
    """The end of `path` that lies inside the section."""

    def child(self, name: str, is_section: bool = False) -> "Scope":
        path, local = (*self.path, name), (*self.local, name)
        if is_section:
            return Scope(path, (*self.section, "_".join(local)))
        return Scope(path, self.section, local)

    def around(self, inner: "Scope") -> "Scope":
        """Where a submodule of a replica is, if the replica is here."""
        path = self.path + inner.path
        if not inner.section:
            return Scope(path, self.section, self.local + inner.local)
        first = "_".join((*self.local, inner.section[0]))
        return Scope(path, (*self.section, first, *inner.section[1:]), inner.local)


class Piece(NamedTuple):
    """What drives a signal's bits from `low` up."""

    low: int
    term: Node
    scope: Scope


@dataclass(slots=True)
class Wire:
    name: str
    home: Scope
    """The first submodule to mention it, children before parents: for a port, its component."""
    pieces: list[Piece] = field(default_factory=list)

    @property
    def is_anonymous(self) -> bool:
        return not self.name or self.name.startswith("$")


class Register(NamedTuple):
    after: Node
    clock: Node
    reads_memory: bool = False


class Storage(NamedTuple):
    memory: Memory
    """Its writes are terms."""
    clocks: list[Node]
    scope: Scope


class Replica(NamedTuple):
    template: "Description"
    scope: Scope
    outside: dict[Node, Node]
    """The term that feeds each of the template's ports."""


class Assignment(NamedTuple):
    condition: Node
    low: int
    value: Node


class Description(Builder):
    def __init__(self) -> None:
        super().__init__()
        self.wires: dict[Node, Wire] = {}
        self.mentions: dict[Scope, dict[Node, None]] = {}
        self.registers: dict[Node, Register] = {}
        self.storages: list[Storage] = []
        self.replicas: list[Replica] = []
        self.reasons: list[str] = []
        self.inputs: list[Node] = []
        self.outputs: list[Node] = []
        self.clock = self.reset = self.const(0, 1)
        """The wires of the `sync` domain."""
        self.declares_sync = False

    def unsupported(self, reason: str, width: int) -> Node:
        self.reasons.append(reason)
        return self.source("unsupported", width, len(self.reasons) - 1)

    def drive(self, wire: Node, low: int, term: Node, scope: Scope) -> None:
        if term.width:
            self.wires[wire].pieces.append(Piece(low, term, scope))

    def drive_at_once(self, wire: Node, assignments: Sequence[Assignment], scope: Scope) -> None:
        initial = self.const(wire.value, wire.width)
        for low, term in self._outcomes(initial, assignments):
            self.drive(wire, low, term, scope)

    def drive_on_clock(
        self, wire: Node, assignments: Sequence[Assignment], clock: Node, reset: Node, scope: Scope
    ) -> None:
        """Makes a register for each run of assigned bits."""
        runs: list[tuple[int, list[Node]]] = []
        end = -1
        for low, term in self._outcomes(wire, assignments):
            if low != end:
                runs.append((low, []))
            initial = self.const(wire.value >> low, term.width)
            runs[-1][1].append(self.apply("mux", reset, initial, term))
            end = low + term.width
        for low, terms in runs:
            after = self.cat(terms)
            initial = self.const(wire.value >> low, after.width)
            register = self.source("register", after.width, initial.value)
            self.registers[register] = Register(after, clock)
            self.drive(wire, low, register, scope)

    def _outcomes(self, default: Node, assignments: Sequence[Assignment]) -> list[tuple[int, Node]]:
        """The value of each range of bits that the same assignments cover. The last one wins."""
        if len(assignments) == 1:  # As for most signals.
            condition, low, value = assignments[0]
            if condition.op == "const" and condition.value:
                return [(low, value)]
        cuts = sorted({cut for _, low, value in assignments for cut in (low, low + value.width)})
        ranges = list(pairwise(cuts))
        terms: dict[int, Node] = {}
        for condition, start, value in assignments:
            covered = slice(bisect_left(cuts, start), bisect_left(cuts, start + value.width))
            for low, high in ranges[covered]:
                term = self.slice(value, low - start, high - low)
                if condition.op != "const" or not condition.value:
                    before = terms.get(low) or self.slice(default, low, high - low)
                    term = self.apply("mux", condition, term, before)
                terms[low] = term
        return [(low, terms[low]) for low in cuts if low in terms]

    def add_replica(
        self, template: "Description", ports: list[Node], clock: Node, reset: Node, scope: Scope
    ) -> None:
        """`ports` are wires that match the template's `outputs`."""
        outside = dict(zip(template.outputs, ports, strict=True))
        for inner, outer in outside.items():
            for low, term, _ in template.wires[inner].pieces:
                bits = template.slice(inner, low, term.width)
                self.drive(outer, low, Node("port", term.width, (bits,), len(self.replicas)), scope)
        if not template.declares_sync:
            outside |= {template.clock: clock, template.reset: reset}
        self.replicas.append(Replica(template, scope, outside))

    def sort_pieces(self) -> None:
        """Orders each wire's pieces, and refuses those that overlap."""
        for wire in self.wires.values():
            if len(wire.pieces) > 1:
                wire.pieces.sort(key=lambda piece: piece.low)
                for first, second in pairwise(wire.pieces):
                    if first.low + first.term.width > second.low:
                        one, other = (".".join(("top", *x.scope.path)) for x in (first, second))
                        raise DriverConflict(
                            f"bit {second.low} of {wire.name} is driven from {one} and from {other}"
                        )
