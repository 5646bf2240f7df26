"""A helper that is one circuit, however many places call it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from hlsgen.errors import Location
from hlsgen.ir.effects import Effect
from hlsgen.ir.graph import Region, Value
from hlsgen.ir.storage import Array
from hlsgen.ir.structure import Function, IsLive, Structural


class Subroutine(Structural):
    """Stands first in its function, after those that it calls, and runs only when it is called.

    Its body's arguments are its parameters, and its last node is its `Return`. From outside it
    uses nothing but the addresses of arrays.
    """

    attributes = ("name", "is_candidate", "carries_state", "arrays")

    has_effect = True

    def __init__(self, name: str, location: Location | None) -> None:
        super().__init__([], [], location)
        self.name = name
        """Unique in its kernel."""
        self.body = Region()
        self.arrays: Sequence[Array] = ()
        """The local arrays that it declares. Each inlined copy has its own."""
        self.is_candidate = True
        """A front end has only proposed it. It is inlined unless `subroutines` accepts it."""
        self.carries_state = False
        """Some of its results are the next call's arguments: the members of one C struct."""

    @property
    def regions(self) -> Sequence[Region]:
        return (self.body,)

    @property
    def exit(self) -> "Return":
        last = self.body.nodes[-1]
        assert isinstance(last, Return)
        return last

    def add_parameter(self, parameter: Value) -> Value:
        parameter.node = self
        self.body.arguments.append(parameter)
        return parameter

    def control(self) -> Iterable[Value]:
        return ()

    def crossings(self) -> Iterable[tuple[Value, Iterable[Value]]]:
        return ()

    def prune(self, is_live: IsLive) -> None:
        """Its ports are those of its calls too, so `trim-calls` removes them."""


class Invoke(Effect):
    """Calls a subroutine. It is done once that has returned."""

    attributes = ("subroutine",)

    def __init__(
        self,
        subroutine: Subroutine,
        arguments: Iterable[Value],
        results: Iterable[Value],
        location: Location | None,
    ) -> None:
        super().__init__(arguments, results, location)
        self.subroutine = subroutine

    @property
    def arguments(self) -> list[Value]:
        return self.inputs[:-1]

    @property
    def results(self) -> list[Value]:
        return self.outputs[:-1]

    def crossings(self) -> Iterable[tuple[Value, Value]]:
        """Each parameter with its argument here, and each result with what is returned for it."""
        yield from zip(self.subroutine.body.arguments, self.arguments, strict=True)
        yield from zip(self.results, self.subroutine.exit.results, strict=True)


class Return(Effect):
    def __init__(self, results: Iterable[Value], location: Location | None) -> None:
        super().__init__(results, [], location)

    @property
    def results(self) -> list[Value]:
        return self.inputs[:-1]


def subroutines_of(function: Function) -> list[Subroutine]:
    """Each after those that it calls."""
    return [node for node in function.body.nodes if isinstance(node, Subroutine)]


def calls_in(region: Region) -> dict[Subroutine, list[Invoke]]:
    calls = defaultdict(list)
    for node in region.walk():
        if isinstance(node, Invoke):
            calls[node.subroutine].append(node)
    return calls
