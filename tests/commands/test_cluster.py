import json
import os
import signal
import subprocess
from contextlib import closing, contextmanager

import psutil
import pytest

from actors.corpus.store import CorpusStore
from actors.crash.store import FindingStore
from actors.stats.store import StatsStore
from commands.jobs.corpus import lineage_of
from commands.jobs.status import status_of
from supervisor import pythons
from supervisor.capacity import usable_workers
from tests.clusters import DaskCluster
from tests.conftest import read_events
from tests.fuzzing import running, still_running, target, wait_until

pytestmark = pytest.mark.usefixtures("newest_python")

FUZZ = ("fuzz", "--target", "3.15.1", "--workdir", "work", "--json")
# A stand-in for a JIT bug that only the workers meet: a program's home is below its work directory.
FAILS_ON_WORKERS = """\
import os
if os.environ['PYTHON_JIT'] == '1' and 'dask-scratch-space' in os.environ['HOME']:
    os.abort()
def main():
    total = 0
    for i in range(2 * WARMUP):
        total += i
main()
"""


@pytest.fixture
def cluster(tmp_path):
    with DaskCluster(tmp_path / "dask") as started:
        yield started


@contextmanager
def fuzzing(folder, *options):
    with running(folder, *FUZZ, *options) as run:
        wait_until(lambda: read_events(folder / "work" / "log.jsonl", "fuzz_started") or run.poll())
        assert run.poll() is None, run.stderr.read()
        yield run


def total(workdir, name):
    with closing(StatsStore(workdir)) as store:
        return store.runs()[-1].totals.get(name, 0)


def sources(workdir):
    with closing(CorpusStore(workdir)) as store:
        return dict(store.sources())


def node_on(worker):
    return wait_until(
        lambda: [each for each in psutil.Process(worker.pid).children() if "-c" in each.cmdline()]
    )[0]


def shadowing(folder, module, text):
    """An environment in which importing the module runs this text."""
    (folder / "site" / module).mkdir(parents=True)
    (folder / "site" / module / "__init__.py").write_text(text)
    return {"PYTHONPATH": str(folder / "site")}


def absent(folder, module):
    return shadowing(
        folder, module, f"raise ModuleNotFoundError(\"No module named '{module}'\", name='{module}')"
    )


def test_workers_join_die_and_return_and_nothing_merged_is_lost(cluster, tmp_path):
    work = tmp_path / "work"
    beside_supervisord = shadowing(tmp_path, "supervisor", "") | {"SOME_API_KEY": "hidden"}
    first = cluster.add_worker("--preload", "supervisor", env=beside_supervisord)
    cluster.wait_for_workers(1)
    (tmp_path / "backedge.toml").write_text(
        f'[fuzz]\ncluster = "{cluster.address}"\n[budget]\nbatch_size = 16\n'
    )
    with fuzzing(tmp_path) as run:
        second = cluster.add_worker()
        wait_until(lambda: total(work, "corpus") and total(work, "cluster_cores") == 2)
        doomed = node_on(first)
        assert "SOME_API_KEY" not in doomed.environ()
        started = [psutil.Process(each.pid) for each in (run, first, second, cluster.scheduler)] + [doomed]
        sockets = [each for process in started for each in process.net_connections()]
        assert {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN} == {"127.0.0.1"}

        merged, family = sources(work), [doomed, *doomed.children(recursive=True)]
        first.kill()
        wait_until(
            lambda: read_events(work / "log.jsonl", "cluster_worker_left") and not still_running(family)
        )
        node_on(second).kill()
        wait_until(lambda: len(read_events(work / "log.jsonl", "cluster_worker_joined")) == 3)
        programs, successor = total(work, "programs"), node_on(second)
        wait_until(lambda: total(work, "programs") > programs)
        (node_work,) = [path for path in cluster.folder.rglob("work") if str(path) in successor.cmdline()]
        assert sources(node_work)[1] == merged[1]  # the new node started from what the lost ones found

        run.send_signal(signal.SIGINT)
        output, errors = run.communicate()
    totals = json.loads(output)
    assert (run.returncode, "Traceback" in errors) == (0, False)
    assert merged.items() <= sources(work).items()
    assert totals["corpus"] == len(sources(work))
    assert totals["programs"] > programs
    wait_until(lambda: not still_running([successor]) and not list(cluster.folder.rglob("backedge-*")))


