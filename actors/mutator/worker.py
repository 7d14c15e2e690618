"""What a mutator's worker process can be asked to do."""

from collections import Counter
from collections.abc import Mapping, Sequence
from random import Random

from actors.mutator.grammar import grammar_for
from actors.mutator.seeds import adapt
from actors.mutator.strategies import GENERATE, REROUTING, STRATEGIES, Planner, Wheel, build
from messages.records import Parent, Program

MAX_CHILD_CHARACTERS = 300_000
# Before anything is learned. New programs keep the corpus from closing in on itself, and show bugs more
# often than the children of programs that showed none. Rerouting also gets the children of each lead.
SHARES = {
    "generate": 10.0,
    "deterministic": 1.2,
    "havoc": 1.5,
    "splicing": 1.2,
    "spam": 0.5,
    "slicing": 0.4,
    "helper-sniper": 0.6,
    "rerouting": 0.4,
}


def breed(
    release: tuple[int, int],
    parents: Sequence[Parent],
    size: int,
    strategies: Sequence[str],
    weights: Mapping[str, float],
    seed: int,
) -> tuple[list[Program], Counter[str]]:
    """About `size` programs, and how often each mutation could not act."""
    grammar, random = grammar_for(release), Random(seed)
    planner = Planner(grammar, weights, random)
    shares = {
        f"strategy:{name}": SHARES.get(name, 1.0) * weights.get(f"strategy:{name}", 1.0)
        for name in STRATEGIES
    }
    next_strategy = Wheel("strategy", strategies or list(STRATEGIES), shares, random)
    queue: list[Parent | None] = [parent for parent in parents for _ in range(parent.children)]
    programs = []
    idle: Counter[str] = Counter()
    for parent in queue or [None] * size:
        if parent and parent.is_lead and REROUTING in (strategies or STRATEGIES):
            recipe = planner.recipe(REROUTING)
        else:
            recipe = planner.recipe(next_strategy() if parent else GENERATE)
        if recipe.strategy == GENERATE:
            parent = None
        donor = None
        if recipe.strategy == "splicing":
            donor = random.choice([other for other in parents if other is not parent] or parents)
        source, acted = build(grammar, recipe, parent, donor)
        idle.update(f"mutation:{step[0]}" for step in recipe.steps if step not in acted)
        if acted and len(source) <= MAX_CHILD_CHARACTERS:
            arms = {
                f"{family}:{name}"
                for step in acted
                for family, name in zip(("mutation", "generator"), step, strict=True)
                if name
            }
            program = Program(source, recipe, credited=(f"strategy:{recipe.strategy}", *sorted(arms)))
            if parent:
                program = program._replace(
                    parent=parent.id, donor=donor and donor.id, seconds=parent.seconds, runs=parent.runs
                )
            programs.append(program)
    return programs, idle


def adapt_all(scripts: Sequence[str]) -> list[list[str] | str]:
    return [adapt(script) or "it has no statements" for script in scripts]
