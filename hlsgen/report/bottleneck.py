"""What holds a network of tasks back.

The rules are tried in turn, the most direct evidence first. The counters are totals, so the answer
is for the run as a whole.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum, auto

import networkx as nx

from hlsgen.ir.storage import Ends, Stream
from hlsgen.report.network import Edge, TaskGraph, TaskNode
from hlsgen.report.usage import Usage

_NEARLY_ALWAYS = 0.9
MOSTLY = 0.8
_OFTEN = 0.2
_NOTABLE_SHARE, _NOTABLE_CYCLES = 0.1, 16
"""A wait that is less, of all cycles or in each call, may be only filling and draining."""
_AS_BUSY = 0.9
"""A task with this much of another's work would take its place as the limit."""
_CLEAR_LEAD = 1.5
_FEWEST_ITEMS = 16
"""With fewer, filling and draining hide the steady pace."""
_MOST_NAMES = 4


class Kind(Enum):
    TASK = auto()
    PORT = auto()
    FEEDBACK = auto()
    DEPTH = auto()
    NONE = auto()


@dataclass(frozen=True)
class Bottleneck:
    kind: Kind
    statement: str
    evidence: str
    remedy: str = ""
    tasks: list[TaskNode] = field(default_factory=list)
    streams: list[Stream] = field(default_factory=list)


def find_bottleneck(network: TaskGraph, usage: Usage) -> Bottleneck:
    rules = _Rules(network, usage)
    return (
        rules.backed_up_task()
        or rules.saturation(_NEARLY_ALWAYS)
        or rules.short_run()
        or rules.slow_port()
        or rules.feedback()
        or rules.shallow_channel()
        or rules.saturation(MOSTLY)
        or rules.busiest_task()
    )


