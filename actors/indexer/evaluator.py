"""What the values in a project's facts come to, as far as that is known without running it."""

import operator
import posixpath
import re
from collections.abc import Callable

from actors.indexer.substitution import Substitution
from actors.indexer.values import GET_ITEM, MAX_STRING, TEXT_METHODS, UNKNOWN, Value
from actors.indexer.vocabulary import Api, argument, callee, last_name

UNKNOWN_TEXT = "{?}"  # stands for a part of a string that only running the code would tell
MAX_HOPS = 12  # from variable to variable
MAX_ITEMS = 50_000  # lists that each repeat the one before would otherwise grow exponentially
MAX_TURNS = 1000  # of one loop, and of one helper's callers
# The first group is a name or a position; the second, a sign that is doubled to stand for itself.
PLACEHOLDERS = {
    "format": re.compile(r"\{(\w*)(?::[sd])?\}|([{}])\2"),
    "__mod__": re.compile(r"%(?:\((\w+)\))?[sd]|%(%)"),
}
PATH_JOINERS = ("os.path.join", "posixpath.join")
PARTIAL = Api("functools", "partial")
TEXT_WRAPPERS = Api("django.utils pydantic builtins", "gettext gettext_lazy Field str")
SETTING_READERS = {"os.getenv": 1, "os.environ.get": 1, "builtins.getattr": 2}  # the position of the default
COMPARISONS: dict[str, Callable[[Value, Value], bool]] = {
    "Eq": operator.eq,
    "NotEq": operator.ne,
    "Is": operator.eq,
    "IsNot": operator.ne,
    "In": lambda item, among: item in among,
    "NotIn": lambda item, among: item not in among,
}


def _is_known(value: Value) -> bool:
    return all(map(_is_known, value)) if isinstance(value, list) else not isinstance(value, dict)


