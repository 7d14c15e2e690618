"""The whole environment of a target process. Nothing of the user's is inherited but the library path."""

import os

from messages.records import Setup

SANITIZER_OPTIONS = "detect_leaks=0:abort_on_error=1:allocator_may_return_null=1:hard_rss_limit_mb=4096"


def base_environment() -> dict[str, str]:
    inherited = {name: os.environ[name] for name in ["LD_LIBRARY_PATH"] if name in os.environ}
    return inherited | {"PATH": "/usr/bin:/bin", "PYTHONUTF8": "1", "ASAN_OPTIONS": SANITIZER_OPTIONS}


def environment_for(setup: Setup, scratch: str, *, jit: bool) -> dict[str, str]:
    own = {"HOME": scratch, "TMPDIR": scratch, "PYTHON_JIT": str(int(jit))}
    return base_environment() | dict(setup.environment) | own
