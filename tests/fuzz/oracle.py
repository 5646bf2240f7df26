"""Checks one case: software against the circuit, and against the interpreter after each pass.

The interpreter is far slower than the circuit, so it runs a long case only to name the pass that
made it fail. The IR is always verified after each pass, and a pass that says it changed nothing
is held to that.
"""

import re
import subprocess
import traceback
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, fields, replace
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile
from unittest.mock import patch

from hlsgen.api.design import Design, options_for
from hlsgen.api.simulation import Settings, Simulation
from hlsgen.compiler import compile_procedure
from hlsgen.errors import CycleLimit, Error, Mismatch, Refused
from hlsgen.frontend.structurer import structure
from hlsgen.ir.interpreter import Interpreter
from hlsgen.ir.processes import processes_of
from hlsgen.ir.structure import regions_of
from hlsgen.ir.tasks import blocks_in, task_of
from hlsgen.ir.verifier import verify
from hlsgen.passes.pipeline import OPTIONAL, PASSES, run_passes
from hlsgen_rtl.ports import Span
from tests.fuzz.coverage import recording, recording_savings
from tests.fuzz.reference import Disagreement
from tests.tools import require

_MOST_CYCLES = 20_000_000
_SPARE_ITERATIONS = 100_000


@dataclass
class Verdict:
    status: str
    """`passed`, `failed`, `refused` by the compiler, or `skipped` as it never ends."""
    reason: str = ""
    """The same for all cases that end the same way. That of a failure names the stage."""
    detail: str = ""
    features: set[str] = field(default_factory=set)
    """The passes that changed the kernel, and its circuit's savings, mechanisms and hardware."""
    cycles: int = 0

    @property
    def stage(self):
        return self.reason.partition(":")[0] if self.status == "failed" else None

    @property
    def timed_out(self):
        return self.reason.endswith("TimedOut")


class TimedOut(BaseException):
    """Raised from a signal handler, to end a case."""


class UnreportedChange(AssertionError):
    """The pipeline would go on with stale analyses."""


class TiedTasks(Exception):
    """A task waits for the result of another, which may never end. Only C may ask for that."""


class _Unusable(Exception):
    """Software itself cannot run the case. No generator means that, but a loop may be endless."""


def check(case, circuit=True):
    """Without `circuit`, the interpreter runs what the passes leave, and nothing is lowered."""
    if case.needs_circuit:
        return attempt(case, circuit=True, each_pass=False)
    verdict = attempt(case, circuit, each_pass=case.is_short)
    if verdict.stage in ("circuit", "passes") and not (case.is_short or verdict.timed_out):
        named = attempt(case, circuit=False, each_pass=True)
        if named.status == "failed" and not named.timed_out:
            return named
    return verdict


def attempt(case, circuit, each_pass):
    checker = _Checker(case, each_pass)
    try:
        with case.opened() as (source, run), checker.watching_passes():
            checker.check(source, run, circuit)
    except _Unusable as error:
        cause = error.__cause__
        if isinstance(cause, CycleLimit):
            return Verdict("skipped", _kind(cause.reason), str(cause))
        return Verdict("failed", f"software: {_kind(cause.reason)}", str(cause))
    except Disagreement as error:
        return Verdict("failed", "gcc: Disagreement", str(error))
    except (Exception, TimedOut) as error:
        if isinstance(error, Refused) and checker.stage in ("front end", "compiler"):
            return Verdict("refused", _kind(error.reason), str(error))
        detail = str(error) if isinstance(error, Error) else traceback.format_exc(-8)
        stage = checker.running or checker.stage
        return Verdict("failed", f"{stage}: {_symptom(error)}", detail)
    return Verdict("passed", features=checker.features, cycles=checker.cycles)


def _kind(reason):
    return re.sub(r"`[^`]*`|-?\b\d[\d,]*", "_", reason)


def _symptom(error):
    if isinstance(error, Mismatch | TimedOut):
        return type(error).__name__
    if isinstance(error, Error):
        return _kind(error.reason)
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} in {Path(frame.filename).stem}.{frame.name}"