class Evaluator(Substitution):
    def constant(self, value: Value, hops: int = MAX_HOPS) -> Value:
        """The value with variables replaced by what they hold, as far as that is known."""
        while hops and isinstance(value, dict) and "ref" in value and len(value) == 1:
            found = self.definition(value["ref"])
            if not (found and isinstance(found.value, dict) and "either" in found.value):
                found = self.lookup(value)  # which takes the first branch
            if found is None and value["ref"].startswith("django/conf.settings."):
                found = next(iter(self.variables_named(last_name(value["ref"]), anywhere=True)), None)
            if found is None or found.kind not in ("variable", "local", "attribute"):
                break
            value, hops = found.value, hops - 1
        return value

    def text(self, value: Value, hops: int = 8) -> str:
        """The string that a value is. A parameter or a setting counts as its default."""
        value = self.computed(value, hops)
        if not isinstance(value, dict | list):
            return "" if value is None else str(value)
        if isinstance(value, list) or hops <= 0:
            return UNKNOWN_TEXT
        if "sum" in value:
            return "".join(self.text(term, hops - 2) for term in value["sum"])[:MAX_ITEMS]
        if callee(value).endswith(".value"):  # of an enum's member
            return self.text({"ref": callee(value).removesuffix(".value")}, hops - 1)
        if value.keys() == {"ref"} and (found := self.lookup(value)) and found.kind == "parameter":
            return self.text(found.value.get("default", UNKNOWN), hops - 1)
        if "on" in value and last_name(callee(value)) in PLACEHOLDERS:
            return self._formatted(value, hops - 2)[:MAX_ITEMS]
        if self.entities[callee(value)] in PATH_JOINERS:
            steps = [self.text(each, hops // 2) for each in value.get("args", ())]
            return posixpath.join("", *steps)[:MAX_ITEMS]
        if self.value_is(value, TEXT_WRAPPERS):
            return self.text(argument(value, 0, "default", default=UNKNOWN), hops - 1)
        if "call" in value and not self.lookup(value) and (default := self._default(value)) is not None:
            return self.text(default, hops - 1)
        if value.get("op") == "Or":
            held = (self.computed(each, hops - 2) for each in value["args"])
            return self.text(next((each for each in held if each or each == UNKNOWN), None), hops - 2)
        called = {"call": value["ref"]} if "ref" in value else value  # as a property is
        cases = self.alternatives(self.result(called) or value, hops)
        return self.text(cases[0], hops - 1) if len(cases) == 1 and cases[0] is not value else UNKNOWN_TEXT

    def _formatted(self, call: Value, hops: int) -> str:
        method, args = last_name(callee(call)), self.items(call.get("args", []))
        named = {str(position): each for position, each in enumerate(args)} | call.get("kw", {})
        if method == "__mod__" and args and "dict" in self._as_dict(args[0]):
            named = self.mapping(args[0])
        unnamed = iter(args)
        texts: dict[str, str] = {}  # a chain of formats that repeat their argument would be exponential

        def filled(match: re.Match[str]) -> str:
            if match[2]:
                return match[2]
            value = named.get(match[1], UNKNOWN) if match[1] else next(unnamed, UNKNOWN)
            if (key := repr(value)) not in texts:
                texts[key] = self.text(value, hops)
            return texts[key]

        return PLACEHOLDERS[method].sub(filled, self.text(call["on"], hops))

    def _as_dict(self, value: Value) -> Value:
        return held if isinstance(held := self.constant(value), dict) else UNKNOWN

    def _default(self, call: Value) -> Value:
        """For a library's reader of settings: `env("KEY", default="x")`, `app.config.get("KEY", "x")`."""
        entity = self.entities[callee(call)]
        if entity.startswith("builtins.") and entity not in SETTING_READERS:
            return None
        return argument(call, 1 if entity.endswith(".config.get") else SETTING_READERS.get(entity), "default")

    def written_out(self, call: Value) -> Value:
        """A call with what its `**options` hold, and with what a `partial` that it calls was given."""
        if not isinstance(call, dict) or "call" not in call:
            return call
        held = self._as_dict({"ref": call["call"]})
        if self.value_is(held, PARTIAL) and (args := held.get("args")):
            merged = {"args": args[1:] + call.get("args", []), "kw": held.get("kw", {}) | call.get("kw", {})}
            call = call | merged | {"call": callee(args[0])}
        if "**" in call.get("kw", ()):
            call = call | {"kw": self.mapping(call["kw"]["**"]) | call["kw"]}
        return call

    def computed(self, value: Value, hops: int) -> Value:
        """Like `constant`, and with subscripts and the plain methods of strings worked out."""
        value = self.constant(value)
        if not isinstance(value, dict) or hops <= 0:
            return value
        method = last_name(value.get("call", ""))
        if "index" in value:
            on, args = self.constant({"ref": value["ref"]}), value["index"][:1]
        elif method == "get" and "args" in value:
            on, args = self.constant({"ref": value["call"].removesuffix(".get")}), value["args"][:1]
        elif method == "getattr" and type(name := argument(value, 1)) is str and callee(argument(value, 0)):
            held = self.constant(named := {"ref": f"{callee(argument(value, 0))}.{name}"})
            return value if held is named else held
        elif "on" in value and (method in TEXT_METHODS or value["call"] == GET_ITEM) and "kw" not in value:
            is_chained = isinstance(value["on"], dict) and "on" in value["on"]
            on, args = self.computed(value["on"], hops - (not is_chained)), value.get("args", [])
        else:
            return value
        args = [self.computed(each, hops // 2) for each in args]
        if method in TEXT_METHODS and (on := self.text(on, hops // 2)).count(UNKNOWN_TEXT):
            return value
        if not _is_known(args) or len(repr(args)) > MAX_STRING or (type(on) is str and len(on) > MAX_STRING):
            return value
        try:
            if method in TEXT_METHODS:
                return getattr(on, method)(*args)
            if isinstance(on, dict):
                return self.constant(next(item for key, item in on.get("dict", ()) if key == args[0]))
            return self.constant(on[args[0] if len(args) == 1 else slice(*args)])
        except (TypeError, ValueError, LookupError, StopIteration):  # the code would fail, or is not followed
            return value

    def truth(self, test: Value, hops: int = 6) -> bool | None:
        """None if only running the code would tell. A module's variables may be settings, so they do not."""
        if not isinstance(test, dict):
            return bool(test)
        if "op" not in test:
            return bool(held) if not isinstance(held := self._settled(test), dict) else None
        if not hops:
            return None
        if test["op"] in COMPARISONS:
            left, right = map(self._settled, test["args"])
            is_container = isinstance(right, list) or type(left) is type(right) is str
            is_known = _is_known([left, right]) and (is_container or not test["op"].endswith("In"))
            return COMPARISONS[test["op"]](left, right) if is_known else None
        truths = {self.truth(each, hops - 1) for each in test["args"]}
        if test["op"] == "Not":
            return None if None in truths else True not in truths
        decisive = {"And": False, "Or": True}.get(test["op"])
        if decisive is None:
            return None
        return decisive if decisive in truths else None if None in truths else not decisive

    def _settled(self, value: Value) -> Value:
        found = self.lookup(value) if isinstance(value, dict) and "ref" in value else None
        if found and found.kind == "variable" and found.owner not in self.files:
            return found.value
        return value

    def alternatives(self, value: Value, hops: int = 6) -> list[Value]:
        """What a value with branches may be, or else the value itself."""
        if not isinstance(value, dict) or hops <= 0:
            return [value]
        if value.get("op") == "Or":
            cases = [*([each, each] for each in value["args"][:-1]), [True, value["args"][-1]]]
        elif "either" in value:
            cases = value["either"]
        else:
            return [value]
        found = []
        for test, case in cases:
            if (holds := self.truth(test)) is not False:
                found += self.alternatives(case, hops - 1)
            if holds:
                break
        return found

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
            elif isinstance(value, dict) and ("either" in value or value.get("op") == "Or"):
                pending += [(part, depth + 1) for part in self.alternatives(value)[::-1] if depth < MAX_HOPS]
                continue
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
        return self._unrolled(body, loop, MAX_HOPS * 4) or [body]

    def _unrolled(self, body: Value, loop: Value, hops: int) -> list[Value]:
        names, found = loop["names"], []
        for turn in self._turns(loop["over"], hops)[:MAX_TURNS]:
            parts = self.constant(turn) if len(names) > 1 else [turn]
            if isinstance(parts, list):
                found.append(self.substituted(body, dict(zip(names, parts, strict=False))))
        return found

    def _turns(self, over: Value, hops: int) -> list[Value]:
        over = self.constant(over)
        if callee(over).endswith(".split"):
            over = self.computed(over, MAX_HOPS)
        if not isinstance(over, dict) or not hops:
            return over if isinstance(over, list) else []
        if "sum" in over:
            return [turn for term in over["sum"] for turn in self._turns(term, hops // 2)]
        if "map" in over or "either" in over or "op" in over:
            if "map" not in over:
                return [turn for each in self.alternatives(over) for turn in self._turns(each, hops // 2)]
            turns = self._unrolled(over["map"], over, hops // 2)
            return [each for turn in turns for each in self.alternatives(turn)]
        pairs: list[Value] = (
            held.get("dict", []) if type(held := self.constant(over.get("on", over))) is dict else []
        )
        method = last_name(over.get("call", ""))
        return pairs if method == "items" else [pair[method == "values"] for pair in pairs]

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
