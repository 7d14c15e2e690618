import ast
import difflib
import re
import warnings
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from actors.mutator.draft import WINDOW_LINES
from actors.mutator.generate import generate
from actors.mutator.grammar import grammar_for
from actors.mutator.mutations import GENERAL
from actors.mutator.strategies import SLICE_LINES, STRATEGIES, Planner, build
from actors.mutator.worker import breed
from messages.records import Parent, Recipe

RELEASE = (3, 11)  # what any host can parse
SOURCE = """\
seen = []
int_0001 = 5
float_0002 = 1.5
def fn_0003(a=0, b=1):
    return a + b
def fn_0004(a=0, b=1):
    return b
def main():
    list_0005 = [1, 2, 3]
    for i in range(3 * WARMUP):
        try:
            seen.append(fn_0003(i, int_0001) + 1)
            seen.append(float_0002 * 2.0 < 4.0)
            if i == WARMUP + 7:
                list_0005.reverse()
        except Exception as error:
            seen.append(repr(error))
main()
print(seen)
"""
PARENT = Parent(1, SOURCE, dependencies=[("fn_0003", "fn")], children=60)
DONOR = Parent(
    2,
    "seen = []\nint_00aa = 9\ndef main():\n    for i in range(WARMUP):\n        seen.append(oct(int_00aa))\nmain()\n",
    children=0,
)


def children(strategy, parents=(PARENT,), seed=1):
    return breed(RELEASE, parents, 60, [strategy], {}, seed)[0]


def added(child, parent=SOURCE):
    return "\n".join(
        line[2:] for line in difflib.ndiff(parent.splitlines(), child.source.splitlines()) if line[0] == "+"
    )


def observed(source):
    namespace = {"WARMUP": 10, "checkpoint": lambda: None, "print": lambda _: None}
    with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
        exec(source, namespace)
    return namespace["seen"]


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_every_child_is_rebuilt_exactly_from_its_recipe_whatever_was_learned(strategy):
    by_id = {1: PARENT, 2: DONOR}
    bred = breed(
        RELEASE, [PARENT, DONOR], 60, [strategy], {"mutation:odd_value": 4, "generator:floats": 4}, 7
    )[0]
    assert len({child.source for child in bred} - {SOURCE}) > 25
    for child in bred:
        assert (
            build(grammar_for(RELEASE), child.recipe, by_id.get(child.parent), by_id.get(child.donor))[0]
            == child.source
        )


@pytest.mark.parametrize("mutation", GENERAL)
def test_every_mutation_changes_the_program_or_says_that_it_cannot(mutation):
    recipes = [Recipe("test", [(mutation, "floats")], seed) for seed in range(30)]
    outcomes = [build(grammar_for(RELEASE), recipe, PARENT, None) for recipe in recipes]
    assert all((source != SOURCE) == bool(acted) for source, acted in outcomes)
    assert sum(bool(acted) for _, acted in outcomes) >= 10


def test_deterministic_havoc_and_spam_differ_in_their_stacks():
    planner = Planner(grammar_for(RELEASE), {}, Random(1))
    for _ in range(50):
        few, stack, spam = (
            [name for name, _ in planner.recipe(each).steps] for each in ("deterministic", "havoc", "spam")
        )
        assert len(few) <= 2
        assert len(set(stack)) == len(stack) >= 2
        assert len(set(spam)) == 1 < len(spam)


def test_splicing_brings_a_statement_over_with_variables_of_the_same_kind():
    spliced = list(map(added, children("splicing", [PARENT, DONOR])))
    arguments = [re.search(r"oct\((\w+)\)", text)[1] for text in spliced]
    assert "int_0001" in arguments
    assert all(name == "i" or name.startswith("int_") for name in arguments)
    assert any(f"{name} = 9" in text for name, text in zip(arguments, spliced, strict=True))


def test_splicing_brings_along_what_a_statement_needs():
    source = (
        "seen = []\nshow = ascii\ndef main():\n    tmp_00aa = {}\n    for i in range(WARMUP):\n"
        "        tmp_00bb = [i]\n        tmp_00aa['k'] = tmp_00bb\n        seen.append(show(tmp_00aa))\nmain()\n"
    )
    probes = [
        observed(child.source) for child in children("splicing", [PARENT, Parent(2, source, children=0)])
    ]
    assert sum(any(str(each).startswith("{'k': [") for each in seen) for seen in probes) == len(probes) > 5


