"""Describes a design, and each kind of replica in it only once."""

from collections.abc import Callable, Hashable, Sequence
from contextvars import ContextVar
from typing import Any

from amaranth.hdl import Const, Elaboratable, Module, Signal, Value, ValueCastable
from amaranth.lib import wiring

from hlsgen_rtl.netlist._amaranth import (
    copy_signal,
    elaborate,
    empty_fragment,
    may_go_unused,
    translate,
)
from hlsgen_rtl.netlist._description import Description


class _UnusualPort(Exception):
    """A port is an expression, which a stand-in cannot have a copy of."""


class _Template:
    """One component, which is built and read on behalf of all that equal it."""

    def __init__(self, build: Callable[[], wiring.Component]) -> None:
        self.build = build
        self.prototype = prototype = build()
        may_go_unused(prototype)
        self.description: Description | None = None
        self.settings = {name: x for name, x in vars(prototype).items() if _is_setting(x)}
        self.ports: list[Signal] = []
        self.usable = True
        try:
            self.ports = [original for original, _ in self.copy_ports()[1]]
        except _UnusualPort:
            self.usable = False

    def copy_ports(self) -> tuple[dict[str, Any], list[tuple[Signal, Signal]]]:
        """New members by name, and each signal in them with its original."""
        pairs: dict[int, tuple[Signal, Signal]] = {}
        names = self.prototype.signature.members
        return {x: _copy(getattr(self.prototype, x), pairs) for x in names}, list(pairs.values())


def _is_setting(value: object) -> bool:
    """Whether it is neither hardware nor a mutable collection, so that copies can share it."""
    if isinstance(value, wiring.Signature):
        return True
    if isinstance(value, tuple):
        return all(map(_is_setting, value))
    hardware = isinstance(value, Elaboratable | ValueCastable) or hasattr(value, "signature")
    return isinstance(value, Hashable) and not hardware


def _with_attributes(original: object, attributes: dict[str, Any]) -> Any:
    copy = object.__new__(type(original))
    vars(copy).update(attributes)
    return copy


def _copy(port: Any, pairs: dict[int, tuple[Signal, Signal]]) -> Any:
    if type(port) is Signal:
        if id(port) not in pairs:
            pairs[id(port)] = port, copy_signal(port)
        return pairs[id(port)][1]
    if isinstance(port, Const):
        return port
    if isinstance(port, list | tuple):
        return [_copy(each, pairs) for each in port]
    if isinstance(port, ValueCastable):
        view: Any = port.shape()
        return view(_copy(port.as_value(), pairs))
    if isinstance(port, wiring.FlippedInterface):
        return wiring.flipped(_copy(wiring.flipped(port), pairs))
    if not hasattr(port, "signature"):
        raise _UnusualPort
    members = {name: _copy(getattr(port, name), pairs) for name in port.signature.members}
    return _with_attributes(port, vars(port) | members)


class _Reading:
    """The templates of one design."""

    def __init__(self) -> None:
        self.templates: dict[Hashable, _Template] = {}
        self.placed: list[tuple[object, _Template, list[Signal]]] = []

    def describe(
        self, design: Elaboratable, inputs: Sequence[Value], outputs: Sequence[Value]
    ) -> Description:
        while True:
            placed = self.placed = []
            fragments = elaborate(design)
            # A ResetInserter or the like replaces the fragments under it with changed copies.
            present = set(map(id, fragments))
            changed = [template for fragment, template, _ in placed if id(fragment) not in present]
            if not changed:
                break
            for template in changed:
                template.usable = False
        replicas = {id(x): (self._read(template), ports) for x, template, ports in placed}
        return translate(fragments, replicas, inputs, outputs)

    def _read(self, template: _Template) -> Description:
        if template.description is None:
            template.description = self.describe(template.prototype, (), template.ports)
        return template.description

    def stand_in(self, template: _Template) -> Any:
        members, pairs = template.copy_ports()

        def elaborate(platform: object) -> object:
            if _READING.get() is not self or not template.usable:
                return _wired_to(stand_in, template.build())
            self.placed.append((empty_fragment(), template, [copy for _, copy in pairs]))
            return self.placed[-1][0]

        attributes = template.settings | members | {"elaborate": elaborate}
        stand_in = _with_attributes(template.prototype, attributes)
        return stand_in


_READING: ContextVar[_Reading | None] = ContextVar("reading", default=None)


def _wired_to(stand_in: wiring.Component, real: wiring.Component) -> Module:
    m = Module()
    m.submodules.real = real
    sides = (real.signature.flatten(side) for side in (stand_in, real))
    for (_, member, outer), (_, _, inner) in zip(*sides, strict=True):
        target, source = (inner, outer) if member.flow == wiring.In else (outer, inner)
        if not isinstance(target, Const):
            m.d.comb += Value.cast(target).eq(source)
    return m


def describe(
    design: Elaboratable, inputs: Sequence[Value], outputs: Sequence[Value]
) -> Description:
    token = _READING.set(reading := _Reading())
    try:
        return reading.describe(design, inputs, outputs)
    finally:
        _READING.reset(token)


def replicate(key: Hashable, build: Callable[[], wiring.Component]) -> Any:
    """What `build` makes or, while `flatten` elaborates a design, a stand-in for it."""
    reading = _READING.get()
    if reading is None:
        return build()
    template = reading.templates.get(key)
    if template is None:
        template = reading.templates[key] = _Template(build)
    return reading.stand_in(template) if template.usable else build()
