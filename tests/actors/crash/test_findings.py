import gzip
import subprocess
from contextlib import closing
from itertools import pairwise

import anyio
import pytest

from actors.crash.bisection import bisect
from actors.crash.fingerprint import probable_repeat
from actors.crash.ingredients import ingredients_of
from actors.crash.pace import Pace
from actors.crash.queue import Case, Queue
from actors.crash.store import FindingStore
from commands.jobs.marks import export_marks, import_marks
from messages.config import Budget, LiveBudget
from messages.fuzz import Mark
from messages.records import Outcome, Suspect, Symptom
from supervisor.budget import Share, Slots
from supervisor.errors import BadInput
from supervisor.mailbox import Mailbox
from tests.fuzzing import program, sample, target

WRONG_VALUE = Symptom("wrong-result", "wrong value")


@pytest.fixture
def store(tmp_path):
    with closing(FindingStore(tmp_path)) as store:
        yield store


def test_ingredients_do_not_depend_on_names_values_or_layout():
    first = ingredients_of("def f(): yield 1\nf.__name__ = 'x'\nf.__defaults__ = sorted(*[[1]])")
    assert first == ingredients_of("def other():\n    yield 2\nother.__defaults__ = sorted(*[[3]])")
    assert first == {"yield", "__defaults__", "sorted", "star"}


def test_variants_of_a_bug_share_a_finding_and_stay_in_sight(store):
    finding, is_new = store.add(sample({"__defaults__", "star", "try"}, reproducer="print(1, 2, 3)\n"))
    crash = sample({"__defaults__", "star", "partial"}, "SIGSEGV in f", "crash", reproducer="print(4)\n")
    assert (is_new, store.add(crash), store.add(crash)) == (True, (finding, False), (finding, False))
    assert (store.get(finding).hits, store.get(finding).samples) == (3, 2)
    assert "print(4)" in (store.folder(finding) / "reproducer.py").read_text()
    assert "print(1, 2, 3)" in (store.folder(finding) / "samples" / "1.py").read_text()


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (({"__len__", "class", "try"},), ({"__bases__", "class", "try"},)),
        (({"yield"}, "assertion in a: x", "crash"), ({"yield"}, "assertion in b: y", "crash")),
        (({"yield"}, "SIGSEGV", "crash"), ({"with"}, "SIGSEGV", "crash")),
        (({"yield"}, "no progress", "hang"), ({"yield"},)),
    ],
)
def test_different_bugs_get_different_findings(store, first, second):
    assert store.add(sample(*first))[0] != store.add(sample(*second))[0]


def test_plain_arithmetic_is_told_apart_by_its_trace(store):
    add, divide = (sample({"float"}, traces=[["_START_EXECUTOR", uop]]) for uop in ("_ADD", "_DIVIDE"))
    assert len({store.add(each)[0] for each in (add, divide, add)}) == 2
    assert probable_repeat(WRONG_VALUE, frozenset({"float"}), store.fingerprints) is None


@pytest.mark.parametrize(("lines", "findings"), [(("not by zero", "never by zero"), 1), (("1", "0"), 2)])
def test_plain_arithmetic_with_one_wrong_message_is_one_bug(store, lines, findings):
    expected, actual = (Outcome("finished", output=f"same\n{line}\n") for line in lines)
    for uop in ("_ADD", "_DIVIDE"):
        each = sample({"float"}, traces=[["_START_EXECUTOR", uop]])
        store.add(each._replace(verdict=each.verdict._replace(expected=expected, actual=actual)))
    assert len(store) == findings


def test_a_shorter_wrong_value_does_not_hide_a_crash(store):
    finding, _ = store.add(sample({"star", "partial"}, "SIGSEGV", "crash", reproducer="print(1, 2, 3)\n"))
    assert store.add(sample({"star"}, reproducer="print(4)\n")) == (finding, False)
    assert (store.get(finding).kind, store.get(finding).samples) == ("crash", 2)


def test_a_repeat_is_recognised_before_it_is_reduced(store):
    finding, _ = store.add(sample({"__len__", "star"}))
    assert probable_repeat(WRONG_VALUE, frozenset({"__len__", "star", "with"}), store.fingerprints) == finding
    assert probable_repeat(WRONG_VALUE, frozenset({"__len__", "with"}), store.fingerprints) is None


def test_new_symptoms_come_first_and_a_flood_is_only_sampled():
    queue, popped = Queue(), []
    unknown = Case(Suspect(program(""), WRONG_VALUE, {}, []), frozenset())
    repeat = unknown._replace(resembles="known")
    queue.add(unknown)
    for _ in range(1000):
        queue.add(repeat)
        popped.append(queue.pop())
    assert popped[0] == unknown
    assert 10 < popped.count(repeat) <= 100


