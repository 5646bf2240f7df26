"""Places and routes the examples, as `hlsgen synth --mhz` or `hlsgen build --board` does."""

import argparse
import tempfile
from pathlib import Path

import hlsgen
from hlsgen.api.hardware import synthesise

EXAMPLES = Path(__file__).parents[1] / "examples"


def measure(example: Path, target: str, seeds: int) -> str:
    try:
        if target.isdecimal():
            design = hlsgen.compile(example, mhz=int(target))
            figures = synthesise(design._compiled, None, range(1, seeds + 1))
        else:
            with tempfile.TemporaryDirectory() as folder:
                figures = hlsgen.compile(example, board=target).build(folder)
    except hlsgen.Error as error:
        return error.reason.splitlines()[0]
    verdict = "" if figures.meets_timing else ", missed"
    return f"{figures.luts} LUTs, {figures.ffs} FFs, {figures.fmax_mhz:.1f} MHz{verdict}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", metavar="MHZ|BOARD")
    parser.add_argument("examples", nargs="*", help="their file names (all)")
    parser.add_argument("--seeds", type=int, default=3, help="for a clock: the median of so many")
    arguments = parser.parse_args()
    chosen = [EXAMPLES / name for name in arguments.examples]
    for example in chosen or sorted([*EXAMPLES.glob("*.py"), *EXAMPLES.glob("*.c")]):
        print(f"{example.name}: {measure(example, arguments.target, arguments.seeds)}", flush=True)
