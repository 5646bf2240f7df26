"""The area and speed of a design."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple


class Share(NamedTuple):
    """The area of one kind of part on one source line."""

    kind: str
    line: int | None
    luts: int
    ffs: int
    dsps: int


@dataclass(frozen=True)
class Figures:
    luts: int
    ffs: int
    dsps: int
    brams: int
    lut_rams: int
    mhz: float
    """The clock that was aimed at."""
    fmax_mhz: float | None
    critical_path: list[tuple[str, float]]
    """Each source line and kind of part on the slowest path, with its nanoseconds."""
    breakdown: list[Share]
    notes: list[str]
    bitstream: Path | None = None

    @property
    def meets_timing(self) -> bool:
        return self.fmax_mhz is None or self.fmax_mhz >= self.mhz

    def to_json(self) -> dict[str, Any]:
        data = asdict(self) | {
            "critical_path": [{"part": part, "ns": ns} for part, ns in self.critical_path],
            "breakdown": [share._asdict() for share in self.breakdown],
            "bitstream": self.bitstream and str(self.bitstream),
        }
        return {key: value for key, value in data.items() if value or key != "bitstream"}

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        yield (
            f"{self.luts:,} LUTs, {self.ffs:,} flip-flops, {self.dsps} DSPs, "
            f"{self.brams} block RAMs, {self.lut_rams} LUT RAMs"
        )
        for title in "line", "kind":
            luts, ffs = Counter[object](), Counter[object]()
            for share in self.breakdown:
                key = getattr(share, title) or "-"
                luts[key] += share.luts
                ffs[key] += share.ffs
            yield f"  {'by ' + title:<18}{'LUTs':>7}{'FFs':>7}"
            yield from (f"    {name!s:<16}{n:>7,}{ffs[name]:>7,}" for name, n in luts.most_common())
        if wholes := [x for x in self.breakdown if x.kind.startswith(("static region", "shared "))]:
            yield f"  {'regions and units':<18}{'LUTs':>7}{'FFs':>7}{'DSPs':>6}{'line':>6}"
            for kind, line, *cells in sorted(wholes, key=lambda share: share.line or 0):
                yield "    {:<16}{:>7,}{:>7,}{:>6}{:>6}".format(kind, *cells, line or "-")
        if self.fmax_mhz is not None:
            yield f"{self.fmax_mhz:.1f} MHz, by this path:"
            yield from (f"  {ns:5.2f} ns  {part}" for part, ns in self.critical_path)
        yield from (f"note: {note}" for note in self.notes)
