"""Finds where in the user's code a software run stands."""

import itertools
from types import FrameType

from hlsgen.errors import Location
from hlsgen.language import syntax

DEFINITION = ".definition"
"""Marks the namespace of a rewritten function."""


def innermost(frame: FrameType | None) -> FrameType | None:
    """Of this frame and its callers, the first that is the user's."""
    while frame and DEFINITION not in frame.f_globals:
        frame = frame.f_back
    return frame


def locate(frame: FrameType, instruction: int) -> Location:
    definition, positions = frame.f_globals[DEFINITION], frame.f_code.co_positions()
    line, _, offset, _ = next(itertools.islice(positions, instruction // 2, None))
    return syntax.locate(definition.file, definition.lines, line or 1, offset or 0)


def lines_to(frame: FrameType | None) -> tuple[int, ...]:
    """Where each of the user's functions stands, from the outermost of this task."""
    lines: list[int] = []
    frame, in_comprehension = innermost(frame), False
    while frame and DEFINITION in frame.f_globals:
        if not in_comprehension:
            lines.insert(0, frame.f_lineno)
        # Before Python 3.12 a comprehension has a frame of its own.
        in_comprehension, frame = frame.f_code.co_name == "<listcomp>", frame.f_back
    return tuple(lines)
