"""The fork server: runs in the target, and forks once for each session that it is sent.

It never runs a program itself, so every fork starts from the same clean interpreter.
"""

import faulthandler
import gc
import marshal
import mmap
import os
import signal
import sys
from importlib import import_module

from actors.executor import executors, session
from actors.executor.confinement import Sandbox, die_with_parent
from actors.executor.processes import ends_in_time, head_and_tail, memory_file
from actors.executor.session import LENGTH, MARSHAL_VERSION

RESULT_BYTES = 64 << 20  # touched only as far as it is used
# Imported once here rather than in every fork.
COMMON_MODULES = (
    "collections",
    "contextlib",
    "functools",
    "itertools",
    "math",
    "operator",
    "threading",
    "weakref",
)


def serve() -> None:
    die_with_parent()
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    readable, scratch, confined, sanitized = marshal.load(requests)
    sandbox = Sandbox(readable, scratch, confined=confined, sanitized=sanitized)
    results = mmap.mmap(-1, RESULT_BYTES)
    for name in COMMON_MODULES:
        import_module(name)
    del sys.path[0]
    faulthandler.enable(all_threads=False)
    executors.learn_executor_type()
    gc.collect()
    gc.freeze()
    while header := requests.read(LENGTH.size):
        programs, warmup, wanted = marshal.loads(requests.read(*LENGTH.unpack(header)))
        LENGTH.pack_into(results, 0, LENGTH.size)
        for descriptor in (1, 2):
            os.dup2(capture := memory_file(), descriptor)
            os.close(capture)
        if not (pid := os.fork()):
            try:
                sandbox.enter(may_fork=False)
                os.closerange(3, 64)
                session.run(programs, warmup, wanted, results)
            finally:
                os._exit(0)
        in_time = ends_in_time(pid, max([limit for _, limit in programs]), lambda: results[: LENGTH.size])
        if not in_time:
            os.kill(pid, signal.SIGKILL)
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        records = results[LENGTH.size : LENGTH.unpack_from(results)[0]]
        reply = marshal.dumps((records, status if in_time else None, head_and_tail(2)), MARSHAL_VERSION)
        replies.write(LENGTH.pack(len(reply)) + reply)
        replies.flush()
