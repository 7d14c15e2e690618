"""The findings database, and the folders that are written from it.

The database is the record: a folder that is missing or cut short is written again when a run starts.
"""

import json
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec

from actors.crash.fingerprint import Fingerprint, adds_variety, fingerprint_of, highlights, same_cause
from actors.crash.manifest import MANIFEST, update_folder
from messages.fuzz import Finding, Mark
from messages.records import CRASH, Sample, Suspect, Target
from supervisor.errors import BadInput
from supervisor.pythons import version_key
from supervisor.stores import open_store

FILE = "findings.db"
FOLDER = "findings"
FORMAT = 1
SCHEMA = """
CREATE TABLE IF NOT EXISTS findings (
    id TEXT PRIMARY KEY, title TEXT, best INTEGER, versions TEXT, hits INTEGER, found TEXT,
    committed INTEGER DEFAULT 0);
CREATE TABLE IF NOT EXISTS samples (id INTEGER PRIMARY KEY, finding TEXT, fingerprint TEXT, sample BLOB);
CREATE TABLE IF NOT EXISTS waiting (build TEXT PRIMARY KEY, suspects BLOB);
CREATE TABLE IF NOT EXISTS marks (finding TEXT PRIMARY KEY, mark TEXT, link TEXT, fingerprints TEXT)
"""


