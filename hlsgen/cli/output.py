"""The terminal, and the files that commands write."""

import json
import sys
import time
from collections.abc import Mapping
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
    """Each file is replaced whole, or not at all."""
    for path, text in files.items():
        try:
            if path.exists() and not path.is_file():
                path.write_text(text, encoding="utf-8")  # Such as /dev/stdout.
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(dir=path.parent) as scratch:
                draft = Path(scratch, path.name)
                draft.write_text(text, encoding="utf-8", newline="\n")
                draft.replace(path.resolve())
        except OSError as error:
            raise Refused(f"cannot write {path}: {error.strerror}") from None
