"""Runs a kernel under CPython. This is the oracle that circuits are checked against."""

import itertools
import math
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import FrameType, FunctionType, TracebackType
from typing import Any

import numpy as np

from hlsgen.errors import CycleLimit, Error, Failure, Location, Refused
from hlsgen.language import faults, syntax
from hlsgen.language.channels import all_items_read
from hlsgen.language.definitions import Definition
from hlsgen.language.intrinsics import REPLACEMENTS
from hlsgen.language.rewriting import Rewritten
from hlsgen.language.types import I64

_DEFINITION = ".definition"
"""Marks the namespace of a rewritten function."""


@dataclass(frozen=True)
class Watch:
    """A value that the circuit holds in 64 signed bits, for want of a bound."""

    definition: Definition
    span: syntax.Span
    callers: tuple[int, ...]
    """The lines of the calls that lead from the kernel to this copy of a helper."""
    name: str
    location: Location


@dataclass
class Outcome:
    result: Any
    returned_at: Location | None
    """Known in a checked run."""


class Software:
    """With `watches`, even none, runs are checked: they have a limit, and notice overflow."""

    def __init__(self, kernel: Definition, watches: Sequence[Watch] | None = None) -> None:
        self.kernel = kernel
        self.watches = {(w.definition, w.span, w.callers): w for w in watches or ()}
        self.functions: dict[Definition, Rewritten] = {}
        pending = [kernel]
        while pending:
            definition = pending.pop()
            if definition not in self.functions:
                spans = {watch.span for watch in watches or () if watch.definition is definition}
                self.functions[definition] = Rewritten(definition, watches is not None, spans)
                used = [*definition.constants.values(), *definition.defaults.values()]
                pending += [value for value in used if isinstance(value, Definition)]

    def run(self, arguments: Mapping[str, object], limit: float = math.inf) -> Outcome:
        run = _Run(self, limit)
        bound = self.kernel.signature.bind_partial()
        bound.arguments.update(arguments)
        with all_items_read(), np.errstate(all="ignore"):
            try:
                result = run.link()(*bound.args, **bound.kwargs)
            except Exception as error:
                raise _explain(error) from None
        if result is not None and self.kernel.result is None:
            raise Refused(
                f"`{self.kernel.name}` returns a value, but declares no result",
                self.kernel.location,
                "annotate it, as in `-> i32`",
            )
        return Outcome(result, run.returned_at)


class _Run:
    def __init__(self, software: Software, limit: float) -> None:
        self.software = software
        self.limit = limit
        self.iterations: Counter[object] = Counter()
        self.returned_at: Location | None = None

    def link(self) -> FunctionType:
        """Gives each function a namespace of this run's own."""
        hooks = {".tick": self.tick, ".watch": self.watch, ".returned": self.returned}
        functions = {
            definition: FunctionType(
                rewritten.code, {**rewritten.support, **hooks, _DEFINITION: definition}
            )
            for definition, rewritten in self.software.functions.items()
        }

        def linked(value: object) -> object:
            if isinstance(value, Definition):
                return functions[value]
            return REPLACEMENTS.get(id(value), value)

        for definition, function in functions.items():
            function.__globals__.update({k: linked(v) for k, v in definition.constants.items()})
            defaults = {name: linked(value) for name, value in definition.defaults.items()}
            named = {item.arg for item in definition.tree.args.kwonlyargs}
            function.__defaults__ = tuple(v for k, v in defaults.items() if k not in named)
            function.__kwdefaults__ = {k: v for k, v in defaults.items() if k in named}
        return functions[self.software.kernel]

    def tick(self, loop: object, location: Location) -> None:
        self.iterations[loop] += 1
        if self.iterations[loop] > self.limit:
            raise CycleLimit(
                f"in software, this loop is still running after {self.limit:,} iterations",
                location,
                "if it does end, raise --max-cycles",
            )

    def returned(self, value: object, location: Location) -> object:
        self.returned_at = location
        return value

    def watch(self, value: object, site: tuple[Definition, syntax.Span]) -> object:
        if _overflows(value) and (watch := self.software.watches.get((*site, _callers()))):
            raise Failure(
                f"`{watch.name}` overflows the 64 signed bits that the circuit gives it",
                watch.location,
                "give it a type that is wide enough, such as Int[128], or one to wrap to",
            )
        return value


def _overflows(value: object) -> bool:
    if isinstance(value, int):
        return not -(1 << 63) <= value <= I64.highest
    return isinstance(value, tuple) and any(map(_overflows, value))


def _callers() -> tuple[int, ...]:
    lines: list[int] = []
    frame: FrameType | None = sys._getframe(2).f_back
    while frame and _DEFINITION in frame.f_globals:
        lines.insert(0, frame.f_lineno)
        frame = frame.f_back
    return tuple(lines)


def _origin(traceback: TracebackType | None) -> Location | None:
    """The innermost place in the user's code."""
    innermost = None
    while traceback:
        if _DEFINITION in traceback.tb_frame.f_globals:
            innermost = traceback
        traceback = traceback.tb_next
    if innermost is None:
        return None
    definition = innermost.tb_frame.f_globals[_DEFINITION]
    positions = innermost.tb_frame.f_code.co_positions()
    line, _, offset, _ = next(itertools.islice(positions, innermost.tb_lasti // 2, None))
    return syntax.locate(definition.file, definition.lines, line or 1, offset or 0)


def _explain(error: Exception) -> Error:
    location = _origin(error.__traceback__)
    match error:
        case Error():
            return type(error)(error.reason, error.location or location, error.remedy)
        case ZeroDivisionError():
            return faults.DivisionFault("integer division by zero", location)
        case AssertionError():
            detail = f": {error}" if error.args else ""
            return faults.AssertionFault(f"assertion failed{detail}", location)
        case ValueError() | OverflowError():
            return faults.ValueFault(str(error), location)
        case IndexError():
            return faults.IndexFault(str(error), location)
        case UnboundLocalError():
            return faults.Fault("this variable is read before it is assigned", location)
        case RecursionError():
            return Refused("recursion is not supported", location, "write it as a loop")
        case TypeError() | NameError() | AttributeError():
            return Refused(str(error), location)
    return faults.Fault(f"{type(error).__name__}: {error}", location)
