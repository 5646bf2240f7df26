"""PLLs, for a clock other than the board's own.

The ranges are those that Project IceStorm's `icepll` and Project Trellis's `ecppll` use.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

from amaranth.hdl import ClockDomain, ClockSignal, Instance, Module, Signal
from amaranth.lib import io
from amaranth.lib.cdc import ResetSynchronizer  # type: ignore[import-untyped]

from hlsgen_boards.catalogue import Board
from hlsgen_boards.errors import BadUsage

_TOLERANCE = 0.1
"""How much slower than asked a clock may be."""
_ROUNDING = 1e-5
"""Messages give six digits of a frequency, and those must choose it when they are typed back."""

_ICE40_WITHOUT_PLL = {"VQ100", "CM36"}
_ICE40_PLL_PADS = {("iCE40UP5K", "SG48", "35"), ("iCE40HX4K", "TQ144", "129")}
"""Clock pins that a PLL in use takes over, so that only it can read them."""


@dataclass(frozen=True)
class Pll:
    mhz: float
    vco_mhz: float
    reference_divider: int
    feedback_divider: int
    output_divider: int


def settings_of(board: Board) -> list[Pll]:
    """Empty if the board has no PLL that we can use."""
    family = board.device.family
    if family == "gowin" or getattr(board.platform, "package", "") in _ICE40_WITHOUT_PLL:
        return []
    return list((_ice40_settings if family == "ice40" else _ecp5_settings)(board.mhz))


def choose(board: Board, mhz: float) -> Pll:
    """The fastest setting that does not exceed `mhz`, for which the kernel was pipelined."""
    settings = settings_of(board)
    if not settings:
        reason = f"{board.name} cannot run at {mhz:g} MHz: it has no PLL that we can use"
        raise BadUsage(reason, f"use its own clock, --mhz {board.mhz:g}")
    near = [each for each in settings if 1 - _TOLERANCE <= each.mhz / mhz <= 1 + _ROUNDING]
    if not near:
        nearest = min(settings, key=lambda each: abs(each.mhz - mhz)).mhz
        raise BadUsage(
            f"the PLL of {board.name} cannot make {mhz:g} MHz; the nearest is {nearest:g} MHz",
            f"ask for that, or for the board's own {board.mhz:g} MHz",
        )
    # Less jitter comes of a fast phase detector, and of an oscillator well inside its range.
    middle = 800 if board.device.family == "ice40" else 600
    return max(
        near,
        key=lambda each: (round(each.mhz, 6), -each.reference_divider, -abs(each.vco_mhz - middle)),
    )


def _ice40_settings(mhz: float) -> Iterator[Pll]:
    for reference, feedback, shift in product(range(1, 17), range(1, 129), range(1, 7)):
        vco = mhz * feedback / reference
        if 10 <= mhz / reference <= 133 and 533 <= vco <= 1066 and 16 <= vco / 2**shift <= 275:
            yield Pll(vco / 2**shift, vco, reference, feedback, 2**shift)


def _ecp5_settings(mhz: float) -> Iterator[Pll]:
    for reference, feedback in product(range(1, int(mhz / 3.125) + 1), range(1, 81)):
        output = mhz * feedback / reference
        for divider in range(1, 129):
            if output <= 400 <= output * divider <= 800:
                yield Pll(output, output * divider, reference, feedback, divider)


def sync_domain(m: Module, board: Board, platform: Any, pll: Pll) -> None:
    """Gives `m` a `sync` domain that the PLL drives, and that is reset until it has locked."""
    m.domains.sync = ClockDomain("sync")
    pin = platform.request(platform.default_clk, dir="-")
    clk, locked = Signal(), Signal()
    m.d.comb += ClockSignal().eq(clk)
    make = _ice40_pll if board.device.family == "ice40" else _ecp5_pll
    m.submodules.pll = make(board, pll, pin, clk, locked)
    reset = ~locked
    if platform.default_rst:
        m.submodules.button = button = io.Buffer(
            io.Direction.Input, platform.request(platform.default_rst, dir="-")
        )
        reset |= button.i
    m.submodules.reset = ResetSynchronizer(reset)


def _ice40_pll(
    board: Board, pll: Pll, pin: io.SingleEndedPort, clk: Signal, lock: Signal
) -> Module:
    m = Module()
    detector = board.mhz / pll.reference_divider
    settings = {
        "p_FEEDBACK_PATH": "SIMPLE",
        "p_DIVR": pll.reference_divider - 1,
        "p_DIVF": pll.feedback_divider - 1,
        "p_DIVQ": pll.output_divider.bit_length() - 1,
        "p_FILTER_RANGE": 1 + sum(detector >= limit for limit in (17, 26, 44, 66, 101)),
        "i_RESETB": 1,
        "i_BYPASS": 0,
        "o_PLLOUTGLOBAL": clk,
        "o_LOCK": lock,
    }
    place = (board.platform.device, board.platform.package, pin.io.metadata[0].name)
    if place in _ICE40_PLL_PADS:
        m.submodules.pll = Instance("SB_PLL40_PAD", i_PACKAGEPIN=pin.io, **settings)
    else:
        # Not `io.Buffer`: a board may ask for a global buffer, which cannot feed a PLL.
        reference = Signal()
        m.submodules.pin = io.IOBufferInstance(pin.io, i=reference)
        m.submodules.pll = Instance("SB_PLL40_CORE", i_REFERENCECLK=reference, **settings)
    return m


def _ecp5_pll(board: Board, pll: Pll, pin: io.PortLike, clk: Signal, lock: Signal) -> Module:
    m = Module()
    m.submodules.pin = reference = io.Buffer(io.Direction.Input, pin)
    disabled = ["PLLRST_ENA", "INTFB_WAKE", "STDBY_ENABLE", "DPHASE_SOURCE"]
    unused = ["RST", "STDBY", "PHASESEL0", "PHASESEL1", "PLLWAKESYNC", "ENCLKOP"]
    m.submodules.pll = Instance(
        "EHXPLLL",
        *(("i", name, 0) for name in unused),
        *(("i", name, 1) for name in ("PHASEDIR", "PHASESTEP", "PHASELOADREG")),
        *(("p", f"OUTDIVIDER_MUX{each}", f"DIV{each}") for each in "ABCD"),
        *(("p", name, "DISABLED") for name in disabled),
        a_FREQUENCY_PIN_CLKI=f"{board.mhz:g}",
        a_FREQUENCY_PIN_CLKOP=f"{pll.mhz:g}",
        a_ICP_CURRENT="12",
        a_LPF_RESISTOR="8",
        a_MFG_ENABLE_FILTEROPAMP="1",
        a_MFG_GMCREF_SEL="2",
        p_CLKI_DIV=pll.reference_divider,
        p_CLKFB_DIV=pll.feedback_divider,
        p_CLKOP_DIV=pll.output_divider,
        p_CLKOP_CPHASE=(pll.output_divider - 1) // 2,
        p_CLKOP_FPHASE=0,
        p_CLKOP_ENABLE="ENABLED",
        p_FEEDBK_PATH="CLKOP",
        i_CLKI=reference.i,
        i_CLKFB=clk,
        o_CLKOP=clk,
        o_LOCK=lock,
    )
    return m
