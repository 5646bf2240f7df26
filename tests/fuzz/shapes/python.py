"""Prints a kernel and its calls in Python."""

import math

from tests.fuzz.shapes import tree
from tests.fuzz.shapes.layout import argument, contents, spread
from tests.fuzz.statements import indented


def kernel_text(dice, kernel, layout):
    lines = []
    for table in kernel.arrays_in("table"):
        items = contents(dice, table)
        items = f"np.array({items}, {table.type.dtype})" if table.type.is_float else items
        lines.append(f"{table.name} = {items}")
    for helper in kernel.all(tree.Helper):
        names = ", ".join(each.name for each in helper.parameters)
        lines += [f"def {helper.name}({names}) -> {helper.type}:"]
        lines += [f"    return {_value(helper.value)}", ""]
    for each in kernel.all(tree.Subroutine):
        types = [
            f": {x.type or 'i32'}" if isinstance(x, tree.Name) else "" for x in each.parameters
        ]
        names = ", ".join(x.name + text for x, text in zip(each.parameters, types, strict=True))
        body = [*_block(each.body), f"return {_names(each.results)}"]
        lines += [f"def {each.name}({names}):", *indented(body), ""]
    parameters = [f"{x.name}: {_array_type(x, x in layout.unsized)}" for x in layout.arrays]
    parameters += [f"{x.name}: {x.type}" for x in kernel.scalars]
    body = _block(tree.Declare(x, is_cleared=True) for x in kernel.arrays_in("local"))
    for channel in kernel.channels:
        match channel.kind:
            case "input" | "output":
                kind = channel.kind.removesuffix("put").capitalize()
                parameters.append(f"{channel.name}: {kind}Stream[{channel.type}]")
            case "fifo":
                body.append(f"{channel.name} = Fifo({channel.type}, depth={channel.depth})")
            case "decoupled":
                body.append(
                    f"{channel.name} = Decoupled({channel.array.name}, depth={channel.depth})"
                )
    body += _block(kernel.results + kernel.body)
    results, returned = [each.variable for each in kernel.results], "None"
    if results:
        returned = f"tuple[{', '.join(str(x.type) for x in results)}]"
        body.append(f"return {', '.join(x.name for x in results)},")
    lines += ["@kernel", f"def fuzzed({', '.join(parameters)}) -> {returned}:", *indented(body)]
    return "\n".join(lines)


def call_text(dice, kernel, layout):
    """The text of each argument."""

    def data(array, shape):
        if (scalar := array.type).is_odd:
            bits = f"data({scalar.dtype}, {shape}, {1 << scalar.width}, {dice.below(1000)})"
            return f"{bits} - {-scalar.ends[0]}"
        return f"data({array.type.dtype}, {shape}, {spread(dice, array)}, {dice.below(1000)})"

    arguments, buffer = [], None
    for array in layout.arrays:
        if (start := layout.windows.get(array)) is None:
            arguments.append(data(array, array.shape))
            continue
        buffer = "buffer" if buffer else f"(buffer := {data(array, [layout.buffer_size])})"
        arguments.append(f"{buffer}[{start}:{start + math.prod(array.shape)}]")
    arguments += [repr(argument(dice, *each)) for each in kernel.scalars.items()]
    for channel in kernel.channels:
        if channel.kind in ("input", "output"):
            items = f"data({channel.type.dtype}, {channel.depth}, 0, {dice.below(1000)})"
            arguments.append(f"{items}.tolist()")
    return arguments


def _array_type(array, unsized):
    sizes = [str(size) for size in array.shape]
    if unsized:
        sizes = ["None", *sizes[1:]] if sizes[1:] else []
    return f"Array[{', '.join([str(array.type), *sizes])}]"


def _names(items):
    return "".join(f"{each.name}, " for each in items)


def _block(statements):
    return [line for statement in statements for line in _statement(statement)]


def _statement(statement):
    match statement:
        case tree.Let(variable, value):
            return [f"{variable.name}: {variable.type} = {_value(value)}"]
        case tree.Declare(array, is_cleared):
            arguments = ", ".join(map(str, [array.type, *array.shape]))
            return [f"{array.name} = {'zeros' if is_cleared else 'empty'}({arguments})"]
        case tree.Assign(target, value):
            return [f"{_value(target)} = {_value(value)}"]
        case tree.If(test, then, otherwise):
            lines = [f"if {_value(test)}:", *indented(_block(then))]
            return [*lines, "else:", *indented(_block(otherwise))] if otherwise else lines
        case tree.For(tree.Name(name, None), start, relation, stop, step, body, factor):
            stop = tree.plus(stop, {"<=": 1, ">=": -1}.get(relation, 0))
            values = f"range({_value(start)}, {_value(stop)}, {step})"
            if factor:
                values = f"unroll({values})" if factor == "fully" else f"unroll({values}, {factor})"
            return [f"for {name} in {values}:", *indented(_block(body))]
        case tree.For(counter, start, relation, stop, step, body):
            body = [*body, tree.Assign(counter, tree.plus(counter, step))]
            loop = tree.While(tree.Binary(relation, counter, stop), body)
            return _block([tree.Let(counter, start), loop])
        case tree.While(test, body):
            return [f"while {_value(test)}:", *indented(_block(body))]
        case tree.Subroutine(name):
            call = f"{name}({_names(statement.parameters)})"
            return [f"{_names(statement.results)}= {call}" if statement.results else call]
        case tree.Break():
            return ["break"]
        case tree.Send(channel, value):
            return [f"{channel.name}.{'request' if channel.array else 'put'}({_value(value)})"]
        case tree.Print():
            return []
    raise TypeError(statement)


def _value(value):
    match value:
        case int():
            return str(value)
        case tree.Real(scalar, number):
            return f"{scalar}({number})"
        case tree.Name(name):
            return name
        case tree.Element(array, indices):
            return f"{array.name}[{', '.join(map(_value, indices))}]"
        case tree.Binary("<<" | ">>" as operator, left, count) if not isinstance(count, int):
            return f"({_value(left)} {operator} ({_value(count)} & 15))"
        case tree.Binary(operator, left, right):
            return f"({_value(left)} {'//' if operator == '/' else operator} {_value(right)})"
        case tree.Ratio(left, right):
            return f"({_value(left)} / {_value(right)})"
        case tree.Cast(scalar, inner):
            return f"{scalar}({_value(inner)})"
        case tree.Truncation(scalar, inner):
            return f"({scalar}({_value(inner)}) if abs({_value(inner)}) < inf else 0)"
        case tree.Choice(test, if_true, if_false):
            return f"({_value(if_true)} if {_value(test)} else {_value(if_false)})"
        case tree.Intrinsic(function, _, arguments):
            function = "math.sqrt" if function == "sqrt" else function
            return f"{function}({', '.join(map(_value, arguments))})"
        case tree.Helper(name):
            return f"{name}({', '.join(each.name for each in value.parameters)})"
        case tree.Take(channel):
            return f"{channel.name}.{'response' if channel.array else 'get'}()"
    raise TypeError(value)
