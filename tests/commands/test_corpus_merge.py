import json
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from actors.corpus.store import CorpusStore
from actors.crash.store import FindingStore
from commands.jobs import corpus_merge
from commands.jobs.corpus import lineage_of
from commands.jobs.corpus_merge import merge
from commands.jobs.workdir import holding
from messages.fuzz import Mark
from messages.records import Keeper, Outcome, Program, Recipe, Sample, Symptom, Target, Verdict

STOCK = Target("/here/python", "3.15.1", "3.15.1 (stock)", [], False, False, 4000, 65, {}, [])
REBUILT = STOCK._replace(python="/there/python", build="3.15.1 (rebuilt)")


def fill(workdir, *entries, target=STOCK):
    """Each entry is its name (and strategy), its features, and its parent's and donor's names."""
    workdir.mkdir(exist_ok=True)
    numbers = {}
    with closing(CorpusStore(workdir, target)) as store:
        for name, features, *origin in entries:
            program = Program(f"# {name}\n", Recipe(name), *(numbers.get(each) for each in origin))
            if added := store.add(Keeper(program, [f"_{each}" for each in features], 0.001, [])):
                numbers[name] = added[0]
    return numbers


def corpora(workdir):
    """Each build's programs and features; the one that was used last comes first."""
    with closing(CorpusStore(workdir)) as store:
        found = {}
        for key, target in store.targets().items():
            store.select(key)
            found[target.build] = ([source[2:-1] for _, source in store.sources()], sorted(store.features))
        return found


def record(workdir, signal, parent=None, versions=None, mark=None):
    symptom, source = Symptom("crash", signal), f"{signal.lower()}()\n"
    verdict = Verdict("crash", signal, symptom, Outcome("finished"), Outcome("crashed", signal), 6, 6)
    sample = Sample(
        *(symptom, source, source, {"PYTHON_JIT": "1"}, 4000, verdict, [], [signal.lower()], True),
        *(versions or {"3.15.1": True}, STOCK, Program("", Recipe("havoc"), parent)),
    )
    with closing(FindingStore(workdir)) as store:
        finding, _ = store.add(sample)
        if mark:
            store.set_mark(Mark(finding, mark))
    return finding


def findings(workdir):
    with closing(FindingStore(workdir)) as store:
        return {finding.id: finding for finding in store.all()}


@pytest.fixture
def ours(tmp_path):
    fill(tmp_path / "our work", ("own", "AB"))
    return tmp_path / "our work"


@pytest.fixture
def theirs(tmp_path):
    return tmp_path / "their work"


def test_only_what_is_new_is_added_and_a_second_merge_adds_nothing(cli, ours, theirs):
    fill(theirs, ("covered", "B"), ("novel", "BC"), ("seed", "A"))
    finding = record(theirs, "SIGSEGV")
    first, second = (
        json.loads(cli("corpus", "merge", theirs, "--workdir", ours, "--json").stdout) for _ in "12"
    )
    assert first == {"entries": 2, "features": 1, "findings": 1}
    assert second == {"entries": 0, "features": 0, "findings": 0}
    assert corpora(ours) == {STOCK.build: (["own", "novel", "seed"], ["_A", "_B", "_C"])}
    assert findings(ours)[finding].hits == 1
    assert "sigsegv()" in (ours / "findings" / finding / "reproducer.py").read_text()


def test_builds_stay_apart_and_the_default_target_stays(ours, theirs):
    fill(theirs, ("same release", "AZ"), target=REBUILT)
    fill(theirs, ("same build", "C"), target=STOCK._replace(python="/elsewhere/python"))
    fill(theirs, target=REBUILT)
    merge([theirs], ours)
    assert list(corpora(ours).items()) == [
        (STOCK.build, (["own", "same build"], ["_A", "_B", "_C"])),
        (REBUILT.build, (["same release"], ["_A", "_Z"])),
    ]
    with closing(CorpusStore(ours)) as store:
        assert store.target.python == STOCK.python


def test_lineages_run_through_ancestors_that_were_not_worth_keeping(ours, theirs):
    numbers = fill(
        theirs, ("root", "A"), ("giver", "B"), ("child", "C", "root", "giver"), ("aside", "AB", "root")
    )
    finding = record(theirs, "SIGSEGV", parent=numbers["aside"])
    merge([theirs], ours)
    assert corpora(ours)[STOCK.build][0] == ["own", "child"]
    with closing(CorpusStore(ours)) as store:
        root, child = lineage_of(ours, str(max(entry for entry, _ in store.sources())))
        assert (root.strategy, child.strategy, store.program(child.donor)[0]) == (
            "root",
            "child",
            "# giver\n",
        )
    assert [step.strategy for step in lineage_of(ours, finding)] == ["root", "aside", "havoc"]


def test_a_lineage_may_be_deeper_than_python_recurses(ours, theirs):
    fill(ours, ("all but the last", range(1499)))
    fill(theirs, *((f"step {n}", [n], f"step {n - 1}") for n in range(1500)))
    assert merge([theirs], ours)["entries"] == 1
    assert len(lineage_of(ours, "1502")) == 1500


def test_one_bug_stays_one_finding_and_our_marks_win(ours, theirs):
    fill(theirs)
    shared = record(ours, "SIGSEGV", mark="reported")
    record(theirs, "SIGSEGV", versions={"3.15.1": True, "3.14.0": False}, mark="ignored")
    other = record(theirs, "SIGABRT", mark="fixed")
    merge([theirs], ours)
    assert {name: each.mark for name, each in findings(ours).items()} == {shared: "reported", other: "fixed"}
    assert findings(ours)[shared].unaffected == ["3.14.0"]


def test_bad_sources_are_refused_before_anything_is_written(cli, tmp_path, ours, theirs):
    fill(theirs, ("novel", "C"))
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken" / "corpus.db").write_text("not a database" * 100)
    for source, complaint in [("nowhere", "not a work directory"), ("broken", "damaged"), (ours, "itself")]:
        assert complaint in cli("corpus", "merge", theirs, source, "--workdir", ours, status=2).stderr
    with holding(ours):
        assert "another run" in cli("corpus", "merge", theirs, "--workdir", ours, status=2).stderr
    assert corpora(ours)[STOCK.build][0] == ["own"]


@settings(max_examples=20)
@given(
    st.lists(st.lists(st.sets(st.sampled_from("ABCDEFGH"), min_size=1), max_size=6), min_size=1, max_size=3)
)
def test_a_merge_covers_exactly_what_its_sources_do(sources):
    with tempfile.TemporaryDirectory() as name, pytest.MonkeyPatch.context() as patch:
        patch.setattr(corpus_merge, "AT_ONCE", 2)
        folders = [Path(name, str(number)) for number in range(len(sources))]
        for folder, entries in zip(folders, sources, strict=True):
            fill(
                folder,
                *(
                    (f"{folder.name}.{n}", sorted(each), f"{folder.name}.{n - 1}")
                    for n, each in enumerate(entries)
                ),
            )
        merge(folders, Path(name, "new"))
        expected = {f"_{feature}" for entries in sources for each in entries for feature in each}
        assert corpora(Path(name, "new"))[STOCK.build][1] == sorted(expected)
