import pytest

from actors.llm.actor import LLMActor
from actors.llm.ledger import Ledger
from messages.llm import Complete, Reason
from messages.llm_settings import LLMSettings
from supervisor.budget import Share, Slots
from supervisor.mailbox import Mailbox
from supervisor.tree import actor, supervise
from tests.repositories import both_apis
from tests.scripted_model import Reply, ScriptedModel, fenced

ASK = Complete("Be brief.", "Hello", 100)


async def ask(url, api, request=ASK, ledger=None, **settings):
    mailbox, settings = Mailbox("llm"), LLMSettings(url=url, api=api, **settings)
    async with supervise([actor(mailbox, lambda: LLMActor(settings, Share(Slots(1)), ledger or Ledger()))]):
        return await mailbox.ask(request)


@both_apis
async def test_429_500_and_a_dropped_stream_are_retried_and_usage_is_logged(api, events):
    text = fenced({"a.py": "x = 'é'\n" * 100})
    with ScriptedModel(Reply(status=429), Reply(status=500), Reply(text, ending="dropped"), text) as model:
        answer = await ask(model.url, api)
    assert (answer.text, answer.blocks[0].path) == (text, "a.py")
    assert (answer.input_tokens, answer.output_tokens) == (11, 7)
    assert [(body["stream"], body["max_tokens"]) for body, _ in model.requests] == [(True, 100)] * 4
    assert [event["outcome"] for event in events("llm_call")] == ["unreachable", "complete"]
    assert events("llm_call")[-1]["output_tokens"] == 7


@both_apis
@pytest.mark.parametrize(
    ("reply", "reason", "calls"),
    [
        (Reply("x", ending="length"), Reason.CUT_SHORT, 1),
        (Reply("x" * 5000), Reason.CUT_SHORT, 1),
        (Reply("x", ending="dropped"), Reason.UNREACHABLE, 2),
        (Reply(status=500), Reason.UNREACHABLE, 2),
        (Reply(status=401), Reason.UNREACHABLE, 1),
        (Reply("exceeds the available context size", status=400), Reason.TOO_LARGE, 1),
    ],
)
async def test_each_failure_has_its_reason(api, reply, reason, calls):
    with ScriptedModel(reply) as model:
        assert (await ask(model.url, api, retries=1)).reason is reason
    assert len(model.prompts) == calls


@both_apis
@pytest.mark.parametrize("limit", ["silence_seconds", "reply_seconds"])
async def test_a_silent_server_is_given_up(api, limit):
    with ScriptedModel(Reply("late", delay=5)) as model:
        assert (await ask(model.url, api, retries=0, **{limit: 0.1})).reason is Reason.UNREACHABLE


@both_apis
async def test_the_key_goes_to_the_server_and_nowhere_else(api, events, monkeypatch):
    monkeypatch.setenv("MY_MODEL", "hunter2")
    with ScriptedModel(Reply("bad key hunter2", status=401)) as model:
        answer = await ask(model.url.removesuffix("/v1"), api, key_variable="MY_MODEL")
    assert "hunter2" in str(model.requests[0][1])
    assert "bad key [key]" in answer.detail
    assert "hunter2" not in str(events())


async def test_what_does_not_fit_is_not_sent():
    ledger = Ledger()
    with ScriptedModel("fine") as model:
        large = await ask(model.url, "openai", Complete("", "x" * 3000, 10), context_tokens=500)
        await ask(model.url, "openai", ledger=ledger, token_budget=110)
        spent = await ask(model.url, "openai", ledger=ledger, token_budget=110)
    assert (large.reason, spent.reason) == (Reason.TOO_LARGE, Reason.BUDGET_SPENT)
    assert (ledger.used, len(model.prompts)) == (18, 1)


async def test_without_a_model_nothing_is_tried():
    assert (await ask("", "auto")).detail == "no model is configured"
