"""`python project_jail.py WRITABLE... -- COMMAND...` gives up writing elsewhere, and becomes the command."""

import os
import sys
from importlib import import_module

if __name__ == "__main__":
    sys.path.append(__file__.rpartition("/")[0])
    landlock = import_module("landlock")
    split = sys.argv.index("--")
    command = sys.argv[split + 1 :]
    if landlock.version():
        landlock.restrict(landlock.ruleset(["/"], sys.argv[1:split]))
    signals = import_module("_signal")
    signals.signal(signals.SIGPIPE, signals.SIG_DFL)  # Python ignores it, and the command would inherit that
    try:
        os.execvp(command[0], command)
    except OSError as error:
        print(f"{command[0]}: {error.strerror}", file=sys.stderr)
        sys.exit(127)
