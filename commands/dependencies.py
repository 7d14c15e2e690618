"""What to tell a user whose Python lacks the dependencies. Standard library only."""

import shlex
import sys
from pathlib import Path


def install_line(home: Path) -> str:
    if (home / "pyproject.toml").exists():
        what = ["-c", str(home / "constraints.txt"), str(home)]
    else:
        from importlib.metadata import requires

        what = [needed for needed in requires("backedge") or [] if "extra ==" not in needed]
    return shlex.join([sys.executable, "-m", "pip", "install", *what])
