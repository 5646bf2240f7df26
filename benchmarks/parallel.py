"""Simulates, places and routes the parallel kernels, on RAMs at 75 MHz."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import hlsgen
from hlsgen.api.hardware import synthesise

KERNELS = Path(__file__).parent / "kernels"
COMMON = {"memory": "ram", "mhz": 75}
RUNS = [
    ("matmul_i8.py", {"parallel": 32}),
    ("matmul_i8.py", {"parallel": 32, "bus_width": 256}),
    ("matmul_f32.py", {"parallel": 8}),
    ("two_layers.py", {"parallel": 32}),
    ("fir_96.py", {"parallel": 96}),
    ("sobel.py", {}),
    ("crc32_wide.py", {}),
    ("transpose_frames.py", {}),
    ("convolution.c", {"parallel": 72}),
    ("filter_5x5.c", {"parallel": 25}),
    ("jacobi.c", {"parallel": 8, "bus_width": 256}),
]


def flags(options: dict) -> list[str]:
    return [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]


def cycles(kernel: Path, options: dict) -> int:
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder) / "sim.json"
        command = [sys.executable, "-m", "hlsgen", "sim", kernel, "--json", results]
        subprocess.run([*command, *flags(options)], check=True, capture_output=True)
        return sum(call["cycles"] for call in json.loads(results.read_text())["calls"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only the kernels whose names begin so")
    parser.add_argument("--seeds", type=int, default=3, help="placements; 0 for the area alone")
    arguments = parser.parse_args()
    print("| Kernel | Options | Cycles | LUTs | DSPs | Block RAMs | MHz |\n" + "|---" * 7 + "|")
    for name, options in RUNS:
        if name.startswith(tuple(arguments.names or [""])):
            design = hlsgen.compile(KERNELS / name, **COMMON, **options)
            x = synthesise(design._compiled, None, range(1, arguments.seeds + 1))
            shown = " ".join(flags(options)).replace("=", " ")
            row = (
                f"`{name}`",
                shown and f"`{shown}`",
                f"{cycles(KERNELS / name, COMMON | options):,}",
            )
            figures = f"{x.luts:,}", x.dsps, x.brams, f"{x.fmax_mhz or 0:.0f}"
            print("|", " | ".join(map(str, (*row, *figures))), "|", flush=True)
            if x.fmax_mhz and not x.meets_timing:
                print(
                    *(f"{ns:5.1f} ns  {step}" for step, ns in x.critical_path),
                    sep="\n",
                    file=sys.stderr,
                )


if __name__ == "__main__":
    main()
