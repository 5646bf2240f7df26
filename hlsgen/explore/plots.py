"""Shows a sweep: as a table, and as plots of time against area. Points are numbered from 1."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hlsgen.explore.points import Cost, Point, pareto_front
from hlsgen.report.markup import render

_COLUMNS, _ROWS = 60, 12
_TICKS = 5


class _Mark(NamedTuple):
    number: int
    label: str
    time_us: float
    cost: int
    on_front: bool


class _Axis:
    """Runs from 0 to a round number."""

    def __init__(self, most: float, least_step: float = 0) -> None:
        rough = max((most or 1) / _TICKS, least_step)
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * n for n in (1, 2, 5, 10) if power * n >= rough)
        self.ticks = [n * step for n in range(math.floor(most / step) + 2)]

    def share(self, value: float) -> float:
        return value / self.ticks[-1]


class _Plot:
    """Time against one resource."""

    def __init__(
        self, title: str, symbol: str, cost: Cost, points: Sequence[Point], labels: Sequence[str]
    ) -> None:
        self.title, self.symbol, self.points_on_front = title, symbol, pareto_front(points, cost)
        self.marks = [
            _Mark(n, label, x.measures.time_us, cost(x.measures), x in self.points_on_front)
            for n, (x, label) in enumerate(zip(points, labels, strict=True), 1)
            if x.measures
        ]
        self.front = sorted((x for x in self.marks if x.on_front), key=lambda x: x.time_us)
        self.time = _Axis(max((x.time_us for x in self.marks), default=0))
        self.cost = _Axis(max((x.cost for x in self.marks), default=0), least_step=1)

    def text(self, time_title: str) -> Iterator[str]:
        cells = [[" "] * (_COLUMNS + 1) for _ in range(_ROWS + 1)]
        for mark in sorted(self.marks, key=lambda x: x.on_front):
            row = round(self.time.share(mark.time_us) * _ROWS)
            column = round(self.cost.share(mark.cost) * _COLUMNS)
            cells[_ROWS - row][column] = self.symbol if mark.on_front else "o"
        yield f"{self.time.ticks[-1]:,g} {time_title}"
        yield from (f"  |{''.join(row)}".rstrip() for row in cells)
        yield f"0 +{'-' * (_COLUMNS + 1)} {self.cost.ticks[-1]:,.0f} {self.title}"


class Results:
    def __init__(self, name: str, points: Sequence[Point], synthesised: bool) -> None:
        self.name, self.points, self.synthesised = name, points, synthesised
        shown = [point.choices.shown() for point in points]
        self._varied = [key for key in shown[0] if len({each[key] for each in shown}) > 1]
        labels = [", ".join(f"{key} {each[key]}" for key in self._varied) for each in shown]
        how = "estimated " * (not synthesised)
        self._luts = _Plot(f"{how}LUTs", "*", lambda x: x.luts, points, labels)
        self._dsps = _Plot(f"{how}DSPs", "+", lambda x: x.known_dsps, points, labels)
        self.front = self._luts.points_on_front
        self._plots = [self._luts] + [self._dsps] * any(x.cost for x in self._dsps.marks)
        timed = any(x.measures and x.measures.fmax_mhz for x in points)
        self._time_title = f"µs at the {'measured Fmax' if timed else 'target clock'}"

    def to_json(self) -> dict[str, object]:
        return {
            "kernel": self.name,
            "area": "synthesised" if self.synthesised else "estimated",
            "points": [
                x.to_json()
                | {"pareto": x in self.front, "pareto_dsps": x in self._dsps.points_on_front}
                for x in self.points
            ],
        }

    def table(self) -> Iterator[str]:
        """The points that were measured, fastest first, each with the symbols of its fronts."""
        extra = ["FFs", "DSPs", "BRAMs", "Fmax"] if self.synthesised else ["DSPs", "BRAMs"]
        rows = [["", "point", *self._varied, "cycles", "µs", self._luts.title, *extra]]
        measured = [(n, x, x.measures) for n, x in enumerate(self.points, 1) if x.measures]
        for number, point, x in sorted(measured, key=lambda row: (row[2].time_us, row[2].luts)):
            fronts = [plot.symbol if point in plot.points_on_front else " " for plot in self._plots]
            chosen = map(point.choices.shown().__getitem__, self._varied)
            blocks = [f"{x.known_dsps:,}", f"{x.known_brams:,}"]
            if self.synthesised:
                blocks = [f"{x.ffs:,}", *blocks, f"{x.fmax_mhz:.1f}" if x.fmax_mhz else "-"]
            figures = f"{x.cycles:,}", f"{x.time_us:,.2f}", f"{x.luts:,}", *blocks
            rows.append(["".join(fronts), str(number), *chosen, *figures])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return ("  ".join(map(str.rjust, row, widths)) for row in rows)

    def text_plots(self) -> Iterator[str]:
        for plot in self._plots:
            yield from (*plot.text(self._time_title), "")
        yield "* the Pareto front" + " of time and LUTs, + that of time and DSPs" * (
            self._dsps in self._plots
        )

    def svg(self) -> str:
        return render("pareto.svg", name=self.name, plots=self._plots, time_title=self._time_title)
