import anyio
import pytest

from supervisor.actor import Actor
from supervisor.errors import BadInput, RequestFailed, TooManyRestarts
from supervisor.mailbox import Mailbox
from supervisor.tree import Policy, Restart, Strategy, actor, supervise, task
from tests.supervisor.backends import on_both_backends

QUICK = Policy(first_backoff=0.001, max_backoff=0.004)


class Echo(Actor):
    drain_seconds = 1

    def __init__(self, story, concurrency=1):
        self.story = story
        self.concurrency = concurrency

    async def start(self):
        self.story.append(f"start {self.mailbox.name}")

    async def receive(self, message):
        if isinstance(message, Exception):
            raise message
        if message == "wait":
            await anyio.sleep_forever()
        self.story.append(message)
        return message

    async def stop(self):
        await anyio.lowlevel.checkpoint()
        self.story.append(f"stop {self.mailbox.name}")


def echoes(story, *names, **options):
    mailboxes = [Mailbox(name) for name in names]
    return mailboxes, [actor(mailbox, lambda: Echo(story), **options) for mailbox in mailboxes]


@on_both_backends
async def test_children_start_in_order_then_drain_and_stop_in_reverse():
    story = []
    (a, _), children = echoes(story, "a", "b")
    async with supervise(children):
        await a.tell("last words")
    assert story[:2] == ["start a", "start b"]
    assert [line for line in story if line.startswith("stop")] == ["stop b", "stop a"]
    assert "last words" in story


@on_both_backends
async def test_order_holds_when_the_tree_is_cancelled():
    story = []
    with anyio.move_on_after(0.01):
        async with supervise(echoes(story, "a", "b")[1]):
            await anyio.sleep_forever()
    assert story == ["start a", "start b", "stop b", "stop a"]


@on_both_backends
async def test_the_mailbox_outlives_a_restart_but_the_fatal_message_does_not(events):
    story, poison = [], ValueError("poison")
    (a, _), children = echoes(story, "a", "b")
    async with supervise(children, QUICK):
        await a.tell(poison)
        await a.tell("queued behind it")
        assert await a.ask("hello") == "hello"
        assert story[2:] == ["stop a", "start a", "queued behind it", "hello"]
    assert list(a.dead_letters) == [poison]
    assert [event["actor"] for event in events("actor_restarted")] == ["a"]
    assert "poison" in events("actor_failed")[0]["exception"]


@on_both_backends
async def test_every_request_in_flight_is_answered_when_one_handler_dies():
    mailbox, failures = Mailbox("a"), []

    async def ask(message):
        with pytest.raises(RequestFailed) as failure:
            await mailbox.ask(message)
        failures.append(str(failure.value))

    async with (
        supervise([actor(mailbox, lambda: Echo([], concurrency=2))], QUICK),
        anyio.create_task_group() as askers,
    ):
        askers.start_soon(ask, "wait")
        await anyio.wait_all_tasks_blocked()
        askers.start_soon(ask, ValueError("poison"))
    assert sorted("poison" in failure for failure in failures) == [False, True]


@on_both_backends
async def test_a_stopped_actor_fails_requests_at_once():
    (a,), children = echoes([], "a")
    async with supervise(children):
        pass
    with pytest.raises(RequestFailed, match="stopped"):
        await a.ask("anyone there?")


@on_both_backends
async def test_a_refusal_goes_to_the_asker_and_the_actor_lives_on():
    (a,), children = echoes([], "a")
    async with supervise(children):
        with pytest.raises(BadInput):
            await a.ask(BadInput("no"))
        assert await a.ask("still here") == "still here"
    assert a.restarts == 0


@on_both_backends
async def test_a_refusal_that_nobody_waits_for_ends_the_tree():
    (a,), children = echoes([], "a")

    async def run():
        async with supervise(children):
            await a.tell(BadInput("the disk is full"))
            await anyio.sleep_forever()

    with pytest.raises(BadInput, match="the disk is full"):
        await run()


@on_both_backends
async def test_rest_for_one_restarts_the_later_children_only():
    story = []
    (_, b, c), children = echoes(story, "a", "b", "c")
    async with supervise(children, Policy(Strategy.REST_FOR_ONE, first_backoff=0.001)):
        await b.tell(ValueError())
        await b.ask("b is back")
        await c.ask("c is back")
        assert [line for line in story[3:] if "back" not in line] == [
            "stop b",
            "stop c",
            "start b",
            "start c",
        ]


@pytest.mark.parametrize(
    ("restart", "fails", "lives"),
    [
        (Restart.PERMANENT, False, 2),
        (Restart.TRANSIENT, False, 1),
        (Restart.TRANSIENT, True, 2),
        (Restart.TEMPORARY, True, 1),
    ],
)
@on_both_backends
async def test_restart_types(restart, fails, lives):
    started = []

    async def work():
        started.append(True)
        if len(started) > 1:
            await anyio.sleep_forever()
        if fails:
            raise ValueError

    async with supervise([task("child", work, restart)], QUICK):
        await anyio.sleep(0.2)
    assert len(started) == lives


@on_both_backends
async def test_too_many_restarts_escalate_to_the_parent_after_doubling_back_offs(events):
    subtrees = []

    async def fail():
        raise ValueError

    async def subtree():
        subtrees.append(True)
        async with supervise(
            [task("leaf", fail)], Policy(max_restarts=4, first_backoff=0.001, max_backoff=0.004)
        ):
            await anyio.sleep_forever()

    with pytest.raises(TooManyRestarts, match="the last was subtree"):
        async with supervise([task("subtree", subtree)], Policy(max_restarts=1, first_backoff=0.001)):
            await anyio.sleep_forever()
    assert len(subtrees) == 2
    assert [event["backoff"] for event in events("actor_restarted")][:4] == [0.001, 0.002, 0.004, 0.004]


@on_both_backends
async def test_a_full_mailbox_holds_its_senders_back():
    mailbox = Mailbox("a", capacity=2)
    with anyio.move_on_after(0.02):
        for number in range(3):
            await mailbox.tell(number)
    assert mailbox.depth == 2
    mailbox.close()