def test_a_workers_finding_is_filed_in_the_work_directory(cli, cluster, tmp_path):
    cluster.add_worker()
    (tmp_path / "seeds").mkdir()
    (tmp_path / "seeds" / "seed.py").write_text(FAILS_ON_WORKERS)
    (tmp_path / "backedge.toml").write_text("[budget]\nbatch_size = 8\ntriage = 1\n")
    cli("corpus", "import", "seeds", *FUZZ[1:])

    def planted():
        with closing(FindingStore(tmp_path / "work")) as store:
            return [each for each in store.all() if "abort" in store.sample(each.id).reproducer]

    with fuzzing(tmp_path, "--cluster", cluster.address, "--strategy", "havoc"):
        finding = wait_until(planted)[0]
        wait_until((tmp_path / "work" / "findings" / finding.id / "reproducer.py").exists)
    assert finding.kind == "crash"
    assert lineage_of(tmp_path / "work", finding.id)[0].strategy == "seed"


def test_a_node_follows_sighup_shows_its_load_and_hands_back_its_suspects(cli, cluster, tmp_path):
    cluster.add_worker("--nthreads", "2")
    work, config = tmp_path / "work", tmp_path / "backedge.toml"
    (tmp_path / "seeds").mkdir()
    (tmp_path / "seeds" / "seed.py").write_text(FAILS_ON_WORKERS)
    config.write_text("[budget]\nbatch_size = 8\ntriage = 0\n")
    cli("corpus", "import", "seeds", *FUZZ[1:])
    with fuzzing(tmp_path, "--cluster", cluster.address, "--strategy", "havoc") as run:
        wait_until(lambda: total(work, "suspects") and total(work, "cluster_cores"))
        with config.open("a") as file:
            file.write("workers = 1\n")
        run.send_signal(signal.SIGHUP)
        wait_until(lambda: total(work, "cluster_cores") == 1)
        wait_until(lambda: (status := status_of(work)).bottleneck == "executor" and "node" in status.actors)
        run.send_signal(signal.SIGINT)
        totals = json.loads(run.communicate()[0])
    with closing(FindingStore(work)) as store:
        waiting = store.waiting(target("3.15.1"))
    assert totals["waiting"] == len(waiting)
    assert any("abort" in each.program.source for each in waiting)


def test_a_worker_with_another_build_adds_no_coverage(cli, cluster, tmp_path):
    # Its cache holds another build under the same name.
    elsewhere = tmp_path / "cache" / "pythons"
    elsewhere.mkdir(parents=True)
    (elsewhere / "3.15.1").symlink_to(pythons.ensure("3.15.0")[1].parent.parent)
    cluster.add_worker(env={"BACKEDGE_CACHE": str(tmp_path / "cache")})
    cluster.wait_for_workers(1)
    errors = cli(*FUZZ, "--cluster", cluster.address, status=1).stderr
    assert "no worker of the cluster can fuzz" in errors
    assert "another build" in errors
    assert not (tmp_path / "work" / "corpus.db").exists()


def test_without_dask_one_line_says_what_to_install(cli, tmp_path):
    environment = os.environ | absent(tmp_path, "distributed")
    (line,) = cli(*FUZZ, "--cluster", "127.0.0.1:1", status=2, env=environment).stderr.splitlines()
    assert line.endswith("-m pip install distributed")


def test_a_bad_address_is_named(cli):
    (line,) = cli(*FUZZ, "--cluster", "http://127.0.0.1:1", status=2).stderr.splitlines()
    assert "cannot connect to a Dask scheduler at http://127.0.0.1:1" in line


