import pytest

from actors.stats.load import LoadMeter, bottleneck, with_nodes
from supervisor.mailbox import Mailbox


async def test_load_is_that_of_the_last_minute():
    executor = Mailbox("executor")
    meter = LoadMeter([executor], now=0)
    for second in range(10, 310, 10):
        executor.busy_seconds += 10 if second <= 200 else 50
        executor.waiting_seconds += 0 if second <= 200 else 10
        load = meter.read(second)["executor"]
    assert load == {"busy": 4, "waiting": 1, "queue": 0, "restarts": 0}
    await executor.tell("work")
    assert meter.read(310)["executor"]["queue"] == 1
    executor.close()


@pytest.mark.parametrize(
    ("named", "changes"),
    [
        ("executor", {"executor": {"busy": 3.8}}),
        ("mutator", {"executor": {"busy": 1.5}, "mutator": {"busy": 2.4}}),
        ("crash", {"executor": {"busy": 3.8}, "crash": {"busy": 3}}),
        ("coordinator", {"executor": {"busy": 3.3}, "coordinator": {"busy": 0.95}}),
        ("git", {"executor": {"busy": 3.8}, "git": {"queue": 60}}),
        ("budget", {"executor": {"busy": 1, "waiting": 3}}),
        ("executor", {"executor": {"busy": 3.8}, "llm": {"busy": 16, "waiting": 9}}),
        (None, {"executor": {"busy": 1}}),
    ],
)
def test_bottleneck(named, changes):
    assert bottleneck(loads(changes), {"workers": 4}).actor == named


def loads(changes):
    return {name: {"busy": 0, "waiting": 0, "queue": 0} | load for name, load in changes.items()}


@pytest.mark.parametrize(
    ("named", "own", "each_node"),
    [
        ("executor", {}, {"executor": {"busy": 3.8, "queue": 5}, "coordinator": {"busy": 0.2}}),
        ("node", {}, {"executor": {"busy": 3}, "coordinator": {"busy": 0.9}}),
        ("coordinator", {"coordinator": {"busy": 0.9}}, {"executor": {"busy": 3.8}}),
        (None, {}, {"executor": {"busy": 2, "waiting": 0.5}}),
    ],
)
def test_a_clusters_bottleneck_is_judged_by_its_nodes(named, own, each_node):
    whole = with_nodes(loads({"executor": {}} | own), [loads(each_node)] * 10)
    assert bottleneck(whole, {"workers": 2, "cluster_workers": 10, "cluster_cores": 40}).actor == named


def test_a_cluster_without_workers_is_the_bottleneck():
    assert bottleneck(loads({"executor": {}}), {"workers": 2, "cluster_workers": 0}).actor == "cluster"
