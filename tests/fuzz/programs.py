"""Random cases in C, from Csmith."""

import re
import subprocess
from tempfile import TemporaryDirectory

from tests.fuzz.cases import CCase
from tests.fuzz.options import draw_options

_OPERATORS = range(30, 190)
"""Csmith's sizes vary wildly. Below these a program does little; above, it takes long to build."""


def csmith_case(dice):
    flags = _flags(dice)
    # A RAM holds one array, and Csmith's pointers in memory may lead to any.
    options = draw_options(dice, {"port": 23, "ram": 24 * ("--no-pointers" in flags), "axi": 1})
    while _size(program := _csmith(dice.below(1 << 31), flags)) not in _OPERATORS:
        pass
    if "--no-pointers" in flags:
        # Csmith proves pointers valid for one call only.
        program = program.replace("    func_1();\n", 2 * "    func_1();\n")
    return CCase(program, options, "func_1", shares=dice.chance(60))


def _flags(dice):
    limits = {
        "funcs": dice.between(1, 3),
        "block-depth": dice.between(2, 4),
        "block-size": dice.between(2, 4),
        "expr-complexity": dice.between(2, 5),
        "array-dim": dice.between(1, 2),
        "array-len-per-dim": dice.between(3, 6),
        "struct-fields": dice.between(3, 6),
        "union-fields": 3,
    }
    flags = ["--concise", "--no-argc"]
    for name, limit in limits.items():
        flags += [f"--max-{name}", str(limit)]
    # Without the checksum, `main` reaches no variable, so they are all on chip.
    for name, percent in {"pointers": 25, "divs": 50, "math64": 40, "checksum": 15}.items():
        if dice.chance(percent):
            flags.append(f"--no-{name}")
    return flags


def _csmith(seed, flags):
    command = ["csmith", "--seed", str(seed), *flags]
    with TemporaryDirectory() as folder:  # It leaves a file where it runs.
        return subprocess.run(
            command, cwd=folder, capture_output=True, text=True, check=True
        ).stdout


def _size(program):
    functions = program[re.search(r"func_1\(void\)\n", program).end() : program.index("int main")]
    statements = [x for x in functions.splitlines() if not re.match(r"\s*[\w ]+ \**\s*l_\d+", x)]
    return len(re.findall(r"safe_|[-+|&^<>=!]=?", "\n".join(statements)))
