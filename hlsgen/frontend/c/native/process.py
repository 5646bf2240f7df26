"""The parent's end of the child process in which C runs."""

import os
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
        with theirs:
            self._child = subprocess.Popen(
                [sys.executable, "-P", str(_HERE / "worker.py"), str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                env=os.environ | {"PYTHONWARNINGS": "ignore"},
            )
        self._connection = Connection(ours.detach())
        self.close = weakref.finalize(self, _end, self._child, self._connection)
        self.send("program", settings | {"runtime": _runtime()})

    def send(self, *message: object) -> None:
        with suppress(ConnectionError):  # the next `receive` tells how it ended
            self._connection.send(message)

    def receive(self) -> tuple[Any, ...]:
        try:
            return tuple(self._connection.recv())
        except (EOFError, ConnectionError):
            status = self._child.wait()
        if status == -signal.SIGINT:
            raise KeyboardInterrupt
        return "exited", status
