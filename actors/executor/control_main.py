"""A control run: a script, with the JIT off, in an interpreter whose implementation details are shifted.

Output that changes here depends on a detail that the JIT, too, is free to change. `controls` sends this
file's text to the target, followed by a call to `run_shifted`.
"""

import _opcode  # type: ignore[import-not-found]
import ast
import builtins
import gc
import itertools
import os
import sys
from collections.abc import Callable
from typing import Any

LAST_TOOL = 5
INTERNABLE = (int, float, complex, str, bytes, tuple, frozenset)


def _noisy(real: Callable[..., int], scale: int) -> Callable[..., int]:
    noise = itertools.cycle([1, 3, 2, 7, 5])
    return lambda *arguments: real(*arguments) + next(noise) * scale


def _padded(real: Callable[..., list[object]]) -> Callable[..., list[object]]:
    return lambda *arguments: [*real(*arguments), object()]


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


def _pretend_to_jit(strong: bool) -> None:
    os.environ = {**os.environ, "PYTHON_JIT": "1"}  # type: ignore[assignment]  # noqa: B003
    answers = itertools.cycle([True, strong])
    if hasattr(sys, "_jit"):
        sys._jit.is_enabled = lambda: True
        sys._jit.is_active = lambda: next(answers)
    _opcode.get_executor = lambda *_: [("_NOP", 0, 0, 0)]


def _stop_specializing() -> None:
    """Recording a trace specializes instructions at other moments, which shows the interpreter's own bugs."""
    monitoring = sys.monitoring  # type: ignore[attr-defined]
    monitoring.use_tool_id(LAST_TOOL, "control")
    monitoring.set_events(LAST_TOOL, monitoring.events.INSTRUCTION)


def _shifted_is(left: Any, right: Any) -> bool:
    """Whether equal immutable values are one object is up to the implementation."""
    open_question = type(left) is type(right) and type(left) in INTERNABLE and left == right
    return (left is right) != open_question


class _ShiftIdentity(ast.NodeTransformer):
    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        if len(node.ops) > 1 or not isinstance(node.ops[0], ast.Is | ast.IsNot):
            return node
        call = ast.Call(ast.Name("__shifted_is__", ast.Load()), [node.left, *node.comparators], [])
        return ast.copy_location(
            call if isinstance(node.ops[0], ast.Is) else ast.UnaryOp(ast.Not(), call), node
        )


def run_shifted(script: str, namespace: dict[str, Any], strong: bool) -> None:
    tree = ast.fix_missing_locations(_ShiftIdentity().visit(ast.parse(script)))
    code = compile(tree, sys._getframe(1).f_code.co_filename, "exec")
    builtins.__shifted_is__ = _shifted_is  # type: ignore[attr-defined]
    _shift_memory(strong)
    _shift_collector(strong)
    _pretend_to_jit(strong)
    if strong:
        _stop_specializing()
    exec(code, namespace)
