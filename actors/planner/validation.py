"""The gates that run commands. The caller holds the project's `bench`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from actors.planner.findings import LISTED, Finding, appeared, apply_fixes
from actors.planner.markers import markers_in
from actors.planner.outline import is_test_file
from actors.planner.outline_rust import with_tests_of
from actors.planner.project import Project, Snapshot
from actors.planner.reach import require_reached
from actors.planner.source import Refused, restyled, to_bytes, to_text
from actors.planner.speed import require_faster
from actors.planner.toolchain import excerpt
from messages.improve import FEATURES, Task

FIX_ROUNDS = 6  # one fix may uncover the next, as when it leaves an import unused


@dataclass
class Validated:
    files: dict[str, bytes]
    known: Snapshot  # of the commit that this will be
    evidence: list[str]


async def findings_of(project: Project, tip: Snapshot, task: Task) -> list[Finding]:
    if task.kind in ("todo", "stub"):
        known = _markers(await project.read(tip, task.files))
    else:
        known = (tip.lint if task.kind == "lint" else tip.structure) or []
    return [finding for finding in known if finding.belongs_to(task)]


def _markers(files: Mapping[str, bytes]) -> list[Finding]:
    return [finding for path, content in files.items() for finding in markers_in(path, content)]


def _listed(findings: Sequence[Finding]) -> str:
    return "\n".join(f"{finding}\n{finding.advice}".strip() for finding in findings[:LISTED])


async def validate_fix(project: Project, task: Task, found: Sequence[Finding]) -> Validated:
    """Apply the linter's own safe fixes, and those of the findings that they uncover."""
    tip, path = project.tip, found[0].path
    content = original = (await project.read(tip, (path,)))[path]
    before, fixable = tip.lint or [], found
    after = before
    for _ in range(FIX_ROUNDS):
        fixed = restyled(path, apply_fixes(content, (finding.fix for finding in fixable)), original)
        content = await _kept_formatted(project, path, fixed, original)
        await project.stage({path: content})
        after = await project.lint()
        ours = [*(each for each in after if each.belongs_to(task)), *appeared(before, after)]
        if not (fixable := [each for each in ours if each.fix and each.path == path]):
            break
    left = [each for each in after if each.belongs_to(task)]
    if content == original or len(left) >= len(found):
        raise Refused(f"the finding is still there:\n{_listed(left)}")
    if new := appeared(before, after):
        raise Refused(f"a new finding appeared:\n{_listed(new)}")
    passed = await _tests_pass(project)
    evidence = [
        f"{len(found) - len(left)} of {len(found)} findings gone, and none new",
        _tests_line(project, passed),
    ]
    return Validated({path: content}, Snapshot("", {}, lint=after, passed=passed), evidence)


async def validate_reply(
    project: Project, task: Task, found: Sequence[Finding], files: dict[str, bytes]
) -> Validated:
    tip = project.tip
    originals = await project.read(tip, tuple(files))
    files = {
        path: await _kept_formatted(project, path, new, originals.get(path, b""))
        for path, new in files.items()
    }
    if files == originals:
        raise Refused("the files are unchanged, but for their layout")
    await project.stage(files)
    known = Snapshot("", {}, structure=tip.structure)
    await project.examine(known, lint=True, structure=any(path.endswith(".py") for path in files))
    sources = await project.read(tip, task.files) | originals
    before = [*(tip.lint or ()), *(tip.structure or ()), *_markers(sources)]
    after = [*(known.lint or ()), *(known.structure or ()), *_markers(sources | files)]
    if left := [each for each in after if each.belongs_to(task)]:
        raise Refused(f"the finding is still there:\n{_listed(left)}")
    if new := appeared(before, after):
        raise Refused(f"a new finding appeared:\n{_listed(new)}")
    known.passed = await _tests_pass(project)
    gone = (
        "no new finding"
        if task.kind in ("feature", "benchmark")
        else "the findings are gone, and none is new"
    )
    evidence = [gone, _tests_line(project, known.passed), "the public API and the existing tests are kept"]
    if task.kind in FEATURES:
        evidence.append(await _require_proof(project, task, originals, files, known.passed))
    if reached := await require_reached(project, task, found, originals, files):
        evidence.append(f"the checks run what changed: {', '.join(reached[:LISTED])}")
    if task.kind == "benchmark":
        evidence.append(await require_faster(project, task.subjects[0], files))
    return Validated(files, known, evidence)


async def _kept_formatted(project: Project, path: str, content: bytes, original: bytes) -> bytes:
    """A file that satisfied the formatter still does."""
    old, new = await project.formatted(path, original, content)
    return restyled(path, new, original) if new and (old == original or not original) else content


async def _tests_pass(project: Project) -> Counter[str]:
    passed = await project.test()
    if lost := (project.tip.passed or Counter()) - passed:
        raise Refused(f"tests that passed no longer run: {', '.join(list(lost)[:LISTED])}")
    return passed


def _tests_line(project: Project, passed: Counter[str]) -> str:
    own = (project.job.python.test, project.job.rust.test)
    names = " and ".join(
        f"`{each.commands.test}`" if each.commands.test in own else each.tester for each in project.toolchains
    )
    return f"{names} passed" + (f", with {passed.total()} tests" if passed or not any(own) else "")


async def _require_proof(
    project: Project,
    task: Task,
    originals: Mapping[str, bytes],
    files: dict[str, bytes],
    passed: Counter[str],
) -> str:
    """A feature shows itself by a command or a test that fails on the old code."""
    tests = {path: content for path, content in files.items() if is_test_file(path)}
    if tests == files:
        raise Refused("only tests were changed")
    if task.accept:  # it failed before the model was asked
        if (result := await project.run_code(task.accept)).status != 0:
            raise Refused(f"the acceptance command fails (`{task.accept}`):\n{excerpt(result)}")
        return f"`{task.accept}` failed before, and passes"
    for path, old in originals.items():
        if path.endswith(".rs") and path not in tests:
            tests[path] = to_bytes(
                path, with_tests_of(path, to_text(path, old), to_text(path, files[path])), old
            )
    added = passed - (project.tip.passed or Counter())
    if added or (tests and not passed):  # a command of the user's own may not name its tests
        await project.stage(tests)
        try:
            await project.test()
        except Refused:
            return f"the new tests fail on the old code: {', '.join(list(added or tests)[:LISTED])}"
    raise Refused("a feature needs a new test that fails without it")