class FindingStore:
    def __init__(self, workdir: Path) -> None:
        self._workdir = workdir
        self._database = open_store(workdir / FILE, SCHEMA, FORMAT)
        rows = self._database.execute("SELECT finding, fingerprint FROM samples ORDER BY id")
        self.fingerprints = [(finding, msgspec.json.decode(text, type=Fingerprint)) for finding, text in rows]

    def __len__(self) -> int:
        return len({finding for finding, _ in self.fingerprints})

    def folder(self, finding: str) -> Path:
        return (self._workdir / FOLDER / finding).absolute()

    def add(self, sample: Sample) -> tuple[str, bool]:
        """The id of the sample's finding, and whether that is new. A sample unlike the others is kept."""
        from actors.crash.folder import title_of

        fingerprint = fingerprint_of(sample)
        finding = same_cause(fingerprint, self.fingerprints)
        came_back = bool(finding and self._reopen(finding, sample))
        siblings = (each for owner, each in self.fingerprints if owner == finding)
        if (
            finding
            and not adds_variety(fingerprint, siblings)
            and _rank(sample) >= _rank(self.sample(finding))
        ):
            self.count_hits([finding])
            return finding, came_back
        finding = finding or same_cause(fingerprint, self._marked_fingerprints()) or fingerprint.id
        is_new = all(finding != other for other, _ in self.fingerprints)
        with self._database:
            row = [finding, msgspec.json.encode(fingerprint), msgspec.json.encode(sample)]
            number = self._database.execute("INSERT INTO samples VALUES (NULL, ?, ?, ?)", row).lastrowid
            best = [title_of(sample, highlights(fingerprint)), number, json.dumps(sample.versions)]
            if is_new:
                found = datetime.now(UTC).isoformat(timespec="seconds")
                self._database.execute(
                    "INSERT INTO findings VALUES (?, ?, ?, ?, 0, ?, 0)", [finding, *best, found]
                )
            elif _rank(sample) < _rank(self.sample(finding)) and self.get(finding).mark == "new":
                self._database.execute(
                    "UPDATE findings SET title = ?, best = ?, versions = ? WHERE id = ?", [*best, finding]
                )
            self._database.execute("UPDATE findings SET hits = hits + 1 WHERE id = ?", [finding])
        self.fingerprints.append((finding, fingerprint))
        self.write_folder(finding)
        return finding, is_new or came_back

    def _reopen(self, finding: str, sample: Sample) -> bool:
        """A bug that was marked fixed is new again if it shows in another build that is no older."""
        known, target = self.get(finding), sample.target
        is_later = all(version_key(each) <= version_key(target.version) for each in known.versions)
        if known.mark != "fixed" or not is_later or target.build == self.sample(finding).target.build:
            return False
        self.set_mark(Mark(finding, "new", known.link))
        return True

    def waiting(self, target: Target) -> list[Suspect]:
        row = self._database.execute(
            "SELECT suspects FROM waiting WHERE build = ?", [target.build]
        ).fetchone()
        return msgspec.json.decode(row[0], type=list[Suspect]) if row else []

    def keep_waiting(self, target: Target, suspects: list[Suspect]) -> None:
        with self._database:
            row = [target.build, msgspec.json.encode(suspects)]
            self._database.execute("INSERT OR REPLACE INTO waiting VALUES (?, ?)", row)

    def count_hits(self, findings: Iterable[str]) -> None:
        with self._database:
            self._database.executemany(
                "UPDATE findings SET hits = hits + 1 WHERE id = ?", [(each,) for each in findings]
            )

    def sample(self, finding: str) -> Sample:
        query = "SELECT sample FROM samples JOIN findings ON best = samples.id WHERE findings.id = ?"
        return _decode(self._database.execute(query, [finding]).fetchone()[0])

    def samples(self, finding: str | None = None, after: int = 0) -> dict[int, Sample]:
        query = "SELECT id, sample FROM samples WHERE finding = coalesce(?, finding) AND id > ? ORDER BY id"
        return {number: _decode(blob) for number, blob in self._database.execute(query, [finding, after])}

    def files(self, finding: str) -> dict[str, bytes]:
        from actors.crash.folder import files_of, script_of

        best, known = self.sample(finding), self.get(finding)
        versions = dict.fromkeys(known.versions, True) | dict.fromkeys(known.unaffected, False)
        others = {f"{number}.py": each for number, each in self.samples(finding).items() if each != best}
        files = {f"samples/{name}": script_of(each, name=name).encode() for name, each in others.items()}
        return files | files_of(finding, known.title, best, versions)

    def write_folder(self, finding: str) -> None:
        update_folder(self.folder(finding), self.files(finding))

    def mend_folders(self) -> None:
        for finding in {finding for finding, _ in self.fingerprints}:
            if not (self.folder(finding) / MANIFEST).exists():  # it is written last
                self.write_folder(finding)

    def all(self, prefix: str = "") -> list[Finding]:
        rows = self._database.execute(
            "SELECT findings.id, title, versions, hits, found, "
            "coalesce(mark, 'new'), coalesce(link, ''), sample "
            "FROM findings JOIN samples ON best = samples.id LEFT JOIN marks ON marks.finding = findings.id "
            "WHERE substr(findings.id, 1, length(?1)) = ?1 ORDER BY findings.rowid",
            [prefix.lower()],
        )
        return [self._finding(*row) for row in rows]

    def _finding(
        self,
        finding: str,
        title: str,
        versions: str,
        hits: int,
        found: str,
        mark: Any,
        link: str,
        blob: bytes,
    ) -> Finding:
        sample, tried = (
            _decode(blob),
            sorted(json.loads(versions).items(), key=lambda each: version_key(each[0])),
        )
        return Finding(
            id=finding,
            kind=sample.symptom.kind,
            title=title,
            reproducer=str(self.folder(finding) / "reproducer.py"),
            env=sample.environment,
            versions=[version for version, affected in tried if affected],
            unaffected=[version for version, affected in tried if not affected],
            needs_optimizer=sample.needs_optimizer,
            reproduces=f"{sample.verdict.shown}/{sample.verdict.runs}",
            mark=mark,
            link=link,
            hits=hits,
            samples=sum(owner == finding for owner, _ in self.fingerprints),
            found=found,
            parent=sample.program.parent,
            recipe=sample.program.recipe,
        )

    def get(self, prefix: str) -> Finding:
        matches = self.all(prefix)
        if len(matches) != 1:
            problem = "several findings start" if matches else "no finding starts"
            raise BadInput(f"{problem} with `{prefix}` in {self._workdir}. `findings` lists them.")
        return matches[0]

    def note_versions(self, finding: str, versions: Mapping[str, bool]) -> None:
        with self._database:
            self._database.execute(
                "UPDATE findings SET versions = json_patch(versions, ?) WHERE id = ?",
                [json.dumps(versions), finding],
            )
        self.write_folder(finding)

    def uncommitted(self) -> list[str]:
        return [
            finding
            for (finding,) in self._database.execute(
                "SELECT id FROM findings WHERE NOT committed ORDER BY rowid"
            )
        ]

    def note_committed(self, finding: str) -> None:
        with self._database:
            self._database.execute("UPDATE findings SET committed = 1 WHERE id = ?", [finding])

    def marks(self) -> list[Mark]:
        """Each carries its finding's fingerprints, by which another work directory knows the same bug."""
        rows = self._database.execute("SELECT * FROM marks ORDER BY finding")
        return [
            Mark(finding, mark, link, json.loads(fingerprints)) for finding, mark, link, fingerprints in rows
        ]

    def set_mark(self, mark: Mark) -> str:
        """Returns the id of the finding that got it, which may be one that is yet to be found here."""
        foreign = [msgspec.convert(each, Fingerprint) for each in mark.fingerprints]
        here = (same_cause(each, self.fingerprints) for each in foreign)
        finding = (
            mark.id
            if any(owner == mark.id for owner, _ in self.fingerprints)
            else next(filter(None, here), mark.id)
        )
        prints = foreign or [each for owner, each in self.fingerprints if owner == finding]
        with self._database:
            row = [finding, mark.mark, mark.link, msgspec.json.encode(prints)]
            self._database.execute("INSERT OR REPLACE INTO marks VALUES (?, ?, ?, ?)", row)
        return finding

    def _marked_fingerprints(self) -> list[tuple[str, Fingerprint]]:
        return [
            (mark.id, msgspec.convert(each, Fingerprint))
            for mark in self.marks()
            for each in mark.fingerprints
        ]

    def close(self) -> None:
        self._database.close()


def _decode(blob: bytes) -> Sample:
    return msgspec.json.decode(blob, type=Sample)


def _rank(sample: Sample) -> tuple[bool, bool, int, int]:
    """The best reproducer shows every time, crashes, needs the least in its environment, and is shortest."""
    is_flaky = sample.verdict.shown < sample.verdict.runs
    return is_flaky, sample.symptom.kind != CRASH, len(sample.environment), len(sample.reproducer)
