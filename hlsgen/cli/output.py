"""The terminal, and the files that commands write."""

import json
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock, Thread
from typing import Any

from hlsgen.errors import Refused

_PATIENCE = 2.0
"""Seconds before a run counts as long."""
_LOG_INTERVAL = 10.0
_REFRESH = 0.2


def say(text: str) -> None:
    sys.stdout.flush()
    print(text, file=sys.stderr, flush=True)


class Ticker:
    """Shows that a long run is alive: in place on a terminal, else as a line now and then."""

    def __init__(self) -> None:
        self._text, self._due, self._shown = "", 0.0, False
        self._lock = Lock()
        self._clock: Thread | None = None

    def __call__(self, text: str) -> None:
        """Says what is going on, to be shown if it goes on for long."""
        with self._lock:
            if not self._text:
                self._due = time.monotonic() + _PATIENCE
            self._text = text
            if self._clock is None:
                self._clock = Thread(target=self._tick, daemon=True)
                self._clock.start()

    def _tick(self) -> None:
        while True:
            time.sleep(_REFRESH)
            with self._lock:
                if not self._text:
                    self._clock = None
                    return
                if time.monotonic() >= self._due:
                    self._shown = sys.stderr.isatty()
                    self._due = time.monotonic() + _LOG_INTERVAL * (not self._shown)
                    line = f"\x1b[K{self._text}\r" if self._shown else f"{self._text}\n"
                    print(line, end="", file=sys.stderr, flush=True)

    def clear(self) -> None:
        with self._lock:
            if self._shown:
                print(end="\x1b[K", file=sys.stderr, flush=True)
            self._text, self._shown = "", False

    @contextmanager
    def during(self, text: str) -> Iterator[None]:
        self(text)
        try:
            yield
        finally:
            self.clear()


def as_json(data: Any) -> str:
    return json.dumps(data, indent=2) + "\n"


def write_files(files: Mapping[Path, str]) -> None:
    """No file is replaced until all have been written beside their places."""
    try:
        with ExitStack() as stack:
            drafts = {}
            for path, text in files.items():
                draft = path
                if not path.is_relative_to("/dev"):
                    target = path.resolve()
                    target.parent.mkdir(parents=True, exist_ok=True)
                    draft = Path(
                        stack.enter_context(TemporaryDirectory(dir=target.parent)), "draft"
                    )
                    drafts[path] = draft
                draft.write_text(text, encoding="utf-8", newline="\n")
            for path, draft in drafts.items():
                draft.replace(path.resolve())
    except OSError as error:
        raise Refused(f"cannot write {path}: {error.strerror}") from None
