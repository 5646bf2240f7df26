"""What bursts cost in requests in flight."""

from dataclasses import dataclass

from hlsgen_rtl.axi.bursts import FIRST_WINDOW, longest_useful_burst
from hlsgen_rtl.ports import MemoryPort


def extra_latency(beats: int, *, writes: bool) -> int:
    """The cycles that a manager may add to the bus's latency, with bursts of so many beats.

    A burst is gathered before it leaves, and a write's is answered only after its last beat.
    For full rate, size the circuit's own buffers for the sum.
    """
    return (2 if writes else 1) * beats + 24


EXTRA_LATENCY = extra_latency(FIRST_WINDOW, writes=False)
"""With the shortest bursts, whose writes just fit in it too."""


@dataclass(frozen=True)
class Budget:
    latency: int
    """The bus's, in cycles from an address to its data."""
    in_flight: int
    """The requests that may be unanswered."""

    def longest_burst(self, port: MemoryPort) -> int:
        """The most beats at which the port keeps its full rate."""
        beats, spare = longest_useful_burst(port.word_size), self.in_flight - self.latency
        while beats > FIRST_WINDOW and extra_latency(beats, writes=port.writes) > spare:
            beats //= 2
        return beats
