"""The host's end of the link: requests that are sent again until a sound reply comes."""

from collections.abc import Iterator
from itertools import count
from typing import Protocol

from hlsgen_boards import protocol
from hlsgen_boards.errors import LinkFailed
from hlsgen_boards.protocol import MAX_TRANSFER, OPERATION_BITS, Operation

_ATTEMPTS = 8
_LONGEST_REPLY = MAX_TRANSFER + 3


class Serial(Protocol):
    """What we use of a pyserial port. `read` gives fewer bytes than asked if its time runs out."""

    def read(self, size: int, /) -> bytes: ...
    def write(self, data: bytes, /) -> object: ...
    def reset_input_buffer(self) -> None: ...


def patience(baud: int) -> float:
    """Seconds to wait for a reply: the longest request, fully escaped, and USB's delays."""
    return 2 * (MAX_TRANSFER + 16) * 10 / baud + 0.2


class Line:
    def __init__(self, serial: Serial, name: str) -> None:
        self._serial = serial
        self._name = name
        self._tags = count()

    def order(self, operation: Operation) -> None:
        self._exchange(operation)

    def commit(self, region: int, position: int) -> None:
        self._exchange(Operation.COMMIT, region, position)

    def write(self, region: int, offset: int, data: bytes) -> None:
        for start, size in _pieces(len(data)):
            self._exchange(
                Operation.WRITE, region, offset + start, size, data[start : start + size]
            )

    def read(self, region: int, offset: int, length: int) -> bytes:
        return b"".join(
            self._exchange(Operation.READ, region, offset + start, size)
            for start, size in _pieces(length)
        )

    def _exchange(
        self,
        operation: Operation,
        region: int = 0,
        offset: int = 0,
        size: int = 0,
        data: bytes = b"",
    ) -> bytes:
        expected = 3 + (size if operation == Operation.READ else 0)
        heard = False
        for _ in range(_ATTEMPTS):
            command = (next(self._tags) << OPERATION_BITS | operation) & 0xFF
            try:
                self._serial.reset_input_buffer()
                self._serial.write(protocol.request(command, region, offset, size, data))
                reply = self._serial.read(expected)
                if len(reply) == expected:
                    if reply[0] == command and reply == protocol.checked(reply[:-2]):
                        return reply[1:-2]
                    self._serial.read(_LONGEST_REPLY)  # Lets the rest of a stale reply go by.
            except OSError as error:
                reason = f"the link on {self._name} broke: {error}"
                raise LinkFailed(reason, "check the cable, and try again") from error
            heard |= bool(reply)
        trouble = "only damaged replies" if heard else "no reply"
        raise LinkFailed(
            f"{trouble} from {self._name} in {_ATTEMPTS} attempts",
            "check that this is the board's port, and that the board has been programmed",
        )


def _pieces(length: int) -> Iterator[tuple[int, int]]:
    for start in range(0, length, MAX_TRANSFER):
        yield start, min(MAX_TRANSFER, length - start)
