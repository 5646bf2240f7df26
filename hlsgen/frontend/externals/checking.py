"""Checks an external operator against its model, on the arguments that a software run gave that.

So a difference is found with its arguments, even if it would not have reached the kernel's results.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import cycle, islice
from typing import NamedTuple

from hlsgen.errors import Failure, Location, Mismatch
from hlsgen.ir.externals import External
from hlsgen_sim.operators import OperatorBench

_REPEATS = 64
"""So many uses are made again, so that some meet a stall, and a state that lingers shows."""


class Format(NamedTuple):
    """Of a parameter or a result."""

    width: int
    show: Callable[[int], str]
    """Bits that it shows alike, as two NaNs, are the same value."""


class Use(NamedTuple):
    operands: int
    """Packed."""
    result: int


@dataclass(frozen=True, eq=False)
class Checked:
    external: External
    bench: OperatorBench
    parameters: Mapping[str, Format]
    result: Format

    def check(
        self, uses: Mapping[Use, Location | None], max_cycles: int, has_model: bool = True
    ) -> None:
        """`uses` has what the model gave, or else `result_for`, and where it was called."""
        series = [*uses, *islice(cycle(uses), _REPEATS)]
        results = self.bench.in_series([use.operands for use in series], max_cycles)
        for use, actual in zip(series, results, strict=False):
            if not self._agree(actual, use.result):
                raise self._mismatch(use, actual, uses[use], has_model)
        if unanswered := series[len(results) :]:
            raise self._silence(unanswered[0].operands, uses[unanswered[0]])

    def result_for(self, operands: int, location: Location | None, max_cycles: int) -> int:
        """Where there is no model, the hardware by itself stands in for one."""
        if (result := self.bench.alone(operands, max_cycles)) is None:
            raise self._silence(operands, location)
        return result

    def _silence(self, operands: int, location: Location | None) -> Failure:
        return Failure(
            f"the hardware gives no result for `{self._call(operands)}`",
            location,
            "it must offer one on `o` for each item that it takes from `i`, within --max-cycles",
        )

    def _agree(self, actual: int, expected: int) -> bool:
        return actual == expected or self.result.show(actual) == self.result.show(expected)

    def _mismatch(
        self, use: Use, actual: int, location: Location | None, has_model: bool
    ) -> Mismatch:
        call, given, expected = (
            self._call(use.operands),
            *map(self.result.show, (actual, use.result)),
        )
        if not has_model:
            reason = f"the hardware gives both {given} and {expected} for `{call}`"
            return Mismatch(reason, location, self._on_timing())
        self.bench.restart()
        alone = self.bench.alone(use.operands)
        is_right_alone = alone is not None and self._agree(alone, use.result)
        reason = f"`{call}` is {given} in its hardware, but {expected} in its model"
        remedy = f"by itself it is right, so {self._on_timing()}" if is_right_alone else ""
        return Mismatch(reason, location, remedy)

    def _on_timing(self) -> str:
        if (latency := self.external.latency) is None:
            return "see that it gives one result for each item, and keeps nothing of the last"
        return (
            f"see that each way through it has exactly {latency} register{'s' * (latency != 1)}, "
            "that `en` holds them all, and that it keeps nothing of earlier operands"
        )

    def _call(self, operands: int) -> str:
        values = zip(self.parameters.items(), self.external.unpacked(operands), strict=True)
        words = (f"{name}={format_.show(bits)}" for (name, format_), bits in values)
        return f"{self.external.name}({', '.join(words)})"
