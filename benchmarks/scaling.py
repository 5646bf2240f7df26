"""How compile time grows with the program: `python benchmarks/scaling.py [SERIES...]`.

Each kernel is compiled from Python source to Verilog in a process of its own. The figures are CPU
seconds, without start-up, and the process's peak memory. Doubling a kernel should multiply its
time by at most 2.3.
"""

import argparse
import gc
import multiprocessing
import random
import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise
from pathlib import Path

import islpy  # noqa: F401  Loaded on first use otherwise, which would count as compile time.

from hlsgen.api.design import Design
from hlsgen.api.simulation import Settings
from hlsgen.api.sources import source_of
from hlsgen.compiler import compile_procedure
from hlsgen.frontend.structurer import structure
from hlsgen.passes.pipeline import PASSES, run_passes
from hlsgen.target.options import Options

AIM = 2.3
PHASES = ("front end", "passes", "back end", "Verilog")


def kernel(arrays: list[str], body: list[str]) -> str:
    parameters = "".join(f"{name}: Array[i32], " for name in arrays)
    head = ["from hlsgen import *", "@kernel", f"def big({parameters}n: u8) -> i32:"]
    return "\n".join([*head, *indented(["total: i32 = 0", *body, "return total"]), ""])


def indented(lines: list[str]) -> list[str]:
    return [f"    {line}" for line in lines]


def operations(count: int) -> str:
    """A loop for each 125 operations, with loads, a condition and a store."""
    draw, lines = random.Random(1), []
    for loop in range(count // 125):
        v = [f"v{loop}_{number}" for number in range(121)]
        body = [f"{v[0]}: i32 = a[i]", f"{v[1]}: i32 = a[i + 1]"]
        for number in range(2, len(v)):
            operator = draw.choices("+-^|*", [6, 6, 6, 1, 1])[0]
            earlier = draw.choice(v[max(number - 8, 0) : number - 1])
            body.append(f"{v[number]}: i32 = {v[number - 1]} {operator} {earlier}")
        body += [f"total += {v[-1]}", f"if {v[50]} & 1:", f"    b[i] = {v[-1]}"]
        lines += ["for i in range(n):", *indented(body)]
    return kernel(["a", "b"], lines)


def loops_over(arrays: list[str]) -> list[str]:
    return [
        line
        for number, name in enumerate(arrays, 1)
        for line in ("for i in range(n):", f"    {name}[i] += {number}", f"    total ^= {name}[i]")
    ]


def loops_on_one_array(count: int) -> str:
    return kernel(["a"], loops_over(["a"] * count))


def loops_on_own_arrays(count: int) -> str:
    arrays = [f"a{number}" for number in range(count)]
    return kernel(arrays, loops_over(arrays))


def loops_in_a_loop(count: int) -> str:
    arrays = [f"a{number}" for number in range(count)]
    return kernel(arrays, ["for _ in range(n):", *indented(loops_over(arrays))])


def accesses(count: int) -> str:
    """Unrolled pairs of a load and a store, in a loop."""
    pairs = count // 2
    inner = [f"for k in unroll(range({pairs})):", f"    a[{pairs} * i + k] += k + 1"]
    return kernel(["a"], ["for i in range(n):", *indented(inner)])


SERIES: dict[str, tuple[Callable[[int], str], int]] = {
    "operations": (operations, 10_000),
    "loops-on-one-array": (loops_on_one_array, 400),
    "loops-on-own-arrays": (loops_on_own_arrays, 400),
    "loops-in-a-loop": (loops_in_a_loop, 400),
    "accesses": (accesses, 1024),
}
"""What writes a kernel of a given size, and the largest size."""


def measure(text: str, passes_only: bool) -> tuple[list[float], float]:
    """The seconds of each phase, and the peak megabytes."""
    ends = {"start": time.process_time()}

    def observe(stage: str) -> None:
        if stage == "structure" or stage in PASSES:
            ends["passes" if stage in PASSES else "front end"] = time.process_time()

    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "big.py")).write_text(text)
        source = source_of(path, None, (), (), ())
        if passes_only:
            gc.disable()  # As the compiler does.
            function = structure(source.translate())
            observe("structure")
            for name in run_passes(function, Options()):
                observe(name)
        else:
            compiled = compile_procedure(source.translate(), Options(), progress=observe)
            ends["back end"] = time.process_time()
            Design(source, compiled, Settings()).verilog()
            ends["Verilog"] = time.process_time()
    seconds = [end - start for start, end in pairwise(ends.values())]
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def show(name: str, doublings: int, passes_only: bool) -> None:
    write, largest = SERIES[name]
    columns = [*PHASES[: 2 if passes_only else None], "total"]
    print(f"{name:>20}", *(f"{column:>15}" for column in columns), f"{'MB':>6}")
    last: list[float] = []
    for size in (largest >> halvings for halvings in range(doublings, -1, -1)):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            seconds, megabytes = pool.submit(measure, write(size), passes_only).result()
        seconds.append(sum(seconds))
        ratios = [f"x{now / then:.2f}" for now, then in zip(seconds, last, strict=False)]
        cells = zip(seconds, ratios or [""] * len(seconds), strict=True)
        verdict = f"over {AIM}" if last and seconds[-1] > AIM * last[-1] else ""
        row = (f"{each:7.2f} s {ratio:5}" for each, ratio in cells)
        print(f"{size:20,}", *row, f"{megabytes:6.0f}", verdict, flush=True)
        last = seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("series", nargs="*", help=f"from {', '.join(SERIES)}; all by default")
    parser.add_argument("--doublings", type=int, default=3, help="up to the largest size")
    parser.add_argument("--passes-only", action="store_true", help="stop before the back end")
    given = parser.parse_args()
    if unknown := set(given.series) - set(SERIES):
        parser.error(f"there is no series {min(unknown)}")
    for series in given.series or SERIES:
        show(series, given.doublings, given.passes_only)
