"""Whole programs from nothing: a frame with a hot loop, filled with uses and timed changes."""

from collections.abc import Sequence
from random import Random

from actors.mutator.builder import HOT, Builder
from actors.mutator.grammar import Grammar
from syntax.edits import indented

GUARDED = "try:\n{}except Exception as error:\n    seen.append(repr(error))"


def guarded(statements: str) -> str:
    """A change makes exceptions likely, and the loop should go on after them."""
    return GUARDED.format(indented(statements, "    "))


def generate(grammar: Grammar, random: Random, generators: Sequence[str]) -> str:
    """A program that has a statement from each of these generators."""
    builder = Builder(grammar, random)
    frame = builder.rule("expression", "frame")
    builder.visible[HOT]["int"] = ["i"] * 2
    statements = [builder.statement(builder.pick(grammar.generators[name])) for name in generators]
    for _ in range(builder.pick((0, 1, 1, 1, 2))):
        place = len(statements) if builder.chance() < 0.6 else random.randrange(len(statements))
        if place < len(statements):
            builder.visible[HOT] = {"int": ["i"]}  # the rest may be bound only further down
        statements.insert(place, builder.timed(builder.change()))
    builder.visible[HOT] = {}
    loop = builder.expand(builder.rule("expression", "loop"), body=guarded("\n".join(statements)))
    top, setup = builder.definitions
    # Locals that take the first slots move the others onto the uops for higher ones.
    padding = [" = ".join(builder.fresh("tmp") for _ in range(random.randint(1, 8))) + " = 0"]
    code = "\n".join([*padding * (builder.chance() < 0.15), *setup, loop])
    builder.leave_loop()
    main = builder.expand(frame, body=code)
    imports = [f"import {module}" for module in sorted(builder.modules)]
    return "\n".join([*imports, "seen = []", *top, main, "print(seen)\n"])
