"""A worktree of our own, on a detached HEAD.

A commit is made there first, and the branch then moves to it in one compare-and-swap. So a kill at any
point leaves the branch either before the commit or after it, and a person's commit is never overwritten.
"""

import os
import shutil
import tempfile
from collections.abc import Collection
from pathlib import Path, PurePosixPath

from actors.git.repository import Repository, complaint
from messages.git import Committed, Rejected
from supervisor.errors import BadInput, JobFailed

KEPT_UNTRACKED = "Cargo.lock"  # a build writes it, and to resolve it again takes the network
# Untrusted code could leave these as ignored files, and `cargo fetch`, which may read keys, obeys them.
CARGO_SETTINGS = (":(glob)**/.cargo/**", ":(glob)**/rust-toolchain*")
HOOK_REFUSED = 1  # git's own failures, signing among them, are 128


class Worktree:
    def __init__(self, user: Repository, tree: Path, branch: str) -> None:
        self.user = user
        self.git = user.at(tree, tree / ".git")
        self.folder = tree / user.prefix
        self.branch = branch
        self.ref = f"refs/heads/{branch}"
        self.published = ""  # where we last saw the branch
        self.tip = ""

    async def find_branch(self) -> None:
        if (await self.user.attempt("check-ref-format", self.ref)).status:
            raise BadInput(f"{self.branch!r} is not a valid branch name")
        self.published = await self.user.resolve(self.ref)

    async def require_identity(self) -> None:
        if (await self.user.attempt("var", "GIT_COMMITTER_IDENT")).status:
            raise JobFailed("git does not know who commits. Set `git config user.name` and `user.email`.")

    async def check_out(self, commit: str) -> None:
        """Make the worktree, or mend what a killed run left of it. Unchanged files keep their mtimes."""
        tree, admin = self.git.top, self._admin()
        if (
            not (admin and (tree / ".git").is_file() and (admin / "HEAD").exists())
            or (admin / "locked").exists()
        ):
            self.remove()
            await self.user.run("worktree", "add", "--quiet", "--detach", "--no-checkout", str(tree), commit)
            admin = self._admin()
        assert admin
        for stale in admin.glob("*.lock"):
            stale.unlink()
        self.git, self.tip = self.user.at(tree, admin), commit
        await self.git.run("update-ref", "--no-deref", "HEAD", commit)
        await self.stage({})
        await self.git.run("clean", "-ffdxq", "--", *CARGO_SETTINGS)

    def _admin(self) -> Path | None:
        """Where git keeps this worktree's HEAD and index."""
        for link in self.user.common_dir.glob("worktrees/*/gitdir"):
            if (
                link.parent / os.fsdecode(link.read_bytes().strip())
            ).parent.resolve() == self.git.top.resolve():
                return link.parent
        return None

    def remove(self) -> None:
        for folder in (self._admin(), self.git.top):
            if folder and folder.exists():
                shutil.rmtree(folder)

    async def stage(self, files: dict[str, bytes]) -> None:
        await self.git.run("reset", "--quiet", "--hard", self.tip)
        await self.git.run("clean", "-ffdq", "-e", KEPT_UNTRACKED)
        new = []
        for path, content in files.items():
            parts = PurePosixPath(path).parts
            target = self.git.top.resolve().joinpath(self.user.prefix, *parts)
            if path.startswith("/") or target.resolve() != target or ".git" in map(str.lower, parts):
                raise BadInput(f"{path} is outside the repository, behind a link or in .git")
            if target.is_dir() or any(map(Path.is_file, target.parents)):
                raise BadInput(f"{path} cannot be a file")
            new += [] if target.exists() else [path]
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content)  # in place, which keeps the mode
        await self._add(new)  # so that the next reset removes a new file, even an ignored one

    async def _add(self, paths: Collection[str]) -> None:
        if paths:
            await self.git.run("update-index", "--add", "--", *(self.user.prefix + path for path in paths))

    async def commit(self, files: dict[str, bytes], message: str, *, rehearsal: bool) -> Committed | Rejected:
        await self.stage(files)
        await self._add(files)
        wanted = await self.git.run("write-tree")
        if wanted == await self.git.run("rev-parse", self.tip + "^{tree}"):
            return Committed(self.tip, is_new=False)
        # Only `CommitFiles` starts on an empty commit, to have something to check out. It is replaced.
        first = () if self.published or await self.user.resolve("HEAD") else ("--amend", "--reset-author")
        with tempfile.NamedTemporaryFile() as draft:
            draft.write(message.replace("\0", "").encode(errors="replace"))
            draft.flush()
            ended = await self.git.attempt(
                *("-c", "i18n.commitEncoding=UTF-8"),
                *(("-c", "user.name=backedge", "-c", "user.email=backedge@localhost") if rehearsal else ()),
                *("commit", "--quiet", "--cleanup=whitespace", "--file", draft.name, *first),
                *(("--no-gpg-sign",) if rehearsal else ()),
                hooks=not rehearsal,
            )
        if ended.status == HOOK_REFUSED:
            return Rejected(f"a git hook refused the commit: {complaint(ended)}")
        if ended.status != 0:
            raise JobFailed(f"git commit failed: {complaint(ended)}")
        commit, tree = (await self.git.run("rev-parse", "HEAD", "HEAD^{tree}")).split()
        if tree != wanted:
            return Rejected("a git hook changed the files, so the commit is not what was validated")
        if not rehearsal:
            await self.move_branch(commit)
        self.tip = commit
        return Committed(commit)

    async def require_not_checked_out(self) -> None:
        """To move a branch that is checked out would make that checkout look changed."""
        if where := await self.user.run("for-each-ref", "--format=%(worktreepath)", self.ref):
            raise JobFailed(f"{self.branch} is checked out in {where}. Switch to another branch there.")

    async def move_branch(self, commit: str) -> None:
        await self.require_not_checked_out()
        await self.user.run("update-ref", "-m", "backedge", self.ref, commit, self.published)
        self.published = commit

    async def list_files(self) -> dict[str, str]:
        listing = await self.git.run("ls-tree", "-r", "-z", f"{self.tip}:{self.user.prefix}")
        entries = (entry.split("\t", 1) for entry in listing.split("\0") if entry.startswith("100"))
        return {path: facts.split()[2] for facts, path in entries if path.isprintable()}

    async def read_files(self, commit: str, paths: tuple[str, ...]) -> dict[str, bytes]:
        found = {}
        for path in paths:
            ended = await self.git.attempt("cat-file", "--filters", f"{commit}:{self.user.prefix}{path}")
            if ended.status == 0:
                found[path] = ended.stdout
        return found


async def merge(git: Repository, original: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("ours", "original", "theirs")]
        for path, content in zip(paths, (ours, original, theirs), strict=True):
            path.write_bytes(content)
        ended = await git.attempt("merge-file", "--stdout", *map(str, paths))
    return ended.stdout if ended.status == 0 else None


async def commit_files(
    user: Repository, branch: str, files: dict[str, bytes], message: str
) -> Committed | Rejected:
    """Commit through a worktree that lasts only as long as this. The caller holds the repository's lock."""
    worktree = Worktree(user, user.common_dir / "backedge-commit", branch)
    await worktree.find_branch()
    await worktree.require_identity()
    start = worktree.published or await user.resolve("HEAD")
    try:
        await worktree.check_out(
            start or await user.run("commit-tree", "-m", "empty", await user.run("mktree"))
        )
        return await worktree.commit(files, message, rehearsal=False)
    finally:
        worktree.remove()
