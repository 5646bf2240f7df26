"""Writes Graphviz's language, and runs its `dot`."""

import re
import shutil
import subprocess

FONT = {"fontname": "Helvetica", "fontsize": 11, "fontcolor": "#0f172a"}
_MISSING = (
    "The graph needs Graphviz's `dot`. Install it with `apt install graphviz`, "
    "`brew install graphviz` or `conda install graphviz`."
)


class NotDrawn(Exception):
    """Its message is for the reader of the page."""


def quoted(text: object) -> str:
    """Graphviz reads backslash escapes and HTML entities in its strings."""
    table = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "&": "&amp;"}
    return f'"{str(text).translate(str.maketrans(table))}"'


def attributes(**values: object) -> str:
    return f"[{' '.join(f'{key}={quoted(value)}' for key, value in values.items())}]"


def lay_out(source: str, seconds: float, if_late: str) -> str:
    """Gives an `svg` element."""
    program = shutil.which("dot")
    if program is None:
        raise NotDrawn(_MISSING)
    try:
        done = subprocess.run(
            [program, "-Tsvg"], input=source, capture_output=True, encoding="utf-8", timeout=seconds
        )
    except subprocess.TimeoutExpired:
        raise NotDrawn(if_late) from None
    if done.returncode:
        raise NotDrawn(f"Graphviz failed, with status {done.returncode}: {done.stderr}")
    svg = done.stdout[done.stdout.index("<svg") :]
    return re.sub(r"<!--.*?-->\n?|<title>.*?</title>\n?", "", svg)
