"""One task, from its findings to a commit or to the reason for none.

Only validating and committing hold the project's `bench`, so other tasks ask the model meanwhile. A reply
may therefore arrive after its files have changed: it is then merged, and judged against the new tip.
"""

import posixpath
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import anyio.to_thread
from msgspec.structs import replace

from actors.planner.analyzers import best_matches, read_sources
from actors.planner.commit_message import commit_message
from actors.planner.findings import Finding
from actors.planner.gates import check_change, files_of, outline_of, touches_tests
from actors.planner.outline import is_test_file
from actors.planner.project import Project, Snapshot
from actors.planner.prompts import SYSTEM, callers_of, prompt_for, setback_for
from actors.planner.reach import Untested
from actors.planner.source import Refused
from actors.planner.speed import time_once
from actors.planner.validation import Validated, findings_of, validate_fix, validate_reply
from messages.git import Commit, Merge, Rejected
from messages.improve import FEATURES, Status, Task
from messages.llm import Complete, Completion, NoCompletion, Reason, WarmUp

SPARE_TOKENS = 8192  # for what a reply adds to the files, and for a model that thinks first
NEEDS_MODEL = "needs a model"
IN_A_TEST = "it is in a test, which no model may change"
HEADER_BYTES = 500
GENERATED = re.compile(
    rb"^(#|//).*(@generated|do not edit|(auto-?|automatically |(file|code) (is |was )?)generated (by|from))",
    re.IGNORECASE | re.MULTILINE,
)


class Verdict(NamedTuple):
    status: Status
    reason: str = ""
    commit: str = ""


class ModelUnavailable(Exception):
    """No fault of the task's, which stays pending."""


