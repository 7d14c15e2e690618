"""The coordinator's side of one node's life: what each has been sent, and what it has reported."""

from collections.abc import Mapping

import msgspec
import structlog

from actors.corpus.exchange import Outbox
from actors.corpus.store import CorpusStore
from actors.crash.store import FindingStore
from commands.jobs.cluster_inbox import Inbox
from commands.jobs.fuzz_tree import Fuzzer
from messages.cluster import Found, Loads, Parcel, Report
from messages.fuzz import Count, Suspects

AT_ONCE = 500  # entries in a parcel: about 1 MB, which a node adopts in a tenth of a second
# These describe a node's own work directory or clock, so they do not add up.
NOT_SUMMED = frozenset({"seconds", "uops", "pairs", "corpus", "findings", "new_findings", "workers"})
RENAMED = {"restarts": "cluster_restarts"}


class Link:
    def __init__(self, worker: str, tree: Fuzzer, corpus: CorpusStore, findings: FindingStore) -> None:
        self.outbox = Outbox(corpus)
        self.totals: Mapping[str, float] = {}
        self.loads: Loads = {}
        self._worker = worker
        self._tree = tree
        self._findings = findings
        self._inbox = Inbox(tree)
        self._last_sample = 0

    def parcel(self) -> Parcel:
        """Samples go out too, so that a bug is reduced on one node and not on each."""
        samples = self._findings.samples(after=self._last_sample)
        self._last_sample = max(samples, default=self._last_sample)
        found = [Found(sample) for sample in samples.values()]
        return msgspec.structs.replace(self.outbox.everything(AT_ONCE), found=found)

    async def merge(self, report: Report) -> None:
        target = self._tree.setup.target  # the same build, at this machine's path
        found = [
            msgspec.structs.replace(each, sample=each.sample._replace(target=target))
            for each in report.parcel.found
        ]
        await self._inbox.receive(msgspec.structs.replace(report.parcel, found=found))
        if report.waiting:  # the numbers of their parents mean nothing here
            orphans = [
                s._replace(program=s.program._replace(parent=None, donor=None)) for s in report.waiting
            ]
            await self._tree.crash.tell(Suspects(orphans))
        added = {
            RENAMED.get(name, name): total - self.totals.get(name, 0)
            for name, total in report.totals.items()
            if name not in NOT_SUMMED
        }
        self.totals, self.loads = report.totals, report.loads
        await self._tree.stats.tell(Count(added))
        for line in report.warnings:
            structlog.get_logger().warning("cluster_worker_log", worker=self._worker, line=line.strip())
