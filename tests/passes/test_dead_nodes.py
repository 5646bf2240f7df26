from hlsgen.ir import operations as op
from hlsgen.ir.graph import Compute, Region, Value
from hlsgen.ir.structure import Function, Structural
from hlsgen.passes.dead_nodes import eliminate_dead_nodes


class Block(Structural):
    """Runs its region once. The pass has never heard of it."""

    def __init__(self, inputs, body):
        super().__init__(inputs, [Value(value.width) for value in body.results], None)
        self.body = body

    @property
    def regions(self):
        return (self.body,)

    def control(self):
        return ()

    def crossings(self):
        inner, outer = self.body.arguments + self.outputs, self.inputs + self.body.results
        return [(value, [source]) for value, source in zip(inner, outer, strict=True)]

    def prune(self, is_live):
        def live(values, deciding):
            return [x for x, decider in zip(values, deciding, strict=True) if is_live(decider)]

        body = self.body
        self.inputs, body.results = (
            live(self.inputs, body.arguments),
            live(body.results, self.outputs),
        )
        body.arguments = list(filter(is_live, body.arguments))
        self.outputs = list(filter(is_live, self.outputs))


def doubled(value):
    return Compute(op.ADD, [value, value], Value(8))


def test_a_new_structural_node_is_cleaned():
    x, first, second = Value(8), Value(8), Value(8)
    feeder, dead, live = doubled(x), doubled(first), doubled(second)
    body = Region([dead, live], [first, second], [dead.output, live.output])
    block = Block([feeder.output, x], body)
    function = Function("f", Region([feeder, block], [x], block.outputs[1:]))
    eliminate_dead_nodes(function)
    assert function.body.nodes == [block]
    assert (block.inputs, block.outputs) == ([x], function.body.results)
    assert (body.arguments, body.nodes, body.results) == ([second], [live], [live.output])
