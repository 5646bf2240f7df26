"""The report of circuits with lanes, copies, read ports and loops that follow one another."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import hlsgen
from hlsgen import Array, empty, i32, kernel, u8
from hlsgen.cli import main
from hlsgen.ir.structure import Decision
from hlsgen.report.page import notebook, page
from tests.report import kernels
from tests.report.test_advice import advice
from tests.report.test_causes import N, analyse, shuffled, words


@kernel
def scale(a: Array[i32, 512], out: Array[i32, 512]) -> None:
    for i in range(512):
        out[i] = a[i] + 3


@kernel
def product(a: Array[u8, 16, 16], b: Array[u8, 16, 16], c: Array[i32, 16, 16]) -> None:
    for i in range(16):
        for j in range(16):
            total: i32 = 0
            for k in range(16):
                total += a[i, k] * b[k, j]
            c[i, j] = total


SQUARES = np.arange(256, dtype=np.int32) ** 2


@kernel
def lookups(a: Array[i32, 512], out: Array[i32, 512]) -> None:
    for i in range(512):
        out[i] = SQUARES[a[i] & 255] + SQUARES[a[i] >> 1 & 255] + SQUARES[a[i] >> 2 & 255]


@kernel
def stages(a: Array[i32, 512], out: Array[i32, 256]) -> None:
    between = empty(i32, 256)
    for i in range(256):
        between[i] = a[a[i] & 511] + a[a[i + 256] & 511]
    for i in range(256):
        out[i] = between[i] + 1


def vectors():
    return words(), words()


def matrices():
    return np.ones((16, 16), np.uint8), np.ones((16, 16), np.uint8), np.zeros((16, 16), np.int32)


@pytest.mark.parametrize(
    ("source", "arguments", "options", "advised"),
    [
        (scale, vectors, {}, {"parallel": 4, "bus_width": 128}),
        (scale, vectors, {"parallel": 4}, {"bus_width": 128}),
        (scale, vectors, {"parallel": 2, "bus_width": 128}, {"parallel": 4}),
        (product, matrices, {"parallel": 16}, {"parallel": 32, "bus_width": 32}),
    ],
)
def test_advice_to_widen_helps(source, arguments, options, advised):
    _, before, _, found = analyse(source, *arguments(), memory="ram", **options)
    named = re.findall(r"`--(parallel|bus-width) (\d+)`", advice(found))
    assert {name.replace("-", "_"): int(number) for name, number in named} == advised
    after = hlsgen.compile(source, memory="ram", **options | advised).simulate(*arguments())
    assert after.cycles < 0.7 * before.cycles


def test_lanes_are_not_advised_where_data_gives_the_addresses():
    *_, found = analyse(kernels.three_reads, words(), shuffled(), words(), N)
    assert "fewer accesses" in advice(found) and "--parallel" not in advice(found)


def test_each_read_port_has_a_use_of_its_own():
    design, profile, _, _ = analyse(lookups, *vectors(), memory="ram")
    (table,) = (x for x in design._compiled.graph.memories if x.kind.is_on_chip)
    assert (profile.accesses[table, False], profile.port_cycles(table, False)) == (3 * N, N)
    assert "32 bits, 3 read ports" in design.report()


def test_a_loop_that_follows_another_is_told_to_wait_for_it():
    *_, (copy, _, follower) = analyse(stages, words(), words()[:256], memory="ram", parallel=2)
    assert copy.verdict.startswith("It copies `a`")
    assert [cause.kind for cause, _ in follower.causes] == ["another loop"]
    assert "speed that one up" in advice([follower]) and "separate" not in advice([follower])


def test_decisions_stand_by_their_lines_as_text():
    compiled = hlsgen.compile(scale)._compiled
    place = compiled.loops[0].location
    told = [Decision(place, "`<b>` is <i>"), Decision(None, "nowhere")]
    compiled = replace(compiled, function=replace(compiled.function, decisions=told))
    html, text = page(compiled), "<code>&lt;b&gt;</code> is &lt;i&gt;"
    assert text in re.search(f'<tr id="L0-{place.line}">.*?</tr>', html, re.DOTALL)[0]
    assert text in re.search('<section id="decisions">.*?nowhere.*?</table>', html, re.DOTALL)[0]
    assert text in notebook(compiled, [], None)


def test_json_lists_the_decisions(tmp_path):
    sobel, out = Path(__file__).parents[2] / "benchmarks/kernels/sobel.py", tmp_path / "out.json"
    assert main(["compile", str(sobel), "--memory=ram", f"-o{tmp_path}", f"--json={out}"]) == 0
    (decision,) = json.loads(out.read_text())["decisions"]
    assert decision["line"] == 11 and "window slides over `p`" in decision["text"]
