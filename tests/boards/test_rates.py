import re

import pytest

import hlsgen
from hlsgen.cli import main
from hlsgen_boards import catalogue, protocol, rates
from hlsgen_boards.bitstream import plan
from hlsgen_boards.catalogue import board, boards
from tests.boards.kernels import relay, wires
from tests.system.common import ROOT

GCD = ROOT / "examples" / "gcd.py"


def test_every_board_makes_the_default_rate():
    every = boards()
    assert all(rates.divisor(each, each.mhz, protocol.BAUD) > 69 for each in every)
    assert {x.name.partition("-")[0] for x in every if x.bridge} == set(catalogue._BRIDGES)


@pytest.mark.parametrize(
    ("name", "baud", "reason", "remedy"),
    [
        ("ulx3s-85f", 4_000_000, "FT231X on ulx3s-85f .* limit is 3,000,000", "3000000 or less"),
        ("ulx3s-85f", 2_500_000, "cannot make 2,500,000 baud", "2000000 or 3000000"),
        ("versa_ecp5", 7_000_000, "FT2232H on versa_ecp5 cannot make", "6000000 or 8000000"),
        ("icebreaker", 6_000_000, "12 MHz clock .* limit is 3,000,000", "at least 24 MHz"),
        ("tang_nano_9k", 7_000_000, "27 MHz clock .* limit is 6,750,000", "6750000 or less"),
    ],
)
def test_a_rate_is_refused_with_one_that_would_do(name, baud, reason, remedy):
    with pytest.raises(hlsgen.Error, match=f"{reason}.*\n.*{remedy}") as refusal:
        hlsgen.compile(GCD, board=name, baud=baud)
    advised = int(re.search(r"--baud (\d+)", str(refusal.value))[1])
    assert rates.divisor(board(name), board(name).mhz, advised) >= 4


def test_the_clock_that_counts_is_the_plls():
    hlsgen.compile(GCD, board="icebreaker", mhz=24, baud=6_000_000)


@pytest.mark.parametrize("baud", [0, -1, 9600.5, "fast", True])
def test_a_rate_that_is_no_rate(baud):
    with pytest.raises(hlsgen.Error, match="baud must be a whole number"):
        hlsgen.compile(GCD, baud=baud)


def test_the_command_line_refuses_before_it_builds(tmp_path, capsys):
    words = ["build", str(GCD), "--board", "ulx3s-12f", "--baud", "6000000", "-o", str(tmp_path)]
    assert main(words) == 2
    assert "its limit is 3,000,000" in capsys.readouterr().err


def test_a_bridge_that_is_not_known_gets_a_note():
    (note,) = plan(wires(), board("tang_nano_9k"), b"", None, 3_000_000).notes
    assert "is not known" in note
    assert not rates.cautions(board("tang_nano_9k"), protocol.BAUD)
    assert not rates.cautions(board("icebreaker"), 3_000_000)


@pytest.mark.parametrize(
    ("baud", "spare_bits", "slots"),
    [(115_200, 10**7, 256), (3_000_000, 10**7, 8192), (3_000_000, 122_880, 2048), (10**6, -1, 256)],
)
def test_rings_grow_with_the_rate_as_far_as_there_is_room(baud, spare_bits, slots):
    assert rates.ring_slots(relay(16).ports, baud, spare_bits) == slots
