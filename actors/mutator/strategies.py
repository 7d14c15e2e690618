"""Strategies plan a recipe from the learned weights; `build` makes the child from the recipe alone.

So any child can be rebuilt exactly from its parent, its donor and its recipe, whatever was learned since.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import accumulate
from random import Random

from actors.mutator.aimed import AIMED
from actors.mutator.draft import WINDOW_LINES, CannotAct, Draft
from actors.mutator.generate import generate
from actors.mutator.grammar import Grammar
from actors.mutator.mutations import GENERAL
from actors.mutator.parsed import Parsed
from actors.mutator.routes import ROUTING
from messages.records import Parent, Recipe

MUTATIONS = GENERAL | AIMED | ROUTING
GENERATE, REROUTING = "generate", "rerouting"
SLICE_LINES = 8
REROUTINGS = ((), ("reroute",), ("reroute",), *[("unroll",)] * 4)

Step = tuple[str, str]


class Wheel:
    """Draws names in proportion to their weights. A name with no weight yet has the weight 1."""

    def __init__(
        self, family: str, names: Sequence[str], weights: Mapping[str, float], random: Random
    ) -> None:
        self._names, self._random = list(names), random
        self._totals = list(accumulate(weights.get(f"{family}:{name}", 1.0) for name in names))

    def __call__(self) -> str:
        return self._random.choices(self._names, cum_weights=self._totals)[0]


class Planner:
    def __init__(self, grammar: Grammar, weights: Mapping[str, float], random: Random) -> None:
        self.random = random
        self.mutation = Wheel("mutation", list(GENERAL), weights, random)
        self.generator = Wheel("generator", list(grammar.generators), weights, random)

    def step(self, mutation: str = "") -> Step:
        mutation = mutation or self.mutation()
        return mutation, self.generator() if mutation == "add_statement" else ""

    def recipe(self, strategy: str) -> Recipe:
        return Recipe(strategy, STRATEGIES[strategy](self), self.random.getrandbits(48))


def _generate(plan: Planner) -> list[Step]:
    """A new program, with no parent."""
    return [("", plan.generator()) for _ in range(plan.random.choice((1, 1, 2, 2, 3)))]


def _deterministic(plan: Planner) -> list[Step]:
    """One or two mutations."""
    return [plan.step() for _ in range(plan.random.randint(1, 2))]


def _havoc(plan: Planner) -> list[Step]:
    """A stack of different mutations."""
    return [
        plan.step(name) for name in dict.fromkeys(plan.mutation() for _ in range(plan.random.randint(4, 7)))
    ]


def _spam(plan: Planner) -> list[Step]:
    """One mutation, many times."""
    return [plan.step()] * plan.random.randint(3, 6)


def _splicing(plan: Planner) -> list[Step]:
    """Statements from a second parent."""
    return [("splice", "")] * plan.random.randint(1, 2)


def _sniper(plan: Planner) -> list[Step]:
    """Changes to exactly what the parent's traces depend on."""
    return [("snipe", "")] * plan.random.randint(1, 2)


def _helper_sniper(_plan: Planner) -> list[Step]:
    """A new helper that is inlined, then changed."""
    return [("snipe_helper", "")]


def _slicing(plan: Planner) -> list[Step]:
    """A stack of mutations, all within a few lines. On a large program every strategy keeps to a window."""
    return _havoc(plan)


def _rerouting(plan: Planner) -> list[Step]:
    """The parent's own operations, with their operands from elsewhere and its locals in other slots."""
    return [(name, "") for name in (*plan.random.choice(REROUTINGS), "renumber_locals")]


STRATEGIES: dict[str, Callable[[Planner], list[Step]]] = {
    plan.__name__.strip("_").replace("_", "-"): plan
    for plan in (
        *(_generate, _deterministic, _havoc, _spam, _splicing),
        *(_sniper, _helper_sniper, _slicing, _rerouting),
    )
}

parsed = lru_cache(maxsize=32)(Parsed)


def build(
    grammar: Grammar, recipe: Recipe, parent: Parent | None, donor: Parent | None
) -> tuple[str, list[Step]]:
    """The child, and the steps that changed it. With none, it is the parent."""
    if recipe.strategy == GENERATE or not parent:
        return generate(grammar, Random(recipe.seed), [name for _, name in recipe.steps]), list(recipe.steps)
    lines = SLICE_LINES if recipe.strategy == "slicing" else WINDOW_LINES
    draft = Draft(parsed(parent.source), grammar, Random(recipe.seed), lines)
    draft.dependencies = parent.dependencies
    draft.donor = parsed(donor.source) if donor and recipe.strategy == "splicing" else None
    acted = []
    for step in recipe.steps:
        mutation, draft.generator = step
        with suppress(CannotAct):
            MUTATIONS[mutation](draft)
            acted.append(step)
    return draft.text(), acted
