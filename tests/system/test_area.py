"""Static regions, shared units and small dividers: made, right, no slower, and reported."""

import inspect
import json
import re
import subprocess
from copy import deepcopy

import numpy as np
import pytest

import hlsgen
from hlsgen import Array, f32, i16, i32, kernel, u8, u16
from hlsgen import dataflow as df
from hlsgen.api import hardware
from hlsgen.cli import main
from hlsgen.report.savings import shared_units
from hlsgen.report.summary import summary
from tests.tools import require

N = 64


@kernel
def dot(a: Array[i32, N], b: Array[i32, N], n: i32) -> i32:
    total: i32 = 0
    for i in range(n):  # region
        total += a[i] * b[i]
    return total


@kernel
def histogram(keys: Array[u8, N], bins: Array[i32, 256]):
    for i in range(N):
        bins[keys[i]] += 1


@kernel
def rows(a: Array[i32, 8, 8], b: Array[i32, 8, 8], sums: Array[i32, 8], n: u8):
    for i in range(8):
        total: i32 = 0
        for j in range(n):  # region
            total += a[i, j]
        mask: i32 = 0
        for k in range(n):  # region
            mask |= b[i, k]
        sums[i] = total + mask


@kernel
def fills_rows(a: Array[i32, 8, 8], b: Array[i32, 8, 8], sums: Array[i32, 8], n: u8):
    """Nothing waits for the second region."""
    for i in range(8):
        total: i32 = 0
        for j in range(n):  # region
            total += a[i, j]
        sums[i] = total
        for k in range(n):  # region
            b[i, k] = i + k


@kernel
def sparse_rows(starts: Array[u8, 65], values: Array[f32, 64], sums: Array[f32, 64]):
    for i in range(64):
        total: f32 = 0
        for k in range(starts[i], starts[i + 1]):
            total += values[k]
        sums[i] = total


@kernel
def short_rows(a: Array[i32, 64], b: Array[i32, 8], n: u8, x: i32, y: i32):
    for i in range(64):
        total: i32 = 0
        for j in range(n):
            total += b[j]
        a[i] = ((a[i] * y ^ i) * x ^ 5) * y + total


@kernel
def mixed(a: Array[i16, N], b: Array[i32, N], out: Array[i32, N]):
    for i in range(N):  # region
        left: i32 = b[i] * b[i ^ 1]  # site
        right: i32 = a[i] * b[i]  # site
        out[i] = left ^ right


@kernel
def rivals(a: Array[i32, N]) -> i32:
    total: i32 = 0
    mask: i32 = 0
    for i in range(N):
        total += a[i]
    for i in range(N):
        mask |= a[i]
    return total + mask


