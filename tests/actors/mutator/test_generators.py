from random import Random

import pytest

from actors.executor.session import COVERAGE, OUTPUT
from actors.mutator.generate import generate
from actors.mutator.grammar import Grammar, grammar_for
from tests.fuzzing import CASES, forked

PROGRAMS = 20
RULES = grammar_for((3, 15)).rules


@pytest.mark.parametrize("version", ["3.13.0", "3.15.1"])
def test_each_generators_programs_compile_finish_and_reach_the_jit(lab, version):
    setup = forked(version)
    grammar, server = grammar_for(setup.target.release), lab.server(setup, jit=True)
    shortfalls = {}
    for name in grammar.generators:
        sources = [generate(grammar, Random(seed), [name]) for seed in range(PROGRAMS)]
        outcomes = []
        while rest := sources[len(outcomes) :]:
            outcomes += server.session([(source, 1.0) for source in rest], setup, COVERAGE | OUTPUT)
        rejected = [outcome.detail for outcome in outcomes if outcome.ending == "rejected"]
        finished = sum(outcome.ending == "finished" for outcome in outcomes)
        reached = sum(bool(outcome.traces) for outcome in outcomes)
        misnamed = sum("NameError" in outcome.output for outcome in outcomes)
        if rejected or finished < 0.7 * PROGRAMS or reached < 0.5 * PROGRAMS or misnamed > 0.3 * PROGRAMS:
            shortfalls[name] = (rejected, finished, reached, misnamed)
    assert not shortfalls


@pytest.mark.parametrize(
    ("words", "uop"),
    [
        ("+= []", "_COPY_3"),
        ("'c': _", "_COPY"),
        ("'%.0s' % ", "_GUARD_TOS_DICT"),
        ("'%.0s' % ", "_GUARD_TOS_FROZENDICT"),
    ],
)
def test_the_rules_reach_uops_that_need_one_shape_of_code(lab, words, uop):
    setup = forked()
    grammar = Grammar([rule._replace(generator="aimed") if words in rule.text else rule for rule in RULES])
    sources = (generate(grammar, Random(seed), ["aimed"]) for seed in range(200))
    assert any(uop in trace for source in sources for trace in lab.traces(setup, source))


def test_newer_syntax_is_only_for_newer_targets():
    assert (
        "template-strings" in grammar_for((3, 14)).generators.keys() - grammar_for((3, 13)).generators.keys()
    )


def test_no_rule_holds_a_line_of_a_known_bug():
    rules = "\n".join(rule.text for rule in grammar_for((3, 99)).rules)
    lines = {line.strip() for case in (CASES / "bugs").glob("*.py") for line in case.read_text().splitlines()}
    assert not [line for line in lines if len(line) > 28 and line in rules]
