"""CrashActor on a virtual clock, with a bench on which a reduction takes a minute and finds nothing."""

from contextlib import asynccontextmanager, closing

import anyio
import pytest

from actors.crash.actor import SAVING_SECONDS, CrashActor, Peers
from actors.crash.ingredients import ingredients_of
from actors.crash.store import FindingStore
from messages.config import Budget, LiveBudget
from messages.fuzz import InstalledTargets, Mark, Record, Repeated, Suspects, Waiting
from messages.fuzz_settings import FuzzJob
from messages.records import Suspect, Symptom
from supervisor.actor import Actor
from supervisor.budget import Share, Slots
from supervisor.errors import WorkerDied
from supervisor.mailbox import Mailbox
from supervisor.tree import actor, supervise
from tests.fuzzing import forked, program, sample

DEADLY = "deadly"


def suspect(source, parent=None):
    return Suspect(program(source, parent=parent), Symptom("wrong-result", "wrong value"), {}, [])


SORTED, ALSO_SORTED, OTHER = suspect("sorted(x)"), suspect("y = sorted(z)", 7), suspect("f.__code__ = other")


class Stage:
    def __init__(self, workdir):
        self.workdir, self.setup = workdir, forked()
        self.crash, self.budget = Mailbox("crash"), LiveBudget(Budget())
        self.heard, self.begun, self.finished = [], [], []

    async def call(self, function, *arguments, stint):
        if function == "ingredients":
            return list(map(ingredients_of, arguments[0]))
        self.begun.append(arguments[1])
        if arguments[1].program.source == DEADLY:
            raise WorkerDied("injected")
        for _ in range(600):
            await anyio.sleep(0.1)
            await stint.rest_if_ahead()
        self.finished.append(arguments[1])
        return "not reproduced"

    async def close(self):
        pass

    def saved(self):
        with closing(FindingStore(self.workdir)) as store:
            return [each.program.source for each in store.waiting(self.setup.target)]

    @asynccontextmanager
    async def running(self):
        heard, setup, everyone = self.heard, self.setup, Mailbox("everyone")

        class Everyone(Actor):
            async def receive(self, message):
                heard.append(message)
                return [setup.target] if isinstance(message, InstalledTargets) else None

        arguments = (FuzzJob(workdir=str(self.workdir)), setup, "", Peers(*[everyone] * 4), Share(Slots(1)))
        crash = actor(self.crash, lambda: CrashActor(*arguments, self.budget))
        async with supervise([actor(everyone, Everyone), crash]):
            yield

    async def send(self, *suspects, then):
        await self.crash.tell(Suspects(suspects))
        await anyio.sleep(then)


@pytest.fixture
def stage(tmp_path, monkeypatch):
    stage = Stage(tmp_path)
    monkeypatch.setattr("actors.crash.actor.Bench", lambda *_: stage)
    return stage


async def test_a_bug_that_another_node_has_reduced_is_not_reduced_here(stage, autojump_clock):
    async with stage.running():
        await stage.send(SORTED, OTHER, then=20)
        await stage.crash.ask(Record(sample({"sorted"})))
        await anyio.sleep(1000)
    assert (stage.begun, stage.finished) == ([SORTED, OTHER], [OTHER])
    assert stage.crash.busy_seconds == pytest.approx(20 * 0.2 + 60, abs=1.5)


async def test_a_repeat_costs_its_parent_while_a_long_reduction_goes_on(stage, autojump_clock):
    async with stage.running():
        await stage.crash.ask(Record(sample({"sorted"})))
        await stage.send(OTHER, then=20)
        await stage.send(ALSO_SORTED, then=10)
        assert (Repeated([7]) in stage.heard, stage.finished) == (True, [])


async def test_the_load_shows_as_it_happens_and_a_new_share_does_not_reach_back(stage, autojump_clock):
    async with stage.running():
        await stage.send(OTHER, then=100)
        assert stage.crash.busy_seconds == pytest.approx(20, abs=1.5)
        stage.budget.settings = Budget(triage=0.1)
        await anyio.sleep(100)
        assert stage.crash.busy_seconds == pytest.approx(30, abs=1.5)


async def test_waiting_suspects_are_on_disk_before_a_kill_and_leave_it_when_done(stage, autojump_clock):
    async with stage.running():
        await stage.send(SORTED, OTHER, then=SAVING_SECONDS + 1)
        assert await stage.crash.ask(Waiting()) == [OTHER, SORTED]
        assert stage.saved() == [OTHER.program.source, SORTED.program.source]
        await anyio.sleep(1000)
        assert stage.saved() == []


async def test_a_suspect_that_kills_its_worker_is_dropped_and_the_rest_are_not(stage, autojump_clock):
    async with stage.running():
        await stage.send(suspect(DEADLY), OTHER, then=1000)
    assert [each.program.source for each in stage.begun] == [DEADLY, OTHER.program.source]
    assert stage.crash.restarts == 1


async def test_a_sample_that_joins_a_marked_finding_is_logged(stage, autojump_clock, events):
    async with stage.running():
        finding = await stage.crash.ask(Record(sample({"sorted"})))
        with closing(FindingStore(stage.workdir)) as store:
            store.set_mark(Mark(finding, "ignored"))
        await stage.crash.ask(Record(sample({"sorted"}, reproducer="print(2)\n")))
    (merged,) = events("sample_merged")
    assert (merged["id"], merged["mark"], merged["code"]) == (finding, "ignored", "print(2)\n")
