"""`corpus merge`: joining work directories. It runs no program, so it needs no target."""

from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from random import Random

from actors.corpus.exchange import LineageOutbox, adopt, number_of
from actors.corpus.schedule import Schedule
from actors.corpus.store import FILE, CorpusStore, build_of
from actors.crash.fingerprint import adds_variety, fingerprint_of, same_cause
from actors.crash.store import FindingStore
from commands.jobs.workdir import holding, open_corpus, open_findings, require_workdir
from messages.records import Sample, Target
from supervisor.errors import BadInput
from supervisor.stores import explained

AT_ONCE = 500  # entries in memory


def merge(sources: Sequence[Path], workdir: Path) -> dict[str, int]:
    """How many entries, features and findings the work directory gained."""
    for source in sources:
        require_workdir(source)
        if workdir.exists() and source.samefile(workdir):
            raise BadInput(f"{source} is the work directory itself. Name the others, or pass --workdir.")
        with open_corpus(source), open_findings(source):
            pass  # a damaged one is refused before anything is written
    gained = Counter(entries=0, features=0, findings=0)
    with holding(workdir), open_findings(workdir, create=True) as findings:
        for source in sources:
            with open_corpus(source) as corpus, open_findings(source) as theirs:
                samples = _merge_corpus(corpus, list(theirs.samples().values()), workdir, gained)
                gained["findings"] += _merge_findings(theirs, samples, findings)
    return dict(gained)


def _merge_corpus(
    source: CorpusStore, samples: Sequence[Sample], workdir: Path, gained: Counter[str]
) -> list[Sample]:
    """Each build's entries go to that build's corpus. Returns the samples, with their parents renumbered."""
    own: list[Target] = []
    if (workdir / FILE).exists():
        with open_corpus(workdir) as store:
            own = list(store.targets().values())
    facts = {build_of(target): target for target in own}  # ours name the paths on this machine
    renumbered = [each._replace(program=each.program._replace(parent=None, donor=None)) for each in samples]
    with explained(workdir / FILE):
        for key, target in reversed(source.targets().items()):
            source.select(key)
            build = build_of(target)
            places = [place for place, each in enumerate(samples) if build_of(each.target) == build]
            with closing(CorpusStore(workdir, facts.get(build, target))) as store:
                adopted = _merge_build(source, [samples[place] for place in places], store, gained)
            for place, sample in zip(places, adopted, strict=True):
                renumbered[place] = sample
        for target in reversed(own):  # the target that was fuzzed last here stays the default
            CorpusStore(workdir, target).close()
    return renumbered


def _merge_build(
    source: CorpusStore, samples: Sequence[Sample], store: CorpusStore, gained: Counter[str]
) -> Sequence[Sample]:
    schedule, names = Schedule(store, Random(), 1), list[str]()
    outbox = LineageOutbox(source, store.numbers, partial(number_of, store))
    while True:
        is_last = not outbox.has_more  # samples go last, when their parents have had their chance
        parcel = outbox.news(AT_ONCE, samples if is_last else ())
        names += parcel.names
        adopted = adopt(store, schedule, parcel, names)
        gained.update(entries=adopted.entries, features=len(adopted.new_features))
        if is_last:
            schedule.save()
            return adopted.samples


def _has_twin(store: FindingStore, sample: Sample) -> bool:
    fingerprint = fingerprint_of(sample)
    if not (finding := same_cause(fingerprint, store.fingerprints)):
        return False
    siblings = (each for owner, each in store.fingerprints if owner == finding)
    is_shorter = len(sample.reproducer) < len(store.sample(finding).reproducer)
    return not (is_shorter or adds_variety(fingerprint, siblings))


def _merge_findings(source: FindingStore, samples: Sequence[Sample], store: FindingStore) -> int:
    before = len(store)
    for sample in samples:
        if not _has_twin(store, sample):  # or each merge would count it as another hit
            store.add(sample)
    ours = {
        theirs: here
        for theirs, fingerprint in reversed(source.fingerprints)  # so that a finding's first sample decides
        if (here := same_cause(fingerprint, store.fingerprints))
    }
    for finding in source.all():
        if finding.id in ours:
            known = store.get(ours[finding.id])
            tried = dict.fromkeys(finding.versions, True) | dict.fromkeys(finding.unaffected, False)
            if untried := tried.keys() - {*known.versions, *known.unaffected}:
                store.note_versions(known.id, {version: tried[version] for version in untried})
    marked = {mark.id for mark in store.marks() if mark.mark != "new"}
    for mark in source.marks():
        if ours.get(mark.id, mark.id) not in marked:
            store.set_mark(mark)
    return len(store) - before
