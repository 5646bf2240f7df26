"""How a kernel's arrays are passed, which is drawn alike for both languages."""

import math


class Layout:
    """Rounds up the arrays' sizes, and adds `depth` and `may_alias` to the options."""

    def __init__(self, dice, kernel, options):
        self.arrays = kernel.arrays_in("parameter")
        for array in self.arrays:
            size = array.shape[0]
            array.shape[0] = dice.pick([size, size, size, size, size + 3, 1 << size.bit_length()])
        self.windows = {}
        """Where each of two arrays begins in the one buffer that they share."""
        rows = [x for x in self.arrays if x.shared and not x.shape[1:]]
        pairs = [(x, y) for n, x in enumerate(rows) for y in rows[:n] if x.type == y.type]
        if pairs and options.get("memory") != "ram" and dice.chance(50):
            self.windows = {array: dice.pick([0, 0, 1, 2, 7]) for array in dice.pick(pairs)}
            options["may_alias"] = [[array.name for array in self.windows]]
        self.unsized = [array for array in self.arrays if dice.chance(25)]
        for array in self.unsized:
            if array not in self.windows and dice.chance(40):
                options.setdefault("depth", {})[array.name] = math.prod(array.shape)

    @property
    def buffer_size(self):
        return max(start + array.shape[0] for array, start in self.windows.items())


def argument(dice, name, values):
    return dice.pick(values) if values else name.type.sample(dice)


def spread(dice, array):
    """A bound on the elements for one call, or 0 for none. A low one makes them repeat."""
    if array.below:
        return dice.pick([array.below, array.below, 2])
    if array.type.is_odd:
        return array.type.ends[1] + 1
    return 0 if array.type.is_float else dice.pick([0, 0, 100, 4])


def contents(dice, table):
    """As nested lists. Floats are finite, as one that is not would hide every sum that it is in."""

    def part(shape):
        if shape:
            return [part(shape[1:]) for _ in range(shape[0])]
        return dice.between(-80, 80) / 4 if table.type.is_float else table.type.sample(dice)

    return part(table.shape)
