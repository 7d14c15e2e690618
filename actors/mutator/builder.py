"""The one builder that all generators are written against.

It fills a rule's holes with variables that are in scope and of the right kind, and defines new ones where
there are none: at the top of the module, or before the hot loop. Changes aim at what the hot code uses.
"""

from collections.abc import Sequence
from random import Random
from typing import TypeVar

from actors.mutator.grammar import KINDS, Grammar, Hole, Rule

T = TypeVar("T")

TOP, SETUP, HOT = range(3)  # where a variable is defined, and where code is being written
MAX_DEPTH = 3
REUSE = 0.75  # how often an existing variable is taken rather than a new one
LOCAL = 0.45  # how often a new variable is a local
VALUE_KINDS = KINDS[:10]
ANY = ("int", "int", "int", "float", "float", "str", "bool", "tuple", "list", "obj", "any", "any")
USUAL_ATTRIBUTES = ("x", "y", "m", "m", "p")
USUAL_BUILTINS = ("len", "isinstance", "abs", "type", "min", "str")

Variable = tuple[str, str]  # name and kind


class Builder:
    def __init__(
        self, grammar: Grammar, random: Random, *, has_locals: bool = True, clock: str = "i"
    ) -> None:
        self.grammar = grammar
        self.random = random
        self.chance = random.random
        self.visible: list[dict[str, list[str]]] = [{}, {}, {}]  # by level, then by kind
        self.unassignable: set[str] = set()  # the locals of an enclosing function
        self.definitions: tuple[list[str], list[str]] = ([], [])  # for the top, and for before the loop
        self.modules: set[str] = set()
        self.used: list[Variable] = []  # by hot code
        self.attributes: Sequence[str] = USUAL_ATTRIBUTES
        self.builtins: Sequence[str] = USUAL_BUILTINS
        self.has_locals = has_locals
        self._clock = clock
        self._level = HOT
        self._depth = 0
        self._changing = False
        self._offered: dict[str, str] = {}  # variables that the next hole of their kind must take

    def pick(self, options: Sequence[T]) -> T:
        return options[int(self.chance() * len(options))]

    def fresh(self, kind: str) -> str:
        return f"{kind}_{self.random.getrandbits(16):04x}"

    def rule(self, role: str, kind: str = "") -> Rule:
        rules = self.grammar.simplest if self._depth > MAX_DEPTH else self.grammar.by_role
        return self.pick(rules[role, kind])

    def expand(self, rule: Rule, it: str = "", body: str | None = None) -> str:
        self.modules.update(rule.modules)
        names = {"it": it}
        self._depth += 1
        text = self._join(rule.parts, names, body)
        self._depth -= 1
        if self._level == HOT and not self._depth:
            for label in rule.binds:
                self.visible[HOT].setdefault(label[:-1], []).append(names[label])
        return text

    def _join(self, parts: Sequence[str | Hole], names: dict[str, str], body: str | None) -> str:
        pieces = []
        for part in parts:
            if isinstance(part, str):
                pieces.append(part)
            elif part.choices:
                pieces.append(self._join(self.pick(part.choices), names, body))
            elif part.sigil != "$":
                pieces.append(self._name(part, names))
            elif part.kind == "it":
                pieces.append(names["it"])
            else:
                text = (body or self.statement()) if part.kind == "body" else self.expression(part.kind)
                pieces.append(text.replace("\n", part.newline))
        return "".join(pieces)

    def _name(self, hole: Hole, names: dict[str, str]) -> str:
        name = names.get(hole.label or hole.kind)
        if not name:
            if hole.sigil == "&":
                name = self.fresh(hole.kind)
            elif hole.sigil == "!":
                name = self._assignable(hole.kind)
            else:
                name = self.variable(hole.kind, level=TOP if hole.sigil == "^" else HOT)
            if hole.label:
                names[hole.label] = name
        return self.target(name) if hole.sigil == "!" else name

    def _assignable(self, kind: str) -> str:
        """A local if there can be one: a global that is written in every iteration leaves no trace alive."""
        if not self.has_locals or self._level != HOT:
            return self.variable(kind, spare=True)
        known = self.visible[SETUP].get(kind)
        return self.pick(known) if known and self.chance() < REUSE else self.define(kind, locality=1.0)

    def target(self, name: str) -> str:
        """What to assign to, to rebind a variable from where code is being written."""
        is_local = any(name in names for level in (SETUP, HOT) for names in self.visible[level].values())
        if not is_local:
            return f"globals()['{name}']"
        return name if self._level == HOT and name not in self.unassignable else self.fresh("tmp")

    def variable(self, kind: str, level: int = HOT, *, spare: bool = False) -> str:
        """A variable defined at this level or before. A `spare` one is not the loop's counter."""
        levels = self.visible[: min(level, self._level) + 1]
        known = [name for by_kind in levels for name in by_kind.get(kind, ()) if not (spare and name == "i")]
        if self._offered.get(kind) in known:
            return self._offered.pop(kind)
        if known and (self._depth > MAX_DEPTH or self.chance() < REUSE):
            name = self.pick(known)
            if not self._changing:
                self.used.append((name, kind))
            return name
        return self.define(kind, level=level)

    def define(self, kind: str, rule: Rule | None = None, level: int = HOT, locality: float = LOCAL) -> str:
        local = self.has_locals and min(level, self._level) > TOP and self.chance() < locality
        name, outer = self.fresh(kind), (self._level, self._depth)
        self._level = SETUP if local else TOP
        if outer[0] == HOT:
            self._depth = 1
        self.definitions[local].append(self.definition(name, kind, rule))
        self.visible[local].setdefault(kind, []).append(name)
        self._level, self._depth = outer
        if not self._changing:
            self.used.append((name, kind))
        return name

    def definition(self, name: str, kind: str, rule: Rule | None = None) -> str:
        if rule is None:
            literals = self.grammar.by_role.get(("literal", kind))
            defined = ("definition", kind) in self.grammar.by_role and (not literals or self.chance() < 0.2)
            rule = self.rule("definition" if defined else "literal", kind)
        return self.expand(rule, name) if rule.role == "definition" else f"{name} = {self.expand(rule)}"

    def expression(self, kind: str) -> str:
        if kind == "any" and "any" not in self._offered:
            kind = self.pick(ANY)
        if kind not in KINDS:
            return self._fragment(kind)
        roll = self.chance()
        if kind in self._offered:
            return self.variable(kind)
        if (
            roll < 0.6 - 0.17 * self._depth
            and self._level == HOT
            and ("expression", kind) in self.grammar.by_role
        ):
            return f"({self.expand(self.rule('expression', kind))})"
        if roll > 0.72 and ("literal", kind) in self.grammar.by_role:
            return self.expand(self.rule("literal", kind))
        return self.variable(kind)

    def _fragment(self, kind: str) -> str:
        match kind:
            case "clock":
                return (
                    self._clock if self._clock and self._level == HOT else f"next({self.variable('ticker')})"
                )
            case "attr":
                return self.pick(self.attributes)
            case "builtin":
                return self.pick(self.builtins)
            case "local":
                names = [
                    name for level in (SETUP, HOT) for names in self.visible[level].values() for name in names
                ]
                return self.pick([name for name in names if name != "i"] or ["tmp"])
            case "change":
                return self.change()
        if kind.startswith("odd_"):
            return self.odd(kind.removeprefix("odd_"))
        return self.expand(self.rule("expression", kind))

    def odd(self, kind: str) -> str:
        """Another value for a variable of this kind: an ordinary one, an unusual one, or of another kind."""
        roll = self.chance()
        if roll < 0.1:
            kind = self.pick(VALUE_KINDS)
        if roll < 0.75 and ("odd", kind) in self.grammar.by_role:
            return self.expand(self.rule("odd", kind))
        if ("literal", kind) in self.grammar.by_role:
            return self.expand(self.rule("literal", kind))
        return self.define(kind)

    def statement(self, rule: Rule | None = None) -> str:
        """Hot code from a rule of any role: a value is probed, a definition used, a change timed."""
        if rule is None:
            roll = self.chance()
            role = "use" if roll < 0.45 else "block" if roll > 0.92 and self._depth < 2 else "expression"
            rule = self.rule(role, self.pick(ANY) if role == "expression" else "")
        match rule.role:
            case "use" | "block":
                return self.expand(rule)
            case "expression":
                return self._observed(self.expand(rule), rule.kind)
            case "change" if rule.kind == "builtin":
                return self.timed(self.change((self.pick(self.builtins), rule.kind), rule))
            case "change" if rule.kind in KINDS:
                subject = self.variable(rule.kind, spare=True)
                use = self.use_of(subject, rule.kind)
                return f"{use}\n{self.timed(self.change((subject, rule.kind), rule))}"
            case "change":
                return self.timed(self.change(rule=rule))
            case "odd" if self.chance() < 0.85:
                subject = self.variable(rule.kind, spare=True)
                use = self.use_of(subject, rule.kind)
                return f"{use}\n{self.timed(f'{self.target(subject)} = {self.expand(rule)}')}"
        return self.use_of(self.define(rule.kind, rule), rule.kind)

    def _observed(self, value: str, kind: str) -> str:
        """Probes stand in varying places, since one right behind a value can hide a bug."""
        if self.chance() < 0.65 or self._depth:
            return f"seen.append({value})"
        name = self.fresh(kind)
        self.visible[HOT].setdefault(kind, []).append(name)
        later = self.use_of(name, kind) if self.chance() < 0.6 else f"seen.append({name})"
        return f"{name} = {value}\n{later}"

    def use_of(self, name: str, kind: str) -> str:
        self._offered[kind] = name
        text = self.statement(self.pick(self.grammar.users[kind]))
        self._offered.pop(kind, None)
        return text

    def change(self, subject: Variable | None = None, rule: Rule | None = None) -> str:
        """Statements that break an assumption, by default about something that the hot code uses."""
        if not subject and not rule:
            in_reach = {
                name
                for by_kind in self.visible[: self._level + 1]
                for group in by_kind.values()
                for name in group
            }
            subjects = [
                each for each in self.used if each[0] in in_reach and each[0] != "i" and each[1] != "ticker"
            ]
            subject = self.pick(subjects) if subjects and self.chance() < 0.85 else None
        name, kind = subject or ("", "state")
        was_changing, self._changing = self._changing, True
        if (
            not rule
            and kind in KINDS
            and (("change", kind) not in self.grammar.by_role or self.chance() < 0.25)
        ):
            text = f"{self.target(name)} = {self.odd(kind)}"
        else:
            text = self.expand(rule or self.rule("change", kind), name)
        self._changing = was_changing
        return text

    def leave_loop(self) -> None:
        """From here on, code is written at the top of the module."""
        self._level = TOP

    def timed(self, change: str) -> str:
        return self.expand(self.rule("expression", "timed"), body="checkpoint()\n" + change)
