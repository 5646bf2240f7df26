"""Runs many cases in worker processes, and sums up what happened."""

import gc
import multiprocessing
import os
import signal
import sys
import time
from collections import Counter, defaultdict
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from multiprocessing.connection import wait
from pathlib import Path

from hlsgen.passes.pipeline import OPTIONAL
from hlsgen.target.options import MEMORIES, ORDERINGS
from tests.fuzz.dice import Dice
from tests.fuzz.kernels import python_case
from tests.fuzz.oracle import TimedOut, Verdict, check
from tests.fuzz.programs import c_case
from tests.fuzz.shrinking import shrink

GENERATORS = {"python": python_case, "c": c_case}
FEATURES = [
    *(f"pass {name}" for name in OPTIONAL),
    *(f"ordering {name}" for name in ORDERINGS if name != "auto"),
    *(f"memory {name}" for name in MEMORIES),
]
_SHRUNK_PER_REASON = 2
_OBJECTS_PER_COLLECTION = 2_000_000
_GRACE = 30
"""Seconds that a worker may overrun its own alarm, which native code does not hear."""


def case_for(language, seed, number):
    return GENERATORS[language](Dice.seeded(seed, number))


def report(case, verdict):
    """A file that reproduces a failure, with what went wrong at its head."""
    mark = "#" if case.suffix == ".py" else "//"
    lines = [verdict.reason, *verdict.detail.splitlines()]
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

    def run(self, tally):
        """Goes on until enough cases count, or far too many have not."""
        numbers = count(self.first)
        context = multiprocessing.get_context("spawn")
        workers = [_Worker(context, self) for _ in range(self.jobs)]
        try:
            while True:
                busy = [worker for worker in workers if worker.number is not None]
                for worker in workers:
                    wanted = tally.counted + len(busy) < self.cases
                    if worker not in busy and wanted and tally.uncounted < 100 + self.cases:
                        worker.begin(next(numbers), tally.well_known())
                        busy.append(worker)
                if not busy:
                    return
                wait([worker.pipe for worker in busy], timeout=1)
                for worker in busy:
                    number = worker.number
                    if outcome := worker.outcome():
                        tally.add(number, *outcome)
        finally:
            for worker in workers:
                worker.stop()

    def save(self, number, case, verdict):
        self.folder.mkdir(parents=True, exist_ok=True)
        path = self.folder / f"{self.language}_{self.seed}_{number}{case.suffix}"
        path.write_text(report(case, verdict))

    def serve(self, pipe):
        """The life of a worker."""
        os.setpgid(0, 0)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # C programs print their checksums.
        # A case's graphs live until it ends, so one collection then does the work of hundreds.
        gc.freeze()
        gc.set_threshold(_OBJECTS_PER_COLLECTION)
        with suppress(EOFError, ConnectionError):
            while True:
                pipe.send(self._try(*pipe.recv()))
                gc.collect()

    def _try(self, number, well_known):
        start = _cpu_seconds()
        case = case_for(self.language, self.seed, number)
        with _alarm(self.timeout):
            verdict = check(case)
        seconds = _cpu_seconds() - start
        if verdict.status == "failed":
            self.save(number, case, verdict)
            if verdict.reason not in well_known and not verdict.reason.endswith("TimedOut"):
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


class Tally:
    def __init__(self, wanted):
        self._wanted = wanted
        self._start = self._shown = time.monotonic()
        self.numbers = defaultdict(lambda: defaultdict(list))
        """By status, then by reason."""
        self._features = Counter()
        self._seconds = self._cycles = 0
        self._slowest = 0, 0

    def total(self, status):
        return sum(map(len, self.numbers[status].values()))

    @property
    def counted(self):
        return self.total("passed") + self.total("failed")

    @property
    def uncounted(self):
        return self.total("refused") + self.total("skipped")

    def well_known(self):
        failures = self.numbers["failed"]
        return {reason for reason in failures if len(failures[reason]) >= _SHRUNK_PER_REASON}

    def add(self, number, verdict, seconds):
        self.numbers[verdict.status][verdict.reason].append(number)
        self._features.update(verdict.features)
        self._seconds += seconds
        self._slowest = max(self._slowest, (seconds, number))
        self._cycles += verdict.cycles
        if verdict.status == "failed":
            print(f"case {number} failed: {verdict.reason}".ljust(79), file=sys.stderr)
        if sys.stderr.isatty() or time.monotonic() > self._shown + 30:
            self._shown = time.monotonic()
            print(self._progress(), end="\r" if sys.stderr.isatty() else "\n", file=sys.stderr)

    def _progress(self):
        return (
            f"{self.counted:,} of {self._wanted:,} cases, {self.total('failed')} failed, "
            f"{self.total('refused')} more refused and {self.total('skipped')} skipped, "
            f"{time.monotonic() - self._start:.0f} s"
        )

    def summary(self):
        passed = max(self.total("passed"), 1)
        yield self._progress()
        yield (
            f"A case took {self._seconds / max(self.counted, 1):.2f} CPU s "
            f"and {self._cycles / passed:,.0f} cycles on average. "
            f"The slowest, case {self._slowest[1]}, took {self._slowest[0]:.1f} s."
        )
        yield "Of the cases that passed, the share in which each took effect:"
        for feature in FEATURES:
            yield f"  {self._features[feature] / passed:6.1%}  {feature}"
        for status in "refused", "skipped", "failed":
            reasons = sorted(self.numbers[status].items(), key=lambda item: -len(item[1]))
            if reasons:
                yield f"{status.capitalize()}:"
            for reason, numbers in reasons:
                yield f"  {len(numbers):6}  {reason} (case {', '.join(map(str, numbers[:5]))})"
