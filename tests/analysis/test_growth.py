"""The ranges of loop variables that do not count, against every value that they take."""

from itertools import product

import pytest

from hlsgen.analysis.ranges import Ranges
from hlsgen.ir import operations as op
from hlsgen.ir.structure import Loop
from hlsgen.ir.text import from_text

ADDS_SOMETIMES = """kernel f(%x:2, %c:1) {{
    %added:5 = {extension} %x
    %last:3, %end:5 = loop 0:3, {start}:5 {{
      ^ %i:3, %total:5
      %sum:5 = add %added, %total
      %other:5 = add %total, {step}:5
      %chosen:5 = select %c, %sum, %other
      %next:3 = add %i, 1:3
      %more:1 = ult %next, {trips}:3
      yield %more, %next, %chosen
    }}
    yield %end
}}"""
IS_TESTED = """kernel f(%x:5) {{
    %end:5 = loop {start}:5 {{
      ^ %total:5
      %next:5 = xor %total, %x
      %more:1 = {test} %next, {bound}:5
      yield %more, %next
    }}
    yield %end
}}"""


def held(text):
    """The bits that the last variable may hold as an iteration begins."""
    function = from_text(text)
    (loop,) = (node for node in function.body.nodes if isinstance(node, Loop))
    low, high = Ranges(function)[loop.body.arguments[-1]]
    return {value % 32 for value in range(low, high + 1)}


@pytest.mark.parametrize(("extension", "added"), [("zext", range(4)), ("sext", range(-2, 2))])
def test_a_sum_grows_by_no_more_than_its_trips_allow(extension, added):
    for start, step, trips in product((0, 3, 30), (0, 1, -1, 5), range(1, 8)):
        seen = values = {start}
        for _ in range(trips - 1):
            values = {(value + x) % 32 for value in values for x in (*added, step)}
            seen = seen | values
        fields = {"extension": extension, "start": start, "step": step % 32, "trips": trips}
        found = held(ADDS_SOMETIMES.format(**fields))
        assert seen <= found
        assert seen == found or step == 5


@pytest.mark.parametrize("test", [op.ULT, op.ULE, op.SLT, op.SLE], ids=lambda test: test.name)
def test_only_what_passes_the_exit_test_comes_round(test):
    for start, bound in product(range(32), repeat=2):
        passing = {value for value in range(32) if test.evaluate([value, bound], 5, 1)}
        found = held(IS_TESTED.format(start=start, bound=bound, test=test.name))
        assert passing | {start} <= found
        assert passing == found or start not in passing
