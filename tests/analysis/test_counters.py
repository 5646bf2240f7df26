"""Loop counters of three bits, with every step, test and sign, against plain counting."""

from itertools import product

import pytest

from hlsgen.analysis.ranges import Ranges
from hlsgen.ir import operations as op
from hlsgen.ir.structure import Loop
from hlsgen.ir.text import from_text
from tests.passes.support import results, transformed

TESTS = (op.NE, op.ULT, op.ULE, op.SLT, op.SLE)
LOOP = """kernel f(%x:2) {{
    %free:3 = {extension} %x
    %last:3, %trips:8 = loop {start}, 0:8 {{
      ^ %i:3, %count:8
      %next:3 = add %i, {step}:3
      %counted:8 = add %count, 1:8
      %more:1 = {test} {operands}
      yield %more, %next, %counted
    }}
    yield %last, %trips
}}"""


def counted(start, step, bound, test, tested, order):
    """The counter's values, or None if the loop never ends."""
    values = [start]
    while len(values) <= 8:
        ahead = values[-1] + step * (tested == "%next") & 7
        if not test.evaluate([ahead, bound][::order], 3, 1):
            return values
        values.append(values[-1] + step & 7)
    return None


def loops(test, ends):
    """Each loop's text, and its counter's values for each argument that lets it end."""
    for step, tested, (start, bound, extension) in product(range(1, 8), ("%i", "%next"), ends):
        order = 1 if step < 4 else -1
        initial, limit = ("%free" if end is None else f"{end}:3" for end in (start, bound))
        operands = ", ".join([tested, limit][::order])
        runs = {}
        for x in range(4 if None in (start, bound) else 1):
            free = x + 4 * (extension == "sext" and x > 1)
            first, last = (free if end is None else end for end in (start, bound))
            runs[x] = counted(first, step, last, test, tested, order)
        fields = {"extension": extension, "start": initial, "step": step, "operands": operands}
        yield LOOP.format(test=test.name, **fields), {x: run for x, run in runs.items() if run}


ENDS = [
    (start, bound, extension)
    for start, bound in product([*range(8), None], repeat=2)
    for extension in ("zext", "sext")[: 1 + (None in (start, bound))]
]


@pytest.mark.parametrize("test", TESTS, ids=lambda test: test.name)
def test_ranges_and_trip_counts_hold(test):
    exact = 0
    for text, runs in loops(test, ENDS):
        function = from_text(text)
        ranges, loop = Ranges(function), function.body.nodes[1]
        low, high = ranges.view(loop.body.arguments[0], signed=False)
        exact += loop in ranges.trips
        for values in runs.values():
            assert low <= min(values) and max(values) <= high, text
            assert ranges.trips.get(loop, len(values)) == len(values), text
            assert ranges.most_trips.get(loop, 8) >= len(values), text
    assert exact > 100


@pytest.mark.parametrize("test", TESTS, ids=lambda test: test.name)
def test_counting_passes_keep_results(test):
    for text, runs in loops(test, ENDS[TESTS.index(test) :: len(TESTS)]):
        before = from_text(text)
        # At this clock even a variable bound is moved.
        moved = transformed(text, "exit-tests", "narrow", mhz=1000)
        unrolled = transformed(text, "unroll", "fold-ranges", "fold", unroll=3)
        for x in runs:
            assert results(moved, x=x) == results(unrolled, x=x) == results(before, x=x), text


def test_a_bound_that_moves_can_be_stepped_over():
    text = """kernel f() {
        %last:8 = loop 0:8 {
          ^ %i:8
          %low:8 = and %i, 1:8
          %bound:8 = xor %low, 1:8
          %apart:1 = ne %i, %bound
          %next:8 = add %i, 1:8
          %short:1 = ult %next, 100:8
          %more:1 = and %apart, %short
          yield %more, %next
        }
        yield %last
    }"""
    function = from_text(text)
    (loop,) = (node for node in function.body.nodes if isinstance(node, Loop))
    assert Ranges(function).most_trips[loop] == 100
    assert results(transformed(text, "narrow")) == [100]
