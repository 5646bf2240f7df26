import re
import subprocess

import pytest

from hlsgen_boards import tools
from hlsgen_boards.bitstream import plan
from hlsgen_boards.catalogue import board
from hlsgen_boards.errors import BadUsage
from hlsgen_boards.pll import choose
from tests.boards.kernels import wires
from tests.tools import require


def parameters(name, mhz):
    text = plan(wires(), board(name), b"", mhz, 115200).files["top.il"]
    return dict(re.findall(r'parameter (?:signed )?\\(\w+) "?(\w+)', text))


@pytest.mark.parametrize(("name", "mhz"), [("icebreaker", 30), ("icestick", 48), ("blackice", 50)])
def test_ice40_settings_are_those_of_icepll(name, mhz):
    command = [require("icepll"), "-i", str(board(name).mhz), "-o", str(mhz)]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    theirs = dict(re.findall(r"^(DIV.|FILTER_RANGE): +(\d+)", output, re.MULTILINE))
    assert len(theirs) == 4 and theirs.items() <= parameters(name, mhz).items()


@pytest.mark.parametrize("mhz", [12.5, 50, 100])
def test_ecp5_settings_are_those_of_ecppll(mhz, tmp_path):
    tools.run("ecppll", ["-i", "25", "-o", str(mhz), "-f", "pll.v"], tmp_path, None)
    text = (tmp_path / "pll.v").read_text().partition("pll_i")[0]
    theirs = dict(re.findall(r'\.(\w+)\("?(\w+)"?\)', text))
    ours = parameters("ulx3s-85f", mhz)
    assert "CLKOP_DIV" in theirs and theirs.items() <= ours.items()


def test_the_clock_is_never_faster_than_asked():
    for name in "icebreaker", "ulx3s-85f":
        for mhz in range(20, 150, 7):
            assert 0.9 * mhz <= choose(board(name), mhz).mhz <= mhz


@pytest.mark.parametrize(
    ("name", "mhz", "message"),
    [("tang_nano_9k", 50, "--mhz 27"), ("nandland_go", 50, "no PLL"), ("icebreaker", 6, "16.")],
)
def test_clocks_that_cannot_be_made(name, mhz, message):
    with pytest.raises(BadUsage, match=message):
        choose(board(name), mhz)
