"""Compiled kernels beside hand-written ones, through one flow: ECP5-85F, RAM ports.

    python -m benchmarks.area [KERNEL ...]

Each compiled kernel has its own clock target, at which its loops keep an interval of 1.
"""

import math
import sys
from statistics import geometric_mean

import numpy as np

import hlsgen
from benchmarks.baselines import BASELINES
from hlsgen import Array, UInt, i32, kernel, u32
from hlsgen_boards.devices import device
from hlsgen_boards.synthesis import synthesise
from hlsgen_rtl.ports import Span
from hlsgen_sim import Simulator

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
def fir(samples: Array[i32, 1000], taps: Array[i32, 1000]) -> i32:
    total: i32 = 0
    for i in range(1000):
        total += taps[i] * samples[999 - i]
    return total


def words(*shape: int) -> np.ndarray:
    return np.random.default_rng(1).integers(0, 1024, shape, dtype=np.int32)


CASES = {
    "dot": (dot, {"a": words(1024), "b": words(1024), "n": 1000}, 90),
    "histogram": (
        histogram,
        {"idx": words(1024), "w": words(1024), "h": words(1024), "n": 1000},
        65,
    ),
    "gcd": (gcd, {"a": 1_000_003, "b": 1_009}, 100),
    "matvec": (matvec, {"a": words(32, 32), "x": words(32), "y": words(32)}, 90),
}


def by_hand(name: str) -> tuple[int, int, int, float]:
    circuit, arguments = BASELINES[name](), CASES[name][1]
    arrays = {x: a for x, a in arguments.items() if isinstance(a, np.ndarray)}
    memories = {x: [Span(0, memoryview(bytearray(a.tobytes())))] for x, a in arrays.items()}
    with Simulator(circuit) as simulator:
        cycles = simulator.call(
            {x: v for x, v in arguments.items() if x not in arrays}, memories
        ).cycles
    figures = synthesise(circuit, device("ecp5-85f"), 200)
    return cycles, figures.luts, figures.ffs, figures.fmax_mhz or math.nan


def compiled(name: str, mhz: int) -> tuple[int, int, int, float, int]:
    function, arguments, _ = CASES[name]
    design = hlsgen.compile(function, memory="ram", mhz=mhz)
    figures = design.synthesise()
    return (
        design.simulate(**arguments).cycles,
        figures.luts,
        figures.ffs,
        figures.fmax_mhz or math.nan,
        figures.lut_rams,
    )


def main() -> None:
    ratios = []
    print("| Kernel | | Cycles | LUTs | FFs | MHz | LUT RAMs |\n|---|---|---|---|---|---|---|")
    for name in sys.argv[1:] or CASES:
        hand = by_hand(name)
        ours = compiled(name, mhz := CASES[name][2])
        print("| {} | by hand | {} | {} | {} | {:.0f} | 0 |".format(name, *hand))
        print("| | `--mhz {}` | {} | {} | {} | {:.0f} | {} |".format(mhz, *ours), flush=True)
        ratios.append(
            (ours[1] / hand[1], ours[2] / hand[2], ours[0] / ours[3] / (hand[0] / hand[3]))
        )
    means = map(geometric_mean, zip(*ratios, strict=True))
    print("Geometric means: {:.2f} times the LUTs, {:.2f} the FFs, {:.2f} the time.".format(*means))

    design = hlsgen.compile(fir, memory="ram", device="xc7")
    cycles, figures = design.simulate(words(1000), words(1000)).cycles, design.synthesise()
    print(f"A 1000-tap FIR sum on xc7: {cycles} cycles, {figures.luts} LUTs, {figures.ffs} FFs.")


if __name__ == "__main__":
    main()
