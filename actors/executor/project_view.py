"""What a project's command may read: the system and the tools, and nothing where people keep keys.

Landlock can only allow, so a folder that holds a private one is replaced by its other entries.
"""

import os
import re
import stat
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/opt", "/nix/store", "/gnu/store", "/snap"),
    *("/home/linuxbrew", "/proc", "/sys", "/dev/random", "/dev/urandom", "/etc/resolv.conf"),
)
TOOLS_AT_HOME = (
    *(".pyenv", ".rustup", ".asdf", ".tool-versions", ".nvm", ".local/lib", ".local/share/mise"),
    *(".local/share/uv/python", ".local/share/uv/tools", ".local/share/pipx", ".local/pipx"),
)
NAMES_TOOLS = re.compile(r"\w*PATH|SSL_CERT_\w+|PYENV_ROOT|CONDA_PREFIX|RUSTUP_HOME")
# Tools look for these in every folder above the project, and fail on one that they cannot read.
SETTINGS_ABOVE = (
    *("pyproject.toml", "ruff.toml", ".ruff.toml", "setup.cfg", "tox.ini", "pytest.ini", ".python-version"),
    *("Cargo.toml", ".cargo/config.toml", ".cargo/config", "rust-toolchain", "rust-toolchain.toml"),
    *("clippy.toml", ".clippy.toml", "rustfmt.toml", ".rustfmt.toml"),
)
KEYS_IN_ETC = ("environment", "profile.d", "pip.conf", "npmrc")


def _public_parts(path: str) -> list[str]:
    """What any user may read of a path. This matters when we run as root, who owns the machine's keys."""
    try:
        mode = os.lstat(path).st_mode
        if not mode & stat.S_IROTH or path.removeprefix("/etc/") in KEYS_IN_ETC:
            return []
        entries = [entry.path for entry in os.scandir(path)] if stat.S_ISDIR(mode) else []
    except OSError:
        return []
    parts = [part for entry in entries for part in _public_parts(entry)]
    return [path] if parts == entries else [part for part in parts if not os.path.islink(part)]  # noqa: PTH114


def _without(private: Collection[Path], paths: Iterable[Path]) -> Iterator[Path]:
    for path in paths:
        real = Path(os.path.realpath(path))
        if not any(each.is_relative_to(real) for each in private):
            yield path
        elif real not in private and real != real.parent:
            with suppress(OSError):
                yield from _without(private, [each for each in real.iterdir() if not each.is_symlink()])


@cache
def _usual(folder: Path, private: tuple[Path, ...], tools: tuple[str, ...]) -> tuple[Path, ...]:
    above = [parent / name for parent in folder.parents for name in SETTINGS_ABOVE]
    paths = [*map(Path, (*SYSTEM, *tools)), *(Path.home() / name for name in TOOLS_AT_HOME), *above]
    hidden = [each.resolve() for each in (*private, Path.home())]
    present = [path for path in paths if path.is_absolute() and os.access(path, os.F_OK)]
    return (*_without(hidden, present), *map(Path, _public_parts("/etc")))


def usually_readable(folder: Path, private: tuple[Path, ...], env: Mapping[str, str]) -> tuple[Path, ...]:
    named = (part for name, text in env.items() if NAMES_TOOLS.fullmatch(name) for part in text.split(":"))
    return _usual(folder, private, tuple(named))


def furnish_home(home: Path, reachable: Iterable[Path]) -> None:
    """Link in what is reachable of the real home. Tools take a missing file better than a denied one."""
    real, linked = f"{Path.home()}/", "\0"
    home.mkdir()
    for name in sorted(f"{path}/" for path in reachable):  # a folder comes just before what it holds
        if name.startswith(real) and name != real and not name.startswith(linked) and "/../" not in name:
            link, linked = home / name.removeprefix(real), name
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(name.removesuffix("/"))