@dataclass
class Attempt:
    project: Project
    task: Task
    model: str | None  # its name, if there is one
    outage: str | None  # why the model is not to be asked again in this run
    before_commit: Callable[[], None]

    @property
    def _has_findings(self) -> bool:
        return self.task.kind not in ("feature", "benchmark")

    async def run(self) -> Verdict:
        project, task = self.project, self.task
        tip = await project.survey(
            lint=task.kind == "lint", structure=task.kind in ("complex", "duplicate", "unused")
        )
        found = await findings_of(project, tip, task)
        if self._has_findings and not found:
            return Verdict("gone")
        reason, has_fix = NEEDS_MODEL, any(finding.fix for finding in found)
        if found and (has_fix or self.model is not None):
            sources = await project.read(tip, task.files)
            if any(GENERATED.search(content[:HEADER_BYTES]) for content in sources.values()):
                return Verdict("skipped", "the file says that it is generated")
        if has_fix:
            try:
                return await self._apply_linters_fix()
            except Refused as refusal:
                project.log.info("change_refused", task=task.id, maker="linter", reason=str(refusal))
                reason = f"{NEEDS_MODEL}, as the linter's own fix was refused: {refusal}"
        if any(is_test_file(finding.path) for finding in found):
            return Verdict("skipped", IN_A_TEST)
        if self.model is None:
            return Verdict("waiting", reason)
        if self.outage:
            raise ModelUnavailable(self.outage)
        return await self._ruled_out() or await self._converse()

    async def _apply_linters_fix(self) -> Verdict:
        project = self.project
        async with project.bench:
            tip = await project.survey_held(lint=True, tests=True)
            if not (found := await findings_of(project, tip, self.task)):
                return Verdict("gone")
            validated = await validate_fix(project, self.task, found)
            linter = "clippy" if found[0].path.endswith(".rs") else "ruff"
            verdict = await self._commit(validated, found, f"{linter}'s own fix")
        is_partial = any(finding.belongs_to(self.task) for finding in validated.known.lint or ())
        return verdict._replace(status="pending") if is_partial else verdict

    async def _ruled_out(self) -> Verdict | None:
        """What makes it pointless to ask the model."""
        project, task = self.project, self.task
        await project.team.llm.tell(WarmUp())  # now, as we are idle while the index and the tests run
        await project.survey(lint=True, structure=True, tests=True)
        if not task.files:
            self.task = task = replace(
                task, files=best_matches(task.description.encode(), await read_sources(project))
            )
        if task.accept or task.kind == "benchmark":
            async with project.bench:
                await project.stage({})
                if task.accept and (await project.run_code(task.accept)).status == 0:
                    return Verdict("gone", "its acceptance command passes already")
                try:
                    if task.kind == "benchmark":
                        await time_once(project, task.subjects[0], {})
                except Refused as refusal:
                    return Verdict("skipped", f"before any change, {refusal}")
        return None

    async def _converse(self) -> Verdict:
        project, task = self.project, self.task
        setback, refusals = "", 0
        while True:
            tip = await project.survey(lint=True, structure=True, tests=True)
            found = await findings_of(project, tip, task)
            if self._has_findings and not found:
                return Verdict("gone")
            shown = await project.read(tip, task.files)
            try:
                reply = await self._ask(tip, found, shown, setback)
            except Refused as obstacle:
                return Verdict("skipped", str(obstacle))
            changed: dict[str, bytes] = {}
            try:
                if isinstance(reply, NoCompletion):
                    raise Refused(f"the reply did not end properly: {reply.detail}")
                if task.kind in FEATURES:  # it may add to any file of tests
                    named = (posixpath.normpath(block.path) for block in reply.blocks if block.path)
                    shown |= await project.read(
                        tip,
                        tuple(path for path in named if is_test_file(path) and path.endswith((".py", ".rs"))),
                    )
                changed = files_of(reply.blocks, task, shown, tip.files)
                await anyio.to_thread.run_sync(self._check, found, shown, changed)
                async with project.bench:
                    if verdict := await self._land(shown, changed):
                        return verdict
            except Refused as refusal:
                project.log.info("change_refused", task=task.id, maker="model", reason=str(refusal))
                setback, refusals = setback_for(refusal, shown, changed), refusals + 1
                if refusals == project.job.attempts or isinstance(refusal, Untested):
                    return Verdict("failed", str(refusal))

    async def _ask(
        self, tip: Snapshot, found: Sequence[Finding], shown: dict[str, bytes], setback: str
    ) -> Completion | NoCompletion:
        """Raises `Refused` if this task cannot be put to the model."""
        for path, content in shown.items():
            await anyio.to_thread.run_sync(outline_of, path, content)  # the gates must be able to read it
        if touches_tests(found, shown):
            raise Refused(IN_A_TEST)
        callers = await callers_of(self.project, tip, found, shown)
        sizes = [len(content) for content in shown.values()]
        prompt = prompt_for(self.task, found, shown, callers, setback)
        reply = await self.project.team.llm.ask(
            Complete(SYSTEM, prompt, sum(sizes) // 2 + SPARE_TOKENS, max(sizes, default=0))
        )
        if isinstance(reply, NoCompletion):
            if reply.reason is Reason.TOO_LARGE:
                raise Refused(f"too large for the model: {reply.detail}")
            if reply.reason is not Reason.CUT_SHORT:
                raise ModelUnavailable(f"model {reply.reason}: {reply.detail}")
        return reply

    def _check(
        self, found: Sequence[Finding], originals: dict[str, bytes], changed: dict[str, bytes]
    ) -> None:
        for path, content in changed.items():
            check_change(self.task, found, path, originals.get(path, b""), content)

    async def _land(self, shown: dict[str, bytes], changed: dict[str, bytes]) -> Verdict | None:
        """None if the reply conflicts with a commit made meanwhile, and the model has to be asked again."""
        project = self.project
        tip = await project.survey_held(lint=True, structure=True, tests=True)
        found = await findings_of(project, tip, self.task)
        if self._has_findings and not found:
            return Verdict("gone")
        current, files = await project.read(tip, tuple(changed)), dict(changed)
        for path, content in current.items():
            if content != shown.get(path):
                merged = await project.team.git.ask(Merge(shown.get(path, b""), content, changed[path]))
                if merged is None:
                    return None
                files[path] = merged
        if files != changed:
            await anyio.to_thread.run_sync(self._check, found, current, files)
        validated = await validate_reply(project, self.task, found, files)
        return await self._commit(validated, found, f"the model {self.model}".strip())

    async def _commit(self, validated: Validated, found: Sequence[Finding], maker: str) -> Verdict:
        project = self.project
        message = commit_message(self.task, found, maker, validated.evidence)
        self.before_commit()
        project.forget_staged()
        answer = await project.team.git.ask(
            Commit(validated.files, message, self.task.id, project.job.dry_run)
        )
        if isinstance(answer, Rejected):
            raise Refused(answer.reason)
        if not answer.is_new:
            raise Refused("the files are unchanged")
        validated.known.commit = answer.commit
        await project.advance(validated.known)
        return Verdict("done", commit=answer.commit)
