"""The `[index]` table of the config."""

from typing import Annotated

from msgspec import Meta

from messages.base import Job


class IndexJob(Job, frozen=True, kw_only=True):
    path: Annotated[str, Meta(min_length=1, description="The folder or file to index.")] = "."
    db: Annotated[str, Meta(min_length=1, description="The SQLite database.")] = "backedge-index.db"
