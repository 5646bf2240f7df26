"""Files of text-in, text-out cases. `python -m tests.passes.rewrites` writes their outputs afresh.

A file opens with the head of a kernel, which its cases share. A case is `== TITLE`, a line of
passes and OPTION=VALUE pairs, the rest of the kernel, `--`, and what that becomes, or `unchanged`.
"""

import textwrap
from pathlib import Path
from typing import NamedTuple

from hlsgen.ir.text import from_text, to_text
from hlsgen.lowering import materialise
from hlsgen.passes.dead_nodes import eliminate_dead_nodes
from tests.passes.support import transformed

TESTS = Path(__file__).parents[1]


class Case(NamedTuple):
    head: str
    title: str
    command: str
    body: str
    expected: str

    @property
    def text(self):
        return f"{self.head}\n{self.body}\n}}"

    def run(self):
        words = self.command.split()
        if words[0] == "lowered":
            graph = from_text(self.text)
            steps = vars(materialise) | {"dead-nodes": eliminate_dead_nodes}
            for step in words[1:]:
                steps[step](graph)
            return graph
        pairs = (word.split("=") for word in words if "=" in word)
        options = {name: int(x) if x.isdecimal() else x for name, x in pairs}
        return transformed(self.text, *(word for word in words if "=" not in word), **options)

    def show(self, function):
        text = to_text(function)
        if text == to_text(from_text(self.text)):
            return "unchanged"
        shared = {line.strip() for line in self.head.splitlines()}
        lines = [line for line in text.splitlines()[1:-1] if line.strip() not in shared]
        return textwrap.dedent("\n".join(lines))


def read(path):
    head, *sections = path.read_text(encoding="utf-8").split("\n== ")
    for section in sections:
        given, _, expected = section.partition("\n--\n")
        yield Case(head.strip(), *given.strip().split("\n", 2), expected.strip())


def cases(folder):
    """By name."""
    paths = sorted((TESTS / folder / "cases").glob("*.ir"))
    return {f"{path.stem}: {case.title}": case for path in paths for case in read(path)}


if __name__ == "__main__":
    for path in TESTS.glob("*/cases/*.ir"):
        found = list(read(path))
        sections = (f"== {c.title}\n{c.command}\n{c.body}\n--\n{c.show(c.run())}\n" for c in found)
        path.write_text("\n".join([found[0].head + "\n", *sections]), encoding="utf-8")
