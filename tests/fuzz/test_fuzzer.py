"""The fuzzer finds planted faults, names their stage, and shrinks the case."""

import runpy
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from hlsgen.api.simulation import Simulation
from hlsgen.errors import Mismatch
from hlsgen.ir import operations as op
from hlsgen.ir.graph import Compute
from hlsgen.passes.pipeline import PASSES
from tests.fuzz.campaign import report
from tests.fuzz.cases import PythonCase
from tests.fuzz.oracle import check
from tests.fuzz.shrinking import shrink

KERNEL = """\
@kernel
def fuzzed(a: Array[u8, 8], x: u8, y: u8) -> u8:
    for i in range(8):
        a[i] += y
        if a[i] > 3:
            x = (x ^ y) + i
    return x
"""
CALLS = [["np.arange(8, dtype=np.uint8)", "7", "5"], ["[9] * 8", "3", "6"]]
CASE = PythonCase(KERNEL, {"latency": 3, "disable": ["hoist"]}, CALLS)


def computations(function):
    return [node for node in function.body.walk() if isinstance(node, Compute)]


def xor_to_or(function, _options):
    for node in computations(function):
        if node.operation is op.XOR:
            node.operation = op.OR


def widen_a_value(function, _options):
    computations(function)[0].output.width += 1


def crash(_function, _options):
    raise KeyError


@pytest.mark.parametrize(
    ("broken", "symptom"),
    [(xor_to_or, "Mismatch"), (widen_a_value, "Malformed"), (crash, "KeyError")],
)
def test_a_broken_pass_is_named(monkeypatch, broken, symptom):
    monkeypatch.setitem(PASSES, "balance", broken)
    verdict = check(CASE)
    assert verdict.status == "failed"
    assert verdict.reason.startswith(f"balance: {symptom}")


def test_a_wrong_circuit_is_found(monkeypatch):
    right = Simulation.__call__
    monkeypatch.setattr(Simulation, "__call__", lambda self, call: [right(self, call)[0] ^ 1])
    assert check(CASE).reason == "circuit: Mismatch"


def test_a_failure_shrinks_to_a_file_that_reproduces_it(monkeypatch, tmp_path):
    monkeypatch.setitem(PASSES, "balance", xor_to_or)
    small, verdict = shrink(CASE, check(CASE), 60)
    assert (small.options, len(small.calls)) == ({}, 1)
    assert "^" in small.kernel and "if" not in small.kernel and "Array" not in small.kernel
    path = tmp_path / "failure.py"
    path.write_text(report(small, verdict))
    with pytest.raises(Mismatch):
        runpy.run_path(str(path), run_name="__main__")


@pytest.mark.parametrize(
    ("wrong", "status"), [("a[i + 1] += y", "skipped"), ("a[i] += len(str(y))", "refused")]
)
def test_a_bad_kernel_does_not_count(wrong, status):
    assert check(replace(CASE, kernel=KERNEL.replace("a[i] += y", wrong))).status == status


@pytest.mark.parametrize(("timeout", "failures"), [("120", 0), ("0.01", 2)])
def test_a_campaign_goes_on_after_a_failure_and_saves_it(tmp_path, timeout, failures):
    command = [sys.executable, "-m", "tests.fuzz", "python", "--cases", "2", "--jobs", "1"]
    command += ["--timeout", timeout, "--folder", tmp_path]
    run = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert run.stdout.startswith(f"2 of 2 cases, {failures} failed")
    assert run.returncode == bool(failures)
    assert len(list(tmp_path.iterdir())) == failures
