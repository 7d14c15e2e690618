import ast
import re
from functools import partial
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from actors.crash.passes import PASSES
from actors.crash.reducer import Reducer
from actors.crash.triage import reduce_script, traces_before_failure, triage
from actors.mutator.generate import generate
from actors.mutator.grammar import grammar_for
from benchmarks.triage import buried
from messages.records import Suspect, Symptom
from syntax.edits import Source
from syntax.scripts import standalone
from tests.fuzzing import CASES, KNOWING_THE_JIT, forked, plain, program, run_alone, target

QUICK = ("comprehension_raises", "method_swap")


def first_where(condition, sources):
    return next((index for index, source in enumerate(sources) if condition(source)), None)


def printed(source):
    output = []
    try:
        exec(source, {"print": output.append})
    except Exception:
        return None
    return output


def test_passes_work_together_down_to_the_essence():
    source = """
import math
class Unused:
    pass
def twice(value, spare=0):
    return value * 2
offset = 21
try:
    for step in (1, 2):
        with memoryview(b''):
            if step > 1:
                print([math.pi, twice(offset)][1])
finally:
    done = True
"""
    reduced = Reducer(source, partial(first_where, lambda each: printed(each) == [42]), lambda: True).reduce()
    assert reduced == "print(21 * 2)\n"


def test_no_step_is_taken_on_trust_not_even_tidying():
    source = "int_00aa = 1   # spaces\nprint(int_00aa)\n"
    reducer = Reducer(source, partial(first_where, lambda each: each == source), lambda: True)
    assert (reducer.reduce(), reducer.polish()) == (source, source)


@settings(max_examples=12)
@given(st.integers(0, 2**32))
def test_no_pass_fails_or_changes_its_input(seed):
    grammar, random = grammar_for((3, 11)), Random(seed)
    source = Source(generate(grammar, random, random.sample(sorted(grammar.generators), 2)))
    before = ast.dump(source.tree)
    assert sum(len(list(reduction(source))) for reduction in PASSES) > 10
    assert ast.dump(source.tree) == before


@pytest.mark.parametrize(
    "case",
    [
        pytest.param(path, id=path.stem, marks=() if path.stem in QUICK else pytest.mark.long)
        for path in sorted((CASES / "bugs").glob("*.py"))
    ],
)
def test_a_buried_bug_is_dug_out(lab, case, tmp_path):
    text = case.read_text()
    kind, version = re.match(r"# (\S+) on ([\d.]+\d)", text).groups()
    script = tmp_path / "reduced.py"
    assert reduce_script(lab, plain(version), buried(text), 120, script.write_text).verdict == kind
    assert script.read_text().count("\n") <= 25
    if kind != "hang":
        assert len({run_alone(target(version).python, script, {}, jit) for jit in "01"}) == 2


def test_a_suspect_that_needs_earlier_programs_is_merged_with_those_that_matter(lab, tmp_path):
    history = ["print('idle')\n", "import math\nmath.mark = 1\n", "print('also idle')\n"]
    source = (
        KNOWING_THE_JIT
        + "import math\nif hasattr(math, 'mark') and with_jit:\n    __import__('os').abort()\n"
    )
    suspect = Suspect(program(source), Symptom("crash", "SIGABRT"), forked().environment, history)
    sample = triage(lab, forked(), suspect, [])
    assert ("math.mark = 1" in sample.original, "idle" in sample.original) == (True, False)
    (script := tmp_path / "reproducer.py").write_text(standalone(sample.reproducer, sample.warmup))
    assert run_alone(target("3.15.1").python, script, {}, "1")[0] < 0


@pytest.mark.parametrize(("length", "needs_stress"), [("2 * WARMUP", False), ("200", True)])
def test_triage_records_an_environment_only_when_it_is_needed(lab, length, needs_stress):
    case = (CASES / "bugs" / "star_call_code_swap.py").read_text()
    source = case.replace("9000", length).replace("8000", f"{length} - 20")
    suspect = Suspect(program(source), Symptom("wrong-result", "wrong value"), forked().environment, [])
    sample = triage(lab, forked(), suspect, [target("3.14.0")])
    assert ("PYTHON_JIT_STRESS" in sample.environment, len(sample.environment)) == (
        needs_stress,
        1 + needs_stress,
    )
    assert sample.versions == {"3.15.1": True, "3.14.0": False}


def test_a_crash_that_follows_a_hot_loop_keeps_its_traces(lab):
    source = "import os\ndef main():\n    for i in range(10**6): pass\n    os.abort()\nmain()\n"
    assert "_START_EXECUTOR" in traces_before_failure(lab, plain("3.15.1"), source)[0]


def test_noise_is_dismissed(lab):
    suspect = Suspect(
        program("import time; print(time.time())\n"),
        Symptom("wrong-result", "wrong value"),
        forked().environment,
        [],
    )
    assert triage(lab, forked(), suspect, []) == "unstable"


def test_a_bug_that_depends_on_layout_is_still_reduced():
    source = "x = 1\ndef f(): return 2\ny = 3\n"
    reducer = Reducer(source, partial(first_where, lambda each: "def f(): return" in each), lambda: True)
    assert reducer.reduce().count("\n") == 1
