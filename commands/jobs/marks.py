"""Marks as a file that can be shared."""

from pathlib import Path
from typing import Literal

import msgspec

from actors.crash.fingerprint import Fingerprint
from commands.jobs.workdir import open_findings
from messages.fuzz import Mark
from supervisor.errors import BadInput
from supervisor.stores import read_at_most, write_atomically

MAX_BYTES = 64 << 20  # about 30,000 marks


class MarksFile(msgspec.Struct):
    format: Literal[1]
    marks: list[Mark]


def export_marks(workdir: Path, file: Path) -> int:
    with open_findings(workdir) as store:
        marks = store.marks()
    write_atomically(file, msgspec.json.format(msgspec.json.encode(MarksFile(1, marks))) + b"\n")
    return len(marks)


def import_marks(workdir: Path, file: Path) -> int:
    try:
        marks = msgspec.json.decode(read_at_most(file, MAX_BYTES).decode("utf-8-sig"), type=MarksFile).marks
        for mark in marks:
            msgspec.convert(mark.fingerprints, list[Fingerprint])
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise BadInput(f"{file} is not a file of marks from `findings export`: {error}") from None
    with open_findings(workdir, create=True) as store:
        for mark in marks:
            store.set_mark(mark)
    return len(marks)
