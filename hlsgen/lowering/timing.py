"""Cuts the paths that exceed the clock period: data and valid forwards, ready backwards."""

from collections.abc import Callable
from graphlib import TopologicalSorter

from hlsgen.ir.graph import Value
from hlsgen.lowering import elements as el
from hlsgen.lowering.schedule import remaining, schedule
from hlsgen.target import units
from hlsgen.target.options import Options

_HANDSHAKE = 0.6
"""The gates that one element adds to a valid or a ready; synthesis merges neighbours' logic."""
_ENABLE = 2.0
"""The gates that a ready takes to reach the enables of a register."""
_LUT_RAM = 2.0
_PIN = 1.0


def passes_valid(element: el.Element, position: int) -> bool:
    """Whether a token on that input can be offered on an output in the same cycle."""
    if isinstance(element, el.Receive):
        return True
    if isinstance(element, el.Site | el.Queued) or element.latency_from(position):
        return False
    return bool(element.outputs) and not element.latency_to(element.output)


def _passes_ready(element: el.Element) -> bool:
    if isinstance(element, el.Buffer):
        return element.capacity == 1 and not element.transparent
    if isinstance(element, el.LoadSite):
        return element.as_register
    return not isinstance(element, el.Unit | el.Reorder | el.Queued | el.StoreSite | el.Send)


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
        self.gate, self.handshake = options.gate, _HANDSHAKE * options.gate
        self.valid: dict[Value, float] = {}
        self.data: dict[Value, dict[Value, float]] = {}
        self.changed = False
        self.sharing: dict[object, int] = {}
        for element in dataflow.elements:
            if isinstance(element, el.Site) and (memory := getattr(element, "memory", None)):
                self.sharing[memory] = self.sharing.get(memory, 0) + 1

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

    def _issue(self, element: el.Element) -> float:
        """From a site's input to its memory."""
        sharing = self.sharing.get(getattr(element, "memory", None), 1)
        delay = self.gate + self.options.delay((("logic", 3 * sharing),)) * (sharing > 1)
        if isinstance(element, el.LoadSite) and element.checks:
            delay += self.options.delay((("equal", element.memory.address_width),)) + self.gate
        return delay

    def _ahead(self, element: el.Element, position: int) -> tuple[float, dict[Value, float]]:
        """The logic in an element that any wire of an input meets, and more for some wires."""
        steering = dict.fromkeys((wire for _, wire in element.reads()), (1 + _ENABLE) * self.gate)
        match element:
            case el.Operator() if position < len(element.joined):
                return 0, remaining(element, self.options)
            case el.Branch():
                return 0, steering
            case el.Merging() if not isinstance(element, el.Rename):
                return self._select(element.output), steering
            case el.Site() | el.Enqueue() | el.Queued():
                return self._issue(element), {}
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
        late |= valid > 2 * self.gate and valid + (2 + _ENABLE) * self.gate > self.options.budget
        if not late or ends:
            return
        self.changed = True
        if isinstance(source, el.Buffer) and source.transparent:
            source.transparent = False
            self._propagate(source)
        else:
            self._propagate(self.dataflow.insert_buffer(element, channel))

    def _queue_output(self, channel: Value, capacity: int) -> float:
        if in_block_ram(self.dataflow.width(channel), capacity, self.options):
            return self.options.delays.ram_read + self.gate
        return _LUT_RAM * self.gate if capacity > 2 else 0

    def _propagate(self, element: el.Element) -> None:
        """Finds when the element's outputs settle."""
        passing = [x for n, x in enumerate(element.inputs) if passes_valid(element, n)]
        valid = max((self.valid[x] + self.handshake for x in passing), default=0)
        steering = max(
            (self.data[x].get(w, 0) for x, w in element.reads() if x in passing), default=0
        )
        if isinstance(element, el.Branch | el.Mux | el.Header):
            valid = max(valid, steering + self.handshake)
        for channel in element.outputs:
            own, wires = 0.0, self.dataflow.wires[channel]
            arrival: dict[Value, float] = {}
            match element:
                case el.Operator() if not element.latency:
                    arrival = self._arrivals(element)
                    for node in element.body:
                        start = max(arrival.get(value, 0) for value in node.inputs)
                        arrival[node.output] = start + units.delay(node, self.options)
                case el.Passing() | el.Merging():
                    for wire in wires:
                        sources = (
                            self.data[x].get(w, 0) for x, w in element.sources(wire) if x in passing
                        )
                        arrival[wire] = max(sources, default=0)
                    if isinstance(element, el.Buffer):
                        own = self._queue_output(channel, element.capacity)
                        valid = max(valid, self.gate * (element.capacity > 2))
                    elif isinstance(element, el.Reorder):
                        own = valid = 2 * _LUT_RAM * self.gate
                    if isinstance(element, el.Mux | el.LoopMux | el.Admit):
                        own = max(steering, valid * isinstance(element, el.Admit))
                    if passing and not isinstance(
                        element, el.Fork | el.Branch | el.Rename | el.LoopConstant
                    ):
                        arrival = {
                            x: max(time, own) + self._select(channel) for x, time in arrival.items()
                        }
                case el.LoadSite():
                    own, valid = self._queue_output(channel, element.capacity), self.gate
                    if element.transparent:
                        is_ram = self.options.is_ram(element.memory)
                        own = max(own, self.options.delays.ram_read if is_ram else 0) + self.gate
                case el.Receive():
                    own = max(self._queue_output(channel, element.channel.depth), _PIN * self.gate)
            self.valid[channel] = valid
            self.data[channel] = {wire: max(arrival.get(wire, 0), own) for wire in wires}

    def cut_ready_paths(self) -> None:
        """Prefers a second slot in a register that is there already to a new skid buffer."""
        consumers = self.dataflow.consumers()
        order = in_order(self.dataflow, lambda element, _: _passes_ready(element))
        behind: dict[Value, float] = {}
        for element in order:
            through = _passes_ready(element) and not isinstance(element, el.Buffer | el.LoadSite)
            farthest = max((behind[x] for x in element.inputs), default=0) if through else 0
            behind |= dict.fromkeys(element.outputs, farthest + self.handshake)
        settles: dict[Value, float] = {}
        limit = self.options.budget - _ENABLE * self.gate
        for element in order:
            if not _passes_ready(element):
                settles |= dict.fromkeys(element.inputs, self._own_ready(element))
        for element in filter(_passes_ready, reversed(order)):
            lazy = isinstance(element, el.Fork) and element.lazy
            holds = isinstance(element, el.Buffer | el.LoadSite)
            for channel in element.outputs:
                late = (
                    settles[channel] + self.handshake > limit and settles[channel] > 2 * self.gate
                )
                if late and not lazy and not holds:
                    self.dataflow.insert_buffer(consumers[channel], channel).transparent = True
                    settles[channel] = 0
            time = (
                max((settles[channel] for channel in element.outputs), default=0) + self.handshake
            )
            if (
                isinstance(element, el.Buffer | el.LoadSite)
                and time + behind[element.inputs[0]] > limit
            ):
                element.capacity, time = 2, 0
                if isinstance(element, el.LoadSite):
                    element.as_register = False
            settles |= dict.fromkeys(element.inputs, max(time, self._own_ready(element)))

    def _own_ready(self, element: el.Element) -> float:
        """When an element's readys could settle if those of its outputs came at once."""
        if isinstance(element, el.Site | el.Enqueue):
            checked = isinstance(element, el.LoadSite) and element.checks
            address = max(self.data[element.inputs[0]].values(), default=0) if checked else 0
            return max(self.valid[element.inputs[0]], address) + self._issue(element)
        times = [self.valid[x] for x in element.inputs] if len(element.inputs) > 1 else []
        if isinstance(element, el.Branch | el.Mux | el.Header):
            times += [self.data[x].get(wire, 0) for x, wire in element.reads()]
        return max(times, default=0) + self.handshake
