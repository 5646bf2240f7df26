import pytest

from hlsgen_boards.bitstream import plan
from hlsgen_boards.catalogue import board, boards
from hlsgen_boards.errors import BadUsage
from tests.boards.kernels import increment


def test_names_parts_and_clocks():
    found = {each.name: (each.device.name, each.mhz) for each in boards()}
    assert len(found) == len(boards())
    assert found["icebreaker"] == ("ice40-up5k", 12)
    assert found["ulx3s-85f"] == ("ecp5-85f", 25)
    assert found["tang_nano_9k"] == ("gw1n-9", 27)


@pytest.mark.parametrize("each", boards(), ids=lambda each: each.name)
def test_every_board_elaborates_with_its_uart_on_pins(each):
    assert board(each.name) == each
    files = plan(increment(8, 4), each, b"", None, 115200).files
    (constraints,) = (files[name] for name in ("top.pcf", "top.lpf", "top.cst") if name in files)
    assert "uart_0__rx" in constraints and "uart_0__tx" in constraints


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("ulx3s", "ulx3s-12f, ulx3s-25f"),
        ("fomu_pvt", "has no UART"),
        ("arty_a7", "not supported"),
        ("../nonsense", "hlsgen boards"),
    ],
)
def test_unknown_boards(name, message):
    with pytest.raises(BadUsage, match=message):
        board(name)
