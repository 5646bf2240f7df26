"""A board in simulation, to give to `Link` in place of a serial port."""

from types import SimpleNamespace

import numpy as np

from hlsgen_boards.protocol import BAUD, ESCAPE, FLAG
from hlsgen_boards.shell import Shell
from hlsgen_sim import CompiledDesign

FAULTS = {
    "dropped": lambda byte: [],
    "doubled": lambda byte: [byte, byte],
    "low bit flipped": lambda byte: [byte ^ 1],
    "inverted": lambda byte: [byte ^ 0xFF],
    "made a flag": lambda byte: [FLAG],
    "made an escape": lambda byte: [ESCAPE],
}


def waveform(data, divisor):
    """The line's level in each cycle, as `data` is sent."""
    frames = [[0, *(byte >> bit & 1 for bit in range(8)), 1] for byte in data]
    return np.repeat(np.array(frames, np.uint8).ravel(), divisor)


def decode(levels, divisor):
    """The whole bytes in a waveform, and the rest of it, which begins with a start bit."""
    data, position = bytearray(), 0
    for start in np.flatnonzero(levels == 0):
        if start < position:
            continue
        position = start + 9 * divisor + divisor // 2
        if position >= len(levels):
            return bytes(data), levels[start:]
        middles = levels[start + divisor // 2 : position + 1 : divisor]
        assert middles[0] == 0 and middles[9] == 1, "framing error"
        data += np.packbits(middles[1:9], bitorder="little").tobytes()
    return bytes(data), levels[:0]


class SimulatedBoard:
    """The whole shell round `circuit`, reached only through its two pins.

    Its clock runs while the host reads or writes. Faults go in `to_board` and `to_host`, which map
    a byte's position in all that is sent that way to a function giving the bytes that arrive.
    """

    def __init__(self, circuit, identity, divisor=4):
        self._shell = Shell(circuit, identity, divisor)
        self._design = CompiledDesign(self._shell)
        self._begin(divisor)

    def _run(self, levels):
        return self._design.sweep([(self._shell.rx, levels)], [self._shell.tx])[0]

    def _begin(self, divisor):
        self._divisor = divisor
        self._unfinished = np.zeros(0, np.uint8)
        self._arrived = bytearray()
        self.to_board, self.to_host = {}, {}
        self.bytes_to_board = self.bytes_to_host = self._cycles = 0

    def write(self, data):
        first, self.bytes_to_board = self.bytes_to_board, self.bytes_to_board + len(data)
        self.drive(waveform(_damaged(data, first, self.to_board), self._divisor))

    def read(self, size):
        """Times out when the board has sent nothing for the time of three bytes."""
        idle = np.ones(30 * self._divisor, np.uint8)
        while len(self._arrived) < size and self.drive(idle):
            pass
        data, self._arrived = self._arrived[:size], self._arrived[size:]
        return bytes(data)

    def reset_input_buffer(self):
        self._arrived.clear()

    def drive(self, levels):
        """Runs a cycle for each level of `rx`. Tells whether a byte came out."""
        tx = self._run(levels)
        self._cycles += len(levels)
        data, self._unfinished = decode(np.concatenate([self._unfinished, tx]), self._divisor)
        first, self.bytes_to_host = self.bytes_to_host, self.bytes_to_host + len(data)
        self._arrived += _damaged(data, first, self.to_host)
        return bool(data)

    def keep_time(self, monkeypatch):
        """Has the host tell the time by this board's clock, so that no test depends on load."""
        hertz = BAUD * self._divisor
        clock = SimpleNamespace(
            monotonic=lambda: self._cycles / hertz,
            sleep=lambda seconds: self.drive(np.ones(1 + int(seconds * hertz), np.uint8)),
        )
        monkeypatch.setattr("hlsgen_boards.link.time", clock)

    def reset(self):
        self._design.reset()
        self._unfinished = self._unfinished[:0]


def _damaged(data, first, faults):
    return b"".join(
        bytes(faults[position](byte) if position in faults else [byte])
        for position, byte in enumerate(data, first)
    )
