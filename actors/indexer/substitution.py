"""Puts what a call or a loop gives in the place of the variables that a value names."""

from actors.indexer.definitions import Definitions
from actors.indexer.resolver import INSTANCE
from actors.indexer.values import AS_PASSED, UNKNOWN, Value
from actors.indexer.vocabulary import Definition, argument, callee

MAX_INLINED = 3  # local variables that are defined by others
DERIVED = ("local", "variable")  # the latter in a loop at a module's top level
RECEIVER = ".^"  # after a method's key, stands for the class on which the method is called


def _owners(given: dict[str, Value]) -> set[str]:
    return {key.rpartition(".")[0] for key in given}


def _item(display: Value, key: Value) -> Value:
    if isinstance(display, list):
        return display[key] if type(key) is int and 0 <= key < len(display) else None
    pairs = display.get("dict", ()) if isinstance(display, dict) else ()
    return next((item for name, item in pairs if name == key), None)


class Substitution(Definitions):
    def substituted(self, value: Value, given: dict[str, Value], hops: int = MAX_INLINED) -> Value:
        """The value with these variables replaced, also inside the local variables that it names."""
        if isinstance(value, list):
            return [self.substituted(item, given, hops) for item in value]
        if not isinstance(value, dict):
            return value
        if (ref := value.get("ref")) and len(value) == 1:
            if ref in given:
                return given[ref]
            local = self.entities.binding(ref)
            if hops and local and local.kind in DERIVED and ref.rpartition(".")[0] in _owners(given):
                inlined = self.substituted(local.value, given, hops - 1)
                is_loop_variable = isinstance(inlined, dict) and "each" in inlined  # its loop replaces it
                if inlined != local.value and not is_loop_variable:
                    return inlined
        elif ref in given and (item := _item(given[ref], value.get("index", [None])[0])) is not None:
            return item
        found: Value = {}
        for key, part in value.items():
            if key == "kw":
                found[key] = {name: self.substituted(item, given, hops) for name, item in part.items()}
                if isinstance(rest := found[key].get("**"), dict):
                    found[key] |= rest.get("kw", {})
            elif key in ("ref", "call"):
                found |= self._rebased(key, part, given)
            else:
                found[key] = self.substituted(part, given, hops)
        return found

    def _rebased(self, role: str, ref: str, given: dict[str, Value]) -> Value:
        """`view.as_view` is `Login.as_view`, if `view` is given as `Login`; and so for `self` and `cls`."""
        for key, value in given.items():
            if not key.endswith(RECEIVER):
                if f"{ref}.".startswith(f"{key}.") and callee(value):
                    return {role: f"{callee(value)}{INSTANCE * ('call' in value)}{ref[len(key) :]}"}
                continue
            method = key.removesuffix(RECEIVER)
            holder, lineage = method.rpartition(".")[0], self.lineage(value)
            if ref.startswith(f"{holder}.^.") and holder in lineage:  # `super()` goes on from the holder
                step = ref[len(holder) + 2 :]
                later = (
                    each for each in lineage[lineage.index(holder) + 1 :] if self.definition(each + step)
                )
                return {role: next(later, "?") + step, "self": value}
            if f"{ref}.".startswith(f"{holder}.") and not ref.startswith(f"{method}."):
                return {role: value + ref[len(holder) :]}
        return {role: ref}

    def passed(self, function: Definition, call: Value) -> dict[str, Value]:
        """What a call gives each parameter that the facts mention."""
        holder = self.definition(function.owner)
        given: dict[str, Value] = {}
        skipped = bool(holder and holder.kind == "class" and function.members[:1] in (["self"], ["cls"]))
        for name in function.members[skipped:]:
            key = f"{function.key}.{name}"
            parameter = self.definition(key + AS_PASSED) or self.definition(key)
            if not parameter or parameter.kind != "parameter":
                continue
            if (position := parameter.value["position"]) is None:
                rest = {key: item for key, item in call.get("kw", {}).items() if key not in function.members}
                given[parameter.key] = {"kw": rest}
            elif "rest" in parameter.value:
                given[parameter.key] = call.get("args", [])[position - skipped :]
            else:
                default = parameter.value.get("default", UNKNOWN)
                given[parameter.key] = argument(call, position - skipped, name, default=default)
        receiver = (call.get("self") or self.class_of(callee(call).rpartition(".")[0])) if skipped else ""
        if function.owner in self.lineage(receiver):
            given[function.key + RECEIVER] = receiver
        return given

    def class_of(self, ref: str) -> str:
        """The class that a ref names, or of which it is an instance."""
        entity = self.entities[ref]
        found = self.definition(entity)
        return (self.entities.type_of(entity) if found and found.kind != "class" else entity).removesuffix(
            INSTANCE
        )

    def result(self, call: Value) -> Value:
        """What a function of ours returns for a call, if the facts keep that. Else None."""
        function = self.lookup(call) if "call" in call else None
        if not function or not (returned := self.definition(f"{function.key}.return")):
            return None
        return self.substituted(returned.value, self.passed(function, call))
