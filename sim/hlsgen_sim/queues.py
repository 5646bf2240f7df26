"""Queues without a bound, which compiled code uses and Python enlarges."""

import numpy as np

from hlsgen_sim.layout import Block, Field, Layout, pack, size_of, unpack
from hlsgen_sim.native import Pointer, Word


class Queue:
    """A ring of words, whose counters lie in the bench's state and never wrap."""

    def __init__(self, layout: Layout, width: int) -> None:
        self.width = width
        self.ring, self.mask, self.pushed, self.popped = (layout.field() for _ in range(4))
        self._item = Field(0, width)

    def _slot(self, state: Pointer, counter: Field) -> Pointer:
        return state[self.ring].pointer() + (state[counter] & state[self.mask]) * self._item.size

    def has_item(self, state: Pointer) -> Word:
        return state[self.pushed].differs(state[self.popped])

    def is_full(self, state: Pointer) -> Word:
        return state[self.mask] < state[self.pushed] - state[self.popped]

    def front(self, state: Pointer) -> Word:
        return self._slot(state, self.popped)[self._item]

    def push(self, state: Pointer, word: Word) -> None:
        self._slot(state, self.pushed)[self._item] = word
        state[self.pushed] += 1

    def pop(self, state: Pointer, condition: Word) -> None:
        state[self.popped] += condition


class Ring:
    """The storage of a queue during one call."""

    def __init__(self, queue: Queue, state: Block, items: list[int]) -> None:
        self._queue, self._state = queue, state
        self._size = size_of(queue.width)
        ring = np.zeros(self._size << max(len(items).bit_length(), 8), np.uint8)
        ring.data[: self._size * len(items)] = pack(items, queue.width)
        state[queue.pushed], state[queue.popped] = len(items), 0
        self._install(ring)

    def _install(self, ring: np.ndarray) -> None:
        self._ring = ring
        self._state[self._queue.ring] = ring.ctypes.data
        self._state[self._queue.mask] = ring.size // self._size - 1

    def make_room(self) -> None:
        queue, state = self._queue, self._state
        if state[queue.pushed] - state[queue.popped] > state[queue.mask]:
            # With two copies, each item is right whatever the new top bit of its index.
            self._install(np.tile(self._ring, 2))

    def items(self) -> list[int]:
        """All that was pushed to a queue that is never popped."""
        used = self._ring[: self._size * self._state[self._queue.pushed]]
        return unpack(used.tobytes(), self._queue.width)
