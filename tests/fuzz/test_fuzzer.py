"""The fuzzer finds planted faults, names their stage, and shrinks the case."""

import re
import runpy
import shlex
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
from hlsgen.passes.runner import Pass
from tests.fuzz import coverage
from tests.fuzz.campaign import Campaign, report
from tests.fuzz.cases import CCase, PythonCase
from tests.fuzz.oracle import check
from tests.fuzz.shrinking import shrink
from tests.fuzz.tally import Tally
from tests.tools import require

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
DIFFERS_UNDER_GCC = """\
#include "fuzz.h"
#ifdef REFERENCE
#define STEP 2
#else
#define STEP 1
#endif
int kernel(int x) { return x + STEP; }
int main(void) { printf("%d", kernel(6)); }
"""


def computations(function):
    return [node for node in function.body.walk() if isinstance(node, Compute)]


def xor_to_or(program):
    for node in computations(program.function):
        if node.operation is op.XOR:
            node.operation = op.OR
    return True


def widen_a_value(program):
    computations(program.function)[0].output.width += 1
    return True


def change_in_secret(program):
    return not xor_to_or(program)


def crash(_program):
    raise KeyError


class Dying(Campaign):
    def serve(self, pipe):
        pipe.recv()


@pytest.mark.parametrize("is_short", [True, False])
@pytest.mark.parametrize(
    ("broken", "symptom"),
    [
        (xor_to_or, "Mismatch"),
        (widen_a_value, "Malformed"),
        (crash, "KeyError"),
        (change_in_secret, "UnreportedChange"),
    ],
)
def test_a_broken_pass_is_named(monkeypatch, broken, symptom, is_short):
    monkeypatch.setitem(PASSES, "balance", Pass(broken))
    verdict = check(replace(CASE, is_short=is_short))
    assert verdict.status == "failed"
    assert verdict.reason.startswith(f"balance: {symptom}")


def test_a_broken_pass_is_found_without_the_circuit(monkeypatch):
    monkeypatch.setitem(PASSES, "balance", Pass(xor_to_or))
    assert check(replace(CASE, is_short=False), circuit=False).reason == "balance: Mismatch"


def test_a_wrong_circuit_is_found(monkeypatch):
    right = Simulation.__call__
    monkeypatch.setattr(Simulation, "__call__", lambda self, call: [right(self, call)[0] ^ 1])
    assert check(CASE).reason == "circuit: Mismatch"


def test_a_failure_shrinks_to_a_file_that_reproduces_it(monkeypatch, tmp_path):
    monkeypatch.setitem(PASSES, "balance", Pass(xor_to_or))
    small, verdict = shrink(CASE, check(CASE), 60)
    assert (small.options, len(small.calls)) == ({}, 1)
    assert "^" in small.kernel and "if" not in small.kernel and "Array" not in small.kernel
    path = tmp_path / "failure.py"
    path.write_text(report(small, verdict, small.commands(path)))
    with pytest.raises(Mismatch):
        runpy.run_path(str(path), run_name="__main__")


@pytest.mark.parametrize(
    ("wrong", "status"),
    [
        ("a[i + 1] += y", "failed"),
        ("while y >= 0 or y < 0: a[i] += 1", "skipped"),
        ("a[i] += len(str(y))", "refused"),
    ],
)
def test_a_bad_kernel_does_not_count(wrong, status):
    assert check(replace(CASE, kernel=KERNEL.replace("a[i] += y", wrong))).status == status


def test_c_that_gcc_runs_otherwise_is_found():
    require("gcc")
    verdict = check(CCase(DIFFERS_UNDER_GCC, {}, "kernel"))
    assert verdict.reason == "gcc: Disagreement"
    assert "'7' under hlsgen, but '8' under gcc" in verdict.detail


def test_only_hardware_that_is_built_is_recorded():
    built = {x for x in check(CASE).features if x in coverage.hardware("python")}
    assert {"component RequestPort", "component CallControl", "operation xor"} <= built
    assert not {"component RamPort", "component Divider", "operation fadd"} & built


def test_only_savings_that_are_made_are_recorded():
    def savings(**options):
        return check(replace(CASE, options=options)).features & set(coverage.savings())

    assert savings(memory="ram") == {"saving static"}
    assert not savings(memory="ram", disable=["static"])


def fuzz(*arguments):
    command = [sys.executable, "-m", "tests.fuzz", *arguments]
    return subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)


def test_a_small_campaign_says_what_it_did_not_reach(tmp_path):
    run = fuzz("python", "--cases", "2", "--jobs", "1", "--folder", tmp_path)
    assert run.stdout.startswith("2 of 2 cases, 0 failed")
    assert re.search("TOO RARE.*pass", run.stdout)
    assert re.search("NEVER BUILT.*component FloatSquareRoot", run.stdout)
    assert (run.returncode, list(tmp_path.iterdir())) == (0, [])


def test_a_campaign_goes_on_after_a_failure_and_saves_the_command_that_repeats_it(tmp_path):
    run = fuzz("python", "--cases", "2", "--jobs", "1", "--timeout", "0.001", "--folder", tmp_path)
    assert run.stdout.startswith("2 of 2 cases, 2 failed")
    assert run.returncode == 1
    _, second = sorted(tmp_path.iterdir())
    command = re.search(r"\$ python -m tests.fuzz (.*)", text := second.read_text())
    assert command[0] in run.stderr
    again = tmp_path / "again"
    assert fuzz(*shlex.split(command[1]), "--folder", again).returncode == 1
    _, program = (again / second.name).read_text().split("import math", 1)
    assert program in text


def test_a_dead_worker_is_a_saved_failure(tmp_path, capsys):
    campaign = Dying("python", 5, 0, 3, 1, 120, 0, tmp_path, circuit=True, stop=True)
    campaign.run(tally := Tally(campaign))
    assert tally.numbers["failed"] == {"worker: died": [3]}
    assert campaign.command(3) in capsys.readouterr().err
    assert campaign.command(3) in (tmp_path / "python_0_3.py").read_text()
