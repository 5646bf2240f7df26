"""Shows a sweep: as a table, and as plots of time against area. Points are numbered from 1."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hlsgen.explore.points import Measures, Point, pareto_front
from hlsgen.report.markup import render

_COLUMNS, _ROWS = 60, 12
_TICKS = 5


class _Mark(NamedTuple):
    number: int
    label: str
    measures: Measures
    on_front: bool


class _Axis:
    """Runs from 0 to a round number."""

    def __init__(self, most: float) -> None:
        rough = (most or 1) / _TICKS
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * n for n in (1, 2, 5, 10) if power * n >= rough)
        self.ticks = [n * step for n in range(math.floor(most / step) + 2)]

    def share(self, value: float) -> float:
        return value / self.ticks[-1]


class Results:
    def __init__(self, name: str, points: Sequence[Point], synthesised: bool) -> None:
        self.name, self.points, self.synthesised = name, points, synthesised
        self.front = pareto_front(points)
        shown = [point.choices.shown() for point in points]
        self._varied = [key for key in shown[0] if len({each[key] for each in shown}) > 1]
        self._marks = [
            _Mark(n, ", ".join(f"{k} {each[k]}" for k in self._varied), x.measures, x in self.front)
            for n, (x, each) in enumerate(zip(points, shown, strict=True), 1)
            if x.measures
        ]
        self._time = _Axis(max((x.measures.time_us for x in self._marks), default=0))
        self._area = _Axis(max((x.measures.luts for x in self._marks), default=0))
        timed = any(x.measures.fmax_mhz for x in self._marks)
        self._time_title = f"µs at the {'measured Fmax' if timed else 'target clock'}"
        self._area_title = "LUTs" if synthesised else "estimated LUTs"

    def to_json(self) -> dict[str, object]:
        return {
            "kernel": self.name,
            "area": "synthesised" if self.synthesised else "estimated",
            "points": [x.to_json() | {"pareto": x in self.front} for x in self.points],
        }

    def table(self) -> Iterator[str]:
        """The points that were measured, fastest first. A star marks the front."""
        extra = ["FFs", "DSPs", "BRAMs", "Fmax"] if self.synthesised else []
        rows = [["", "point", *self._varied, "cycles", "µs", self._area_title, *extra]]
        for number, _, x, on_front in self._fastest_first():
            shown = self.points[number - 1].choices.shown()
            figures = [f"{x.cycles:,}", f"{x.time_us:,.2f}", f"{x.luts:,}"]
            if self.synthesised:
                fmax = f"{x.fmax_mhz:.1f}" if x.fmax_mhz else "-"
                figures += [f"{x.ffs:,}", str(x.dsps), str(x.brams), fmax]
            rows.append(
                ["*" * on_front, str(number), *map(shown.__getitem__, self._varied), *figures]
            )
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return ("  ".join(map(str.rjust, row, widths)) for row in rows)

    def _fastest_first(self) -> list[_Mark]:
        return sorted(self._marks, key=lambda x: (x.measures.time_us, x.measures.luts))

    def text_plot(self) -> Iterator[str]:
        cells = [[" "] * (_COLUMNS + 1) for _ in range(_ROWS + 1)]
        for mark in sorted(self._marks, key=lambda x: x.on_front):
            row = round(self._time.share(mark.measures.time_us) * _ROWS)
            column = round(self._area.share(mark.measures.luts) * _COLUMNS)
            cells[_ROWS - row][column] = "*" if mark.on_front else "o"
        top, right = f"{self._time.ticks[-1]:,g}", f"{self._area.ticks[-1]:,.0f} {self._area_title}"
        yield f"{top} {self._time_title}"
        yield from (f"  |{''.join(row)}".rstrip() for row in cells)
        yield f"0 +{'-' * (_COLUMNS + 1)} {right}"

    def svg(self) -> str:
        return render(
            "pareto.svg",
            name=self.name,
            marks=self._marks,
            front=[mark for mark in self._fastest_first() if mark.on_front],
            time=self._time,
            area=self._area,
            time_title=self._time_title,
            area_title=self._area_title,
        )
