"""The elements of one region, and the channels that its values arrive on.

Each source of tokens in a region has a bit. A value's key has the bits of the sources that it
waits for. Pure operations with the same key can only ever fire together, so they form one
datapath; and whatever needs several values takes them from the datapath of their joint key.
"""

from collections import defaultdict
from collections.abc import Iterable
from itertools import count

from hlsgen import dataflow as df
from hlsgen.dataflow.graph import Kind
from hlsgen.errors import Location
from hlsgen.ir import operations as op
from hlsgen.ir.graph import TRUE, Compute, Constant, Value
from hlsgen.ir.tasks import Task
from hlsgen.lowering.bundles import Bundling, is_subset, unextended


class Scope:
    def __init__(
        self,
        graph: df.Graph,
        bundling: Bundling,
        loop: df.Loop | None,
        held: dict[Value, Value],
        location: Location | None,
    ) -> None:
        self.graph, self.bundling, self.loop, self.location = graph, bundling, loop, location
        self.held = held
        """The invariants that stand in for some outer values here."""
        self.control = 0
        """The key of what has nothing else to wait for."""
        self.keys: dict[Value, int] = {}
        self.computed: dict[Value, Compute] = {}
        self.channels: dict[int, df.Channel] = {}
        """The channel of each source, by its key."""
        self._sources = count()
        self._adopted: dict[int, int] = {}
        self._adopting = 0
        self._datapaths: dict[int, df.Datapath] = {}
        self._provided: set[tuple[df.Datapath, Value]] = set()
        self._positions: dict[tuple[df.Datapath, df.Channel], int] = {}

    def add(self, element: Kind) -> Kind:
        element.loop = self.loop
        return self.graph.add(element)

    def source(self, after: int, values: Iterable[Value] = ()) -> int:
        """The key of a new source of `values`, which offers only once those of `after` have."""
        key = after | 1 << next(self._sources)
        self.keys.update(dict.fromkeys(values, key))
        return key

    def adopt(self, source: int, values: Iterable[Value]) -> None:
        """Makes a source wait for `values`, which may come later in the region."""
        self._adopted[source] = self.key_of(values)
        self._adopting |= source

    def key_of(self, values: Iterable[Value]) -> int:
        key = 0
        for value in map(unextended, values):
            if value not in self.held and not self.bundling.is_invariant(value):
                key |= self.keys[value]
        return key

    def closed(self, key: int) -> int:
        """With all that its sources have adopted."""
        key, seen = key or self.control, 0
        while fresh := key & self._adopting & ~seen:
            lowest = fresh & -fresh
            key, seen = key | self._adopted[lowest], seen | lowest
        return key

    def operand(self, value: Value) -> Value:
        return TRUE if isinstance(value, Task) else self.held.get(value, value)

    def gather(self, values: Iterable[Value], also: int = 0) -> df.Channel:
        """A channel that carries these values, once they and the sources of `also` have come."""
        values = list(values)
        datapath = self.datapath(self.key_of(values) | also)
        self.provide(datapath, values)
        return datapath.output

    def datapath(self, key: int) -> df.Datapath:
        key = self.closed(key)
        if key not in self._datapaths:
            self._datapaths[key] = self.add(df.Datapath())
        return self._datapaths[key]

    def specialise(self, key: int, datapath: df.Datapath) -> None:
        """Makes it the datapath of that key, before any is asked for."""
        self._datapaths[self.closed(key)] = self.add(datapath)

    def provide(self, datapath: df.Datapath, values: Iterable[Value]) -> None:
        """Has it compute each value, or take it from where it is to be had."""
        pending = [(datapath, value) for value in values]
        while pending:
            datapath, value = pair = pending.pop()
            if pair in self._provided or isinstance(value, Constant | Task) or not value.width:
                continue
            self._provided.add(pair)
            node = value.node
            if value in self.held:
                datapath.held[value] = self.held[value]
            elif self.bundling.is_invariant(value) and node is None:
                continue
            elif isinstance(node, Compute) and self._computes_in(datapath, node):
                datapath.body.append(node)
                if node.operation not in op.RESIZES:
                    datapath.location = datapath.location or node.location
                pending += [(datapath, operand) for operand in node.inputs]
            elif self.keys[value] in self.channels and value not in self.computed:
                datapath.takes[value] = self._join(datapath, self.channels[self.keys[value]])
            elif (home := self.datapath(self.keys[value])) is not datapath:
                datapath.takes[value] = self._join(datapath, home.output)
                pending.append((home, value))

    def _computes_in(self, datapath: df.Datapath, node: Compute) -> bool:
        value = node.output
        if value is not unextended(value) or self.bundling.is_invariant(value):
            return True
        return value in self.computed and self.datapath(self.keys[value]) is datapath

    def _join(self, datapath: df.Datapath, channel: df.Channel) -> int:
        if (datapath, channel) not in self._positions:
            self._positions[datapath, channel] = len(datapath.inputs)
            datapath.inputs.append(channel)
        return self._positions[datapath, channel]

    def finish(self) -> None:
        """Joins to each datapath the sources that it must wait for but takes no wire from."""
        offered = {channel: self.closed(key) for key, channel in self.channels.items()}
        offered |= {datapath.output: key for key, datapath in self._datapaths.items()}
        # A channel stands for a source if that is its latest: it then covers those before it too.
        standing_for = defaultdict(list)
        for channel in sorted(offered, key=lambda channel: -offered[channel].bit_count()):
            standing_for[offered[channel].bit_length()].append(channel)
        for key, channel in self.channels.items():
            standing_for[key.bit_length()].append(channel)
        own_sources: dict[int, int] = defaultdict(int)
        for key in self._adopted:
            own_sources[self.closed(key)] |= key
            standing_for[key.bit_length()].append(self.datapath(key).output)
        for key, datapath in self._datapaths.items():
            covered = own_sources[key]
            for channel in datapath.inputs:
                covered |= offered[channel]
            while missing := key & ~covered:
                channel = next(
                    x
                    for x in standing_for[missing.bit_length()]
                    if is_subset(offered[x], key) and x is not datapath.output
                )
                self._join(datapath, channel)
                covered |= offered[channel]
            datapath.location = datapath.location or self.location
