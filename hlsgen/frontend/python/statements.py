"""Translates statements. Every loop is tested once before it, and then at the end of its body."""

import ast
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from hlsgen.frontend.python.calls import Calls
from hlsgen.frontend.python.expressions import Frame
from hlsgen.frontend.python.flow import Forecast, Path
from hlsgen.frontend.python.iteration import Iteration, Iterations
from hlsgen.frontend.python.tasks import TaskBlock
from hlsgen.frontend.python.terms import Op, Step
from hlsgen.frontend.python.values import ArrayReference, Scalar, describe
from hlsgen.ir.directives import FULLY, Directives
from hlsgen.ir.tasks import Task
from hlsgen.language import endless, task_blocks
from hlsgen.language.definitions import Definition
from hlsgen.language.types import ArrayType, Declared, ScalarType

_RESULT = ".result"
_UNSUPPORTED: dict[type[ast.AST], tuple[str, str]] = {
    ast.Raise: ("`raise`", "use `assert`, or return a status"),
    ast.Try: ("`try`", "test for the case with `if`"),
    ast.Match: ("`match`", "use `if` and `elif`"),
    ast.Delete: ("`del`", "remove it"),
    ast.Import: ("`import` inside a kernel", "move it to the top of the file"),
    ast.ImportFrom: ("`import` inside a kernel", "move it to the top of the file"),
    ast.FunctionDef: ("a function inside a kernel", "define the helper outside"),
    ast.ClassDef: ("a class inside a kernel", "move it outside"),
}


