"""Calls a kernel that is on a board."""

import os
import struct
import time
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from numbers import Real
from types import MappingProxyType
from typing import NamedTuple, Self

import numpy as np
import serial

from hlsgen_boards import protocol, rates
from hlsgen_boards.errors import BadUsage, CallTimeout, LinkFailed
from hlsgen_boards.line import Line, Reply, Serial, patience
from hlsgen_boards.protocol import Operation, Region, State, Status
from hlsgen_boards.traffic import Traffic, check_streams
from hlsgen_rtl.ports import KernelPorts, MemoryPort, Span

QUIET = 0.02
"""Seconds for which a free-running kernel must show no sign of work before it is stopped."""
_LONGEST_PAUSE = 0.05


class Outcome(NamedTuple):
    results: list[int]
    """Unsigned, in the order of the ports."""
    cycles: int


class _Poll(NamedTuple):
    status: Reply
    scalars: Reply | None
    """Final if the status says `DONE`. They are left out after a turn of the streams."""


class Link:
    """The board on `port`, which must hold the kernel built with these `ports` and `identity`.

    `port` is a device name, a pyserial URL, or an open port whose reads time out, which stays the
    caller's to close. A call may compute for `timeout` seconds, or for ever if that is None.
    That time begins again with each item that a stream moves.
    """

    def __init__(
        self,
        port: str | os.PathLike[str] | Serial,
        ports: KernelPorts,
        identity: bytes,
        timeout: float | None = 10.0,
        *,
        baud: int = protocol.BAUD,
    ) -> None:
        protocol.check_ports(ports)
        if timeout is not None and not (isinstance(timeout, Real) and float(timeout) > 0):
            raise BadUsage(f"the timeout must be more than 0 seconds, not {timeout!r}")
        rates.check_positive(baud)
        if isinstance(port, os.PathLike):
            port = os.fspath(port)
        self.timeout = timeout
        self._ports = ports
        self._fingerprint = protocol.fingerprint(ports, identity)
        self._name = port if isinstance(port, str) else "the serial port"
        with ExitStack() as opened:
            if isinstance(port, str):
                port = opened.enter_context(_open(port, baud))
            self._line = Line(port, self._name, baud)
            self._greet()
            self._opened = opened.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._opened.close()

    def reset(self) -> None:
        """Resets the kernel, and not its arrays."""
        self._greet()
        self._line.order(Operation.ABORT)

    def call(
        self,
        inputs: Mapping[str, int],
        memories: Mapping[str, Sequence[Span]],
        streams: Mapping[str, list[int]] = MappingProxyType({}),
        *,
        expected: Mapping[str, int] = MappingProxyType({}),
        quiet: float = QUIET,
    ) -> Outcome:
        """Runs the kernel once. Spans and streams change only if the whole call succeeds.

        An input may be signed or unsigned. A span is whole elements, at a byte offset in its array.
        A stream is unsigned items: those taken are removed, and those put are appended.

        A free-running kernel starts from reset. It is stopped once each output has given at least
        its `expected` count of items, and it has not taken, put or stored for `quiet` seconds.
        """
        arguments = self._pack(inputs)
        spans = self._place(memories)
        check_streams(self._ports, streams)
        line, status = self._line, self._greet()
        traffic = Traffic(line, self._ports, 1 << status[Status.SLOT_BITS], streams, expected)
        # What an earlier call left behind, perhaps one that was interrupted.
        line.post(Operation.ABORT if status[Status.STATE] == State.RUNNING else Operation.RELEASE)
        line.post(Operation.WRITE, Region.SCALARS, 0, arguments)
        sent = [span.data.tobytes() for _, _, span in spans]
        for (region, _, span), data in zip(spans, sent, strict=True):
            line.post(Operation.WRITE, region, span.address, data)
        traffic.fill()
        line.post(Operation.START)
        scalars = self._serve(traffic, quiet).scalars or self._ask_scalars()
        reads = [
            (port, span, old, line.ask(region, span.address, len(old)))
            for (region, port, span), old in zip(spans, sent, strict=True)
            if port.writes
        ]
        traffic.drain()
        outcome = self._outcome(scalars)
        changes = [(port, span, old, line.wait(reply)) for port, span, old, reply in reads]
        for change in changes:
            _update(*change)
        traffic.update()
        return outcome

    def _greet(self) -> bytes:
        return self._if_ours(self._line.greet(protocol.status_size(self._ports)))

    def _if_ours(self, status: bytes) -> bytes:
        if not status.startswith(self._fingerprint, Status.FINGERPRINT):
            raise LinkFailed(
                f"the board on {self._name} holds another kernel, "
                "or one built from other source or with other options",
                "give the options that it was built with, or build this one with --program",
            )
        return status

    def _serve(self, traffic: Traffic, quiet: float) -> _Poll:
        """Gives every stream its turn, again and again, until a poll finds the call over.

        A poll follows each turn, and several are on their way, so the line need not fall idle.
        """
        progress, activity = _Stillness(), _Stillness()
        polls, turns = deque([self._poll(with_scalars=True)]), 0
        while self._is_running(poll := polls.popleft(), traffic):
            while traffic.step(is_urgent=not polls):
                polls.append(self._poll(with_scalars=False))
            # A turn's time on the line is not the kernel's, unless it puts items unasked for.
            turns += not poll.scalars and traffic.progress == traffic.moved
            stalled, still = progress.seconds((traffic.progress, turns)), None
            if poll.scalars and not polls:
                # The cycle count is what shows a store.
                stamp = self._outcome(poll.scalars).cycles if self._ports.is_free_running else 0
                still = activity.seconds((traffic.moved, stamp))
            if self._ports.is_free_running and traffic.is_complete and still is not None:
                if still >= quiet:
                    self._line.post(Operation.STOP)
                    still = None
            elif self.timeout is not None and (stalled or 0) > self.timeout:
                self._line.order(Operation.ABORT)
                raise _timed_out(self.timeout, traffic)
            if not polls:
                time.sleep(min((still or 0) / 10, _LONGEST_PAUSE))
                polls.append(self._poll(with_scalars=True))
        return poll

    def _poll(self, with_scalars: bool) -> _Poll:
        status = self._line.ask(Region.STATUS, 0, protocol.status_size(self._ports))
        return _Poll(status, self._ask_scalars() if with_scalars else None)

    def _is_running(self, poll: _Poll, traffic: Traffic) -> bool:
        """Also notes the kernel's position in each ring, which is final if it is not."""
        status = self._if_ours(self._line.wait(poll.status))
        traffic.note([x for (x,) in struct.iter_unpack("<H", status[Status.POSITIONS :])])
        return status[Status.STATE] != State.DONE

    def _ask_scalars(self) -> Reply:
        size = protocol.CYCLES_BYTES + protocol.size(self._ports.results)
        return self._line.ask(Region.SCALARS, 0, size)

    def _outcome(self, scalars: Reply) -> Outcome:
        sizes = [protocol.CYCLES_BYTES, *(protocol.size([port]) for port in self._ports.results)]
        data, values = self._line.wait(scalars), []
        for size in sizes:
            values.append(int.from_bytes(data[:size], "little"))
            data = data[size:]
        return Outcome(values[1:], values[0])

    def _pack(self, inputs: Mapping[str, int]) -> bytes:
        names = [port.name for port in self._ports.inputs]
        if set(inputs) != set(names):
            raise BadUsage(f"the kernel's inputs are {names}, not {list(inputs)}")
        packed = b""
        for port in self._ports.inputs:
            value, limit = int(inputs[port.name]), 1 << port.width
            if not -limit // 2 <= value < limit:
                raise BadUsage(f"{port.name} is {value}, which does not fit {port.width} bits")
            packed += (value % limit).to_bytes(protocol.size([port]), "little")
        return packed

    def _place(self, memories: Mapping[str, Sequence[Span]]) -> list[tuple[int, MemoryPort, Span]]:
        names = [port.name for port in self._ports.memories]
        if not set(memories) <= set(names):
            raise BadUsage(f"the kernel's arrays are {names}, not {list(memories)}")
        placed = [
            (region, port, span)
            for region, port in enumerate(self._ports.memories, Region.FIRST_ARRAY)
            for span in memories.get(port.name, ())
            if span.data.nbytes
        ]
        for _, port, span in placed:
            _check_span(port, span)
        return placed


