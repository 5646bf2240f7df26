import pickle
from typing import get_args

import pytest

from hlsgen_boards.devices import device, devices
from hlsgen_boards.errors import BadUsage
from hlsgen_boards.timing import DelayModel
from hlsgen_rtl.steps import Primitive


@pytest.mark.parametrize("each", devices(), ids=lambda each: each.name)
def test_every_primitive_takes_time_and_more_for_more_bits(each):
    for primitive in get_args(Primitive):
        delays = [each.delays.delay(((primitive, size),)) for size in (1, 4, 20, 64, 128)]
        assert delays[0] > 0 and delays == sorted(delays)


def test_xc7_has_delays_of_its_own_that_rise_with_size():
    own = device("xc7").delays
    others = [each.delays for each in devices() if each.fabric != "xc7"]
    for primitive, points in own.primitives.items():
        assert all(points != other.primitives[primitive] for other in others)
    for primitive in ("add", "compare", "equal", "logic", "shift"):
        narrow, middling, wide = (own.delay(((primitive, size),)) for size in (8, 32, 64))
        assert narrow < middling < wide


def test_delays_are_interpolated_and_add_up():
    model = DelayModel(1, 1, {"add": [(8, 1), (16, 3), (32, 4)], "dsp": [(18, 5)]}, 18, False)
    assert [model.delay((("add", size),)) for size in (1, 8, 12, 24, 64)] == [1, 1, 2, 3.5, 6]
    assert model.delay((("dsp", 40), ("add", 16))) == 8


def test_the_default():
    assert device() == device("ECP5-85F")


def test_an_unknown_device_is_bad_usage_in_any_process():
    with pytest.raises(BadUsage, match="ice40-up5k") as caught:
        device("ecp6")
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (str(copy), copy.exit_status) == (str(caught.value), 2)


def test_blocks_for_an_array():
    assert device("ice40-up5k").blocks_for(32, 1024) == 8
    assert device("ice40-up5k").blocks_for(32, 4) == 2
    assert device("ecp5-85f").blocks_for(32, 1024) == 2
