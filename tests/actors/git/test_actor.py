import shutil
from contextlib import asynccontextmanager

import pytest

from actors.git.actor import GitActor
from actors.git.repository import Repository
from messages.git import Commit, CommitFiles, OpenWorktree, Publish, Rejected, Stage
from supervisor.errors import BadInput, JobFailed
from supervisor.mailbox import Mailbox
from supervisor.tree import actor, supervise
from tests.repositories import BRANCH, commit, git, hook, make_repo, subjects


@pytest.fixture
def repo(tmp_path):
    return make_repo(tmp_path / "my repo", {"a": "a\n", "b": "b\n"})


@asynccontextmanager
async def git_actor(repo):
    mailbox = Mailbox("git")
    async with supervise([actor(mailbox, lambda: GitActor(Repository.locate(repo)))]):
        yield mailbox


async def ask(repo, *requests, **opening):
    """Open the worktree, and return the last answer."""
    async with git_actor(repo) as mailbox:
        for request in (OpenWorktree(repo.parent / "tree", BRANCH, **opening), Publish(), *requests):
            answer = await mailbox.ask(request)
    return answer


def ours(path, text="ours\n"):
    return Commit({path: text.encode()}, f"fix: {path}", path)


def by_a_person(repo, files):
    git(repo, "switch", "--quiet", BRANCH)
    made = commit(repo, files, "By hand")
    git(repo, "switch", "--quiet", "main")
    return made


async def test_the_users_checkout_index_and_stash_are_untouched(repo):
    (repo / "a").write_text("stashed\n")
    git(repo, "stash")
    (repo / "a").write_text("staged\n")
    git(repo, "add", "a")
    (repo / "b").write_text("unstaged\n")

    def seen():
        return [
            (repo / name).read_bytes() for name in ("a", "b", ".git/index", ".git/HEAD", ".git/refs/stash")
        ]

    before = seen()
    await ask(repo, Stage({"litter": b""}), ours("a"))
    assert seen() == before
    assert git(repo, "diff", "--name-only", "main", BRANCH) == "a\n"


@pytest.mark.parametrize("files", [{"a": "a\n"}, {}])
async def test_files_are_committed_once_with_hooks_and_identity(tmp_path, files):
    repo = make_repo(tmp_path / "repo", files)
    hook(repo, "commit-msg", 'echo "Hooked: yes" >> "$1"')
    request = CommitFiles("findings", {"bugs/*.py": b"\xff"}, "Add $(one)\n\n# kept")
    async with git_actor(repo) as mailbox:
        first, second = await mailbox.ask(request), await mailbox.ask(request)
    assert (first.is_new, second.is_new, first.commit) == (True, False, second.commit)
    assert (
        git(repo, "log", "-1", "--format=%an %B", "findings") == "Test Add $(one)\n\n# kept\nHooked: yes\n\n"
    )
    assert git(repo, "rev-list", "--count", "findings") == f"{len(files) + 1}\n"
    assert (git(repo, "status", "--porcelain"), git(repo, "worktree", "list").count("\n")) == ("", 1)


@pytest.mark.parametrize("script", ["echo no; read answer; exit 3", "echo more >> b; git add b"])
async def test_a_hook_that_refuses_or_changes_the_commit_stops_it(repo, script):
    hook(repo, "pre-commit", script)
    assert isinstance(await ask(repo, ours("a")), Rejected)
    assert subjects(repo) == []


async def test_hooks_see_no_keys(repo, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "hunter2")
    hook(repo, "pre-commit", f"env > '{repo.parent}/env'")
    await ask(repo, ours("a"))
    assert "hunter2" not in (repo.parent / "env").read_text()


async def test_signing_applies_and_its_failure_is_no_fault_of_the_change(repo):
    git(repo, "config", "commit.gpgSign", "true")
    git(repo, "config", "gpg.program", "false")
    with pytest.raises(JobFailed, match="sign"):
        await ask(repo, ours("a"))


@pytest.mark.parametrize("path", ["../out", "/out", "link/out", ".git", "x/.GIT/config", "a/b"])
async def test_no_file_is_written_out_of_place(repo, path):
    (repo / "link").symlink_to(repo.parent)
    commit(repo, {})
    with pytest.raises(BadInput):
        await ask(repo, Stage({path: b""}))


async def test_the_branch_follows_a_move_and_drops_only_what_conflicts(repo):
    await ask(repo, ours("a"), ours("b"))
    commit(repo, {"b": "theirs\n"})
    await ask(repo)
    commit(repo, {"a": "a\n", "c": "c\n"})
    await ask(repo)
    assert subjects(repo) == ["fix: a"]
    assert git(repo, "show", f"{BRANCH}:b", f"{BRANCH}:c") == "theirs\nc\n"


@pytest.mark.parametrize("how", ["--ff-only", "--no-ff", "--squash"])
async def test_the_branch_follows_a_merge(repo, how):
    await ask(repo, ours("a"), ours("b"), ours("a", "again\n"))
    git(repo, "merge", "--quiet", how, "--no-edit", BRANCH)
    head = commit(repo, {"c": "c\n"})
    await ask(repo)
    assert git(repo, "rev-parse", BRANCH).strip() == head


async def test_a_persons_commit_is_kept_as_it_is(repo):
    await ask(repo, ours("a"))
    theirs = by_a_person(repo, {"c": "c\n"})
    moved = commit(repo, {"b": "moved\n"})
    await ask(repo, ours("d"))
    assert {theirs, moved} <= set(git(repo, "rev-list", BRANCH).split())


async def test_a_persons_conflicting_commit_stops_the_run(repo):
    await ask(repo, ours("a"))
    theirs = by_a_person(repo, {"b": "by hand\n"})
    commit(repo, {"b": "moved\n"})
    with pytest.raises(JobFailed, match="which a person added"):
        await ask(repo)
    assert git(repo, "rev-parse", BRANCH).strip() == theirs


async def test_what_the_user_rewrote_does_not_come_back(repo):
    base = commit(repo, {"secret": "oops\n"})
    await ask(repo, ours("a"))
    git(repo, "reset", "--quiet", "--hard", "HEAD~")
    commit(repo, {"c": "c\n"})
    await ask(repo, last_base=base)
    assert git(repo, "ls-tree", "--name-only", BRANCH).split() == ["a", "b", "c"]


async def test_the_branch_is_not_moved_while_it_is_checked_out(repo):
    await ask(repo, ours("a"))
    git(repo, "switch", "--quiet", BRANCH)
    with pytest.raises(JobFailed, match="is checked out"):
        await ask(repo, ours("b"))


async def test_a_damaged_worktree_is_mended(repo):
    await ask(repo, ours("a"))
    (repo / ".git/worktrees/tree/index.lock").touch()
    await ask(repo, ours("b"))
    shutil.rmtree(repo.parent / "tree")
    await ask(repo, ours("c"))
    assert subjects(repo) == ["fix: a", "fix: b", "fix: c"]
