"""The terminal, and the files that commands write."""

import json
import sys
import time
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hlsgen.errors import Refused

_PATIENCE = 2.0
"""Seconds before a run counts as long."""
_LOG_INTERVAL = 10.0


def say(text: str) -> None:
    sys.stdout.flush()
    print(text, file=sys.stderr, flush=True)


class Ticker:
    """Shows that a long run is alive: in place on a terminal, else as a line now and then."""

    def __init__(self) -> None:
        self._next = time.monotonic() + _PATIENCE
        self._shown = False

    def __call__(self, text: str) -> None:
        if time.monotonic() < self._next:
            return
        self._shown = sys.stderr.isatty()
        self._next = time.monotonic() + (0.2 if self._shown else _LOG_INTERVAL)
        print(f"\x1b[K{text}", end="\r", file=sys.stderr) if self._shown else say(text)

    def clear(self) -> None:
        if self._shown:
            print(end="\x1b[K", file=sys.stderr, flush=True)
            self._shown = False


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
