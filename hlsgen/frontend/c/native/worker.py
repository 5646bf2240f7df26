"""The child process: compiles the program with LLVM, runs it, and reports each kernel call.

It is run as a script, and imports nothing of hlsgen, so that it starts quickly. Messages are
tuples that begin with a word. Its one argument is the descriptor of a socket, on which it takes
`program` and the settings, answers `undefined` or `loaded`, and takes `main` or any number of
`call`s.

The program may fork, or close every descriptor, so each kernel call makes a connection of its own.
On that it sends `enter`, then `fault` or `trace`. It then takes any number of `repeat`s, each
answered with at most one of those two and `repeated`, and at last `proceed`. It may also send
`stray` or `bodiless` (only the kernel may use a channel, or such an external function), and
`broken` (a fault of our own).

A call that could not be undone is tried in forks: its `repeat`s and `proceed` come right after
`enter`. Those bring the circuit's answers to the kernel's polls.

While the kernel runs, it may send `modelled`, with calls of external functions to be checked, and
`unmodelled`, with one of a function that has no body. The answer to that is its `result`.
"""

import ctypes
import fcntl
import mmap
import os
import signal
import socket
import sys
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_int, c_int64, c_uint64, c_void_p
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, NoReturn

import llvmlite.binding as llvm

PAGE = 4096
"""As in runtime.c."""
_LARGEST_GAP = 1 << 24
"""What lies between the touched parts of an array is sent along, up to this many bytes.

Copying and pickling that many takes about 30 ms, for each call.
"""
_MOST_MODELLED = 1 << 16
"""Calls of external functions that are kept until they are sent."""
_ALLOCATORS = ("malloc", "calloc", "posix_memalign", "aligned_alloc", "memalign")


def _words(*names: str) -> list[tuple[str, Any]]:
    return [(name, c_uint64) for name in names]


class _Object(ctypes.Structure):
    _fields_ = (
        ("size", c_int64),
        *_words("group", "logged", "kept", "exposed", "per_task", "base", "low", "high"),
        *_words("saved", "capacity", "tags"),
    )


class _Page(ctypes.Structure):
    _fields_ = (
        *_words("next", "next_in_bucket", "address", "written"),
        ("before", ctypes.c_uint8 * PAGE),
        ("writer", ctypes.c_uint32 * PAGE),
    )


class _Queue(ctypes.Structure):
    _fields_ = _words("decoupled", "number", "item_size", "head", "tail", "capacity", "bytes")


class _Stream(ctypes.Structure):
    _fields_ = _words(
        *("next", "address", "item_size", "head", "tail", "capacity"),
        *("head_before", "tail_before", "bytes"),
    )

    def report(self) -> tuple[int, bytes, int, bytes]:
        """An item's size, all that it held, the bytes that were taken, and what was put."""
        held = ctypes.string_at(self.bytes + self.head_before, self.tail_before - self.head_before)
        put = ctypes.string_at(self.bytes + self.tail_before, self.tail - self.tail_before)
        return self.item_size, held, self.head - self.head_before, put


class _Answers(ctypes.Structure):
    _fields_ = (("bytes", c_char_p), *_words("count", "given"))

    count: int
    given: int

    def extend(self, more: bytes) -> None:
        address = c_void_p.from_buffer(self).value or 0
        self.bytes = whole = ctypes.string_at(address + self.given, self.count - self.given) + more
        self.count, self.given = len(whole), 0


_Fault = CFUNCTYPE(None, *[c_int64] * 5)
_Action = CFUNCTYPE(None)
_Modelled = CFUNCTYPE(None, c_uint64, c_uint64, POINTER(c_uint64))
_Unmodelled = CFUNCTYPE(c_uint64, c_uint64, c_uint64, POINTER(c_uint64))
_Leave = CFUNCTYPE(c_int64, c_void_p)


class _State(ctypes.Structure):
    _fields_ = (
        ("fault", _Fault),
        ("enter", _Action),
        ("leave", _Leave),
        ("objects", POINTER(_Object)),
        ("queues", POINTER(_Queue)),
        ("iterations", POINTER(c_uint64)),
        *_words("object_count", "queue_count", "loop_count", "limit", "pages", "misaligned"),
        ("pipe", c_int64 * 2),
        ("ports", POINTER(POINTER(_Stream))),
        ("first_ports", POINTER(c_uint64)),
        ("answers", POINTER(_Answers)),
        *_words("port_count", "has_streams", "replays", "is_endless"),
        *_words("has_new_arguments", "has_restarted", "kernel_works", "resume"),
    )


def _compile(module: Any) -> Any:
    machine = llvm.Target.from_default_triple().create_target_machine(opt=0, jit=True)
    engine = llvm.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    return engine


