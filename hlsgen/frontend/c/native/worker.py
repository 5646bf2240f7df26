"""The child process: compiles the program with LLVM, runs it, and reports each kernel call.

It is run as a script, and imports nothing of hlsgen, so that it starts quickly. Its one argument
is a socket's descriptor. Messages are tuples that begin with a word.

To here: `program` and the settings, then `main` or any number of `call`s. After each `trace`:
`repeat` any number of times, then `proceed`.
From here: `undefined` or `loaded`; then `enter`, `trace`, `fault`, `crashed` (a repeat did),
`stray` (a channel was used outside the kernel) and `broken` (a fault of our own).
"""

import ctypes
import mmap
import os
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_int, c_int64, c_uint64, c_void_p
from multiprocessing.connection import Connection
from typing import Any, NoReturn

import llvmlite.binding as llvm

PAGE = 4096
_LARGEST_GAP = 1 << 24
"""What lies between the touched parts of an array is sent along, up to this many bytes."""
_ALLOCATORS = ("malloc", "calloc", "posix_memalign", "aligned_alloc", "memalign")


def _words(*names: str) -> list[tuple[str, Any]]:
    return [(name, c_uint64) for name in names]


class _Object(ctypes.Structure):
    _fields_ = (
        ("base", c_uint64),
        ("size", c_int64),
        *_words("group", "logged", "filled", "kept", "low", "high", "saved"),
    )


class _Page(ctypes.Structure):
    _fields_ = (
        *_words("next", "next_in_bucket", "address", "written"),
        ("before", ctypes.c_uint8 * PAGE),
        ("writer", ctypes.c_uint32 * PAGE),
    )


class _Queue(ctypes.Structure):
    _fields_ = _words("key", "item_size", "head", "tail", "capacity", "bytes")


_Fault = CFUNCTYPE(None, *[c_int64] * 5)


class _State(ctypes.Structure):
    _fields_ = (
        ("fault", _Fault),
        ("objects", POINTER(_Object)),
        ("queues", POINTER(_Queue)),
        ("iterations", POINTER(c_uint64)),
        *_words("object_count", "queue_count", "loop_count", "limit", "pages", "misaligned"),
        ("pipe", c_int64 * 2),
    )


def _compile(module: Any) -> Any:
    machine = llvm.Target.from_default_triple().create_target_machine(opt=0, jit=True)
    engine = llvm.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    return engine


@contextmanager
def _reporting_to(parent: Connection) -> Iterator[None]:
    """An exception must neither pass for the program's exit, nor be lost in a callback."""
    try:
        yield
    except (EOFError, ConnectionError):
        os._exit(0)
    except Exception:
        parent.send(("broken", traceback.format_exc()))
        os._exit(0)


