from contextlib import closing

from actors.mutator.bandit import LEAST_WEIGHT, Bandit
from actors.mutator.novelty import Sieve
from actors.mutator.seeds import adapt
from actors.mutator.worker import breed
from messages.records import Parent
from tests.fuzzing import forked


def test_weights_follow_yield_per_second_and_outlast_the_run(tmp_path):
    with closing(Bandit(tmp_path, "3.15.1")) as bandit:
        bandit.credit(
            [(["mutation:quick"], 0.1, 1), (["mutation:slow"], 0.4, 1), (["mutation:barren"], 0.1, 0)] * 50
        )
        bandit.save()
    with closing(Bandit(tmp_path, "3.15.1")) as bandit, closing(Bandit(tmp_path, "3.14.0")) as other:
        weights = bandit.weights()
        assert (
            weights["mutation:quick"]
            > 1
            > weights["mutation:slow"]
            > weights["mutation:barren"]
            == LEAST_WEIGHT
        )
        assert not other.weights()


def test_a_mutation_that_cannot_act_is_counted_and_gets_no_credit():
    no_branch = Parent(1, "seen = []\nfor i in range(WARMUP):\n    seen.append(i)\n", children=200)
    programs, idle = breed((3, 11), [no_branch], 200, ["havoc"], {}, 1)
    assert idle["mutation:retime"] > 10
    assert not any("mutation:retime" in program.credited for program in programs)


def test_a_program_is_new_only_once():
    sieve = Sieve()
    assert [sieve.is_new(source) for source in ("a", "b", "a")] == [True, True, False]


def test_a_cold_script_is_also_tried_in_a_hot_loop(capsys):
    script = "from __future__ import annotations\nseen = 2\ndef f(x: Later): return x * seen\nprint(f(4))\n"
    faithful, heated = adapt(script)
    exec(faithful, {})
    exec(heated, {"WARMUP": 10})
    assert capsys.readouterr().out == "8\n[]\n" + "8\n" * 50 + "[]\n"


def test_a_cold_script_that_assigns_globals_still_reaches_the_jit(lab):
    script = "class P:\n    def __init__(self, x): self.x = x\ndef norm(): return abs(p.x)\np = P(3)\nprint(norm())\n"
    assert any("_PUSH_FRAME" in trace for trace in lab.traces(forked(), adapt(script)[1]))


def test_a_lafleur_program_loses_its_boilerplate_and_gets_what_it_expects(capsys):
    script = "import fusil\n# FUSIL_BOILERPLATE_END\ndef uop_harness_f1():\n    collect()\n    return fuzzer_rng.random()\nprint(uop_harness_f1(), sys, gc, random)\n"
    for _ in range(2):
        exec(adapt(script)[0], {})
    first, _, second, _ = capsys.readouterr().out.splitlines()
    assert first == second


def test_a_lafleur_programs_loop_can_grow_with_the_targets_warm_up():
    script = "def uop_harness_f1():\n    calls.append(1)\nfor i in range(126):\n    uop_harness_f1()\n"
    calls = []
    exec(adapt(script)[1], {"WARMUP": 4096, "calls": calls})
    assert len(calls) == 2 * 4096


def test_an_unusable_script_says_why():
    assert adapt("x = (\n") == "it does not compile: '(' was never closed (line 1)"
    assert adapt("x = 1\n" * 6000) == "it has more than 5,000 lines"
