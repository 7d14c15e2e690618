"""GitActor: the only caller of git. It never touches the user's checkout, index or stash."""

from actors.git.following import TRAILER, follow
from actors.git.repository import SECONDS, Repository
from actors.git.worktree import Worktree, commit_files, merge
from messages import git
from supervisor.actor import Actor
from supervisor.errors import JobFailed, RequestFailed
from supervisor.locks import exclusively


class GitActor(Actor[git.GitMessage]):
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._worktree: Worktree | None = None

    async def receive(self, message: git.GitMessage) -> object:
        try:
            return await self._answer(message)
        except OSError as error:  # the disk is full or read-only, which no restart mends
            raise JobFailed(f"{error.filename or 'the worktree'}: {error.strerror}") from None

    async def _answer(self, message: git.GitMessage) -> object:
        if isinstance(message, git.CommitFiles):
            async with exclusively(self._repository.common_dir / "backedge-commit.lock", SECONDS):
                return await commit_files(self._repository, message.branch, message.files, message.message)
        if isinstance(message, git.OpenWorktree):
            self._worktree = Worktree(self._repository, message.tree, message.branch)
            return await follow(self._worktree, message)
        if not (worktree := self._worktree):
            raise RequestFailed("no worktree is open")
        match message:
            case git.Publish():
                if worktree.published not in ("", worktree.tip):
                    await worktree.move_branch(worktree.tip)
            case git.ListFiles():
                return await worktree.list_files()
            case git.ReadFiles(commit, paths):
                return await worktree.read_files(commit, paths)
            case git.Stage(files):
                await worktree.stage(files)
            case git.Merge(original, ours, theirs):
                return await merge(worktree.git, original, ours, theirs)
            case git.Commit(files, text, task, rehearsal):
                if not rehearsal:
                    await worktree.require_identity()
                return await worktree.commit(files, f"{text}\n\n{TRAILER}: {task}\n", rehearsal=rehearsal)
            case git.ShowCommit(commit):
                return await worktree.git.run("show", "--no-ext-diff", "--format=%B", commit)
        return None
