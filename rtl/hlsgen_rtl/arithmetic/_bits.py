"""Small combinational pieces that the units share."""

from collections.abc import Callable, Sequence

from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value
from amaranth.utils import ceil_log2

from hlsgen_rtl.steps import Path, Primitive, Step

Values = Sequence[Value]


def step(*path: tuple[Primitive, int]) -> Callable[[Callable[[Module, Values], Values]], Step]:
    """Turns a function into a step with this slowest path."""
    return lambda apply: Step(path, apply)


def passing(count: int, inner: Step) -> Step:
    """Hands the first `count` values on, and gives the others to `inner`."""
    return Step(inner.path, lambda m, values: [*values[:count], *inner.apply(m, values[count:])])


def fused(*steps: Step) -> Step:
    """One step that does the work of several, so that no register stands between them."""

    def apply(m: Module, values: Values) -> Values:
        for part in steps[:-1]:
            values = [wire(m, value, "partway") for value in part.apply(m, values)]
        return steps[-1].apply(m, values)

    return Step(tuple(primitive for part in steps for primitive in part.path), apply)


def wire(m: Module, value: Value, name: str) -> Signal:
    """Names a value that is used more than once, as Amaranth would build it for each use."""
    signal = Signal(value.shape(), name=name)
    m.d.comb += signal.eq(value)
    return signal


def resize(value: Value, width: int) -> Value:
    """Truncates, or extends as the value's shape says. The result is unsigned."""
    if len(value) >= width:
        return value[:width]
    spare = width - len(value)
    return Cat(value, value[-1].replicate(spare) if value.shape().signed else Const(0, spare))


def any_of_each(bits: Value, size: int) -> Value:
    """A bit for each group of `size`: one level of a wide `any`."""
    return Cat(bits[start : start + size].any() for start in range(0, len(bits), size))


def negate_if(condition: Value, value: Value) -> Value:
    return Mux(condition, (-value)[: len(value)], value)


def negation_path(width: int) -> Path:
    return (("add", width), ("logic", 3))


def try_subtract(m: Module, minuend: Value, subtrahend: Value) -> tuple[Value, Value]:
    """Whether the subtrahend fits, and what is left: the whole minuend if it does not."""
    width = len(minuend)
    difference = wire(m, minuend - subtrahend[:width], "difference")
    misses = difference[width]
    if len(subtrahend) > width:
        # A reduction beside the carry chain is smaller and faster than a longer chain.
        misses = wire(m, misses | subtrahend[width:].any(), "misses")
    return ~misses, Mux(misses, minuend, difference[:width])


def subtraction_path(width: int) -> Path:
    return (("add", width), ("select", width))


def highest_one(bits: Value) -> Value:
    """The position of the highest set bit, or 0 if there is none. `bits` is used many times."""

    def search(start: int, stop: int) -> Value:
        if stop - start <= 2:
            return bits[start + 1] if stop - start == 2 else Const(0, 1)
        levels = ceil_log2(stop - start) - 1
        middle = start + (1 << levels)
        upper = Cat(resize(search(middle, stop), levels), Const(1, 1))
        return Mux(bits[middle:stop].any(), upper, search(start, middle))

    return search(0, len(bits))


def leading_zeros(m: Module, bits: Value) -> Value:
    """Unspecified if no bit is set."""
    padding = Const(0, (1 << ceil_log2(len(bits))) - len(bits))
    return ~highest_one(wire(m, Cat(padding, bits), "scanned"))


def search_path(width: int) -> Path:
    """Of `highest_one` and `leading_zeros`."""
    return (("logic", width), ("logic", 4), ("logic", 4))


def shift_right_sticky(m: Module, value: Value, distance: Value, width: int) -> Value:
    """The low `width` bits of `value >> distance`, above a bit that says if any ones fell out."""
    lost = []
    for level in reversed(range(len(distance))):
        stride, taken = 1 << level, distance[level]
        lost.append(taken & value[:stride].any())
        # Long strides come first, so that each level is narrower than the one before.
        value = wire(m, Mux(taken, value[stride:], value)[: width + stride - 1], "shifted")
    return Cat(Cat(lost).any(), resize(value, width))


def sticky_shift_path(width: int) -> Path:
    return (("shift", width), ("logic", 4))


def at_least(value: Value, bound: int) -> Value:
    """`value >= bound` in gates. Synthesis would spend a carry chain, at a LUT for each bit."""
    if bound <= 0 or bound >> len(value):
        return Const(bound <= 0, 1)
    if len(value) == 1:
        return value
    half = len(value) // 2
    high, low = divmod(bound, 1 << half)
    if not low:
        return at_least(value[half:], high)
    # Cheaper than equality, and any other upper half that has these ones is greater.
    ties = (value[half:] & high) == high
    return at_least(value[half:], high + 1) | ties & at_least(value[:half], low)
