"""What the values in a project's facts come to, as far as that is known without running it."""

import re

from actors.indexer.definitions import Definitions
from actors.indexer.facts import UNKNOWN, Value
from actors.indexer.vocabulary import Api, Definition, argument, callee, last_name

UNKNOWN_TEXT = "{?}"  # stands for a part of a string that only running the code would tell
MAX_HOPS = 12  # from variable to variable
MAX_ITEMS = 50_000  # lists that each repeat the one before would otherwise grow exponentially
MAX_TURNS = 1000  # of one loop, and of one helper's callers
PLACEHOLDER = re.compile(r"%[sd]|\{(\w*)\}")
TEXT_WRAPPERS = Api("django.utils pydantic builtins", "gettext gettext_lazy Field str")


def _owners(given: dict[str, Value]) -> set[str]:
    return {key.rpartition(".")[0] for key in given}


def _rebased(ref: str, given: dict[str, Value]) -> str:
    """`view.as_view` is `Login.as_view`, if `view` is given as `Login`."""
    for key, value in given.items():
        if f"{ref}.".startswith(f"{key}.") and callee(value):
            return f"{callee(value)}{'.()' * ('call' in value)}{ref[len(key) :]}"
    return ref


class Evaluator(Definitions):
    def constant(self, value: Value, hops: int = MAX_HOPS) -> Value:
        """The value with variables replaced by what they hold, as far as that is known."""
        while hops and isinstance(value, dict) and "ref" in value and "index" not in value:
            found = self.lookup(value)
            if found is None and value["ref"].startswith("django/conf.settings."):
                found = next(iter(self.variables_named(last_name(value["ref"]))), None)
            if found is None or found.kind not in ("variable", "local", "attribute"):
                break
            value, hops = found.value, hops - 1
        return value

    def text(self, value: Value, hops: int = 6) -> str:
        """The string that a value is."""
        value = self.constant(value)
        if not isinstance(value, dict | list):
            return "" if value is None else str(value)
        if isinstance(value, list) or not hops:
            return UNKNOWN_TEXT
        if "sum" in value:
            return "".join(self.text(term, hops - 1) for term in value["sum"])[:MAX_ITEMS]
        if callee(value).endswith(".value"):  # of an enum's member
            return self.text({"ref": callee(value).removesuffix(".value")}, hops - 1)
        if "ref" in value and (found := self.lookup(value)) and found.kind == "parameter":
            return self.text(found.value.get("default", UNKNOWN), hops - 1)
        if "on" in value:
            args = iter(self.items(value.get("args", [])))
            return PLACEHOLDER.sub(
                lambda match: self.text(value.get("kw", {}).get(match[1]) or next(args, UNKNOWN), hops - 1),
                self.text(value["on"], hops - 1),
            )
        if self.value_is(value, TEXT_WRAPPERS):
            return self.text(argument(value, 0, "default", default=UNKNOWN), hops - 1)
        return UNKNOWN_TEXT

    def items(self, value: Value) -> list[Value]:
        """The items of a list, however it was put together, with inner lists flattened."""
        found: list[Value] = []
        pending = [(value, 0)]
        for _ in range(MAX_ITEMS):
            if not pending:
                break
            written, depth = pending.pop()
            value = self.constant(written)
            parts = value.get("sum") or value.get("each") if isinstance(value, dict) else value
            if isinstance(value, dict) and "each" in value:
                parts = [parts]
            elif isinstance(value, dict) and "map" in value:
                parts = self.unrolled(value["map"], value)
            if not isinstance(parts, list) or (
                isinstance(value, dict) and "map" not in value and any(type(p) is str for p in parts)
            ):
                if value is not None:
                    found.append(written if isinstance(value, dict) else value)
            elif depth < MAX_HOPS:
                pending += [(part, depth + 1) for part in reversed(parts)]
        return found

    def unrolled(self, body: Value, loop: Value) -> list[Value]:
        """The body once for each turn of a loop; or once as it is, if the turns are not known."""
        names, found = loop["names"], []
        for turn in self._turns(loop["over"], MAX_HOPS)[:MAX_TURNS]:
            parts = self.constant(turn) if len(names) > 1 else [turn]
            if isinstance(parts, list):
                found.append(self.substituted(body, dict(zip(names, parts, strict=False))))
        return found or [body]

    def _turns(self, over: Value, hops: int) -> list[Value]:
        over = self.constant(over)
        if not isinstance(over, dict) or not hops:
            return over if isinstance(over, list) else []
        if "sum" in over:
            return [turn for term in over["sum"] for turn in self._turns(term, hops // 2)]
        pairs: list[Value] = (
            held.get("dict", []) if type(held := self.constant(over.get("on", over))) is dict else []
        )
        method = last_name(over.get("call", ""))
        return pairs if method == "items" else [pair[method == "values"] for pair in pairs]

    def substituted(self, value: Value, given: dict[str, Value], hops: int = 3) -> Value:
        """The value with these variables replaced, also inside the local variables that it names."""
        if isinstance(value, list):
            return [self.substituted(item, given, hops) for item in value]
        if not isinstance(value, dict):
            return value
        if (ref := value.get("ref")) and "index" not in value:
            if ref in given:
                return given[ref]
            local = self.entities.binding(ref)
            if hops and local and local.kind == "local" and ref.rpartition(".")[0] in _owners(given):
                inlined = self.substituted(local.value, given, hops - 1)
                if inlined != local.value:
                    return inlined
        found: Value = {}
        for key, part in value.items():
            if key == "kw":
                found[key] = {name: self.substituted(item, given, hops) for name, item in part.items()}
                if isinstance(rest := found[key].get("**"), dict):
                    found[key] |= rest.get("kw", {})
            else:
                found[key] = (
                    _rebased(part, given) if key in ("ref", "call") else self.substituted(part, given, hops)
                )
        return found

    def passed(self, function: Definition, call: Value) -> dict[str, Value]:
        """What a call gives each parameter that the facts mention."""
        holder, given = self.definition(function.owner), {}
        skipped = bool(holder and holder.kind == "class" and function.members[:1] in (["self"], ["cls"]))
        for name in function.members[skipped:]:
            parameter = self.definition(f"{function.key}.{name}")
            if not parameter or parameter.kind != "parameter":
                continue
            if (position := parameter.value["position"]) is None:
                rest = {key: item for key, item in call.get("kw", {}).items() if key not in function.members}
                given[parameter.key] = {"kw": rest}
            else:
                default = parameter.value.get("default", UNKNOWN)
                given[parameter.key] = argument(call, position - skipped, name, default=default)
        return given

    def texts(self, value: Value) -> list[str]:
        return [self.text(item) for item in self.items(value)]

    def mapping(self, value: Value) -> dict[str, Value]:
        value = self.constant(value)
        if not isinstance(value, dict):
            return {}
        pairs = value.get("dict") or value.get("kw", {}).items()
        return {self.text(key): item for key, item in pairs}

    def spell(self, value: Value) -> str:
        """A value as Python, more or less, with names cut to their last part."""
        if isinstance(value, list):
            return f"[{', '.join(map(self.spell, value))}]"
        if not isinstance(value, dict):
            return repr(value)
        if "union" in value:
            return " | ".join(map(self.spell, value["union"]))
        name = last_name(callee(value))
        if "call" in value:
            keywords = (f"{key}={self.spell(item)}" for key, item in value.get("kw", {}).items())
            return f"{name}({', '.join([*map(self.spell, value.get('args', ())), *keywords])})"
        return name + (self.spell(value["index"]) if "index" in value else "") or "..."
