"""What goes wrong between a circuit and a board."""

from typing import Any


class BoardError(Exception):
    """A reason, and what to do about it. `exit_status` is 2 for bad usage and 1 for a failure."""

    exit_status: int

    def __init__(self, reason: str, remedy: str = "") -> None:
        super().__init__(reason)
        self.reason = reason
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.reason}\n  help: {self.remedy}" if self.remedy else self.reason

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.reason, self.remedy), vars(self)


class BadUsage(BoardError):
    """An unknown name, a missing tool, or a circuit or argument that a board cannot take."""

    exit_status = 2


class Failed(BoardError):
    """A tool, a build or a call was tried and went wrong."""

    exit_status = 1


class DoesNotFit(Failed):
    """The design needs more than the device has."""


class MissedTiming(Failed):
    """The routed design is slower than its clock."""

    critical_path: tuple[tuple[str, float], ...] = ()
    """As in `Synthesis`."""


class LinkFailed(Failed):
    """The board does not answer, or holds another kernel."""


class CallTimeout(LinkFailed):
    """The kernel did not finish in time. It has been reset, and the link is still usable."""
