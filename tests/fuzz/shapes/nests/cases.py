"""Whole cases of affine nests, with options that ask for lanes and wide buses."""

from tests.fuzz.cases import ITERATIONS, CCase, PythonCase
from tests.fuzz.options import draw_options
from tests.fuzz.shapes import c, python
from tests.fuzz.shapes.layout import Layout
from tests.fuzz.shapes.nests.programs import Nests

_LANES = {1: 12, 2: 16, 3: 7, 4: 15, 5: 1, 6: 3, 7: 1, 8: 8, 9: 2, 12: 1, 16: 3, 32: 1}
_BUS_WIDTHS = {None: 16, 16: 1, 32: 4, 64: 5, 128: 4, 256: 2, 512: 1}
_DROPPED = {"disable": 65, "ordering": 65, "mhz": 35}
"""How often each is left at its default after all, as it would keep these passes from acting."""


def _draw(dice, has_streams):
    options = draw_options(dice, {"port": 10, "ram": 9, "axi": 2})
    options |= {"parallel": dice.weighted(_LANES), "bus_width": dice.weighted(_BUS_WIDTHS)}
    options = {
        name: value
        for name, value in options.items()
        if value is not None and not dice.chance(_DROPPED.get(name, 0))
    }
    kernel = Nests(dice, streams=has_streams and options.get("memory") != "axi").program()
    calls = 3 if any(kernel.scalars.values()) else 2
    return kernel, Layout(dice, kernel, options), options, calls


def python_case(dice):
    kernel, layout, options, count = _draw(dice, has_streams=True)
    text = python.kernel_text(dice, kernel, layout)
    calls = [python.call_text(dice, kernel, layout) for _ in range(count)]
    return PythonCase(text, options, calls, ITERATIONS + kernel.iterations, is_short=False)


def c_case(dice):
    kernel, layout, options, calls = _draw(dice, has_streams=False)
    text = c.Program(dice, kernel, layout).text(calls)
    return CCase(text, options, "kernel", ITERATIONS + kernel.iterations)
