"""Writes the fields of a block to a VCD file, a sample a cycle."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from vcd.writer import Variable, VCDWriter

from hlsgen_sim.layout import Block, Field

_HALF_PERIOD_NS = 5


class Waveform:
    def __init__(
        self, path: Path, top: str, signals: Mapping[tuple[str, ...], Field], block: Block
    ) -> None:
        self._file = path.open("w", encoding="utf-8")
        self._writer = writer = VCDWriter(self._file, timescale="1 ns", date="")
        self._clock = writer.register_var((top,), "clk", "wire", 1, init=0)
        variables: dict[Field, Variable] = {}
        for names, field in signals.items():
            *scope, name = (re.sub(r"^\$|\s", "_", name) for name in names)
            if field in variables:
                writer.register_alias(scope, name, variables[field])
            else:
                variables[field] = writer.register_var(scope, name, "wire", field.width, init=0)
        self._variables = list(variables.items())
        self._owners = np.full(block.array.size, -1)
        for index, field in enumerate(variables):
            self._owners[field.offset : field.offset + field.size] = index
        self._block, self._last, self._time = block, np.zeros_like(block.array), 0

    def sample(self) -> None:
        writer, now = self._writer, self._block.array
        writer.change(self._clock, self._time, 1)
        for index in np.unique(self._owners[now != self._last]).tolist():
            if index >= 0:
                field, variable = self._variables[index]
                writer.change(variable, self._time, self._block[field])
        writer.change(self._clock, self._time + _HALF_PERIOD_NS, 0)
        self._last[:] = now
        self._time += 2 * _HALF_PERIOD_NS

    def flush(self) -> None:
        self._writer.flush()

    def close(self) -> None:
        with self._file:
            self._writer.close(self._time)
