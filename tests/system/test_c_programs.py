"""Self-checking C programs, each of a kind that has broken some compiler."""

import pytest

from tests.system.common import ROOT, named, sim

CASES = sorted((ROOT / "tests" / "cases").glob("*.c"))
FEATURES = sorted((ROOT / "tests" / "frontend" / "c" / "programs").glob("*.c"))


@pytest.mark.parametrize("options", ["--mhz 0", "--latency 5 --stalls 0.4"])
@pytest.mark.parametrize("program", **named(CASES))
def test_case_passes(program, options, tmp_path):
    assert sim(tmp_path, program, *options.split())["calls"]


@pytest.mark.parametrize("program", **named(FEATURES))
def test_language_feature_works_in_a_circuit(program, tmp_path):
    assert sim(tmp_path, program, "--mhz", 0, "--latency", 2, "--stalls", 0.2)["calls"]
