"""Runs the command line, and turns expected failures into exit statuses."""

import os
import sys
from collections.abc import Callable
from io import TextIOWrapper

from commands.shortcut import shortcut
from supervisor.errors import BadInput, Refusal

INTERRUPTED = 130


def _command(arguments: list[str]) -> Callable[[], object]:
    if found := shortcut(arguments):
        return found
    from commands.cli import build_app

    return build_app(arguments)


def run() -> None:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        if os.name != "posix":
            raise BadInput("backedge does not run on Windows itself. Use WSL.")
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
