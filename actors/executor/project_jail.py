"""`python project_jail.py (online|offline) READABLE... -- WRITABLE... -- COMMAND...`

Runs a tethered command that reaches no other file. Offline, its only network is a loopback of its own.
"""

import os
import struct
import sys

NEW_USERS, NEW_NETWORK = 0x10000000, 0x40000000
INTERNET, DATAGRAMS, SET_INTERFACE_FLAGS, UP = 2, 2, 0x8914, 1
UNIX_SOCKETS, UNIX_SOCKETS_SINCE = 1 << 16, 9  # Landlock's right to connect to one by its path
REPARENTING = 1 << 13  # every ruleset forbids moving files between folders, unless it says otherwise


def leave_network() -> None:
    user, group = os.geteuid(), os.getegid()
    checked(libc.unshare(NEW_USERS | NEW_NETWORK))
    for name, text in (
        ("setgroups", "deny"),
        ("uid_map", f"{user} {user} 1"),
        ("gid_map", f"{group} {group} 1"),
    ):
        with open(f"/proc/self/{name}", "w") as file:  # noqa: PTH123 - pathlib is slow to import
            file.write(text)
    handle = checked(libc.socket(INTERNET, DATAGRAMS, 0))
    checked(libc.ioctl(handle, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", UP)))
    os.close(handle)


def can_leave_network() -> bool:
    """Tried in a child: some systems refuse only halfway, when there is no way back."""
    if not (child := os.fork()):
        try:
            leave_network()
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(child, 0)[1] == 0


def restrict(rules: int, anywhere: int) -> None:
    rule = struct.pack("=Qi", anywhere, os.open("/", os.O_PATH))
    checked(libc.syscall(landlock.ADD_RULE, rules, landlock.RULE_PATH_BENEATH, rule, 0))
    landlock.restrict(rules)


def confine(network: str, readable: list[str], writable: list[str]) -> None:
    if network == "offline" and can_leave_network():
        leave_network()
    if not landlock.version():
        return
    # Names are no secret, and Python must list a folder to import the parts of it that may be read.
    restrict(landlock.ruleset(readable, writable), anywhere=landlock.READ_DIR)
    if network == "offline" and landlock.version() >= UNIX_SOCKETS_SINCE:  # such as ssh-agent's and Docker's
        handled = struct.pack("Q", UNIX_SOCKETS | REPARENTING)
        restrict(checked(libc.syscall(landlock.CREATE_RULESET, handled, len(handled), 0)), REPARENTING)


if __name__ == "__main__":
    sys.path.append(__file__.rsplit("/", 3)[0])
    from actors.executor import landlock
    from actors.executor.landlock import checked, libc
    from supervisor import tether_main

    first = sys.argv.index("--")
    second = sys.argv.index("--", first + 1)
    limits = sys.argv[1], sys.argv[2:first], sys.argv[first + 1 : second]
    os._exit(tether_main.main(sys.argv[second + 1 :], lambda: confine(*limits)))
