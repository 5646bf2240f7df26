"""The pointer parameters that a function uses only to name elements, by all their subscripts.

For those, C keeps the last subscript within its row. LLVM's IR cannot tell them from others, whose
bytes may be walked from one row into the next.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

from hlsgen.frontend.c import clang

_USES = ("ImplicitCastExpr", "BinaryOperator", "CompoundAssignOperator")


def indexed_by_rows(
    file: Path, flags: Sequence[str], function: str, names: Sequence[str]
) -> set[str]:
    parts = clang.definition(file, flags, function) if names else []
    return {*names} - {name for part in parts for name in _other_uses(part)}


def _other_uses(tree: clang.Tree) -> Iterator[str]:
    if tree.get("kind") == "DeclRefExpr":
        yield tree["referencedDecl"].get("name", "")
    for part in tree.get("inner", ()):
        is_element = _is_subscript(part) and "[" not in part["type"]["qualType"]
        for rest in _indices(part) if is_element and tree["kind"] in _USES else [part]:
            yield from _other_uses(rest)


def _is_subscript(tree: clang.Tree) -> bool:
    return tree.get("kind") == "ArraySubscriptExpr"


def _indices(tree: clang.Tree) -> Iterator[clang.Tree]:
    """Of a chain of subscripts, with its base unless that is a plain name."""
    while _is_subscript(tree) or tree["kind"] == "ImplicitCastExpr":
        tree, *indices = tree["inner"]
        yield from indices
    if tree["kind"] != "DeclRefExpr":
        yield tree
