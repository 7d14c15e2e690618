"""`status` and `report`, on real runs."""

import base64
import json
import shutil
import sqlite3
import subprocess
from contextlib import closing
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

from actors.crash.store import FindingStore
from actors.stats.store import StatsStore
from commands.jobs.report import page_for
from commands.jobs.report_charts import MOST_POINTS, Point, _rates, _thinned
from commands.jobs.status import status_of
from commands.jobs.workdir import open_corpus
from messages.fuzz import Mark
from messages.records import Outcome, Program, Recipe, Sample, Symptom, Verdict
from tests.commands.live import eventually, has_counted, interrupted, logged, running
from tests.repositories import make_repo, unused_imports

MARKUP = "</pre></title><script>document.title = 'ran'</script><img src=x onerror=alert(1)>{{ 7 * 7 }}&amp;"


@pytest.fixture(scope="module")
def finished(tmp_path_factory, newest_python):
    folder = tmp_path_factory.mktemp("finished")
    (folder / "backedge.toml").write_text("[budget]\ntriage = 0\nbatch_size = 16\n")
    with running(folder, "fuzz", "--target=3.15.1", "--json") as process:
        eventually(lambda: has_counted(folder / "backedge-work"))
        return folder / "backedge-work", interrupted(process)


@pytest.fixture
def workdir(finished, tmp_path):
    return shutil.copytree(finished[0], tmp_path / "backedge-work")


def add_finding(workdir, text, link):
    with open_corpus(workdir) as corpus, closing(FindingStore(workdir)) as store:
        source, symptom = f"print({text!r})\n", Symptom("crash", text)
        verdict = Verdict(
            "crash", text, symptom, Outcome("finished", output=text), Outcome("crashed", text), 3, 3
        )
        facts = ({"PYTHON_JIT": "1"}, 64, verdict, [], [text], True, {"3.15.1": True}, corpus.target)
        finding, _ = store.add(Sample(symptom, source, source, *facts, Program(source, Recipe("generate"))))
        store.set_mark(Mark(finding, "reported", link))
    return source


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_status_of_a_finished_run(cli, workdir, finished):
    status = json.loads(cli("status", "--json").stdout)
    assert (status["state"], status["pid"], status["model"], status["runs"]) == ("finished", None, None, 1)
    assert status["totals"]["programs"] >= finished[1]["programs"] > 0
    assert status["totals"]["uops"] >= finished[1]["uops"] > 0
    assert set(status["actors"]["executor"]) == {"busy", "waiting", "queue", "restarts"}
    add_finding(workdir, "\x1b[2Jboom", "")
    text = cli("status", workdir).stdout
    assert f"{status['totals']['uops']} of {status['catalog']} uops" in text
    assert "reported" in text
    assert "\x1b" not in text


def test_status_of_a_live_run_and_of_a_killed_one(workdir, tmp_path):
    with running(tmp_path, "fuzz", "--target=3.15.1", "--workers=1") as process:
        logged(workdir / "log.jsonl", "fuzz_started", 2)
        eventually(lambda: status_of(workdir).bottleneck == "executor")
        status = status_of(workdir)
        assert (status.state, status.pid, status.runs) == ("running", process.pid, 2)
        assert "running" in Page(page_for([workdir]).decode()).text
    assert status_of(workdir).state == "killed"


def test_both_show_the_models_cost_and_yield_and_restarts(cli, workdir):
    with closing(StatsStore(workdir)) as store:
        for _ in range(2):
            counts = {"model_calls": 3, "model_tokens": 600, "model_programs": 4, "model_admitted": 1}
            loads = {"mutator": {"busy": 0, "waiting": 0, "queue": 0, "restarts": 5}}
            store.update(store.begin("3.15.1", 1), counts, loads)
    page = Page(page_for([workdir]).decode()).text
    for text in (cli("status").stdout, page):
        assert "1,200 tokens in 6 calls" in text
        assert "2 of 8 programs kept" in text
    assert "mutator: 5" in page