def _names(things: Iterable[TaskNode | Stream]) -> str:
    names = [f"`{thing.name}`" for thing in things]
    if len(names) > _MOST_NAMES:
        names[_MOST_NAMES - 1 :] = [f"{len(names) - _MOST_NAMES + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _port(stream: Stream) -> str:
    return f"{stream.ends.value} port `{stream.name}`"


class _Rules:
    def __init__(self, network: TaskGraph, usage: Usage) -> None:
        self._network, self._usage = network, usage
        self._flows, self._busy = usage.flows, usage.busy
        self._notable = max(_NOTABLE_SHARE, _NOTABLE_CYCLES / usage.cycles_per_call)
        self._ranked = sorted(network.tasks, key=lambda task: -self._busy[task])

    def _streams(self, task: TaskNode) -> tuple[list[Stream], list[Stream]]:
        """Its inputs and outputs, without any that nothing is joined to."""
        flows = self._flows
        return [x for x in task.inputs if x in flows], [x for x in task.outputs if x in flows]

    def _as_busy_as(self, task: TaskNode) -> list[TaskNode]:
        least = _AS_BUSY * self._busy[task]
        return [x for x in self._network.tasks if self._busy[x] >= least]

    def backed_up_task(self) -> Bottleneck | None:
        """One that seldom lacks an item or room has only itself to wait for."""
        task = next(filter(self._is_backed_up, self._ranked), None)
        if task is None or self._is_balanced():
            return None
        flows, (inputs, outputs), signs = self._flows, self._streams(task), []
        if inputs:
            fullest = max(inputs, key=lambda x: flows[x].waiting)
            signs.append(f"its input `{fullest.name}` backs up in {flows[fullest].waiting:.0%}")
        if outputs:
            emptiest = max(outputs, key=lambda x: flows[x].empty)
            signs.append(f"its output `{emptiest.name}` runs empty in {flows[emptiest].empty:.0%}")
        signs[0] = f"I{signs[0][1:]} of the cycles"
        return self._blame([task], f"{', while '.join(signs)}.")

    def _is_backed_up(self, task: TaskNode) -> bool:
        inputs, outputs = ([self._flows[x] for x in each] for each in self._streams(task))
        if any(x.empty > _OFTEN for x in inputs) or any(x.full > _OFTEN for x in outputs):
            return False
        if outputs and all(x.empty < _OFTEN or not x.items for x in outputs):
            return False
        if max((x.moving for x in inputs + outputs), default=1) >= MOSTLY:
            return False
        # A source's outputs also run empty once it has ended.
        return bool(inputs) or self._usage.lifetime(task) >= MOSTLY

    def _is_balanced(self) -> bool:
        working = {task for task in self._ranked if task.loops}
        top = self._ranked[0]
        return self._busy[top] >= MOSTLY and working <= set(self._as_busy_as(top))

    def saturation(self, least_busy: float) -> Bottleneck | None:
        top, flows = self._ranked[0], self._flows
        if self._busy[top] < least_busy:
            return None
        if self._is_balanced():
            least = min(self._busy[task] for task in self._as_busy_as(top))
            evidence = (
                f"They are evenly matched: each is busy in {least:.0%} of the cycles or more."
            )
            return Bottleneck(Kind.NONE, "No task holds the rest back.", evidence)
        port = max(self._network.ports, key=lambda x: flows[x].moving, default=None)
        if port and flows[port].moving >= _AS_BUSY * self._busy[top]:
            return Bottleneck(
                Kind.PORT,
                f"The {_port(port)} sets the pace.",
                f"It moves an item in {flows[port].moving:.0%} of the cycles, and can move no more "
                "than one in each.",
                "To go faster, put more data in each of its items.",
                streams=[port],
            )
        return self._blame_busiest()

    def short_run(self) -> Bottleneck | None:
        if any(flow.items >= _FEWEST_ITEMS for flow in self._flows.values()):
            return None
        return Bottleneck(
            Kind.NONE,
            "The run is too short to tell what holds the tasks back.",
            f"No stream moved as many as {_FEWEST_ITEMS} items.",
            "Simulate with more input.",
        )

    def slow_port(self) -> Bottleneck | None:
        flows, ports = self._flows, self._network.ports
        lost = {x: flows[x].full for x in ports if x.ends is Ends.OUTPUT and flows[x].items}
        # A simulation stalls all ports or none. If none, an empty input was merely used up.
        if not lost or any(lost.values()):
            inputs = [x for x in ports if x.ends is Ends.INPUT]
            if busiest := max(inputs, key=lambda x: flows[x].items, default=None):
                lost[busiest] = flows[busiest].empty
        port = max(lost, key=lost.__getitem__, default=None)
        if port is None or lost[port] < self._notable:
            return None
        fault = "has no item to give" if port.ends is Ends.INPUT else "refuses an item"
        return Bottleneck(
            Kind.PORT,
            f"The {_port(port)} holds the tasks back.",
            f"It {fault} in {lost[port]:.0%} of the cycles. {self._spare_time()}",
            "The wait is outside the circuit. In a simulation, `--stalls` sets it.",
            streams=[port],
        )

    def _waits(self) -> tuple["nx.DiGraph[object]", list[Edge]]:
        """From each task to those whose items it often lacks, and the edges that are often full."""
        starved: nx.DiGraph[object] = nx.DiGraph()
        blocked = []
        for edge in self._network.edges:
            flow = self._flows[edge.stream]
            if edge.stream.ends is Ends.BOTH and flow.items > 1:
                if flow.empty >= self._notable:
                    starved.add_edge(edge.reader, edge.writer, stream=edge.stream)
                if flow.full >= self._notable:
                    blocked.append(edge)
        return starved, blocked

    def feedback(self) -> Bottleneck | None:
        starved, _ = self._waits()
        starved.remove_edges_from(list(nx.selfloop_edges(starved)))
        if nx.is_directed_acyclic_graph(starved):
            return None
        waits = nx.find_cycle(starved)
        lacked = {starved.edges[x]["stream"] for x in waits}
        streams = [x for x in self._network.streams if x in lacked]
        tasks = [x for x in self._network.tasks if any(x is wait[0] for wait in waits)]
        least = min(self._flows[x].empty for x in streams)
        return Bottleneck(
            Kind.FEEDBACK,
            f"The round trip through {_names(tasks)} holds the tasks back.",
            f"They wait for one another: {_names(streams)} are each empty in {least:.0%} of the "
            f"cycles or more. {self._spare_time()}",
            "Send more items round at once, by putting more in before the first get, or shorten "
            "the way round. Deeper channels alone will not help.",
            tasks,
            streams,
        )

    def shallow_channel(self) -> Bottleneck | None:
        """Its writer waits for room, while its reader waits for what that writer has yet to put."""
        starved, blocked = self._waits()
        for stream, writer, reader in sorted(blocked, key=lambda x: -self._flows[x.stream].full):
            if reader in starved and writer in nx.descendants(starved, reader):
                awaited = nx.shortest_path(starved, reader, writer)[1]
                lacked = starved.edges[reader, awaited]["stream"]
                return Bottleneck(
                    Kind.DEPTH,
                    f"The depth of `{stream.name}` holds the tasks back.",
                    f"`{writer.name}` finds it full in {self._flows[stream].full:.0%} of the "
                    f"cycles, yet `{reader.name}` finds `{lacked.name}` empty in "
                    f"{self._flows[lacked].empty:.0%}. {self._spare_time()}",
                    f"Raise its depth from {stream.depth:,}.",
                    streams=[stream],
                )
        return None

    def busiest_task(self) -> Bottleneck:
        first, second = (self._busy[task] for task in self._ranked[:2])
        if first >= max(0.5, _CLEAR_LEAD * second):
            return self._blame_busiest()
        evidence = f"{self._spare_time()} The rest goes in waiting for items, or for memory."
        return Bottleneck(Kind.NONE, "No one task holds the rest back.", evidence)

    def _spare_time(self) -> str:
        return f"No task is busy in more than {self._busy[self._ranked[0]]:.0%}."

    def _blame_busiest(self) -> Bottleneck:
        tasks = self._as_busy_as(self._ranked[0])
        who, share = "They are" if tasks[1:] else "It is", self._busy[self._ranked[0]]
        return self._blame(tasks, f"{who} busy in the most cycles: {share:.0%} of them.")

    def _blame(self, tasks: list[TaskNode], evidence: str) -> Bottleneck:
        remedy = f"Speed {'them all' if tasks[1:] else 'it'} up: the loops' cards below say how."
        if others := [x for x in self._ranked if x not in tasks]:
            share = self._busy[others[0]]
            if share >= MOSTLY:
                rivals = [x for x in self._as_busy_as(others[0]) if x in others]
                remedy += f" That alone gains little, unless you also speed up {_names(rivals)}."
            evidence += f" The busiest other task, `{others[0].name}`, is busy in {share:.0%}."
        statement = f"{_names(tasks)} {'hold' if tasks[1:] else 'holds'} the rest back."
        return Bottleneck(Kind.TASK, statement, evidence, remedy, tasks)