@kernel
def turns(a: Array[i32, N], b: Array[i32, N], x: i32, y: i32):
    """Two loads from one port leave the multiplier two cycles."""
    for i in range(N // 2):  # region
        left: i32 = a[2 * i] * x  # site
        right: i32 = a[2 * i + 1] * y  # site
        b[i] = left ^ right


@kernel
def phases(a: Array[i32, N], b: Array[i32, N], x: i32, y: i32):
    for i in range(N):  # region
        b[i] = a[i] * x  # site
    for j in range(N):  # region
        a[j] = b[N - 1 - j] * y  # site


@kernel
def offsets(a: Array[f32, N], b: Array[f32, N], x: f32, y: f32):
    for i in range(N // 2):
        left = a[2 * i] + x  # site
        right = a[2 * i + 1] - y  # site
        b[i] = left * right


@kernel
def digits(a: Array[u8, N], b: Array[u8, N], rest: u16) -> u16:
    for i in range(N):
        rest = rest // (a[i] | 1) + 40000
        b[i] = u8(200) // (a[i] | 1)
    return rest


def marked(function, mark):
    lines, first = inspect.getsourcelines(function)
    return [number for number, line in enumerate(lines, first) if line.endswith(f"# {mark}\n")]


def numbers(dtype, shape=N, below=1000):
    return np.random.default_rng(0).integers(0, below, shape).astype(dtype)


def region_lines(design):
    return [int(line) for line in re.findall(r":(\d+): static region", str(design))]


def compiled_json(function, folder, *words):
    out = folder / "out.json"
    words = [__file__, "--top", function.__name__, "-o", folder, "--json", out, *words]
    assert main(["compile", *map(str, words)]) == 0
    return json.loads(out.read_text())


def test_a_dot_product_in_ram_is_one_region_unless_that_is_disabled():
    static = hlsgen.compile(dot, memory="ram")
    dynamic = hlsgen.compile(dot, memory="ram", disable=["static"])
    assert region_lines(static) == marked(dot, "region")
    assert "static region, the whole kernel" in str(static)
    assert [loop.static for loop in static.loops + dynamic.loops] == [True, False]
    assert not region_lines(dynamic)
    a = numbers(np.int32)
    for n in N, 0, 1:
        assert static.simulate(a, a, n).result == a[:n] @ a[:n]
    assert static.simulate(a, a, N).cycles <= dynamic.simulate(a, a, N).cycles


def test_a_loop_behind_a_port_stays_dynamic():
    assert [loop.static for loop in hlsgen.compile(dot, memory="port").loops] == [False]


def test_a_static_histogram_keeps_its_rate_whatever_the_addresses():
    design, cycles = hlsgen.compile(histogram, memory="ram"), set()
    assert [(loop.static, loop.ii) for loop in design.loops] == [(True, 1)]
    for below in 1, 2, 256:
        keys, bins = numbers(np.uint8, below=below), np.zeros(256, np.int32)
        cycles.add(design.simulate(keys, bins).cycles)
        assert list(bins) == list(np.bincount(keys, minlength=256))
    assert len(cycles) == 1


@pytest.mark.parametrize("n", [0, 1, 8])
@pytest.mark.parametrize("function", [rows, fills_rows])
def test_regions_in_a_dynamic_loop_are_no_slower_than_handshakes(function, n):
    static, dynamic = (hlsgen.compile(function, memory="ram", disable=x) for x in ([], ["static"]))
    assert [loop.static for loop in static.loops] == [False, True, True]
    assert region_lines(static) == marked(function, "region")
    a, sums = numbers(np.int32, (8, 8)), np.zeros(8, np.int32)
    cycles = static.simulate(a, a.copy(), sums, n).cycles
    assert cycles <= dynamic.simulate(a, a.copy(), sums, n).cycles + 2


@pytest.mark.parametrize(
    ("function", "saving", "arguments"),
    [
        (sparse_rows, "static", [np.arange(65, dtype="u1") // 16, *np.ones((2, 64), "f4")]),
        (short_rows, "share", [np.ones(64, "i4"), np.ones(8, "i4"), 1, 3, 5]),
    ],
    ids=["empty inner loops", "inner loops of one trip"],
)
def test_a_saving_does_not_count_on_long_inner_loops(function, saving, arguments):
    designs = (hlsgen.compile(function, memory="ram", disable=x) for x in ([], [saving]))
    saved, plain = (design.simulate(*deepcopy(arguments)).cycles for design in designs)
    assert saved <= plain + 4


def test_products_of_different_sizes_share_if_none_has_its_like():
    design = hlsgen.compile(mixed, memory="ram")
    (unit,) = shared_units(design._compiled.graph)
    assert unit.lines == marked(mixed, "site")
    a, b, out = -numbers(np.int16), numbers(np.int32) << 12, np.zeros(N, np.int32)
    design.simulate(a, b, out)
    assert list(out) == list(b * b[np.arange(N) ^ 1] ^ a * b)


def test_a_loop_that_might_have_been_static_says_why_it_is_not():
    lines = list(summary(hlsgen.compile(rivals, memory="ram")._compiled))
    assert sum("no static region, as it would keep `a` from" in line for line in lines) == 2
    assert not any("static" in line for line in summary(hlsgen.compile(rivals)._compiled))


@pytest.mark.parametrize(
    ("function", "memory", "operation", "dtype"),
    [
        pytest.param(turns, "ram", "mul", np.int32, id="within a region"),
        pytest.param(phases, "ram", "mul", np.int32, id="between regions"),
        pytest.param(offsets, "port", "fadd", np.float32, id="between dynamic operations"),
    ],
)
def test_a_unit_is_shared_and_gives_each_site_its_result(
    function, memory, operation, dtype, tmp_path
):
    found = compiled_json(function, tmp_path, "--memory", memory)
    unit = {"operation": operation, "width": 32, "lines": marked(function, "site")}
    assert found["shared"] == [unit]
    assert [x["line"] for x in found["loops"] if x["static"]] == marked(function, "region")

    apart = compiled_json(function, tmp_path, "--memory", memory, "--disable", "share")
    assert apart["shared"] == []
    assert [x["ii"] for x in found["loops"]] == [x["ii"] for x in apart["loops"]]

    design = hlsgen.compile(function, memory=memory)
    for stalls in 0, 0.5:
        actual, expected = ([numbers(dtype), np.zeros(N, dtype)] for _ in range(2))
        design.simulate(*actual, 3, -77, stalls=stalls)
        function(*expected, 3, -77)
        assert np.array_equal(actual, expected)


@pytest.mark.parametrize(
    ("function", "memory", "arguments"),
    [
        (rows, "ram", [numbers(np.int32, (8, 8)), numbers(np.int32, (8, 8)), [0] * 8, 3]),
        (phases, "ram", [numbers(np.int32), numbers(np.int32), 3, -77]),
        (offsets, "port", [numbers(np.float32), numbers(np.float32), 3, -77]),
    ],
    ids=["overlapping regions", "a unit of regions", "a dynamic unit"],
)
def test_the_verilog_passes_lint_and_runs_alike_in_icarus(function, memory, arguments, tmp_path):
    require("iverilog")
    design = hlsgen.compile(function, memory=memory)
    (path := tmp_path / "circuit.v").write_text(design.verilog())
    lint = subprocess.run([require("verilator"), "--lint-only", path], capture_output=True)
    assert (lint.returncode, lint.stderr) == (0, b"")
    in_icarus = design.simulate(*deepcopy(arguments), engine="icarus")
    assert in_icarus == design.simulate(*deepcopy(arguments))


def test_nothing_is_shared_without_a_clock_target(tmp_path):
    assert compiled_json(turns, tmp_path, "--memory", "ram", "--mhz", 0)["shared"] == []


def test_a_divider_iterates_in_a_loop_that_is_no_quicker():
    small, pipelined = (hlsgen.compile(digits, disable=x) for x in ([], ["iterate"]))
    assert small.loops[0].ii == pipelined.loops[0].ii
    assert [len(x._compiled.graph.all(df.Unit)) for x in (small, pipelined)] == [2, 1]
    a, b = numbers(np.uint8, below=30), np.zeros(N, np.uint8)
    small.simulate(a, b, 5)
    assert list(b) == list(200 // (a | 1))


def test_the_report_links_each_region_and_site_to_its_line():
    def linked_lines(**options):
        page = hlsgen.compile(phases, memory="ram", **options).report()
        section = "".join(re.findall(r'<section id="savings">.*?</section>', page, re.DOTALL))
        return [
            (re.sub("<.*?>", "", what), [int(x) for x in re.findall(r'href="#L0-(\d+)"', where)])
            for what, where in re.findall(r"<tr>\s*<td>(.*?)</td>\s*<td>(.*?)</td>", section)
        ]

    regions = [("Static region", [line]) for line in marked(phases, "region")]
    assert linked_lines() == [*regions, ("Shared mul, 32 bits", marked(phases, "site"))]
    assert linked_lines(disable=["static", "share"]) == []


def test_synthesis_gives_the_area_of_each_region_and_unit_by_line():
    # With no seed, nothing is placed or routed.
    figures = hardware.synthesise(hlsgen.compile(phases, memory="ram")._compiled, None, seeds=())
    _, table = str(figures).split("regions and units")
    cells = re.findall(r"^    ([a-z ]+?) +(\d+) +(\d+) +(\d+) +(\d+)$", table, re.MULTILINE)
    first, second = marked(phases, "region")
    assert [(kind, int(line), int(dsps)) for kind, _, _, dsps, line in cells] == [
        ("static region", first, 0),
        ("shared mul", marked(phases, "site")[0], figures.dsps),
        ("static region", second, 0),
    ]
    assert figures.dsps and all(int(ffs) for _, _, ffs, _, _ in cells)
