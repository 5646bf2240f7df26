"""Runs many cases in worker processes, and saves those that fail."""

import gc
import multiprocessing
import os
import shlex
import signal
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import count
from multiprocessing.connection import wait
from pathlib import Path

from tests.fuzz import kernels, programs
from tests.fuzz.cpp import cases as cpp
from tests.fuzz.dice import Dice
from tests.fuzz.externals import with_externals
from tests.fuzz.graphs import cases as graphs
from tests.fuzz.numbers import cases as numbers
from tests.fuzz.oracle import TimedOut, Verdict, check
from tests.fuzz.shapes import cases as shapes
from tests.fuzz.shapes.nests import cases as nests
from tests.fuzz.shrinking import shrink

GENERATORS = {
    "python": {
        shapes.python_case: 4,
        kernels.python_case: 2,
        nests.python_case: 1,
        numbers.python_case: 1,
    },
    "c": {shapes.c_case: 9, programs.csmith_case: 1, nests.c_case: 2},
    "cpp": {
        cpp.arrays_case: 6,
        cpp.sprinkled_case: 2,
        cpp.values_case: 1,
        cpp.dataflow_case: 1,
        cpp.tasks_case: 2,
    },
    "nests": {nests.python_case: 4, nests.c_case: 1},
    "graphs": {graphs.python_case: 1},
    "numbers": {numbers.python_case: 1},
    "externals": {
        shapes.python_case: 4,
        kernels.python_case: 4,
        graphs.python_case: 4,
        nests.python_case: 2,
        numbers.python_case: 1,
        shapes.c_case: 1,
    },
}
"""The generators of each campaign, with their shares of its cases."""
_OBJECTS_PER_COLLECTION = 2_000_000
_GRACE = 30
"""Seconds that a worker may overrun its own alarm, which native code does not hear."""


def case_for(language, seed, number):
    dice = Dice.seeded(seed, number)
    case = dice.weighted(GENERATORS[language])(dice)
    if language == "externals" or dice.chance(4):
        case = with_externals(case, dice)
    if dice.chance(3):
        case = replace(case, options=case.options | {"port_style": "amba"})
    return case


def report(case, verdict, commands=()):
    """A file that reproduces a failure, with what went wrong and `commands` at its head."""
    mark = "#" if case.suffix == ".py" else "//"
    lines = [verdict.reason, *verdict.detail.splitlines(), *(f"$ {x}" for x in commands)]
    return "".join(f"{mark} {line}\n" for line in lines) + f"{case}\n"


@dataclass(frozen=True)
class Campaign:
    language: str
    cases: int
    seed: int
    first: int
    jobs: int
    timeout: float
    shrink: float
    folder: Path
    circuit: bool
    stop: bool

    def run(self, tally):
        """Goes on until enough cases count, or far too many have not."""
        order = count(self.first)
        context = multiprocessing.get_context("spawn")
        workers = [_Worker(context, self) for _ in range(self.jobs)]
        try:
            while True:
                busy = [worker for worker in workers if worker.number is not None]
                for worker in workers:
                    wanted = tally.counted + len(busy) < self.cases
                    if worker not in busy and wanted and tally.uncounted < 100 + self.cases:
                        worker.begin(next(order), tally.well_known())
                        busy.append(worker)
                if not busy:
                    return
                wait([worker.pipe for worker in busy], timeout=1)
                for worker in busy:
                    number = worker.number
                    if outcome := worker.outcome():
                        tally.add(number, *outcome)
                        if outcome[0].status == "failed":
                            tally.announce(number, outcome[0], self.command(number))
                            if self.stop:
                                return
        finally:
            for worker in workers:
                worker.stop()

    def command(self, number):
        """Repeats one case, as it was before any shrinking."""
        words = ["python", "-m", "tests.fuzz", self.language, "--seed", self.seed]
        words += ["--first", number, "--cases", 1, "--jobs", 1, "--timeout", f"{self.timeout:g}"]
        return shlex.join([*map(str, words), *([] if self.circuit else ["--no-circuit"])])

    def save(self, number, case, verdict):
        self.folder.mkdir(parents=True, exist_ok=True)
        path = self.folder / f"{self.language}_{self.seed}_{number}{case.suffix}"
        path.write_text(report(case, verdict, [self.command(number), *case.commands(path)]))

    def serve(self, pipe):
        """The life of a worker."""
        os.setpgid(0, 0)
        # A case's graphs live until it ends, so one collection then does the work of hundreds.
        gc.freeze()
        gc.set_threshold(_OBJECTS_PER_COLLECTION)
        with suppress(EOFError, ConnectionError):
            while True:
                pipe.send(self._try(*pipe.recv()))
                gc.collect()
                gc.freeze()  # What is left is in caches, and would slow every later collection.

    def _try(self, number, well_known):
        start = _cpu_seconds()
        case = case_for(self.language, self.seed, number)
        with _alarm(self.timeout):
            verdict = check(case, self.circuit)
        seconds = _cpu_seconds() - start
        if verdict.status == "failed":
            self.save(number, case, verdict)
            if verdict.reason not in well_known and not verdict.timed_out:
                with suppress(TimedOut), _alarm(self.shrink + self.timeout):
                    self.save(number, *shrink(case, verdict, self.shrink))
        return verdict, seconds


def _cpu_seconds():
    """Of this process and its finished children."""
    return sum(os.times()[:4])


@contextmanager
def _alarm(seconds):
    def ring(_signal, _frame):
        raise TimedOut

    signal.signal(signal.SIGALRM, ring)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


class _Worker:
    """A process that is replaced if it dies or hangs."""

    def __init__(self, context, campaign):
        self._context, self._campaign = context, campaign
        self.number = None
        self._start()

    def _start(self):
        self.pipe, theirs = self._context.Pipe()
        self._process = self._context.Process(target=self._campaign.serve, args=(theirs,))
        self._process.start()
        theirs.close()

    def begin(self, number, well_known):
        campaign = self._campaign
        self.number = number
        self._deadline = time.monotonic() + 2 * campaign.timeout + campaign.shrink + _GRACE
        self.pipe.send((number, well_known))

    def outcome(self):
        """The verdict and the processor's seconds, once the case has ended."""
        answered = self.pipe.poll()
        if not answered and time.monotonic() < self._deadline:
            return None
        number, self.number = self.number, None
        if answered:
            with suppress(EOFError, ConnectionError):
                return self.pipe.recv()
        self.stop()
        verdict = Verdict("failed", f"worker: {'died' if answered else 'hung'}")
        campaign = self._campaign
        campaign.save(number, case_for(campaign.language, campaign.seed, number), verdict)
        self._start()
        return verdict, 0

    def stop(self):
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()
        self._process.join()
        self.pipe.close()
