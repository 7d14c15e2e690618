import json
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from random import Random
from statistics import median

import anyio
import psutil
import pytest

from actors.corpus.actor import CorpusActor
from actors.crash.actor import CrashActor
from actors.executor.actor import ExecutorActor
from actors.git.actor import GitActor
from actors.llm.actor import LLMActor
from actors.mutator.actor import MutatorActor
from actors.stats.actor import StatsActor
from commands.jobs.fuzz_tree import fuzzer
from commands.jobs.workdir import open_corpus, open_findings
from commands.runtime import Runtime
from messages.config import Budget, Config
from messages.fuzz import Record, Totals
from messages.fuzz_settings import FuzzJob
from messages.llm_settings import LLMSettings
from supervisor import logs
from supervisor.errors import RequestFailed
from tests.conftest import read_events
from tests.fuzzing import (
    CASES,
    ROOT,
    as_json,
    forked,
    run_alone,
    running,
    sample,
    still_running,
    target,
    wait_until,
)

FUZZ = ("fuzz", "--target", "3.15.1", "--workdir", "work dir", "--workers", 1)
SUMMARY = ("seconds", "programs", "reached_jit", "valid", "uops", "pairs", "corpus", "findings", "restarts")


def corpus_size(workdir, version=None):
    with suppress(Exception), open_corpus(workdir, version) as store:
        return store.size()
    return 0


def fuzz_until(folder, condition, *arguments):
    with running(folder, *arguments, "--json") as process:
        wait_until(condition)
        process.terminate()
        return json.loads(process.communicate()[0])


def test_a_run_then_a_resumed_one_and_the_corpus_commands(cli, tmp_path):
    first = fuzz_until(tmp_path, lambda: corpus_size(tmp_path / "work dir") > 30, *FUZZ, "--seed", 1)
    assert all(isinstance(first[key], int | float) for key in SUMMARY)
    assert first["programs"] >= first["reached_jit"] > 0.7 * first["programs"]
    assert (first["uops"] > 100, first["restarts"]) == (True, 0)
    assert all(
        {"timestamp", "level", "event", "actor"} <= set(each)
        for each in read_events(tmp_path / "work dir/log.jsonl")
    )

    (tmp_path / "backedge.toml").write_text(
        'backend = "asyncio"\n[fuzz]\ntarget = "3.15.1"\nworkdir = "work dir"\nseed = 1'
    )
    second = fuzz_until(tmp_path, lambda: corpus_size(tmp_path / "work dir") > first["corpus"] + 80)
    assert second["corpus"] > first["corpus"]
    assert second["pairs"] > first["pairs"]

    assert as_json(cli("corpus", "export", "out", "--json"))["programs"] >= second["corpus"]
    for script in sorted((tmp_path / "out").iterdir())[:5]:
        assert run_alone(target("3.15.1").python, script, {}, "1")[0] == 0
    assert as_json(cli("corpus", "lineage", second["corpus"], "--json"))[0]["strategy"] == "generate"
    assert cli("corpus", "lineage", second["corpus"], "--dot").stdout.startswith("digraph")
    before = corpus_size(tmp_path / "work dir")
    subsumed = as_json(cli("corpus", "prune", "--json"))["subsumed"]
    assert corpus_size(tmp_path / "work dir") == before
    cli("corpus", "prune", "--apply")
    assert corpus_size(tmp_path / "work dir") == before - subsumed

    other = fuzz_until(
        tmp_path, lambda: corpus_size(tmp_path / "work dir", "3.13"), "fuzz", "--target", "3.13.0"
    )
    with open_corpus(tmp_path / "work dir", "3.13") as store:
        assert other["corpus"] > 0
        assert {name for name in store.features if name[0] == "_" and " " not in name} <= set(
            store.target.catalog
        )


