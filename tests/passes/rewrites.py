"""Files of text-in, text-out cases. `python -m tests.passes.rewrites` writes their outputs afresh.

A file opens with the head of a kernel, which its cases share. A case is `== TITLE`, a line of
passes and OPTION=VALUE pairs, the rest of the kernel, `--`, and what that becomes, or `unchanged`.
A head that begins `graph` is of a dataflow graph, and `lower` makes one of a kernel.
So does `plan`, with the savings in area, and with memories of the kind that the options ask for.
"""

import re
import textwrap
from pathlib import Path
from typing import NamedTuple

from hlsgen.compiler import to_text
from hlsgen.dataflow import text as dataflow_text
from hlsgen.ir.text import from_text
from hlsgen.lowering import materialise, pipeline, ready, slack, stalls, timing
from hlsgen.lowering.connect import connect
from hlsgen.lowering.lower import lower
from hlsgen.lowering.trials import choose_plan
from hlsgen.passes.program import Program
from hlsgen.scheduling.iterating import first_plan
from hlsgen.target.options import Options
from tests.passes.support import transformed

TESTS = Path(__file__).parents[1]
BACK_END = {
    **pipeline.STEPS,
    "dead-elements": lambda graph, _: materialise.remove_dead_elements(graph),
    "forward-paths": timing.cut_forward_paths,
    "ready-paths": ready.cut_ready_paths,
    "slack": slack.match_slack,
    "stalls": lambda graph, _: stalls.remove_stall_storage(graph),
    "connect": lambda graph, _: connect(graph),
}


class Case(NamedTuple):
    head: str
    title: str
    command: str
    body: str
    expected: str

    @property
    def is_graph(self):
        return self.head.startswith("graph")

    @property
    def text(self):
        return f"{self.head}\n{self.body}" + "\n}" * (not self.is_graph)

    def given(self):
        return (dataflow_text.from_text if self.is_graph else from_text)(self.text)

    def run(self):
        words = self.command.split()
        pairs = (word.split("=") for word in words if "=" in word)
        options = {name: int(x) if x.isdecimal() else x for name, x in pairs}
        steps = [word for word in words if "=" not in word]
        if not self.is_graph and not {"lower", "plan"} & {*steps}:
            return transformed(self.text, *steps, **options)
        program = self.given()
        for step in steps:
            if step == "lower":
                source = Program(program, Options(**options))
                program = lower(source, first_plan(source))
            elif step == "plan":
                source = Program(program, Options(**options))
                for memory in program.memories:
                    source.options.equip(memory)
                program = lower(source, choose_plan(source).plan)
            else:
                BACK_END[step](program, Options(**options))
        return program

    def show(self, program):
        text = to_text(program)
        if text == to_text(self.given()):
            return "unchanged"
        shared = {line.strip() for line in self.head.splitlines()}
        if text.startswith("graph"):
            lines = re.sub(r" line=\d+", "", text).splitlines()[1:]
            return "\n".join(x for x in lines if not x.startswith(("memory", "stream")))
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
