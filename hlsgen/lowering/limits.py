"""The kinds of thing that can set a loop's interval."""

from enum import StrEnum

from hlsgen.errors import Location


class Limit(StrEnum):
    NONE = "none"
    PORT = "port"
    RECURRENCE = "recurrence"
    MEMORY_ORDER = "memory order"
    UNIT = "unit"
    INNER_LOOP = "inner loop"
    CHANNEL = "channel"


Explanation = tuple[Limit, str, Location | None]
"""The kind, the reason in words, and the place."""