def test_a_mark_reaches_the_same_bug_in_another_work_directory(store, tmp_path):
    finding, _ = store.add(sample({"__len__", "star"}))
    store.set_mark(Mark(finding, "reported", "https://example.org/1"))
    export_marks(tmp_path, tmp_path / "marks.json")
    import_marks(tmp_path / "other", tmp_path / "marks.json")
    with closing(FindingStore(tmp_path / "other")) as other:
        found_later, _ = other.add(sample({"__len__", "star", "class"}))
        assert (other.get(found_later).mark, other.get(found_later).link) == (
            "reported",
            "https://example.org/1",
        )
    (tmp_path / "marks.json").write_text('{"format": 1, "marks": [{"id": "../../up", "mark": "new"}]}')
    with pytest.raises(BadInput, match="not a file of marks"):
        import_marks(tmp_path, tmp_path / "marks.json")


def test_a_programs_text_stays_text_in_its_folder(store):
    text = 'print("""\n```\n{{ 7 * 7 }}\\\\""", "\\x00")\n'
    finding, _ = store.add(sample({"odd"}, reproducer=text))
    report = (store.folder(finding) / "report.md").read_text()
    assert "````python\n" in report
    assert f"{text}````\n" in report
    subprocess.run(
        [target("3.15.1").python, store.folder(finding) / "test_regression.py"],
        check=True,
        capture_output=True,
    )


def test_a_folder_shows_the_traces(store):
    finding, _ = store.add(sample({"odd"}, traces=[["_START_EXECUTOR", "_ADD"]]))
    assert "_ADD" in (store.folder(finding) / "trace.txt").read_text()


def test_a_huge_log_is_compressed_and_a_lost_folder_is_written_again(store):
    noisy = sample({"odd"})
    noisy = noisy._replace(
        verdict=noisy.verdict._replace(actual=Outcome("finished", output="line\n" * 50_000))
    )
    folder = store.folder(store.add(noisy)[0])
    for path in folder.iterdir():
        path.unlink()
    store.mend_folders()
    assert gzip.decompress((folder / "actual.txt.gz").read_bytes()) == b"line\n" * 50_000


async def test_bisection_tries_few_releases_and_steps_over_those_without_a_jit():
    releases = [*(f"3.13.{patch}" for patch in range(17)), "3.14.0", "3.14.1"]

    async def test(release):
        return None if release == "3.13.8" else release.startswith("3.13") and int(release[5:]) >= 11

    history = await bisect(releases, [], test)
    assert (history.first_bad, history.first_fixed) == ("3.13.11", "3.14.0")
    assert len(history.tried) <= 9


async def test_a_long_triage_rests_without_its_slot_and_keeps_to_its_share(autojump_clock):
    workers = Share(Slots(1))
    pace, fuzzed = Pace(workers, LiveBudget(Budget(triage=0.25)), account := Mailbox("crash")), []

    async def fuzz():
        while True:
            async with workers.slot():
                await anyio.sleep(0.25)
                fuzzed.append(anyio.current_time())

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(fuzz)
        async with pace.stint() as stint:
            for _ in range(100):
                await anyio.sleep(0.1)
                await stint.rest_if_ahead()
        tasks.cancel_scope.cancel()
    account.close()
    assert stint.seconds == pytest.approx(10) == account.busy_seconds - account.waiting_seconds
    assert account.waiting_seconds > 0
    assert 35 < anyio.current_time() < 42
    assert max(later - earlier for earlier, later in pairwise(fuzzed)) < 2


def test_the_users_edits_in_a_folder_are_kept(store):
    finding, _ = store.add(sample({"odd"}))
    (store.folder(finding) / "reproducer.py").write_text("mine")
    store.note_versions(finding, {"3.14.0": False})
    assert (store.folder(finding) / "reproducer.py").read_text() == "mine"
    assert "Not affected: 3.14.0" in (store.folder(finding) / "report.md").read_text()


def test_a_fixed_bug_is_new_again_only_in_a_later_build(store):
    finding, _ = store.add(old := sample({"odd"}))
    store.set_mark(Mark(finding, "fixed"))
    assert (store.add(old), store.get(finding).mark) == ((finding, False), "fixed")
    later = old._replace(target=old.target._replace(version="3.15.2", build="later"))
    assert (store.add(later), store.get(finding).mark) == ((finding, True), "new")