def _set_apart(descriptor: int) -> int:
    """Moves it off the standard streams, which the program may have closed and still print to."""
    moved = fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, 3)
    os.close(descriptor)
    return moved


def _silence(keep: set[int]) -> None:
    """Only the first run of a call may be seen to print."""
    nowhere = os.open(os.devnull, os.O_WRONLY)
    for descriptor in set(map(int, os.listdir("/dev/fd"))) - keep - {nowhere}:
        os.dup2(nowhere, descriptor)


class Worker:
    def __init__(self, control: Connection, settings: dict[str, Any]) -> None:
        self._parent: Connection | None = control
        """The connection on which the parent is listening now, if there is one."""
        self._settings = settings
        self._libc = ctypes.CDLL(None)
        self._is_constructed = False
        self._filler: int | None = None
        """Set only in the fork that repeats a call."""
        self._modelled: dict[tuple[int, ...], None] = {}
        self._callbacks = {
            "atexit": CFUNCTYPE(c_int, c_void_p)(self._at_exit),
            **dict.fromkeys(settings["channels"], _Action(lambda: self._stop("stray"))),
            **{x: _Action(partial(self._stop, "bodiless", x)) for x in settings["bodiless"]},
            "hlsgen_modelled": _Modelled(self._note_modelled),
            "hlsgen_unmodelled": _Unmodelled(self._ask_hardware),
        }

    def serve(self) -> NoReturn:
        control = self._connection()
        with self._reporting():
            self._load()
            control.send(("loaded",))
            self._parent = None
            while (message := control.recv())[0] == "call":
                self._call(*message[1:])
            control.close()
            self._main(*message[1:])

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        """An exception must neither pass for the program's exit, nor be lost in a callback."""
        try:
            yield
        except (EOFError, ConnectionError):
            os.killpg(0, signal.SIGKILL)  # The parent has gone, so all that we started must too.
        except Exception:
            self._stop("broken", traceback.format_exc())

    def _connection(self) -> Connection:
        if self._parent is None:
            with socket.socket(socket.AF_UNIX) as ours:
                ours.connect(self._settings["address"])
                self._parent = Connection(_set_apart(ours.detach()))
            self._parent.send_bytes(self._settings["secret"])
        return self._parent

    def _load(self) -> None:
        settings = self._settings
        self._link(settings["runtime"], settings["program"])
        self._runtime_call("follow", settings["parent"])
        self._runtime_call("guard_forks")
        objects = [_Object(**fields) for fields in settings["objects"]]
        queues = [_Queue(*fields) for fields in settings["queues"]]
        self._state = state = _State.from_address(self._address("hlsgen_state"))
        state.fault = _Fault(lambda *details: self._stop("fault", *details))
        state.enter, state.leave = _Action(self._enter), _Leave(self._leave)
        state.object_count, state.queue_count = len(objects), len(queues)
        state.objects = self._objects = (_Object * len(objects))(*objects)
        state.queues = (_Queue * len(queues))(*queues)
        state.port_count, state.has_streams = settings["ports"], settings["has_streams"]
        state.ports = (POINTER(_Stream) * state.port_count)()
        state.first_ports = (c_uint64 * state.port_count)()
        state.answers = self._answers = (_Answers * (2 * settings["polled"]))()
        state.is_endless = settings["is_endless"]
        state.loop_count = settings["loops"]
        state.iterations = (c_uint64 * state.loop_count)()

    def _link(self, runtime_text: str, program_text: str) -> None:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        llvm.initialize_native_asmparser()
        runtime, program = (llvm.parse_assembly(text) for text in (runtime_text, program_text))
        if sys.platform == "linux":
            for library in ("libm.so.6", "libgcc_s.so.1", *self._settings["libraries"]):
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

    def _runtime_call(self, name: str, *arguments: int) -> int:
        function = CFUNCTYPE(c_uint64, *[c_uint64] * len(arguments))
        return int(function(self._address(f"hlsgen_{name}"))(*arguments))

    def _stop(self, *message: object) -> NoReturn:
        try:
            if self._filler is None:
                self._libc.fflush(None)
            self._connection().send(message)
        finally:
            os._exit(1)

    def _main(self, arguments: list[bytes], limit: int) -> NoReturn:
        self._state.limit = limit
        for number in (signal.SIGINT, signal.SIGPIPE):
            signal.signal(number, signal.SIG_DFL)
        vectors = [arguments, [b"=".join(item) for item in os.environb.items()]]
        argv, environment = ((c_char_p * (len(vector) + 1))(*vector) for vector in vectors)
        destructors = _Action(self._program.run_static_destructors)
        self._at_exit(ctypes.cast(destructors, c_void_p).value or 0)
        self._program.run_static_constructors()
        address = self._program.get_function_address("main")
        status = CFUNCTYPE(c_int, c_int, c_void_p, c_void_p)(address)(
            len(arguments), argv, environment
        )
        self._libc.exit(status)
        raise AssertionError("exit returned")

    def _call(
        self, frame: bytes, buffers: list[bytes], pointers: list[tuple[int, ...]], limit: int
    ) -> None:
        """Each pointer is: its place in the frame, its object, its buffer, its offset, its size."""
        self._state.limit = limit
        if not self._is_constructed:
            self._program.run_static_constructors()
            self._is_constructed = True
        regions = [mmap.mmap(-1, len(data) + 1, mmap.MAP_PRIVATE) for data in buffers]
        for region, data in zip(regions, buffers, strict=True):
            region.write(data)
        arguments = ctypes.create_string_buffer(frame, len(frame))
        for slot, number, buffer, offset, size in pointers:
            start = ctypes.addressof(ctypes.c_char.from_buffer(regions[buffer]))
            c_uint64.from_buffer(arguments, slot).value = start + offset
            self._objects[number].size = size
        CFUNCTYPE(None, c_void_p)(self._program.get_function_address("hlsgen_call"))(arguments)

    def _enter(self) -> None:
        with self._reporting():
            if self._filler is None:
                self._connection().send(("enter", os.getpid()))
                self._state.pipe[:] = [_set_apart(end) for end in os.pipe()]
                if self._settings["is_tried_in_forks"]:
                    self._serve_repeats()
            self._runtime_call("begin", self._filler or 0)

    def _leave(self, frame: int) -> bool:
        """Reports the call. Tells whether to run it again."""
        with self._reporting():
            self._runtime_call("end")
            self._send_modelled()
            if self._filler is not None:
                self._stop(*self._trace(frame))
            self._libc.fflush(None)
            parent = self._connection()
            if not self._settings["is_tried_in_forks"]:
                parent.send(self._trace(frame))
                self._serve_repeats()
            if self._filler is not None:
                self._runtime_call("undo")
                return True
            parent.close()
            for end in self._state.pipe:
                os.close(end)
            self._parent = None
        return False

    def _note_modelled(self, site: int, count: int, words: Any) -> None:
        self._modelled[site, *words[:count]] = None
        if len(self._modelled) == _MOST_MODELLED:
            with self._reporting():
                self._send_modelled()

    def _send_modelled(self) -> None:
        if self._modelled:
            self._connection().send(("modelled", [*self._modelled]))
            self._modelled.clear()

    def _ask_hardware(self, site: int, count: int, words: Any) -> int:
        with self._reporting():
            self._connection().send(("unmodelled", site, *words[:count]))
            _, result = self._connection().recv()
        self._note_modelled(site, count + 1, [*words[:count], result])
        return int(result)

    def _serve_repeats(self) -> None:
        """Returns in a fork for each `repeat`, and here at last."""
        parent = self._connection()
        self._libc.fflush(None)
        while (message := parent.recv())[0] == "repeat":
            if not (fork := os.fork()):
                self._filler = message[2]
                _silence(keep={parent.fileno(), *self._state.pipe})
                break
            with suppress(ChildProcessError):  # The program may reap children itself.
                os.waitpid(fork, 0)
            parent.send(("repeated",))
        self._state.replays = message[1] is not None
        for log, more in zip(self._answers, message[1] or (), strict=False):
            log.extend(more)

    def _trace(self, frame: int) -> tuple[Any, ...]:
        shared = self._objects[: self._settings["shared_objects"]]
        pages, link = {}, self._state.pages
        while link:
            page = _Page.from_address(link)
            stores = (ctypes.string_at(page.address, PAGE), bytes(page.writer))
            pages[page.address] = (bytes(page.before), stores if page.written else None)
            link = page.next
        for each in shared:
            if each.logged and (each.size >= 0 or each.high - each.low <= _LARGEST_GAP):
                end = max(each.high, each.base + each.size)
                for address in range(each.low - each.low % PAGE, end, PAGE):
                    if not self._runtime_call("readable", address):
                        break
                    pages.setdefault(address, (ctypes.string_at(address, PAGE), None))
        extents = [(each.base, each.size, each.low, each.high) for each in shared]
        contents = ctypes.string_at(frame, self._settings["frame_size"])
        ports = [port.contents.report() for port in self._state.ports[: self._state.port_count]]
        return (
            "trace",
            contents,
            extents,
            pages,
            self._state.misaligned,
            ports,
            self._state.has_restarted,
        )


if __name__ == "__main__":
    # Python warns of forking beside other threads, but a repeat needs none of them.
    warnings.simplefilter("ignore", DeprecationWarning)
    _control = Connection(int(sys.argv[1]))
    Worker(_control, _control.recv()[1]).serve()
