"""Finds static regions: the largest nests that a fixed schedule runs as quickly as handshakes do.

A region holds only pure operations and accesses to RAMs. It cannot stall, so it wins each port that
it uses, and no two regions that share one may run at once. The idea is that of DASS (Cheng and
others, FPGA 2020).
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from hlsgen.analysis.concurrency import Concurrency
from hlsgen.dataflow.delays import FANOUT
from hlsgen.ir.effects import Access, Announce, Exchange, Get, Load, Store
from hlsgen.ir.graph import Compute, Node, Region, Value
from hlsgen.ir.lookahead import Guess
from hlsgen.ir.storage import Ends, Ordering, Port
from hlsgen.ir.structure import Conditional, Loop, captures, made_from
from hlsgen.ir.tasks import task_of
from hlsgen.passes.program import Program
from hlsgen.scheduling.flat import Tap
from hlsgen.scheduling.flatten import flatten
from hlsgen.scheduling.modulo import Use, least_interval, schedule
from hlsgen.scheduling.nests import Nest, counts_trips, has_loop
from hlsgen.scheduling.plan import Binding, Paces, Plan, Refusal, Scheduled, Strikes
from hlsgen.scheduling.registers import save_registers

_MOST_FORWARDED = 3
"""Stores in flight that a load is compared with. Each adds a multiplexer to the recurrence."""
_NEAREST_RIVALS = 16
"""On each side in program order. Asking of all would take quadratic time, and costs only cycles."""


class Scheduler:
    def __init__(self, program: Program) -> None:
        self._options = program.options
        self.accesses: dict[Port, list[Access]] = defaultdict(list)
        """In program order."""
        for node in program.nesting.context:
            if isinstance(node, Access):
                self.accesses[node.port].append(node)

    def _use(self, tap: Tap, shared: Mapping[Compute, Binding]) -> Use:
        options, source = self._options, tap.source
        if isinstance(source, Loop):
            return Use()
        if isinstance(source, Guess):
            return Use(lead=(FANOUT - 1) * options.gate)
        if isinstance(source, Compute):
            unit = shared[source].unit
            return Use(unit, unit.lead, unit.latency, unit.settles)
        rivals = len(self.accesses[port := source.port])
        lead = options.delay((("logic", 3 * rivals),)) if rivals > 1 else options.gate
        return Use(port, lead, source.memory.latency, options.read_delay(source.memory))

    def __call__(
        self, nest: Nest, most: int, shared: Mapping[Compute, Binding]
    ) -> Scheduled | None:
        """Forwards as few stores as give the least interval."""
        is_checked = any(isinstance(node, Announce) for node in nest.walk())
        best = None
        for forwarded in range(1 + _MOST_FORWARDED * is_checked):
            flat = flatten(nest, shared, forwarded)
            uses = {tap: self._use(tap, shared) for tap in flat.taps}
            if found := schedule(flat, uses, nest.is_once, most, self._options):
                best, most = found, found.interval - 1
            if most < least_interval(flat, uses):
                break
        return Scheduled(nest, save_registers(best, self._options)) if best else None


def never_overlap(earlier: Nest, later: Nest, concurrency: Concurrency) -> bool:
    """That is certain if they are exclusive, or once the later is made to follow the earlier."""
    if not (earlier.is_once and later.is_once):
        return False
    if earlier.home is later.home:
        return concurrency.take_turns(earlier.root, later.root)
    return concurrency.are_exclusive(earlier.root, later.root)


def find_regions(program: Program, plan: Plan, paces: Paces, strikes: Strikes) -> Plan:
    regions = tuple((finder := _Finder(program, plan, paces, strikes)).run())
    return replace(plan, regions=regions, left_dynamic=tuple(finder.refusals))


class _Finder:
    def __init__(self, program: Program, plan: Plan, paces: Paces, strikes: Strikes) -> None:
        self._program, self._plan, self._paces, self._strikes = program, plan, paces, strikes
        self._context, self._order = program.nesting.context, program.nesting.order
        self._schedule = Scheduler(program)
        self._concurrency = Concurrency(program.function)
        self._owners: dict[Port, dict[Region, Nest]] = defaultdict(dict)
        """The last region of each home that uses the port."""
        self._parties = Counter(x for node in self._context for x in _queues(node))
        self.refusals: list[Refusal] = []
        self._has_channels = any(x.ends is Ends.BOTH for x in program.function.streams)

    def run(self) -> Iterator[Scheduled]:
        body = self._program.function.body
        whole = Nest(body, body.nodes, body.results, is_once=True, is_kernel=True)
        if isinstance(region := self._try(whole, 1), Scheduled):
            yield region
        else:
            yield from self._within(body)

    def _within(self, home: Region) -> Iterator[Scheduled]:
        for node in home.nodes:
            if not has_loop([node]):
                continue
            context = self._context[node]
            nest = Nest(home, [node], node.outputs, not (context.loops or context.subroutine))
            # A skipped loop is quick only while its guard is outside, so that is given up first.
            found = self._try(nest, 2 if isinstance(node, Loop) else 1)
            if isinstance(found, Scheduled):
                yield found
                continue
            if found and nest.loops == [node]:
                self.refusals.append(Refusal(node.location, found))
            for inner in node.regions:
                yield from self._within(inner)

    def _try(self, nest: Nest, last_strike: int) -> Scheduled | str | None:
        """A region, or why there is none. That goes without saying if its timing is not known."""
        if not nest.loops or not self._is_fixed(nest):
            return None
        around = (None, *self._context[nest.root].loops)
        if sum(self._strikes.get(x, 0) for x in around) >= last_strike:
            return "a region would slow the code around it"
        if not self._may_wait_for_all(nest):
            return "waiting for all its operands at once might block a channel"
        most = 1 if self._may_skip_often(nest) else self._paces[nest.loops[-1]].best
        ports = dict.fromkeys(x.port for x in nest.walk() if isinstance(x, Access))
        for port in ports:
            if not all(
                never_overlap(x, nest, self._concurrency) for x in self._owners[port].values()
            ):
                return f"another region may use `{port.memory.name}` at the same time"
        if not (region := self._schedule(nest, most, {})):
            return f"a fixed schedule would be slower than its quickest II, which is {most}"
        if starved := self._starved_port(region, ports):
            return f"it would keep `{starved.memory.name}` from accesses that run beside it"
        owners = dict.fromkeys(x for port in ports for x in self._owners[port].values())
        for port in ports:
            self._owners[port][nest.home] = nest
        return replace(region, follows=tuple(x for x in owners if x.home is nest.home))

    def _is_fixed(self, nest: Nest) -> bool:
        """Whether all that it does takes a time that is known."""
        inside = Counter(x for node in nest.walk() for x in _queues(node))
        if any(self._parties[queue] != count for queue, count in inside.items()):
            return False
        return all(self._is_fixed_node(node, nest) for node in nest.walk())

    def _is_fixed_node(self, node: Node, nest: Nest) -> bool:
        match node:
            case Compute():
                return node not in self._plan.iterating
            case Loop():
                return not node.interleave
            case Guess():
                # What follows the loop would take effect in an iteration that is not real, too.
                last = max(self._order[x] for x in nest.walk() if isinstance(x, Access | Guess))
                return nest.is_once and not nest.loops[1:] and last == self._order[node]
            case Announce():
                is_asked = self._program.options.ordering != "auto"
                # No state edge keeps a forwarded load behind an earlier invocation's stores.
                is_ordered = nest.is_once or not node.forwards
                return not is_asked and is_ordered and nest.loops[0] in self._context[node].loops
            case Load() | Store() | Exchange():
                memory = node.memory
                is_queued = memory.ordering is Ordering.LOAD_STORE_QUEUE
                return memory.kind.is_ram and memory.latency == 1 and not is_queued
        return isinstance(node, Conditional) and not task_of(node)

    def _may_wait_for_all(self, nest: Nest) -> bool:
        """Waiting for all its inputs at once might keep a channel's other end waiting for ever."""
        arguments = self._program.function.body.arguments
        return not self._has_channels or all(x in arguments for x in captures(Region(nest.nodes)))

    def _may_skip_often(self, nest: Nest) -> bool:
        """A loop that is skipped takes one interval, where a branch would take one cycle."""
        spine = nest.spine
        return any(
            isinstance(guard, Conditional)
            and self._context[guard].loops
            and (
                not counts_trips(guard, next(x for x in spine[number:] if isinstance(x, Loop)))
                or self._is_loaded(guard.condition)
            )
            for number, guard in enumerate(spine)
        )

    def _is_loaded(self, condition: Value) -> bool:
        """Whether it depends on what a loop reads, as the length of a sparse row does."""
        pending, seen = [condition], {condition}
        while pending:
            if (node := (value := pending.pop()).node) and self._program.nesting.loops_of(value):
                if isinstance(node, Load | Get):
                    return True
                fresh = set(made_from(value)) - seen
                pending += fresh
                seen |= fresh
        return False

    def _starved_port(self, region: Scheduled, ports: Iterable[Port]) -> Port | None:
        """One that it uses in every cycle, and that an access outside it may want."""
        nest, found = region.nest, region.schedule
        inside = set(nest.walk())
        used = Counter(use.resource for use in found.uses.values())
        for port in (port for port in ports if used[port] >= found.interval):
            accesses = self._schedule.accesses[port]
            first = bisect_left(accesses, self._order[nest.root], key=self._order.__getitem__)
            near = accesses[max(first - _NEAREST_RIVALS, 0) : first + used[port] + _NEAREST_RIVALS]
            if not all(x in inside or self._concurrency.take_turns(nest.root, x) for x in near):
                return port
        return None


def _queues(node: Node) -> tuple[int, ...]:
    """The address queues that it takes part in."""
    if isinstance(node, Load):
        return node.checks
    return (node.queue,) if isinstance(node, Store | Announce) and node.queue is not None else ()
