"""Translates a large helper once for all its calls, where their arguments have the same forms."""

import math
from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace

from hlsgen.analysis.inlining import Helper
from hlsgen.frontend.python.arithmetic import range_of
from hlsgen.frontend.python.builder import Builder
from hlsgen.frontend.python.flow import Forecast
from hlsgen.frontend.python.storage import LENGTHS, Storage
from hlsgen.frontend.python.terms import Op, Routine, Step, Term
from hlsgen.frontend.python.values import ArrayReference, Queue, Scalar, kind_of
from hlsgen.ir.graph import POINTER_WIDTH, Value
from hlsgen.ir.intervals import Interval
from hlsgen.ir.storage import Place
from hlsgen.ir.subroutines import Subroutine
from hlsgen.language.definitions import Definition
from hlsgen.language.types import ScalarType

Arguments = dict[str, object]
Inline = Callable[[Arguments, Hashable | None], object]
"""Translates the helper's body. A copy that several calls share is told apart by their form."""


@dataclass
class _Call:
    """A call's arguments, and what stands for them inside a subroutine."""

    helper: Definition
    passed: list[Term] = field(default_factory=list)
    parameters: list[Term] = field(default_factory=list)
    forms: list[Hashable] = field(default_factory=list)
    is_shareable: bool = True

    def inside(self, value: object, name: str) -> object:
        wanted = self.helper.types.get(name)
        match value:
            case Scalar() if isinstance(wanted, ScalarType):
                term = self._parameter(value.term, name, wanted.width, range_of(wanted))
                term.opaque = kind_of(wanted).format
                return Scalar(term, kind_of(wanted))
            case Scalar() if value.constant is not None:
                self.forms.append((value.kind, repr(value.constant)))
            case Scalar() if value.kind.format:
                self.forms.append(value.kind)
                return Scalar(self._opaque(value.term, name), value.kind)
            case ArrayReference() if value.table and value.pointer.op is Op.INPUT:
                self.forms.append(value.pointer.detail.name)
            case ArrayReference():
                self.forms.append(value.layout)
                length = value.length
                if value.type.length is None:
                    length = Scalar(self._parameter(length.term, name, LENGTHS.width, LENGTHS))
                return ArrayReference(value.layout, self._opaque(value.pointer, name), length)
            case Queue():
                self.forms.append(value.channel.name)
            case Definition() | ScalarType() | None:
                self.forms.append(value)
            case _:
                # An integer with no type has no width that would serve every call.
                self.is_shareable = False
        return value

    def _parameter(self, passed: Term, name: str, width: int, declared: Interval | None) -> Term:
        self.passed.append(passed)
        self.parameters.append(Term(Op.INPUT, [], None, Value(width, name), declared))
        return self.parameters[-1]

    def _opaque(self, passed: Term, name: str) -> Term:
        parameter = self._parameter(passed, name, passed.opaque or POINTER_WIDTH, None)
        parameter.opaque = parameter.detail.width
        return parameter


class Subroutines:
    def __init__(self, builder: Builder, storage: Storage, forecast: Forecast) -> None:
        self._builder, self._storage, self._forecast = builder, storage, forecast
        self.routines: dict[Hashable, Routine] = {}
        """Each after those that it calls."""
        self._results: dict[Routine, object] = {}
        self._copies = Counter[Hashable]()
        self._shared_work = 0
        self._looping: set[Routine] = set()

    def call(self, helper: Definition, arguments: Arguments, inline: Inline) -> object:
        """Scalar arguments must have their parameters' types already."""
        call = _Call(helper)
        inside = {x.arg: call.inside(arguments[x.arg], x.arg) for x in helper.parameters}
        form = (helper, *call.forms)
        if not call.is_shareable or not self._forecast.may_share:
            return inline(arguments, None)
        if form not in self._forecast.shared:
            return self._inline_and_weigh(form, lambda: inline(arguments, None))
        if form not in self.routines:
            self.routines[form] = self._translate(call, lambda: inline(inside, form))
        routine = self.routines[form]
        for parameter, passed in zip(routine.parameters, call.passed, strict=True):
            # So that the checks of where a pointer may lead can follow it.
            parameter.operands += [passed] if parameter.opaque else []
        term = self._builder.add(Op.CALL, *call.passed, detail=routine)
        return self._returned(self._results[routine], term)

    def _inline_and_weigh(self, form: Hashable, inline: Callable[[], object]) -> object:
        builder = self._builder
        work, first = builder.work - self._shared_work, len(builder.steps)
        result = inline()
        self._copies[form] += 1
        copies = self._copies[form]
        helper = Helper(
            builder.work - self._shared_work - work,
            copies,
            math.inf if builder.is_unrolled else copies,
            is_serial=self._has_loop(builder.steps[first - 1 :], first=False),
        )
        if _is_numbers(result) and helper.is_worth_sharing:
            self._forecast.share(form)
        return result

    def _has_loop(self, steps: list[Step], first: bool) -> bool:
        """`first` is whether the first step is the helper's own, and may begin a loop of it."""
        called = (term.detail for step in steps for term in step.terms if term.op is Op.CALL)
        return any(step.loop for step in steps[not first :]) or not self._looping.isdisjoint(called)

    def _translate(self, call: _Call, inline: Callable[[], object]) -> Routine:
        builder, helper = self._builder, call.helper
        work, declared = builder.work - self._shared_work, len(self._storage.arrays)
        subroutine = Subroutine(self._storage.unique(helper.name), helper.location)
        with builder.apart() as steps:
            result = inline()
        self._shared_work = builder.work - work
        taken = {x for routine in self.routines.values() for x in routine.subroutine.arrays}
        made = list(self._storage.arrays.values())[declared:]
        subroutine.arrays = [x for x in made if x.place is Place.LOCAL and x not in taken]
        routine = Routine(subroutine, call.parameters, steps)
        self._results[routine] = result
        self._looping |= {routine} if self._has_loop(steps, first=True) else set()
        return routine

    def _returned(self, value: object, call: Term) -> object:
        if isinstance(value, tuple):
            return tuple(self._returned(item, call) for item in value)
        if not _is_numbers(value):
            raise self._builder.refusal("a shared helper can return only numbers", "")
        if not isinstance(value, Scalar) or value.constant is not None:
            return value
        call.detail.results[value.term] = None
        term = self._builder.add(Op.RESULT, call, value.term, opaque=value.kind.format)
        return replace(value, term=term)


def _is_numbers(value: object) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_numbers, value))
    return value is None or isinstance(value, Scalar)
