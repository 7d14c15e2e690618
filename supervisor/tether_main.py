"""`python tether_main.py COMMAND...` runs a command, and leaves none of its descendants behind.

Standard input is the lifeline: nothing is sent on it, and it closes when the parent gives up or dies, even
by `kill -9`. As a subreaper this process inherits orphans, so a daemon in a new session is found too.
Standard library only, and little of that: it starts once for each command.
"""

import ctypes
import os
import select
import sys
import time
from _collections_abc import Callable  # already loaded, unlike `collections`

PR_SET_CHILD_SUBREAPER, PIDFD_OPEN = 36, 434
SIGKILL, SIGPIPE, SIGTERM, SIGXFSZ = 9, 13, 15, 25  # importing `signal` would double the start-up
GRACE_SECONDS = 0.2  # git removes its lock files on SIGTERM
NOT_FOUND = 127

libc = ctypes.CDLL(None)


def send(target: int, number: int) -> None:
    try:  # noqa: SIM105 - contextlib is slow to import
        os.kill(target, number)
    except OSError:
        pass


def kill_orphans() -> None:
    while True:
        try:
            if os.waitpid(-1, os.WNOHANG)[0]:
                continue
        except ChildProcessError:
            return
        for name in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208 - pathlib is slow to import
            try:
                with open(f"/proc/{name}/stat", "rb") as stat:  # noqa: PTH123
                    parent = int(stat.read().rpartition(b")")[2].split()[1])
            except (OSError, IndexError):
                continue
            if parent == os.getpid():
                send(-int(name), SIGKILL)
                send(int(name), SIGKILL)
        time.sleep(0.001)


def become(command: list[str], prepare: Callable[[], None] | None) -> None:
    try:
        os.setsid()
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        for number in (SIGPIPE, SIGXFSZ):  # Python ignores these, and the command would inherit that
            libc.signal(number, None)
        if prepare:
            prepare()
        os.execvp(command[0], command)
    except OSError as error:
        print(f"{command[0]}: {error.strerror}", file=sys.stderr, flush=True)
    finally:
        os._exit(NOT_FOUND)


def main(command: list[str], prepare: Callable[[], None] | None = None) -> int:
    """`prepare` runs in the command's process, just before the command."""
    libc.prctl(PR_SET_CHILD_SUBREAPER, 1)
    if not (child := os.fork()):
        become(command, prepare)
    ended = libc.syscall(PIDFD_OPEN, child, 0)  # conda-forge's Pythons lack os.pidfd_open
    if ended not in select.select([0, ended], [], [])[0]:
        send(-child, SIGTERM)
        select.select([ended], [], [], GRACE_SECONDS)
    send(child, SIGKILL)  # it may not lead its group yet
    send(-child, SIGKILL)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    kill_orphans()
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    os._exit(main(sys.argv[1:]))
