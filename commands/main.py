"""Runs the command line, and turns expected failures into exit statuses."""

import os
import sys
from collections.abc import Callable

from supervisor.errors import Refusal

INTERRUPTED = 130


def _command(arguments: list[str]) -> Callable[[], object]:
    if arguments[:1] in (["index"], ["query"]):
        from commands.index_shortcut import shortcut

        if found := shortcut(arguments):
            return found
    from commands.cli import build_app

    return build_app(arguments)


def run() -> None:
    try:
        _command(sys.argv[1:])()
    except Refusal as refusal:
        print(f"error: {refusal}", file=sys.stderr)
        sys.exit(refusal.exit_status)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the last flush fails again
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        print(f"error: {where}{error.strerror or error}", file=sys.stderr)
        sys.exit(2)
