import re
import subprocess
import sys
from pathlib import Path

import pytest
from amaranth.hdl import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from hlsgen_rtl.verilog import component_to_verilog, to_verilog
from tests.sim.circuits import mixer
from tests.sim.random_designs import RandomDesign
from tests.tools import require


def test_one_module_with_the_ports_of_the_circuit():
    text = to_verilog(mixer())
    assert re.findall(r"^module (\w+)", text, re.MULTILINE) == ["unit"]
    ports = re.findall(r"^  ((?:input|output) .*?),?$", text, re.MULTILINE)
    assert ports[:3] == ["input wire clk", "input wire rst", "input wire start_valid"]
    assert set(ports[-6:]) == {
        "input wire [69:0] items_tdata",
        "input wire items_tvalid",
        "output wire items_tready",
        "output wire [69:0] out_tdata",
        "output wire out_tvalid",
        "input wire out_tready",
    }


def test_another_process_writes_the_same_text():
    root = Path(__file__).parents[2]
    script = (
        "from hlsgen_rtl.verilog import component_to_verilog\n"
        "from tests.sim.random_designs import RandomDesign\n"
        "print(end=component_to_verilog(RandomDesign(4), 'top'))"
    )
    text = subprocess.check_output([sys.executable, "-c", script], cwd=root, text=True)
    assert text == component_to_verilog(RandomDesign(4), "top")
    assert str(root) not in text and ".py" not in text


def test_random_designs_pass_lint_together(tmp_path):
    texts = [component_to_verilog(RandomDesign(seed), f"design{seed}") for seed in range(15)]
    (tmp_path / "all.v").write_text("".join(texts))
    assert "lint_off" not in "".join(texts)
    command = [require("verilator"), "--lint-only", "-Wno-MULTITOP", "all.v"]
    lint = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (lint.returncode, lint.stderr) == (0, "")


class Empty(wiring.Component):
    def elaborate(self, platform):
        return Module()


@pytest.mark.parametrize(("name", "port"), [("a b", "x"), ("top", "clk")])
def test_illegal_names_are_refused(name, port):
    with pytest.raises(ValueError, match="name"):
        component_to_verilog(Empty({port: In(1)}), name)
