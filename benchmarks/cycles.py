"""Simulates a folder of programs, and compares their cycle counts with those in a CSV file.

    python benchmarks/cycles.py FOLDER REFERENCE.csv [options] [-- options for hlsgen sim]

The CSV has a row for each program. `program` is its path in the folder, with or without `.c` or
`.py`; `latency`, and `flags` for further arguments, are optional.
"""

import argparse
import csv
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import geometric_mean


def simulate(folder: Path, row: dict[str, str], options: list[str]) -> int | str:
    """The cycles, or why there are none."""
    names = (row["program"] + suffix for suffix in ("", ".c", ".py"))
    program = next((name for name in names if (folder / name).is_file()), row["program"])
    latency = ["--latency", row["latency"]] if row.get("latency") else []
    with tempfile.TemporaryDirectory() as scratch:
        results = Path(scratch, "results.json")
        words = [program, *shlex.split(row.get("flags") or ""), *latency, *options]
        run = subprocess.run(
            [sys.executable, "-m", "hlsgen", "sim", *words, "--json", results],
            cwd=folder,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if run.returncode:
            lines = run.stderr.splitlines() or [f"exit status {run.returncode}"]
            return next((line for line in lines if line.startswith("error")), lines[-1])
        return int(json.loads(results.read_bytes())["cycles"])


def main() -> int:
    words = sys.argv[1:]
    split = words.index("--") if "--" in words else len(words)
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("reference", type=Path)
    parser.add_argument("--column", help="the reference cycles (the first named like `cycles`)")
    parser.add_argument(
        "--where", action="append", default=[], metavar="COLUMN=REGEX", help="choose rows"
    )
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    arguments = parser.parse_args(words[:split])

    with arguments.reference.open(encoding="utf-8-sig", newline="") as file:
        reader = csv.DictReader(file)
        rows, columns = list(reader), list(reader.fieldnames or ())
    column = arguments.column or next((name for name in columns if "cycles" in name), "cycles")
    conditions = [condition.partition("=")[::2] for condition in arguments.where]
    for name in "program", column, *(name for name, _ in conditions):
        if name not in columns:
            parser.error(f"{arguments.reference} has no column `{name}`")
    rows = [row for row in rows if all(re.fullmatch(x, row[name]) for name, x in conditions)]

    ratios = []
    print(f"{'program':<44}{'reference':>11}{'hlsgen':>11}{'ratio':>8}")
    with ThreadPoolExecutor(arguments.jobs) as pool:
        counts = pool.map(lambda row: simulate(arguments.folder, row, words[split + 1 :]), rows)
        for row, cycles in zip(rows, counts, strict=True):
            if isinstance(cycles, int):
                ratios.append(int(row[column]) / cycles)
                cycles = f"{cycles:>11}{ratios[-1]:>8.2f}"
            print(f"{row['program']:<44}{row[column]:>11} {cycles}", flush=True)
    if ratios:
        print(f"geometric mean of {len(ratios)} ratios: {geometric_mean(ratios):.2f}")
    if len(ratios) < len(rows):
        print(f"{len(rows) - len(ratios)} of {len(rows)} programs failed")
    return int(len(ratios) < len(rows))


if __name__ == "__main__":
    sys.exit(main())
