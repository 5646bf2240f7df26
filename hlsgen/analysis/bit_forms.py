"""Values that are affine over GF(2): each bit is a constant, xored with some bits of leaves."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, reduce

from hlsgen.ir import operations as op
from hlsgen.ir.graph import Compute, Value
from hlsgen.ir.operations import mask

# These bound the work for each node. Past them, a network ends and the next begins.
_MOST_LEAVES = 128
_MOST_CELLS = 1 << 19


@lru_cache(maxsize=1024)
def _spread(bits: int, stride: int) -> int:
    """Moves bit `n` to `n * stride`."""
    return sum(1 << n * stride for n in range(bits.bit_length()) if bits >> n & 1)


@dataclass(frozen=True)
class BitForm:
    width: int
    constant: int
    matrices: Mapping[Value, int] = field(default_factory=dict)
    """For each leaf, a row as wide as the leaf for each bit of this value. None is all zeros."""

    @classmethod
    def of_leaf(cls, leaf: Value, bits: int) -> "BitForm":
        """The leaf itself, of which only the low `bits` may be set."""
        return cls(leaf.width, 0, {leaf: _spread(mask(bits), leaf.width + 1)} if bits else {})

    @cached_property
    def varying(self) -> int:
        """The bits that are not constant."""
        by_stride: dict[int, int] = {}
        for leaf, matrix in self.matrices.items():
            by_stride[leaf.width] = by_stride.get(leaf.width, 0) | matrix
        found = 0
        for stride, matrix in by_stride.items():
            while matrix:
                row = (matrix.bit_length() - 1) // stride
                found, matrix = found | 1 << row, matrix & mask(row * stride)
        return found

    @property
    def possible(self) -> int:
        """The bits that may be set."""
        return self.varying | self.constant

    @property
    def terms(self) -> int:
        """The leaves' bits that it reads, counted once for each of its own."""
        return sum(matrix.bit_count() for matrix in self.matrices.values())

    def columns(self, leaf: Value) -> list[int]:
        """For each bit of the leaf, the bits of this value that it flips."""
        digits = f"{self.matrices[leaf]:0{self.width * leaf.width}b}"
        return [int(digits[n :: leaf.width], 2) for n in reversed(range(leaf.width))]

    def _mapped(self, width: int, change: Callable[[int, int], int]) -> "BitForm":
        """`change` takes rows and their stride. The constant is rows of one bit."""
        matrices = {
            leaf: changed
            for leaf, matrix in self.matrices.items()
            if (changed := change(matrix, leaf.width) & mask(width * leaf.width))
        }
        return BitForm(width, change(self.constant, 1) & mask(width), matrices)

    def __xor__(self, other: "BitForm") -> "BitForm":
        matrices = dict(self.matrices)
        for leaf, matrix in other.matrices.items():
            matrices[leaf] = matrices.get(leaf, 0) ^ matrix
            if not matrices[leaf]:
                del matrices[leaf]
        return BitForm(self.width, self.constant ^ other.constant, matrices)

    def masked(self, bits: int) -> "BitForm":
        return self._mapped(self.width, lambda x, stride: x & _spread(bits, stride) * mask(stride))

    def shifted_left(self, count: int) -> "BitForm":
        return self._mapped(self.width, lambda x, stride: x << count * stride)

    def field(self, start: int, width: int) -> "BitForm":
        """Its bits from `start` up, with zeros past the last."""
        return self._mapped(width, lambda x, stride: x >> start * stride)

    def choosing(self, if_true: int, if_false: int, width: int) -> "BitForm":
        """The choice that this one bit makes between two constants."""
        flips = self._mapped(width, lambda x, stride: x * _spread(if_true ^ if_false, stride))
        return flips ^ BitForm(width, if_false)


def fits(width: int, leaves: Sequence[Value]) -> bool:
    return len(leaves) <= _MOST_LEAVES and width * sum(x.width for x in leaves) <= _MOST_CELLS


def form_of(node: Compute, operands: Sequence[BitForm]) -> BitForm | None:
    """The node's result, if it is affine and not too large."""
    operation, width = node.operation, node.output.width
    if operation.floating or not fits(width, [*{x for each in operands for x in each.matrices}]):
        return None
    rule = _RULES.get(operation)
    return (rule and rule(operation, width, *operands)) or _of_one_bit(operation, width, *operands)


