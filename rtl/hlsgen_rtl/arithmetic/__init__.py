"""Integer and IEEE 754 arithmetic, with no vendor cores.

A function gives a unit as a list of steps, which takes operands every cycle however many
registers stand between the steps. A class is a smaller unit that works on one operation at a time.
"""

from ._divide import Divider, divide
from ._multiply import multiply

__all__ = ["Divider", "divide", "multiply"]
