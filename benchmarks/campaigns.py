"""A fuzzing run from an empty work directory, and its corpus replayed without the product."""

import json
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from actors.executor.targets import resolve
from benchmarks.runs import backedge

REPLAY_ENVIRONMENT = {"PYTHON_JIT": "1", "PYTHON_JIT_STRESS": "1", "PYTHONHASHSEED": "0"}


class Campaign(NamedTuple):
    folder: Path
    target: str
    totals: Any

    @property
    def rate(self) -> float:
        return float(self.totals["programs"] / self.totals["seconds"])

    def replay(self, wanted: str) -> Any:
        backedge(self.folder, "corpus", "export", "exported")
        command = [
            resolve(self.target).python,
            "-S",
            str(Path(__file__).with_name("floor_main.py")),
            "exported",
            wanted,
        ]
        return json.loads(subprocess.check_output(command, cwd=self.folder, env=REPLAY_ENVIRONMENT))


@contextmanager
def campaign(target: str, seconds: int, *options: str, config: str = "") -> Iterator[Campaign]:
    with tempfile.TemporaryDirectory() as name:
        Path(name, "backedge.toml").write_text(config)
        totals = backedge(Path(name), "fuzz", f"--target={target}", f"--duration={seconds}", *options)
        yield Campaign(Path(name), target, totals)
