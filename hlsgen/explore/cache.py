"""Keeps each point that succeeds, so that a sweep resumes. A failed one is tried again."""

import hashlib
import json
from dataclasses import asdict, replace
from pathlib import Path

from hlsgen.errors import Refused
from hlsgen.explore.points import Choices, Measures, Point, Study

_TAG = """\
Signature: 8a477f597d28d172789f06886806bc55
# A cache of `hlsgen explore`. Its format is not stable: read the output of `--json` instead.
# It is safe to delete.
"""


class Cache:
    def __init__(self, directory: Path, study: Study) -> None:
        self._directory, self._study = directory, replace(study, timeout=None)
        self._write(directory / "CACHEDIR.TAG", _TAG)

    def _path(self, choices: Choices) -> Path:
        key = json.dumps([asdict(self._study), asdict(choices)], default=str, sort_keys=True)
        return self._directory / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.json"

    def _write(self, path: Path, text: str) -> None:
        try:
            self._directory.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        except OSError as error:
            raise Refused(f"cannot write {path}: {error.strerror}") from None

    def get(self, choices: Choices) -> Point | None:
        """An entry that was cut short is as good as none."""
        try:
            return Point(choices, Measures(**json.loads(self._path(choices).read_bytes())))
        except (OSError, ValueError, TypeError):
            return None

    def put(self, point: Point) -> None:
        if point.measures:
            self._write(self._path(point.choices), json.dumps(asdict(point.measures)))
