"""The `[improve]` table of the config."""

from messages.base import Job


class ImproveJob(Job, frozen=True, kw_only=True):
    pass
