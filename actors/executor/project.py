"""A project's own commands. They run model-written code, so they get no keys, few files and no network."""

import re
import sys
import tempfile
from functools import cache
from pathlib import Path

import structlog

from actors.executor import landlock
from actors.executor.project_view import furnish_home, usually_readable
from messages.project import CommandResult, RunCommand
from supervisor.tether import run_tethered, without_keys

JAIL = str(Path(__file__).with_name("project_jail.py"))
DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts", "/dev/shm")
PASSED_ON = re.compile(
    r"PATH|HOME|USER|LOGNAME|SHELL|TZ|LANG|LANGUAGE|LC_\w+|CI|CC|CXX|(C|CXX|CPP|LD)FLAGS"
    r"|(LD_LIBRARY|LIBRARY|PKG_CONFIG)_PATH|SSL_CERT_\w+|(CARGO|RUST|CLIPPY|PYENV|CONDA)\w*"
    r"|(?i:(https?|no|all)_proxy)"
)
LOGIN = re.compile(r"^(\w+://)?[^/@]+@")  # a URL with a password


@cache
def _warn_if_unconfined() -> None:
    if not landlock.version():
        structlog.get_logger().warning("commands_unconfined", reason="this kernel has no Landlock")


async def run_command(request: RunCommand) -> CommandResult:
    _warn_if_unconfined()
    inherited = {
        name: text
        for name, text in without_keys().items()
        if PASSED_ON.fullmatch(name) and not LOGIN.search(text)
    }
    with tempfile.TemporaryDirectory(prefix="backedge-", ignore_cleanup_errors=True) as scratch:
        env = inherited | {"TMPDIR": scratch, "NO_COLOR": "1"} | request.env
        readable = [Path("/")]
        if not request.is_trusted:
            readable = [*usually_readable(request.folder, request.private, env), *request.readable]
            furnish_home(Path(scratch, "home"), [*readable, *request.writable])
            env |= {"HOME": request.env.get("HOME", f"{scratch}/home")}
        network = "online" if request.is_trusted or request.network else "offline"
        jail = [sys.executable, "-I", "-S", JAIL, network, *map(str, readable), "--"]
        jail += [scratch, *DEVICES, *map(str, request.writable), "--"]
        ended = await run_tethered(request.command, request.folder, env, request.seconds, jail)
    return CommandResult(*ended)