@pytest.mark.long
def test_a_worker_that_lacks_a_dependency_is_left_out_and_the_rest_fuzz(cluster, tmp_path):
    cluster.add_worker(env=absent(tmp_path, "structlog"))
    cluster.add_worker()
    cluster.wait_for_workers(2)
    with fuzzing(tmp_path, "--cluster", cluster.address) as run:
        wait_until(lambda: total(tmp_path / "work", "programs"))
        run.send_signal(signal.SIGINT)
        output, errors = run.communicate()
    assert "No module named 'structlog'. Install backedge's dependencies" in errors
    assert json.loads(output)["cluster_workers"] == 1


@pytest.mark.long
@pytest.mark.skipif(usable_workers() < 2, reason="needs two cores to share")
def test_jobs_on_one_cluster_share_its_cores_until_one_ends(cluster, tmp_path):
    cluster.add_worker("--nthreads", "2")
    job = f'[[fuzz]]\ntarget = "3.15.1"\ncluster = "{cluster.address}"\n'
    (tmp_path / "backedge.toml").write_text(f'{job}workdir = "a"\n{job}workdir = "b"\n')
    with running(tmp_path):
        wait_until(lambda: len(read_events(tmp_path / "a" / "log.jsonl", "fuzz_started")) == 2)
        wait_until(lambda: [total(tmp_path / name, "cluster_cores") for name in "ab"] == [1, 1])
        (tmp_path / "b").rename(tmp_path / "gone")
        wait_until(lambda: total(tmp_path / "a", "cluster_cores") == 2)


@pytest.mark.long
def test_a_run_that_no_worker_joins_fails(cli, cluster):
    assert "no worker joined" in cli(*FUZZ, "--cluster", cluster.address, "--duration", "1s", status=1).stderr


@pytest.mark.long
def test_dasks_tls_settings_pass_through(cli, tmp_path, monkeypatch):
    key, certificate = str(tmp_path / "key.pem"), str(tmp_path / "certificate.pem")
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test"]
    subprocess.run([*request, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = {
        "DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION": "True",
        "DASK_DISTRIBUTED__COMM__TLS__CA_FILE": certificate,
    }
    for role in ("SCHEDULER", "WORKER", "CLIENT"):
        tls |= {
            f"DASK_DISTRIBUTED__COMM__TLS__{role}__{name}": file
            for name, file in [("KEY", key), ("CERT", certificate)]
        }
    with DaskCluster(tmp_path / "dask", "--protocol", "tls", env=tls) as cluster:
        cluster.add_worker()
        cluster.wait_for_workers(1)
        assert cluster.address.startswith("tls://")
        assert "cannot connect" in cli(*FUZZ, "--cluster", cluster.address, status=2).stderr
        for name, value in tls.items():
            monkeypatch.setenv(name, value)
        with fuzzing(tmp_path, "--cluster", cluster.address):
            wait_until(lambda: total(tmp_path / "work", "programs"))


@pytest.mark.long
def test_a_node_ends_when_the_coordinator_is_killed(cluster, tmp_path):
    worker = cluster.add_worker()
    with fuzzing(tmp_path, "--cluster", cluster.address):
        wait_until(lambda: total(tmp_path / "work", "cluster_cores"))
        node = node_on(worker)
    wait_until(lambda: not still_running([node]) and not list(cluster.folder.rglob("backedge-*")))


@pytest.mark.long
def test_a_lost_scheduler_ends_the_run_with_what_was_merged(cluster, tmp_path, monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT", "3s")
    cluster.add_worker()
    with fuzzing(tmp_path, "--cluster", cluster.address) as run:
        merged = wait_until(lambda: sources(tmp_path / "work"))
        cluster.scheduler.kill()
        _, errors = run.communicate(timeout=60)
    assert run.returncode == 1
    assert "lost the Dask scheduler" in errors
    assert "Traceback" not in errors
    assert merged.items() <= sources(tmp_path / "work").items()
