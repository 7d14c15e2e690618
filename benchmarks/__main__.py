"""`python -m benchmarks [NAME...]` runs the named benchmarks, or all. Let nothing else run meanwhile."""

import compileall
import pkgutil
import sys
import time
import traceback
from importlib import import_module

import benchmarks
from benchmarks.runs import RUN

everything = [
    module.name for module in pkgutil.iter_modules(benchmarks.__path__) if module.name != "__main__"
]
if unknown := set(sys.argv[1:]) - set(everything):
    sys.exit(f"no such benchmark: {', '.join(unknown)}")
# As pip leaves an installed copy. Under PYTHONDONTWRITEBYTECODE each command would compile its modules anew.
for package in ("actors", "commands", "messages", "supervisor", "syntax"):
    compileall.compile_dir(RUN.with_name(package), quiet=1)
failed = []
for name in sys.argv[1:] or everything:
    if measure := getattr(import_module(f"benchmarks.{name}"), "measure", None):
        print(f"## {name}", flush=True)
        began = time.monotonic()
        try:
            for figure in measure():
                print(figure, flush=True)
        except Exception:  # the rest, over an hour of them, can still run
            traceback.print_exc()
            failed.append(name)
        print(f"({time.monotonic() - began:,.0f} s)", flush=True)
if failed:
    sys.exit(f"failed: {', '.join(failed)}")
