"""A quick, seeded share of the campaigns that `python -m tests.fuzz` runs."""

import pytest
from hypothesis import HealthCheck, Phase, given, settings

from tests.fuzz.campaign import FEATURES, case_for, report
from tests.fuzz.kernels import python_cases
from tests.fuzz.oracle import check
from tests.fuzz.shrinking import shrink
from tests.tools import require

SEED = 0
SHRINKING_SECONDS = 10


def passed(case):
    verdict = check(case)
    if verdict.status == "failed":
        pytest.fail(report(*shrink(case, verdict, SHRINKING_SECONDS)), pytrace=False)
    assert verdict.status == "passed", report(case, verdict)
    return verdict


def test_seeded_kernels_are_right_and_reach_every_pass_and_mechanism():
    verdicts = [passed(case_for("python", SEED, number)) for number in range(80)]
    assert set().union(*(verdict.features for verdict in verdicts)) == set(FEATURES)


@settings(
    max_examples=15,
    derandomize=True,
    deadline=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
@given(python_cases())
def test_kernels_that_hypothesis_draws_are_right(case):
    passed(case)


@pytest.mark.parametrize("number", [1, 2, 4, 5])
def test_csmith_programs_are_right(number):
    require("csmith")
    passed(case_for("c", SEED, number))