class _Stillness:
    """Watches a value."""

    def __init__(self) -> None:
        self._value: object = None
        self._since = 0.0

    def seconds(self, value: object) -> float | None:
        """How long it has been the same, or None if it has just changed."""
        if value == self._value:
            return time.monotonic() - self._since
        self._value, self._since = value, time.monotonic()
        return None


def _open(port: str, baud: int) -> serial.Serial:
    try:
        wait = patience(baud)
        opened = serial.serial_for_url(port, baudrate=baud, timeout=wait, exclusive=True)
    except (OSError, ValueError) as error:
        remedy = "`python -m serial.tools.list_ports` lists the ports"
        # pyserial's own text names the port twice more, around the system's reason.
        reason = getattr(error.__context__, "strerror", None) or error
        raise BadUsage(f"cannot open {port}: {reason}", remedy) from error
    # An FTDI bridge holds back a short reply for 16 ms, or for 1 ms once Linux is told this.
    with suppress(AttributeError, NotImplementedError, ValueError):
        opened.set_low_latency_mode(True)
    return opened


def _timed_out(seconds: float, traffic: Traffic) -> CallTimeout:
    reason = f"the kernel did not finish in {seconds:g} s, and has been reset"
    if items := traffic.describe():
        reason += f"; it had {items}"
    return CallTimeout(reason, "check that it ends on these arguments, or allow it longer")


def _check_span(port: MemoryPort, span: Span) -> None:
    size, units = port.element_size, "elements" if port.lanes > 1 else "words"
    if span.address < 0 or span.address % size or span.data.nbytes % size:
        raise BadUsage(f"{port.name} must be given in whole {units} of {size} bytes")
    count, capacity = (span.address + span.data.nbytes) // size, (port.depth or 0) * port.lanes
    if count > capacity:
        raise BadUsage(
            f"{port.name} has {count} {units}, and the board holds {capacity}",
            f"build it again with --depth {port.name}={count}",
        )
    if port.writes and span.data.readonly:
        raise BadUsage(f"{port.name} is read-only, and the kernel stores to it")


def _update(port: MemoryPort, span: Span, sent: bytes, received: bytes) -> None:
    """Copies in the elements that the board changed.

    The others keep their spare bits, which no RAM holds. They may also be a neighbour's, which
    has changed them through its own port.
    """
    size = port.element_size
    target, old, new = (
        np.frombuffer(data, np.uint8).reshape(-1, size) for data in (span.data, sent, received)
    )
    mask = ((1 << port.data_width // port.lanes) - 1).to_bytes(size, "little")
    changed = (old & np.frombuffer(mask, np.uint8) != new).any(axis=1)
    target[changed] = new[changed]
