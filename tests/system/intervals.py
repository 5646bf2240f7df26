"""Measures each loop's initiation interval, by watching a simulation cycle by cycle."""

from collections import defaultdict
from itertools import pairwise
from statistics import mode
from unittest.mock import patch

import numpy as np

from hlsgen.api.programs import Program
from hlsgen.api.simulation import Settings, Simulation
from hlsgen.compiler import compile_procedure
from hlsgen_sim import Simulator


def measured(path, options):
    """For each loop that ran more than a few times: its report, and its commonest interval."""
    simulations, times = [], defaultdict(list)
    advance = Simulator._advance

    def prepare(source):
        compiled = compile_procedure(source.translate(), options)
        simulations.append(Simulation(compiled, Settings(), counting=True))
        return simulations[-1]

    def one_cycle(simulator, _):
        counters = simulator._bench.counters
        transfers = simulator._state.array[counters.offset :][: counters.size].view(np.uint64)[::2]
        before, status = transfers.copy(), advance(simulator, 1)
        for number in np.flatnonzero(transfers != before):
            times[number].append(simulator._elapsed)
        return status

    with patch.object(Simulator, "_advance", one_cycle):
        Program([path]).run(prepare, (), 10**7)
    (simulation,) = simulations
    simulation.close()
    compiled = simulation.compiled
    channels = defaultdict(list)
    for number, channel in enumerate(compiled.channels.values()):
        if not channel.producer.leaves:
            channels[channel.producer.loop].append(times[number])
    return [
        (report, _slowest_interval(channels[loop]))
        for loop, report in zip(compiled.graph.loops, compiled.loops, strict=True)
        if max(map(len, channels[loop]), default=0) > 4
    ]


def _slowest_interval(channels):
    """A counter may run ahead of the work, so of those that see every iteration, the last."""
    iterations = max(map(len, channels))
    whole = (times for times in channels if len(times) == iterations)
    return mode(b - a for a, b in pairwise(max(whole, key=sum)) if b > a)
