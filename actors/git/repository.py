"""Finding a repository, and calling git on it so that it never waits for a person."""

import os
import subprocess
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path

from supervisor.errors import BadInput, JobFailed
from supervisor.tether import TETHER, Ended, run_tethered, without_keys

SECONDS = 600.0  # hooks may run a whole test suite
MAX_COMPLAINT = 4000
# Set when we are run from a hook, where they would aim git at the user's index; or ways to ask a question.
UNWANTED = (
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_AUTHOR_DATE"),
    *("GIT_COMMITTER_DATE", "DISPLAY", "WAYLAND_DISPLAY", "GPG_TTY", "GIT_ASKPASS", "SSH_ASKPASS"),
)
# These run no hook, filter or signer, and are over in milliseconds.
INSTANT = (
    *("rev-parse", "check-ref-format", "for-each-ref", "branch", "var", "ls-tree", "log", "merge-base"),
    *("merge-file", "write-tree", "update-ref", "clean"),
)
NO_PROMPTS = {"GIT_TERMINAL_PROMPT": "0", "GIT_EDITOR": "true", "SSH_ASKPASS_REQUIRE": "never"}
SETTINGS = (
    *("gc.auto=0", "maintenance.auto=false", "core.fsmonitor=false", "core.sparseCheckout=false"),
    *("rerere.enabled=false", "submodule.recurse=false", "log.showSignature=false", "color.ui=false"),
)


def complaint(ended: Ended) -> str:
    return (ended.stdout + ended.stderr).decode(errors="replace").strip()[-MAX_COMPLAINT:]


@dataclass(frozen=True)
class Repository:
    top: Path  # of the user's checkout
    prefix: str  # from there to the folder that was asked for: "" or "a/b/"
    git_dir: Path
    common_dir: Path
    hooks: Path
    env: dict[str, str] = field(repr=False)

    @classmethod
    def locate(cls, folder: Path, hidden: Collection[str] = ()) -> "Repository":
        """`hidden` names variables that git and its hooks must not see."""
        if not folder.is_dir():
            raise BadInput(f"{folder} is not a folder")
        env = without_keys({*hidden, *UNWANTED}) | NO_PROMPTS
        asked = ("--show-toplevel", "--show-prefix", "--git-dir", "--git-common-dir", "--git-path", "hooks")
        done = subprocess.run(
            ["git", "rev-parse", "--path-format=absolute", *asked], cwd=folder, env=env, capture_output=True
        )
        if done.returncode:
            raise BadInput(
                f"{folder} is not in a git checkout: {done.stderr.decode(errors='replace').strip()}"
            )
        if done.stdout.startswith(b"--path-format"):
            raise JobFailed("git 2.31 or later is needed")
        top, prefix, *folders = os.fsdecode(done.stdout).removesuffix("\n").split("\n")
        git_dir, common_dir, hooks = map(Path, folders)
        return cls(Path(top), prefix, git_dir, common_dir, hooks, env)

    def at(self, top: Path, git_dir: Path) -> "Repository":
        """The same repository, seen from another worktree."""
        return replace(self, top=top, git_dir=git_dir)

    async def attempt(self, *arguments: str, hooks: bool = False, env: dict[str, str] | None = None) -> Ended:
        # Untrusted code can write in our worktree, so neither its `.git` file nor hooks in it are believed.
        settings = (*SETTINGS, f"core.hooksPath={self.hooks if hooks else os.devnull}")
        command = ["git", f"--git-dir={self.git_dir}", f"--work-tree={self.top}"]
        command += [word for setting in settings for word in ("-c", setting)]
        tether = () if arguments[0] in INSTANT else TETHER
        return await run_tethered([*command, *arguments], self.top, self.env | (env or {}), SECONDS, tether)

    async def run(self, *arguments: str) -> str:
        ended = await self.attempt(*arguments)
        if ended.status != 0:
            raise JobFailed(f"git {arguments[0]} failed: {complaint(ended)}")
        return os.fsdecode(ended.stdout).removesuffix("\n")

    async def resolve(self, name: str) -> str:
        """The commit with this name, or ""."""
        ended = await self.attempt("rev-parse", "--verify", "--quiet", "--end-of-options", name + "^{commit}")
        return ended.stdout.decode().strip() if ended.status == 0 else ""
