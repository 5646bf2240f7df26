"""The host's end of a call's streams: what has gone into each ring, and what has come out."""

from collections.abc import Mapping

from hlsgen_boards import protocol
from hlsgen_boards.errors import BadUsage
from hlsgen_boards.line import Line
from hlsgen_boards.protocol import PLANE, SLOTS
from hlsgen_rtl.ports import KernelPorts, StreamPort


class _Stream:
    def __init__(self, line: Line, region: int, port: StreamPort, items: list[int]) -> None:
        self.port, self.items = port, items
        self.moved = 0
        """The items that the kernel is known to have taken or put."""
        self._line, self._region = line, region
        self._planes = range(protocol.planes(port))

    def note(self, position: int) -> None:
        """A ring is never quite full, so the kernel has moved less than a whole turn."""
        self.moved += (position - self.moved) % SLOTS


class _Input(_Stream):
    _sent = 0

    def fill(self) -> None:
        items = self.items[self._sent : self.moved + SLOTS - 1]
        if not items:
            return
        for plane in self._planes:
            data = bytes(item >> 8 * plane & 0xFF for item in items)
            self._line.write(self._region, plane * PLANE + self._sent % SLOTS, data)
        # Only now are they known to be undamaged.
        self._sent += len(items)
        self._line.commit(self._region, self._sent % SLOTS)


class _Output(_Stream):
    def drain(self) -> None:
        slot, count = len(self.items) % SLOTS, self.moved - len(self.items)
        if not count:
            return
        planes = [self._line.read(self._region, x * PLANE + slot, count) for x in self._planes]
        self.items += (int.from_bytes(item, "little") for item in zip(*planes, strict=True))
        self._line.commit(self._region, self.moved % SLOTS)


class Traffic:
    """Serves the streams of one call, whose rings begin empty. No step waits for the kernel.

    `expected` has the count of items that an output should give, where that is known.
    """

    def __init__(
        self,
        line: Line,
        ports: KernelPorts,
        streams: Mapping[str, list[int]],
        expected: Mapping[str, int],
    ) -> None:
        _check(ports, streams)
        self._given, self._expected = streams, expected
        self._streams = [
            _Input(line, region, port, streams[port.name])
            if port.is_input
            else _Output(line, region, port, [])
            for region, port in protocol.stream_regions(ports)
        ]
        self._inputs = [x for x in self._streams if isinstance(x, _Input)]
        self._outputs = [x for x in self._streams if isinstance(x, _Output)]

    def note(self, positions: bytes) -> None:
        """Takes in the kernel's position in each ring."""
        for stream, position in zip(self._streams, positions, strict=True):
            stream.note(position)

    def fill(self) -> None:
        for stream in self._inputs:
            stream.fill()

    def drain(self) -> None:
        for stream in self._outputs:
            stream.drain()

    @property
    def moved(self) -> int:
        return sum(x.moved for x in self._streams)

    @property
    def progress(self) -> int:
        """As `moved`, but for unexpected items, of which there may be no end."""
        return sum(min(x.moved, self._expected.get(x.port.name, x.moved)) for x in self._streams)

    @property
    def is_complete(self) -> bool:
        return all(x.moved >= self._expected.get(x.port.name, 0) for x in self._outputs)

    def describe(self) -> str:
        """How far each stream has come."""
        parts = [f"taken {x.moved:,} of {len(x.items):,} from {x.port.name}" for x in self._inputs]
        for stream in self._outputs:
            name = stream.port.name
            goal = f" of an expected {self._expected[name]:,}" if name in self._expected else ""
            parts.append(f"put {stream.moved:,}{goal} to {name}")
        return ", and ".join(parts)

    def update(self) -> None:
        """Removes what was taken from the caller's lists, and appends what was put."""
        for stream in self._streams:
            if stream.port.is_input:
                del self._given[stream.port.name][: stream.moved]
            else:
                self._given[stream.port.name].extend(stream.items)


def _check(ports: KernelPorts, streams: Mapping[str, list[int]]) -> None:
    names = [port.name for port in ports.streams]
    if set(streams) != set(names):
        raise BadUsage(f"the kernel's streams are {names}, not {list(streams)}")
    for port in ports.streams:
        for item in streams[port.name] if port.is_input else ():
            if not 0 <= item < 1 << port.item_width:
                reason = f"{port.name} has {item}, which is not {port.item_width} unsigned bits"
                raise BadUsage(reason)
