"""CPython releases from conda-forge, installed once into the user's cache."""

import os
import re
import shutil
import sys
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from supervisor.errors import BadInput

if TYPE_CHECKING:
    import rattler

T = TypeVar("T")

CHANNEL = "conda-forge"
OLDEST = "3.13"  # the first with a JIT
VERSION = re.compile(r"\d+\.\d+(\.\d+)?")
RELEASE_CHECK_SECONDS = 24 * 3600
HANDOVER_SECONDS = 0.2
COMPLETE = ".complete"  # written last, so a download cut short is never taken for an installation


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("BACKEDGE_CACHE") or user_cache_path("backedge")).absolute()


def version_key(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"\d+", version)[:3])


def matches(version: str, wanted: str | None) -> bool:
    return wanted is None or f"{version}.".startswith(f"{wanted}.")


def installed() -> dict[str, Path]:
    """Each installed release's interpreter, oldest first."""
    prefixes = [marker.parent for marker in (cache_folder() / "pythons").glob(f"*/{COMPLETE}")]
    prefixes.sort(key=lambda prefix: version_key(prefix.name))
    pythons = {prefix.name: prefix / "bin" / "python3" for prefix in prefixes}
    return {version: python for version, python in pythons.items() if python.exists()}


def newest_at_hand() -> str:
    """The interpreter that reads the most syntax, without installing one."""
    for version, python in reversed(installed().items()):
        if version_key(version) >= sys.version_info[:3]:
            return str(python)
    return sys.executable


def available() -> list[str]:
    """The final releases that conda-forge has for this platform, oldest first. Needs the network."""

    async def query() -> list[str]:
        import rattler

        (records,) = await _gateway().query(
            [CHANNEL], [rattler.Subdir.current()], [f"python >={OLDEST}"], recursive=False
        )
        versions = {str(record.version) for record in records if re.search(r"_cp\d+$", str(record.build))}
        return sorted(filter(VERSION.fullmatch, versions), key=version_key)

    return _online("list CPython's releases", query)


def newest_release() -> str:
    """Asked of conda-forge at most once a day. Without the network, the newest that is installed."""
    from supervisor.stores import write_atomically

    note = cache_folder() / "newest-release"
    if not note.exists() or time.time() - note.stat().st_mtime > RELEASE_CHECK_SECONDS:
        try:
            newest = available()[-1]
        except BadInput:
            if not installed():
                raise
            return list(installed())[-1]
        note.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(note, newest)
    return note.read_text()


def ensure(wanted: str | None = None, announce: Callable[[str], None] | None = None) -> tuple[str, Path]:
    """The version and interpreter of the newest installed match, installing one if there is none."""
    if found := [item for item in installed().items() if matches(item[0], wanted)]:
        return found[-1]
    releases = available()
    if not (candidates := [version for version in releases if matches(version, wanted)]):
        raise BadInput(f"conda-forge has no CPython {wanted} with a JIT. It has: {', '.join(releases)}")
    _install(candidates[-1], announce)
    return candidates[-1], installed()[candidates[-1]]


def _install(version: str, announce: Callable[[str], None] | None) -> None:
    from filelock import FileLock

    prefix = cache_folder() / "pythons" / version
    major, minor, _ = version.split(".")

    async def download() -> None:
        import rattler

        records = await rattler.solve(
            [CHANNEL],
            [f"python =={version}", f"python_abi {major}.{minor}.* *_cp{major}{minor}"],
            gateway=_gateway(),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        progress = announce is not None and sys.stderr.isatty()
        await rattler.install(records, prefix, cache_dir=cache_folder() / "packages", show_progress=progress)

    prefix.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(prefix.parent / f"{version}.lock"):
        if version in installed():  # another run won the race
            return
        if announce:
            announce(f"Installing CPython {version} from conda-forge into {prefix}")
        shutil.rmtree(prefix, ignore_errors=True)
        _online(f"install CPython {version}", download)
        (prefix / COMPLETE).touch()


def _gateway() -> "rattler.Gateway":
    import rattler

    return rattler.Gateway(cache_dir=cache_folder() / "repodata")


def _online(purpose: str, work: Callable[[], Awaitable[T]]) -> T:
    """Run py-rattler, which needs asyncio and has no common base class for its errors."""
    import asyncio

    async def run() -> T:
        return await work()

    try:
        return asyncio.run(run())
    except Exception as error:
        raise BadInput(
            f"could not {purpose} from conda-forge: {error}\n"
            "Check the network (HTTPS_PROXY is honoured) and the free disk space, then run this again; "
            "or pass the path of a CPython build as the target."
        ) from error
    finally:
        # Its own thread hands over the result, and aborts the process if Python exits before that thread is
        # out of the interpreter. There is nothing to join.
        time.sleep(HANDOVER_SECONDS)
