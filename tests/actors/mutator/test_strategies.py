import ast
import difflib
import re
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
    spliced = [added(child) for child in children("splicing", [PARENT, DONOR]) if child.donor == 2]
    arguments = [re.search(r"oct\((\w+)\)", text)[1] for text in spliced]
    assert "int_0001" in arguments
    assert all(name == "i" or name.startswith("int_") for name in arguments)
    assert any(f"{name} = 9" in text for name, text in zip(arguments, spliced, strict=True))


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
