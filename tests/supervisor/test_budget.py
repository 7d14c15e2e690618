from collections import Counter

import anyio
import pytest

from supervisor.budget import Share, Slots
from supervisor.capacity import BYTES_PER_WORKER, usable_workers
from tests.supervisor.backends import on_both_backends


@on_both_backends
async def test_slots_bound_the_work_and_can_be_resized():
    share, inside = Share(Slots(2)), []

    async def work():
        async with share.slot():
            inside.append(True)
            await anyio.sleep_forever()

    async with anyio.create_task_group() as tasks:
        for _ in range(5):
            tasks.start_soon(work)
        await anyio.wait_all_tasks_blocked()
        assert len(inside) == 2
        share.slots.resize(4)
        await anyio.wait_all_tasks_blocked()
        assert len(inside) == 4
        tasks.cancel_scope.cancel()
    share.slots.resize(1)
    async with share.slot():  # neither cancelled holders nor cancelled waiters kept one
        pass


async def test_jobs_share_slots_by_weight(autojump_clock):
    slots, turns = Slots(1), Counter()

    async def work(share):
        while True:
            async with share.slot():
                turns[share.job] += 1
                await anyio.sleep(1)

    with anyio.move_on_after(400):
        async with anyio.create_task_group() as tasks:
            for share in [Share(slots, "light", 1), Share(slots, "heavy", 3)] * 2:
                tasks.start_soon(work, share)
    assert turns["heavy"] / turns["light"] == pytest.approx(3, rel=0.05)


@pytest.mark.parametrize(
    ("line", "limits"),
    [
        ("0::/outer/inner", {"outer/cpu.max": "100000 100000", "outer/inner/cpu.max": "max 100000"}),
        ("0::/", {"memory.max": str(BYTES_PER_WORKER + 1)}),
        (
            "3:cpu,cpuacct:/job",
            {"cpu,cpuacct/job/cpu.cfs_quota_us": "50000", "cpu,cpuacct/job/cpu.cfs_period_us": "100000"},
        ),
    ],
)
def test_cgroups_limit_the_default(tmp_path, monkeypatch, line, limits):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: {0, 1})
    (membership := tmp_path / "cgroup").write_text(line + "\n")
    assert usable_workers(tmp_path, membership) == 2
    for name, text in limits.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert usable_workers(tmp_path, membership) == 1
