"""Runs each kernel call natively, then in an executor, and compares the two."""

import re
import signal
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import networkx as nx
import numpy as np

from hlsgen.errors import Error, Failure, Refused
from hlsgen.frontend.c.channels import Key, is_channel_function
from hlsgen.frontend.c.kernel import Kernel
from hlsgen.frontend.c.llvm.module import symbols_in
from hlsgen.frontend.c.llvm.syntax import plain
from hlsgen.frontend.c.native import faults
from hlsgen.frontend.c.native.arguments import Arguments
from hlsgen.frontend.c.native.comparison import Comparison
from hlsgen.frontend.c.native.instrument import Instrumented, queue_key
from hlsgen.frontend.c.native.process import Process
from hlsgen.frontend.c.native.trace import Trace
from hlsgen.frontend.c.objects import Objects
from hlsgen.ir.calls import Call, Executor
from hlsgen.ir.storage import Channel, Place
from hlsgen_rtl.ports import Span

_NO_LIMIT = 2**63


class Checker:
    def __init__(
        self,
        kernel: Kernel,
        objects: Objects,
        channels: Mapping[Key, Channel],
        may_alias: Sequence[Sequence[str]],
    ) -> None:
        for symbol, text in kernel.flat.module.variables.items():
            if re.match(r"(\w+ )*thread_local", text):
                raise Refused(
                    f"the program cannot be run, because `{plain(symbol)}` is thread-local",
                    remedy="make it an ordinary variable",
                )
        self._kernel = kernel
        self._objects = list(objects)
        instrumented = Instrumented(kernel, objects)
        self._sites = instrumented.sites
        groups: nx.utils.UnionFind[str] = nx.utils.UnionFind()
        for names in may_alias:
            groups.union(*names)
        numbers = {each.name: number for number, each in enumerate(objects)}
        symbols = set(symbols_in(instrumented.text))
        self._settings = {
            "program": instrumented.text,
            "frame_size": kernel.signature.frame_size,
            "loops": instrumented.loop_count,
            "channels": [plain(symbol) for symbol in symbols if is_channel_function(symbol)],
            "queues": [(queue_key(key), (each.width + 7) // 8) for key, each in channels.items()],
            "objects": [
                (
                    -1 if each.size is None else each.size,
                    numbers[groups[each.name]],
                    each.place is Place.OUTSIDE,
                    each.place is Place.LOCAL,
                    each.place is Place.STATIC,
                )
                for each in objects
            ],
        }
        self._library: Process | None = None
        """Serves calls from Python, and keeps the program's variables between them."""

    def run_program(self, argv: Sequence[bytes], execute: Executor, limit: int) -> int:
        process = Process(self._settings)
        try:
            process.send("main", list(argv), min(limit, _NO_LIMIT))
            while (message := process.receive())[0] == "enter":
                self._check(process, execute, limit)
        finally:
            process.close()
        if message[0] == "exited" and message[1] >= 0:
            return int(message[1])
        raise self._error(message, limit, inside=False)

    def call(self, arguments: Arguments, execute: Executor, limit: int) -> Any:
        process = self._library = self._library or Process(self._settings)
        try:
            process.send("call", *arguments.message(), min(limit, _NO_LIMIT))
            if (message := process.receive())[0] != "enter":
                raise self._error(message, limit, inside=False)
            trace = self._check(process, execute, limit)
        except BaseException:
            self.close()
            raise
        return arguments.finish(trace)

    def close(self) -> None:
        if self._library is not None:
            self._library.close()
            self._library = None

    def _check(self, process: Process, execute: Executor, limit: int) -> Trace:
        message = process.receive()
        if message[0] != "trace":
            raise self._error(message, limit, inside=True)
        trace, signature = Trace(*message[1:]), self._kernel.signature
        outside = [
            (each.name, extent)
            for each, extent in zip(self._objects, trace.extents, strict=True)
            if each.place is Place.OUTSIDE
        ]
        memory = [bytearray(stretch.before.data) for stretch in trace.stretches]
        call = Call(
            {s.name: s.read(trace.frame) for s in signature.parameters if s.element is None},
            {name: extent.base for name, extent in outside},
            [
                Span(stretch.address, memoryview(data))
                for stretch, data in zip(trace.stretches, memory, strict=True)
            ],
            {name: extent.size for name, extent in outside if extent.size >= 0},
        )
        results = execute(call)
        comparison = Comparison(trace, self._objects, self._sites, partial(_repeat, process))
        for stretch, data in zip(trace.stretches, memory, strict=True):
            comparison.check_memory(stretch, np.frombuffer(data, np.uint8))
        if signature.result.ctype.width:
            comparison.check_result(signature.result, results[0])
        process.send("proceed")
        return trace

    def _error(self, message: tuple[Any, ...], limit: int, inside: bool) -> Error:
        match message:
            case ("fault", kind, site, *details):
                location = self._sites[site].location
                return faults.explain(kind, location, details, self._objects, limit)
            case ("stray",):
                return Refused(
                    "the program uses a channel outside the kernel",
                    remedy="call the `hls_` functions only from the kernel and its helpers",
                )
        status = message[1]
        ending = f"exited with status {status}"
        if status < 0:
            verb = "aborted" if -status == signal.SIGABRT else "crashed"
            ending = f"{verb} ({signal.Signals(-status).name})"
        if inside:
            location = self._kernel.signature.location
            return Failure(f"the program {ending} while it ran the kernel in software", location)
        return Failure(f"the program {ending} in its own code, outside the kernel")


def _repeat(process: Process, filler: int) -> Trace | None:
    process.send("repeat", filler)
    message = process.receive()
    return Trace(*message[1:]) if message[0] == "trace" else None
