"""The index job's tree: one actor."""

from actors.indexer.actor import IndexerActor
from commands.output import say
from commands.runtime import Runtime
from messages.index import Indexed, IndexerMessage, UpdateIndex
from messages.index_settings import IndexJob
from supervisor.launch import HeadStart
from supervisor.mailbox import Mailbox
from supervisor.tree import actor, supervise


async def run(job: IndexJob, runtime: Runtime, head_start: HeadStart | None = None) -> Indexed:
    indexer = Mailbox[IndexerMessage]("indexer")
    head_starts = [head_start] if head_start else []
    async with supervise([actor(indexer, lambda: IndexerActor(job.db, runtime.workers, say, head_starts))]):
        return await indexer.ask(UpdateIndex(job.path))
