"""What the source says of loops that never end."""

import ast
from collections.abc import Iterator
from itertools import pairwise

from hlsgen.errors import Location, Refused
from hlsgen.language.definitions import Definition
from hlsgen.language.intrinsics import unroll
from hlsgen.language.task_blocks import calls, exits


def endless_over(loop: ast.stmt, definition: Definition) -> list[ast.expr] | None:
    """The loop never ends if all of these are channels. None if it may end anyway."""
    if not isinstance(loop, ast.For | ast.While) or any(exits(loop.body, (ast.Break,))):
        return None
    if isinstance(loop, ast.For):
        sources = list(_sources(loop.iter, definition))
        is_plain = not any(isinstance(x, ast.Call) for each in sources for x in ast.walk(each))
        return sources if is_plain and sources else None
    match loop.test:
        case ast.Constant(value) if value:
            return []
        case ast.Name(name) if definition.constants.get(name) is True:
            return []
    return None


def _sources(items: ast.expr, definition: Definition) -> Iterator[ast.expr]:
    if isinstance(items, ast.Call) and calls(items, definition, zip, enumerate, unroll):
        for argument in items.args[: None if calls(items, definition, zip) else 1]:
            yield from _sources(argument, definition)
    else:
        yield items


def following(body: list[ast.stmt]) -> dict[ast.stmt, ast.stmt]:
    """What runs after each statement of a body, at any depth, if another does."""
    found = dict(pairwise(x for x in body if not isinstance(x, ast.Pass | ast.Return)))
    for node in body:
        blocks = [[x] for x in node.body] if isinstance(node, ast.With) else []
        for inner in blocks or (getattr(node, "body", []), getattr(node, "orelse", [])):
            found |= following(inner)
    return found


def never_runs(location: Location) -> Refused:
    return Refused(
        "this never runs, as the loop before it never ends",
        location,
        "a stream has no end, but a packet has; to run the two at once, put them in a "
        "`with tasks():` of their own",
    )
