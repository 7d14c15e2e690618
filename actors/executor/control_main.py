"""A control run: a script, in an interpreter that compiles nothing and differs in some other way.

    dormant   the JIT is on, but monitoring keeps every instruction from being specialized or compiled
    weak      the JIT is off, and implementation details are shifted
    strong    like dormant, with those details shifted the other way

Output that changes here depends on something that the JIT, too, is free to change. `controls` sends this
file's text to the target, followed by a call to `run_controlled`.
"""

import _opcode  # type: ignore[import-not-found]
import ast
import builtins
import gc
import itertools
import sys
from collections.abc import Callable
from typing import Any

LAST_TOOL = 5
INTERNABLE = (int, float, complex, str, bytes, tuple, frozenset)


def _noisy(real: Callable[..., int], scale: int) -> Callable[..., int]:
    noise = itertools.cycle([1, 3, 2, 7, 5] if scale == 1 else [7, 3, 5, 1, 2])  # differences shift both ways
    return lambda *arguments: real(*arguments) + next(noise) * scale


def _padded(real: Callable[..., list[object]]) -> Callable[..., list[object]]:
    return lambda *arguments: [*real(*arguments), type("uop_executor", (), {})()]


def _shift_memory(strong: bool) -> None:
    for name in ("getrefcount", "getallocatedblocks", "getsizeof"):
        setattr(sys, name, _noisy(getattr(sys, name), 1 << 32 if strong else 1))
    real_id = id
    kept: dict[int, tuple[int, object]] = {}  # alive, so that no address is used twice
    step = 4099 if strong else -1031
    builtins.id = lambda obj: kept.setdefault(real_id(obj), ((1 << 40) + len(kept) * step, obj))[0]


def _shift_collector(strong: bool) -> None:
    real = gc.set_threshold

    def set_threshold(first: int, *others: int) -> None:
        real(0 if strong or not first else first // 3 + 2 + (first == 3), *others)

    gc.set_threshold = set_threshold
    set_threshold(*gc.get_threshold())
    for name in ("get_objects", "get_referrers", "get_referents"):
        setattr(gc, name, _padded(getattr(gc, name)))
    gc.collect = _noisy(gc.collect, 1)


def _collect_unasked() -> None:
    """The JIT allocates, which can start a collection in a loop that does not."""
    monitoring = sys.monitoring  # type: ignore[attr-defined]
    jumps, collect = itertools.count(1), gc.collect

    def on_jump(*_: object) -> None:
        number = next(jumps)
        if number & (number - 1) == 0 and gc.isenabled() and gc.get_threshold()[0]:  # at each power of two
            collect(0)

    monitoring.use_tool_id(LAST_TOOL, "control")
    monitoring.register_callback(LAST_TOOL, monitoring.events.JUMP, on_jump)
    monitoring.set_events(LAST_TOOL, monitoring.events.JUMP)


def _shift_tracemalloc(strong: bool) -> None:
    import tracemalloc

    tracemalloc.get_traced_memory = lambda: (strong << 32, strong << 32)


def _pretend_to_compile() -> None:
    if hasattr(sys, "_jit"):
        sys._jit.is_active = itertools.cycle([True, True, False]).__next__
    _opcode.get_executor = lambda *_: [("_NOP", 0, 0, 0)]


def _stop_specializing() -> None:
    """Recording a trace specializes instructions at other moments, which shows the interpreter's own bugs."""
    monitoring = sys.monitoring  # type: ignore[attr-defined]
    monitoring.use_tool_id(LAST_TOOL, "control")
    monitoring.set_events(LAST_TOOL, monitoring.events.INSTRUCTION)


def _shifted_is(left: Any, right: Any, answer: bool) -> bool:
    """Whether equal immutable values are one object is up to the implementation."""
    is_open = type(left) is type(right) and type(left) in INTERNABLE and left == right
    return answer if is_open else left is right


def _shift_identity(tree: ast.Module, strong: bool) -> None:
    """Two variables may be one object because one was assigned to the other, which nothing may change."""
    for node in ast.walk(tree):
        match node:
            case ast.Compare(left, [ast.Is() | ast.IsNot() as operator], [right]):
                if strong or not (isinstance(left, ast.Name) and isinstance(right, ast.Name)):
                    arguments = [left, right, ast.Constant(strong)]
                    node.left = ast.Call(ast.Name("__shifted_is__", ast.Load()), arguments, [])
                    node.ops, node.comparators = [ast.Eq()], [ast.Constant(isinstance(operator, ast.Is))]
                    for new in (node.left, node.left.func, arguments[2], *node.comparators):
                        ast.copy_location(new, node)


def run_controlled(script: str, namespace: dict[str, Any], control: str) -> None:
    tree, strong = ast.parse(script), control == "strong"
    if control != "dormant":
        _shift_identity(tree, strong)
        builtins.__shifted_is__ = _shifted_is  # type: ignore[attr-defined]
    code = compile(tree, sys._getframe(1).f_code.co_filename, "exec")
    if control != "dormant":
        if "tracemalloc" in script:
            _shift_tracemalloc(strong)
        _shift_memory(strong)
        _shift_collector(strong)
        _pretend_to_compile()
    if control != "weak":
        _stop_specializing()
    elif "callbacks" in script or "set_threshold" in script:
        _collect_unasked()
    exec(code, namespace)
