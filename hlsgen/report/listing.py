"""The parts of the source that became hardware, highlighted."""

import linecache
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from markupsafe import Markup
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexers import get_lexer_by_name

from hlsgen.errors import Location

_CONTEXT = 2
_LONGEST_GAP = 12
"""More lines than this with no hardware are left out."""


@dataclass(frozen=True)
class Listing:
    file: str
    lines: dict[int, Markup]


def _highlighted(file: str) -> list[Markup]:
    path = Path(file)
    if path.suffix != ".py" and path.is_file():
        language, text = "c", path.read_text(encoding="utf-8-sig", errors="replace")
    else:
        # The lines that were compiled, which for a notebook's cell are nowhere else.
        language, text = "python", "".join(linecache.getlines(file))
    html = highlight(text, get_lexer_by_name(language, stripnl=False), HtmlFormatter(nowrap=True))
    return [Markup(line) for line in html.split("\n")[:-1]]


def listings(locations: Iterable[Location]) -> list[Listing]:
    """One for each file, in the order that they are first named."""
    used: dict[str, set[int]] = defaultdict(set)
    for location in locations:
        used[location.file].add(location.line)
    result = []
    for file, numbers in used.items():
        source, shown, last = _highlighted(file), set(numbers), None
        for number in sorted(numbers):
            near = last is not None and number - last <= _LONGEST_GAP
            shown.update(range(last if last and near else number - _CONTEXT, number + _CONTEXT + 1))
            last = number
        lines = {
            n: source[n - 1] if 0 < n <= len(source) else Markup()
            for n in sorted(shown)
            if 0 < n <= len(source) or n in numbers
        }
        result.append(Listing(file, lines))
    return result
