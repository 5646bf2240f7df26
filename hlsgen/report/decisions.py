"""What the passes decided, by place."""

from hlsgen.errors import Location
from hlsgen.ir.storage import Memory
from hlsgen.ir.structure import Decision, Function


def decisions(function: Function) -> list[Decision]:
    """In the order of their lines."""
    return sorted(function.decisions, key=lambda x: x.location.line if x.location else 0)


def lanes_by_nest(function: Function) -> dict[Location | None, Decision]:
    """By the place of each one's outermost loop."""
    return {x.location: x for x in function.decisions if x.lanes}


def is_copied_at(function: Function, memory: Memory, place: Location | None) -> bool:
    """Whether the loops that copy it to the chip and back have this place."""
    copies = (x for x in function.decisions if not x.lanes)
    return any(x.location == place and x.memory is memory for x in copies)
