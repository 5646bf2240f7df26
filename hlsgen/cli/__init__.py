"""The `hlsgen` command. The program's output goes to standard output, ours to standard error."""

import sys
from collections.abc import Sequence

from hlsgen.cli.arguments import parse
from hlsgen.errors import Error

_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parse(list(sys.argv[1:] if argv is None else argv))
    try:
        # Loaded late, so that `--help` and a usage error are quick.
        from hlsgen.cli import commands

        commands.carry_out(arguments)
    except Error as error:
        sys.stdout.flush()
        print(f"error: {error}", file=sys.stderr)
        return error.exit_status
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return _INTERRUPTED
    return 0
