"""From findings to task lists. Nothing here calls a model, and the same code gives the same list."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

import anyio.to_thread
from msgspec.structs import replace

from actors.planner.findings import Finding
from actors.planner.markers import markers_in
from actors.planner.outline import is_test_file
from actors.planner.project import Project
from actors.planner.source import MAX_SOURCE_BYTES
from actors.planner.store import digest, identified
from actors.planner.structure import short
from messages.improve import Category, Task

MATCHED_FILES, MATCHED_BYTES = 3, 30_000  # when a task names no files: what a model can return in one reply
WORD = re.compile(rb"[a-z][a-z0-9]{2,}")
DEFINED = re.compile(rb"\bdef (\w+)")


async def analyse(project: Project, category: Category) -> list[Task]:
    tip = await project.survey(lint=category != "features", structure=category == "refactoring")
    if category == "features":
        sources = await read_sources(project)
        return await anyio.to_thread.run_sync(_features, project, sources)
    findings = [*(tip.lint or ()), *(tip.structure or ())]
    tasks = tasks_for(each for each in findings if each.category == category and each.path in tip.files)
    if category == "lint":  # a change since their own phase may have brought these back
        others = (each for each in findings if each.fix and each.category in ("refactoring", "performance"))
        tasks += tasks_for(each for each in others if each.path in tip.files)
    if category == "performance":
        usual = (toolchain.usual_benchmark(tip.files) for toolchain in project.toolchains)
        if command := project.job.benchmark or next(filter(None, usual), ""):
            tasks.append(_benchmark(command, project.job.benchmark_files, await read_sources(project)))
    return tasks


async def read_sources(project: Project) -> dict[str, bytes]:
    suffixes = tuple(toolchain.suffix for toolchain in project.toolchains)

    def read() -> dict[str, bytes]:
        paths = {path: project.folder / path for path in project.tip.files if path.endswith(suffixes)}
        return {
            path: file.read_bytes() for path, file in paths.items() if file.stat().st_size <= MAX_SOURCE_BYTES
        }

    async with project.bench:
        await project.stage({})
        return await anyio.to_thread.run_sync(read)


def tasks_for(findings: Iterable[Finding]) -> list[Task]:
    """One task for each rule in a file, or each group of copies. Those that need no model come first."""
    groups: dict[object, list[Finding]] = defaultdict(list)
    for finding in findings:
        groups[finding.group or finding.key].append(finding)
    tasks = []
    for group in sorted(groups.values(), key=lambda group: not any(finding.fix for finding in group)):
        first = group[0]
        description = {
            "lint": f"clear {first.subject} in {first.path}",
            "complex": f"simplify {short(first.subject)} in {first.path}",
            "duplicate": f"merge the copies of {short(first.subject)}",
            "unused": f"remove the unused {short(first.subject)}",
            "stub": f"implement {first.subject} in {first.path}",
            "todo": first.subject,
        }[first.kind]
        files = tuple(dict.fromkeys(finding.path for finding in group))
        tasks.append(
            Task(
                description=description,
                kind=first.kind,
                files=files,
                subjects=first.group or (first.subject,),
            )
        )
    return list(map(identified, tasks))


def best_matches(wanted: bytes, sources: Mapping[str, bytes]) -> tuple[str, ...]:
    """The files that `wanted` names, or else those that share the rarest words with it."""
    own = {path: content for path, content in sources.items() if not _is_support(path)}
    if named := tuple(path for path in own if path.encode() in wanted):
        return named
    words = set(WORD.findall(wanted.lower()))
    shared = {
        path: words.intersection(WORD.findall(path.encode() + b" " + text.lower()))
        for path, text in own.items()
    }
    spread = Counter(word for each in shared.values() for word in each)
    ranked = sorted(
        own, key=lambda path: (-sum(1 / spread[word] for word in sorted(shared[path])), -len(own[path]))
    )
    chosen = ranked[:MATCHED_FILES]
    while len(chosen) > 1 and sum(len(own[path]) for path in chosen) > MATCHED_BYTES:
        chosen.pop()
    return tuple(chosen)


def _is_support(path: str) -> bool:
    return is_test_file(path) or bool(
        re.search(r"(^|/)(bench\w*\.|setup\.py|build\.rs|docs?/|examples/)", path)
    )


def _benchmark(command: str, files: tuple[str, ...], sources: Mapping[str, bytes]) -> Task:
    programs = {path: content for path, content in sources.items() if "bench" in path or path in command}
    others = {path: content for path, content in sources.items() if path not in programs}
    files = files or best_matches(b"\n".join(programs.values()), others)
    return identified(
        Task(description=f"speed up `{command}`", kind="benchmark", files=files, subjects=(command,))
    )


def _features(project: Project, sources: Mapping[str, bytes]) -> list[Task]:
    listed = [
        identified(
            Task(
                description=each.description,
                files=each.files,
                accept=each.accept,
                subjects=("config",),
            )
        )
        for each in project.job.features
    ]
    definitions = Counter(name.decode() for content in sources.values() for name in DEFINED.findall(content))
    marked = [
        finding
        for path, content in sources.items()
        for finding in markers_in(path, content)
        if not (finding.kind == "stub" and "." in finding.subject and definitions[short(finding.subject)] > 1)
    ]  # a method that is defined again is an interface
    return listed + tasks_for(sorted(marked, key=lambda finding: finding.kind != "todo"))


def files_digest(task: Task, files: Mapping[str, str]) -> str:
    paths = (*task.files, *filter(is_test_file, files))  # a new test may be all that it lacked
    return digest([files.get(path) for path in paths] if task.files else files)


def carried_over(new: list[Task], old: Mapping[str, Task], files: Mapping[str, str]) -> list[Task]:
    """Keep what a person ignored, and what failed on files that have not changed since."""

    def stands(task: Task) -> bool:
        return task.status == "ignored" or (
            task.status == "failed" and task.digest == files_digest(task, files)
        )

    return [
        replace(task, status=was.status, reason=was.reason, digest=was.digest)
        if (was := old.get(task.id)) and stands(was) and was.accept == task.accept
        else task
        for task in new
    ]
