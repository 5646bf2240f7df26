"""Translates `with tasks():`. Each task becomes the arm of a branch that is always taken."""

import ast
from collections import Counter
from typing import TYPE_CHECKING

from hlsgen.frontend.python import intervals
from hlsgen.frontend.python.flow import Path, Variables
from hlsgen.frontend.python.iteration import Iterations
from hlsgen.frontend.python.terms import Op, Step, Term
from hlsgen.frontend.python.values import Conflict
from hlsgen.ir.tasks import Task
from hlsgen.language import task_blocks

if TYPE_CHECKING:
    from hlsgen.frontend.python.statements import Statements

_SHARED = Conflict("one task's value or another's", "give each task a variable of its own")


class TaskBlock:
    def __init__(self, translator: "Statements", node: ast.With) -> None:
        self._translator, self._node, self._frame = translator, node, translator.frame
        self._number = len(translator.tasks)
        self._results: Variables = {}
        self._writers = Counter[str]()
        self._ends = True

    def translate(self) -> None:
        frame, translator = self._frame, self._translator
        task_blocks.check_block(self._node, frame.definition)
        for statement in self._node.body:
            self._add([statement])
        shared = {name: _SHARED for name, count in self._writers.items() if count > 1}
        frame.variables = frame.variables | self._results | shared
        if not self._ends:
            translator.stop()

    def _add(self, body: list[ast.stmt]) -> None:
        first, translator = body[0], self._translator
        translator.at(first)
        if body[1:] or not task_blocks.makes_several(first, self._frame.definition):
            self._task(body)
            return
        assert isinstance(first, ast.For)
        iteration = Iterations(translator).of(first.iter)
        translator.at(first)
        for item in translator.each_of(iteration, first):
            translator.assign(first.target, item)
            self._add(first.body)

    def _task(self, body: list[ast.stmt]) -> None:
        translator, frame, builder = self._translator, self._frame, self._translator.builder
        place, before, outer = builder.location, frame.variables, translator.stops
        task = Task(self._name(task_blocks.title(body)), self._number, place)
        translator.tasks.append(task)
        arm, never = Step(), Step()
        builder.branch(Term(Op.INPUT, [], place, task, intervals.BIT), arm, never)
        translator.stops = stops = [Path(builder.enter(never), {})]
        builder.enter(arm)
        frame.variables = dict(before)
        with builder.nested():
            translator.run(body)
        own = {x: frame.variables[x] for x in task_blocks.assigned(body) if x in frame.variables}
        self._ends &= builder.is_reachable
        builder.location = place
        after = translator.flow.merge(translator.flow.leave(own) + stops)
        self._results |= after
        self._writers.update(own.keys())
        frame.variables, translator.stops = before, outer

    def _name(self, title: str) -> str:
        taken = {task.name for task in self._translator.tasks}
        names = (f"{title}_{number}" for number in range(2, len(taken) + 3))
        return next(name for name in (title, *names) if name not in taken)
