"""The model in the fuzz loop: a real target and real actors, and a scripted server."""

import socket
from contextlib import asynccontextmanager, closing
from itertools import pairwise

import anyio
import pytest

from actors.corpus.gaps import bytecodes_by_uop
from actors.corpus.store import CorpusStore
from actors.executor.targets import fuzzing_setup, measure
from actors.llm.blocks import parse_blocks
from actors.llm.fuzz_prompt import MOST_PROGRAMS, programs_in, request_for
from actors.llm.ledger import Ledger
from actors.llm.scout import LONGEST_PAUSE, Scout
from commands.jobs.fuzz_model import model_children
from commands.jobs.fuzz_tree import Fuzzer, fuzzer
from commands.runtime import Runtime
from messages.config import Budget, Config
from messages.fuzz import FindGap, Gap, Offer, Offered, Totals
from messages.fuzz_settings import FuzzJob
from messages.llm import Complete, Completion, Reason
from messages.llm_settings import LLMSettings
from supervisor.actor import Actor
from supervisor.budget import Share, Slots
from supervisor.mailbox import Mailbox
from supervisor.tree import actor, supervise, task
from tests.model_replies import AUGMENTED_SLICE, PLAIN, fenced, program
from tests.scripted_model import ScriptedModel

pytestmark = pytest.mark.filterwarnings("ignore:Async generator 'httpcore2")


@pytest.fixture(scope="module")
def setup(newest_python):
    return fuzzing_setup(measure(newest_python), confined=True)


@pytest.fixture
def scouting(setup, tmp_path, monkeypatch):
    """The fuzzer's tree with one plain entry, where only the model adds more."""
    monkeypatch.setattr("actors.llm.scout.PLATEAU_SECONDS", 0.01)
    monkeypatch.setattr("actors.llm.scout.FIRST_PAUSE", 0.01)

    @asynccontextmanager
    async def start(**llm):
        runtime = Runtime.create(Config(llm=LLMSettings(**llm), budget=Budget(llm_calls=1)))
        async with fuzzer(FuzzJob(workdir=str(tmp_path / "work")), setup, runtime, fuzzing=False) as tree:
            await tree.corpus.ask(Offer({"plain": PLAIN}))
            async with supervise(model_children(tree, runtime)):
                yield tree

    return start


async def until(condition):
    with anyio.fail_after(60):
        while not condition():  # noqa: ASYNC110
            await anyio.sleep(0.02)


async def test_a_reply_enters_the_corpus_only_on_merit(scouting, events, tmp_path):
    with ScriptedModel(fenced(AUGMENTED_SLICE), fenced(PLAIN, "def (\n")) as model:
        async with scouting(url=model.url) as tree:
            await until(lambda: events("model_backoff"))
            totals = await tree.stats.ask(Totals())
    first, second = events("model_reply")[:2]
    assert "_COPY_3" in first["new_uops"]
    assert (first["admitted"], second["admitted"], list(second["unusable"])) == (1, 0, ["program 2"])
    assert (totals["model_admitted"], totals["model_uops"]) == (1, len(first["new_uops"]))
    assert totals["model_tokens"] == 18 * totals["model_calls"]
    assert PLAIN in model.prompts[0]
    assert all(f"- {uop}, from " in model.prompts[0] for uop in first["asked"])
    assert first["asked"] != second["asked"]
    with closing(CorpusStore(tmp_path / "work")) as store:
        assert [store.ancestor(entry).recipe.strategy for entry, _ in list(store.sources())] == [
            "seed",
            "model",
        ]


async def test_replies_can_neither_write_outside_nor_connect(scouting, events, tmp_path):
    victim = tmp_path / "victim"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        attempts = {
            f"open({str(victim)!r}, 'w')": "i * 1.5",
            f"__import__('_socket').socket().connect({listener.getsockname()})": "str(i) + 'a'",
        }
        # Each defines `denied` only if its attempt is refused, and needs that name to enter the corpus.
        hostile = [
            program(f"denied and {body}", f"try:\n    {attempt}\nexcept PermissionError:\n    denied = True")
            for attempt, body in attempts.items()
        ]
        with ScriptedModel(fenced(*hostile)) as model:
            async with scouting(url=model.url):
                await until(lambda: events("model_reply"))
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert not victim.exists()
    assert events("model_reply")[0]["admitted"] == 2