def test_the_sniper_changes_what_the_traces_depend_on_after_the_warm_up():
    for text in map(added, children("sniper")):
        assert "WARMUP" in text
        assert "fn_0003" in text
    assert not children("sniper", [PARENT._replace(dependencies=[])])


def test_the_helper_sniper_adds_a_helper_uses_it_and_changes_it():
    texts = list(map(added, children("helper-sniper")))
    assert all("checkpoint()" in text for text in texts)
    thrice = [
        any(text.count(name) >= 3 for name in re.findall(r"[a-z]+_[0-9a-f]{4}", text) if name not in SOURCE)
        for text in texts
    ]
    assert sum(thrice) > 0.9 * len(texts)


def routed(*mutations, seed):
    recipe = Recipe("rerouting", [(name, "") for name in mutations], seed)
    return build(grammar_for(RELEASE), recipe, PARENT, None)[0]


def slots(source):
    return next(
        each for each in compile(source, "", "exec").co_consts if getattr(each, "co_name", "") == "main"
    )


def test_rerouting_keeps_the_operations_and_most_often_their_results():
    changed = {routed("reroute", seed=seed) for seed in range(60)} - {SOURCE}
    assert len(changed) > 40
    assert all(len(observed(child)) == len(observed(SOURCE)) for child in changed)
    assert sum(observed(child) == observed(SOURCE) for child in changed) > 15
    assert any(re.search(r"(\w+) = int_0001\n(.*\n)*.*\b\1\b", child) for child in changed)


def test_unrolling_fills_the_loop_with_variants_of_one_statement():
    unrolled = [routed("unroll", seed=seed) for seed in range(30)]
    assert all(child.count("seen.append(") >= 4 for child in unrolled)
    assert any(" < " not in child for child in unrolled)
    assert any(child.count(" < ") >= 4 for child in unrolled)


def test_renumbering_moves_a_local_through_every_slot_and_changes_nothing_else():
    renumbered = [routed("renumber_locals", seed=seed) for seed in range(80)]
    assert {slots(child).co_varnames.index("i") for child in renumbered} >= set(range(9))
    assert all(observed(child) == observed(SOURCE) for child in renumbered)
    again = build(grammar_for(RELEASE), Recipe("", [("renumber_locals", "")]), Parent(2, renumbered[0]), None)
    assert again[0].count("if 0:") == 1


def test_the_children_of_a_lead_are_rerouted_unless_that_strategy_is_left_out():
    for allowed, expected in (([], "rerouting"), (["spam"], "spam")):
        bred, _ = breed(RELEASE, [PARENT._replace(is_lead=True)], 60, allowed, {}, 1)
        assert {child.recipe.strategy for child in bred} == {expected}


@pytest.mark.parametrize(("strategy", "window"), [("spam", WINDOW_LINES), ("slicing", SLICE_LINES)])
def test_a_large_parent_is_mutated_in_one_window(strategy, window):
    lines = "".join(f"        seen.append(i + {number})\n" for number in range(2000))
    large = f"seen = []\ndef main():\n    for i in range(WARMUP):\n{lines}main()\n"
    for seed in range(20):
        child, _ = build(
            grammar_for(RELEASE),
            Recipe(strategy, [("delete_statement", "")] * 6, seed),
            Parent(1, large),
            None,
        )
        gone = sorted(set(range(2000)) - set(map(int, re.findall(r"i \+ (\d+)", child))))
        assert gone[-1] - gone[0] <= window


@given(st.integers(0, 2**32), st.sampled_from(list(STRATEGIES)))
def test_mutating_any_generated_program_gives_python(seed, strategy):
    grammar, random = grammar_for(RELEASE), Random(seed)
    parent, donor = (
        Parent(n, generate(grammar, random, random.sample(sorted(grammar.generators), 3))) for n in (1, 2)
    )
    ast.parse(build(grammar, Planner(grammar, {}, random).recipe(strategy), parent, donor)[0])


@given(st.integers(0, 2**32))
def test_rerouting_again_and_again_gives_programs_that_compile(seed):
    grammar, random = grammar_for(RELEASE), Random(seed)
    source = generate(grammar, random, random.sample(sorted(grammar.generators), 3))
    for _ in range(3):
        source, _ = build(grammar, Planner(grammar, {}, random).recipe("rerouting"), Parent(1, source), None)
    with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
        assert compile(source, "child", "exec")
