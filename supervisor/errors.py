"""Failures that have a name. Standard library only, so worker processes can raise them too."""


class Refusal(Exception):
    """Something a restart cannot mend. It ends the job, and the user sees its text with no traceback."""

    exit_status = 1


class BadInput(Refusal):
    """Bad usage, config or input."""

    exit_status = 2


class JobFailed(Refusal):
    """The job cannot go on, through no fault in its input."""


class TooManyRestarts(Exception):
    """A supervisor gave up on its children, and fails in turn."""


class RequestFailed(Exception):
    """The actor died, or was stopped, before it answered."""


class WorkerDied(Exception):
    """A worker process ended, or raised an unexpected exception, in the middle of a call."""
