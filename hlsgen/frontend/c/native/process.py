"""The parent's end of the child process in which C runs."""

import signal
import socket
import subprocess
import sys
import weakref
from contextlib import suppress
from functools import cache
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from hlsgen.errors import Failure, Refused
from hlsgen.frontend.c import clang

_HERE = Path(__file__).parent


@cache
def _runtime() -> str:
    return clang.compile_file(_HERE / "runtime.c", ["-O1"]).ir


def _end(child: subprocess.Popen[bytes], connection: Connection) -> None:
    child.kill()
    child.wait()
    connection.close()


class Process:
    """`worker.py` lists the messages. The child's end is the message `exited`, with its status."""

    def __init__(self, settings: dict[str, Any]) -> None:
        sys.stdout.flush()
        ours, theirs = socket.socketpair()
        # The child inherits the mask. Only a running `main` should feel Ctrl-C itself.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            self._child = subprocess.Popen(
                [sys.executable, "-P", str(_HERE / "worker.py"), str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
            )
            self._connection = Connection(ours.detach())
            self.close = weakref.finalize(self, _end, self._child, self._connection)
        finally:
            theirs.close()
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        self.send("program", settings | {"runtime": _runtime()})
        match self.receive():
            case ("undefined", names):
                self.close()
                raise Refused(
                    f"the program uses but does not define {', '.join(f'`{n}`' for n in names)}",
                    remedy="add the source files that define them",
                )
            case ("exited", _):
                self.close()
                raise Failure("LLVM could not load the program")

    def send(self, *message: object) -> None:
        with suppress(ConnectionError):  # the next `receive` tells how it ended
            self._connection.send(message)

    def receive(self) -> tuple[Any, ...]:
        try:
            message = tuple(self._connection.recv())
        except (EOFError, ConnectionError):
            message = "exited", self._child.wait()
        if message == ("exited", -signal.SIGINT):
            raise KeyboardInterrupt
        if message[0] == "broken":
            raise RuntimeError(f"the process that runs C failed:\n{message[1]}")
        return message
