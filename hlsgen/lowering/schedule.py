"""Places the steps of an operator in cycles, each as early as the clock allows."""

from collections.abc import Mapping

from hlsgen.ir.graph import Value
from hlsgen.lowering.elements import Operator
from hlsgen.target import units
from hlsgen.target.options import Options


def feeds_state(operator: Operator) -> set[Value]:
    """The values that the operator's loop variables need in the cycle that it fires."""
    if operator.state is None:
        return set()
    needed = {operator.state.repeat, *(after for _, after in operator.state.variables.values())}
    for node in reversed(operator.body):
        if node.output in needed:
            needed.update(node.inputs)
    return needed


def schedule(operator: Operator, arrival: Mapping[Value, float], options: Options) -> None:
    """If any step needs a register before it, the results get one too."""
    pinned = feeds_state(operator)
    ready: dict[Value, tuple[int, float]] = {x: (0, time) for x, time in arrival.items()}
    for node in operator.body:
        cycle, time = max(ready.get(value, (0, 0.0)) for value in node.inputs)
        operator.cycles[node] = []
        for step in units.steps(node, options):
            delay, isolated = options.delay(step.path), units.is_isolated(step.path, options)
            overruns = delay and time and time + delay > options.budget
            if node.output not in pinned and (overruns or (isolated and (time or not cycle))):
                cycle, time = cycle + 1, 0
            operator.cycles[node].append(cycle)
            time = options.budget if isolated else time + delay
        ready[node.output] = cycle, time
    last = max((cycles[-1] for cycles in operator.cycles.values()), default=0)
    spare = options.budget - options.gate
    full = any(time > spare for x, (_, time) in ready.items() if x not in pinned)
    operator.latency = last + 1 if last or full or operator.latency else 0


def remaining(operator: Operator, options: Options) -> dict[Value, float]:
    """For each value: the logic still ahead of it that cannot be put off to a later cycle."""
    rigid = feeds_state(operator) if operator.latency else None
    ahead: dict[Value, float] = {}
    if operator.state:
        ahead = dict.fromkeys(
            (after for _, after in operator.state.variables.values()), options.gate
        )
        ahead[operator.state.repeat] = 2 * options.gate
    for node in reversed(operator.body):
        if rigid is None or node.output in rigid:
            total = units.delay(node, options) + ahead.get(node.output, 0)
            ahead |= {value: max(total, ahead.get(value, 0)) for value in node.inputs}
    return ahead