class Worker:
    def __init__(self, parent: Connection, settings: dict[str, Any]) -> None:
        self._parent = parent
        self._libc = ctypes.CDLL(None)
        self._lock = threading.Lock()
        self._frame_size = settings["frame_size"]
        self._callbacks = {
            "hlsgen_divert": CFUNCTYPE(None, c_void_p)(self._divert),
            "atexit": CFUNCTYPE(c_int, c_void_p)(self._at_exit),
            **dict.fromkeys(settings["channels"], CFUNCTYPE(None)(lambda: self._stop("stray"))),
        }
        self._link(settings["runtime"], settings["program"])
        objects = [_Object(0, *fields) for fields in settings["objects"]]
        queues = [_Queue(*fields) for fields in settings["queues"]]
        self._state = state = _State.from_address(self._address("hlsgen_state"))
        state.fault = _Fault(lambda *details: self._stop("fault", *details))
        state.object_count, state.queue_count = len(objects), len(queues)
        state.objects = self._objects = (_Object * len(objects))(*objects)
        state.queues = (_Queue * len(queues))(*queues)
        state.loop_count = settings["loops"]
        state.iterations = (c_uint64 * state.loop_count)()
        state.pipe[:] = os.pipe()

    def _link(self, runtime_text: str, program_text: str) -> None:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        llvm.initialize_native_asmparser()
        runtime, program = (llvm.parse_assembly(text) for text in (runtime_text, program_text))
        if sys.platform == "linux":
            for library in ("libm.so.6", "libgcc_s.so.1"):
                llvm.load_library_permanently(library)
        self._runtime = _compile(runtime)
        for value in (*runtime.functions, *runtime.global_variables):
            if value.name.startswith("hlsgen_"):
                llvm.add_symbol(value.name, self._address(value.name))
        for name in _ALLOCATORS:
            llvm.add_symbol(name, self._address(f"hlsgen_{name}"))
        for name, callback in self._callbacks.items():
            llvm.add_symbol(name, ctypes.cast(callback, c_void_p).value)
        undefined = [
            value.name
            for value in (*program.functions, *program.global_variables)
            if value.is_declaration
            and not value.name.startswith("llvm.")
            and not llvm.address_of_symbol(value.name.lstrip("\1"))
        ]
        if undefined:
            self._stop("undefined", undefined)
        self._program = _compile(program)

    def _address(self, name: str) -> int:
        return int(self._runtime.get_global_value_address(name))

    def _at_exit(self, function: int) -> int:
        """glibc keeps `atexit` in a static library."""
        return int(self._libc["__cxa_atexit"](c_void_p(function), None, None))

    def _stop(self, *message: object) -> NoReturn:
        try:
            self._parent.send(message)
        finally:
            os._exit(0)

    def main(self, arguments: list[bytes], limit: int) -> NoReturn:
        self._state.limit = limit
        for number in (signal.SIGINT, signal.SIGPIPE):
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
        vectors = [arguments, [b"=".join(item) for item in os.environb.items()]]
        argv, environment = ((c_char_p * (len(vector) + 1))(*vector) for vector in vectors)
        self._program.run_static_constructors()
        address = self._program.get_function_address("main")
        status = CFUNCTYPE(c_int, c_int, c_void_p, c_void_p)(address)(
            len(arguments), argv, environment
        )
        self._program.run_static_destructors()
        self._libc.exit(status)
        raise AssertionError("exit returned")

    def call(
        self, frame: bytes, buffers: list[bytes], pointers: list[tuple[int, ...]], limit: int
    ) -> None:
        """Each pointer is: its place in the frame, its object, its buffer, its offset, its size."""
        self._state.limit = limit
        regions = [mmap.mmap(-1, len(data) + 1) for data in buffers]
        for region, data in zip(regions, buffers, strict=True):
            region.write(data)
        arguments = ctypes.create_string_buffer(frame, len(frame))
        for slot, number, buffer, offset, size in pointers:
            start = ctypes.addressof(ctypes.c_char.from_buffer(regions[buffer]))
            c_uint64.from_buffer(arguments, slot).value = start + offset
            self._objects[number].size = size
        self._divert(ctypes.addressof(arguments))

    def _divert(self, frame: int) -> None:
        with self._lock, _reporting_to(self._parent):
            self._libc.fflush(None)
            self._parent.send(("enter",))
            self._parent.send(self._trace(frame, 0))
            while (message := self._parent.recv())[0] == "repeat":
                self._repeat(frame, message[1])

    def _trace(self, frame: int, fill: int) -> tuple[Any, ...]:
        run = CFUNCTYPE(None, c_void_p, c_void_p, c_int)(self._address("hlsgen_run"))
        run(self._program.get_function_address("hlsgen.runner"), frame, fill)
        save_page = CFUNCTYPE(c_void_p, c_uint64)(self._address("hlsgen_page"))
        for each in self._objects:
            if each.logged and (each.size >= 0 or each.high - each.low <= _LARGEST_GAP):
                end = max(each.high, each.base + each.size)
                for address in range(each.low - each.low % PAGE, end, PAGE):
                    if not save_page(address):
                        break
        pages, link = {}, self._state.pages
        while link:
            page = _Page.from_address(link)
            stores = (ctypes.string_at(page.address, PAGE), bytes(page.writer))
            pages[page.address] = (bytes(page.before), stores if page.written else None)
            link = page.next
        extents = [(each.base, each.size, each.low, each.high) for each in self._objects]
        contents = ctypes.string_at(frame, self._frame_size)
        return "trace", contents, extents, pages, self._state.misaligned

    def _repeat(self, frame: int, fill: int) -> None:
        """Runs the last call again in a fork, with other bytes in uninitialised variables."""
        if fork := os.fork():
            if os.waitpid(fork, 0)[1]:
                self._parent.send(("crashed",))
            return
        CFUNCTYPE(None)(self._address("hlsgen_undo"))()
        self._stop(*self._trace(frame, fill))


def _serve(parent: Connection) -> None:
    with _reporting_to(parent):
        worker = Worker(parent, parent.recv()[1])
        parent.send(("loaded",))
        while (message := parent.recv())[0] == "call":
            worker.call(*message[1:])
        worker.main(*message[1:])


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
