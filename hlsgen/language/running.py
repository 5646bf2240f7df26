"""What the channels and tasks of one software run share."""

import sys
from collections import Counter, deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import NamedTuple

from hlsgen.errors import Deadlock, Location, Mismatch, Refused
from hlsgen.language import frames
from hlsgen.language.faults import Fault
from hlsgen.network import Coroutine, Network, Queue, Stopped, Wait

Lines = tuple[int, ...]
"""Those of the calls that lead from the kernel to a place, and then that place's."""
_MOST_UNPACED = 1 << 22


class Origin(NamedTuple):
    """Of a task."""

    name: str
    location: Location
    callers: Lines


@dataclass
class Answers:
    """What a circuit's `empty` and `full` gave, for the software run to give in its turn."""

    given: Mapping[tuple[str, bool], deque[int]]
    """By the channel's name, and whether the question was `full`."""
    names: Mapping[Lines, list[str]]
    """Of the channels that are made at each place."""


class Run(Network):
    def __init__(self, is_free_running: bool = False, answers: Answers | None = None) -> None:
        super().__init__(is_free_running)
        self.answers = answers
        self.opened: list[Queue] = []
        self.inputs: dict[Queue, str] = {}
        self.unpaced = 0
        """The items put out since one was taken in."""
        self._made = Counter[Lines]()

    @staticmethod
    def now() -> "Run":
        return _current.get(None) or Run()

    @contextmanager
    def under_way(self) -> Iterator[None]:
        """Ends the block early, with no error, if a free-running kernel has done all it can."""
        token = _current.set(self)
        try:
            yield
        except Stopped:
            return
        finally:
            _current.reset(token)
        self._check_all_read()

    def _check_all_read(self) -> None:
        for items in (queue.items for queue in self.opened if queue.items):
            count = "1 item" if len(items) == 1 else f"{len(items):,} items"
            raise Fault(
                f"the call ends with {count} left unread in this channel",
                items[0][1],
                "take one `response` for each `request`, and one `get` for each `put`",
            )

    def put_out(self, queue: Queue, item: object) -> None:
        queue.items.append(item)
        self.unpaced += 1
        if self.unpaced > _MOST_UNPACED and self.is_free_running:
            raise Refused(
                f"a call would never end: {_MOST_UNPACED:,} items have gone out, and none come in",
                remedy="pace this loop with an InStream, and `get` an item in each iteration",
            )

    def lines(self) -> Lines:
        """Where the run stands."""
        outer: Lines = self.current.origin.callers if self.current.origin else ()
        return outer + frames.lines_to(sys._getframe())

    def name_of_new_channel(self) -> str:
        """As the circuit knows it. That matters only if there are answers."""
        if not self.answers or not (names := self.answers.names.get(lines := self.lines())):
            return ""
        self._made[lines] += 1
        return names[(self._made[lines] - 1) % len(names)]

    def answer(self, name: str, asks_full: bool) -> bool:
        assert self.answers
        if not (given := self.answers.given.get((name, asks_full))):
            if not self.is_free_running:
                raise Mismatch("software asks this more often than the circuit did")
            self.wait(Wait(lambda: False))
        assert given
        return bool(given.popleft())

    def stopped(self, stuck: list[Coroutine]) -> Stopped:
        if not stuck:
            return Stopped([])
        for task in stuck:
            if task.wait and task.wait.queue in self.inputs:
                reason = f"the stream `{self.inputs[task.wait.queue]}` has run dry"
                raise Fault(reason, self._place(task), "pass more items")
        stuck.sort(key=lambda task: task.origin.location if task.origin else Location("", 0))
        waits = "".join(f"\n  {self._describe(task)}" for task in stuck)
        raise Deadlock(
            f"deadlock: no task can go on{waits}",
            self._place(stuck[0]),
            "each `get` needs a `put` that does not wait for it; a cycle of channels needs a first "
            "item, put before `with tasks()`",
        )

    def _place(self, task: Coroutine) -> Location | None:
        frame = frames.innermost(task.thread.gr_frame or sys._getframe())
        return frames.locate(frame, frame.f_lasti) if frame else None

    def _describe(self, task: Coroutine) -> str:
        who = f"{task.origin.name}, of line {task.origin.location.line}," if task.origin else "it"
        return f"{who} waits for an item at {self._place(task)}"


_current: ContextVar[Run] = ContextVar("run")
