"""Measures the hand-written kernels: `python -m benchmarks.baselines [KERNEL ...]`."""

import sys

from benchmarks.baselines import BASELINES
from hlsgen_boards.devices import device
from hlsgen_boards.synthesis import synthesise


def main() -> None:
    print("| Kernel | LUTs | FFs | DSPs | Block RAMs | MHz |\n|---|---|---|---|---|---|")
    for name in sys.argv[1:] or BASELINES:
        s = synthesise(BASELINES[name](), device("ecp5-85f"), 200)
        print(
            f"| {name} | {s.luts} | {s.ffs} | {s.dsps} | {s.brams} | {s.fmax_mhz:.0f} |", flush=True
        )


if __name__ == "__main__":
    main()
