"""Runs a kernel through the front end and the IR's interpreter, checked against software."""

import importlib.util
import itertools
import textwrap
from functools import partial

from hlsgen.frontend.python import PythonSource
from hlsgen.frontend.structurer import structure
from hlsgen.ir.interpreter import interpret

_numbers = itertools.count()
HEADER = "import math; import numpy as np; from hlsgen.language import *\n"


def checked(kernel, may_alias=(), limit=100_000):
    """Takes the kernel's arguments, and raises if the IR disagrees with software."""
    source = PythonSource(kernel, may_alias)
    execute = partial(interpret, structure(source.translate()))
    return lambda *arguments, **keywords: source.call(arguments, keywords, execute, limit)


def nodes(kernel):
    """All the nodes of the kernel's control-flow graph."""
    return [node for block in blocks(kernel) for node in block.nodes]


def blocks(kernel):
    found = [PythonSource(kernel).translate().entry]
    for block in found:
        found += [
            successor for successor in dict.fromkeys(block.successors) if successor not in found
        ]
    return found


def load(folder, text, name=None):
    """The kernel `f` of a module whose line 2 is the first of `text`."""
    path = folder / (name or f"generated_{next(_numbers)}.py")
    path.write_text(HEADER + textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.f
