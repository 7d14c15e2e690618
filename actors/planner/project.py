"""The project in our worktree: what is known of its tip, and the commands that are run on it."""

import re
import shlex
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import anyio
import anyio.to_thread
import structlog

from actors.planner.findings import Finding
from actors.planner.python import Python
from actors.planner.rust import Rust
from actors.planner.source import Refused
from actors.planner.store import Places
from actors.planner.structure import structural_findings
from actors.planner.toolchain import Toolchain, excerpt
from messages.git import GitMessage, ListFiles, Opened, ReadFiles, Stage
from messages.improve_settings import ImproveJob
from messages.index import IndexerMessage
from messages.llm import LLMMessage
from messages.project import CommandResult, RunCommand
from supervisor.errors import BadInput, JobFailed
from supervisor.mailbox import Mailbox
from supervisor.tree import side_by_side

LANGUAGES = (Rust, Python)
HISTORY = ("HEAD", "objects", "refs", "packed-refs", "reftable", "shallow", "info", "worktrees")
KEY_IN_GIT_CONFIG = re.compile(rb"https?://[^/\s]*@|extraheader|token|pass|secret|api.?key", re.IGNORECASE)
CONFINEMENT = (
    "\nCommands see only committed files and the tools, and have no network. "
    "If this one needs more, set `readable`, `writable`, `env` or `network` in [improve]."
)


@dataclass(frozen=True)
class Team:
    git: Mailbox[GitMessage]
    executor: Mailbox[Any]
    llm: Mailbox[LLMMessage]
    indexer: Mailbox[IndexerMessage]


@dataclass
class Snapshot:
    """What is known of one commit. Each part is found out once, when it is first needed."""

    commit: str
    files: dict[str, str]
    lint: list[Finding] | None = None
    structure: list[Finding] | None = None
    passed: Counter[str] | None = None
    contents: dict[str, bytes] = field(default_factory=dict)  # by hash, so later snapshots share it


class BrokenBefore(JobFailed):
    """The project fails without any change of ours."""


def _history(git_dir: Path) -> list[Path]:
    """What `git describe` needs, for builds that ask it their version. CI puts a token in the config."""
    config = git_dir / "config"
    has_key = KEY_IN_GIT_CONFIG.search(config.read_bytes())
    return [*(git_dir / name for name in HISTORY), *([] if has_key else [config])]


