"""The `hlsgen` command. The program's output goes to standard output, ours to standard error."""

import gc
import sys
from collections.abc import Sequence

from hlsgen.cli.arguments import parse
from hlsgen.process.task import Task
from hlsgen.process.terminal import say

_OBJECTS_PER_COLLECTION = 100_000
"""At Python's own rate, the collector scans a large kernel's graphs again and again."""


def main(argv: Sequence[str] | None = None) -> int:
    """A caller that gives `argv` keeps its process: its signals, and the ways in which it ends."""
    arguments = parse(list(sys.argv[1:] if argv is None else argv))
    if argv is None:
        gc.set_threshold(_OBJECTS_PER_COLLECTION)
    task = Task(lambda error: say(f"error: {error}"), owns_process=argv is None)

    def work() -> None:
        # Loaded late, so that `--help` and a usage error are quick.
        from hlsgen.cli import commands

        commands.carry_out(arguments, task)

    return task.carry_out(work)
