"""One seeded test bench for every elastic component. A test supplies only a model.

A model is a function from a `Run`, which has the random numbers, to the `Traffic` of that run.
The bench sends and receives under random stalls, with noise on idle payloads. In every cycle it
checks the tokens, that stalled offers stand, and `busy`.
"""

import random
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass
from fnmatch import fnmatchcase

from amaranth.hdl import Cat
from amaranth.lib.wiring import In

from hlsgen_rtl.netlist import flatten
from hlsgen_sim import CompiledDesign

FORWARDS = ["i.valid -> o.valid", "i.payload -> o.payload"]
BACKWARDS = ["o.ready -> i.ready"]

_SEEDS = 3
_STALL_CHANCES = [0, 0, 0.2, 0.5, 0.8, 1]
_CYCLES_PER_CHANCE = 12
_CYCLES_TO_SETTLE = 16
_CYCLES_TO_DEADLOCK = 500


class Bundle:
    """Loose signals as one channel, whose tokens are tuples. Without a `ready` it never stalls."""

    def __init__(self, valid, ready, *fields):
        self.valid, self.ready, self.fields = valid, ready, fields
        self.payload = Cat(fields)


@dataclass
class Traffic:
    given: dict
    """The tokens to send on each input. `watch` may append to these, and to `wanted`."""
    wanted: dict
    """The tokens that each output must deliver."""
    busy: Callable | None = None
    """What `busy` must be in this cycle."""
    drive: Callable = lambda: None
    """Sets the inputs that belong to no channel, in each cycle."""
    watch: Callable = lambda: None
    """Called before each clock edge, once this cycle's transfers are recorded."""
    eager: Collection = ()
    """Channels that the bench never stalls."""
    may_withdraw: bool = False


class Run:
    """`run[signal]` reads or sets a port of the component."""

    def __init__(self, design, seed, busy):
        self._design, self._busy = design, busy
        self.rng = random.Random(seed)
        self.cycle = 0
        self.tokens = defaultdict(list)
        """What each channel has transferred, and in `times`, when."""
        self.times = defaultdict(list)
        self.stalled = {}
        """The offers that were not taken in the cycle before."""

    def __getitem__(self, signal):
        return self._design[signal]

    def __setitem__(self, signal, value):
        self._design[signal] = value

    def words(self, width, count=80):
        return [self.rng.getrandbits(width) for _ in range(count)]

    def count(self, channel):
        return len(self.tokens[channel])

    def fired(self, channel):
        return self.times[channel][-1:] == [self.cycle]

    def latency(self, source, sink):
        return self.times[sink][0] - self.times[source][0]

    def is_full_rate(self, *channels):
        """Whether, between them, the channels moved a token every cycle from first to last."""
        times = sorted(time for channel in channels for time in self.times[channel])
        return times == list(range(times[0], times[-1] + 1))

    def play(self, traffic, *, stalls, blocked=(), cycles=None):
        """Runs until all the traffic has passed, or for so many `cycles`."""
        expected = traffic.given | traffic.wanted
        chances = dict.fromkeys(expected, 0) | dict.fromkeys(blocked, 1)
        idle = 0
        while self.cycle != cycles:
            for channel in expected:
                if stalls and channel not in traffic.eager:
                    if not self.rng.randrange(_CYCLES_PER_CHANCE):
                        chances[channel] = self.rng.choice(_STALL_CHANCES)
            self._drive(traffic, chances)
            idle = 0 if self._observe(traffic) else idle + 1
            self._design.step()
            self.cycle += 1
            if idle > _CYCLES_TO_SETTLE:
                owed = [c.valid for c, tokens in expected.items() if self.count(c) < len(tokens)]
                if not owed or blocked:
                    break
                assert idle < _CYCLES_TO_DEADLOCK, f"tokens never came: {owed}"
        return self

    def _drive(self, traffic, chances):
        for channel, tokens in traffic.given.items():
            willing = channel in self.stalled or self.rng.random() >= chances[channel]
            self[channel.valid] = valid = willing and self.count(channel) < len(tokens)
            token = tokens[self.count(channel)] if valid else None
            for place, field in enumerate(_fields(channel)):
                if not valid:
                    self[field] = self.rng.getrandbits(len(field))
                else:
                    self[field] = token[place] if isinstance(channel, Bundle) else token
        for channel in traffic.wanted:
            if channel.ready is not None:
                self[channel.ready] = self.rng.random() >= chances[channel]
        traffic.drive()

    def _offer(self, channel):
        if not self[channel.valid]:
            return None
        values = tuple(self[field] for field in _fields(channel))
        return values if isinstance(channel, Bundle) else values[0]

    def _observe(self, traffic):
        """Checks this cycle, and tells whether any token moved."""
        if traffic.busy:
            assert self[self._busy] == bool(traffic.busy()), f"busy, in cycle {self.cycle}"
        stalled, moved = {}, False
        for channel in (*traffic.given, *traffic.wanted):
            offer = self._offer(channel)
            if channel in self.stalled and not traffic.may_withdraw:
                assert offer == self.stalled[channel], (
                    f"{channel.valid.name} did not hold its offer"
                )
            if offer is not None and (channel.ready is None or self[channel.ready]):
                self.tokens[channel].append(offer)
                self.times[channel].append(self.cycle)
                moved = True
            elif offer is not None:
                stalled[channel] = offer
        traffic.watch()
        self.stalled = stalled
        for channel, tokens in traffic.wanted.items():
            if self.fired(channel):
                place = self.count(channel) - 1
                where = f"token {place} of {channel.valid.name}, in cycle {self.cycle}"
                assert self.tokens[channel][place:] == tokens[place : place + 1], where
        return moved


