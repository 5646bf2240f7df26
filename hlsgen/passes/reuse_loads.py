"""Carries a value into the next iteration, in place of the load that would fetch it again.

Needs memories, and no state edges yet. The first iteration's value is loaded before the loop, from
the address that the load would have used. Sound because the load and its source, a load or a
store, both run in every iteration, the load's address is the one that the source had an iteration
earlier, and no other store may come between. Compilers know this as predictive commoning.
"""

from hlsgen.analysis.affine import Affine
from hlsgen.analysis.neighbours import Neighbours
from hlsgen.ir.effects import Access, Load, Store
from hlsgen.ir.graph import Node, Value
from hlsgen.ir.storage import Place
from hlsgen.ir.structure import Loop, regions_of, substitute
from hlsgen.passes.builder import Builder
from hlsgen.passes.program import Program


def reuse_loads(program: Program) -> bool:
    function, dependences = program.function, program.dependences
    replaced: dict[Value, Value] = {}
    for region in reversed(regions_of(function.body)):
        builder = Builder()
        for node in region.nodes:
            if isinstance(node, Loop):
                for load, source in _pairs(node, program):
                    builder.location = load.location
                    address = _first_address(builder, dependences.address(load), node)
                    first = Load(load.memory, address, Value(load.memory.width), load.location)
                    builder.nodes.append(first)
                    replaced[load.output] = Value(load.memory.width)
                    left = source.data if isinstance(source, Store) else source.output
                    node.add_variable(first.output, replaced[load.output], left)
            builder.nodes.append(node)
        region.nodes = builder.nodes
    substitute(function.body, replaced)
    return bool(replaced)


def _pairs(loop: Loop, program: Program) -> list[tuple[Load, Access]]:
    dependences, called = program.dependences, program.footprints.of_others(loop.body)
    known = dependences.nesting.context
    stores = Neighbours((x for x in loop.body.walk() if isinstance(x, Store)), dependences)
    direct: list[Node] = [node for node in loop.body.nodes if node in known]
    sources = {
        (node.memory, dependences.address(node)): node
        for node in direct
        if isinstance(node, Load) or (isinstance(node, Store) and node.overwrites)
    }

    def is_overwritten(source: Access, load: Load) -> bool:
        """After the source in its iteration, or before the load in the next."""
        collide = dependences.may_collide
        later = stores.any_collides(source, lambda x: x is not source and collide(source, x))
        return later or stores.any_collides(load, lambda x: x is not source and collide(x, load))

    pairs: list[tuple[Load, Access]] = []
    for load in direct:
        if not isinstance(load, Load) or load.memory in called.changed:
            continue
        address = dependences.address(load)
        stride = dependences.stride(address, loop)
        if not stride or not (source := sources.get((load.memory, address.shifted(stride)))):
            continue
        # With `--parallel`, a read port is quicker than loads before each invocation.
        has_ports = program.options.parallel > 1 and load.memory.place in (Place.LOCAL, Place.TABLE)
        if not (has_ports and isinstance(source, Load)) and not is_overwritten(source, load):
            pairs.append((load, source))
    return pairs


def _first_address(builder: Builder, form: Affine, loop: Loop) -> Value:
    initial = {variable.before: variable.initial for variable in loop.variables}
    return builder.affine(form, lambda value: initial.get(value, value))
