"""`corpus export`. A script's first line ends in a checksum, by which a later export knows it as its own."""

import os
import re
import zlib
from pathlib import Path

from commands.jobs.workdir import open_corpus
from supervisor.errors import BadInput
from syntax.scripts import RUN_LINE, shell_words, standalone

NAME = re.compile(r"entry_\d{6,}\.py")


def export_corpus(workdir: Path, target: str | None, out: Path) -> int:
    """Afterwards the folder holds this corpus, nothing of an earlier export, and all the user's own files."""
    with open_corpus(workdir, target) as store:
        sources = {f"entry_{entry:06}.py": source for entry, source in store.sources()}
    if out.exists() and not out.is_dir():
        raise BadInput(f"{out} is a file. Name a folder.")
    out.mkdir(parents=True, exist_ok=True)
    with os.scandir(out) as files:
        is_ours = {file.name: _is_as_exported(file) for file in files if NAME.fullmatch(file.name)}
    if in_the_way := [name for name, ours in is_ours.items() if not ours and name in sources]:
        raise BadInput(
            f"{out / min(in_the_way)} was edited or is not from an export, and would be overwritten. "
            "Move it, or name another folder."
        )
    words = shell_words({"PYTHON_JIT": "1", **store.target.fast_environment})
    for name, source in sources.items():
        script = standalone(source, store.target.fast_warmup).encode()
        with open(f"{out}/{name}", "wb", buffering=0) as file:  # noqa: PTH123 - a Path for each doubles the time
            file.write(RUN_LINE.format(words, _stamped(name, script)).encode() + script)
    for name, ours in is_ours.items():
        if ours and name not in sources:
            (out / name).unlink()
    return len(sources)


def _stamped(name: str, script: bytes) -> str:
    return f"{name}  # {zlib.crc32(script):08x}"


def _is_as_exported(file: os.DirEntry[str]) -> bool:
    if not file.is_file(follow_symlinks=False):
        return False
    first_line, _, script = Path(file).read_bytes().replace(b"\r\n", b"\n").partition(b"\n")
    return first_line.endswith(_stamped(file.name, script).encode())
