"""The end of most float units: shifting a number until it is a significand, and rounding it."""

from amaranth.hdl import Cat, Const, Module, Mux, Value

from hlsgen_rtl.steps import Path, Step

from ._bits import Values, at_least, fused, resize, step, wire
from ._float import Format


class Normaliser:
    """Makes a float of (flags, room, number, sticky), where the number has `width` bits.

    The number may have to move up to `left` places to bring a one to its top, or up to `right`
    places the other way if the result is subnormal. One left shifter does both, as it first sees
    the number `headroom` places too far to the right. It tries its strides from the longest down,
    and takes each that loses no one and stays within `room`, so nothing counts zeros.

    `room`, in two's complement, is the shift that would leave a biased exponent of 1: see `offset`.
    Where it is large enough for an overflow, one of the number's top two bits must be set.
    `sticky`, if given, says that there are ones below the number, too low to reach the guard bit.
    """

    def __init__(self, format: Format, width: int, *, left: int, right: int) -> None:
        self._format, self._width = format, width
        # Any further right, a number rounds to zero.
        right = min(right, format.precision + 1)
        searched = 1 << left.bit_length()
        self._levels = max((right + searched - 1).bit_length(), 1)
        self._headroom = (1 << self._levels) - searched

    @property
    def offset(self) -> int:
        """`room` less the biased exponent of the number's top bit."""
        return self._headroom - 1

    def steps(self, *last_strides: int) -> list[Step]:
        """Steps that shift, which end after the strides given and after 1. Then one that rounds."""
        steps, levels = [], []
        for level in reversed(range(self._levels)):
            levels.append(self._level(level))
            if 1 << level in (*last_strides, 1):
                steps.append(fused(*levels))
                levels = []
        return [*steps, self._rounding()]

    def _span(self, level: int) -> int:
        """How many bits, from the top of the headroom, matter before the strides below `level`."""
        return min(self._headroom + self._width, self._format.precision + (1 << level))

    def _level(self, level: int) -> Step:
        """Between levels the values are (flags, room, shift, number, sticky).

        The bits of `shift` say which strides are taken, down to this level's, and which of the
        shorter ones are allowed.
        """
        stride, is_first = 1 << level, level == self._levels - 1
        zeros = max(self._headroom - (1 << self._levels) + 2 * stride, 0)
        before = self._headroom + self._width if is_first else self._span(level + 1)
        after = self._span(level)
        dropped = before - after

        def apply(m: Module, values: Values) -> Values:
            flags, room, shift, number, sticky = self._begin(m, values) if is_first else values
            number = wire(m, resize(number, before), "number")
            taken = shift[level]
            if is_first:
                taken = wire(m, taken & ~number[-stride:].any(), "taken")
                shift = _settle(m, shift, level, taken)
            surely = max(dropped - stride, 0)
            sticky = sticky | number[:surely].any() | ~taken & number[surely:dropped].any()
            moved = Cat(Const(0, stride), number)[dropped:before]
            if level:
                # The next stride is decided beside the multiplexers, not after them.
                blocked = Mux(taken, moved[-stride // 2 :].any(), number[-stride // 2 :].any())
                shift = _settle(m, shift, level - 1, wire(m, shift[level - 1] & ~blocked, "taken"))
            number = Mux(taken, moved, number[dropped:])[: after - max(zeros - stride, 0)]
            results = [flags, room, shift, number, sticky]
            return results if level else self._end(m, results)

        searches = zeros < stride
        path: Path = (("select", after),)
        if is_first and searches:
            path = (("logic", max(stride, self._format.exponent_width)), ("logic", 2), *path)
        elif is_first:
            path = (("logic", self._format.exponent_width), *path)
        elif searches and stride > 2:
            path = (("logic", stride + 3),)
        elif not level:
            path = (("logic", 4), *path)
        return Step(path, apply)

    def _begin(self, m: Module, values: Values) -> Values:
        flags, room, number, *sticky = values
        sign, special, nan = flags[0], flags[1], flags[2]
        infinite = (1 << self._format.exponent_width) - 1 + self.offset
        overflows = ~room[-1] & at_least(Cat(number[-1], room[:-1]), 2 * infinite + 1)
        flags = wire(m, Cat(sign, special | overflows, nan, room[-1]), "flags")
        ample = room[self._levels : -1].any()
        shift = wire(m, room[: self._levels] | ample.replicate(self._levels), "shift")
        return [flags, room[: self._format.exponent_width], shift, number, Cat(sticky).any()]

    def _end(self, m: Module, values: Values) -> Values:
        """The last stride is known too late for the subtraction, so rounding accounts for it."""
        flags, room, shift, number, sticky = values
        special, vanishes = flags[1], flags[3]
        # The multiplexers of this level have an input to spare, and the adder after it has none.
        number = Mux(special | vanishes, 0, number)
        exponent = (room - Cat(Const(0, 1), shift[1:]))[: len(room)]
        return [flags[:3], exponent, ~shift[0], number, sticky]

    def _rounding(self) -> Step:
        format = self._format
        fraction_width = format.precision - 1

        @step(("logic", 4), ("add", format.width))
        def round_and_pack(m: Module, values: Values) -> Values:
            flags, exponent, raised, number, sticky = values
            sign, special, nan = flags[0], flags[1], flags[2]
            number = Cat(Const(0, format.precision + 1 - len(number)), number)
            guard, fraction, hidden = number[0], number[1:-1], number[-1]
            field = Mux(hidden, exponent, 0) | special.replicate(len(exponent))
            up = guard & (sticky | fraction[0])
            # A carry out of the fraction raises the exponent, as far as infinity.
            truncated = Cat(fraction[:-1], fraction[-1] | nan, field)
            total = truncated + Cat(up, Const(0, fraction_width - 1), hidden & raised)
            return [Cat(total[: format.width - 1], sign)]

        return round_and_pack


def _settle(m: Module, shift: Value, level: int, taken: Value) -> Value:
    """Once an allowed stride is left out, there is room for all the shorter ones."""
    allowed = shift[:level] | (shift[level] & ~taken).replicate(level)
    return wire(m, Cat(allowed, taken, shift[level + 1 :]), "shift")
