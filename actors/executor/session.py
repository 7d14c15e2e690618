"""A session: programs that run one after another in one fork of the target.

Each program gets a new `__main__`, and what it did to the interpreter is undone. A session ends early
when that cannot be done. Results go into shared memory, so those before a crash survive it.
"""

import _thread
import builtins
import gc
import marshal
import mmap
import os
import re
import signal
import struct
import sys
import types
from collections import Counter
from time import thread_time  # the process's clock is coarse while its timer runs
from typing import Any

from actors.executor import executors
from actors.executor.priming import prime

try:
    import _testinternalcapi  # type: ignore[import-not-found]
except ImportError:  # distributions strip it
    _testinternalcapi = None

LENGTH = struct.Struct("<I")
MARSHAL_VERSION = 4  # which every worker's CPython reads
ADDRESS = re.compile(rb"(?<= at 0x)[0-9a-f]+")
COMPILE, COVERAGE, OUTPUT, DEPENDENCIES, PRIMING = 1, 2, 4, 8, 16  # what the caller wants besides the ending

_builtins = vars(builtins)
_pristine = dict(_builtins)
_thresholds, _recursion_limit = gc.get_threshold(), sys.getrecursionlimit()
_stdout, _stderr = sys.stdout, sys.stderr
_monitoring = vars(sys).get("monitoring", sys)  # a 3.11 host imports this module for its constants only


def run(programs: list[tuple[str | bytes, float]], warmup: int, wanted: int, results: mmap.mmap) -> None:
    """Append a record per program to `results`, whose first four bytes say where the records end."""
    end = LENGTH.size
    for program, seconds in programs:
        signal.setitimer(signal.ITIMER_PROF, seconds)
        record, reusable = _run_one(program, warmup, wanted)
        packed = marshal.dumps(record, MARSHAL_VERSION)
        if end + LENGTH.size + len(packed) > len(results):
            return
        results[end : end + LENGTH.size + len(packed)] = LENGTH.pack(len(packed)) + packed
        end += LENGTH.size + len(packed)
        LENGTH.pack_into(results, 0, end)
        if not reusable:
            return


def _run_one(program: str | bytes, warmup: int, wanted: int) -> tuple[tuple[Any, ...], bool]:
    """The fields of an `Outcome`, and whether another program can follow."""
    began = thread_time()
    try:
        code = marshal.loads(program) if isinstance(program, bytes) else compile(program, "main.py", "exec")
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return ("rejected", _describe(error)), True
    compiled = marshal.dumps(code) if wanted & COMPILE else b""
    if wanted & PRIMING:
        prime(code, warmup)
    glimpse: list[str] = []

    def checkpoint() -> None:
        # A program that watches its own execution must see the same on both twins.
        if not (glimpse or sys.gettrace() or sys.getprofile() or _monitoring_tools()) and wanted & COVERAGE:
            glimpse.extend([executors.uops_of(executor) for executor in executors.alive()])

    main = sys.modules["__main__"] = types.ModuleType("__main__")
    namespace = vars(main)
    namespace.update(WARMUP=warmup, checkpoint=checkpoint, __file__="main.py")
    if _testinternalcapi:
        _testinternalcapi.reset_rare_event_counters()
    gc.freeze()
    failure = None
    try:
        exec(code, namespace)
    except BaseException as error:
        failure = error
    signal.setitimer(signal.ITIMER_REAL, 0)
    sys.settrace(None)
    sys.setprofile(None)
    for tool in _monitoring_tools():
        _monitoring.set_events(tool, 0)
        _monitoring.free_tool_id(tool)
    gc.disable()
    rare_events = _testinternalcapi.get_rare_event_counters() if _testinternalcapi else {}
    if _builtins != _pristine:
        _builtins.update(_pristine)
        for added in _builtins.keys() - _pristine.keys():
            del _builtins[added]
    ending, detail = _ending(failure)
    del failure
    traces, dependencies = [], []
    if wanted & COVERAGE:
        alive = executors.alive()
        traces = executors.traces(alive, glimpse)
        if wanted & DEPENDENCIES:
            dependencies = executors.dependencies(alive, namespace, code)
        del alive
    output, intact = _take_output(verbatim=bool(wanted & OUTPUT))
    survivors = _survivors()
    sys.modules.pop("__main__", None)
    del main, namespace, code
    gc.collect()  # so that the next program reuses this one's pages: new ones cost a fault each
    reusable = intact and _restore()
    rare = [name for name, count in rare_events.items() if count]
    return (
        ending,
        detail,
        output,
        "",
        survivors,
        thread_time() - began,
        compiled,
        traces,
        rare,
        dependencies,
    ), reusable


def _ending(failure: BaseException | None) -> tuple[str, str]:
    if failure is None or (isinstance(failure, SystemExit) and not failure.code):
        return "finished", ""
    return "raised", _describe(failure)


def _describe(error: BaseException) -> str:
    try:
        return f"{type(error).__name__}: {error}"[:300].encode(errors="replace").decode()
    except BaseException:
        return type(error).__name__


def _take_output(*, verbatim: bool) -> tuple[str, bool]:
    """What the program printed, or only its hash, and whether standard output still works."""
    try:
        _stdout.flush()
        printed = os.pread(1, os.lseek(1, 0, os.SEEK_CUR), 0)
    except (OSError, ValueError):
        return "", False
    if b" at 0x" in printed:
        printed = ADDRESS.sub(b"", printed)
    return printed.decode(errors="replace") if verbatim else str(hash(printed)), True


def _survivors() -> str:
    gc.callbacks.clear()
    gc.collect()
    census = Counter(map(type, gc.get_objects()))
    ours = [
        (kind.__name__, count) for kind, count in census.items() if vars(kind).get("__module__") == "__main__"
    ]
    return " ".join([f"{name}:{count}" for name, count in sorted(ours)])


def _monitoring_tools() -> list[int]:
    return [tool for tool in (0, 1, 2, 3, 4, 5) if _monitoring.get_tool(tool)]


def _restore() -> bool:
    gc.set_threshold(*_thresholds)
    gc.enable()
    sys.setrecursionlimit(_recursion_limit)
    sys.stdout, sys.stderr = _stdout, _stderr
    try:
        _stdout.flush()
        for descriptor in (1, 2):
            if os.lseek(descriptor, 0, os.SEEK_CUR):
                os.ftruncate(descriptor, os.lseek(descriptor, 0, os.SEEK_SET))
    except (OSError, ValueError):
        return False
    return not _thread._count() and signal.getsignal(signal.SIGPROF) == signal.SIG_DFL