def _of_one_bit(operation: op.Operation, width: int, *operands: BitForm) -> BitForm | None:
    """Any function of a single bit is affine: `-bit`, `bit * POLY` or `(x & 8) != 0`."""
    varying = [x for x in operands if x.matrices]
    bit = BitForm(1, 0)
    if varying:
        bit = BitForm(1, 0, varying[0].field(varying[0].varying.bit_length() - 1, 1).matrices)
    if any(x != bit.choosing(x.constant ^ x.varying, x.constant, x.width) for x in varying):
        return None
    if_true, if_false = (
        operation.evaluate([x.constant ^ x.varying * n for x in operands], operands[0].width, width)
        for n in (1, 0)
    )
    return bit.choosing(if_true, if_false, width)


def _bitwise(operation: op.Operation, _: int, x: BitForm, y: BitForm) -> BitForm | None:
    if operation is op.XOR:
        return x ^ y
    if x.matrices and y.matrices and x.varying & y.varying:
        return None
    both = x.masked(y.constant) ^ BitForm(y.width, 0, y.matrices).masked(x.constant)
    return both if operation is op.AND else x ^ y ^ both


def _sum(_: op.Operation, width: int, x: BitForm, y: BitForm) -> BitForm | None:
    if x == y:
        return x.shifted_left(1)
    may_carry = x.possible & y.possible & mask(width - 1)
    return None if may_carry else x ^ y


def _product(_: op.Operation, width: int, x: BitForm, y: BitForm) -> BitForm | None:
    """By a constant, where the shifted copies do not overlap."""
    if y.matrices:
        return None
    total: BitForm | None = BitForm(width, 0)
    for count in range(y.constant.bit_length()):
        if total and y.constant >> count & 1:
            total = _sum(op.ADD, width, total, x.shifted_left(count))
    return total


def _resize(operation: op.Operation, width: int, x: BitForm) -> BitForm:
    return _signed_field(x, 0, width) if operation is op.SEXT else x.field(0, width)


def _concatenation(_: op.Operation, width: int, *lanes: BitForm) -> BitForm:
    placed = (x.field(0, width).shifted_left(n * x.width) for n, x in enumerate(lanes))
    return reduce(BitForm.__xor__, placed)


def _shift(operation: op.Operation, width: int, x: BitForm, by: BitForm) -> BitForm | None:
    if by.matrices:
        return None
    count = min(by.constant, width)
    if operation is op.SHL:
        return x.shifted_left(count)
    return _signed_field(x, count, width) if operation is op.ASHR else x.field(count, width)


def _signed_field(x: BitForm, start: int, width: int) -> BitForm:
    filled = mask(width) ^ mask(x.width - start)
    return x.field(start, width) ^ x.field(x.width - 1, 1).choosing(filled, 0, width)


def _select(_: op.Operation, width: int, bit: BitForm, x: BitForm, y: BitForm) -> BitForm | None:
    if not bit.matrices:
        return x if bit.constant else y
    return y ^ bit.choosing(x.constant ^ y.constant, 0, width) if x.matrices == y.matrices else None


def _equality(operation: op.Operation, width: int, x: BitForm, y: BitForm) -> BitForm | None:
    return _of_one_bit(operation, width, x ^ y, BitForm(x.width, 0))


def _order(operation: op.Operation, width: int, x: BitForm, y: BitForm) -> BitForm | None:
    """Against a constant, where the highest bit that varies decides: `x < 0` or `byte > 127`."""
    if bool(x.matrices) == bool(y.matrices):
        return None
    tested = x if x.matrices else y
    top = tested.varying.bit_length() - 1
    least = tested.constant & ~tested.varying

    def outcomes(bit: int) -> set[int]:
        """With that bit fixed the test is monotonic, so its extremes tell."""
        ends = (least | bit << top | rest for rest in (0, tested.varying & mask(top)))
        pairs = ((end, y.constant) if tested is x else (x.constant, end) for end in ends)
        return {operation.evaluate(pair, x.width, width) for pair in pairs}

    if_true, if_false = outcomes(1), outcomes(0)
    if len(if_true) > 1 or len(if_false) > 1:
        return None
    return tested.field(top, 1).choosing(if_true.pop(), if_false.pop(), width)


_RULES: dict[op.Operation, Callable[..., BitForm | None]] = {
    **dict.fromkeys([op.AND, op.OR, op.XOR], _bitwise),
    **dict.fromkeys([op.COPY, *op.RESIZES], _resize),
    **dict.fromkeys(op.SHIFTS, _shift),
    **dict.fromkeys([op.EQ, op.NE], _equality),
    **dict.fromkeys([op.ULT, op.ULE, op.SLT, op.SLE], _order),
    op.ADD: _sum,
    op.CONCAT: _concatenation,
    op.MUL: _product,
    op.SELECT: _select,
}