def test_status_shows_improve(cli, tmp_path):
    make_repo(tmp_path / "repo", unused_imports(1))
    cli("improve", "repo", "--workdir=state")
    assert "improve: cycle" in cli("status", "repo", "--workdir=state").stdout
    (tmp_path / "backedge.toml").write_text('[improve]\nrepo = "repo"\nworkdir = "state"\n')
    assert json.loads(cli("status", "--json").stdout)["runs"] == 1


def test_status_as_json_describes_every_place_that_has_a_state(cli, workdir, tmp_path):
    shutil.copytree(workdir, tmp_path / "second")
    make_repo(tmp_path / "repo", unused_imports(1))
    cli("improve", "repo", "--workdir=state")
    fuzz = "".join(f'[[fuzz]]\nworkdir = "{name}"\n' for name in ("unused", workdir.name, "second"))
    improve = '[[improve]]\nrepo = "repo"\nworkdir = "state"\n[[improve]]\nrepo = "missing"\n'
    (tmp_path / "backedge.toml").write_text(fuzz + improve)
    first = json.loads(cli("status", "--json").stdout)
    second, improved = first.pop("others")
    assert (first["workdir"], second) == (workdir.name, first | {"workdir": "second"})
    assert improved["folder"] == "state"


@pytest.mark.parametrize("command", ["status", "report"])
def test_a_missing_or_damaged_work_directory_is_named(cli, workdir, command):
    assert "nowhere" in cli(command, "--workdir=nowhere", status=2).stderr
    assert not (workdir.parent / "nowhere").exists()
    (workdir / "stats.db").write_text("no database" * 100)
    assert "stats.db is damaged" in cli(command, status=2).stderr


def test_a_run_that_was_killed_before_its_first_point(workdir):
    with closing(sqlite3.connect(workdir / "stats.db")) as database:
        database.executescript("DELETE FROM series; UPDATE runs SET totals = '{}', actors = '{}'")
    assert "nothing is measured yet" in Page(page_for([workdir]).decode()).text


@pytest.fixture
def hostile_report(cli, workdir, tmp_path):
    source = add_finding(workdir, MARKUP, "javascript:alert(1)")
    other = shutil.copytree(workdir, tmp_path / "<script>é & \udcff\x01")
    cli("report", workdir, "--workdir", other, "-o", "both.html")
    return tmp_path / "both.html", source


def test_program_text_stays_text_and_nothing_is_fetched(hostile_report):
    path, source = hostile_report
    page = Page(path.read_text(encoding="utf-8"))
    assert page.text.count(source) == 2
    assert not page.tags & {"script", "link", "iframe"}
    charts = [address for address in page.addresses if not address.startswith("#")]
    assert len(charts) == 3
    for chart in charts:
        assert chart.startswith("data:image/svg+xml")
        labels = "".join(ElementTree.fromstring(base64.b64decode(chart.partition(",")[2])).itertext())
        assert "backedge-work" in labels
        assert "<script>é" in labels
    for expected in ("uops missed", "_FATAL_ERROR", "uops reached", "By strategy", "generate"):
        assert expected in page.text


@pytest.mark.long
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_a_browser_agrees(hostile_report, tmp_path):
    path, source = hostile_report
    command = [
        "chromium",
        "--headless",
        "--no-sandbox",
        f"--user-data-dir={tmp_path}/profile",
        "--dump-dom",
        path,
    ]
    page = Page(subprocess.run(command, capture_output=True, text=True, check=True).stdout)
    assert source in page.text
    assert "script" not in page.tags


def test_a_long_timeline_is_thinned_and_keeps_its_ends_and_its_rate():
    points = [Point(second, 250 * second, 1, 1) for second in range(50_001)]
    thinned = _thinned(points)
    assert (thinned[0], thinned[-1], len(thinned)) == (points[0], points[-1], MOST_POINTS + 1)
    assert {rate for _, rate in _rates(points)} == {250}
