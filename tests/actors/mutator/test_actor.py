import sys
from random import Random

from actors.mutator.actor import MutatorActor
from messages.fuzz import Adapt, Breed
from messages.fuzz_settings import FuzzJob
from supervisor.budget import Share, Slots
from supervisor.mailbox import Mailbox
from supervisor.tree import actor, supervise
from tests.fuzzing import HOT, target


async def test_a_fixed_number_of_runs_holds_for_new_programs_and_seeds_too(tmp_path):
    job, mailbox = FuzzJob(workdir=str(tmp_path), runs=4), Mailbox("mutator")
    arguments = (job, target("3.15.1"), sys.executable, Share(Slots(1)), Random(1))
    async with supervise([actor(mailbox, lambda: MutatorActor(*arguments))]):
        generated, (seeds,) = await mailbox.ask(Breed([], 5)), await mailbox.ask(Adapt({"seed": HOT}))
    assert [program.runs for program in (*generated, *seeds)] == [4] * 6
