"""The `[fuzz]` table of the config."""

from messages.base import Job


class FuzzJob(Job, frozen=True, kw_only=True):
    pass
