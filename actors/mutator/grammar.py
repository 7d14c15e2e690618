"""The generators: small templates, read from `rules/*.rules`, that the builder composes.

A section `[GENERATOR ROLE KIND? VERSION?]` lists rules, each starting with "- ". The roles are:

    literal KIND      a value that depends on nothing
    expression KIND   a value made of others; a kind with only these is a plain fragment of text
    odd KIND          a value that code written for KIND might not expect
    definition KIND   statements that bind `$it`
    use               statements for a hot loop
    block             statements around `$body`
    change KIND       statements that break an assumption about `$it`; of the kind `state`, about nothing

In a rule, `$int` is an expression, `@int` a variable, `^int` a global one, `!int` one to assign to, and
`&int` a new name. A digit (`@int1`) ties holes to one variable. `{|a|b|}` is a choice, and `see(x)` a probe.
"""

import re
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import NamedTuple

RULES = Path(__file__).with_name("rules")
# What a variable of each kind supports is listed in docs/architecture.md. Its name starts with its kind.
KINDS = (
    *("int", "float", "str", "bytes", "bool", "list", "tuple", "dict", "set", "any"),
    *("obj", "cls", "fn", "gen", "iter", "ctx", "mod", "coro", "agen", "num", "seq", "exc", "ticker"),
)
MODULES = "builtins|collections|contextlib|functools|gc|itertools|math|operator|sys|threading|types|weakref"
MODULE_USE = re.compile(rf"(?<![\w.])({MODULES})\.")
SECTION = re.compile(r"^\[(\S+) (\w+)(?: ([a-z_]+))?(?: 3\.(\d+))?\]$", re.MULTILINE)
_NAMES = "|".join([*KINDS, "tmp", "it"])
HOLE = re.compile(rf"\{{\|(.*?)\|\}}|(\$)([a-z_]+)()|([@^!&])({_NAMES})(\d?)\b")


class Hole(NamedTuple):
    sigil: str
    kind: str
    label: str = ""
    newline: str = "\n"  # with the margin of the hole's line
    choices: tuple[tuple["str | Hole", ...], ...] = ()


class Rule(NamedTuple):
    generator: str
    role: str
    kind: str
    text: str
    parts: tuple[str | Hole, ...]
    modules: tuple[str, ...]
    takes: frozenset[str]  # the kinds of its holes
    binds: tuple[str, ...]  # the new names that later statements can use


def _parts(text: str, margin: str | None = None) -> tuple[str | Hole, ...]:
    parts: list[str | Hole] = []
    position = 0
    for found in HOLE.finditer(text):
        line = text[text.rfind("\n", 0, found.start()) + 1 :]
        own_margin = line[: len(line) - len(line.lstrip(" "))] if margin is None else margin
        if found[1] is not None:
            hole = Hole("|", "", choices=tuple(_parts(choice, own_margin) for choice in found[1].split("|")))
        else:
            sigil, kind, digit = found.group(2, 3, 4) if found[2] else found.group(5, 6, 7)
            hole = Hole(sigil, kind, kind + digit if digit else "", "\n" + own_margin)
        parts += [text[position : found.start()], hole]
        position = found.end()
    return tuple(filter(None, [*parts, text[position:]]))


def parse_rule(generator: str, role: str, kind: str, text: str) -> Rule:
    text = re.sub(r"\bsee\(", "seen.append(", text)
    parts = _parts(text)
    takes = frozenset(part.kind for part in parts if isinstance(part, Hole) and part.sigil in "$@^!") - {"it"}
    binds = tuple(label for label in re.findall(r"^&(\w+) = ", text, re.MULTILINE) if label[:3] != "tmp")
    return Rule(
        generator, role, kind, text, parts, tuple(sorted(set(MODULE_USE.findall(text)))), takes, binds
    )


class Grammar:
    def __init__(self, rules: list[Rule]) -> None:
        self.rules = rules
        self.generators: dict[str, list[Rule]] = defaultdict(list)
        self.by_role: dict[tuple[str, str], list[Rule]] = defaultdict(list)
        self.users: dict[str, list[Rule]] = defaultdict(list)  # the rules that exercise a kind
        for rule in rules:
            self.by_role[rule.role, rule.kind].append(rule)
            if rule.kind == "ticker" or (rule.role == "expression" and rule.kind not in KINDS):
                continue
            self.generators[rule.generator].append(rule)
            if rule.role in ("use", "expression", "block"):
                for kind in rule.takes:
                    self.users[kind].append(rule)
        # The rules that need the fewest others end a recursion.
        self.simplest = {
            key: [rule for rule in group if len(rule.takes) == min(len(other.takes) for other in group)]
            for key, group in self.by_role.items()
        }


@cache
def grammar_for(release: tuple[int, int]) -> Grammar:
    rules = []
    for path in sorted(RULES.glob("*.rules")):
        _, *fields = SECTION.split(re.sub(r"(?m)^#.*\n", "", path.read_text(encoding="utf-8")))
        for generator, role, kind, since, body in zip(*[iter(fields)] * 5, strict=True):
            if (3, int(since or 0)) <= release:
                texts = (text.strip().replace("\n  ", "\n") for text in body.split("\n- ")[1:])
                rules += [parse_rule(generator, role, kind or "", text) for text in texts]
    return Grammar(rules)
