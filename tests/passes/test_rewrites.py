import pytest

from hlsgen.ir.text import from_text, to_text
from hlsgen.passes.pipeline import PASSES
from tests.passes.rewrites import cases
from tests.passes.support import behaviour

CASES = cases("passes")


@pytest.mark.parametrize("name", CASES)
def test_rewrite(name):
    case = CASES[name]
    before, after = from_text(case.text), case.run()
    assert case.show(after) == case.expected
    assert to_text(from_text(to_text(after))) == to_text(after)
    for seed in range(12):
        assert behaviour(after, seed) == behaviour(before, seed)


def test_every_pass_has_a_case():
    assert {word for case in CASES.values() for word in case.command.split()} >= set(PASSES)
