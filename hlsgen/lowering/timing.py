"""When data and valid settle on each channel, and registers for the paths that are too long."""

from collections import Counter
from collections.abc import Callable
from graphlib import TopologicalSorter

from hlsgen.ir.graph import Value
from hlsgen.lowering import elements as el
from hlsgen.lowering.schedule import remaining, schedule
from hlsgen.target import units
from hlsgen.target.options import Options

HANDSHAKE = 0.5
"""The gates that one element adds to a valid or a ready; synthesis merges neighbours' logic."""
ENABLE = 1.6
"""The gates that a signal takes to reach every bit of a register or a mux."""
_STEERING = 0.85
"""The same for an element that steers, whose logic does not merge."""
_LUT_RAM = 2.8
"""The gates that reading a short queue takes."""


def passes_valid(element: el.Element, position: int) -> bool:
    """Whether a token on that input can be offered on an output in the same cycle."""
    # What a `Receive` takes goes straight into a register.
    if isinstance(element, el.Site | el.Queued) or element.latency_from(position):
        return False
    return bool(element.outputs) and not element.latency_to(element.output)


def in_order(dataflow: el.Dataflow, follows: Callable[[el.Element, int], bool]) -> list[el.Element]:
    """The elements, each after the producers of those inputs that `follows` picks."""
    before = {
        element: [el.producer(x) for n, x in enumerate(element.inputs) if follows(element, n)]
        for element in dataflow.elements
    }
    return list(TopologicalSorter(before).static_order())


def in_block_ram(width: int, capacity: int, options: Options) -> bool:
    """An iCE40 has no LUT RAM, so there even a short queue is better off in a block."""
    return width >= 4 and capacity > (8 if options.device.startswith("ice40") else 64)


