import sqlite3
from collections import Counter
from contextlib import closing
from random import Random

import pytest

from actors.corpus import sessions
from actors.corpus.schedule import Schedule
from actors.corpus.store import FILE, CorpusStore
from actors.corpus.upkeep import ancestry, subsumed
from messages.records import Keeper
from supervisor.errors import BadInput
from tests.fuzzing import program, target


def keeper(source, features, seconds=0.001, **fields):
    return Keeper(program(source, **fields), features, seconds, [])


@pytest.fixture
def store(tmp_path):
    with closing(CorpusStore(tmp_path, target("3.15.1"))) as store:
        yield store


def test_duplicates_by_content_or_coverage_are_dropped(store):
    assert store.add(keeper("a\n", ["_A", "_B"])) == (1, [0, 1])
    assert store.add(keeper("a\n", ["_C"])) is None
    assert store.add(keeper("b\n", ["_B", "_A"])) is None
    assert store.features == ["_A", "_B"]


def test_each_build_has_its_own_coverage(store, tmp_path):
    store.add(keeper("a\n", ["_A"]))
    with closing(CorpusStore(tmp_path, target("3.15.1")._replace(build="rebuilt"))) as other:
        assert (other.features, other.size()) == ([], 0)
        other.add(keeper("a\n", ["_Z"]))
    with closing(CorpusStore(tmp_path, target("3.15.1"))) as again:
        assert (again.features, again.size()) == (["_A"], 1)


def test_rare_fertile_small_and_quick_entries_are_preferred(store):
    schedule = Schedule(store, Random(1), runs=1)
    schedule.admit(keeper("usual\n", ["_A"]))
    schedule.admit(keeper("common\n", ["_B"]))
    schedule.admit(keeper("large\n" * 200, ["_C", "_B"]))
    schedule.admit(keeper("slow\n", ["_D", "_B"], seconds=0.05))
    schedule.admit(keeper("repeater\n", ["_E", "_B"]))
    schedule.admit(keeper("fertile\n", ["_F", "_B"]))
    schedule.admit(keeper("child\n", ["_G", "_B"], parent=6))
    schedule.penalise([5] * 30)
    usual, *worse, fertile, _ = map(schedule.score, schedule.standings)
    assert fertile > usual > max(worse)


def test_a_new_entry_is_deepened_at_once_and_a_sterile_one_fades_across_runs(store):
    schedule = Schedule(store, Random(1), runs=0)
    schedule.admit(keeper("old\n", ["_A"]))
    for _ in range(20):
        schedule.parents(96)
    schedule.admit(keeper("new\n", ["_B"]))
    first = schedule.parents(96)[0]
    assert (first.source, first.runs > 1) == ("new\n", True)
    schedule.save()
    resumed = Schedule(store, Random(1), runs=1)
    children = Counter()
    for parent in resumed.parents(400):
        children[parent.source] += parent.children
    assert children["new\n"] > 4 * children["old\n"]


def test_a_lead_is_followed_until_its_pairs_are_found_or_it_proves_barren(store):
    def on_leads(schedule):
        return {parent.source for _ in range(3) for parent in schedule.parents(96) if parent.is_lead}

    schedule = Schedule(store, Random(1), runs=1)
    schedule.admit(keeper("alone\n", ["_IS_OP _BUILD_TUPLE"]))
    schedule.admit(keeper("complete\n", [f"_IS_OP _SWAP{number}" for number in ("", "_2", "_3")]))
    assert not on_leads(schedule)
    schedule.admit(keeper("one slot\n", ["_LOAD_FAST_3 _IS_OP"]))
    assert on_leads(schedule) == on_leads(Schedule(store, Random(1), runs=1)) == {"one slot\n"}
    for _ in range(50):
        assert sum(parent.children for parent in schedule.parents(96)) == 96
    assert not on_leads(schedule)
    schedule.admit(keeper("another slot\n", ["_LOAD_FAST_4 _IS_OP"]))
    assert "another slot\n" in on_leads(schedule)


def test_pruning_keeps_all_coverage_and_every_lineage(store):
    store.add(keeper("big\n" * 9, ["_A", "_B"]))
    store.add(keeper("a\n", ["_A"], parent=1))
    store.add(keeper("b\n", ["_B", "_C"], parent=2))
    assert subsumed(store) == [1]
    store.prune([1])
    assert [entry for entry, _ in store.sources()] == [2, 3]
    assert [ancestor.id for ancestor in ancestry(store, 3)] == [3, 2, 1]


def test_session_modes(store):
    schedule = Schedule(store, Random(1), runs=1)
    schedule.admit(keeper("parent\n", ["_A"]))
    programs, parents = [program("child\n")] * 20, schedule.parents(5)
    plans = {mode: sessions.plan(programs, parents, schedule, 8, mode) for mode in sessions.MIX}
    shapes = {mode: (plan.per_fork, len(plan.prologue)) for mode, plan in plans.items()}
    assert shapes == {
        "shared": (8, 0),
        "alone": (1, 0),
        "after-parent": (8, 1),
        "after-corpus": (8, 3),
        "long": (20, 16),
    }


@pytest.mark.parametrize(
    ("statement", "complaint"),
    [("PRAGMA user_version = 99", "format 99"), ("CREATE TABLE t (x)", "did not write"), ("", "damaged")],
)
def test_a_database_that_cannot_be_used_is_left_alone(tmp_path, statement, complaint):
    with closing(sqlite3.connect(tmp_path / FILE)) as database:
        database.execute(statement)
    if not statement:
        (tmp_path / FILE).write_bytes(b"not a database" * 100)
    before = (tmp_path / FILE).read_bytes()
    with pytest.raises(BadInput, match=complaint):
        CorpusStore(tmp_path, target("3.15.1"))
    assert (tmp_path / FILE).read_bytes() == before


def test_a_slow_parent_has_fewer_children(store):
    schedule = Schedule(store, Random(1), runs=1)
    for number in range(100):
        schedule.admit(keeper(f"quick{number}\n", [f"_A{number}"]))
    schedule.admit(keeper("slow\n", ["_B"], seconds=0.5, name="seed.py"))
    parents = [parent for _ in range(5) for parent in schedule.parents(96)]
    assert {parent.children for parent in parents if parent.source == "slow\n"} == {1}