class _Checker:
    def __init__(self, case, each_pass):
        options, self._iterations = case.options, 2 * case.iterations + _SPARE_ITERATIONS
        names = {each.name for each in fields(Settings)}
        settings = {name: value for name, value in options.items() if name in names}
        self.settings = Settings(**settings, max_cycles=_MOST_CYCLES)
        self.options = options_for({x: options[x] for x in options.keys() - names}, None)
        self.stage = "front end"
        self.running = None
        """The pass that has begun and not ended. The observer hears only of those that end."""
        self.features, self.cycles = set(), 0
        self._each_pass, self._outline = each_pass, None
        self._is_python = case.suffix == ".py"
        self._known = []
        """Each call, with an effect that software has agreed with."""

    def watching_passes(self):
        def watched(name, original):
            def run(program):
                self.running = name
                changed = original.run(program)
                if not changed and _outline(program.function) != self._outline:
                    raise UnreportedChange
                self.running = None
                return changed

            return replace(original, run=run)

        return patch.dict(PASSES, {name: watched(name, each) for name, each in PASSES.items()})

    def check(self, source, run, circuit):
        self._run = run
        procedure = source.translate()
        self.stage = "compiler"
        if circuit:
            with recording_savings(self.features):
                compiled = compile_procedure(procedure, self.options, self._observe)
            self._simulate(compiled)
            if self.options.port_style == "amba":
                self.stage = "verilog"
                _check_verilog(Design(source, compiled, self.settings).verilog())
            return
        self._observe("structure", function := structure(procedure))
        for name in run_passes(function, self.options):
            self._observe(name, function)
        if not self._each_pass:
            self.stage = "passes"
            self._record(function)

    def _simulate(self, compiled):
        self.stage = "circuit"
        with ExitStack() as stack:

            @cache
            def simulation():
                """Built late, as software may not get through the first call."""
                with recording(self.features):
                    return stack.enter_context(closing(Simulation(compiled, self.settings)))

            self._compare(lambda call: simulation()(call))
            self.cycles = sum(outcome.cycles for outcome in simulation().outcomes)
        self.features.add(f"memory {self.options.memory}")

    def _observe(self, stage, function):
        if stage != "structure" and stage not in PASSES:
            return
        outline = _outline(function)
        if outline == self._outline:
            return
        self._outline, self.stage = outline, stage
        verify(function)
        if self._is_python:
            _check_tasks_are_apart(function)
        if self._each_pass and stage == "structure":
            self._record(function)
        elif self._each_pass:
            self._replay(function)
        if stage in OPTIONAL:
            self.features.add(f"pass {stage}")
        self.features.update(f"ordering {name}" for name in function.orderings.values())
        self.stage = "compiler"

    def _compare(self, executor):
        """Runs the case in software and on `executor`, and tells their errors apart."""
        executing = False

        def execute(call):
            nonlocal executing
            executing = True
            results = executor(call)
            executing = False
            return results

        try:
            self._run(execute)
        except Error as error:
            # A deadlock that explains a mismatch is raised after the circuit has run.
            if executing or isinstance(error, Mismatch) or isinstance(error.__context__, Mismatch):
                raise
            raise _Unusable from error

    def _record(self, function):
        interpreter = Interpreter(function, self._iterations)

        def execute(call):
            before, results = _copy(call), interpreter(call)
            self._known.append((before, _effect(results, call)))
            return results

        self._compare(execute)

    def _replay(self, function):
        """Equal bits need no second opinion. Others may still be right, as two NaNs are."""
        interpreter = Interpreter(function, self._iterations)
        for before, effect in self._known:
            call = _copy(before)
            if _effect(interpreter(call), call) != effect:
                self._known = []
                self._record(function)
                return


def _check_tasks_are_apart(function):
    for region in regions_of(function.body):
        for block in blocks_in(region.nodes):
            if task_of(block[0]).is_declared:
                span = region.nodes[
                    region.nodes.index(block[0]) : region.nodes.index(block[-1]) + 1
                ]
                tasks = {x for x in processes_of(span) if x.nodes[0] in block}
                if any(task.follows & tasks for task in tasks):
                    raise TiedTasks


def _check_verilog(text):
    """The style changes only the names and the wiring round the circuit."""
    with NamedTemporaryFile("w", suffix=".v") as file:
        file.write(text)
        file.flush()
        command = [require("iverilog"), "-g2005", "-Wportbind", "-tnull", file.name]
        done = subprocess.run(command, capture_output=True, text=True)
    assert not done.stderr, done.stderr


def _copy(call):
    memory = [Span(span.address, memoryview(bytearray(span.data))) for span in call.memory]
    streams = {name: list(items) for name, items in call.streams.items()}
    return replace(call, memory=memory, streams=streams)


def _effect(results, call):
    streams = {name: list(items) for name, items in call.streams.items()}
    return list(results), [bytes(span.data) for span in call.memory], streams


def _outline(function):
    """All that a pass may change, in a form that is quick to make and to compare."""
    outline = [*function.body.results, *function.scratch.items(), function.is_crowded]
    outline += (stream.depth for stream in function.streams)
    for node in function.body.walk():
        outline += vars(node).values()
        outline += node.inputs
        for output in node.outputs:
            outline += output, output.width
        for region in node.regions:
            outline += len(region.nodes), *region.arguments, *region.results
    # A pass may put a list in place of an equal one; the items are all here already.
    return [item for item in outline if type(item) is not list]
