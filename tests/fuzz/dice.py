"""Random choices, all made from one source of whole numbers: Hypothesis, or a seeded generator."""

import random


class Dice:
    """`below(n)` gives one of 0..n-1. A roll of 0 always makes the plainest choice."""

    def __init__(self, below):
        self.below = below

    @classmethod
    def seeded(cls, *seed):
        return cls(random.Random(repr(seed)).randrange)

    def between(self, low, high):
        return low + self.below(high - low + 1)

    def chance(self, percent):
        return self.below(100) >= 100 - percent

    def pick(self, items):
        return items[self.below(len(items))]

    def weighted(self, weights):
        return self.pick([item for item, weight in weights.items() for _ in range(weight)])