def test_seeds_are_used_or_named_with_the_reason(cli, tmp_path):
    (seeds := tmp_path / "seeds").mkdir()
    (seeds / "cold.PY").write_bytes(b"\xef\xbb\xbfdef f[T](x: T): return t'{x}'.values\r\nprint(f(1))\r\n")
    shutil.copy(seeds / "cold.PY", seeds / "copy.py")
    (seeds / "broken.py").write_text("x = (")
    (seeds / "failing.py").write_text("import no_such_module")
    (seeds / "endless.py").write_text("def spin():\n    while True: pass\nspin()\ndef after(): pass")
    (seeds / "idle.py").write_text("def f(): pass")
    (seeds / "wide.py").write_text("x = 1", encoding="utf-16")
    shutil.copy(CASES / "bugs" / "star_call_code_swap.py", seeds)
    (tmp_path / "backedge.toml").write_text("budget.triage = 0")
    (mine := tmp_path / "scratch").mkdir()
    done = cli("corpus", "import", "seeds", "--target", "3.15.1", "--workdir", ".", "--json")
    assert (as_json(done)["admitted"], len(as_json(done)["unusable"]), mine.exists()) == (1, 6, True)
    assert as_json(done)["redundant"] == 1
    with open_findings(tmp_path) as store:
        assert store.waiting(target("3.15.1"))[0].program.name.endswith("star_call_code_swap.py")
    reasons = {
        "broken": "does not compile",
        "failing": "ModuleNotFoundError",
        "endless": "does not end",
        "idle": "never reaches the JIT",
        "wide": "not in UTF-8",
    }
    for name, reason in reasons.items():
        assert any(f"{name}.py" in line and reason in line for line in done.stderr.splitlines()), name


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_no_process_behind_and_a_second_run_waits_its_turn(cli, tmp_path, number):
    with running(tmp_path, *FUZZ, "--json") as process:
        stored = wait_until(lambda: corpus_size(tmp_path / "work dir"))
        if number == signal.SIGINT:
            assert "another run is using" in cli(*FUZZ, "--duration", "1", status=2).stderr
        family = process.children(recursive=True)
        process.send_signal(number)
        output, errors = process.communicate(timeout=20)
    assert len(family) >= 4
    wait_until(lambda: not still_running(family), seconds=5)
    assert corpus_size(tmp_path / "work dir") >= stored
    if number != signal.SIGKILL:
        assert (process.returncode, '"programs"' in output, "Traceback" in errors) == (0, True, False)


@pytest.mark.parametrize("kills", [2, pytest.param(50, marks=pytest.mark.long)])
def test_kills_at_random_moments_lose_nothing(cli, tmp_path, kills):
    random, workdir, stored = Random(1), tmp_path / "backedge-work", 0
    (tmp_path / "backedge.toml").write_text("budget.triage = 0.5")
    for turn in range(kills):
        with running(tmp_path, "fuzz", "--target", "3.13.0") as process:
            if turn % 4:  # or a slow machine would be killed only while it starts
                process.stderr.readline()
            if turn == 5:
                wait_until(lambda: read_events(workdir / "log.jsonl", "finding"), seconds=200)
            with suppress(psutil.TimeoutExpired):
                process.wait(random.uniform(0, 3 if turn % 4 else 1.5))
            family = process.children(recursive=True)
            process.kill()
        wait_until(lambda family=family: not still_running(family), seconds=5)
        earlier, stored = stored, corpus_size(workdir)
        assert stored >= earlier
    assert as_json(cli("fuzz", "--target", "3.13.0", "--duration", "1", "--json"))["corpus"] >= stored
    for name in ("corpus", "findings", "mutator", "stats"):
        with closing(sqlite3.connect(workdir / f"{name}.db")) as store:
            assert store.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    logged = {event["id"] for event in read_events(workdir / "log.jsonl", "finding")}
    assert logged <= {finding["id"] for finding in as_json(cli("findings", "--json"))}
    assert all((workdir / "findings" / finding / "test_regression.py").exists() for finding in logged)


class Poison:
    """A message that no actor can handle."""


@pytest.fixture
def poisonable(monkeypatch):
    for kind in (CorpusActor, MutatorActor, ExecutorActor, CrashActor, StatsActor, GitActor, LLMActor):

        async def receive(self, message, real=kind.receive):
            if isinstance(message, Poison):
                raise RuntimeError("injected")
            return await real(self, message)

        monkeypatch.setattr(kind, "receive", receive)


