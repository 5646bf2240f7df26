"""How a simulation's cycles were spent in each task and each stream, as shares of them all."""

from typing import NamedTuple

from hlsgen import dataflow as df
from hlsgen.elaborate.elaborator import stream_links
from hlsgen.report.network import TaskGraph, TaskNode
from hlsgen.report.profile import Profile


class Flow(NamedTuple):
    """In each cycle its reader's end is `moving`, `waiting` or `empty`."""

    items: int
    moving: float
    waiting: float
    """An item is on offer, and is not taken."""
    full: float
    """Its writer has an item, and finds no room."""

    @property
    def empty(self) -> float:
        return max(1 - self.moving - self.waiting, 0)


class Usage:
    def __init__(self, network: TaskGraph, profile: Profile) -> None:
        compiled, self._profile = profile.compiled, profile
        self._reports = dict(zip(compiled.graph.loops, compiled.loops, strict=True))
        self.cycles_per_call = profile.cycles / profile.calls
        links = stream_links(compiled.graph)
        self.flows = {x: self._flow(links.get(x, [])) for x in network.streams}
        self.busy = {task: self._busy(task) for task in network.tasks}
        """What its iterations need at their II. A slow memory makes it busier than this."""

    def lifetime(self, task: TaskNode) -> float:
        """The share in which one of its loops held a token."""
        return max(map(self._profile.occupied, task.loops), default=0) / self._profile.cycles

    def _flow(self, links: list[df.Channel]) -> Flow:
        if not links:
            return Flow(0, 0, 0, 0)
        profile, into, out_of = self._profile, links[0], links[-1]
        counts = profile.transfers[out_of], profile.stalls[out_of], profile.stalls[into]
        return Flow(profile.transfers[out_of], *(count / profile.cycles for count in counts))

    def _busy(self, task: TaskNode) -> float:
        shares = [self.flows[x].moving for x in task.inputs + task.outputs if x in self.flows]
        for loop in task.loops:
            iterations, ii = self._profile.iterations[loop], self._reports[loop].own_ii
            if self._profile.polls_in(loop):
                continue  # It goes round with nothing to do, too.
            share = iterations / self._profile.cycles
            # The II is that of the slowest path, so says nothing of a loop that beat it.
            rate = self._profile.rate(loop)
            overall = rate and rate._replace(cycles=self._profile.cycles, is_bound=False)
            shares.append(share if overall and overall.beats(ii) else share * ii)
        return min(max(shares, default=0), 1)
