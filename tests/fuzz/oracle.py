"""Checks one case: software against the interpreter after each pass, then against the circuit."""

import re
import traceback
from contextlib import closing
from dataclasses import dataclass, field, fields, replace
from pathlib import Path

from hlsgen.api.design import options_for
from hlsgen.api.simulation import Settings, Simulation
from hlsgen.elaborate.compiled import compile_procedure
from hlsgen.errors import Error, Mismatch, Refused
from hlsgen.ir.interpreter import Interpreter
from hlsgen.ir.verifier import verify
from hlsgen.passes import pipeline
from hlsgen.passes.pipeline import OPTIONAL, PASSES
from hlsgen_rtl.ports import Span

_MOST_CYCLES = 20_000_000
_MOST_ITERATIONS = 1_000_000


@dataclass
class Verdict:
    status: str
    """`passed`, `failed`, `refused` by the compiler, or `skipped` for a fault in software."""
    reason: str = ""
    """The same for all cases that end the same way. That of a failure names the stage."""
    detail: str = ""
    features: set[str] = field(default_factory=set)
    """The passes that changed the kernel, and the mechanisms in its circuit."""
    cycles: int = 0


class TimedOut(BaseException):
    """Raised from a signal handler, to end a case."""


class _Unusable(Exception):
    """Software itself cannot run the case."""


def check(case, until=None):
    """If `until` names a stage of the compiler, the circuit is not built."""
    checker = _Checker(case.options)
    try:
        with case.opened() as (source, run):
            checker.check(source, run, until)
    except _Unusable as error:
        return Verdict("skipped", _kind(error.__cause__.reason), str(error.__cause__))
    except (Exception, TimedOut) as error:
        if isinstance(error, Refused) and checker.stage in ("front end", "compiler"):
            return Verdict("refused", _kind(error.reason), str(error))
        detail = str(error) if isinstance(error, Error) else traceback.format_exc(-8)
        stage = _running_pass(error) or checker.stage
        return Verdict("failed", f"{stage}: {_symptom(error)}", detail)
    return Verdict("passed", features=checker.features, cycles=checker.cycles)


def _kind(reason):
    return re.sub(r"`[^`]*`|-?\b\d[\d,]*", "_", reason)


def _running_pass(error):
    """The observer hears of a pass only once it has ended, so one that crashes is found here."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if frame.f_globals is vars(pipeline) and frame.f_locals.get("name") in PASSES:
            if frame.f_code.co_name == "run":
                return frame.f_locals["name"]
    return None


def _symptom(error):
    if isinstance(error, Mismatch | TimedOut):
        return type(error).__name__
    if isinstance(error, Error):
        return _kind(error.reason)
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} in {Path(frame.filename).stem}.{frame.name}"


class _Checker:
    def __init__(self, options):
        names = {each.name for each in fields(Settings)}
        settings = {name: value for name, value in options.items() if name in names}
        self.settings = Settings(**settings, max_cycles=_MOST_CYCLES)
        self.options = options_for({x: options[x] for x in options.keys() - names}, None)
        self.stage = "front end"
        self.features, self.cycles = set(), 0
        self._outline = None
        self._known = []
        """Each call, with an effect that software has agreed with."""

    def check(self, source, run, until):
        self._run = run
        procedure = source.translate()
        self.stage = "compiler"
        compiled = compile_procedure(procedure, self.options, self._observe)
        if until not in (None, "circuit"):
            return
        self.stage = "circuit"
        with closing(Simulation(compiled, self.settings)) as simulation:
            run(simulation)
            self.cycles = sum(outcome.cycles for outcome in simulation.outcomes)
        self.features.add(f"memory {self.options.memory}")

    def _observe(self, stage, function):
        if stage != "structure" and stage not in PASSES:
            return
        outline = _outline(function)
        if outline == self._outline:
            return
        self._outline, self.stage = outline, stage
        verify(function)
        if stage == "structure":
            self._record(function)
        else:
            self._replay(function)
        if stage in OPTIONAL:
            self.features.add(f"pass {stage}")
        self.features.update(f"ordering {name}" for name in function.orderings.values())
        self.stage = "compiler"

    def _record(self, function):
        interpreter, interpreting = Interpreter(function, _MOST_ITERATIONS), False

        def execute(call):
            nonlocal interpreting
            before, interpreting = _copy(call), True
            results = interpreter(call)
            interpreting = False
            self._known.append((before, _effect(results, call)))
            return results

        try:
            self._run(execute)
        except Error as error:
            if interpreting or isinstance(error, Mismatch):
                raise
            raise _Unusable from error

    def _replay(self, function):
        """Equal bits need no second opinion. Others may still be right, as two NaNs are."""
        interpreter = Interpreter(function, _MOST_ITERATIONS)
        for before, effect in self._known:
            call = _copy(before)
            if _effect(interpreter(call), call) != effect:
                self._known = []
                self._record(function)
                return


def _copy(call):
    memory = [Span(span.address, memoryview(bytearray(span.data))) for span in call.memory]
    streams = {name: list(items) for name, items in call.streams.items()}
    return replace(call, memory=memory, streams=streams)


def _effect(results, call):
    streams = {name: list(items) for name, items in call.streams.items()}
    return list(results), [bytes(span.data) for span in call.memory], streams


def _outline(function):
    """All that a pass may change, in a form that is quick to make and to compare."""
    outline = list(function.body.results)
    for node in function.body.walk():
        outline += vars(node).values()
        outline += node.inputs
        for output in node.outputs:
            outline += output, output.width
        for region in node.regions:
            outline += len(region.nodes), *region.arguments, *region.results
    # A pass may put a list in place of an equal one; the items are all here already.
    return [item for item in outline if type(item) is not list]
