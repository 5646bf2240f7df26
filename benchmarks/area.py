"""Compiled kernels beside hand-written ones, through one flow: ECP5-85F, RAM ports.

    python -m benchmarks.area [KERNEL ...]

Each kernel is compiled for each of its clock targets, and shown at the one with the least run time:
its cycles at its placed Fmax. Of times that placement cannot tell apart, the smaller circuit wins.
"""

import math
import sys
from copy import deepcopy
from statistics import geometric_mean
from typing import Any, NamedTuple, Self

import numpy as np

import hlsgen
from benchmarks.baselines import BASELINES
from examples.merge_sort import merge
from hlsgen import Array, UInt, empty, i32, kernel, u8, u16, u32
from hlsgen.report.figures import Figures
from hlsgen_boards.devices import device
from hlsgen_boards.synthesis import Synthesis, synthesise
from hlsgen_rtl.ports import Span
from hlsgen_sim import Simulator

_NOISE = 1.03
"""Another seed moves Fmax by more than this."""
Words = Array[i32, 1024]


@kernel
def dot(a: Words, b: Words, n: UInt[11]) -> i32:
    total: i32 = 0
    for i in range(n):
        total += a[i] * b[i]
    return total


@kernel
def histogram(idx: Words, w: Words, h: Words, n: UInt[11]) -> None:
    for i in range(n):
        h[idx[i]] += w[i]


@kernel
def gcd(a: u32, b: u32) -> u32:
    while a != b:
        if a > b:
            a -= b
        else:
            b -= a
    return a


@kernel
def matvec(a: Array[i32, 32, 32], x: Array[i32, 32], y: Array[i32, 32]) -> None:
    for row in range(32):
        total: i32 = 0
        for column in range(32):
            total += a[row, column] * x[column]
        y[row] = total


@kernel
def merge_sort(a: Array[i32, 256], n: UInt[9]) -> None:
    buffer = empty(i32, 256)
    run: u16 = 1
    while run < n:
        source, target = a, buffer
        for _ in range(2):
            for start in range(0, n, 2 * run):
                merge(source, target, start, min(start + run, n), min(start + 2 * run, n))
            source, target = target, source
            run *= 2


@kernel
def spmv(
    starts: Array[u16, 129],
    columns: Array[u8, 1024],
    values: Words,
    x: Array[i32, 128],
    y: Array[i32, 128],
    rows: u8,
) -> None:
    for i in range(rows):
        total: i32 = 0
        for k in range(starts[i], starts[i + 1]):
            total += values[k] * x[columns[k]]
        y[i] = total


@kernel
def fir(samples: Array[i32, 1000], taps: Array[i32, 1000]) -> i32:
    total: i32 = 0
    for i in range(1000):
        total += taps[i] * samples[999 - i]
    return total


def words(*shape: int) -> np.ndarray:
    return np.random.default_rng(1).integers(0, 1024, shape, dtype=np.int32)


def sparse_product() -> dict[str, Any]:
    """1000 non-zeros, each in a random one of 128 rows."""
    random = np.random.default_rng(1)
    row_of = np.sort(random.integers(0, 128, 1000))
    return {
        "starts": np.searchsorted(row_of, np.arange(129)).astype(np.uint16),
        "columns": random.integers(0, 128, 1024, dtype=np.uint8),
        "values": words(1024),
        "x": words(128),
        "y": words(128),
        "rows": 128,
    }


class Case(NamedTuple):
    kernel: Any
    arguments: dict[str, Any]
    targets: tuple[int, ...]
    """The values of `--mhz` to try."""


CASES = {
    "dot": Case(dot, {"a": words(1024), "b": words(1024), "n": 1000}, (90, 110)),
    "histogram": Case(
        histogram, {"idx": words(1024), "w": words(1024), "h": words(1024), "n": 1000}, (65, 80)
    ),
    "gcd": Case(gcd, {"a": 1_000_003, "b": 1_009}, (100, 130)),
    "matvec": Case(matvec, {"a": words(32, 32), "x": words(32), "y": words(32)}, (90, 110)),
    "merge_sort": Case(merge_sort, {"a": words(256), "n": 250}, (50, 75, 100)),
    "spmv": Case(spmv, sparse_product(), (70, 90, 110)),
}
GROUPS = {"the first four": list(CASES)[:4], "all six": list(CASES)}


class Row(NamedTuple):
    label: str
    cycles: int
    luts: int
    ffs: int
    fmax_mhz: float
    lut_rams: int

    @classmethod
    def of(cls, label: str, cycles: int, figures: Synthesis | Figures) -> Self:
        fmax_mhz = figures.fmax_mhz or math.nan
        return cls(label, cycles, figures.luts, figures.ffs, fmax_mhz, figures.lut_rams)

    @property
    def microseconds(self) -> float:
        return self.cycles / self.fmax_mhz

    def __str__(self) -> str:
        return "{} | {} | {} | {} | {:.0f} | {}".format(*self)


def by_hand(name: str) -> Row:
    circuit, arguments = BASELINES[name](), CASES[name].arguments
    arrays = {x: a for x, a in arguments.items() if isinstance(a, np.ndarray)}
    memories = {x: [Span(0, memoryview(bytearray(a.tobytes())))] for x, a in arrays.items()}
    with Simulator(circuit) as simulator:
        cycles = simulator.call(
            {x: v for x, v in arguments.items() if x not in arrays}, memories
        ).cycles
    return Row.of("by hand", cycles, synthesise(circuit, device("ecp5-85f"), 200))


def compiled(name: str, mhz: int) -> Row:
    design = hlsgen.compile(CASES[name].kernel, memory="ram", mhz=mhz)
    # A call changes its arrays, and the next target must not be given them sorted.
    cycles = design.simulate(**deepcopy(CASES[name].arguments)).cycles
    return Row.of(f"`--mhz {mhz}`", cycles, design.synthesise())


def main() -> None:
    ratios = {}
    print("| Kernel | | Cycles | LUTs | FFs | MHz | LUT RAMs |\n|---|---|---|---|---|---|---|")
    for name in sys.argv[1:] or CASES:
        hand = by_hand(name)
        tried = [compiled(name, mhz) for mhz in CASES[name].targets]
        least = min(row.microseconds for row in tried)
        ours = min((x for x in tried if x.microseconds <= least * _NOISE), key=lambda x: x.luts)
        print(f"| {name} | {hand} |\n| | {ours} |", flush=True)
        ratios[name] = (
            ours.luts / hand.luts,
            ours.ffs / hand.ffs,
            ours.microseconds / hand.microseconds,
        )
    measured = {title: names for title, names in GROUPS.items() if ratios.keys() >= set(names)}
    for title, names in (measured or {", ".join(ratios): list(ratios)}).items():
        luts, ffs, time = map(geometric_mean, zip(*(ratios[x] for x in names), strict=True))
        print(
            f"Geometric means over {title}: "
            f"{luts:.2f} times the LUTs, {ffs:.2f} the FFs, {time:.2f} the time."
        )

    design = hlsgen.compile(fir, memory="ram", device="xc7", mhz=166)
    cycles, figures = design.simulate(words(1000), words(1000)).cycles, design.synthesise()
    print(f"A 1000-tap FIR sum on xc7: {cycles} cycles, {figures.luts} LUTs, {figures.ffs} FFs.")


if __name__ == "__main__":
    main()
