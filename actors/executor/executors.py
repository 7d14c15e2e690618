"""Reading the JIT's executors from inside the target, with no debug build and no log.

`gc.freeze()` before a program hides older objects, so every executor that `gc.get_objects()` then finds
is the program's. Loops here are C-level where they can be: they run once per program.
"""

import _opcode  # type: ignore[import-not-found]
import builtins
import gc
import operator
import types
from builtins import list, map, set, type  # noqa: UP029 - a program may replace them before a checkpoint
from itertools import compress
from typing import Any

INVALIDATED = -1
MAX_DEPTH = 6

_first, _operand = operator.itemgetter(0), operator.itemgetter(3)
_KINDS: dict[type, str] = {types.FunctionType: "fn", types.MethodType: "fn", types.ModuleType: "mod"}
_KINDS |= {kind: kind.__name__ for kind in (int, float, str, bytes, bool, list, tuple, dict, set)}
_executor_type: list[type] = []


def alive() -> list[Any]:
    objects = gc.get_objects()
    if not _executor_type:
        _executor_type.extend([kind for kind in set(map(type, objects)) if kind.__name__ == "uop_executor"])
    return list(compress(objects, map(_executor_type.__contains__, map(type, objects))))


def learn_executor_type() -> None:
    """Make one executor now, so that no fork has to search for the type by name."""
    for _ in range(9000):
        pass
    alive()


def uops_of(executor: Any) -> str:
    return " ".join(map(_first, executor))


def traces(executors: list[Any], seen_earlier: list[str]) -> list[tuple[int, str]]:
    """Each executor's depth in its chain of side exits, and its uops."""
    depths: dict[int, int] = {}
    found = []
    for executor in executors:  # oldest first, so an exit that leads back to a loop's head adds no depth
        depth = depths.setdefault(id(executor), 0)
        for side in gc.get_referents(executor):
            depths.setdefault(id(side), min(depth + 1, MAX_DEPTH))
        found.append((depth if executor.is_valid() else INVALIDATED, uops_of(executor)))
    present = [uops for _, uops in found]
    return found + [(INVALIDATED, uops) for uops in seen_earlier if uops not in present]


def dependencies(
    executors: list[Any], namespace: dict[str, Any], code: types.CodeType
) -> list[tuple[str, str]]:
    """The globals and builtins that the traces rely on, with their kinds.

    The optimizer's Bloom filter has no stable layout, so this reads the uops' operands, which point at the
    objects that were folded in, and the names in the code that has executors.
    """
    operands = {operand for executor in executors for operand in map(_operand, executor)}
    names: set[str] = set()
    codes = [code]
    for each in codes:
        codes += [constant for constant in each.co_consts if isinstance(constant, types.CodeType)]
        for offset in range(0, len(each.co_code), 2):
            try:
                _opcode.get_executor(each, offset)
            except ValueError:
                continue
            names.update(each.co_names)
            break
    mentioned = {name for each in codes for name in each.co_names}
    found = []
    for name in sorted(mentioned):
        if name in namespace:
            value = namespace[name]
            parts = [value, *(vars(value).values() if type(value) is type else ())]
            if name in names or any(id(part) in operands for part in parts if callable(part)):
                found.append(
                    (name, "cls" if issubclass(type(value), type) else _KINDS.get(type(value), "obj"))
                )
        elif name in names and name in vars(builtins):
            found.append((name, "builtin"))
    return found