@pytest.fixture
def dead_server():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unheard.getsockname()[1]}/v1"


async def totals_after_progress(tree):
    start = None
    with anyio.fail_after(300):
        while True:
            with suppress(RequestFailed):
                totals = await tree.stats.ask(Totals())
                if start is not None and totals["programs"] > start:
                    return totals
                start = totals["programs"] if start is None else start
            await anyio.sleep(0.05)


async def test_every_actor_and_process_can_fail_and_fuzzing_goes_on(
    tmp_path, events, poisonable, dead_server
):
    subprocess.run(["git", "init", "-q", tmp_path / "repository"], check=True)  # noqa: ASYNC221
    job = FuzzJob(workdir=str(tmp_path / "work"), repository=str(tmp_path / "repository"))
    config = Config(budget=Budget(workers=1, batch_size=24), llm=LLMSettings(url=dead_server, retries=0))
    async with fuzzer(job, forked(), Runtime.create(config)) as tree:
        finding = await tree.crash.ask(Record(sample({"stored"})))
        totals = await totals_after_progress(tree)
        mailboxes = [tree.stats, tree.git, tree.llm, tree.executor, tree.mutator, tree.crash, tree.corpus]
        for mailbox in mailboxes:
            with pytest.raises(RequestFailed):
                await mailbox.ask(Poison())
            earlier, totals = totals, await totals_after_progress(tree)
            assert all(totals[name] >= earlier[name] for name in ("programs", "corpus", "pairs", "findings"))
        for victim in ("actors.mutator.worker", "actors.executor.worker", "server_main"):
            restarts = totals["restarts"]
            while totals["restarts"] == restarts:
                for process in psutil.Process().children(recursive=True):
                    with suppress(psutil.Error):
                        if victim in " ".join(process.cmdline()):
                            process.kill()
                totals = await totals_after_progress(tree)
    assert {event["actor"] for event in events("actor_restarted")} >= {mailbox.name for mailbox in mailboxes}
    with open_findings(tmp_path / "work") as store:
        assert store.get(finding)


def resources():
    me = psutil.Process()
    children, theirs = me.children(recursive=True), 0
    for child in children:
        with suppress(psutil.Error):
            theirs += child.memory_full_info().pss
    return me.memory_info().rss >> 20, theirs >> 20, me.num_fds(), len(children)


