"""A case is a kernel with its options and its calls. Its text is a file that can be run."""

import linecache
import shlex
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from hlsgen.frontend.python import PythonSource

ITERATIONS = 5_000
"""Software gives up on a loop after this many."""
CSMITH_HEADERS = "/usr/include/csmith"

_PROGRAM = """\
import math
from math import inf, nan

import numpy as np

import hlsgen
from hlsgen.language import *

{kernel}

OPTIONS = {options}

def calls():
{calls}

if __name__ == "__main__":
    design = hlsgen.compile(fuzzed, **OPTIONS)
    for arguments in calls():
        print(design.simulate(*arguments))
"""


@dataclass(frozen=True)
class PythonCase:
    kernel: str
    options: dict
    calls: list[list[str]]

    suffix = ".py"

    def __str__(self):
        calls = "\n".join(f"    yield [{', '.join(call)}]" for call in self.calls)
        return _PROGRAM.format(kernel=self.kernel, options=self.options, calls=calls)

    @contextmanager
    def opened(self):
        """Gives the source, and a function that checks an executor on all the calls."""
        with _saved(self) as path:
            names = {"__name__": "case", "__file__": str(path)}
            exec(compile(str(self), path, "exec"), names)
            source = PythonSource(names["fuzzed"], self.options.get("may_alias", ()))

            def run(execute):
                for arguments in names["calls"]():
                    source.call(tuple(arguments), {}, execute, ITERATIONS)

            yield source, run


@dataclass(frozen=True)
class CCase:
    program: str
    options: dict

    suffix = ".c"

    def __str__(self):
        words = ["hlsgen", "sim", "FILE", "--top", "func_1", "-I", CSMITH_HEADERS]
        for name, value in self.options.items():
            for each in value if isinstance(value, list) else [value]:
                words += [f"--{name}", str(each)]
        return f"// {shlex.join(words)}\n{self.program}"

    @contextmanager
    def opened(self):
        from hlsgen.frontend.c import CSource

        with _saved(self) as path, closing(CSource([path], "func_1", [CSMITH_HEADERS])) as source:
            yield source, lambda execute: source.run_program([], execute, ITERATIONS)


@contextmanager
def _saved(case):
    with TemporaryDirectory(prefix="hlsgen-fuzz-") as folder:
        path = Path(folder, f"case{case.suffix}")
        path.write_text(str(case))
        try:
            yield path
        finally:
            linecache.cache.pop(str(path), None)
