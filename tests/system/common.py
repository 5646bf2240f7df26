import json
from pathlib import Path

from hlsgen.cli import main

ROOT = Path(__file__).parents[2]
EXAMPLES = sorted(path for path in (ROOT / "examples").iterdir() if path.suffix in (".py", ".c"))


def named(paths):
    return {"argvalues": paths, "ids": [path.name for path in paths]}


def sim(scratch, *words):
    """The JSON of a run of `hlsgen sim` that must succeed."""
    out = scratch / "results.json"
    assert main(["sim", *map(str, words), "--json", str(out)]) == 0
    return json.loads(out.read_text())