@pytest.mark.long
async def test_an_hour_of_failures_leaves_resources_flat(tmp_path, poisonable):
    readings, turns = [], int(os.environ.get("BACKEDGE_SECONDS", "3600")) // 10
    logs.configure_logging(tmp_path / "log.jsonl")
    async with fuzzer(FuzzJob(workdir=str(tmp_path)), forked(), Runtime.create(Config())) as tree:
        mailboxes = [tree.stats, tree.executor, tree.mutator, tree.crash, tree.corpus]
        for turn in range(turns):
            await mailboxes[turn % len(mailboxes)].tell(Poison())
            await anyio.sleep(10)
            readings.append(resources())
        totals = await totals_after_progress(tree)
    early, late = (
        [median(column) for column in zip(*part, strict=True)]
        for part in (readings[turns // 6 : turns // 3], readings[-turns // 6 :])
    )
    logged = sum(path.stat().st_size for path in tmp_path.glob("log.jsonl*"))
    print("our megabytes, the children's, descriptors and processes:", early, "then", late)
    print("bytes of log:", logged, totals)
    assert totals["restarts"] >= turns
    assert logged <= logs.MAX_BYTES * (logs.BACKUPS + 1)
    assert all(after <= 1.25 * before + 4 for before, after in zip(early, late, strict=True))


def test_a_work_directory_or_target_that_vanishes_ends_the_run_clearly(tmp_path):
    with running(tmp_path, *FUZZ) as process:
        wait_until(lambda: corpus_size(tmp_path / "work dir"))
        (tmp_path / "work dir").rename(tmp_path / "gone")
        errors = process.communicate(timeout=30)[1]
    assert (process.returncode, "was deleted or moved" in errors, "Traceback" in errors) == (1, True, False)

    (python := tmp_path / "python").symlink_to(target("3.15.1").python)
    with running(tmp_path, "fuzz", "--target", python, "--workers", 1) as process:
        wait_until(lambda: corpus_size(tmp_path / "backedge-work"))
        python.unlink()
        errors = process.communicate(timeout=60)[1]
    assert (process.returncode, "can no longer be run" in errors, "Traceback" in errors) == (1, True, False)


@pytest.mark.parametrize(("options", "complaint"), [("size=600k", "space"), ("ro", "Read-only")])
def test_a_full_or_read_only_disk_ends_the_run_clearly(tmp_path, options, complaint):
    unshare = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    if not shutil.which("unshare") or subprocess.run([*unshare, "true"], capture_output=True).returncode:
        pytest.skip("this user cannot mount a small file system")
    script = f'mount -t tmpfs -o {options} none "$0" && "$1" "$2" fuzz --target 3.15.1 --workdir "$0/work" --duration 100'
    done = subprocess.run(
        [*unshare, script, tmp_path, sys.executable, ROOT / "run.py"], capture_output=True, text=True
    )
    assert (done.returncode > 0, complaint in done.stderr, "Traceback" in done.stderr) == (
        True,
        True,
        False,
    ), done.stderr


def test_a_bug_becomes_a_folder_a_commit_and_a_failed_job(cli, tmp_path):
    def git(*arguments):
        return subprocess.check_output(["git", "-C", tmp_path / "bugs", *arguments], text=True)

    (tmp_path / "bugs").mkdir()
    git("init", "-q")
    for key, value in {"user.name": "test", "user.email": "test@localhost"}.items():
        git("config", key, value)
    git("commit", "-q", "--allow-empty", "-m", "start")
    (tmp_path / "bugs" / "mine").write_text("uncommitted")
    (tmp_path / "seeds").mkdir()
    shutil.copy(CASES / "bugs" / "comprehension_raises.py", tmp_path / "seeds")
    (tmp_path / "backedge.toml").write_text(
        'budget.triage = 1\n[fuzz]\ntarget = "3.13.0"\nrepository = "bugs"'
    )
    with running(tmp_path, "fuzz", "--seeds", "seeds", "--fail-on-finding") as process:
        wait_until(
            lambda: read_events(tmp_path / "backedge-work/log.jsonl", "finding_committed"), seconds=200
        )
        process.terminate()
        process.communicate()
    assert process.returncode == 1

    finding, *_ = findings = as_json(cli("findings", "--json"))
    python, folder = target("3.13.0").python, tmp_path / "backedge-work/findings" / finding["id"]
    assert "3.13.0" in finding["versions"]
    assert run_alone(python, finding["reproducer"], finding["env"], "1") != run_alone(
        python, finding["reproducer"], finding["env"], "0"
    )
    assert [run_alone(python, folder / "test_regression.py", {}, jit)[0] for jit in "01"] == [0, 1]
    assert f"findings/{finding['id']}/report.md" in git("ls-tree", "-r", "--name-only", "backedge/findings")
    assert git("status", "--short") == "?? mine\n"
    assert "### CPython versions tested on:" in cli("findings", "show", finding["id"][:5]).stdout
    assert as_json(cli("findings", "recheck", "--target", "3.13.0", "--json"))[0]["status"] == "affected"

    for each in findings:
        cli("findings", "mark", each["id"], "Reported", "--link", "https://example.org/1")
    cli("fuzz", "--duration", "0", "--fail-on-finding")
    cli("findings", "export", "marks.json")
    assert as_json(cli("findings", "import", "marks.json", "--workdir", "other", "--json")) == {
        "marks": len(findings)
    }


@pytest.mark.long
def test_two_minutes_on_3_14_0_find_a_real_bug(cli):
    cli("fuzz", "--target", "3.14.0", "--duration", "2m")
    finding = next(
        each for each in as_json(cli("findings", "--json")) if each["kind"] in ("crash", "wrong-result")
    )
    assert (
        len({run_alone(target("3.14.0").python, finding["reproducer"], finding["env"], jit) for jit in "01"})
        == 2
    )