def _fields(channel):
    return channel.fields if isinstance(channel, Bundle) else (channel.payload,)


class Turns:
    """Watches inputs that take turns at an output: none goes twice while another waits."""

    def __init__(self, run, inputs, output):
        self._run, self._output, self._passed_by = run, output, {i: [] for i in inputs}

    def winner(self, barred=()):
        """The input that went in this cycle, if any. Those `barred` have no turn."""
        run = self._run
        waiting = [i for i in self._passed_by if run[i.valid] and i not in barred]
        gone = [i for i in self._passed_by if run.fired(i)]
        assert len(gone) == run.fired(self._output)
        for winner in gone:
            assert winner in waiting
            for i in waiting:
                assert winner not in self._passed_by[i], f"{i.valid.name} missed its turn"
                self._passed_by[i] = [] if i is winner else [*self._passed_by[i], winner]
        return gone[0] if gone else None


class Bench:
    def __init__(self, component, model):
        self._component, self._model = component, model
        self._design = CompiledDesign(component)

    def check(self, paths):
        """Runs under random stalls, each time after a reset that cuts another run short.

        `paths` are the combinational paths allowed, as `"i.valid -> o.*"`, without indices.
        """
        found = combinational_paths(self._component)
        unstated = [path for path in found if not any(fnmatchcase(path, p) for p in paths)]
        assert not unstated, f"combinational paths: {unstated}"
        for seed in range(_SEEDS):
            self._play(f"cut short {seed}", stalls=True, cycles=20 + 15 * seed)
            self._play(seed, stalls=True)
        return self

    def unstalled(self):
        return self._play(0, stalls=False)

    def blocked(self, *outputs):
        """A run in which `outputs` are never ready, up to its standstill."""
        return self._play(0, stalls=False, blocked=outputs)

    def _play(self, seed, **how):
        self._design.reset()
        run = Run(self._design, seed, getattr(self._component, "busy", None))
        return run.play(self._model(run), **how)


def combinational_paths(component):
    inputs, outputs = [], []
    for path, member, signal in component.signature.flatten(component):
        name = ".".join(part for part in path if isinstance(part, str))
        if len(signal):
            (inputs if member.flow is In else outputs).append((name, signal))
    netlist = flatten(component, *([signal for _, signal in side] for side in (inputs, outputs)))
    sources = {node: {name} for node, (name, _) in zip(netlist.inputs[1:], inputs, strict=True)}
    for node in netlist.nodes:
        sources.setdefault(node, set()).update(*(sources[arg] for arg in node.args))
    ends = zip(netlist.outputs, outputs, strict=True)
    return {f"{source} -> {name}" for node, (name, _) in ends for source in sources[node]}
