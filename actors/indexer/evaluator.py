"""What the values in a project's facts come to, as far as that is known without running it."""

import re

from actors.indexer.definitions import Definitions
from actors.indexer.facts import UNKNOWN, Value
from actors.indexer.vocabulary import Api, argument, callee, last_name

UNKNOWN_TEXT = "{?}"  # stands for a part of a string that only running the code would tell
MAX_HOPS = 12  # from variable to variable
MAX_ITEMS = 50_000  # lists that each repeat the one before would otherwise grow exponentially
PLACEHOLDER = re.compile(r"%[sd]|\{(\w*)\}")
TEXT_WRAPPERS = Api("django.utils pydantic builtins", "gettext gettext_lazy Field str")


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
            if not isinstance(parts, list) or (
                isinstance(value, dict) and any(type(p) is str for p in parts)
            ):
                if value is not None:
                    found.append(written if isinstance(value, dict) else value)
            elif depth < MAX_HOPS:
                pending += [(part, depth + 1) for part in reversed(parts)]
        return found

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
