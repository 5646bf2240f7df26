"""Loads and runs a user's Python program."""

import itertools
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from hlsgen.errors import Error, Failure, Location, Refused
from hlsgen.language import Kernel
from hlsgen.language.faults import BadArgument, Fault
from hlsgen.language.kernels import Divert, diverted, file_of

_PACKAGE = Path(__file__).parents[2]


class _Abort(BaseException):
    """Unwinds the program, past any `except Exception` of its own."""


def _compile(path: Path) -> CodeType:
    file = str(path.absolute())
    try:
        return compile(path.read_bytes(), file, "exec", dont_inherit=True)
    except OSError as error:
        raise Refused(f"cannot read {path}: {error.strerror}") from None
    except SyntaxError as error:
        location = Location(file, error.lineno, error.offset or 0) if error.lineno else None
        raise Refused(error.msg if location else f"{path}: {error.msg}", location) from None
    except ValueError as error:
        raise Refused(f"{path} is not Python source: {error}", remedy="save it as UTF-8") from None
    except (RecursionError, MemoryError):
        raise Refused(
            f"{path} is nested too deeply for Python to compile",
            remedy="split long expressions and `elif` chains",
        ) from None


@contextmanager
def _as_module(path: Path, name: str, argv: Sequence[str]) -> Iterator[dict[str, Any]]:
    """Gives the namespace, with `sys` as `python path argv` would have it."""
    module = ModuleType(name)
    module.__file__ = str(path.absolute())
    saved = sys.argv, sys.path[:], sys.modules.get(name)
    sys.argv, sys.modules[name] = [str(path), *argv], module
    sys.path.insert(0, str(path.resolve().parent))
    try:
        yield vars(module)
    finally:
        sys.argv, sys.path[:], previous = saved
        if previous is None:
            sys.modules.pop(name, None)
        else:
            sys.modules[name] = previous


def find_kernel(path: Path, top: str | None) -> Kernel[Any]:
    """The kernel named `top`, or else the only one. The file's `__main__` block does not run."""
    code = _compile(path)
    with _as_module(path, "__hlsgen_program__", ()) as namespace, suppress(SystemExit):
        try:
            exec(code, namespace)
        except Error as error:
            raise _placed(error) from None
        except Exception as error:
            reason = f"the program fails as it loads: {type(error).__name__}: {error}"
            raise Failure(reason, _last_line(error, code.co_filename)) from None
    kernels = {name: value for name, value in namespace.items() if isinstance(value, Kernel)}
    if top in kernels:
        return kernels[top]
    if top is None:
        # One that is imported is most likely a helper.
        own = [kernel for kernel in kernels.values() if file_of(kernel) == code.co_filename]
        candidates = set(own or kernels.values())
    else:
        candidates = {kernel for kernel in kernels.values() if kernel.name == top}
    if len(candidates) == 1:
        return candidates.pop()
    if not kernels:
        raise Refused(f"{path} has no kernel", remedy="put `@kernel` on a function of the module")
    reason = "has several kernels" if top is None else f"has no one kernel named `{top}`"
    raise Refused(f"{path} {reason}", remedy=f"choose with --top: {', '.join(kernels)}")


def run_program(path: Path, argv: Sequence[str], divert: Divert) -> int:
    """Runs the file as `__main__`, and gives its exit status.

    Each outermost kernel call goes to the stand-in that `divert` gives, or to software if that is
    None. The program may catch the errors that software raises too, and no others.
    """
    code = _compile(path)
    fatal: list[Exception] = []

    @contextmanager
    def guarded() -> Iterator[None]:
        if fatal:
            raise _Abort
        try:
            yield
        except (Fault, BadArgument):
            raise
        except Exception as error:
            fatal.append(error)
            raise _Abort from None

    def stand_in(kernel: Kernel[Any]) -> Callable[..., Any] | None:
        with guarded():
            function = divert(kernel)
        return function and guarded()(function)

    status = 0
    with _as_module(path, "__main__", argv) as namespace, diverted(stand_in):
        try:
            exec(code, namespace)
        except _Abort:
            pass
        except SystemExit as request:
            status = _exit_status(request.code)
        except Error as error:
            fatal.append(_placed(error))
        except Exception as error:
            if not fatal:
                _print_traceback(error)
            status = 1
    if fatal:
        raise fatal[0] from None
    return status


def _exit_status(code: object) -> int:
    if code is None or isinstance(code, int):
        return int(code or 0)
    print(code, file=sys.stderr)
    return 1


def _in_package(file: str) -> bool:
    return Path(file).is_relative_to(_PACKAGE)


def _last_line(error: BaseException, file: str | None = None) -> Location | None:
    frames = reversed(traceback.extract_tb(error.__traceback__))
    found = (x for x in frames if x.filename == file or not (file or _in_package(x.filename)))
    return next((Location(frame.filename, frame.lineno or 1) for frame in found), None)


def _placed(error: Error) -> Error:
    """A bad annotation, for one, is refused by code that does not know where it is."""
    error.location = error.location or _last_line(error)
    return error


def _print_traceback(error: Exception) -> None:
    report = traceback.TracebackException.from_exception(error)
    pending = [report]
    while pending:
        part = pending.pop()
        # Our frames come before the program's, and after them if it caught an error of ours.
        frames = itertools.dropwhile(lambda frame: _in_package(frame.filename), part.stack)
        part.stack[:] = itertools.takewhile(lambda frame: not _in_package(frame.filename), frames)
        pending += filter(None, [part.__cause__, part.__context__, *(part.exceptions or ())])
    report.print()
