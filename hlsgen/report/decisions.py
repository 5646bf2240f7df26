"""What the passes decided. This is the one place that reads figures from their sentences."""

import re
from typing import NamedTuple

from hlsgen.errors import Location
from hlsgen.ir.storage import Memory
from hlsgen.ir.structure import Decision, Function

_LANES = re.compile(r"(?:(\d+) iterations side by side|one iteration at a time)")


class Lanes(NamedTuple):
    """What `--parallel` made of a nest."""

    number: int
    hindrance: str
    """What kept it from more, if the option did not."""

    def waits_for(self, memory: Memory) -> bool:
        return f"the port of `{memory.name}`" in self.hindrance


def decisions(function: Function) -> list[Decision]:
    """In the order of their lines."""
    return sorted(function.decisions, key=lambda x: x.location.line if x.location else 0)


def lanes_by_nest(function: Function) -> dict[Location | None, Lanes]:
    """By the place of each one's outermost loop."""
    return {
        location: Lanes(int(found[1] or 1), text.partition("; no more, as ")[2])
        for location, text in function.decisions
        if (found := _LANES.match(text))
    }


def is_copied_at(function: Function, memory: Memory, place: Location | None) -> bool:
    """Whether the loops that copy it to the chip and back have this place."""
    words = f"of `{memory.name}` are kept on chip"
    return any(location == place and words in text for location, text in function.decisions)
