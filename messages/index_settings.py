"""The `[index]` table of the config."""

from messages.base import Job


class IndexJob(Job, frozen=True, kw_only=True):
    pass
