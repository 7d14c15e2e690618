"""Running the command line, as a user would."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

RUN = Path(__file__).parent.parent / "run.py"
TARGET = "3.15.1"


def backedge(folder: Path, *arguments: str) -> Any:
    command = [sys.executable, str(RUN), *arguments, "--json"]
    return json.loads(subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=True).stdout)


def fuzz(folder: Path, config: str, seconds: int, seed: int = 1) -> Any:
    """The totals of a run in a new folder."""
    folder.mkdir()
    (folder / "backedge.toml").write_text(config)
    return backedge(folder, "fuzz", f"--target={TARGET}", f"--duration={seconds}", f"--seed={seed}")
