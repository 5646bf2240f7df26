"""Translates calls: of helpers, and of the functions that the language knows."""

import ast
import inspect
import math
from abc import abstractmethod
from collections.abc import Callable, Hashable
from functools import partial, reduce
from typing import Any

from hlsgen.frontend.python.arithmetic import fold
from hlsgen.frontend.python.channels import Channels
from hlsgen.frontend.python.expressions import Expressions, Frame
from hlsgen.frontend.python.flow import Path
from hlsgen.frontend.python.terms import Op
from hlsgen.frontend.python.values import ArrayReference, Layout, Method, Queue, Scalar, describe
from hlsgen.ir.storage import Place
from hlsgen.language import Decoupled, Fifo, empty, unroll, zeros
from hlsgen.language.definitions import Definition
from hlsgen.language.spellings import Int, UInt
from hlsgen.language.types import ArrayType, ScalarType, array_type, element_type, size
from hlsgen.network import DEFAULT_DEPTH

_LOOP_ONLY = (range, enumerate, zip, unroll)
_REMEDIES = {
    "print": "remove it, or `put` the value to an OutStream",
    "sum": "write the loop",
    "round": "with `n = int(x)`, write "
    "`n + (int(2 * (x - n)) if abs(x - n) != 0.5 or n % 2 else 0)`, which rounds halves to even",
    "divmod": "write `(x // y, x % y)`",
    "reversed": "count down with `range(n - 1, -1, -1)`, where `n` is the length, and index",
    "sqrt": "use `math.sqrt`",
    "zeros": "use hlsgen's `zeros(T, n)`",
}
_MATH_REMEDIES = {
    "floor": "with `n = int(x)`, write `n - (x - n < 0)`",
    "ceil": "with `n = int(x)`, write `n + (x - n > 0)`",
    "trunc": "write `int(x)`",
    "fabs": "write `abs(x)`",
    "isnan": "write `x != x`",
    "isinf": "write `abs(x) == math.inf`",
    "isfinite": "write `abs(x) < math.inf`",
}


