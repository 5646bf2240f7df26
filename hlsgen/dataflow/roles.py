"""The terms in which an element tells the linker, the report and a drawing what it is for."""

from enum import Enum, StrEnum, auto
from typing import NamedTuple

from hlsgen.ir.storage import Memory, Stream

GOES_ON = "the loop goes on"
"""What a loop with a slow exit test guesses."""


class Family(StrEnum):
    """Elements that are drawn alike. A group is drawn as the first of these that it has."""

    MEMORY = auto()
    CHANNEL = auto()
    LOGIC = auto()
    CONTROL = auto()
    BUFFER = auto()


class Service(Enum):
    """What an element asks of hardware that it shares."""

    PUT = auto()
    GET = auto()
    ASK_FULL = auto()
    READ = auto()
    WRITE = auto()
    ALLOCATE = auto()
    QUEUE_LOAD = auto()
    QUEUE_ADDRESS = auto()
    QUEUE_DATA = auto()


class Attachment(NamedTuple):
    resource: Memory | Stream
    service: Service
    strobes: bool = False
    """It writes only some bytes of a word."""


class Wait(StrEnum):
    """Its values are the report's words."""

    UNIT = "unit"
    EMPTY_CHANNEL = "empty channel"
    FULL_CHANNEL = "full channel"
    MEMORY_ORDER = "memory order"
    INTERLEAVING = "interleaving"
    RECURRENCE = "recurrence"


class Obstacle(NamedTuple):
    """What can stop an element that has its inputs, and whose outputs are free."""

    kind: Wait
    what: str
    """Completes "tokens wait for"."""
    stream: Stream | None = None
    """The stream that is full or empty."""
    queue: str = ""
    """The queue that keeps accesses in order, as a message names it."""
