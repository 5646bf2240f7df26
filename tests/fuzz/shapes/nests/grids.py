"""Arrays as a nest sees them, whether they are declared with their dimensions or laid out flat."""

from dataclasses import dataclass, replace

from tests.fuzz.shapes.nests.affine import Affine
from tests.fuzz.shapes.tree import Array, Binary, Element, Name


@dataclass(frozen=True)
class Grid:
    array: Array
    sizes: tuple[int, ...]
    pitches: tuple[int, ...] = ()
    """Of each dimension, if the array is flat."""
    origin: int = 0
    """Where it begins in a flat array."""
    given_pitch: Name | None = None
    """A parameter that stands for the first pitch, and is no greater."""
    leading: tuple[Affine, ...] = ()
    """Indices that come before those of `sizes`."""

    @property
    def type(self):
        return self.array.type

    def row(self, index):
        return replace(self, sizes=self.sizes[1:], leading=(*self.leading, index))

    def at(self, *indices):
        assert all(x.low >= 0 and x.high < n for x, n in zip(indices, self.sizes, strict=True))
        indices = (*self.leading, *indices)
        if not self.pitches:
            return Element(self.array, tuple(index.value for index in indices))
        parts = [index * pitch for index, pitch in zip(indices, self.pitches, strict=True)]
        if self.given_pitch:
            parts[0] = Affine.of(Binary("*", indices[0].signed, self.given_pitch), 0, parts[0].high)
        return Element(self.array, (sum(parts, Affine(constant=self.origin)).value,))