class Statements(Calls):
    def __init__(self, kernel: Definition, forecast: Forecast) -> None:
        super().__init__(kernel, forecast)
        self.tasks: list[Task] = []
        self._has_stopped = False
        """The last statement never ends."""
        self._bare_calls: set[ast.Call] = set()
        """Those that are statements, and so need not return."""

    def inline(self, frame: Frame, arguments: dict[str, object]) -> object:
        outer, self.frame = self.frame, frame
        definition, called_at = frame.definition, self.builder.location
        for parameter in definition.parameters:
            self._assign_name(parameter.arg, arguments[parameter.arg], parameter)
        self.run(definition.body)
        if self.builder.is_reachable:
            self.at(definition.tree)
            self._return(self._missing(definition.result))
        self.builder.location = called_at
        is_bare = frame.caller is None or frame.key[-1] in self._bare_calls
        if not frame.returns and (definition.result is not None or not is_bare):
            raise self.builder.refusal(
                f"`{definition.name}` never returns, so it has no result",
                "give its loop a way out, or `put` its results to an OutStream",
            )
        self.frame = outer
        return self.flow.merge(frame.returns).get(_RESULT)

    def _missing(self, wanted: Declared) -> object:
        """Software fails if it runs off the end of a function that has a result."""
        if isinstance(wanted, tuple):
            return tuple(self._missing(item) or Scalar.of(0) for item in wanted)
        return Scalar.undefined() if isinstance(wanted, ScalarType) else None

    def _return(self, value: object) -> None:
        definition = self.frame.definition
        if self.frame.caller is None and definition.result is None and value is not None:
            raise self.builder.refusal(
                f"`{definition.name}` returns a value, but declares no result",
                "annotate it, as in `-> i32`",
            )
        result = self._governed(value, definition.result)
        self.frame.returns += self.flow.leave({_RESULT: result})

    def _governed(self, value: object, wanted: Declared) -> object:
        match wanted:
            case ScalarType():
                return self.arithmetic.convert(self.as_scalar(value), wanted)
            case tuple():
                return tuple(map(self._governed, self._unpack(value, len(wanted)), wanted))
            case ArrayType():
                array = self.as_array(value)
                if array.table is None and array.type.element != wanted.element:
                    raise self.builder.refusal(
                        f"expected an {wanted}, not {describe(array)}",
                        "correct the annotation, or leave it out to take any array",
                    )
        return value

    def _unpack(self, value: object, count: int) -> list[object]:
        if isinstance(value, ArrayReference) and value.type.length == count:
            return [self.storage.item(value, Scalar.of(index)) for index in range(count)]
        if not isinstance(value, tuple) or len(value) != count:
            raise self.builder.refusal(
                f"expected {count} values, not {describe(value)}", "make them agree"
            )
        return list(value)

    def _assign_name(self, name: str, value: object, node: ast.AST) -> None:
        value = self._governed(value, self.frame.definition.types.get(name))
        self.frame.variables[name] = self._named(value, name, node)

    def _named(self, value: object, name: str, node: ast.AST) -> object:
        if isinstance(value, tuple):
            return tuple(self._named(item, name, node) for item in value)
        if not isinstance(value, Scalar) or value.constant is not None or not value.kind.types:
            return value
        if value.kind.format or value.term.op is Op.WRAP:
            value.term.name = value.term.name or name
            return value
        term = self.builder.add(Op.NAME, value.term, name=name, watch=self.watch(node, name))
        return replace(value, term=term)

    def assign(self, target: ast.expr, value: object) -> None:
        self.at(target)
        match target:
            case ast.Name(name):
                self._assign_name(name, value, target)
            case ast.Tuple(parts) | ast.List(parts):
                for part in parts:
                    if isinstance(part, ast.Starred):
                        self.evaluate(part)
                for part, item in zip(parts, self._unpack(value, len(parts)), strict=True):
                    self.assign(part, item)
            case ast.Subscript():
                self.storage.store(*self.place(*self.element(target)), self.as_scalar(value))
            case _:
                raise self.builder.refusal(
                    "an attribute cannot be assigned", "use a variable or an array"
                )

    def run(self, body: Iterable[ast.stmt]) -> None:
        for statement in body:
            if self.builder.is_reachable:
                self.at(statement)
                self._has_stopped = False
                self._statement(statement)
            elif self._has_stopped and not isinstance(statement, ast.Pass | ast.Return):
                raise endless.never_runs(self.frame.definition.locate(statement))

    def stop(self) -> None:
        """Ends a path that is never taken. In a task it must still lead to the next task."""
        paths, self._has_stopped = self.flow.leave({}), True
        if self.stops is not None:
            self.stops += paths

    def _statement(self, node: ast.stmt) -> None:
        frame = self.frame
        match node:
            case ast.Assign(targets, value):
                self._assign_all(targets, value)
            case ast.AugAssign(ast.Subscript() as target, _, operand):
                array, index = self.place(*self.element(target))
                old = self.as_scalar(self.storage.item(array, index))
                self.storage.store(array, index, self.operate(old, node, operand))
            case ast.AugAssign(target, _, operand):
                self.assign(target, self.operate(self.scalar(target), node, operand))
            case ast.Expr(ast.Call() as value):
                self._bare_calls.add(value)
                self.call(value, "")
            case ast.Expr(value):
                self.evaluate(value)
            case ast.If():
                self._if(node)
            case ast.While():
                self._while(node)
            case ast.For():
                self._for(node)
            case ast.With():
                TaskBlock(self, node).translate()
            case ast.Break():
                frame.breaks += self.flow.leave(frame.variables)
            case ast.Continue():
                frame.continues += self.flow.leave(frame.variables)
            case ast.Return(result):
                self._return(result and self.evaluate(result))
            case ast.Pass() | ast.Assert():
                pass
            case _:
                what, remedy = _UNSUPPORTED.get(
                    type(node), ("this statement", "see docs/language.md")
                )
                raise self.builder.refusal(f"{what} is not supported", remedy)

    def _assign_all(self, targets: list[ast.expr], source: ast.expr) -> None:
        value = self._evaluate_for(targets[0], source)
        for target in targets:
            self.assign(target, value)

    def _evaluate_for(self, target: ast.expr, source: ast.expr) -> object:
        """Names new arrays and channels after their variables."""
        match target, source:
            case ast.Tuple(parts), ast.Tuple(items) if len(parts) == len(items):
                return tuple(map(self._evaluate_for, parts, items))
        return self.evaluate(source, target.id if isinstance(target, ast.Name) else "")

    def _split(self, condition: Scalar, if_true: Step) -> list[Path]:
        """Leads to `if_true` if the condition holds, and gives the path on which it does not."""
        if condition.constant is not None:
            self.builder.step.successors = [if_true]
            return []
        if_false = Step()
        self.builder.branch(condition.term, if_true, if_false)
        return [Path(self.builder.enter(if_false), dict(self.frame.variables))]

    def _if(self, node: ast.If) -> None:
        frame, builder = self.frame, self.builder
        condition = self.condition(node.test)
        if condition.constant is not None:
            self.run(node.body if condition.constant else node.orelse)
            return
        self.at(node)
        arms, before, paths = [Step(), Step()], frame.variables, []
        builder.branch(condition.term, *arms)
        with builder.nested():
            for arm, body in zip(arms, (node.body, node.orelse), strict=True):
                builder.enter(arm)
                frame.variables = dict(before)
                self.run(body)
                paths += self.flow.leave(frame.variables)
        self.at(node)
        frame.variables = self.flow.merge(paths)

    def _loop(
        self,
        node: ast.While | ast.For | None,
        entered: Scalar,
        body: Callable[[], None],
        repeats: Callable[[], Scalar],
        directives: Directives,
        trips: int | None = None,
    ) -> None:
        """`node` is None for a loop of our own, which assigns no variable."""
        frame, builder, flow = self.frame, self.builder, self.flow
        location, otherwise = builder.location, node.orelse if node else []
        if entered.constant == 0:
            self.run(otherwise)
            return
        entry, top = Step(), Step(loop=location, directives=directives)
        finished = self._split(entered, entry)
        builder.enter(entry)
        outer = frame.breaks, frame.continues
        frame.breaks, frame.continues = [], []
        returns = len(frame.returns)
        loop = flow.open_loop((frame.key, node), frame.variables, _assigned(node), top)
        frame.variables = loop.variables
        with builder.looping(directives, trips):
            body()
        builder.location = location
        frame.variables = flow.merge(frame.continues + flow.leave(frame.variables))
        if builder.is_reachable:
            again = repeats()
            builder.location = location
            if again.constant == 0:
                finished += flow.leave(frame.variables)
            else:
                flow.close_loop(loop, frame.variables)
                if again.constant and not frame.breaks and len(frame.returns) == returns:
                    self._repeat_for_ever(top)
                else:
                    finished += self._split(again, top)
        broken = frame.breaks
        frame.breaks, frame.continues = outer
        if otherwise:
            frame.variables = flow.merge(finished)
            self.run(otherwise)
            finished = flow.leave(frame.variables)
        builder.location = location
        frame.variables = flow.merge(finished + broken)

    def _repeat_for_ever(self, top: Step) -> None:
        self.builder.branch(Scalar.of(1).term, top, never := Step())
        self.builder.enter(never)
        self.stop()

    def _while(self, node: ast.While) -> None:
        def repeats() -> Scalar:
            key, self.frame.key = self.frame.key, (*self.frame.key, node)
            condition = self.condition(node.test)
            self.frame.key = key
            return condition

        entered = self.condition(node.test)
        self.at(node)
        self._loop(node, entered, lambda: self.run(node.body), repeats, Directives())

    def _for(self, node: ast.For) -> None:
        def body(item: object) -> None:
            self.assign(node.target, item)
            self.run(node.body)

        iteration = Iterations(self).of(node.iter)
        self.at(node)
        is_unrolled = iteration.directives.unroll == FULLY and iteration.trips is not None
        if iteration.is_listed or (is_unrolled and self.forecast.expands):
            self._expand(node, iteration, body)
        else:
            self.forecast.could_expand |= is_unrolled
            self._count(node, iteration, body)

    def each_of(self, iteration: Iteration, node: ast.AST) -> Iterator[object]:
        """The items, with the counter as a constant. What is made meanwhile is each one's own."""
        if iteration.trips is None:
            raise self.builder.refusal(
                "the number of items here must be a constant",
                "use constants of the module, or write a loop",
            )
        frame, key = self.frame, self.frame.key
        for number in range(iteration.trips):
            self.builder.count_work()
            frame.key = (*key, node, number)
            yield iteration.item(
                Scalar.of(iteration.start.constant + number * iteration.step.constant)
            )
        frame.key = key

    def _expand(self, node: ast.For, iteration: Iteration, body: Callable[[object], None]) -> None:
        frame, flow, key = self.frame, self.flow, self.frame.key
        outer, frame.breaks = (frame.breaks, frame.continues), []
        for number, item in enumerate(self.each_of(iteration, node), 1):
            frame.continues = []
            body(item)
            self.at(node)
            frame.variables = flow.merge(frame.continues + flow.leave(frame.variables))
            if not self.builder.is_reachable:
                if self._has_stopped and not frame.breaks and number != iteration.trips:
                    raise endless.never_runs(self.builder.location)
                break
        broken, frame.key = frame.breaks, key
        frame.breaks, frame.continues = outer
        self.run(node.orelse)
        frame.variables = flow.merge(flow.leave(frame.variables) + broken)

    def comprehension(self, node: ast.ListComp, name: str) -> tuple[object, ...]:
        frame, outer = self.frame, self.frame.variables
        frame.variables = dict(outer)
        items: list[object] = []

        def make(loops: list[ast.comprehension]) -> None:
            if not loops:
                items.append(self.evaluate(node.elt, name and f"{name}_{len(items)}"))
                return
            if loops[0].ifs:
                raise self.builder.refusal("a comprehension cannot have an `if`", "write a loop")
            for item in self.each_of(Iterations(self).of(loops[0].iter), loops[0]):
                self.assign(loops[0].target, item)
                make(loops[1:])

        make(node.generators)
        frame.variables = outer
        return tuple(items)

    def clear(self, array: ArrayReference) -> None:
        def body(index: object) -> None:
            self.storage.store(array, self.as_scalar(index), Scalar.of(0))

        self._count(None, Iteration.counting(array.length, lambda index: index), body)

    def _count(
        self, node: ast.For | None, iteration: Iteration, body: Callable[[object], None]
    ) -> None:
        builder, goes_on = self.builder, Iterations(self).goes_on
        start, stop, step = iteration.start.term, iteration.stop.term, iteration.step.term
        counters = []

        def begin() -> None:
            # Until the body is known to have an end, the counter is taken to stay at its start.
            counters.append(builder.add(Op.COUNTER, start, start, stop, step))
            builder.steps[-2].passed.append((counters[0], start))
            body(iteration.item(Scalar(counters[0])))

        def advance() -> Scalar:
            following = counters[0].operands[1] = builder.add(Op.ADVANCE, counters[0], step, stop)
            builder.step.passed.append((counters[0], following))
            return Iterations(self).repeats(iteration, Scalar(following))

        entered = goes_on(iteration, iteration.start)
        self._loop(node, entered, begin, advance, iteration.directives, iteration.trips)


def _assigned(loop: ast.While | ast.For | None) -> list[str]:
    if loop is None:
        return []
    return task_blocks.assigned(
        [loop.target, *loop.body] if isinstance(loop, ast.For) else loop.body
    )
