"""Which floats are never negative. Here -0 is negative, and a NaN of either sign is not."""

from collections.abc import Callable, Iterable, Iterator

from hlsgen.ir import operations as op
from hlsgen.ir.graph import Compute, Constant, Node, Region, Value
from hlsgen.ir.structure import Conditional

_KEEP_SIGNS = (op.FADD, op.FMUL, op.FSCALE, op.FDIV, op.FSQRT, op.FMIN, op.FMAX, op.FCONVERT)
"""These give no negative result unless they have a negative operand."""


def non_negative_floats(body: Region) -> Callable[[Value], bool]:
    """A test for the values of `body`, each read as a float. No loop variable passes it."""
    found: set[Value] = set()

    def passes(value: Value) -> bool:
        return _is_clear(value) or value in found

    def visit(region: Region) -> None:
        for node in region.nodes:
            for inner in node.regions:
                visit(inner)
            found.update(value for value, sources in _needs(node) if all(map(passes, sources)))

    visit(body)
    return passes


def _is_clear(value: Value) -> bool:
    """Whether it is a constant with no sign bit. A later pass may change an undefined one."""
    return type(value) is Constant and not 2 * value.bits >> value.width


def _needs(node: Node) -> Iterator[tuple[Value, Iterable[Value]]]:
    """The node's values that are not negative if some others are not, each with those others."""
    if isinstance(node, Conditional):
        yield from node.crossings()
    elif isinstance(node, Compute):
        operation, operands = node.operation, node.inputs
        is_square = operation is op.FMUL and operands[0] is operands[1]
        is_absolute = operation is op.AND and any(map(_is_clear, operands))
        if is_square or is_absolute or operation in (op.UTOF, op.FSQUARE, op.FADD_MAGNITUDES):
            yield node.output, ()
        elif operation in _KEEP_SIGNS:
            yield node.output, operands
        elif operation is op.SELECT:
            yield node.output, operands[1:]
