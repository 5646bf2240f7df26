"""Materialisation: afterwards every channel has exactly one consumer."""

from collections import Counter, defaultdict

from hlsgen.ir.graph import Node, Value
from hlsgen.ir.structure import Function, substitute
from hlsgen.ir.verifier import Malformed
from hlsgen.lowering import elements as el


def _uses(function: Function) -> dict[Value, list[tuple[Node, int]]]:
    uses = defaultdict(list)
    for node in function.body.nodes:
        for position, channel in enumerate(node.inputs):
            uses[channel].append((node, position))
    return uses


def _attach(function: Function, kind: type[el.Element], channel: Value, outputs: int) -> el.Element:
    source = channel.node
    element = kind([channel], outputs, source.location if source else function.location)
    element.ring = source.ring if isinstance(source, el.Element) else None
    function.body.nodes.append(element)
    return element


def erase_wires(function: Function) -> None:
    """Removes operators that only pass on their one input."""
    idle = {
        node: None
        for node in function.body.nodes
        if isinstance(node, el.Operator) and len(node.inputs) == 1
        if not node.computes and node.state is None
    }
    function.body.nodes = [node for node in function.body.nodes if node not in idle]
    substitute(function.body, {node.output: node.inputs[0] for node in idle})


def add_forks_and_sinks(function: Function) -> None:
    """Step 1: a channel with no use gets a sink, and one with several an eager fork."""
    uses, body = _uses(function), function.body
    for channel in [*body.arguments, *(x for node in body.nodes for x in node.outputs)]:
        if not uses[channel]:
            _attach(function, el.Sink, channel, 0)
        elif len(uses[channel]) > 1:
            fork = _attach(function, el.Fork, channel, len(uses[channel]))
            for (user, position), output in zip(uses[channel], fork.outputs, strict=True):
                user.inputs[position] = output


def _is_fork(node: Node | None, *, lazy: bool) -> bool:
    return isinstance(node, el.Fork) and bool(node.lazy) == lazy


def simplify_forks(function: Function) -> None:
    """Step 2: eager forks lose their sinks, merge, and vanish when one output is left."""
    user = {channel: uses[0][0] for channel, uses in _uses(function).items()}
    removed: set[Node] = set()
    pending = [node for node in function.body.nodes if _is_fork(node, lazy=False)]
    while pending:
        if (fork := pending.pop()) in removed:
            continue
        outputs, fork.outputs = list(reversed(fork.outputs)), []
        while outputs:
            consumer = user[output := outputs.pop()]
            if isinstance(consumer, el.Sink) or _is_fork(consumer, lazy=False):
                removed.add(consumer)
                outputs += reversed(consumer.outputs)
            else:
                fork.define(output)
        source = fork.inputs[0]
        # After a lazy fork, a fork of one output may be there to break a combinational cycle.
        if len(fork.outputs) > 1 or (fork.outputs and _is_fork(source.node, lazy=True)):
            continue
        removed.add(fork)
        if fork.outputs:
            user[source] = consumer = user[fork.output]
            consumer.inputs[consumer.inputs.index(fork.output)] = source
        else:
            user[source] = _attach(function, el.Sink, source, 0)
        if source.node is not None and _is_fork(source.node, lazy=False):
            pending.append(source.node)
    function.body.nodes = [node for node in function.body.nodes if node not in removed]


def make_forks_lazy(function: Function) -> None:
    """Step 3: a state token goes on towards the next allocation only as this one takes it.

    With the register on that path, no later allocation comes first, or in the same cycle. The
    fork's other outputs stay eager, behind a buffer, since they may wait for this very group.
    """
    user = {channel: uses[0][0] for channel, uses in _uses(function).items()}
    for fork in list(function.body.nodes):
        if not isinstance(fork, el.Fork) or fork.lazy:
            continue
        queues = {
            output: consumer.memory
            for output in fork.outputs
            if isinstance(consumer := user[output], el.Allocation | el.OrderRegister)
        }
        paths = Counter(queues.values())
        if not (lazy := [output for output, memory in queues.items() if paths[memory] > 1]):
            continue
        eager = [output for output in fork.outputs if output not in lazy]
        fork.lazy, fork.outputs = True, lazy
        if eager:
            slot = _attach(function, el.Buffer, fork.define(Value(0)), 1)
            assert isinstance(slot, el.Buffer)
            slot.transparent = True
            rest = _attach(function, el.Fork, slot.output, 0) if eager[1:] else slot
            rest.outputs = []
            for output in eager:
                rest.define(output)


def verify_channels(function: Function) -> None:
    uses, body = _uses(function), function.body
    for channel in [*body.arguments, *(x for node in body.nodes for x in node.outputs)]:
        if len(uses[channel]) != 1:
            raise Malformed(channel.node, f"a channel has {len(uses[channel])} consumers")
    for node in body.nodes:
        if isinstance(node, el.OrderRegister):
            fork = node.inputs[0].node
            siblings = fork.outputs if fork is not None and _is_fork(fork, lazy=True) else []
            users = (uses[output][0][0] for output in siblings)
            if not any(isinstance(x, el.Allocation) and x.memory is node.memory for x in users):
                raise Malformed(node, "it does not share a lazy fork with its allocation")
            if node.transparent:
                raise Malformed(node, "no register stands before the next allocation")
