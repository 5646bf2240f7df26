"""Runs C against the IR's interpreter."""

from textwrap import dedent

from hlsgen.frontend.c import CSource
from hlsgen.frontend.structurer import structure
from hlsgen.ir.interpreter import Interpreter

LIMIT = 100_000


def source(folder, text, **options):
    """The first line of `text` is empty, and is dropped."""
    path = folder / "program.c"
    path.write_text(dedent(text).removeprefix("\n"))
    return CSource([path], **options)


def interpreter(kernel):
    return Interpreter(structure(kernel.translate()))


def caller(kernel, execute=None):
    execute = execute or interpreter(kernel)
    return lambda *arguments, **keywords: kernel.call(arguments, keywords, execute, LIMIT)


def run(kernel, execute=None, argv=()):
    """The program's exit status, and how many calls were checked."""
    execute, calls = execute or interpreter(kernel), []

    def counted(call):
        calls.append(call)
        return execute(call)

    return kernel.run_program(argv, counted, LIMIT), len(calls)


def blocks(procedure):
    found = [procedure.entry]
    for block in found:
        found += [successor for successor in block.successors if successor not in found]
    return found


def nodes(procedure):
    return [node for block in blocks(procedure) for node in block.nodes]