class Timing:
    def __init__(self, dataflow: el.Dataflow, options: Options) -> None:
        self.dataflow, self.options = dataflow, options
        self.gate, self.handshake = options.gate, HANDSHAKE * options.gate
        self.valid: dict[Value, float] = {}
        self.data: dict[Value, dict[Value, float]] = {}
        self.changed = False
        self._rivals = Counter(map(self._port, dataflow.elements))

    def _port(self, element: el.Element) -> object:
        if not isinstance(element, el.LoadSite | el.StoreSite | el.Send) or not element.memory:
            return element
        is_write = isinstance(element, el.StoreSite)
        return element.memory, is_write and self.options.is_ram(element.memory)

    def step(self, element: el.Element) -> float:
        """What the element adds to a valid or a ready that passes through it."""
        if isinstance(element, el.Branch | el.Mux | el.Header):
            return _STEERING * self.gate
        return 0 if isinstance(element, el.Rename) else self.handshake

    def sharing(self, element: el.Element) -> int:
        """How many sites, this one included, compete for its port."""
        return max(self._rivals[self._port(element)], 1)

    def cut_forward_paths(self) -> bool:
        """Tells whether it added a cycle anywhere."""
        self.changed = False
        order = in_order(self.dataflow, passes_valid)
        for element in order:
            for position in range(len(element.inputs)):
                if passes_valid(element, position):
                    self._fit(element, position)
            self._propagate(element)
        for element in order:
            for position in range(len(element.inputs)):
                if not passes_valid(element, position):
                    self._fit(element, position)
            if isinstance(element, el.Operator) and (latency := element.latency):
                schedule(element, self._arrivals(element), self.options)
                self.changed |= element.latency != latency
        return self.changed

    def settle(self) -> None:
        """Finds when every signal settles, and cuts nothing."""
        for element in in_order(self.dataflow, passes_valid):
            self._propagate(element)

    def _arrivals(self, operator: el.Operator) -> dict[Value, float]:
        return {x: time for channel in operator.joined for x, time in self.data[channel].items()}

    def _select(self, channel: Value) -> float:
        return self.options.delay((("select", self.dataflow.width(channel)),))

    def issue(self, element: el.Element) -> float:
        """From a site's input to its memory."""
        sharing = self.sharing(element)
        delay = self.gate + self.options.delay((("logic", 3 * sharing),)) * (sharing > 1)
        if isinstance(element, el.LoadSite) and element.checks:
            delay += self.options.delay((("equal", element.memory.address_width),)) + self.gate
        return delay

    def _ahead(self, element: el.Element, position: int) -> tuple[float, dict[Value, float]]:
        """The logic in an element that any wire of an input meets, and more for some wires."""
        steering = dict.fromkeys((wire for _, wire in element.reads()), (1 + ENABLE) * self.gate)
        match element:
            case el.Operator() if position < len(element.joined):
                return 0, remaining(element, self.options)
            case el.Branch():
                return 0, dict.fromkeys(steering, self.gate)
            case el.Merging() if not isinstance(element, el.Rename):
                return self._select(element.output), steering
            case el.Site() | el.Enqueue() | el.Queued():
                return self.issue(element), {}
            case el.Unit():
                return self.options.delay((("add", element.compute.output.width),)), {}
        return 0, {}

    def _fit(self, element: el.Element, position: int) -> None:
        """Registers an input that comes too late for the logic behind it."""
        channel = element.inputs[position]
        source = el.producer(channel)
        if isinstance(source, el.Fork) and source.lazy:
            return
        common, special = self._ahead(element, position)
        ends = isinstance(element, el.Buffer | el.Finish | el.Sink | el.Fork | el.Rename)
        budget = self.options.budget - (
            0 if ends or not passes_valid(element, position) else self.gate
        )
        late = any(
            time > self.gate and time + max(common, special.get(wire, 0)) > budget
            for wire, time in self.data[channel].items()
        )
        valid = self.valid[channel]
        late |= valid > 2 * self.gate and valid + (1 + ENABLE) * self.gate > self.options.budget
        if not late or ends:
            return
        self.changed = True
        if isinstance(source, el.Buffer) and source.transparent:
            source.transparent, source.capacity = False, max(source.capacity, 2)
            self._propagate(source)
        else:
            self._propagate(self.dataflow.insert_buffer(element, channel))

    def _queue_output(self, channel: Value, capacity: int) -> float:
        if in_block_ram(self.dataflow.width(channel), capacity, self.options):
            return self.options.delays.ram_read + self.gate
        return _LUT_RAM * self.gate if capacity > 2 else 0

    def through(self, operator: el.Operator) -> dict[Value, float]:
        """When each of an operator's values would settle with no register inside it."""
        arrival = self._arrivals(operator)
        for node in operator.body:
            start = max(arrival.get(value, 0) for value in node.inputs)
            arrival[node.output] = start + units.delay(node, self.options)
        return arrival

    def _propagate(self, element: el.Element) -> None:
        """Finds when the element's outputs settle."""
        passing = [x for n, x in enumerate(element.inputs) if passes_valid(element, n)]
        steering = [self.data[x].get(wire, 0) for x, wire in element.reads() if x in passing]
        valid = max((*(self.valid[x] for x in passing), *steering), default=0)
        valid += self.step(element) * bool(passing)
        for channel in element.outputs:
            stored, known = self._from_storage(element, channel)
            self.valid[channel] = max(valid, known)
            wires, arrival = self.dataflow.wires[channel], dict[Value, float]()
            if isinstance(element, el.Operator) and not element.latency:
                arrival = self.through(element)
            elif isinstance(element, el.Passing | el.Merging) and passing:
                chooses = isinstance(element, el.Mux | el.LoopMux | el.Admit | el.Buffer)
                chosen = valid if isinstance(element, el.Admit) else max(steering, default=0)
                for wire in wires:
                    times = [
                        self.data[x].get(w, 0) for x, w in element.sources(wire) if x in passing
                    ]
                    times += [chosen + self.gate * (ENABLE - 1), stored] if chooses else []
                    arrival[wire] = max(times, default=0) + self._select(channel) * chooses
            self.data[channel] = {wire: max(arrival.get(wire, 0), stored) for wire in wires}

    def _from_storage(self, element: el.Element, channel: Value) -> tuple[float, float]:
        """When the data that an element keeps settles, and when the valid for it does."""
        match element:
            case el.Buffer():
                return self._queue_output(channel, element.capacity), self.gate * (
                    element.capacity > 2
                )
            case el.Reorder():
                return (1 + _LUT_RAM) * self.gate, (1 + _LUT_RAM) * self.gate
            case el.Receive():
                return max(self._queue_output(channel, element.channel.depth), self.gate), self.gate
            case el.LoadSite():
                data = self._queue_output(channel, element.capacity)
                if element.transparent and self.options.is_ram(element.memory):
                    data = max(data, self.options.delays.ram_read)
                valid = self.handshake if element.as_register else self.gate
                return data + self.gate * element.transparent, valid
        return 0, 0
