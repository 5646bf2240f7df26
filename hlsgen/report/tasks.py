"""All that the page and a notebook show of a kernel's tasks."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from markupsafe import Markup

from hlsgen.compiler import Compiled
from hlsgen.ir.storage import Stream
from hlsgen.report.bottleneck import MOSTLY, Bottleneck, Kind, find_bottleneck
from hlsgen.report.fills import Chart, chart
from hlsgen.report.graph import LAYOUT_SECONDS
from hlsgen.report.graphviz import NotDrawn, lay_out
from hlsgen.report.network import TaskGraph, TaskNode, network_of
from hlsgen.report.profile import Profile
from hlsgen.report.task_graph import to_dot
from hlsgen.report.usage import Usage
from hlsgen_sim import Outcome


@dataclass
class Tasks:
    """Without a simulation, it has only the network."""

    network: TaskGraph
    usage: Usage | None = None
    bottleneck: Bottleneck | None = None
    charts: dict[Stream, Chart] = field(default_factory=dict)
    """Of the longest call."""

    @property
    def _limit(self) -> Bottleneck | None:
        return (
            self.bottleneck if self.bottleneck and self.bottleneck.kind is not Kind.NONE else None
        )

    def excuse(self, task: TaskNode) -> str:
        """Why a quicker task would gain nothing, if it has time to spare."""
        limit = self._limit
        if not (limit and self.usage) or task in limit.tasks or self.usage.busy[task] >= MOSTLY:
            return ""
        return f"Its task has time to spare. {limit.statement}"

    def explains(self, stream: Stream | None) -> bool:
        """Whether the bottleneck already says what to do about waits for that stream."""
        return bool(self._limit) and stream in self.network.streams

    def is_symptom(self, stream: Stream | None) -> bool:
        """Whether waits for that stream only follow from a bottleneck elsewhere."""
        return bool(self._limit and self.explains(stream) and stream not in self._limit.streams)

    def drawing(self) -> tuple[Markup, str]:
        """The SVG, or else why there is none."""
        source = to_dot(self.network, self.usage, self.bottleneck)
        try:
            late = "Graphviz did not lay the tasks out in time."
            return Markup(lay_out(source, LAYOUT_SECONDS, late)), ""
        except NotDrawn as reason:
            return Markup(), str(reason)


def tasks_of(
    compiled: Compiled, profile: Profile | None, outcomes: Sequence[Outcome]
) -> Tasks | None:
    network = network_of(compiled)
    if not (network and profile):
        return Tasks(network) if network else None
    usage, longest = Usage(network, profile), max(outcomes, key=lambda outcome: outcome.cycles)
    charts = {
        stream: chart(longest.fills[stream.name], stream.depth, longest.cycles)
        for stream in network.streams
        if stream.name in longest.fills and longest.cycles
    }
    return Tasks(network, usage, find_bottleneck(network, usage), charts)
