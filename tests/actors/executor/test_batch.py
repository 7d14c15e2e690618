import marshal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from actors.executor.batch import Runner
from actors.executor.coverage import features_of
from actors.executor.forkserver import decode
from actors.executor.session import COVERAGE, LENGTH, OUTPUT
from messages.records import Batch, Outcome
from tests.fuzzing import HOT, forked, program

ONLY_WITH_JIT = "import os\nif os.environ['PYTHON_JIT'] == '1': "


def test_each_program_of_a_batch_is_accounted_for(lab):
    sources = [HOT, "x = (", "while True: pass", ONLY_WITH_JIT + "os.abort()", "1 / 0", HOT + "# again\n"]
    result = Runner(lab).run(
        forked()._replace(seconds=0.2), Batch([program(source) for source in sources], 48)
    )
    assert result.counts == {
        "programs": 4,
        "reached_jit": 3,
        "valid": 3,
        "off_rejected": 1,
        "off_timed-out": 1,
    }
    assert list(result.keepers) == [0]
    assert result.timeouts == ["while True: pass"]
    assert (result.suspects[3].symptom.kind, result.suspects[3].history) == ("crash", [HOT])


@pytest.mark.parametrize("version", ["3.13.0", "3.14.0", "3.15.1"])
def test_coverage_has_side_traces_invalidations_and_rare_events(lab, version):
    source = """
class A:
    x = 1
class B(A):
    pass
def main(a):
    for i in range(6 * WARMUP):
        b = a.x
        if i == WARMUP + 9:
            checkpoint()
            a.__class__ = B
            globals()['main'] = __import__('sys')._clear_internal_caches()
            break
def branch():
    for i in range(6 * WARMUP):
        if i > 2 * WARMUP:
            j = i * 2.0
        k = i
main(A())
branch()
"""
    features = features_of(lab.run(forked(version), source, 2, jit=True, wanted=COVERAGE))
    assert {
        "_ITER_NEXT_RANGE",
        "_GUARD_NOT_EXHAUSTED_RANGE _ITER_NEXT_RANGE",
        "rare:set_class",
        "depth:1",
    } <= features
    assert {"exit", "invalidated"} <= {feature.partition(":")[0] for feature in features}


def test_coverage_that_does_not_repeat_is_not_kept(lab):
    flaky = "import os\nif not os.path.exists(os.environ['PYTHON_JIT']):\n    open(os.environ['PYTHON_JIT'], 'w')\n    for i in range(2 * WARMUP): pass\n"
    result = Runner(lab).run(forked(), Batch([program(flaky)], 1))
    assert (result.counts["reached_jit"], result.keepers) == (1, {})


def test_a_keeper_is_minimised_and_knows_what_its_traces_depend_on(lab):
    runner = Runner(lab)
    head = "seen = []\nunused = 1\ndef helper(a): return a * 2.0\ndef cold(): pass\ncold()\ndef main():\n    for i in range(2 * WARMUP):\n"
    ballast = "        if i < 0:\n" + "            print(i)\n" * 30
    (first,) = runner.run(
        forked(),
        Batch([program(head + ballast + "        seen.append(i)\n" * 2 + "main()\nprint(seen)\n")], 1),
    ).keepers.values()
    runner.known.update(first.features)
    runner.admission.earn(100)
    source = head + ballast + "        seen.append(i)\n        seen.append(helper(i))\nmain()\nprint(seen)\n"
    (keeper,) = runner.run(forked(), Batch([program(source)], 1)).keepers.values()
    assert "unused" not in keeper.program.source
    assert "i < 0" not in keeper.program.source
    assert ("helper", "fn") in keeper.dependencies
    assert ("cold", "fn") not in keeper.dependencies


def test_each_keeper_of_a_batch_is_cut_down_to_its_own_new_part(lab):
    def loop(*values):
        probes = "".join(f"        seen.append({value})\n" for value in values)
        return HOT.replace("        seen.append(i + 1)\n", probes)

    runner, usual = Runner(lab), ["i"] * 20
    runner.known.update(runner.run(forked(), Batch([program(loop(*usual))], 8)).keepers[0].features)
    runner.admission.earn(100)
    sources = [loop("[i]", *usual), loop(*usual), loop(*usual, "{i}")]
    keepers = runner.run(forked(), Batch(list(map(program, sources)), 8)).keepers
    assert list(keepers) == [0, 2]
    for keeper, value, uop in ((keepers[0], "[i]", "_BUILD_LIST"), (keepers[2], "{i}", "_BUILD_SET")):
        assert value in keeper.program.source
        assert uop in keeper.features
        assert keeper.program.source.count("seen.append") < 10


def test_repeated_runs_catch_a_flaky_bug(lab):
    flaky = (
        ONLY_WITH_JIT
        + "open('tries', 'a').write('x'); print(end='' if os.path.getsize('tries') < 3 else 'bug')"
    )
    assert not Runner(lab).run(forked(), Batch([program(flaky, runs=1)], 8)).suspects
    assert Runner(lab).run(forked(), Batch([program(flaky, runs=3)], 8)).suspects


def test_a_prologue_runs_first_in_the_same_process(lab):
    batch = Batch([program("import math; print(hasattr(math, 'mark'))")], 8, ["import math; math.mark = 1"])
    assert Runner(lab).run(forked(), batch).suspects[0].history == list(batch.prologue)


def record(value):
    packed = marshal.dumps(value)
    return LENGTH.pack(len(packed)) + packed


values = st.recursive(
    st.none() | st.integers() | st.text() | st.floats(),
    lambda inner: st.lists(inner) | st.tuples(inner, inner),
    max_leaves=6,
)


@given(
    st.binary(max_size=40)
    | st.builds(record, values)
    | st.builds(record, st.lists(values, max_size=10).map(tuple))
)
def test_damage_in_a_forks_results_loses_only_what_follows(junk):
    first, *rest = decode(record(("finished", "")) + junk)
    assert first == Outcome("finished")
    for outcome in rest:
        assert isinstance(outcome.ending, str)
        features_of(outcome)


def test_priming_gives_3_14_the_same_trace_after_a_short_warm_up(lab):
    full = forked("3.14.0")
    primed, unprimed = (
        lab.run(setup, HOT, 2, jit=True, wanted=COVERAGE | OUTPUT) for setup in (full.primed(), full)
    )
    assert primed.traces == unprimed.traces != []
    assert primed.output.endswith(", 128]\n")
    assert forked("3.15.1").primed() == forked("3.15.1")
