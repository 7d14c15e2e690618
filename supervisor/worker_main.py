"""The inside of a worker process: `python worker_main.py MODULE` serves calls to MODULE's functions.

It may run under another CPython than the host's, so it imports only the standard library, as must MODULE.
Frames are a length and a pickle: both ends are our own code, and untrusted code never runs here.
"""

import ctypes
import os
import pickle
import signal
import struct
import sys
from importlib import import_module
from typing import IO, Any

LENGTH = struct.Struct("<Q")
PR_SET_PDEATHSIG = 1
RETURNED, ASKED, REFUSED, FAILED = range(4)

_channel: list[IO[bytes]] = []


def frame(value: object) -> bytes:
    payload = pickle.dumps(value, protocol=5)
    return LENGTH.pack(len(payload)) + payload


def _leave_with_host() -> None:
    """Even after a `kill -9`, and by an exception, so that a call can kill what it has started.

    The kernel signals when the *thread* that started this process ends, and trio's threads come and go.
    """
    host = os.getppid()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    signal.signal(signal.SIGHUP, lambda *_: os.getppid() == host or sys.exit())
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGHUP)


def ask_actor(question: object) -> Any:
    """From inside a call: put a question to the calling actor, and wait for its answer."""
    _send((ASKED, question))
    return _receive()


def _send(value: object) -> None:
    _channel[1].write(frame(value))
    _channel[1].flush()


def _receive() -> Any:
    header = _channel[0].read(LENGTH.size)
    if not header:
        sys.exit()
    return pickle.loads(_channel[0].read(*LENGTH.unpack(header)))


def serve(module_name: str) -> None:
    from supervisor.errors import Refusal

    _leave_with_host()
    _channel.extend([os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")])
    os.dup2(2, 1)  # a stray print must not corrupt the frames
    module = import_module(module_name)
    while True:
        function, arguments = _receive()
        try:
            _send((RETURNED, getattr(module, function)(*arguments)))
        except Refusal as refusal:
            _send((REFUSED, refusal))
        except Exception:
            import traceback

            _send((FAILED, traceback.format_exc()))


if __name__ == "__main__":
    sys.path.insert(0, os.path.dirname(os.path.dirname(__file__)))  # noqa: PTH120 - pathlib is slow to import
    import_module("supervisor.worker_main").serve(sys.argv[1])
