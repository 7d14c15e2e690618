"""Keeping our branch on top of the user's.

If the user's branch holds ours, ours moves up to it. If they have diverged and a person has committed on
ours, the user's is merged in, which keeps that commit as it is. Otherwise, or if that conflicts, the commits
are replayed. One of ours that conflicts is dropped, as its task will be found again; a person's never is.
"""

from typing import NamedTuple

import structlog

from actors.git.repository import complaint
from actors.git.worktree import Worktree
from messages.git import Opened, OpenWorktree
from supervisor.errors import BadInput, JobFailed

TRAILER = "Backedge-Task"
HISTORY = 1000  # commits searched for finished tasks
FORMAT = f"--format=%H %at %ct %ad %(trailers:key={TRAILER},valueonly,separator=%x20)"


class Entry(NamedTuple):
    commit: str
    date: str
    tasks: list[str]
    is_ours: bool


async def _log(worktree: Worktree, *selection: str) -> list[Entry]:
    entries = []
    for line in (await worktree.user.run("log", FORMAT, "--date=raw", *selection, "--")).splitlines():
        commit, authored, committed, seconds, zone, *tasks = line.split()
        # A person who amends our commit keeps its trailer, but not its time.
        entries.append(Entry(commit, f"@{seconds} {zone}", tasks, bool(tasks) and authored == committed))
    return entries


async def follow(worktree: Worktree, request: OpenWorktree) -> Opened:
    user = worktree.user
    await worktree.find_branch()
    await worktree.require_not_checked_out()
    follows = request.follows
    if not (base := follows and await user.resolve(follows)):
        follows, base = await user.run("branch", "--show-current"), await user.resolve("HEAD")
    if not base:
        raise BadInput(f"{user.top} has no commit yet")
    start, own = base, []
    if worktree.published and worktree.published != base:
        former = ["--ignore-missing", f"^{request.last_base}"] if request.last_base else []
        span = f"{base}...{worktree.published}"
        own = await _log(worktree, "--reverse", "--no-merges", "--right-only", "--cherry-pick", *former, span)
        is_ahead = (await user.attempt("merge-base", "--is-ancestor", base, worktree.published)).status == 0
        if own and is_ahead and not request.drop_ours:
            start, own = worktree.published, []
    await worktree.check_out(start)
    if own:
        await _replay(worktree, own, drop_ours=request.drop_ours)
    if not worktree.folder.is_dir():
        raise BadInput(f"nothing in {user.top / user.prefix} is committed")
    history = await _log(worktree, f"--max-count={HISTORY}", worktree.tip)
    tasks = {task: entry.commit for entry in reversed(history) for task in entry.tasks}
    return Opened(worktree.folder, worktree.tip, base, follows, bool(own) and worktree.tip != base, tasks)


async def _replay(worktree: Worktree, entries: list[Entry], *, drop_ours: bool) -> None:
    git, base = worktree.git, worktree.tip
    if not drop_ours and not all(entry.is_ours for entry in entries):
        await git.run("reset", "--quiet", "--hard", worktree.published)
        subject = "chore: follow the base branch"
        if (await git.attempt("merge", "--quiet", "--no-ff", "-m", subject, base)).status == 0:
            worktree.tip = await git.resolve("HEAD")
            return
        await worktree.stage({})
    for entry in entries:
        if entry.is_ours and drop_ours:
            continue
        dated = {"GIT_COMMITTER_DATE": entry.date} if entry.is_ours else {}
        ended = await git.attempt("cherry-pick", entry.commit, env=dated)
        if ended.status == 0:
            worktree.tip = await git.resolve("HEAD")
            continue
        if ended.status != 1:
            raise JobFailed(f"git cherry-pick failed: {complaint(ended)}")
        conflicts = await git.run("ls-files", "--unmerged")  # none if the base already has the change
        await worktree.stage({})
        if conflicts and not entry.is_ours:
            raise JobFailed(
                f"commit {entry.commit[:12]}, which a person added to {worktree.branch}, "
                "conflicts with the base branch. Merge or rebase it by hand."
            )
        structlog.get_logger().info(
            "commit_dropped", actor="git", commit=entry.commit, conflicts=bool(conflicts)
        )
