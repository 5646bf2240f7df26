"""One call's counters, without what a free-running circuit adds after its work is done.

Such a call is simulated until it is seen to stand still. All that while, some channels stall for
an input that is used up, and polls go on finding nothing.
"""

from collections.abc import Sequence
from typing import NamedTuple

from hlsgen import dataflow as df
from hlsgen.compiler import Compiled
from hlsgen.elaborate.elaborator import link_names
from hlsgen_sim import Activity, Outcome

_STALLED = True, False


class Counters(NamedTuple):
    cycles: int
    """Those of the call, and any after its last item out in which it still took input."""
    activity: dict[df.Channel, Activity]


def counters(compiled: Compiled, outcomes: Sequence[Outcome]) -> list[Counters]:
    links = {name: link for link, name in link_names(compiled.names).items()}
    channels, calls = compiled.channels | links, []
    for outcome in outcomes:
        activity = {channels[name]: x for name, x in outcome.activity.items()}
        call = Counters(outcome.cycles, activity)
        if compiled.graph.is_free_running:
            stalled = {channels[name] for name, x in outcome.at_rest.items() if x == _STALLED}
            call = _without_tail(call, stalled)
        calls.append(call)
    return calls


def _without_tail(call: Counters, stalled_at_rest: set[df.Channel]) -> Counters:
    inputs = (
        x.transfers + x.stalls * (link not in stalled_at_rest)
        for link, x in call.activity.items()
        if isinstance(link.producer, df.StreamPins)
    )
    cycles = max([call.cycles, *inputs, 1])
    # A loop that waits for an item has a token on offer in every cycle, which times the whole run.
    tail = max([cycles, *(x.transfers + x.stalls for x in call.activity.values())]) - cycles
    activity = {}
    for channel, counted in call.activity.items():
        transfers = min(counted.transfers, cycles)
        stalls = max(counted.stalls - tail * (channel in stalled_at_rest), 0)
        activity[channel] = Activity(transfers, min(stalls, cycles - transfers))
    return Counters(cycles, activity)
