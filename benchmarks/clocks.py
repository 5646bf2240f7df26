"""Places and routes the examples: `python benchmarks/clocks.py MHZ|BOARD [EXAMPLE ...]`.

With a clock, as `hlsgen synth --mhz` does; with a board, as `hlsgen build --board` does.
"""

import sys
import tempfile
from pathlib import Path

import hlsgen

EXAMPLES = Path(__file__).parents[1] / "examples"


def measure(example: Path, target: str) -> str:
    try:
        if target.isdecimal():
            figures = hlsgen.compile(example, mhz=int(target)).synthesise()
        else:
            with tempfile.TemporaryDirectory() as folder:
                figures = hlsgen.compile(example, board=target).build(folder)
    except hlsgen.Error as error:
        return error.reason.splitlines()[0]
    verdict = "" if figures.meets_timing else ", missed"
    return f"{figures.luts} LUTs, {figures.ffs} FFs, {figures.fmax_mhz:.1f} MHz{verdict}"


if __name__ == "__main__":
    chosen = [EXAMPLES / name for name in sys.argv[2:]]
    for example in chosen or sorted([*EXAMPLES.glob("*.py"), *EXAMPLES.glob("*.c")]):
        print(f"{example.name}: {measure(example, sys.argv[1])}", flush=True)
