"""When a helper is better as a subroutine than inlined.

Calls of a subroutine take turns, and each costs two cycles. Copies can run side by side and
are specialised to their arguments, so they are given up only for a large saving.

A front end asks with hopeful estimates, to propose candidates. The `subroutines` pass asks again
with what it measures, and decides.
"""

from dataclasses import dataclass

from hlsgen.errors import Location

SMALLEST = 24
"""Operations. A call's own registers and multiplexers are worth about half as many."""
SERIAL_SAVING = 300
"""Operations saved, where copies would take turns anyway: about 3,000 LUTs, or an iCEBreaker."""
SAVING = 1_500
"""Where they might have overlapped: half of an ECP5-25F."""
PIPELINED_SAVING = 10_000
"""Where a loop would no longer be pipelined: more than an ECP5-85F holds."""


@dataclass(frozen=True)
class Helper:
    size: int
    """Its operations after unrolling, with those of the helpers that are inlined into it."""
    copies: int
    """If every call in the kernel were inlined, and no loop unrolled."""
    unrolled_copies: float
    """With loops unrolled as the source asks."""
    is_serial: bool
    """It has a loop, and state that each call leaves to the next, so copies could not overlap."""
    is_pipelined: bool = False
    """It has no loop, and is called in one."""

    @property
    def is_worth_a_subroutine(self) -> bool:
        if self.size < SMALLEST:
            return False
        # Unrolling asks for parallel hardware, which only a serial helper cannot give.
        if self.is_serial:
            return (self.unrolled_copies - 1) * self.size >= SERIAL_SAVING
        return (self.copies - 1) * self.size >= (PIPELINED_SAVING if self.is_pipelined else SAVING)


def note_on_copies(name: str, location: Location | None, reason: str) -> str:
    """For a helper that a front end would have proposed, but for `reason`."""
    return f"{location}: `{name}` is copied into each call, because {reason}"