class Project:
    """There is one worktree and one build cache: whoever stages files or runs a command holds `bench`."""

    def __init__(
        self, job: ImproveJob, places: Places, team: Team, opened: Opened, files: dict[str, str]
    ) -> None:
        self.job, self.team, self.folder = job, team, opened.folder
        self.tip = Snapshot(opened.tip, files)
        self.bench = anyio.Lock()
        self.log = structlog.get_logger().bind(actor="planner")
        self.caches = places.work / "improve-cache"
        self.caches.mkdir(parents=True, exist_ok=True)
        more = (places.checkout / Path(path).expanduser() for path in job.writable)
        self._writable = (places.tree, self.caches, *more)
        more = (places.checkout / Path(path).expanduser() for path in job.readable)
        self._readable, self._private = (*_history(places.git_dir), *more), (places.top,)
        self.toolchains: list[Toolchain] = [
            language(job, places.checkout, self.folder, self.caches)
            for language in LANGUAGES
            if not files.keys().isdisjoint(language.manifests)
            and any(path.endswith(language.suffix) for path in files)
        ]
        if not self.toolchains:
            manifests = ", ".join(name for language in LANGUAGES for name in language.manifests)
            raise BadInput(
                f"{places.checkout} has no committed Rust or Python project: looked for {manifests}"
            )
        self._is_prepared = False
        self._staged: dict[str, bytes] | None = {}

    async def shell(
        self, command: str, *arguments: str, writable: tuple[Path, ...] = (), is_trusted: bool = False
    ) -> CommandResult:
        env = {name: text for toolchain in self.toolchains for name, text in toolchain.env.items()}
        env |= {"XDG_CACHE_HOME": str(self.caches), **self.job.env}
        words = ("sh", "-c", command, "sh", *arguments)
        result = await self.team.executor.ask(
            RunCommand(
                *(words, self.folder, self.job.command_seconds, self._writable + writable, env),
                readable=(*self._readable, *(path for each in self.toolchains for path in each.readable)),
                private=self._private,
                network=self.job.network,
                is_trusted=is_trusted,
            )
        )
        self.log.info("command_ran", command=command, status=result.status, seconds=round(result.seconds, 3))
        return result

    async def run_code(self, command: str) -> CommandResult:
        """Run what may write in the worktree, which has to be staged anew afterwards."""
        self._staged = None
        return await self.shell(command)

    async def _prepare(self) -> None:
        """As late as can be, to run beside the index. The first lint or test is of unchanged code."""
        if not self._is_prepared:
            for toolchain in self.toolchains:
                await toolchain.prepare(self.shell)
            self._is_prepared = True

    async def stage(self, files: dict[str, bytes]) -> None:
        if files != self._staged:
            self._staged = None
            try:
                await self.team.git.ask(Stage(files))
            except BadInput as error:
                raise Refused(str(error)) from None
            self._staged = dict(files)

    async def advance(self, known: Snapshot) -> None:
        known.files, known.contents = await self.team.git.ask(ListFiles()), self.tip.contents
        self.tip, self._staged = known, None

    def forget_staged(self) -> None:
        self._staged = None

    async def read(self, at: Snapshot, paths: tuple[str, ...]) -> dict[str, bytes]:
        """Those of the files that are committed. Needs no `bench`."""
        present = {path: at.files[path] for path in paths if path in at.files}
        if unread := tuple(path for path, name in present.items() if name not in at.contents):
            read = await self.team.git.ask(ReadFiles(at.commit, unread))
            at.contents |= {present[path]: content for path, content in read.items()}
        return {path: at.contents[name] for path, name in present.items() if name in at.contents}

    async def survey(self, *, lint: bool = False, structure: bool = False, tests: bool = False) -> Snapshot:
        """The tip, with these parts known. Waits for `bench` only if one is not."""
        tip = self.tip
        if (
            (lint and tip.lint is None)
            or (structure and tip.structure is None)
            or (tests and tip.passed is None)
        ):
            async with self.bench:
                return await self.survey_held(lint=lint, structure=structure, tests=tests)
        return tip

    async def survey_held(
        self, *, lint: bool = False, structure: bool = False, tests: bool = False
    ) -> Snapshot:
        tip = self.tip
        try:
            lint, structure = lint and tip.lint is None, structure and tip.structure is None
            if lint or structure:
                await self.stage({})
                await self.examine(tip, lint=lint, structure=structure)
            if tests and tip.passed is None:
                await self.stage({})
                tip.passed = await self.test()
        except Refused as error:
            cause = "".join(toolchain.trouble for toolchain in self.toolchains) or CONFINEMENT
            raise BrokenBefore(f"before any change, {error}{cause}") from None
        return tip

    async def examine(self, known: Snapshot, *, lint: bool, structure: bool) -> None:
        """Run the linter and the index on what is staged, side by side."""

        async def index() -> None:
            known.structure = await self._structure()

        async with side_by_side() as tasks:
            if structure:
                tasks.start_soon(index)
            if lint:
                known.lint = await self.lint()

    async def lint(self) -> list[Finding]:
        await self._prepare()
        findings = []
        for toolchain in self.toolchains:
            result = await self.shell(toolchain.commands.lint)
            found = await anyio.to_thread.run_sync(toolchain.read_lint, result)
            if found is None:
                raise Refused(f"{toolchain.linter} fails:\n{excerpt(result)}")
            findings += found
        return findings

    async def _structure(self) -> list[Finding]:
        if not any(isinstance(toolchain, Python) for toolchain in self.toolchains):
            return []
        return await structural_findings(self.team.indexer, self.folder)

    async def test(self) -> Counter[str]:
        """Build and test, and return the names of the tests that passed."""
        await self._prepare()
        passed: Counter[str] = Counter()
        for toolchain in self.toolchains:
            build, test = toolchain.commands.build, toolchain.commands.test
            if build and (result := await self.run_code(build)).status != 0:
                raise Refused(f"the build fails (`{build}`):\n{excerpt(result)}")
            if (result := await self.run_code(test)).status not in toolchain.passing_statuses:
                raise Refused(f"the tests fail (`{test}`):\n{excerpt(result)}")
            passed += toolchain.passed_tests(result)
        return passed

    async def formatted(self, path: str, *contents: bytes) -> list[bytes | None]:
        """Each content as the project's formatter would have it, or None if there is no telling."""
        results: list[bytes | None] = [None] * len(contents)

        async def format_one(number: int, command: str) -> None:
            draft = self.caches / f"unformatted-{number}"
            draft.unlink(missing_ok=True)  # the project's code could have left a link here
            draft.write_bytes(contents[number])
            result = await self.shell(f"({command}) < {shlex.quote(str(draft))}", path)
            results[number] = result.stdout if result.status == 0 and result.stdout else None

        async with side_by_side() as tasks:
            for toolchain in (each for each in self.toolchains if path.endswith(each.suffix)):
                for number in range(len(contents)):
                    tasks.start_soon(format_one, number, toolchain.commands.format)
        return results
