"""Keeps a read and a write of one word from being on the bus together."""

from functools import reduce
from itertools import pairwise
from operator import xor

from amaranth.hdl import Cat, Const, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

_TAG_WIDTH = 16


class ConflictCheck(wiring.Component):
    """Tells whether an unanswered request of the other kind may be to a request's word.

    A request is `noted`, then `sent`, and `answered` in order. It is noted and sent in one cycle,
    unless the check is `staged`: then `conflicts` is about the request that was last noted.
    Long addresses are folded to save comparators; a false match only costs time.

    Latency: 0, or 1 if `staged`. Capacity: `capacity` requests sent.
    Combinational paths: from `address` and `is_write` to `conflicts`, unless `staged`.
    """

    address: Signal
    is_write: Signal
    noted: Signal
    sent: Signal
    answered: Signal
    conflicts: Signal

    def __init__(self, address_width: int, capacity: int, *, staged: bool) -> None:
        self._capacity, self._staged = capacity, staged
        super().__init__(
            {"address": In(address_width), "is_write": In(1), "conflicts": Out(1)}
            | {"noted": In(1), "sent": In(1), "answered": In(1)}
        )

    def elaborate(self, platform: object) -> Module:
        m, address = Module(), self.address
        parts = [address[low : low + _TAG_WIDTH] for low in range(0, len(address), _TAG_WIDTH)]
        tag = reduce(xor, parts, Const(0, 0))
        history = [
            Signal(1 + len(tag), name=f"request_{age}", reset_less=True)
            for age in range(self._capacity)
        ]
        opposite = Signal.like(history[0], name="opposite")
        m.d.comb += opposite.eq(Cat(~self.is_write, tag))
        matches, unanswered = Signal(self._capacity, reset_less=True), Signal(self._capacity)
        compare = matches.eq(Cat(earlier == opposite for earlier in history))
        with m.If(self.noted):
            newest = Cat(self.is_write, tag)
            m.d.sync += [old.eq(new) for new, old in pairwise([newest, *history])]
            if self._staged:
                m.d.sync += compare
        if not self._staged:
            m.d.comb += compare
        with m.If(self.sent != self.answered):
            m.d.sync += unanswered.eq(Mux(self.answered, unanswered[1:], Cat(1, unanswered)))
        m.d.comb += self.conflicts.eq((matches & unanswered).any())
        return m
