"""From what the user typed to a `Target`: install it or find it, then measure it."""

import json
import shutil
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from actors.executor.environment import base_environment
from messages.records import Setup, Target
from supervisor import pythons
from supervisor.errors import BadInput

PROBE_SECONDS = 60
STRESS = {"PYTHON_JIT_STRESS": "1"}
LEAST_WARMUP = 64  # side exits need this many iterations where loops need fewer
# A generated program takes a few milliseconds, plus this for each iteration of the warm-up.
BASE_SECONDS, SECONDS_PER_ITERATION, INSTRUMENTED_FACTOR = 0.02, 2e-5, 8


def resolve(wanted: str | None, announce: Callable[[str], None] | None = None) -> Target:
    if sys.platform != "linux":
        raise BadInput("running programs under a JIT needs Linux")
    if not wanted or pythons.VERSION.fullmatch(wanted):
        if wanted and pythons.version_key(wanted) < pythons.version_key(pythons.OLDEST):
            raise BadInput(f"CPython {wanted} has no JIT. Use {pythons.OLDEST} or later.")
        return measure(pythons.ensure(wanted or pythons.newest_release(), announce)[1])
    path = Path(wanted).expanduser()
    places = [path / "python", path / "bin" / "python3"] if path.is_dir() else [path]
    if not (python := next(filter(None, map(shutil.which, places)), None)):
        raise BadInput(
            f"the target `{wanted}` is neither a version (3.15, 3.14.0) nor a Python that can be run"
        )
    return measure(Path(python).absolute())


def installed_targets() -> list[Target]:
    found = []
    for python in pythons.installed().values():
        with suppress(BadInput):  # some releases were built without the JIT
            found.append(measure(python))
    return found


def measure(python: Path) -> Target:
    facts = _probe(python, {})
    if not facts["warmup"]:
        raise BadInput(
            f"{python} (CPython {facts['version']}) has no JIT, or it compiles nothing. Use a version as the "
            "target, such as 3.15, or configure your build with --enable-experimental-jit."
        )
    fast = _probe(python, STRESS)["warmup"]
    environment = STRESS if 0 < fast < facts["warmup"] else {}
    fast_warmup = max(fast if environment else facts["warmup"], LEAST_WARMUP)
    facts["warmup"] = max(facts["warmup"], LEAST_WARMUP)
    return Target(python=str(python), fast_warmup=fast_warmup, fast_environment=environment, **facts)


def _probe(python: Path, environment: dict[str, str]) -> dict[str, Any]:
    try:
        done = subprocess.run(
            [python, "-s", "-c", Path(__file__).with_name("probe_main.py").read_text(encoding="utf-8")],
            env=base_environment() | {"PYTHON_JIT": "1", "PYTHONSAFEPATH": "1"} | environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=PROBE_SECONDS,
            cwd="/",
        )
        facts: dict[str, Any] = json.loads(done.stdout)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise BadInput(f"{python} cannot be run: {error}") from None
    except ValueError:
        complaint = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise BadInput(f"{python} is not a working CPython {pythons.OLDEST} or later. {complaint}") from None
    return facts


def fuzzing_setup(target: Target, *, confined: bool, timing: bool = False) -> Setup:
    seconds = BASE_SECONDS + SECONDS_PER_ITERATION * target.fast_warmup
    return Setup(
        target,
        {"PYTHON_JIT": "1", "PYTHONHASHSEED": "0", **target.fast_environment},
        target.fast_warmup,
        forked=True,
        confined=confined,
        timing=timing,
        seconds=seconds * (INSTRUMENTED_FACTOR if target.debug or target.sanitized else 1),
    )


def parsing_python(target: Target) -> str:
    """A fast interpreter that reads the target's syntax, for our own workers."""
    if not (target.debug or target.sanitized):
        return target.python
    stock = [
        python
        for version, python in pythons.installed().items()
        if pythons.version_key(version) >= target.release
    ]
    return str(stock[-1]) if stock else target.python
