"""Lowering: conditionals become branches and muxes, loops become rings, effects become sites."""

from collections import defaultdict
from dataclasses import replace
from itertools import pairwise

from hlsgen.analysis.ranges import Ranges
from hlsgen.analysis.recurrences import port_use
from hlsgen.ir import operations as op
from hlsgen.ir.effects import Access, Allocate, Announce, Effect, Get, Load, Put, Request, Store
from hlsgen.ir.graph import Compute, Node, Region, Value
from hlsgen.ir.storage import Memory
from hlsgen.ir.structure import Conditional, Function, Loop
from hlsgen.lowering import elements as el
from hlsgen.lowering.bundles import Bundling, is_subset
from hlsgen.lowering.rings import RingBuilder
from hlsgen.lowering.scope import AnyElement, Scope
from hlsgen.target import units
from hlsgen.target.options import Options


def lower(function: Function, options: Options) -> el.Dataflow:
    """The flat graph. Its channels may still have no consumer, or several."""
    return _Lowering(function, options).run()


class _Lowering:
    def __init__(self, function: Function, options: Options) -> None:
        self.function, self.options = function, options
        self.ranges = Ranges(function)
        self.bundling = Bundling(function, self.ranges, options)
        self.elements: list[el.Element] = []
        self.rings: list[el.Ring] = []
        self.steady = {*function.body.arguments, *(array.address for array in function.arrays)}
        self.groups: dict[object, el.Allocation] = {}
        """For each memory with a load-store queue, the group that was opened last."""

    def run(self) -> el.Dataflow:
        function = self.function
        scope = Scope(self.elements, self.bundling, None, {}, function.location)
        scope.control = scope.source(0)
        scope.channels[scope.control] = scope.add(el.Start([], 1, function.location)).output
        self._plan(scope, function.body)
        self._build(scope, function.body)
        self._consume(scope, el.Finish, function.body.results, 0, function)
        scope.finish()
        flat = replace(function, body=Region(list(self.elements)))
        return el.Dataflow(flat, function.body.arguments, self.steady, self.rings)

    def _plan(self, scope: Scope, region: Region) -> None:
        """Gives every value its key. Elements come later: a key may yet grow by adoption."""
        for node in region.nodes:
            if isinstance(node, Loop):
                for bundle in self.bundling.loops[node].bundles:
                    scope.source(0, [variable.output for variable in bundle.variables])
                continue
            key = scope.key_of(node.inputs)
            if isinstance(node, Compute) and node not in self.bundling.iterating:
                scope.keys[node.output] = key if node.operation is op.JOIN else key or scope.control
                scope.computed[node.output] = node
            elif isinstance(node, Conditional):
                for group in self.bundling.choices[node]:
                    scope.source(key or scope.control, [choice.output for choice in group])
            else:
                key = key or scope.control
                for output in reversed(node.outputs):
                    key = scope.source(key, [output])

    def _build(self, scope: Scope, region: Region) -> None:
        for node, following in pairwise([*region.nodes, None]):
            if isinstance(node, Allocate):
                self._allocate(scope, node, following)
            elif isinstance(node, Loop):
                self._loop(scope, node)
            elif isinstance(node, Conditional):
                self._conditional(scope, node)
            elif isinstance(node, Effect):
                self._effect(scope, node)
            elif isinstance(node, Compute) and node in self.bundling.iterating:
                latency, interval = units.iterating_cycles(node.operation, node.output.width)
                unit = self._consume(scope, el.Unit, node.inputs, 1, node)
                unit.compute, unit.latency, unit.interval = node, latency, interval
                self._offer(scope, node.outputs, unit.outputs)

    def _consume(
        self,
        scope: Scope,
        kind: type[AnyElement],
        values: list[Value],
        outputs: int,
        origin: Node | Function,
        **fields: object,
    ) -> AnyElement:
        operands = [scope.operand(value) for value in values if value.width]
        element = kind([scope.gather(values)], outputs, origin.location)
        return scope.add(element, operands=operands, **fields)

    @staticmethod
    def _offer(scope: Scope, values: list[Value], channels: list[Value]) -> None:
        for value, channel in zip(values, channels, strict=True):
            scope.channels[scope.keys[value]] = channel

    def _effect(self, scope: Scope, node: Effect) -> None:
        def site(kind: type[AnyElement], values: list[Value], **fields: object) -> list[Value]:
            return self._consume(scope, kind, values, len(node.outputs), node, **fields).outputs

        match node:
            case Load() | Store() if node.memory in self.groups:
                self._queued(scope, node)
                return
            case Load():
                latency = self.options.latency_of(node.memory)
                fields = {"result": node.output, "checks": node.checks, "latency": latency}
                channels = site(el.LoadSite, node.inputs, memory=node.memory, **fields)
            case Store():
                values = node.inputs[node.queue is not None :]
                channels = site(el.StoreSite, values, memory=node.memory, queue=node.queue)
            case Announce():
                channels = site(el.Enqueue, node.inputs, memory=node.memory, queue=node.queue)
            case Put():
                channels = site(el.Send, node.inputs, channel=node.channel)
            case Request():
                channels = site(el.Send, node.inputs, channel=node.channel, memory=node.memory)
            case Get():
                item, done = site(el.Receive, node.inputs, channel=node.channel, result=node.output)
                # The item leaves the channel at once, however long its users take.
                channels = [scope.add(el.Buffer([item], 1, node.location), capacity=2).output, done]
        self._offer(scope, node.outputs, channels)

    def _allocate(self, scope: Scope, node: Allocate, following: Node | None) -> None:
        """It waits for its first address too, as its places would lie idle until then."""
        # Where the address is cut to size after the allocation, this is the cut.
        address = following.inputs[:1] if isinstance(following, Access | Compute) else []
        token, place = scope.gather(node.inputs, scope.key_of(address)), node.location
        allocation = scope.add(el.Allocation([token], 0, place), memory=node.memory, group=[])
        self.groups[node.memory] = allocation
        onward = scope.add(el.OrderRegister([token], 1, place), memory=node.memory)
        self._offer(scope, node.outputs, onward.outputs)

    def _queued(self, scope: Scope, node: Load | Store) -> None:
        def hand(role: str, values: list[Value], outputs: int = 0) -> el.Queued:
            queued = self._consume(
                scope, el.Queued, values, outputs, node, memory=node.memory, role=role
            )
            self.groups[node.memory].group.append(queued)
            return queued

        if isinstance(node, Store):
            hand("store_address", [node.address])
            hand("store_data", [node.data, node.strobe])
        else:
            load = hand("load_address", [node.address], 1)
            load.result, load.latency = node.output, self.options.latency_of(node.memory) + 2
            self._offer(scope, [node.output], load.outputs)

    def _conditional(self, scope: Scope, node: Conditional) -> None:
        condition, place = node.condition, node.location
        tested = scope.closed(scope.key_of([condition]))
        entering: dict[int, list[Value]] = defaultdict(list, {tested: []})
        for value in dict.fromkeys(x for arm in node.regions for x in self.bundling.captured(arm)):
            if value not in scope.held:
                entering[scope.closed(tested | scope.key_of([value]))].append(value)
        branches = {
            key: scope.add(
                el.Branch([scope.gather([condition, *values], key)], 2, place),
                condition=scope.operand(condition),
            )
            for key, values in sorted(entering.items(), key=lambda item: item[0].bit_count())
        }
        arms = []
        for side, region in enumerate(node.regions):
            arm = Scope(self.elements, self.bundling, scope.ring, scope.held, place, is_arm=True)
            inner: dict[int, int] = {}
            for key, branch in branches.items():
                implied = 0
                for earlier in inner:
                    implied |= inner[earlier] if is_subset(earlier, key) else 0
                inner[key] = arm.source(implied, entering[key])
                arm.channels[inner[key]] = branch.outputs[side]
            arm.control = inner[tested]
            self._plan(arm, region)
            self._build(arm, region)
            arms.append(arm)
        for group in self.bundling.choices[node]:
            sides = (arm.gather(choice[side] for choice in group) for side, arm in enumerate(arms))
            mux = el.Mux([scope.gather([condition]), *sides], 1, place)
            choices = {
                c.output: (scope.operand(c.if_true), scope.operand(c.if_false)) for c in group
            }
            scope.add(mux, condition=scope.operand(condition), choices=choices)
            self._offer(scope, [group[0].output], mux.outputs)
        for arm in arms:
            arm.finish()

    def _ring(self, scope: Scope, loop: Loop) -> el.Ring:
        use: dict[bool, tuple[int, Memory | None]] = {}
        for worst in True, False:
            ports = port_use(loop.body, self.ranges.trips, self.options, worst).most_common(1)
            use[worst] = (ports[0][1], ports[0][0][0]) if ports else (1, None)
        trips, runs = self.ranges.trips.get(loop), loop.interleave or 1
        self.rings.append(el.Ring(loop.location, scope.ring, trips, runs, use, scope.is_arm))
        return self.rings[-1]

    def _loop(self, scope: Scope, loop: Loop) -> None:
        plan, held, gate = self.bundling.loops[loop], dict(scope.held), 0
        if plan.held:
            hold = self._consume(scope, el.Hold, plan.held, 1, loop)
            held |= {value: Value(value.width, value.name) for value in plan.held}
            hold.held = [held[value] for value in plan.held if value.width]
            self.steady.update(hold.held)
            gate = scope.source(scope.key_of(plan.held))
            scope.channels[gate] = hold.output
        body = Scope(self.elements, self.bundling, self._ring(scope, loop), held, loop.location)
        ring = RingBuilder(loop, scope, body, gate)
        for bundle in plan.bundles:
            ring.open(bundle)
        self._plan(body, loop.body)
        ring.adopt()
        self._build(body, loop.body)
        ring.close()
