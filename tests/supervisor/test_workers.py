import subprocess

import anyio
import psutil
import pytest

from supervisor import tether_main
from supervisor.errors import WorkerDied
from supervisor.workers import WorkerPool
from tests.supervisor.backends import on_both_backends


@on_both_backends(virtual_clock=False)
async def test_a_worker_is_reused_until_it_dies_and_has_no_keys(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    pool = WorkerPool("os")
    first = await pool.call("getpid")
    assert await pool.call("getpid") == first
    assert await pool.call("getenv", "OPENAI_API_KEY") is None
    with pytest.raises(WorkerDied, match="ended during _exit"):
        await pool.call("_exit", 1)
    assert await pool.call("getpid") != first
    with pytest.raises(WorkerDied, match="FileNotFoundError"):
        await pool.call("stat", "/no/such/file")
    await pool.close()


@on_both_backends(virtual_clock=False)
async def test_cancelling_a_call_kills_all_that_the_worker_started():
    pool = WorkerPool("os")
    worker = psutil.Process(await pool.call("getpid"))
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(pool.call, "system", "sleep 100")
        while not (family := worker.children(recursive=True)):  # noqa: ASYNC110 - there is no event to wait for
            await anyio.sleep(0.01)
        tasks.cancel_scope.cancel()
    _, alive = psutil.wait_procs(family, timeout=0.5)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)
    assert not worker.is_running()


async def test_a_worker_outlives_the_thread_that_started_it(monkeypatch):
    monkeypatch.setattr("trio._core._thread_cache.IDLE_TIMEOUT", 0.2)
    pool = WorkerPool("os")
    worker = await pool.call("getpid")
    threads = psutil.Process().num_threads()
    while psutil.Process().num_threads() >= threads:  # noqa: ASYNC110 - there is no event to wait for
        await anyio.sleep(0.05)
    await anyio.sleep(0.1)
    assert await pool.call("getpid") == worker
    await pool.close()


def test_the_tether_runs_under_conda_forges_python(newest_python):
    command = [newest_python, "-S", tether_main.__file__, "sh", "-c", "exit 7"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        assert process.wait() == 7
