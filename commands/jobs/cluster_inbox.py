"""Bringing one sender's parcels into a running tree: the same on a node and on the coordinator."""

import sys
from typing import Any, TypeVar

from commands.jobs.fuzz_tree import Fuzzer
from messages.cluster import Adopt, Parcel
from messages.fuzz import Record
from supervisor.errors import RequestFailed
from supervisor.mailbox import Answerable, Mailbox

T = TypeVar("T")


async def insist(mailbox: Mailbox[Any], request: Answerable[T]) -> T:
    try:
        return await mailbox.ask(request)
    except RequestFailed:  # the actor is restarting
        return await mailbox.ask(request)


class Inbox:
    def __init__(self, tree: Fuzzer) -> None:
        self._tree = tree
        self._names: list[str] = []

    async def receive(self, parcel: Parcel) -> None:
        self._names += map(sys.intern, parcel.names)  # a coordinator has a copy for each node
        if parcel.entries or parcel.found:
            adopted = await insist(self._tree.corpus, Adopt(parcel, self._names))
            for sample in adopted.samples:
                await insist(self._tree.crash, Record(sample))
