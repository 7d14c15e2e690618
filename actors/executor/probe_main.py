"""Run by a would-be target: prints what backedge needs to know about it, as JSON."""

import gc
import json
import os
import platform
import re
import sys
import sysconfig

LONGEST_WARMUP = 1 << 15


def compiles_within(iterations: int) -> bool:
    namespace = {"n": iterations}
    gc.freeze()
    exec("def spin():\n    for i in range(n):\n        x = i + 1\nspin()", namespace)
    return "uop_executor" in {kind.__name__ for kind in set(map(type, gc.get_objects()))}


def warmup() -> int:
    """The least number of iterations after which a loop has an executor; 0 if it never has."""
    low, high = 0, LONGEST_WARMUP
    if not compiles_within(high):
        return 0
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if compiles_within(middle) else (middle, high)
    return high


def catalog() -> "list[str]":
    for folder in (
        sysconfig.get_path("include"),
        os.path.join(sysconfig.get_config_var("srcdir"), "Include"),
    ):
        header = os.path.join(folder, "internal", "pycore_uop_metadata.h")
        if os.path.exists(header):
            with open(header) as file:
                names = set(re.findall(r'= "(_\w+)"', file.read()))
            return sorted(name for name in names if not re.search(r"_r\d\d$", name))  # register variants
    return []


if __name__ == "__main__":
    folders = {sys.prefix, sys.base_prefix, os.path.dirname(os.path.realpath(sys.executable)), *sys.path}
    facts = {
        "version": platform.python_version(),
        "build": sys.version,
        "folders": sorted(folder for folder in folders if os.path.exists(folder) and folder != "/"),
        "debug": hasattr(sys, "gettotalrefcount"),
        "sanitized": "sanitize" in str(sysconfig.get_config_vars("CONFIG_ARGS", "CFLAGS", "PY_CFLAGS")),
        "warmup": warmup(),
        "catalog": catalog(),
    }
    print(json.dumps(facts))
