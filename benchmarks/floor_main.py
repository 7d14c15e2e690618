"""Run by a target: each script in a folder once, in a fork of its own. Prints speed and coverage.

This is the least that a fuzzer with a fork for each program must do. It shares no code with the product,
and it does not confine the scripts.
"""

import contextlib
import gc
import json
import os
import signal
import sys
import time
from itertools import pairwise
from pathlib import Path

SECONDS_EACH = 5


def run_and_report(source: bytes, report: int, *, coverage: bool) -> None:
    for descriptor in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    signal.alarm(SECONDS_EACH)
    gc.freeze()
    code, namespace = compile(source, "script", "exec"), {"__name__": "__main__"}
    with contextlib.suppress(BaseException):
        exec(code, namespace)
    if coverage:
        traces = [
            [uop[0] for uop in each] for each in gc.get_objects() if type(each).__name__ == "uop_executor"
        ]
        os.write(report, "\n".join({f"{a} {b}" for trace in traces for a, b in pairwise(trace)}).encode())


def main(folder: str, wanted: str) -> None:
    sources = [path.read_bytes() for path in sorted(Path(folder).glob("*.py"))]
    pairs: set[str] = set()
    began = time.perf_counter()
    for source in sources:
        inlet, outlet = os.pipe()
        if not (child := os.fork()):
            try:
                run_and_report(source, outlet, coverage=wanted == "coverage")
            finally:
                os._exit(0)
        os.close(outlet)
        with os.fdopen(inlet) as pipe:
            pairs.update(pipe.read().splitlines())
        os.waitpid(child, 0)
    rate = len(sources) / (time.perf_counter() - began)
    print(json.dumps({"per_second": rate, "pairs": len(pairs), "uops": len(set(" ".join(pairs).split()))}))


if __name__ == "__main__":
    main(*sys.argv[1:])
