"""`synthesise` measures an AXI design with its adapters."""

import inspect

import pytest

import hlsgen
from hlsgen import Array, i8, u8
from hlsgen.api import hardware


@hlsgen.kernel
def offset(
    source: Array[i8, 16],
    target: Array[i8, 16],
    by: u8,
) -> None:
    for i in range(16):
        target[i] = source[i] + by


def line_of(text):
    lines = inspect.getsource(inspect.getmodule(line_of)).splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


@pytest.mark.slow
def test_the_adapters_have_rows_of_their_own():
    design = hlsgen.compile(offset, memory="axi", device="ecp5-25f")
    figures = hardware.synthesise(design._compiled, None, seeds=[1])
    adapters = {share.kind: share for share in figures.breakdown if "_axi_" in share.kind}
    assert {kind: share.line for kind, share in adapters.items()} == {
        "s_axi_control": line_of("def offset"),
        "m_axi_source": line_of("source: Array"),
        "m_axi_target": line_of("target: Array"),
    }
    assert adapters["s_axi_control"].ffs >= 2 * 64 + 8
    assert all(share.luts > 100 for share in adapters.values())
    assert sum(share.luts for share in figures.breakdown) == figures.luts
    assert sum(share.ffs for share in figures.breakdown) == figures.ffs

    own = [share for share in figures.breakdown if share.kind not in adapters]
    assert {line_of("for i in"), line_of("target[i] =")} <= {share.line for share in own}
    assert {share.kind for share in own if share.line is None} <= {"kernel"}
    # A 64-bit address sum is far slower than anything in this kernel.
    assert any("m_axi_" in part for part, _ in figures.critical_path)
    assert figures.notes == []