async def test_a_dead_server_only_logs_and_backs_off(scouting, events):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        async with scouting(url=f"http://127.0.0.1:{unheard.getsockname()[1]}", retries=0) as tree:
            await until(lambda: len(events("model_backoff")) >= 3)
            totals = await tree.stats.ask(Totals())
    assert [each["seconds"] for each in events("model_backoff")[:3]] == [0.01, 0.02, 0.04]
    assert events("model_backoff")[0]["reason"].startswith("unreachable")
    assert (totals["restarts"], totals["model_tokens"], totals["model_failures"] >= 3) == (0, 0, True)
    assert not events("actor_failed")


async def test_no_call_is_made_past_the_token_budget(scouting, events):
    with ScriptedModel("No.") as model:
        async with scouting(url=model.url, token_budget=100):
            await until(lambda: events("model_backoff"))
    assert "llm.token_budget" in events("model_backoff")[0]["reason"]
    assert not model.prompts


def test_jobs_draw_on_one_token_budget():
    spender = Ledger(900)
    refused = Ledger(sharers=spender.sharers).allowance(Complete("", "", 200), LLMSettings(token_budget=1000))
    assert refused.reason is Reason.BUDGET_SPENT


@pytest.mark.parametrize(("allowed", "names"), [(False, []), (True, ["model", "llm"])])
async def test_without_confinement_the_model_is_not_asked(setup, events, allowed, names):
    to = Fuzzer(FuzzJob(allow_unconfined=allowed), setup._replace(confined=False))
    children = model_children(to, Runtime.create(Config(llm=LLMSettings(model="any"))))
    assert [child.name for child in children] == names
    assert len(events("model_unused")) == (not allowed)
    for mailbox in vars(to).values():
        if isinstance(mailbox, Mailbox):
            mailbox.close()


async def test_pauses_double_up_to_a_limit_and_end_with_a_yield(autojump_clock):
    calls = []

    class Everyone(Actor):
        async def receive(self, message):
            if isinstance(message, Complete):
                calls.append(anyio.current_time())
            answers = {
                Totals: {"uops": 1},
                FindGap: Gap({}, ""),
                Complete: Completion("", parse_blocks(fenced(PLAIN)), 1, 1),
                Offer: Offered(int(len(calls) == 14), [], {}),
            }
            return answers.get(type(message))

    everyone = Mailbox("everyone")
    scout = Scout(LLMSettings(), "3.15", Share(Slots(1)), Ledger(), everyone, everyone, everyone)
    async with supervise([actor(everyone, Everyone), task("model", scout.run)]):
        await anyio.sleep(4000)
    pauses = [round(after - before) for before, after in pairwise(calls)]
    assert pauses[:16] == [*(2**n for n in range(10)), *[LONGEST_PAUSE] * 3, 0, 1, 2]


def test_bytecodes_come_from_the_targets_headers(setup):
    assert "BINARY_OP_ADD_FLOAT" in bytecodes_by_uop(setup.target)["_GUARD_TOS_FLOAT"]
    assert bytecodes_by_uop(setup.target._replace(folders=[])) == {}


def test_an_example_that_would_crowd_a_small_context_is_left_out():
    gap = Gap({"_SWAP": ["SWAP"]}, "x = 1\n" * 200)
    assert "x = 1" in request_for(gap, "3.15", LLMSettings()).prompt
    assert "x = 1" not in request_for(gap, "3.15", LLMSettings(context_tokens=512)).prompt


def test_only_whole_python_blocks_are_programs():
    many = [f"x = {n}\n" for n in range(9)]
    for text, programs in {
        "```sh\nls\n```\n```\na\n```\n```py\na\n```\n```python\nb": ["a\n"],
        fenced(*many): many[:MOST_PROGRAMS],
    }.items():
        assert programs_in(Completion(text, parse_blocks(text), 0, 0)) == programs
