"""Rewriting a folder without losing what the user has changed in it."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from supervisor.stores import write_atomically

MANIFEST = ".written.json"  # the hash of each file, as backedge last wrote it


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def update_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    manifest = folder / MANIFEST
    written: dict[str, str] = {}
    with suppress(FileNotFoundError, ValueError):  # then whatever differs counts as the user's
        written = json.loads(manifest.read_bytes())
    for name in {*written, *files}:
        path = folder / name
        # A run that was killed may have written a file, and not yet the manifest.
        if (
            path.exists()
            and (found := path.read_bytes()) != files.get(name)
            and _hash(found) != written.get(name)
        ):
            continue
        if name in files:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, files[name])
            written[name] = _hash(files[name])
        else:
            path.unlink(missing_ok=True)
            del written[name]
    write_atomically(manifest, json.dumps(written))
