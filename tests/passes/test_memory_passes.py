"""The passes that remove and move accesses, on random nests whose indices wrap and collide."""

import random
from itertools import count

from hlsgen.ir.effects import Access
from hlsgen.ir.text import from_text
from tests.passes.support import behaviour, transformed

TIDY = ("fold", "dead-nodes", "if-convert", "hoist", "cse", "fold-ranges")
MEMORY = ("forward-stores", "promote", "reuse-loads", "dead-stores")
HEAD = """kernel f(%n:4, %x:32) {
array a outside size=64
memory a outside width=32 address_width=4 depth=16 arrays=a"""


def statements(draw, names, indices, values, depth):
    """Adds what it loads to `values`."""
    for _ in range(draw.randrange(1, 5)):
        v, kind = f"%v{next(names)}", draw.randrange(7 if depth else 4)
        if kind < 4:
            index = draw.choice(indices + indices[-1:])
            yield f"{v}i:4 = add {index}, {draw.choice([0, 0, 1, 15])}:4"
            yield f"{v}a:64 = zext {v}i"
            if kind < 2:
                yield f"{v}l:32 = load memory=a {v}a"
                yield f"{v}:32 = add {v}l, {values[-1]}"
                values.append(v)
            else:
                yield f"{v}:32 = add {values[-1]}, {next(names)}:32"
                yield f"store memory=a {v}a, {v}, {draw.choice(['1:1'] * 7 + ['2:4'])}"
            continue
        if kind == 4:
            test = draw.choice(["eq", "ult", "sle"])
            yield f"{v}c:1 = {test} {indices[-1]}, {draw.choice(indices)}"
            yield f"{v}:32 = conditional {v}c {{"
            for end in "} else {", "}":
                inner = list(values)
                yield from statements(draw, names, indices, inner, depth - 1)
                yield from (f"yield {inner[-1]}", end)
        else:
            yield f"{v}e:4, {v}:32 = loop {draw.choice(indices)}, {values[-1]} {{"
            yield f"^ {v}i:4, {v}s:32"
            inner = [f"{v}s"]
            yield from statements(draw, names, [*indices, f"{v}i"], inner, depth - 1)
            yield f"{v}n:4 = add {v}i, {draw.choice([1, 1, 15])}:4"
            yield f"{v}c:1 = {draw.choice(['ult', 'ult', 'slt', 'ne'])} {v}n, 5:4"
            yield from (f"yield {v}c, {v}n, {inner[-1]}", "}")
        values.append(v)


def check(seed):
    """Tells whether any access was removed."""
    draw, values = random.Random(seed), ["%x"]
    lines = list(statements(draw, count(), ["1:4", "%n"], values, 2))
    text = "\n".join([HEAD, *lines, f"yield {values[-1]}", "}"])
    passes = [name for each in draw.sample(MEMORY, 4) for name in (*TIDY, each)]
    before = from_text(text)
    after = transformed(text, *passes, "exit-tests", "narrow", *TIDY)
    for inputs in range(4):
        assert behaviour(after, inputs) == behaviour(before, inputs), (seed, text)
    tidied = transformed(text, *TIDY)
    old, new = (sum(isinstance(x, Access) for x in f.body.walk()) for f in (tidied, after))
    return new < old


def test_results_and_memory_are_kept():
    assert sum(map(check, range(60))) > 10
