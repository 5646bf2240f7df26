"""DSPs and block RAMs are counted before synthesis, and what cannot fit is refused at once."""

from pathlib import Path

import numpy as np
import pytest

import hlsgen
from hlsgen import Array, empty, f32, i8, i32, kernel, u8, u16
from hlsgen.cli import main
from hlsgen.report.blocks import dsp_uses, ram_uses, total
from hlsgen.report.fit import shortages
from hlsgen_boards import tools
from tests.report.kernels import marked_line

KERNELS = Path(__file__).parents[2] / "benchmarks/kernels"
TABLE = np.random.default_rng(0).integers(0, 60000, 1024).astype(np.uint16)
UP5K = {"memory": "ram", "device": "ice40-up5k", "mhz": 12}


@kernel
def mixed(
    a: Array[i32, 1024],
    b: Array[u16, 1024],
    f: Array[f32, 1024],
    out: Array[i32, 1024],
    k: i32,
    g: f32,
) -> None:
    big = empty(i32, 1024)
    small = empty(u8, 32)
    for i in range(1024):
        big[i] = a[i] * k
        small[i & 31] = (b[i] & 7) * (b[i] >> 13)
        f[i] = f[i] * g
    for i in range(1024):
        j = b[i] & 1023
        out[i] = big[j] + TABLE[j] * 1235 + small[j & 31]


@kernel
def products(a: Array[i8, 64], b: Array[i8, 64]) -> i32:
    result: i32 = 0
    for i in range(64):
        result += a[i] * b[i]  # here
    return result


@kernel
def scatter(a: Array[i32, 64], index: Array[u16, 64], j: u16) -> i32:
    held = empty(i32, 65536)  # here
    for i in range(64):
        held[index[i]] = a[i]
    return held[j]


@kernel
def flags(a: Array[i32, 64], index: Array[u16, 64], j: u16) -> i32:
    held = empty(i32, 65536)
    for i in range(64):
        held[index[i]] = a[i] & 1
    return held[j]


@pytest.fixture(autouse=True)
def no_tool_runs(monkeypatch):
    monkeypatch.setattr(tools, "run", lambda name, *_: pytest.fail(f"{name} was run"))


@pytest.mark.parametrize(
    ("source", "options", "by_yosys"),
    [
        (mixed, {"memory": "ram", "mhz": 25}, (9, 3)),
        (KERNELS / "matmul_i8.py", UP5K | {"parallel": 8}, (8, 4)),
        (KERNELS / "two_layers.py", {"memory": "ram", "parallel": 8}, (16, 0)),
    ],
    ids=["mixed", "matmul_i8", "two_layers"],
)
def test_the_counts_are_those_of_synthesis(source, options, by_yosys):
    compiled = hlsgen.compile(source, **options)._compiled
    assert (total(dsp_uses(compiled)), total(ram_uses(compiled))) == by_yosys
    assert not list(shortages(compiled))


def test_too_many_lanes_are_refused_with_a_number_that_fits(tmp_path):
    design = hlsgen.compile(products, board="icebreaker", parallel=256, bus_width=128)
    for attempt in design.synthesise, lambda: design.build(tmp_path):
        with pytest.raises(hlsgen.Error, match="needs 16 DSPs, and the device has 8") as caught:
            attempt()
        assert caught.value.location.line == marked_line(products)
        assert "`--parallel 8`" in caught.value.remedy and caught.value.exit_status == 1
    assert "does not fit" in str(design) and "does not fit" in design.report()
    assert "not fit" not in str(hlsgen.compile(products, **UP5K, parallel=8, bus_width=128))


def test_a_device_without_dsps_is_never_short_of_them():
    design = hlsgen.compile(products, device="ice40-hx8k", mhz=12, parallel=4, bus_width=32)
    assert not dsp_uses(design._compiled)


def test_a_large_array_is_refused_unless_few_of_its_bits_are_used():
    with pytest.raises(hlsgen.Error, match="512 block RAMs, and the device has 30") as caught:
        hlsgen.compile(scatter, **UP5K).synthesise()
    assert caught.value.location.line == marked_line(scatter)
    assert "`--device xc7`" in caught.value.remedy
    assert "not fit" not in str(hlsgen.compile(flags, **UP5K | {"device": "ice40-hx8k"}))


def test_only_synthesis_is_refused(tmp_path, capsys):
    dot = str(KERNELS.parents[1] / "examples/dot.py")
    words = [dot, "--device=ice40-up5k", "--mhz=12", "--parallel=4", "--bus-width=128"]
    for command, status in (["compile", f"-o{tmp_path}"], 0), (["sim"], 0), (["synth"], 1):
        assert main([*command, *words]) == status
        assert capsys.readouterr().err.count("does not fit ice40-up5k: it needs 12 DSPs") == 1
