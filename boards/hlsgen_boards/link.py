"""Calls a kernel that is on a board."""

import os
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from numbers import Real
from typing import NamedTuple, Self

import numpy as np
import serial

from hlsgen_boards import protocol
from hlsgen_boards.errors import BadUsage, CallTimeout, LinkFailed
from hlsgen_boards.line import Line, Serial, patience
from hlsgen_boards.protocol import Operation, Region, State
from hlsgen_rtl.ports import KernelPorts, MemoryPort, Span

_LONGEST_PAUSE = 0.05


class Outcome(NamedTuple):
    results: list[int]
    """Unsigned, in the order of the ports."""
    cycles: int


class Link:
    """The board on `port`, which must hold the kernel built with these `ports` and `identity`.

    `port` is a device name, a pyserial URL, or an open port whose reads time out, which stays the
    caller's to close. A call may compute for `timeout` seconds, or for ever if that is None.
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
        if isinstance(port, os.PathLike):
            port = os.fspath(port)
        self.timeout = timeout
        self._ports = ports
        self._fingerprint = protocol.fingerprint(ports, identity)
        self._name = port if isinstance(port, str) else "the serial port"
        with ExitStack() as opened:
            if isinstance(port, str):
                port = opened.enter_context(_open(port, baud))
            self._line = Line(port, self._name)
            self._state()
            self._opened = opened.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._opened.close()

    def reset(self) -> None:
        """Resets the kernel, and not its arrays."""
        self._line.order(Operation.ABORT)

    def call(self, inputs: Mapping[str, int], memories: Mapping[str, Sequence[Span]]) -> Outcome:
        """Runs the kernel once. Spans change only if the whole call succeeds.

        An input may be signed or unsigned. A span is whole elements, at a byte offset in its array.
        """
        arguments = self._pack(inputs)
        spans = self._place(memories)
        # What an earlier call left behind, perhaps one that was interrupted.
        if (state := self._state()) != State.IDLE:
            self._line.order(Operation.RELEASE if state == State.DONE else Operation.ABORT)
        self._line.write(Region.SCALARS, 0, arguments)
        sent = [span.data.tobytes() for _, _, span in spans]
        for (region, _, span), data in zip(spans, sent, strict=True):
            self._line.write(region, span.address, data)
        self._line.order(Operation.START)
        self._wait()
        outcome = self._outcome()
        changes = [
            (port, span, old, self._line.read(region, span.address, len(old)))
            for (region, port, span), old in zip(spans, sent, strict=True)
            if port.writes
        ]
        if self._state() != State.DONE:
            raise _board_was_reset()
        for change in changes:
            _update(*change)
        return outcome

    def _state(self) -> int:
        status = self._line.read(Region.STATUS, 0, 1 + protocol.FINGERPRINT_BYTES)
        if status[1:] != self._fingerprint:
            raise LinkFailed(
                f"the board on {self._name} holds another kernel, or one built with other options",
                "build this one and load it with --program",
            )
        return status[0]

    def _wait(self) -> None:
        began = time.monotonic()
        while (state := self._state()) == State.RUNNING:
            waited = time.monotonic() - began
            if self.timeout is not None and waited > self.timeout:
                self._line.order(Operation.ABORT)
                raise CallTimeout(
                    f"the kernel did not finish in {self.timeout:g} s, and has been reset",
                    "check that it ends on these arguments, or allow it longer",
                )
            time.sleep(min(waited / 10, _LONGEST_PAUSE))
        if state != State.DONE:
            raise _board_was_reset()

    def _outcome(self) -> Outcome:
        sizes = [protocol.CYCLES_BYTES, *(protocol.size([port]) for port in self._ports.results)]
        data = self._line.read(Region.SCALARS, 0, sum(sizes))
        values = []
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


def _open(port: str, baud: int) -> serial.Serial:
    try:
        wait = patience(baud)
        return serial.serial_for_url(port, baudrate=baud, timeout=wait, exclusive=True)
    except (OSError, ValueError) as error:
        remedy = "`python -m serial.tools.list_ports` lists the ports"
        # pyserial's own text names the port twice more, around the system's reason.
        reason = getattr(error.__context__, "strerror", None) or error
        raise BadUsage(f"cannot open {port}: {reason}", remedy) from error


def _board_was_reset() -> LinkFailed:
    return LinkFailed("the board was reset during the call", "check its power, and try again")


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