class Calls(Expressions):
    stops: list[Path] | None = None
    """Within a task: the paths that lead out of its endless loops, which are never taken."""

    @abstractmethod
    def inline(self, frame: Frame, arguments: dict[str, object]) -> object: ...

    @abstractmethod
    def clear(self, array: ArrayReference) -> None: ...

    def item(self, owner: object, indices: list[object]) -> object:
        """Also makes types such as `UInt[12]`."""
        if (owner is Int or owner is UInt) and len(indices) == 1:
            generic: Any = owner
            with self.builder.placing_errors():
                return generic[self.constant(indices[0], "a width")]
        return super().item(owner, indices)

    def constant(self, value: object, what: str) -> int:
        number = value if isinstance(value, int) else self.as_integer(value, what).constant
        if number is None:
            raise self.builder.refusal(
                f"{what} must be a constant", "use a constant of the module, the largest you need"
            )
        with self.builder.placing_errors():
            return size(number, what)

    def arguments(self, node: ast.Call) -> tuple[list[object], dict[str, object]]:
        values = [self.evaluate(argument) for argument in node.args]
        named = {item.arg or "**": self.evaluate(item.value) for item in node.keywords}
        self.at(node)
        return values, named

    def call(self, node: ast.Call, name: str) -> object:
        function = self.evaluate(node.func)
        if isinstance(function, Definition):
            return self._call_helper(function, node)
        handler = self._handler(function, node, name)
        values, named = self.arguments(node)
        return self.apply(handler, ast.unparse(node.func), values, named)

    def _call_helper(self, helper: Definition, node: ast.Call) -> object:
        given = self.bind(helper.signature, ast.unparse(node.func), *self.arguments(node)).arguments
        caller: Frame | None = self.frame
        while caller:
            if caller.definition is helper:
                raise self.builder.refusal(
                    f"`{helper.name}` calls itself, and recursion is not supported",
                    "write it as a loop, with a stack from `empty` if it needs one",
                )
            caller = caller.caller
        defaults = {k: self.lift(v) for k, v in helper.defaults.items() if k not in given}
        outer, arguments = self.frame, defaults | given
        for name, value in arguments.items():
            if isinstance(wanted := helper.types.get(name), ScalarType) and isinstance(
                value, Scalar
            ):
                arguments[name] = self.arithmetic.convert(value, wanted)

        def inline(arguments: dict[str, object], variant: Hashable | None) -> object:
            key = (*outer.key, node) if variant is None else (variant,)
            frame = Frame(helper, outer, (*outer.callers, node.lineno), key)
            with self.builder.nested():
                return self.inline(frame, arguments)

        self.builder.count_work()
        if self.stops is not None:
            return inline(arguments, None)
        return self.subroutines.call(helper, arguments, inline)

    def _handler(self, function: object, node: ast.Call, name: str) -> Callable[..., object]:
        arithmetic, scalar = self.arithmetic, self.as_scalar
        if isinstance(function, Method):
            return Channels(self).handler(function)
        if isinstance(function, ScalarType):
            return lambda x, /: arithmetic.convert(scalar(x), function)
        known: list[tuple[object, Callable[..., object]]] = [
            (int, lambda x, /: arithmetic.truncate(scalar(x), self.watch_expression(node))),
            (abs, lambda x, /: arithmetic.absolute(scalar(x))),
            (math.sqrt, lambda x, /: arithmetic.square_root(scalar(x))),
            (min, partial(self._extreme, Op.MINIMUM)),
            (max, partial(self._extreme, Op.MAXIMUM)),
            (len, self._length),
            (zeros, partial(self._local, name, True)),
            (empty, partial(self._local, name, False)),
            (Fifo, partial(self._fifo, name)),
            (Decoupled, partial(self._decoupled, name)),
        ]
        for candidate, handler in known:
            if function is candidate:
                return handler
        text = ast.unparse(node.func)
        if inspect.isbuiltin(function) and function.__module__ == "math":
            return partial(self._constant_math, function, text)
        if any(function is candidate for candidate in _LOOP_ONLY):
            raise self.builder.refusal(
                f"`{text}` is only supported in a `for`", "loop over it directly"
            )
        if not callable(function):
            raise self.builder.refusal(f"{describe(function)} cannot be called", "check the name")
        raise self.builder.refusal(
            f"`{text}` is not supported in a kernel",
            _REMEDIES.get(text.rpartition(".")[2], "write it as a helper, with a plain `def`"),
        )

    def _constant_math(self, function: Callable[..., Any], text: str, *values: object) -> Scalar:
        if folded := fold(function, *map(self.as_scalar, values)):
            return folded
        raise self.builder.refusal(
            f"`{text}` is only supported on constants",
            _MATH_REMEDIES.get(
                function.__name__, "compute a table outside the kernel, and index it"
            ),
        )

    def _extreme(self, op: Op, *values: object) -> Scalar:
        if len(values) == 1 and isinstance(values[0], tuple) and values[0]:
            values = values[0]
        elif len(values) < 2:
            raise self.builder.refusal(
                "`min` and `max` need two numbers or more", "loop over an array"
            )
        return reduce(partial(self.arithmetic.extreme, op), map(self.as_scalar, values))

    def _length(self, value: object, /) -> Scalar:
        return Scalar.of(len(value)) if isinstance(value, tuple) else self.as_array(value).length

    def _element(self, spelling: object) -> ScalarType:
        if not isinstance(spelling, ScalarType | type):
            raise self.builder.refusal(
                f"expected the elements' type, not {describe(spelling)}",
                "the type comes first, as in `zeros(i32, 16)`",
            )
        with self.builder.placing_errors():
            return element_type(spelling)

    def _local(self, name: str, cleared: bool, element: object, /, *sizes: object) -> object:
        wanted = self._element(element)
        if not sizes:
            raise self.builder.refusal("a local array needs a size", "write, say, `zeros(i32, 16)`")
        shape = [self.constant(item, "an array's size") for item in sizes]
        with self.builder.placing_errors():
            layout = Layout(array_type(wanted, *shape))
        name = self.storage.unique(name or "local")
        array = self.storage.declare(name, Place.LOCAL, layout, Scalar.of(shape[0]))
        if cleared:
            count = math.prod(shape)
            self.clear(
                ArrayReference(Layout(ArrayType(wanted, count)), array.pointer, Scalar.of(count))
            )
        return array

    def _fifo(self, name: str, /, element: object, depth: object = None) -> Queue:
        layout = Layout(ArrayType(self._element(element), None))
        slots = None if depth is None else self.constant(depth, "a depth")
        return Channels(self).make(name, layout, slots)

    def _decoupled(self, name: str, /, array: object, depth: object = DEFAULT_DEPTH) -> Queue:
        source = self.as_array(array)
        return Channels(self).make(name, source.layout, self.constant(depth, "a depth"), source)
