"""What GitActor is asked, and answers. Paths use `/`, and start at the folder that the actor was given."""

from pathlib import Path

from messages.base import Message, Request


class Committed(Message, frozen=True):
    commit: str
    is_new: bool = True  # False if the branch already had these files


class Rejected(Message, frozen=True):
    """A hook refused the commit, or changed it."""

    reason: str


class CommitFiles(Request[Committed | Rejected], frozen=True):
    """Commit files to a branch, which starts at the user's HEAD if it is new. Needs no other request."""

    branch: str
    files: dict[str, bytes]
    message: str


class Opened(Message, frozen=True):
    folder: Path  # the copy of the actor's folder
    tip: str
    base: str  # the user's commit that the tip builds on
    follows: str  # the user's branch, or "" on a detached HEAD
    replayed: bool  # whether the tip joins commits that were never validated together
    tasks: dict[str, str]  # the commit of each task in recent history


class OpenWorktree(Request[Opened], frozen=True):
    """Check out `branch`, brought up to date with the user's, at `tree`. The requests below work there.

    The branch itself moves only with `Publish` and `Commit`.
    """

    tree: Path
    branch: str
    follows: str = ""  # the user's branch; HEAD if it is empty or gone
    last_base: str = ""  # what is reachable from here was the user's, even if they have rewritten it since
    drop_ours: bool = False


class Publish(Request[None], frozen=True):
    """Move the branch, if it exists, to the tip."""


class ListFiles(Request[dict[str, str]], frozen=True):
    """The tip's regular files, each with the hash of its content."""


class ReadFiles(Request[dict[str, bytes]], frozen=True):
    """Files of a commit, as a checkout would have them. Those that it lacks are left out."""

    commit: str
    paths: tuple[str, ...]


class Stage(Request[None], frozen=True):
    """Make the worktree the tip with these files laid over it."""

    files: dict[str, bytes]


class Merge(Request[bytes | None], frozen=True):
    """Join two edits of one text. None if they conflict."""

    original: bytes
    ours: bytes
    theirs: bytes


class Commit(Request[Committed | Rejected], frozen=True):
    """Commit just these files on the tip. A rehearsal runs no hook, and leaves the branch where it is."""

    files: dict[str, bytes]
    message: str
    task: str
    rehearsal: bool = False


class ShowCommit(Request[str], frozen=True):
    """A commit's message and diff."""

    commit: str


GitMessage = (
    CommitFiles | OpenWorktree | Publish | ListFiles | ReadFiles | Stage | Merge | Commit | ShowCommit
)
