"""What users are told when something is wrong."""

import linecache
from dataclasses import dataclass
from pathlib import Path
from typing import Any


def shown(path: Path) -> Path:
    """As short as the working directory makes it."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


@dataclass(frozen=True, order=True)
class Location:
    """A place in a source file. Lines and columns count from 1; column 0 is unknown."""

    file: str
    line: int
    column: int = 0

    def __str__(self) -> str:
        return f"{shown(Path(self.file))}:{self.line}"

    def excerpt(self) -> list[str]:
        """The source line, and a caret under the column."""
        text = linecache.getline(self.file, self.line).rstrip()
        if not text:
            return []
        lines = [f"    {text.expandtabs(4)}"]
        if self.column:
            lines.append(" " * (4 + len(text[: self.column - 1].expandtabs(4))) + "^")
        return lines


class Error(Exception):
    """Every error that a user can cause: a reason, where it arose, and what to do about it."""

    exit_status = 2

    def __init__(self, reason: str, location: Location | None = None, remedy: str = "") -> None:
        super().__init__(reason)
        self.reason = reason
        self.location = location
        self.remedy = remedy

    def __str__(self) -> str:
        lines = [self.reason]
        if self.location is not None:
            lines = [f"{self.location}: {self.reason}", *self.location.excerpt()]
        if self.remedy:
            lines.append(f"  help: {self.remedy}")
        return "\n".join(lines)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.reason, self.location, self.remedy)


class Refused(Error):
    """Bad usage, or a kernel or argument that hlsgen does not accept."""


class Failure(Error):
    """A run or a build that was attempted and went wrong."""

    exit_status = 1


class Mismatch(Failure):
    """The circuit and software disagree."""


class Deadlock(Failure):
    """The circuit stopped before the call was done."""


class CycleLimit(Failure):
    """The call ran past the cycle limit."""
